/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_CLOCK_H
#define LBV_CLOCK_H

/**
 * @file
 * The clock on which timers run. Tests bring their own. Thread-safe.
 */

#include <stdint.h>

struct lbv_clock {
	uint64_t (*read)(void *arg); /**< In nanoseconds. */
	void *arg;
};

static inline uint64_t
lbv_clock_now(const struct lbv_clock *clock)
{
	return clock->read(clock->arg);
}

#endif /* LBV_CLOCK_H */
