/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_STREAK_H
#define LBV_TRANSPORT_STREAK_H

/**
 * @file
 * A streak: the requests that follow one just like them on the direct path.
 *
 * While both sides are held, all that the rulebook found about states, sequence, rights, keys and
 * PDs for one request also holds for the next with the same opcode and keys. Only its ranges are
 * new. So a streak checks those, copies and completes. It refuses nothing: it ends before the
 * first request that differs or does not fit, which then goes through the rulebook.
 */

#include "sched/worker.h"

/** The most bytes that the direct path copies in one piece. */
#define LBV_SLICE_BYTES (256U * 1024)

/**
 * Carry out up to @p most further requests, and return how many.
 * @param model The request that @p peer has just accepted, whole and in one slice.
 */
unsigned int lbv_streak_run(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_qp *peer,
			    const struct lbv_wqe *model, unsigned int most);

#endif /* LBV_TRANSPORT_STREAK_H */
