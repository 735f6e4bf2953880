/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_SERVE_H
#define LBV_TRANSPORT_SERVE_H

/**
 * @file
 * One visit of a worker to one of its QPs.
 */

#include "sched/worker.h"

/**
 * Do a burst of what the QP's state and queues call for. Returns the work done.
 * @param deadline_ns Receives when the QP needs a visit though nothing rings, or 0.
 */
unsigned int lbv_qp_serve(struct lbv_worker *worker, struct lbv_qp *qp, uint64_t *deadline_ns);

#endif /* LBV_TRANSPORT_SERVE_H */
