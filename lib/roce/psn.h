/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ROCE_PSN_H
#define LBV_ROCE_PSN_H

/**
 * @file
 * Arithmetic on packet sequence numbers, which have 24 bits and wrap.
 * Bits above the 24th are ignored in every argument. The functions are pure.
 */

#include <stdint.h>

#define LBV_PSN_MASK UINT32_C(0xffffff)

/** Half of the sequence space: the most that may be outstanding. */
#define LBV_PSN_HALF UINT32_C(0x800000)

/** The PSN that lies @p count packets after @p psn. A count of -1 gives the one before. */
static inline uint32_t
lbv_psn_add(uint32_t psn, uint32_t count)
{
	return (psn + count) & LBV_PSN_MASK;
}

/** How many steps forward lead from @p from to @p to: 0 to 2^24 - 1. */
static inline uint32_t
lbv_psn_distance(uint32_t from, uint32_t to)
{
	return (to - from) & LBV_PSN_MASK;
}

/**
 * By how many packets @p a is after (positive) or before (negative) @p b: -2^23 to 2^23 - 1.
 * A PSN that is exactly half the space away counts as before, as a duplicate request does.
 */
static inline int32_t
lbv_psn_compare(uint32_t a, uint32_t b)
{
	return (int32_t)(lbv_psn_distance(b, a) ^ LBV_PSN_HALF) - (int32_t)LBV_PSN_HALF;
}

#endif /* LBV_ROCE_PSN_H */
