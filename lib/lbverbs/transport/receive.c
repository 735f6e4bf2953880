/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "receive.h"

bool
lbv_receive_take_shared(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_srq *srq)
{
	struct lbv_receive *receive = &qp->responder.receive;
	bool taken, corrupt;

	lbv_lock(&srq->lock);
	taken = lbv_receive_pop(&srq->fifo, srq->max_sge, receive);
	if (taken && srq->limit != 0 && lbv_fifo_count(&srq->fifo) < srq->limit) {
		srq->limit = 0;
		lbv_object_raise(&srq->object, IBV_EVENT_SRQ_LIMIT_REACHED);
	}
	corrupt = !taken && srq->fifo.corrupt;
	if (unlikely(corrupt) && !srq->failed) {
		srq->failed = true;
		lbv_object_raise(&srq->object, IBV_EVENT_SRQ_ERR);
	}
	lbv_unlock(&srq->lock);
	receive->srq_num = lbv_srq_num(srq);
	if (unlikely(corrupt)) {
		lbv_space_cut_off(&srq->object.context->space);
		/* An XRC QP also serves other programs' SRQs. */
		if (qp->srq != NULL)
			lbv_fail_corrupt_ring(worker, qp);
	}
	return taken;
}

unsigned int
lbv_receive_flush(struct lbv_worker *worker, struct lbv_qp *qp)
{
	struct lbv_responder *responder = &qp->responder;
	uint32_t count = responder->receive.held;
	struct lbv_receiver receiver;

	if (qp->type == IBV_QPT_XRC_SEND ||
	    !lbv_receiver_of(qp, responder->receive.srq_num, &receiver))
		return 0;
	if (receiver.srq == NULL)
		count += lbv_fifo_count(&responder->fifo);
	LBV_COUNT(worker, flushes, count);
	for (uint32_t i = 0; i < count && lbv_receive_take(worker, qp, &receiver); i++)
		lbv_receive_complete(worker, qp, &receiver, IBV_WC_WR_FLUSH_ERR);
	return count;
}
