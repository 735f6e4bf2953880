/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_HISTOGRAM_H
#define APP_BENCH_HISTOGRAM_H

/**
 * @file
 * A histogram of 64-bit values whose buckets are less than 1% wide. Zeroed, it is empty.
 */

#include <stdint.h>

#include <rte_bitops.h>
#include <rte_common.h>

/** Each power of two has 2^HISTOGRAM_BITS buckets. */
#define HISTOGRAM_BITS 7
#define HISTOGRAM_BUCKETS ((64 - HISTOGRAM_BITS + 1) << HISTOGRAM_BITS)

struct histogram {
	uint64_t count;
	uint64_t sum;
	uint64_t max;
	uint64_t buckets[HISTOGRAM_BUCKETS];
};

static inline void
histogram_add(struct histogram *histogram, uint64_t value)
{
	unsigned int shift = rte_fls_u64(value >> (HISTOGRAM_BITS + 1));

	histogram->buckets[(shift << HISTOGRAM_BITS) + (value >> shift)]++;
	histogram->count++;
	histogram->sum += value;
	histogram->max = RTE_MAX(histogram->max, value);
}

void histogram_merge(struct histogram *total, const struct histogram *part);

/** The highest value that a bucket may hold, given the highest of all. */
uint64_t histogram_top(const struct histogram *histogram, unsigned int bucket);

/** A value that at least @p fraction of those added do not exceed; 0 if it is empty. */
uint64_t histogram_quantile(const struct histogram *histogram, double fraction);

#endif /* APP_BENCH_HISTOGRAM_H */
