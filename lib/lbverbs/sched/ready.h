/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SCHED_READY_H
#define LBV_SCHED_READY_H

/**
 * @file
 * The ready set: how QPs enter it by doorbell or timer, are served, and are parked again.
 * For the worker's own thread, while it is online.
 */

#include "worker.h"

/** A power of two that can hold every QP index. */
#define LBV_READY_SLOTS 65536
#define LBV_VISITS_PER_TURN 16

/** Activate the QPs whose doorbells rang. Returns whether the set grew. */
bool lbv_ready_answer_doorbells(struct lbv_worker *worker);

/** Activate the QPs whose deadlines have come. */
void lbv_ready_expire_timers(struct lbv_worker *worker);

/**
 * Visit some of the ready QPs, and park those that have been quiet for @p patience_tsc.
 * Returns the work done.
 */
unsigned int lbv_ready_serve(struct lbv_worker *worker, uint64_t patience_tsc);

static inline uint32_t
lbv_ready_count(const struct lbv_worker *worker)
{
	return worker->ready.tail - worker->ready.head;
}

#endif /* LBV_SCHED_READY_H */
