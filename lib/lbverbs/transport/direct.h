/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_DIRECT_H
#define LBV_TRANSPORT_DIRECT_H

/**
 * @file
 * The direct path: the requester's slices go straight to a responder on this device, and its
 * answers straight to the completer. The send side must be held. Each returns the work done.
 */

#include "sched/worker.h"

unsigned int lbv_direct_serve_connected(struct lbv_worker *worker, struct lbv_qp *qp);

/** Each datagram takes the path that its address needs. */
unsigned int lbv_direct_serve_datagrams(struct lbv_worker *worker, struct lbv_qp *qp);

#endif /* LBV_TRANSPORT_DIRECT_H */
