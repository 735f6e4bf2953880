/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <netinet/in.h>

#include "ip_pvt.h"
#include "parse.h"

#define MIN_UDP_LENGTH \
	(sizeof(struct rte_udp_hdr) + sizeof(struct lbv_roce_bth) + LBV_ROCE_ICRC_LENGTH)

/* DPDK's Ethernet header must be aligned, which a frame need not be. */
static inline rte_be16_t
load_be16(const uint8_t *at)
{
	rte_be16_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

/* Check the UDP header at @p offset, whose datagram has @p udp_length bytes according to IP. */
static __rte_always_inline enum lbv_roce_result
locate_in_udp(const uint8_t *data, size_t length, size_t offset, size_t udp_length,
	      struct lbv_roce_layout *layout)
{
	const struct rte_udp_hdr *udp = (const void *)(data + offset);

	if (unlikely(length < offset + sizeof(*udp)))
		return LBV_ROCE_SHORT;
	if (unlikely(udp->dst_port != RTE_BE16(LBV_ROCE_UDP_PORT)))
		return LBV_ROCE_NOT_ROCE;
	if (unlikely(rte_be_to_cpu_16(udp->dgram_len) != udp_length))
		return LBV_ROCE_MALFORMED;
	/* A longer frame is fine: Ethernet pads to 60 bytes, and a port may keep the FCS. */
	if (unlikely(length < offset + udp_length || udp_length < MIN_UDP_LENGTH))
		return LBV_ROCE_SHORT;
	layout->bth_offset = offset + sizeof(*udp);
	layout->icrc_offset = offset + udp_length - LBV_ROCE_ICRC_LENGTH;
	return LBV_ROCE_GOOD;
}

static __rte_always_inline enum lbv_roce_result
locate_in_ipv4(const uint8_t *data, size_t length, size_t offset, struct lbv_roce_layout *layout)
{
	const unaligned_ipv4_hdr *ip = (const void *)(data + offset);
	const rte_be16_t fragment = RTE_BE16(RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK);

	if (unlikely(length < offset + sizeof(*ip)))
		return LBV_ROCE_SHORT;
	if (unlikely(ip->next_proto_id != IPPROTO_UDP))
		return LBV_ROCE_NOT_ROCE;
	/* RoCEv2 allows neither options nor fragments. */
	if (unlikely(ip->version_ihl != RTE_IPV4_VHL_DEF || (ip->fragment_offset & fragment)))
		return LBV_ROCE_MALFORMED;
	layout->ipv6 = false;
	/* A total below the header's own size wraps to a length that UDP's cannot match. */
	return locate_in_udp(data, length, offset + sizeof(*ip),
			     rte_be_to_cpu_16(ip->total_length) - sizeof(*ip), layout);
}

static __rte_always_inline enum lbv_roce_result
locate_in_ipv6(const uint8_t *data, size_t length, size_t offset, struct lbv_roce_layout *layout)
{
	const unaligned_ipv6_hdr *ip = (const void *)(data + offset);

	if (unlikely(length < offset + sizeof(*ip)))
		return LBV_ROCE_SHORT;
	if (unlikely(ip->proto != IPPROTO_UDP))
		return LBV_ROCE_NOT_ROCE;
	if (unlikely(rte_be_to_cpu_32(ip->vtc_flow) >> IP6_VERSION_SHIFT != IP6_VERSION))
		return LBV_ROCE_MALFORMED;
	layout->ipv6 = true;
	return locate_in_udp(data, length, offset + sizeof(*ip), rte_be_to_cpu_16(ip->payload_len),
			     layout);
}

static __rte_always_inline enum lbv_roce_result
locate(const uint8_t *data, size_t length, struct lbv_roce_layout *layout)
{
	size_t offset = sizeof(struct rte_ether_hdr);
	rte_be16_t type;

	if (unlikely(length < offset + sizeof(struct rte_vlan_hdr)))
		return LBV_ROCE_SHORT;
	type = load_be16(data + offset - sizeof(type));
	layout->has_vlan = type == RTE_BE16(RTE_ETHER_TYPE_VLAN);
	if (layout->has_vlan) {
		offset += sizeof(struct rte_vlan_hdr);
		type = load_be16(data + offset - sizeof(type));
	}
	layout->ip_offset = offset;
	if (type == RTE_BE16(RTE_ETHER_TYPE_IPV4))
		return locate_in_ipv4(data, length, offset, layout);
	if (type == RTE_BE16(RTE_ETHER_TYPE_IPV6))
		return locate_in_ipv6(data, length, offset, layout);
	return LBV_ROCE_NOT_ROCE;
}

enum lbv_roce_result
lbv_roce_locate(const void *data, size_t length, struct lbv_roce_layout *layout)
{
	return locate(data, length, layout);
}

static inline bool
ipv4_checksum_is_good(const uint8_t *ip)
{
	uint64_t sum = 0;

	for (size_t at = 0; at < sizeof(struct rte_ipv4_hdr); at += sizeof(uint32_t)) {
		uint32_t word;

		memcpy(&word, ip + at, sizeof(word));
		sum += word;
	}
	return fold_checksum((sum & UINT16_MAX) + (sum >> 16)) == UINT16_MAX;
}

static inline enum lbv_roce_result
check_integrity(const uint8_t *data, const struct lbv_roce_layout *layout)
{
	if (unlikely(!layout->ipv6 && !ipv4_checksum_is_good(data + layout->ip_offset)))
		return LBV_ROCE_BAD_IP_CHECKSUM;
	return likely(lbv_roce_icrc_is_good(data, layout)) ? LBV_ROCE_GOOD : LBV_ROCE_BAD_ICRC;
}

/* Check and read the @p length bytes between UDP and the ICRC, which hold at least a BTH. */
static inline enum lbv_roce_result
read_transport(const uint8_t *cursor, uint32_t length, struct lbv_roce_frame *frame)
{
	const struct lbv_roce_bth bth = *(const struct lbv_roce_bth *)cursor;
	const struct lbv_roce_opcode_info *info = &lbv_roce_opcodes[bth.opcode];
	uint32_t padding = (bth.flags & LBV_ROCE_BTH_PAD_MASK) >> LBV_ROCE_BTH_PAD_SHIFT;
	struct lbv_roce_packet *packet = &frame->packet;
	unsigned int flags = info->flags;
	uint32_t padded_length;

	if (unlikely((bth.flags & LBV_ROCE_BTH_VERSION_MASK) || lbv_roce_padding(length) != 0))
		return LBV_ROCE_MALFORMED;
	if (unlikely(info->name == NULL))
		return LBV_ROCE_UNKNOWN_OPCODE;
	if (unlikely(length < info->header_length))
		return LBV_ROCE_SHORT;
	padded_length = length - info->header_length;
	if (unlikely(padded_length < padding ||
		     (padded_length != 0 && !(flags & LBV_ROCE_HAS_PAYLOAD))))
		return LBV_ROCE_MALFORMED;

	frame->info = info;
	frame->payload = cursor + info->header_length;
	frame->pkey = rte_be_to_cpu_16(bth.pkey);
	packet->opcode = bth.opcode;
	packet->solicited = bth.flags & LBV_ROCE_BTH_SOLICITED;
	packet->dest_qpn = rte_be_to_cpu_32(bth.dest_qpn) & LBV_ROCE_NUMBER_MASK;
	lbv_roce_read_psn_word(&bth, packet);
	packet->payload_length = padded_length - padding;
	cursor += sizeof(bth);
	if ((flags & LBV_ROCE_RARE_HEADERS) == 0)
		lbv_roce_read_extensions(cursor, flags & LBV_ROCE_HAS_RETH, packet);
	else
		lbv_roce_read_extensions(cursor, flags, packet);
	return LBV_ROCE_GOOD;
}

enum lbv_roce_result
lbv_roce_parse(const void *data, size_t length, struct lbv_roce_frame *frame)
{
	const struct lbv_roce_layout *layout = &frame->layout;
	const uint8_t *bytes = data;
	enum lbv_roce_result result;

	result = locate(bytes, length, &frame->layout);
	if (unlikely(result != LBV_ROCE_GOOD))
		return result;
	/* Damage is called damage, whatever it has made of the transport headers. */
	result = check_integrity(bytes, layout);
	if (unlikely(result != LBV_ROCE_GOOD))
		return result;
	frame->data = bytes;
	frame->vlan_tci = 0;
	if (layout->has_vlan)
		frame->vlan_tci = rte_be_to_cpu_16(load_be16(bytes + sizeof(struct rte_ether_hdr)));
	return read_transport(bytes + layout->bth_offset, layout->icrc_offset - layout->bth_offset,
			      frame);
}
