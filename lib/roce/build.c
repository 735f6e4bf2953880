/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <string.h>

#include "build.h"
#include "icrc.h"
#include "ip_pvt.h"

/* Covers IPv4's headers with or without a VLAN tag, and ends within the BTH. */
#define IPV4_COPY_LENGTH 48

/* Copies have a fixed size, so they are a few vector moves; the BTH overwrites the excess. */
static inline void
write_network_headers(const struct lbv_roce_template *tmpl, uint8_t *frame, uint16_t udp_length)
{
	struct rte_udp_hdr *udp = (void *)(frame + tmpl->bth_offset - sizeof(*udp));

	if (tmpl->ipv6) {
		unaligned_ipv6_hdr *ip = (void *)(frame + tmpl->ip_offset);

		memcpy(frame, tmpl->bytes, sizeof(tmpl->bytes));
		ip->payload_len = rte_cpu_to_be_16(udp_length);
	} else {
		unaligned_ipv4_hdr *ip = (void *)(frame + tmpl->ip_offset);
		rte_be16_t total_length = rte_cpu_to_be_16(udp_length + sizeof(*ip));
		uint16_t checksum = ~fold_checksum(tmpl->ipv4_sum + total_length);

		memcpy(frame, tmpl->bytes, IPV4_COPY_LENGTH);
		ip->total_length = total_length;
		ip->hdr_checksum = checksum;
	}
	udp->dgram_len = rte_cpu_to_be_16(udp_length);
}

/* Step over the room for a header at the cursor, and return it. */
static inline void *
put(uint8_t **cursor, size_t size)
{
	*cursor += size;
	return *cursor - size;
}

static inline void
write_bth(uint8_t **cursor, unsigned int flags, const struct lbv_roce_packet *packet,
	  rte_be16_t pkey)
{
	bool is_cnp = (flags & LBV_ROCE_HAS_CNP) != 0;
	/* A QP without an alternate path is in the migrated state. */
	const struct lbv_roce_bth bth = {
		.opcode = packet->opcode,
		.flags = (packet->solicited ? LBV_ROCE_BTH_SOLICITED : 0) |
			 (is_cnp ? 0 : LBV_ROCE_BTH_MIGRATED) |
			 lbv_roce_padding(packet->payload_length) << LBV_ROCE_BTH_PAD_SHIFT,
		.pkey = pkey,
		.dest_qpn = rte_cpu_to_be_32((is_cnp ? LBV_ROCE_BTH_BECN : 0) |
					     (packet->dest_qpn & LBV_ROCE_NUMBER_MASK)),
		.psn = lbv_roce_psn_word(packet),
	};

	*(struct lbv_roce_bth *)put(cursor, sizeof(bth)) = bth;
}

/* The headers that say where a request goes. */
static __rte_always_inline void
write_target_headers(uint8_t **cursor, unsigned int flags, const struct lbv_roce_packet *packet)
{
	if (flags & LBV_ROCE_HAS_DETH) {
		struct lbv_roce_deth *deth = put(cursor, sizeof(*deth));

		deth->qkey = rte_cpu_to_be_32(packet->qkey);
		deth->src_qpn = rte_cpu_to_be_32(packet->src_qpn & LBV_ROCE_NUMBER_MASK);
	}
	if (flags & LBV_ROCE_HAS_XRCETH) {
		struct lbv_roce_xrceth *xrceth = put(cursor, sizeof(*xrceth));

		xrceth->srqn = rte_cpu_to_be_32(packet->srqn & LBV_ROCE_NUMBER_MASK);
	}
	if (flags & LBV_ROCE_HAS_FETH) {
		struct lbv_roce_feth *feth = put(cursor, sizeof(*feth));

		feth->type = rte_cpu_to_be_32(packet->flush_type);
	}
	if (flags & LBV_ROCE_HAS_RETH) {
		struct lbv_roce_reth *reth = put(cursor, sizeof(*reth));

		reth->address = rte_cpu_to_be_64(packet->address);
		reth->rkey = rte_cpu_to_be_32(packet->rkey);
		reth->dma_length = rte_cpu_to_be_32(packet->dma_length);
	}
	if (flags & LBV_ROCE_HAS_ATOMICETH) {
		struct lbv_roce_atomiceth *atomiceth = put(cursor, sizeof(*atomiceth));

		atomiceth->address = rte_cpu_to_be_64(packet->address);
		atomiceth->rkey = rte_cpu_to_be_32(packet->rkey);
		atomiceth->swap_add = rte_cpu_to_be_64(packet->swap_add);
		atomiceth->compare = rte_cpu_to_be_64(packet->compare);
	}
}

/* The headers that end up in a completion, on either side. */
static inline void
write_completion_headers(uint8_t **cursor, unsigned int flags, const struct lbv_roce_packet *packet)
{
	if (flags & LBV_ROCE_HAS_AETH) {
		struct lbv_roce_aeth *aeth = put(cursor, sizeof(*aeth));
		uint32_t syndrome = (uint32_t)packet->syndrome << LBV_ROCE_AETH_SYNDROME_SHIFT;

		aeth->syndrome_msn =
			rte_cpu_to_be_32(syndrome | (packet->msn & LBV_ROCE_NUMBER_MASK));
	}
	if (flags & LBV_ROCE_HAS_ATOMICACKETH) {
		struct lbv_roce_atomicacketh *ack = put(cursor, sizeof(*ack));

		ack->original = rte_cpu_to_be_64(packet->original);
	}
	if (flags & LBV_ROCE_HAS_IMMDT) {
		struct lbv_roce_immdt *immdt = put(cursor, sizeof(*immdt));

		immdt->data = packet->immediate;
	}
	if (flags & LBV_ROCE_HAS_IETH) {
		struct lbv_roce_ieth *ieth = put(cursor, sizeof(*ieth));

		ieth->rkey = rte_cpu_to_be_32(packet->invalidate_rkey);
	}
}

uint32_t
lbv_roce_build(const struct lbv_roce_template *tmpl, const struct lbv_roce_packet *packet,
	       void *frame)
{
	const struct lbv_roce_opcode_info *info = &lbv_roce_opcodes[packet->opcode];
	uint32_t transport_length = info->header_length + packet->payload_length +
				    lbv_roce_padding(packet->payload_length) + LBV_ROCE_ICRC_LENGTH;
	uint8_t *cursor = (uint8_t *)frame + tmpl->bth_offset;
	unsigned int flags = info->flags;

	write_network_headers(tmpl, frame, sizeof(struct rte_udp_hdr) + transport_length);
	write_bth(&cursor, flags, packet, tmpl->pkey);
	if ((flags & LBV_ROCE_RARE_HEADERS) == 0) {
		write_target_headers(&cursor, flags & LBV_ROCE_HAS_RETH, packet);
	} else {
		write_target_headers(&cursor, flags, packet);
		write_completion_headers(&cursor, flags, packet);
		if (flags & LBV_ROCE_HAS_CNP)
			memset(cursor, 0, sizeof(struct lbv_roce_cnp));
	}
	/* One store clears any padding; its excess falls on the ICRC. */
	memset(cursor + packet->payload_length, 0, LBV_ROCE_ICRC_LENGTH);
	return tmpl->bth_offset + transport_length;
}

void
lbv_roce_seal(void *frame, uint32_t length)
{
	uint8_t *ip = (uint8_t *)frame + sizeof(struct rte_ether_hdr);
	uint8_t *end = (uint8_t *)frame + length - LBV_ROCE_ICRC_LENGTH;
	rte_be16_t type;
	rte_le32_t icrc;

	memcpy(&type, ip - sizeof(type), sizeof(type));
	if (type == RTE_BE16(RTE_ETHER_TYPE_VLAN))
		ip += sizeof(struct rte_vlan_hdr);
	icrc = rte_cpu_to_le_32(lbv_roce_icrc(ip, end - ip, *ip != RTE_IPV4_VHL_DEF));
	memcpy(end, &icrc, sizeof(icrc));
}
