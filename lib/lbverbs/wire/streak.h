/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_WIRE_STREAK_H
#define LBV_WIRE_STREAK_H

/**
 * @file
 * Streaks on the wire: RC sends and writes of one packet each, whose frames repeat a model's.
 * For the QP's worker.
 */

#include <roce/parse.h>

#include "connection.h"

/**
 * Send up to @p most further requests, and return how many. The send side must be held.
 * @param model The packet that has just been sent, whose frame is the last in the outbox.
 */
unsigned int lbv_wire_streak_send(struct lbv_worker *worker, struct lbv_qp *qp,
				  const struct lbv_roce_packet *model, unsigned int most);

/**
 * Carry out and free the leading frames, and return how many. The receive side must be held, and
 * the caller must acknowledge them.
 * @param model The frame that the QP has just carried out.
 */
unsigned int lbv_wire_streak_take(struct lbv_worker *worker, struct lbv_qp *qp,
				  const struct lbv_roce_frame *model, struct rte_mbuf **frames,
				  unsigned int count);

#endif /* LBV_WIRE_STREAK_H */
