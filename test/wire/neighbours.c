/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Finding the way to a peer, and what happens when there is none. */

#include <rte_arp.h>

#include <path/wire/state.h>

#include "groups.h"
#include "peer.h"

static void
expect_arp(struct peer *peer, uint16_t opcode, uint8_t host)
{
	const struct rte_arp_hdr *arp = (const void *)&peer->bytes[RTE_ETHER_HDR_LEN];

	assert_int_equal(peer_take(peer), RTE_ETHER_HDR_LEN + sizeof(*arp));
	assert_int_equal(be16toh(arp->arp_opcode), opcode);
	assert_int_equal(be32toh(arp->arp_data.arp_sip), RTE_IPV4(192U, 0, 2, DEVICE_HOST));
	assert_int_equal(be32toh(arp->arp_data.arp_tip), RTE_IPV4(192U, 0, 2, host));
	assert_memory_equal(&arp->arp_data.arp_sha, &peer->route.dest_mac, RTE_ETHER_ADDR_LEN);
}

static void
expect_sent_to(struct peer *peer, uint8_t opcode, uint32_t psn, struct rte_ether_addr mac)
{
	expect_frame(peer, opcode, psn);
	assert_memory_equal(peer->bytes, &mac, sizeof(mac));
}

static void
a_request_waits_for_the_peers_address(void **state)
{
	struct peer *peer = *state;

	peer->end->attr.ah_attr.grh.dgid = host_gid(OTHER_HOST);
	peer_connect(peer);
	expect_arp(peer, RTE_ARP_OP_REQUEST, OTHER_HOST);
	end_post(peer->end, IBV_WR_SEND, 1, 0, 8);
	expect_silence(peer);
	rig_advance(peer->rig, LBV_NEIGHBOUR_ASK_NS);
	expect_arp(peer, RTE_ARP_OP_REQUEST, OTHER_HOST);
	peer_send_arp(peer, RTE_ARP_OP_REPLY, OTHER_HOST, host_mac(OTHER_HOST));
	expect_sent_to(peer, RC_SEND_ONLY, PSN(0), host_mac(OTHER_HOST));
	assert_int_equal(rig_stats(peer->rig).retransmits, 0);
}

static void
a_host_that_never_answers_exhausts_the_retries(void **state)
{
	struct peer *peer = *state;

	peer->end->attr.ah_attr.grh.dgid = host_gid(OTHER_HOST);
	end_post(peer_connect(peer), IBV_WR_SEND, 1, 0, 8);
	for (int i = 0; i < 20; i++)
		rig_advance(peer->rig, LBV_NEIGHBOUR_ASK_NS);
	expect_send(peer->end, 1, IBV_WC_RETRY_EXC_ERR);
	assert_int_equal(rig_stats(peer->rig).tx_drops, 8);
}

static void
a_caller_that_asks_again_learns_when_the_neighbour_has_answered(void **state)
{
	struct peer *peer = *state;
	struct lbv_device *device = peer->rig->device;
	const struct lbv_address far = {host_gid(OTHER_HOST)};
	struct lbv_address ipv6 = {.gid.raw = {0x20, 0x01, 0x0d, 0xb8}, .source_gid_index = 1};

	assert_refused(lbv_address_resolve(device, "ask", &far, true), EINPROGRESS, "no neighbour");
	expect_arp(peer, RTE_ARP_OP_REQUEST, OTHER_HOST);
	peer_send_arp(peer, RTE_ARP_OP_REPLY, OTHER_HOST, host_mac(OTHER_HOST));
	expect_silence(peer);
	assert_ok(lbv_address_resolve(device, "ask", &far, true));
	assert_refused(lbv_address_resolve(device, "ask", &ipv6, true), ENETUNREACH, "from GID 1");
}

static void
other_subnets_lie_behind_the_gateway(void **state)
{
	struct peer *peer = *state;
	union ibv_gid *far = &peer->end->attr.ah_attr.grh.dgid;

	far->raw[14]++;
	assert_int_equal(lbv_wire_resolve(peer->rig->device, far), -EINPROGRESS);
	expect_arp(peer, RTE_ARP_OP_REQUEST, GATEWAY_HOST);
	peer_send_arp(peer, RTE_ARP_OP_REPLY, GATEWAY_HOST, host_mac(GATEWAY_HOST));
	expect_silence(peer);
	assert_int_equal(lbv_wire_resolve(peer->rig->device, far), 0);
	end_post(peer_connect(peer), IBV_WR_SEND, 1, 0, 8);
	expect_sent_to(peer, RC_SEND_ONLY, PSN(0), host_mac(GATEWAY_HOST));
	assert_true(lbv_roce_is_between(&peer->frame, host_gid(DEVICE_HOST).raw, far->raw));
}

static void
a_connection_follows_a_new_address(void **state)
{
	struct peer *peer = *state;

	end_post(peer_connect(peer), IBV_WR_SEND, 1, 0, 8);
	expect_sent_to(peer, RC_SEND_ONLY, PSN(0), host_mac(PEER_HOST));
	peer_send_arp(peer, RTE_ARP_OP_REQUEST, PEER_HOST, host_mac(77));
	expect_arp(peer, RTE_ARP_OP_REPLY, PEER_HOST);
	end_post(peer->end, IBV_WR_SEND, 2, 0, 8);
	expect_sent_to(peer, RC_SEND_ONLY, PSN(1), host_mac(77));
}

static void
multicast_reaches_the_link_and_each_member_once(void **state)
{
	const union ibv_gid group = lbv_gid_from_ipv4((uint8_t[]){239, 129, 2, 3});
	struct peer *peer = *state;
	struct end *end = end_open(peer->rig, &(struct end_options){.type = IBV_QPT_UD});
	struct lbv_roce_packet packet = peer_packet(peer, UD_SEND_ONLY, 0, 0, 8);
	struct request request;
	uint32_t length;

	end->peer = end;
	end->attr.ah_attr.grh.dgid = group;
	assert_ok(lbv_ah_create(end->pd, &end->attr.ah_attr, &end->ah));
	end_move(end, IBV_QPS_RTS);
	assert_ok(lbv_qp_attach_mcast(end->qp, &group));
	end_receive(end, 1, GRH_SIZE, 8);
	end_receive(end, 2, GRH_SIZE, 8);
	end_request(end, &request, IBV_WR_SEND, 3, 64, 8)->wr.ud.remote_qpn = LBV_MULTICAST_QPN;
	assert_ok(lbv_post_send(end->qp, &request.wr, NULL));
	length = peer_take(peer);
	assert_memory_equal(peer->bytes, "\x01\x00\x5e\x01\x02\x03", RTE_ETHER_ADDR_LEN);
	peer_inject(peer, peer->bytes, length);
	expect_send(end, 3, IBV_WC_SUCCESS);
	expect_recv(end, 1, IBV_WC_SUCCESS);
	expect_nothing(end);

	packet.dest_qpn = LBV_MULTICAST_QPN;
	memcpy(peer->route.dest_gid, group.raw, sizeof(group.raw));
	peer_inject(peer, peer->bytes, peer_build(peer, packet));
	assert_int_equal(expect_recv(end, 2, IBV_WC_SUCCESS).src_qp, PEER_QPN);
	assert_memory_equal(&end->buffer[LBV_GRH_IPV4_OFFSET], &peer->bytes[RTE_ETHER_HDR_LEN],
			    sizeof(struct rte_ipv4_hdr));
}

static void
a_port_that_takes_nothing_is_a_cut_cable(void **state)
{
	struct peer *peer = *state;
	void *filler;

	while (rte_ring_enqueue(peer->from_device, peer) == 0)
		;
	end_post(peer_connect(peer), IBV_WR_SEND, 1, 0, 8);
	rig_advance(peer->rig, 8 * USUAL_TIMEOUT_NS);
	while (rte_ring_dequeue(peer->from_device, &filler) == 0)
		;
	expect_send(peer->end, 1, IBV_WC_RETRY_EXC_ERR);
	assert_int_equal(rig_stats(peer->rig).tx_drops, 8);
	expect_silence(peer);
}

static void
nothing_passes_while_the_port_is_down(void **state)
{
	struct peer *peer = *state;

	lbv_port_set_up(peer->rig->device, false);
	end_post(peer_connect(peer), IBV_WR_SEND, 1, 0, 8);
	peer_send(peer, RC_WRITE_ONLY, PSN(0), 0, 8);
	expect_silence(peer);
	assert_memory_not_equal(peer->end->buffer, peer->payload, 8);
	lbv_port_set_up(peer->rig->device, true);
	rig_advance(peer->rig, USUAL_TIMEOUT_NS);
	expect_frame(peer, RC_SEND_ONLY, PSN(0));
}

int
run_neighbour_tests(void)
{
	const struct CMUnitTest tests[] = {
		PEER_TEST(a_request_waits_for_the_peers_address),
		PEER_TEST(a_host_that_never_answers_exhausts_the_retries),
		PEER_TEST(a_caller_that_asks_again_learns_when_the_neighbour_has_answered),
		PEER_TEST(other_subnets_lie_behind_the_gateway),
		PEER_TEST(a_connection_follows_a_new_address),
		PEER_TEST(multicast_reaches_the_link_and_each_member_once),
		PEER_TEST(a_port_that_takes_nothing_is_a_cut_cable),
		PEER_TEST(nothing_passes_while_the_port_is_down),
	};

	return cmocka_run_group_tests_name("neighbours", tests, NULL, NULL);
}
