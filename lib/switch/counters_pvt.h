/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SWITCH_COUNTERS_PVT_H
#define LBV_SWITCH_COUNTERS_PVT_H

#include "counters.h"

/* One queue's counters. A reset only moves the zero, so it cannot race with counting. */
struct counters {
	uint64_t value[LBV_SWITCH_COUNTERS]; /* Written by the queue's lcore, relaxed. */
	/* Released by a reset, so that a reader who acquires it finds no value below it. */
	uint64_t zero[LBV_SWITCH_COUNTERS];
};

static inline void
counter_add(struct counters *counters, unsigned int counter, uint64_t amount)
{
	__atomic_store_n(&counters->value[counter], counters->value[counter] + amount,
			 __ATOMIC_RELAXED);
}

#endif /* LBV_SWITCH_COUNTERS_PVT_H */
