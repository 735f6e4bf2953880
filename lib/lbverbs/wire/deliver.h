/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_WIRE_DELIVER_H
#define LBV_WIRE_DELIVER_H

/**
 * @file
 * From received frames to the responder and the completer. For the worker's own thread.
 */

#include "state.h"

/** Check a burst of frames, act on the good ones and free them all. No side may be held. */
void lbv_deliver_burst(struct lbv_worker *worker, struct lbv_link_end *end,
		       struct rte_mbuf **frames, unsigned int count);

#endif /* LBV_WIRE_DELIVER_H */
