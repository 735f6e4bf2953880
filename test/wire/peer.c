/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "peer.h"

#include <rte_arp.h>
#include <rte_bus_vdev.h>
#include <rte_eth_ring.h>
#include <rte_ethdev.h>

#include <abi/gid.h>

#define PORT_NAME "net_ring_peer"
#define BUFFER_SIZE (256 * 1024)

union ibv_gid
host_gid(uint8_t host)
{
	return lbv_gid_from_ipv4((uint8_t[]){192, 0, 2, host});
}

struct rte_ether_addr
host_mac(uint8_t host)
{
	return (struct rte_ether_addr){{2, 0, 0, 0, 0, host}};
}

static void
lay_cable(struct peer *peer)
{
	int port;

	peer->to_device = rte_ring_create("to_device", PEER_RING_FRAMES + 1, SOCKET_ID_ANY, 0);
	peer->from_device = rte_ring_create("from_device", PEER_RING_FRAMES + 1, SOCKET_ID_ANY, 0);
	peer->pool = rte_pktmbuf_pool_create("peer", PEER_RING_FRAMES, 0, 0,
					     RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
	assert_true(peer->to_device != NULL && peer->from_device != NULL && peer->pool != NULL);
	port = rte_eth_from_rings("peer", &peer->to_device, 1, &peer->from_device, 1, 0);
	assert_true(port >= 0);
	peer->route = (struct lbv_roce_route){
		.source_mac = host_mac(PEER_HOST), .pkey = LBV_ROCE_DEFAULT_PKEY, .hop_limit = 9};
	assert_int_equal(rte_eth_macaddr_get(port, &peer->route.dest_mac), 0);
	memcpy(peer->route.source_gid, host_gid(PEER_HOST).raw, LBV_ROCE_GID_LENGTH);
	memcpy(peer->route.dest_gid, host_gid(DEVICE_HOST).raw, LBV_ROCE_GID_LENGTH);
}

struct peer *
peer_create(uint16_t vlan)
{
	const struct lbv_wire_config wire = {.port = PORT_NAME,
					     .prefix_length = 24,
					     .vlan = vlan,
					     .gateway = host_gid(GATEWAY_HOST),
					     .tx_descriptors = 2 * PEER_RING_FRAMES};
	struct peer *peer = calloc(1, sizeof(*peer));

	assert_non_null(peer);
	lay_cable(peer);
	rig_fill(peer->payload, sizeof(peer->payload), 99);
	peer->rig = rig_create(&(struct lbv_device_config){.gid = host_gid(DEVICE_HOST)});
	assert_ok(lbv_wire_attach(peer->rig->device, &wire));
	peer->rig->ends_opened = 1;
	peer->end = end_open(peer->rig, &(struct end_options){.size = BUFFER_SIZE});
	peer->end->peer = peer->end;
	peer->end->attr.dest_qp_num = PEER_QPN;
	peer->end->attr.path_mtu = IBV_MTU_256;
	peer->end->attr.ah_attr.grh.dgid = host_gid(PEER_HOST);
	peer_send_arp(peer, RTE_ARP_OP_REPLY, PEER_HOST, host_mac(PEER_HOST));
	expect_silence(peer);
	return peer;
}

int
peer_set_up(void **state)
{
	*state = peer_create(0);
	return 0;
}

int
peer_tear_down(void **state)
{
	struct peer *peer = *state;

	peer_drain(peer);
	assert_true(rte_mempool_full(peer->pool));
	rig_destroy(peer->rig);
	assert_int_equal(rte_vdev_uninit(PORT_NAME), 0);
	rte_mempool_free(peer->pool);
	rte_ring_free(peer->from_device);
	rte_ring_free(peer->to_device);
	free(peer);
	return 0;
}

struct end *
peer_connect(struct peer *peer)
{
	end_move(peer->end, IBV_QPS_RTS);
	return peer->end;
}

struct lbv_roce_packet
peer_packet(const struct peer *peer, uint8_t opcode, uint32_t psn, size_t offset, uint32_t length)
{
	bool has_payload = (lbv_roce_opcodes[opcode].flags & LBV_ROCE_HAS_PAYLOAD) != 0;

	return (struct lbv_roce_packet){
		.opcode = opcode,
		.ack_request = true,
		.syndrome = SYNDROME_ACK,
		.dest_qpn = peer->end->qp_num,
		.psn = psn,
		.payload_length = has_payload ? RTE_MIN(length, (uint32_t)PEER_MTU) : 0,
		.address = (uintptr_t)&peer->end->buffer[offset],
		.rkey = peer->end->key,
		.dma_length = length,
		.qkey = USUAL_QKEY,
		.src_qpn = PEER_QPN,
		.swap_add = 1,
	};
}

uint32_t
peer_build(struct peer *peer, struct lbv_roce_packet packet)
{
	struct lbv_roce_template headers;
	uint32_t length;

	assert_int_equal(lbv_roce_template_init(&headers, &peer->route), 0);
	length = lbv_roce_build(&headers, &packet, peer->bytes);
	memcpy(&peer->bytes[lbv_roce_payload_offset(&headers, packet.opcode)], peer->payload,
	       packet.payload_length);
	lbv_roce_seal(peer->bytes, length);
	return length;
}

void
peer_inject(struct peer *peer, const void *bytes, uint32_t length)
{
	struct rte_mbuf *frame = rte_pktmbuf_alloc(peer->pool);

	assert_non_null(frame);
	memcpy(rte_pktmbuf_append(frame, length), bytes, length);
	assert_int_equal(rte_ring_enqueue(peer->to_device, frame), 0);
}

void
peer_send(struct peer *peer, uint8_t opcode, uint32_t psn, size_t offset, uint32_t length)
{
	peer_inject(peer, peer->bytes,
		    peer_build(peer, peer_packet(peer, opcode, psn, offset, length)));
}

void
peer_acknowledge(struct peer *peer, uint32_t psn, uint8_t syndrome)
{
	struct lbv_roce_packet packet = peer_packet(peer, RC_ACK, psn, 0, 0);

	packet.syndrome = syndrome;
	peer_inject(peer, peer->bytes, peer_build(peer, packet));
}

void
peer_send_arp(struct peer *peer, uint16_t opcode, uint8_t host, struct rte_ether_addr mac)
{
	const struct {
		struct rte_ether_hdr ether;
		struct rte_arp_hdr arp;
	} frame = {
		{peer->route.dest_mac, mac, RTE_BE16(RTE_ETHER_TYPE_ARP)},
		{RTE_BE16(RTE_ARP_HRD_ETHER),
		 RTE_BE16(RTE_ETHER_TYPE_IPV4),
		 RTE_ETHER_ADDR_LEN,
		 sizeof(rte_be32_t),
		 htobe16(opcode),
		 {.arp_sha = mac,
		  .arp_sip = htobe32(RTE_IPV4(192U, 0, 2, host)),
		  .arp_tip = htobe32(RTE_IPV4(192U, 0, 2, DEVICE_HOST))}},
	};

	peer_inject(peer, &frame, sizeof(frame));
}

uint32_t
peer_take(struct peer *peer)
{
	struct rte_mbuf *frame;
	uint32_t length;
	void *object;

	rig_settle(peer->rig);
	if (rte_ring_dequeue(peer->from_device, &object) < 0)
		return 0;
	frame = object;
	length = frame->pkt_len;
	memcpy(peer->bytes, rte_pktmbuf_mtod(frame, void *), length);
	rte_pktmbuf_free(frame);
	return length;
}

unsigned int
peer_drain(struct peer *peer)
{
	unsigned int count = 0;

	while (peer_take(peer) != 0)
		count++;
	return count;
}

const struct lbv_roce_packet *
peer_check_frame(struct peer *peer, uint8_t opcode, uint32_t psn, const char *file, int line)
{
	const struct lbv_roce_packet *packet = &peer->frame.packet;
	uint32_t length = peer_take(peer);
	enum lbv_roce_result result = lbv_roce_parse(peer->bytes, length, &peer->frame);

	if (result != LBV_ROCE_GOOD)
		print_error("%u bytes that parse with result %d", length, result);
	else if (packet->opcode != opcode || packet->psn != psn || packet->dest_qpn != PEER_QPN)
		print_error("%s with PSN %#x for QP %#x", peer->frame.info->name, packet->psn,
			    packet->dest_qpn);
	else
		return packet;
	print_error("; expected %s with PSN %#x\n", lbv_roce_opcodes[opcode].name, psn);
	_fail(file, line);
	return packet;
}
