/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_WIRE_RESPOND_H
#define LBV_WIRE_RESPOND_H

/**
 * @file
 * Responses on their way out. Those to reads and atomics queue up, and one ACK or NAK follows
 * them: a later one stands for all before it. For the QP's worker, holding its receive side.
 */

#include "connection.h"

/** Queue the answer to a read or an atomic. There must be room. */
void lbv_answers_add(struct lbv_qp *qp, const struct lbv_segment *segment,
		     const struct lbv_response *response);

/**
 * Send a burst of what is due, in any state of the QP. Its path must be up to date.
 * Returns the frames built.
 */
unsigned int lbv_answers_send(struct lbv_worker *worker, struct lbv_qp *qp);

static inline bool
lbv_answers_are_due(const struct lbv_wire_qp *connection)
{
	return connection->nb_answers != 0 || connection->notice.verdict != LBV_SILENCE;
}

/** Make an ACK or NAK due. One that says less than the one due is left out. */
static inline void
lbv_answers_set_notice(struct lbv_wire_qp *connection, const struct lbv_response *response)
{
	struct lbv_answer *notice = &connection->notice;

	if (unlikely(notice->verdict != LBV_SILENCE && notice->verdict != LBV_ACK) &&
	    lbv_psn_compare(response->psn, notice->psn) < 0)
		return;
	notice->verdict = response->verdict;
	notice->rnr_timer = response->rnr_timer;
	notice->psn = response->psn;
	notice->msn = response->msn;
}

#endif /* LBV_WIRE_RESPOND_H */
