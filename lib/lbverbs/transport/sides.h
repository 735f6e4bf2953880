/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_SIDES_H
#define LBV_TRANSPORT_SIDES_H

/**
 * @file
 * Entering and leaving the two sides of a QP. Completions gather while a side is held, and reach
 * their CQ, after the counters, when it is left.
 */

#include "sched/worker.h"

/** Push the gathered completions. A CQ that overruns puts the QP in error. */
void lbv_completions_push(struct lbv_worker *worker, struct lbv_completions *completions);

/** Record why a side of a QP failed, from worker->reason, for the log and for its poster. */
void lbv_note_send_failure(struct lbv_worker *worker, struct lbv_qp *qp, unsigned int opcode)
	__rte_cold;
void lbv_note_recv_failure(struct lbv_worker *worker, struct lbv_qp *qp) __rte_cold;

/** A ring of the QP's context is corrupt: cut the client off, and fail the QP. */
void lbv_fail_corrupt_ring(struct lbv_worker *worker, struct lbv_qp *qp) __rte_cold;

/** A slot for the next completion of the side that is held. */
static __rte_always_inline struct lbv_cqe *
lbv_completions_add(struct lbv_worker *worker, struct lbv_completions *completions,
		    struct lbv_cq *cq)
{
	if (unlikely(completions->count == LBV_BURST || completions->cq != cq)) {
		lbv_completions_push(worker, completions);
		completions->cq = cq;
	}
	return &completions->cqes[completions->count++];
}

/** Lock the send side of one of the worker's own QPs. No other side may be held. */
static inline void
lbv_requester_enter(struct lbv_worker *worker, struct lbv_qp *qp)
{
	lbv_lock(&qp->requester.lock);
	worker->sent.qp = qp;
	worker->sent.cq = qp->send_cq;
	worker->counted_messages = qp->requester.messages;
	worker->counted_bytes = qp->requester.bytes;
	worker->head_at_entry = qp->requester.fifo.head;
}

/** Leave the receive side that the worker holds, if any. */
static inline void
lbv_responder_leave(struct lbv_worker *worker)
{
	struct lbv_qp *qp = worker->received.qp;

	if (qp == NULL)
		return;
	if (worker->received.count != 0)
		lbv_completions_push(worker, &worker->received);
	worker->received.qp = NULL;
	lbv_unlock(&qp->responder.lock);
}

/** Hold the receive side of any QP, in place of the one held so far. */
static inline void
lbv_responder_enter(struct lbv_worker *worker, struct lbv_qp *qp)
{
	if (worker->received.qp == qp)
		return;
	lbv_responder_leave(worker);
	lbv_lock(&qp->responder.lock);
	worker->received.qp = qp;
	worker->received.cq = qp->recv_cq;
}

/** Leave both sides. A receive completes before the send that caused it. */
static inline void
lbv_requester_leave(struct lbv_worker *worker, struct lbv_qp *qp)
{
	lbv_responder_leave(worker);
	if (worker->head_at_entry != qp->requester.fifo.head) {
		lbv_completions_push(worker, &worker->sent);
		/* After the completions: ibv_resize_cq() takes it to mean that they are there. */
		lbv_fifo_release(&qp->requester.fifo);
	}
	worker->sent.qp = NULL;
	lbv_unlock(&qp->requester.lock);
}

#endif /* LBV_TRANSPORT_SIDES_H */
