/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_COMPLETER_H
#define LBV_TRANSPORT_COMPLETER_H

/**
 * @file
 * The completer: turns responses and timeouts into completions and retries.
 * The send side must be held.
 */

#include "requester.h"
#include "sides.h"

/**
 * Take a response to a reliable QP. One that is stale or out of place changes nothing.
 * Returns false if its data faulted, as only a slice can; the request is then still unanswered.
 */
bool lbv_completer_take(struct lbv_worker *worker, struct lbv_qp *qp,
			const struct lbv_response *response);

/** Start the acknowledgement timer, unless a timer runs or nothing awaits an answer. */
void lbv_completer_await(struct lbv_worker *worker, struct lbv_qp *qp);

/** The requester's deadline has come. */
void lbv_completer_expire(struct lbv_worker *worker, struct lbv_qp *qp);

/** Fail the oldest request, for worker->reason; the QP enters ERR or SQE, and is flushed. */
void lbv_completer_fail(struct lbv_worker *worker, struct lbv_qp *qp, enum ibv_wc_status status)
	__rte_cold;

/** Flush what is posted to a QP in ERR or SQE. Returns how many requests that was. */
unsigned int lbv_completer_flush(struct lbv_worker *worker, struct lbv_qp *qp) __rte_cold;

/** Add the successful completion of the request at @p position. */
static __rte_always_inline void
lbv_completer_signal(struct lbv_worker *worker, struct lbv_qp *qp, uint32_t position,
		     unsigned int opcode, uint32_t length)
{
	*lbv_completions_add(worker, &worker->sent, qp->send_cq) = (struct lbv_cqe){
		.queue = qp->layout.send.id,
		.slot = position,
		.qp_num = qp->num,
		.byte_len = length,
		.opcode = lbv_opcode_rules[opcode % LBV_OPCODE_COUNT].completion,
	};
}

/** Complete the oldest request, whose head is @p wqe, without error. */
static __rte_always_inline void
lbv_completer_succeed(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_wqe *wqe)
{
	struct lbv_requester *requester = &qp->requester;

	requester->messages++;
	requester->bytes += wqe->length;
	if ((wqe->flags & IBV_SEND_SIGNALED) != 0)
		lbv_completer_signal(worker, qp, requester->fifo.head, wqe->opcode, wqe->length);
	lbv_fifo_pop(&requester->fifo);
}

/** All before @p psn has arrived, so the retries start afresh. */
static __rte_always_inline void
lbv_completer_progress(struct lbv_requester *requester, uint32_t psn)
{
	requester->acked_psn = psn;
	requester->retries_used = 0;
	requester->rnr_retries_used = 0;
	requester->went_back = false;
}

/**
 * lbv_requester_sent() and the acknowledgement in one, for a send or write segment that needs no
 * answer or has it already. Nothing else may be in flight.
 */
static __rte_always_inline void
lbv_completer_delivered(struct lbv_worker *worker, struct lbv_qp *qp,
			const struct lbv_send_request *request, const struct lbv_segment *segment)
{
	struct lbv_requester *requester = &qp->requester;

	lbv_requester_sent(qp, segment);
	lbv_completer_progress(requester, requester->psn);
	if (likely(lbv_segment_ends_request(segment))) {
		requester->oldest_psn = requester->psn;
		lbv_completer_succeed(worker, qp, &request->wqe);
	}
}

#endif /* LBV_TRANSPORT_COMPLETER_H */
