/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TIMERS_H
#define LBV_TIMERS_H

/**
 * @file
 * Deadlines, earliest first: a pairing heap, which allocates nothing. They are on the device's
 * clock, which rte_timer cannot use. A heap belongs to one thread, and zeros are an empty one.
 */

#include <stddef.h>
#include <stdint.h>

/** The clock on which timers run. Tests bring their own. Thread-safe. */
struct lbv_clock {
	uint64_t (*read)(void *arg); /**< In nanoseconds. */
	void *arg;
};

static inline uint64_t
lbv_clock_now(const struct lbv_clock *clock)
{
	return clock->read(clock->arg);
}

/** Zeros are a stopped timer. */
struct lbv_timer {
	uint64_t deadline;
	struct lbv_timer *child;
	struct lbv_timer *sibling;
	struct lbv_timer **link; /**< What points to it; NULL while it is stopped. */
};

struct lbv_timers {
	struct lbv_timer *first; /**< To expire; NULL if none runs. */
};

/** Start or move a timer. */
void lbv_timers_set(struct lbv_timers *timers, struct lbv_timer *timer, uint64_t deadline);
void lbv_timers_cancel(struct lbv_timers *timers, struct lbv_timer *timer);

/** Stop and return the first timer if it is due at @p now; else NULL. */
struct lbv_timer *lbv_timers_take_due(struct lbv_timers *timers, uint64_t now);

#endif /* LBV_TIMERS_H */
