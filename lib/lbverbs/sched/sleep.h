/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SCHED_SLEEP_H
#define LBV_SCHED_SLEEP_H

/**
 * @file
 * How an idle worker sleeps. For its own thread.
 */

#include "worker.h"

/** Go offline until a doorbell rings, or a deadline or a port needs the worker. No QP is ready. */
void lbv_sleep_until_rung(struct lbv_worker *worker);

/** Give the scheduler hints that need no privilege. A kernel that does not know one ignores it. */
void lbv_sleep_ask_for_prompt_wakeups(void);

#endif /* LBV_SCHED_SLEEP_H */
