/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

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

void
lbv_roce_build_network_headers(const struct lbv_roce_template *tmpl, uint32_t length, void *frame)
{
	write_network_headers(tmpl, frame, sizeof(struct rte_udp_hdr) + length);
}

static inline void
write_bth(struct lbv_roce_bth *bth, unsigned int flags, const struct lbv_roce_packet *packet,
	  rte_be16_t pkey)
{
	bool is_cnp = (flags & LBV_ROCE_HAS_CNP) != 0;

	/* A QP without an alternate path is in the migrated state. */
	*bth = (struct lbv_roce_bth){
		.opcode = packet->opcode,
		.flags = (packet->solicited ? LBV_ROCE_BTH_SOLICITED : 0) |
			 (is_cnp ? 0 : LBV_ROCE_BTH_MIGRATED) |
			 lbv_roce_padding(packet->payload_length) << LBV_ROCE_BTH_PAD_SHIFT,
		.pkey = pkey,
		.dest_qpn = rte_cpu_to_be_32((is_cnp ? LBV_ROCE_BTH_BECN : 0) |
					     (packet->dest_qpn & LBV_ROCE_NUMBER_MASK)),
		.psn = lbv_roce_psn_word(packet),
	};
}

uint32_t
lbv_roce_build(const struct lbv_roce_template *tmpl, const struct lbv_roce_packet *packet,
	       void *frame)
{
	const struct lbv_roce_opcode_info *info = &lbv_roce_opcodes[packet->opcode];
	uint32_t transport_length = info->header_length + packet->payload_length +
				    lbv_roce_padding(packet->payload_length) + LBV_ROCE_ICRC_LENGTH;
	uint8_t *bth = (uint8_t *)frame + tmpl->bth_offset;
	uint8_t *extensions = bth + sizeof(struct lbv_roce_bth);
	unsigned int flags = info->flags;

	write_network_headers(tmpl, frame, sizeof(struct rte_udp_hdr) + transport_length);
	write_bth((struct lbv_roce_bth *)bth, flags, packet, tmpl->pkey);
	if ((flags & LBV_ROCE_RARE_HEADERS) == 0)
		lbv_roce_write_extensions(extensions, flags & LBV_ROCE_HAS_RETH, packet);
	else
		lbv_roce_write_extensions(extensions, flags, packet);
	/* One store clears any padding; its excess falls on the ICRC. */
	memset(bth + info->header_length + packet->payload_length, 0, LBV_ROCE_ICRC_LENGTH);
	return tmpl->bth_offset + transport_length;
}

/* The ICRC of a frame's bytes up to @p end. */
static inline uint32_t
icrc_until(const uint8_t *frame, const uint8_t *end)
{
	const uint8_t *ip = frame + sizeof(struct rte_ether_hdr);
	rte_be16_t type;

	memcpy(&type, ip - sizeof(type), sizeof(type));
	if (type == RTE_BE16(RTE_ETHER_TYPE_VLAN))
		ip += sizeof(struct rte_vlan_hdr);
	return lbv_roce_icrc(ip, end - ip, *ip != RTE_IPV4_VHL_DEF);
}

static inline void
write_icrc(uint8_t *place, uint32_t crc)
{
	const rte_le32_t icrc = rte_cpu_to_le_32(crc);

	memcpy(place, &icrc, sizeof(icrc));
}

void
lbv_roce_seal(void *frame, uint32_t length)
{
	uint8_t *end = (uint8_t *)frame + length - LBV_ROCE_ICRC_LENGTH;

	write_icrc(end, icrc_until(frame, end));
}

void
lbv_roce_fill_and_seal(void *frame, void *payload, const void *from, uint32_t length)
{
	const uint32_t padding = lbv_roce_padding(length);
	uint8_t *end = (uint8_t *)payload + length;
	uint32_t crc = lbv_roce_crc32_copy(icrc_until(frame, payload), payload, from, length);

	write_icrc(end + padding, padding != 0 ? lbv_roce_crc32(crc, end, padding) : crc);
}
