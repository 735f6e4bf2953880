/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ABI_RANGE_H
#define LBV_ABI_RANGE_H

/**
 * @file
 * The range check.
 */

#include <stdbool.h>
#include <stdint.h>

/** Whether the @p size bytes from @p start hold all @p length bytes at @p addr. */
static inline bool
lbv_range_covers(uint64_t start, uint64_t size, uint64_t addr, uint64_t length)
{
	return length <= size && addr - start <= size - length;
}

#endif /* LBV_ABI_RANGE_H */
