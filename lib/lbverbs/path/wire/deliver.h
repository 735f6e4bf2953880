/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_DELIVER_H
#define LBV_PATH_WIRE_DELIVER_H

/**
 * @file
 * From received frames to the responder and the completer. For the worker's own thread.
 */

#include "state.h"

/** Check up to LBV_BURST frames, act on the good ones and free them all. No QP may be locked. */
void lbv_deliver_burst(struct lbv_wire_worker *worker, struct lbv_link_end *end,
		       struct rte_mbuf **frames, unsigned int count);

#endif /* LBV_PATH_WIRE_DELIVER_H */
