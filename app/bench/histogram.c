/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <math.h>

#include "histogram.h"

void
histogram_merge(struct histogram *total, const struct histogram *part)
{
	for (unsigned int i = 0; i < HISTOGRAM_BUCKETS; i++)
		total->buckets[i] += part->buckets[i];
	total->count += part->count;
	total->sum += part->sum;
	total->max = RTE_MAX(total->max, part->max);
}

uint64_t
histogram_top(const struct histogram *histogram, unsigned int bucket)
{
	unsigned int shift = RTE_MAX(bucket >> HISTOGRAM_BITS, 1U) - 1;

	return RTE_MIN(((uint64_t)(bucket - (shift << HISTOGRAM_BITS) + 1) << shift) - 1,
		       histogram->max);
}

uint64_t
histogram_quantile(const struct histogram *histogram, double fraction)
{
	uint64_t rank = (uint64_t)ceil(fraction * (double)histogram->count) ?: 1;
	uint64_t seen = 0;

	for (unsigned int i = 0; i < HISTOGRAM_BUCKETS; i++) {
		seen += histogram->buckets[i];
		if (seen >= rank)
			return histogram_top(histogram, i);
	}
	return 0;
}
