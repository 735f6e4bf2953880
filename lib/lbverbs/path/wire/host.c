/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * ARP, neighbour discovery and ping. An answer is written over the question, and leaves in its
 * mbuf. Meanwhile the frame has no VLAN tag: the mbuf's vlan_tci keeps it, or is 0.
 */

#include <netinet/icmp6.h>

#include <rte_arp.h>
#include <rte_icmp.h>

#include <compat/dpdk.h>

#include "tx.h"

/* Shows that a discovery message has passed no router. */
#define DISCOVERY_HOP_LIMIT 255
#define IPV6_FIRST_WORD RTE_BE32(6U << 28)
#define OPTION_UNIT 8

struct __rte_packed_begin arp_frame {
	struct rte_ether_hdr ether;
	struct rte_arp_hdr arp;
} __rte_packed_end __rte_aligned(2);

struct __rte_packed_begin icmp4_frame {
	struct rte_ether_hdr ether;
	struct rte_ipv4_hdr ip;
	struct rte_icmp_hdr icmp;
} __rte_packed_end __rte_aligned(2);

struct __rte_packed_begin icmp6_frame {
	struct rte_ether_hdr ether;
	struct rte_ipv6_hdr ip;
	uint8_t type;
	uint8_t code;
	rte_be16_t checksum;
	uint32_t flags;
} __rte_packed_end __rte_aligned(2);

/* A solicitation or an advertisement. The device's own have the one option. */
struct __rte_packed_begin discovery_frame {
	struct icmp6_frame head;
	uint8_t target[LBV_ROCE_GID_LENGTH];
	uint8_t option_type;
	uint8_t option_units;
	struct rte_ether_addr option_mac;
} __rte_packed_end __rte_aligned(2);

static const struct rte_ether_addr broadcast = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};

static struct lbv_link_end *
external_end(struct lbv_wire_worker *worker)
{
	return &worker->ends[LBV_LINK_EXTERNAL];
}

static union ibv_gid
gid_from_ipv6(const void *address)
{
	union ibv_gid gid;

	memcpy(gid.raw, address, sizeof(gid.raw));
	return gid;
}

static bool
is_own(const struct lbv_wire_worker *worker, union ibv_gid gid)
{
	return lbv_gid_equal(&gid, &worker->device->config.gid);
}

static void
learn(struct lbv_wire_worker *worker, const struct rte_mbuf *frame, union ibv_gid gid,
      const struct rte_ether_addr *mac, bool add)
{
	const struct lbv_link_address address = {*mac, frame->vlan_tci & LBV_VLAN_ID_MASK};

	lbv_neighbours_learn(&worker->device->wire->neighbours, &gid, &address,
			     lbv_transport_now(worker->transport), add);
}

static void
send_to(struct lbv_wire_worker *worker, struct rte_mbuf *frame, uint32_t length,
	struct rte_ether_addr mac, uint16_t ether_type)
{
	struct lbv_link_end *end = external_end(worker);

	*rte_pktmbuf_mtod(frame, struct rte_ether_hdr *) =
		(struct rte_ether_hdr){mac, end->link->mac, rte_cpu_to_be_16(ether_type)};
	lbv_tx_set_length(frame, length);
	if (end->nb_outgoing >= LBV_HOST_BACKLOG ||
	    (frame->vlan_tci != 0 && rte_vlan_insert(&frame) < 0)) {
		LBV_COUNT(worker, tx_drops, 1);
		lbv_tx_free(worker, &frame, 1);
		return;
	}
	frame->ol_flags = 0;
	lbv_tx_send_plain(end, frame, frame->data_len);
}

static void
send_arp(struct lbv_wire_worker *worker, struct rte_mbuf *frame, uint16_t opcode, rte_be32_t target,
	 struct rte_ether_addr mac)
{
	struct arp_frame *out = rte_pktmbuf_mtod(frame, struct arp_frame *);

	out->arp = (struct rte_arp_hdr){
		.arp_hardware = RTE_BE16(RTE_ARP_HRD_ETHER),
		.arp_protocol = RTE_BE16(RTE_ETHER_TYPE_IPV4),
		.arp_hlen = RTE_ETHER_ADDR_LEN,
		.arp_plen = sizeof(target),
		.arp_opcode = rte_cpu_to_be_16(opcode),
		.arp_data = {.arp_sha = external_end(worker)->link->mac, .arp_tip = target},
	};
	memcpy(&out->arp.arp_data.arp_sip, &worker->device->config.gid.raw[12], sizeof(target));
	if (opcode == RTE_ARP_OP_REPLY)
		out->arp.arp_data.arp_tha = mac;
	send_to(worker, frame, sizeof(*out), mac, RTE_ETHER_TYPE_ARP);
}

static bool
take_arp(struct lbv_wire_worker *worker, struct rte_mbuf *frame)
{
	const struct arp_frame *in = rte_pktmbuf_mtod(frame, const struct arp_frame *);
	const struct rte_arp_ipv4 *data = &in->arp.arp_data;
	bool for_device;

	if (frame->data_len < sizeof(*in) || in->arp.arp_hardware != RTE_BE16(RTE_ARP_HRD_ETHER) ||
	    in->arp.arp_protocol != RTE_BE16(RTE_ETHER_TYPE_IPV4) ||
	    in->arp.arp_hlen != RTE_ETHER_ADDR_LEN || in->arp.arp_plen != sizeof(data->arp_sip))
		return false;
	for_device = is_own(worker, lbv_gid_from_ipv4(&data->arp_tip));
	learn(worker, frame, lbv_gid_from_ipv4(&data->arp_sip), &data->arp_sha, for_device);
	if (!for_device)
		return false;
	if (in->arp.arp_opcode == RTE_BE16(RTE_ARP_OP_REQUEST))
		send_arp(worker, frame, RTE_ARP_OP_REPLY, data->arp_sip, data->arp_sha);
	else
		rte_pktmbuf_free(frame);
	return true;
}

static bool
take_icmp4(struct lbv_wire_worker *worker, struct rte_mbuf *frame)
{
	struct icmp4_frame *echo = rte_pktmbuf_mtod(frame, struct icmp4_frame *);
	const rte_be16_t fragment = RTE_BE16(RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK);
	uint32_t length, icmp_length;

	if (frame->data_len < sizeof(*echo))
		return false;
	length = sizeof(echo->ether) + rte_be_to_cpu_16(echo->ip.total_length);
	icmp_length = length - offsetof(struct icmp4_frame, icmp);
	if (length < sizeof(*echo) || length > frame->data_len ||
	    echo->ip.version_ihl != RTE_IPV4_VHL_DEF || (echo->ip.fragment_offset & fragment) ||
	    echo->ip.next_proto_id != IPPROTO_ICMP ||
	    echo->icmp.icmp_type != RTE_ICMP_TYPE_ECHO_REQUEST ||
	    !is_own(worker, lbv_gid_from_ipv4(&echo->ip.dst_addr)) ||
	    rte_raw_cksum(&echo->ip, sizeof(echo->ip)) != UINT16_MAX ||
	    rte_raw_cksum(&echo->icmp, icmp_length) != UINT16_MAX)
		return false;
	echo->ip.dst_addr = echo->ip.src_addr;
	memcpy(&echo->ip.src_addr, &worker->device->config.gid.raw[12], sizeof(rte_be32_t));
	echo->ip.time_to_live = LBV_HOP_LIMIT;
	echo->ip.hdr_checksum = 0;
	echo->ip.hdr_checksum = rte_ipv4_cksum(&echo->ip);
	echo->icmp.icmp_type = RTE_ICMP_TYPE_ECHO_REPLY;
	echo->icmp.icmp_cksum = 0;
	echo->icmp.icmp_cksum = ~rte_raw_cksum(&echo->icmp, icmp_length);
	send_to(worker, frame, length, echo->ether.src_addr, RTE_ETHER_TYPE_IPV4);
	return true;
}

/* Over a message that holds its right checksum it is 0. */
static uint16_t
icmp6_checksum(const struct rte_mbuf *frame)
{
	const struct icmp6_frame *message = rte_pktmbuf_mtod(frame, const struct icmp6_frame *);

	return rte_ipv6_udptcp_cksum(&message->ip, RTE_PTR_ADD(&message->ip, sizeof(message->ip)));
}

/* Send the message that lies in the frame, whose flags and body are in place. */
static void
send_icmp6(struct lbv_wire_worker *worker, struct rte_mbuf *frame, uint32_t length, uint8_t type,
	   union ibv_gid to, struct rte_ether_addr mac)
{
	struct icmp6_frame *out = rte_pktmbuf_mtod(frame, struct icmp6_frame *);

	out->ip = (struct rte_ipv6_hdr){
		.vtc_flow = IPV6_FIRST_WORD,
		.payload_len = rte_cpu_to_be_16(length - offsetof(struct icmp6_frame, type)),
		.proto = IPPROTO_ICMPV6,
		.hop_limits = type == ICMP6_ECHO_REPLY ? LBV_HOP_LIMIT : DISCOVERY_HOP_LIMIT,
	};
	memcpy(&out->ip.src_addr, worker->device->config.gid.raw, sizeof(out->ip.src_addr));
	memcpy(&out->ip.dst_addr, to.raw, sizeof(out->ip.dst_addr));
	out->type = type;
	out->code = 0;
	out->checksum = 0;
	out->checksum = icmp6_checksum(frame);
	send_to(worker, frame, length, lbv_gid_is_multicast(&to) ? lbv_multicast_mac(&to) : mac,
		RTE_ETHER_TYPE_IPV6);
}

static void
write_discovery(struct lbv_wire_worker *worker, struct rte_mbuf *frame, uint32_t flags,
		const union ibv_gid *target, uint8_t option_type)
{
	struct discovery_frame *out = rte_pktmbuf_mtod(frame, struct discovery_frame *);

	out->head.flags = flags;
	memcpy(out->target, target->raw, sizeof(out->target));
	out->option_type = option_type;
	out->option_units = 1;
	out->option_mac = external_end(worker)->link->mac;
}

/* The address in a message's option of that type; without one, the frame's source. */
static struct rte_ether_addr
claimed_mac(const struct rte_mbuf *frame, uint32_t length, uint8_t option_type)
{
	const uint8_t *bytes = rte_pktmbuf_mtod(frame, const uint8_t *);
	struct rte_ether_addr mac = rte_pktmbuf_mtod(frame, const struct rte_ether_hdr *)->src_addr;

	for (uint32_t at = offsetof(struct discovery_frame, option_type);
	     at + OPTION_UNIT <= length && bytes[at + 1] != 0; at += bytes[at + 1] * OPTION_UNIT)
		if (bytes[at] == option_type)
			memcpy(&mac, &bytes[at + 2], sizeof(mac));
	return mac;
}

static bool
take_discovery(struct lbv_wire_worker *worker, struct rte_mbuf *frame, uint32_t length)
{
	const struct discovery_frame *in = rte_pktmbuf_mtod(frame, const struct discovery_frame *);
	union ibv_gid asker = gid_from_ipv6(&in->head.ip.src_addr);
	uint32_t flags = ND_NA_FLAG_OVERRIDE;
	struct rte_ether_addr mac;

	if (length < offsetof(struct discovery_frame, option_type) ||
	    in->head.ip.hop_limits != DISCOVERY_HOP_LIMIT)
		return false;
	if (in->head.type == ND_NEIGHBOR_ADVERT) {
		mac = claimed_mac(frame, length, ND_OPT_TARGET_LINKADDR);
		learn(worker, frame, gid_from_ipv6(in->target), &mac, false);
		rte_pktmbuf_free(frame);
		return true;
	}
	if (!is_own(worker, gid_from_ipv6(in->target)))
		return false;
	mac = claimed_mac(frame, length, ND_OPT_SOURCE_LINKADDR);
	if (lbv_gid_is_zero(&asker)) {
		/* It is probing for a duplicate of its own address, and hears all nodes' group. */
		asker = (union ibv_gid){.raw = {0xff, 0x02, [15] = 1}};
	} else {
		learn(worker, frame, asker, &mac, true);
		flags |= ND_NA_FLAG_SOLICITED;
	}
	write_discovery(worker, frame, flags, &worker->device->config.gid, ND_OPT_TARGET_LINKADDR);
	send_icmp6(worker, frame, sizeof(*in), ND_NEIGHBOR_ADVERT, asker, mac);
	return true;
}

static bool
take_icmp6(struct lbv_wire_worker *worker, struct rte_mbuf *frame)
{
	const struct icmp6_frame *in = rte_pktmbuf_mtod(frame, const struct icmp6_frame *);
	uint32_t length;

	if (frame->data_len < sizeof(*in) || lbv_gid_is_ipv4(&worker->device->config.gid))
		return false;
	length = offsetof(struct icmp6_frame, type) + rte_be_to_cpu_16(in->ip.payload_len);
	if (length < sizeof(*in) || length > frame->data_len || in->ip.proto != IPPROTO_ICMPV6 ||
	    icmp6_checksum(frame) != 0)
		return false;
	if (in->type == ND_NEIGHBOR_SOLICIT || in->type == ND_NEIGHBOR_ADVERT)
		return take_discovery(worker, frame, length);
	if (in->type != ICMP6_ECHO_REQUEST || !is_own(worker, gid_from_ipv6(&in->ip.dst_addr)))
		return false;
	send_icmp6(worker, frame, length, ICMP6_ECHO_REPLY, gid_from_ipv6(&in->ip.src_addr),
		   in->ether.src_addr);
	return true;
}

bool
lbv_host_take(struct lbv_wire_worker *worker, struct rte_mbuf *frame)
{
	frame->vlan_tci = lbv_frame_tag(frame);
	rte_vlan_strip(frame);
	switch (rte_be_to_cpu_16(rte_pktmbuf_mtod(frame, struct rte_ether_hdr *)->ether_type)) {
	case RTE_ETHER_TYPE_ARP:
		return take_arp(worker, frame);
	case RTE_ETHER_TYPE_IPV4:
		return take_icmp4(worker, frame);
	case RTE_ETHER_TYPE_IPV6:
		return take_icmp6(worker, frame);
	default:
		return false;
	}
}

void
lbv_host_ask(struct lbv_wire_worker *worker, const union ibv_gid *gid, uint16_t vlan)
{
	struct rte_mbuf *frame;
	union ibv_gid group = {.raw = {0xff, 0x02, [11] = 0x01, 0xff}};
	rte_be32_t ipv4;

	if (!lbv_descriptors_take(&worker->signals, &frame, 1))
		return;
	frame->vlan_tci = vlan;
	if (lbv_gid_is_ipv4(gid)) {
		memcpy(&ipv4, &gid->raw[12], sizeof(ipv4));
		send_arp(worker, frame, RTE_ARP_OP_REQUEST, ipv4, broadcast);
		return;
	}
	/* The solicited-node group ends as the address does. */
	memcpy(&group.raw[13], &gid->raw[13], 3);
	write_discovery(worker, frame, 0, gid, ND_OPT_SOURCE_LINKADDR);
	send_icmp6(worker, frame, sizeof(struct discovery_frame), ND_NEIGHBOR_SOLICIT, group,
		   broadcast);
}
