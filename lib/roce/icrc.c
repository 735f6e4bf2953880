/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The ICRC is the CRC-32 of eight bytes of ones and the IP packet, in which the fields that
 * routers may change count as ones too.
 *
 * Masking those fields would take a copy of the headers and a second CRC call, or stores into
 * the frame that stall the CRC's wide loads. But a CRC is linear and its register can be run
 * backwards, so setting bits at a fixed offset equals a change of the initial value. Tables give
 * that change for each variant byte, and one call then reads the packet as it lies.
 */

#include <limits.h>

#include <rte_common.h>

#include "headers.h"
#include "icrc.h"

#define POLYNOMIAL UINT32_C(0xedb88320) /* Reflected. */
#define CRC_OF_EIGHT_ONES_BYTES UINT32_C(0x2144df1c)

#define IPV4(field) offsetof(struct rte_ipv4_hdr, field)
#define IPV6(field) offsetof(struct rte_ipv6_hdr, field)
#define UDP_CHECKSUM(ip) (sizeof(struct ip) + offsetof(struct rte_udp_hdr, dgram_cksum))
#define BTH_CONGESTION(ip) \
	(sizeof(struct ip) + sizeof(struct rte_udp_hdr) + offsetof(struct lbv_roce_bth, dest_qpn))

struct variant_byte {
	uint8_t offset; /* From the IP header. */
	uint8_t mask;
};

static const struct variant_byte ipv4_variants[] = {
	{IPV4(type_of_service), 0xff},	      {IPV4(time_to_live), 0xff},
	{IPV4(hdr_checksum), 0xff},	      {IPV4(hdr_checksum) + 1, 0xff},
	{UDP_CHECKSUM(rte_ipv4_hdr), 0xff},   {UDP_CHECKSUM(rte_ipv4_hdr) + 1, 0xff},
	{BTH_CONGESTION(rte_ipv4_hdr), 0xff},
};

static const struct variant_byte ipv6_variants[] = {
	{IPV6(vtc_flow), 0x0f},
	{IPV6(vtc_flow) + 1, 0xff},
	{IPV6(vtc_flow) + 2, 0xff},
	{IPV6(vtc_flow) + 3, 0xff},
	{IPV6(hop_limits), 0xff},
	{UDP_CHECKSUM(rte_ipv6_hdr), 0xff},
	{UDP_CHECKSUM(rte_ipv6_hdr) + 1, 0xff},
	{BTH_CONGESTION(rte_ipv6_hdr), 0xff},
};

/* For each value of a variant byte, the change of the initial value. Written at load alone. */
struct corrections {
	uint32_t by_value[UINT8_MAX + 1];
};

static struct corrections ipv4_corrections[RTE_DIM(ipv4_variants)];
static struct corrections ipv6_corrections[RTE_DIM(ipv6_variants)];

/* The register that becomes @p crc after @p bits zero bits. */
static uint32_t
run_backwards(uint32_t crc, unsigned int bits)
{
	while (bits-- > 0)
		crc = (crc >> 31) ? (crc ^ POLYNOMIAL) << 1 | 1 : crc << 1;
	return crc;
}

static void
fill_corrections(struct corrections *corrections, const struct variant_byte *variant)
{
	for (unsigned int bit = 1; bit <= UINT8_MAX; bit <<= 1) {
		uint32_t change = run_backwards(bit & variant->mask, variant->offset * CHAR_BIT);

		for (unsigned int value = 0; value <= UINT8_MAX; value++)
			if (!(value & bit))
				corrections->by_value[value] ^= change;
	}
}

RTE_INIT(fill_all_corrections)
{
	for (size_t i = 0; i < RTE_DIM(ipv4_variants); i++)
		fill_corrections(&ipv4_corrections[i], &ipv4_variants[i]);
	for (size_t i = 0; i < RTE_DIM(ipv6_variants); i++)
		fill_corrections(&ipv6_corrections[i], &ipv6_variants[i]);
}

static __rte_always_inline uint32_t
initial_value(const uint8_t *ip, const struct variant_byte *variants,
	      const struct corrections *corrections, size_t count)
{
	uint32_t crc = CRC_OF_EIGHT_ONES_BYTES;

	for (size_t i = 0; i < count; i++)
		crc ^= corrections[i].by_value[ip[variants[i].offset]];
	return crc;
}

uint32_t
lbv_roce_icrc(const void *ip, size_t length, bool ipv6)
{
	uint32_t crc;

	if (ipv6)
		crc = initial_value(ip, ipv6_variants, ipv6_corrections, RTE_DIM(ipv6_variants));
	else
		crc = initial_value(ip, ipv4_variants, ipv4_corrections, RTE_DIM(ipv4_variants));
	return lbv_roce_crc32(crc, ip, length);
}
