/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_COUNTERS_H
#define LBV_COUNTERS_H

/**
 * @file
 * Counters that one thread writes, with relaxed stores, and any may read.
 */

#include "lbv_stats.h"

static inline void
lbv_counter_add(uint64_t *counter, uint64_t amount)
{
	__atomic_store_n(counter, *counter + amount, __ATOMIC_RELAXED);
}

/** Add to a field of the struct lbv_stats that @p owner's `counters` points to. */
#define LBV_COUNT(owner, name, amount) lbv_counter_add(&(owner)->counters->name, amount)

#endif /* LBV_COUNTERS_H */
