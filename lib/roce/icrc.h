/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ROCE_ICRC_H
#define LBV_ROCE_ICRC_H

/**
 * @file
 * The invariant CRC. Any thread may call these.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Continue Ethernet's CRC-32, which starts from 0. Every ICRC is computed through this. */
uint32_t lbv_roce_crc32(uint32_t crc, const void *data, size_t length);

/** Copy bytes that do not overlap, and continue the CRC over the copy. */
uint32_t lbv_roce_crc32_copy(uint32_t crc, void *to, const void *from, size_t length);

/**
 * Compute a packet's ICRC, which goes on the wire least significant byte first.
 *
 * @param ip
 *   The IPv6 header, or the IPv4 header without options.
 * @param length
 *   The bytes from there to the ICRC. For a packet in pieces, give the first, which must hold
 *   the BTH, and continue with lbv_roce_crc32().
 */
uint32_t lbv_roce_icrc(const void *ip, size_t length, bool ipv6);

#endif /* LBV_ROCE_ICRC_H */
