/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_MEMORY_SPAN_H
#define LBV_IBVERBS_MEMORY_SPAN_H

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
struct lbv_span {
	uintptr_t start;
	uintptr_t end;
};

static inline size_t
lbv_span_size(struct lbv_span span)
{
	return span.start < span.end ? span.end - span.start : 0;
}

static inline bool
lbv_span_holds(struct lbv_span span, uintptr_t addr)
{
	return span.start <= addr && addr < span.end;
}

static inline struct lbv_span
lbv_span_overlap(struct lbv_span a, struct lbv_span b)
{
	return (struct lbv_span){RTE_MAX(a.start, b.start), RTE_MIN(a.end, b.end)};
}

/** Every page that holds a byte of @p span. */
static inline struct lbv_span
lbv_span_touched_pages(struct lbv_span span)
{
	uintptr_t page = getpagesize();

	return (struct lbv_span){RTE_ALIGN_FLOOR(span.start, page), RTE_ALIGN_CEIL(span.end, page)};
}

/** The pages that lie wholly inside @p span. */
static inline struct lbv_span
lbv_span_whole_pages(struct lbv_span span)
{
	uintptr_t page = getpagesize();

	return (struct lbv_span){RTE_ALIGN_CEIL(span.start, page), RTE_ALIGN_FLOOR(span.end, page)};
}

#endif /* LBV_IBVERBS_MEMORY_SPAN_H */
