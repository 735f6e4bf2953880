/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ROCE_ECN_H
#define LBV_ROCE_ECN_H

/**
 * @file
 * Explicit congestion notification (RFC 3168): the low bits of the traffic class, which the ICRC
 * leaves out. Any thread may call these.
 */

#include "parse.h"

#define LBV_ECN_MASK 3
#define LBV_ECN_CAPABLE 2 /**< ECT(0) */
#define LBV_ECN_MARKED 3  /**< CE */

/** The bits lie in the second byte of either IP header, this far up. */
static inline unsigned int
lbv_roce_ecn_shift(const struct lbv_roce_layout *layout)
{
	return layout->ipv6 ? 4 : 0;
}

static inline bool
lbv_roce_is_marked(const struct lbv_roce_frame *frame)
{
	const uint8_t byte = frame->data[frame->layout.ip_offset + 1];

	/* Most frames have the low bit of neither place. */
	return (byte & 0x11) != 0 &&
	       (byte >> lbv_roce_ecn_shift(&frame->layout) & LBV_ECN_MASK) == LBV_ECN_MARKED;
}

/** Mark a contiguous frame. Returns false, with no change, if its sender does not allow that. */
static inline bool
lbv_roce_mark(uint8_t *data, const struct lbv_roce_layout *layout)
{
	const uint8_t bits = LBV_ECN_MARKED << lbv_roce_ecn_shift(layout);
	uint8_t *ip = data + layout->ip_offset;
	struct rte_ipv4_hdr header;

	if ((ip[1] & bits) == 0)
		return false;
	ip[1] |= bits;
	if (layout->ipv6)
		return true;
	memcpy(&header, ip, sizeof(header));
	header.hdr_checksum = 0;
	header.hdr_checksum = ~rte_raw_cksum(&header, sizeof(header));
	memcpy(ip, &header, sizeof(header));
	return true;
}

#endif /* LBV_ROCE_ECN_H */
