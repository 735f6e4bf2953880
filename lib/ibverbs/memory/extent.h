/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_MEMORY_EXTENT_H
#define LBV_IBVERBS_MEMORY_EXTENT_H

/**
 * @file
 * Ranges of addresses.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include <rte_common.h>

/** The addresses from start up to, but without, end. Empty unless start < end. */
struct lbv_extent {
	uintptr_t start;
	uintptr_t end;
};

static inline size_t
lbv_extent_size(struct lbv_extent extent)
{
	return extent.start < extent.end ? extent.end - extent.start : 0;
}

static inline bool
lbv_extent_holds(struct lbv_extent extent, uintptr_t addr)
{
	return extent.start <= addr && addr < extent.end;
}

static inline struct lbv_extent
lbv_extent_overlap(struct lbv_extent a, struct lbv_extent b)
{
	return (struct lbv_extent){RTE_MAX(a.start, b.start), RTE_MIN(a.end, b.end)};
}

/** Every page that holds a byte of @p extent. */
static inline struct lbv_extent
lbv_extent_touched_pages(struct lbv_extent extent)
{
	uintptr_t page = getpagesize();

	return (struct lbv_extent){RTE_ALIGN_FLOOR(extent.start, page),
				   RTE_ALIGN_CEIL(extent.end, page)};
}

/** The pages that lie wholly inside @p extent. */
static inline struct lbv_extent
lbv_extent_whole_pages(struct lbv_extent extent)
{
	uintptr_t page = getpagesize();

	return (struct lbv_extent){RTE_ALIGN_CEIL(extent.start, page),
				   RTE_ALIGN_FLOOR(extent.end, page)};
}

#endif /* LBV_IBVERBS_MEMORY_EXTENT_H */
