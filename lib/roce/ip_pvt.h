/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ROCE_IP_PVT_H
#define LBV_ROCE_IP_PVT_H

/* What the parser and the builder both know of IP. */

#include "packet.h"

#define IP6_VERSION 6
#define IP6_VERSION_SHIFT 28

/* A frame may lie at any address, but since DPDK 24.11 these headers are aligned to 2 bytes. */
typedef struct rte_ipv4_hdr unaligned_ipv4_hdr __rte_aligned(1);
typedef struct rte_ipv6_hdr unaligned_ipv6_hdr __rte_aligned(1);

/* What precedes an IPv4 address in a GID. */
static const uint8_t mapped_prefix[12] = {[10] = 0xff, [11] = 0xff};

static inline bool
gid_is_ipv4(const uint8_t *gid)
{
	return memcmp(gid, mapped_prefix, sizeof(mapped_prefix)) == 0;
}

/* Fold a sum of 16-bit words, in either byte order, into their ones' complement sum. */
static inline uint16_t
fold_checksum(uint32_t sum)
{
	sum = (sum & UINT16_MAX) + (sum >> 16);
	return sum + (sum >> 16);
}

#endif /* LBV_ROCE_IP_PVT_H */
