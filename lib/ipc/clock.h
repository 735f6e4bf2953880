/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IPC_CLOCK_H
#define LBV_IPC_CLOCK_H

/**
 * @file
 * The system's clocks, in nanoseconds. Thread-safe.
 */

#include <stdint.h>
#include <time.h>

#define LBV_NS_PER_S UINT64_C(1000000000)

static inline uint64_t
lbv_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * LBV_NS_PER_S + now.tv_nsec;
}

#endif /* LBV_IPC_CLOCK_H */
