/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TIMERS_H
#define LBV_TIMERS_H

/**
 * @file
 * The deadlines of a worker's parked QPs: a binary heap, by QP index. It runs on the device's
 * clock, which rte_timer cannot. One thread only.
 */

#include <stdint.h>

struct lbv_timer {
	uint64_t deadline;
	uint32_t index;
};

struct lbv_timers {
	struct lbv_timer *heap; /**< From position 1. */
	uint32_t *positions;	/**< By index; 0 if it has no timer. */
	uint32_t count;
};

int lbv_timers_init(struct lbv_timers *timers, uint32_t nb_indices);
void lbv_timers_fini(struct lbv_timers *timers);

/** Start or move the timer of an index. */
void lbv_timers_set(struct lbv_timers *timers, uint32_t index, uint64_t deadline);
void lbv_timers_cancel(struct lbv_timers *timers, uint32_t index);

/** The timer that expires first. There must be one. */
static inline const struct lbv_timer *
lbv_timers_first(const struct lbv_timers *timers)
{
	return &timers->heap[1];
}

#endif /* LBV_TIMERS_H */
