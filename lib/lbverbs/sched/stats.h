/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SCHED_STATS_H
#define LBV_SCHED_STATS_H

/**
 * @file
 * The sums of the workers' counters that are not public. Control only.
 */

#include "object/device.h"

/** Since the device was created or lbv_stats_reset() was called. */
void lbv_port_counters_sum(const struct lbv_device *device, struct lbv_port_counters *sums);

#endif /* LBV_SCHED_STATS_H */
