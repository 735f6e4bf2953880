/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SCHED_DOORBELLS_H
#define LBV_SCHED_DOORBELLS_H

/**
 * @file
 * How a worker learns of parked QPs that have work. For its own thread, while it is online.
 */

#include "worker.h"

/** Make the QPs ready whose doorbells rang. Returns whether there were any. */
bool lbv_doorbells_answer(struct lbv_worker *worker);

#endif /* LBV_SCHED_DOORBELLS_H */
