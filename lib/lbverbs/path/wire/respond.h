/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_RESPOND_H
#define LBV_PATH_WIRE_RESPOND_H

/**
 * @file
 * Responses on their way out. Those to reads and atomics queue up, and one ACK or NAK follows
 * them: a later one stands for all before it. For the QP's worker, with its responder locked.
 */

#include "connection.h"

/** Queue the answer to a read or an atomic. There must be room. */
void lbv_responses_add(struct lbv_qp *qp, const struct lbv_segment *segment, uint32_t read_length,
		       const struct lbv_response *response);

/**
 * Send a burst of what is due, in any state of the QP. Its path must be up to date.
 * Returns the frames built.
 */
unsigned int lbv_responses_send(struct lbv_wire_worker *worker, struct lbv_qp *qp);

static inline bool
lbv_responses_are_due(const struct lbv_wire_qp *connection)
{
	return connection->nb_responses != 0 || connection->ack.syndrome != LBV_SILENCE;
}

/** Make an ACK or NAK due. One that says less than the one due is left out. */
static inline void
lbv_responses_set_ack(struct lbv_wire_qp *connection, const struct lbv_response *response)
{
	struct lbv_due_response *ack = &connection->ack;

	if (unlikely(ack->syndrome != LBV_SILENCE && ack->syndrome != LBV_ACK) &&
	    lbv_psn_compare(response->psn, ack->psn) < 0)
		return;
	ack->syndrome = response->syndrome;
	ack->rnr_timer = response->rnr_timer;
	ack->psn = response->psn;
	ack->msn = response->msn;
}

#endif /* LBV_PATH_WIRE_RESPOND_H */
