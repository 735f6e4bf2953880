/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_DIRECT_STREAK_H
#define LBV_TRANSPORT_DIRECT_STREAK_H

/**
 * @file
 * Streaks on the direct path. Both sides must be held.
 */

#include "sched/worker.h"

/** The most bytes that the direct path copies in one piece. */
#define LBV_SLICE_BYTES (256U * 1024)

/**
 * Carry out up to @p most further requests, and return how many.
 * @param model The request that @p peer has just accepted, whole and in one slice.
 */
unsigned int lbv_direct_streak(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_qp *peer,
			       const struct lbv_wqe *model, unsigned int most);

#endif /* LBV_TRANSPORT_DIRECT_STREAK_H */
