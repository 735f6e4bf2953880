/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_RECEIVE_H
#define LBV_TRANSPORT_RECEIVE_H

/**
 * @file
 * Receive requests: taking, filling, completing and flushing them. The receive side must be held.
 */

#include "access.h"
#include "segment.h"
#include "sides.h"

/** Where a message's receive request comes from, and where it completes. */
struct lbv_receiver {
	struct lbv_srq *srq; /**< NULL for the QP's own queue. */
	const struct lbv_pd *pd;
	struct lbv_cq *cq;
	uint32_t queue_id;
};

/** Returns false if an XRC QP's domain has no SRQ with that number. */
static __rte_always_inline bool
lbv_receiver_of(const struct lbv_qp *qp, uint32_t srq_num, struct lbv_receiver *receiver)
{
	struct lbv_srq *srq = qp->srq;

	if (likely(srq == NULL && qp->xrc_domain == NULL)) {
		*receiver = (struct lbv_receiver){NULL, qp->pd, qp->recv_cq, qp->layout.recv.id};
		return true;
	}
	if (srq == NULL)
		srq = lbv_qp_xrc_srq(qp, srq_num);
	if (srq == NULL)
		return false;
	*receiver = (struct lbv_receiver){srq, srq->pd, srq->cq != NULL ? srq->cq : qp->recv_cq,
					  srq->queue_id};
	return true;
}

/** Copy the FIFO's oldest request. One with too many SGEs was overwritten, and holds nothing. */
static __rte_always_inline bool
lbv_receive_pop(struct lbv_fifo *fifo, uint32_t max_sge, struct lbv_receive *receive)
{
	const struct lbv_recv_wqe *wqe;
	uint32_t num_sge;

	if (!lbv_fifo_has(fifo, fifo->head))
		return false;
	wqe = lbv_fifo_entry(fifo, fifo->head);
	num_sge = LBV_READ_ONCE(wqe->num_sge);
	receive->held = true;
	receive->tag = wqe->tag;
	receive->capacity = 0;
	for (uint32_t i = 0; i < num_sge && num_sge <= max_sge; i++) {
		receive->sge[i] = lbv_sge_read(&wqe->sge[i]);
		receive->capacity += receive->sge[i].length;
	}
	lbv_fifo_pop(fifo);
	return true;
}

/** The SRQ's case of lbv_receive_take(). */
bool lbv_receive_take_shared(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_srq *srq);

/** Make the QP hold a receive request, if it does not yet. Returns false if there is none. */
static __rte_always_inline bool
lbv_receive_take(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_receiver *receiver)
{
	struct lbv_responder *responder = &qp->responder;

	if (unlikely(responder->receive.held))
		return true;
	if (receiver->srq != NULL)
		return lbv_receive_take_shared(worker, qp, receiver->srq);
	if (likely(lbv_receive_pop(&responder->fifo, qp->layout.recv.max_sge, &responder->receive)))
		return true;
	if (unlikely(responder->fifo.corrupt))
		lbv_fail_corrupt_ring(worker, qp);
	return false;
}

/** Complete the request that the QP holds. The caller may add to the entry. */
static __rte_always_inline struct lbv_cqe *
lbv_receive_complete(struct lbv_worker *worker, struct lbv_qp *qp,
		     const struct lbv_receiver *receiver, enum ibv_wc_status status)
{
	struct lbv_cqe *cqe = lbv_completions_add(worker, &worker->received, receiver->cq);

	*cqe = (struct lbv_cqe){.queue = receiver->queue_id,
				.slot = qp->responder.receive.tag,
				.qp_num = qp->num,
				.status = status,
				.opcode = IBV_WC_RECV};
	qp->responder.receive.held = false;
	if (status != IBV_WC_SUCCESS)
		worker->received.solicited = true;
	return cqe;
}

/** Complete it for the last segment of a message of @p length bytes. */
static __rte_always_inline struct lbv_cqe *
lbv_receive_deliver(struct lbv_worker *worker, struct lbv_qp *qp,
		    const struct lbv_receiver *receiver, const struct lbv_segment *segment,
		    uint32_t length)
{
	struct lbv_cqe *cqe = lbv_receive_complete(worker, qp, receiver, IBV_WC_SUCCESS);

	LBV_COUNT(worker, receives, qp->num != LBV_GSI_QPN);
	cqe->byte_len = length;
	cqe->source_qp = qp->attr.dest_qp_num;
	if (segment->operation == LBV_OP_WRITE)
		cqe->opcode = IBV_WC_RECV_RDMA_WITH_IMM;
	if ((segment->flags & (LBV_SEGMENT_IMMEDIATE | LBV_SEGMENT_INVALIDATE)) != 0) {
		cqe->flags = (segment->flags & LBV_SEGMENT_IMMEDIATE) != 0 ? IBV_WC_WITH_IMM
									   : IBV_WC_WITH_INV;
		cqe->immediate = segment->immediate;
	}
	if ((segment->flags & LBV_SEGMENT_SOLICITED) != 0)
		worker->received.solicited = true;
	return cqe;
}

/** Flush the receives of a QP in ERR. Returns how many there were. */
unsigned int lbv_receive_flush(struct lbv_worker *worker, struct lbv_qp *qp) __rte_cold;

#endif /* LBV_TRANSPORT_RECEIVE_H */
