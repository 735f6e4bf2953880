/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The QP takes the receive request for a run's first send, and holds it until the message ends.
 * Those for the sends behind it stay in their queue until their bytes have arrived.
 */

#include <inttypes.h>

#include "access.h"
#include "fault.h"
#include "receive.h"
#include "window.h"

/* An SRQ stays locked while a run of sends is copied, and holds up its other QPs. */
#define MOST_SRQ_BYTES (16 * 1024)

/* Copy a request out of its program's reach. One with too many SGEs was overwritten. */
static __rte_always_inline void
read_receive(const struct lbv_recv_wqe *wqe, uint32_t num_sge, uint32_t max_sge,
	     struct lbv_receive *receive)
{
	receive->tag = LBV_READ_ONCE(wqe->tag);
	receive->capacity = 0;
	for (uint32_t i = 0; i < num_sge && num_sge <= max_sge; i++) {
		receive->sge[i] = lbv_sge_read(&wqe->sge[i]);
		receive->capacity += receive->sge[i].length;
	}
}

static inline void
lock_queue(const struct lbv_receiver *receiver)
{
	if (receiver->srq != NULL)
		lbv_lock(&receiver->srq->lock);
}

/* Remove the oldest @p count requests, and unlock the queue. */
static inline void
consume(const struct lbv_receiver *receiver, uint32_t count)
{
	struct lbv_srq *srq = receiver->srq;

	receiver->fifo->head += count;
	lbv_fifo_release(receiver->fifo);
	if (srq == NULL)
		return;
	if (count != 0 && srq->limit != 0 && lbv_fifo_count(&srq->fifo) < srq->limit) {
		srq->limit = 0;
		lbv_object_raise(&srq->object, IBV_EVENT_SRQ_LIMIT_REACHED);
	}
	lbv_unlock(&srq->lock);
}

/* The queue is locked, and is unlocked here. */
static __rte_cold void
fail_corrupt_queue(struct lbv_transport *transport, struct lbv_qp *qp, struct lbv_srq *srq)
{
	if (srq != NULL) {
		if (!srq->failed)
			lbv_object_raise(&srq->object, IBV_EVENT_SRQ_ERR);
		srq->failed = true;
		lbv_unlock(&srq->lock);
		lbv_space_cut_off(&srq->object.context->space);
	}
	/* An XRC QP also serves other programs' SRQs. */
	if (qp->xrc_domain == NULL)
		lbv_fail_corrupt_ring(transport, qp);
}

/* Make the QP hold a request, if it does not yet. Returns false if there is none. */
static inline bool
take(struct lbv_transport *transport, struct lbv_qp *qp, const struct lbv_receiver *receiver)
{
	struct lbv_receive *receive = &qp->responder.receive;
	struct lbv_fifo *fifo = receiver->fifo;

	if (unlikely(receive->held))
		return true;
	lock_queue(receiver);
	receive->held = lbv_fifo_has(fifo, fifo->head);
	if (likely(receive->held)) {
		const struct lbv_recv_wqe *wqe = lbv_fifo_entry(fifo, fifo->head);

		read_receive(wqe, LBV_READ_ONCE(wqe->num_sge), receiver->max_sge, receive);
	} else if (unlikely(fifo->corrupt)) {
		fail_corrupt_queue(transport, qp, receiver->srq);
		return false;
	}
	consume(receiver, receive->held);
	return receive->held;
}

enum lbv_syndrome
lbv_receive_hold(struct lbv_transport *transport, struct lbv_qp *qp,
		 const struct lbv_segment *segment, struct lbv_receiver *receiver)
{
	struct lbv_receive *receive = &qp->responder.receive;

	if (likely(!receive->held))
		receive->srq_num = segment->remote_queue;
	if (unlikely(!lbv_qp_receiver(qp, receiver)))
		return lbv_responder_lacks_srq(transport, qp, receive->srq_num);
	return likely(take(transport, qp, receiver)) ? LBV_ACK
						     : lbv_responder_not_ready(transport, qp);
}

/* What the completions of a burst's messages have in common. Its immediate is a mask. */
static inline struct lbv_cqe
describe_burst(const struct lbv_qp *qp, const struct lbv_receiver *receiver,
	       const struct lbv_burst *burst)
{
	struct lbv_cqe cqe = lbv_receive_cqe(qp, receiver, IBV_WC_SUCCESS);

	cqe.source_qp = qp->attr.dest_qp_num;
	if (burst->operation == LBV_OP_WRITE)
		cqe.opcode = IBV_WC_RECV_RDMA_WITH_IMM;
	if ((burst->flags & LBV_SEGMENT_IMMEDIATE) != 0)
		cqe.flags = IBV_WC_WITH_IMM;
	else if ((burst->flags & LBV_SEGMENT_INVALIDATE) != 0)
		cqe.flags = IBV_WC_WITH_INV;
	cqe.immediate = cqe.flags != 0 ? UINT32_MAX : 0;
	if (burst->service == LBV_SERVICE_UD) {
		cqe.flags |= IBV_WC_GRH;
		cqe.source_qp = burst->datagram.source_qp;
		cqe.service_level = burst->datagram.service_level;
	}
	return cqe;
}

static __rte_always_inline void
describe_message(struct lbv_cqe *cqe, const struct lbv_cqe *common, uint32_t tag,
		 const struct lbv_segment *last, uint32_t offset)
{
	*cqe = *common;
	cqe->slot = tag;
	cqe->byte_len = offset + last->length;
	/* Without a flag that says so, a segment's immediate is whatever its sender left there. */
	cqe->immediate = last->immediate & common->immediate;
}

/* The @p count completions that were reserved and filled stand, the held request's first. */
static inline void
complete(struct lbv_transport *transport, struct lbv_qp *qp, const struct lbv_burst *burst,
	 uint32_t count)
{
	qp->responder.receive.held = false;
	if (likely(qp->num != LBV_GSI_QPN))
		LBV_COUNT(transport, receives, count);
	transport->received.count += count;
	transport->received.solicited |= (burst->flags & LBV_SEGMENT_SOLICITED) != 0;
}

void
lbv_receive_deliver_write(struct lbv_transport *transport, struct lbv_qp *qp,
			  const struct lbv_receiver *receiver, const struct lbv_burst *burst,
			  uint32_t offset)
{
	const struct lbv_cqe common = describe_burst(qp, receiver, burst);

	describe_message(lbv_completions_reserve(transport, &transport->received, receiver->cq, 1),
			 &common, qp->responder.receive.tag, &burst->segments[burst->done], offset);
	complete(transport, qp, burst, 1);
}

/* A run of sends under way. */
struct delivery {
	struct lbv_transport *transport;
	struct lbv_access access;
	const struct lbv_segment *segments;
	const struct lbv_span *payloads;
	struct lbv_cqe *cqes;
	struct lbv_scatter
		*scatters; /* Theirs; NULL unless the CQ takes these messages' payloads. */
	struct lbv_cqe common;
	uint32_t first_length;
	enum lbv_fault fault; /* Why the last send could not be delivered. */
};

static __rte_cold enum lbv_syndrome
refuse(struct lbv_transport *transport, struct lbv_qp *qp, enum lbv_fault fault, uint64_t length)
{
	if (fault == LBV_FAULT_RECEIVE_SHORT)
		lbv_because(transport,
			    "the receive holds %" PRIu64
			    " bytes, the message needs at least %" PRIu64 "%s",
			    qp->responder.receive.capacity, length,
			    qp->service == LBV_SERVICE_UD ? " with the 40 of the GRH" : "");
	return lbv_responder_fail(transport, qp, fault);
}

/*
 * Resolve and move the run's send number @p index, from @p offset of a receive on.
 * With @p uniform, the burst is, the key leads to mapped memory and no copy is queued.
 */
static __rte_always_inline bool
deliver(struct delivery *delivery, uint32_t index, const struct lbv_receive *receive,
	uint32_t offset, const bool uniform)
{
	struct lbv_transport *transport = delivery->transport;
	const struct lbv_segment *segment = &delivery->segments[index];
	const uint32_t length = uniform ? delivery->first_length : segment->length;
	const uint64_t end = (uint64_t)offset + length;
	struct lbv_span to[LBV_MAX_SGE];
	uint32_t nb_spans;

	if (unlikely(end > receive->capacity || (offset != 0 && end > LBV_MAX_MESSAGE))) {
		delivery->fault = LBV_FAULT_RECEIVE_SHORT;
		return false;
	}
	nb_spans = lbv_access_resolve_sges(transport, &delivery->access, receive->sge, end, to);
	if (unlikely(nb_spans == 0)) {
		delivery->fault = LBV_FAULT_RECEIVE_KEY;
		return false;
	}
	if (offset != 0)
		lbv_spans_skip(to, nb_spans, offset);
	describe_message(&delivery->cqes[index], &delivery->common, receive->tag, segment, offset);
	if (!uniform && to->memory != NULL && delivery->scatters != NULL && nb_spans == 1 &&
	    length <= LBV_SCATTER_SIZE && !to->memory->on_demand &&
	    !lbv_memory_maps(to->memory, to->addr)) {
		delivery->cqes[index].flags |= LBV_CQE_SCATTER;
		delivery->scatters[index].addr = to->addr;
		*to = lbv_span_at(delivery->scatters[index].bytes, length);
	}
	if (uniform)
		lbv_copy_mapped(to->addr, delivery->payloads[index].addr, length, false);
	else
		lbv_copy(&transport->copier, to, &delivery->payloads[index], length, false, index);
	return true;
}

/* Deliver sends 1 to @p count - 1 into the oldest requests of a locked queue. Returns the end. */
static __rte_always_inline uint32_t
deliver_following(struct delivery delivery, const struct lbv_receiver *receiver, uint32_t count,
		  const bool uniform)
{
	struct lbv_fifo *fifo = receiver->fifo;
	const uint32_t before = fifo->head - 1;
	const struct lbv_ring ring = fifo->ring;
	uint32_t index;

	delivery.access.keeps_key = true;
	count = 1 + lbv_fifo_available(fifo, fifo->head, count - 1);
	for (index = 1; index < count; index++) {
		const struct lbv_recv_wqe *wqe = lbv_ring_slot(&ring, before + index);
		struct lbv_receive receive;

		/* One with more SGEs starts the next run. */
		if (unlikely(LBV_READ_ONCE(wqe->num_sge) != 1))
			break;
		read_receive(wqe, 1, 1, &receive);
		if (unlikely(!deliver(&delivery, index, &receive, 0, uniform)))
			break;
	}
	return index;
}

/* Out of line, each loop has the registers to itself. */
static __rte_noinline uint32_t
deliver_uniform(const struct delivery *delivery, const struct lbv_receiver *receiver,
		uint32_t count)
{
	return deliver_following(*delivery, receiver, count, true);
}

static __rte_noinline uint32_t
deliver_any(const struct delivery *delivery, const struct lbv_receiver *receiver, uint32_t count)
{
	return deliver_following(*delivery, receiver, count, false);
}

/* How many of the next @p count sends may share a run. */
static inline uint32_t
run_length(const struct lbv_receiver *receiver, const struct lbv_burst *burst, uint32_t count)
{
	const struct lbv_segment *segments = &burst->segments[burst->done];
	uint32_t bytes = segments[0].length, length = 1;

	if ((burst->flags & LBV_SEGMENT_INVALIDATE) != 0)
		return 1;
	if (receiver->srq == NULL)
		return count;
	while (length < count && (bytes += segments[length].length) <= MOST_SRQ_BYTES)
		length++;
	return length;
}

/* Only a whole message travels in its CQE, and only for a QP that its provider knows. */
static inline struct lbv_scatter *
scatters_for(struct lbv_transport *transport, const struct lbv_qp *qp, const struct lbv_cq *cq,
	     const struct lbv_burst *burst)
{
	if ((cq->flags & LBV_CQ_SCATTER) == 0 || qp->service == LBV_SERVICE_XRC ||
	    (burst->flags & LBV_SEGMENT_ONLY) != LBV_SEGMENT_ONLY)
		return NULL;
	return &transport->received.scatters[transport->received.count];
}

enum lbv_syndrome
lbv_receive_sends(struct lbv_transport *transport, struct lbv_qp *qp, const struct lbv_burst *burst,
		  uint32_t offset, uint32_t *count)
{
	const struct lbv_segment *first = &burst->segments[burst->done];
	const struct lbv_copy_fault *fault;
	struct lbv_receiver receiver;
	enum lbv_syndrome syndrome = lbv_receive_hold(transport, qp, first, &receiver);
	struct delivery delivery;
	uint32_t most;

	if (unlikely(syndrome != LBV_ACK))
		return syndrome;
	most = run_length(&receiver, burst, *count);
	lbv_access_init(&delivery.access, &transport->responder_mkey, receiver.pd,
			IBV_ACCESS_LOCAL_WRITE, NULL);
	delivery.transport = transport;
	delivery.segments = first;
	delivery.first_length = first->length;
	delivery.payloads = &burst->spans[burst->done];
	delivery.cqes = lbv_completions_reserve(transport, &transport->received, receiver.cq, most);
	delivery.scatters = scatters_for(transport, qp, receiver.cq, burst);
	delivery.common = describe_burst(qp, &receiver, burst);
	if (unlikely(!deliver(&delivery, 0, &qp->responder.receive, offset, false)))
		return refuse(transport, qp, delivery.fault, (uint64_t)offset + first->length);
	*count = 1;
	if (most > 1) {
		const bool uniform = burst->uniform && delivery.access.memory == NULL &&
				     transport->copier.count == 0;

		lock_queue(&receiver);
		*count = (uniform ? deliver_uniform : deliver_any)(&delivery, &receiver, most);
	}
	fault = lbv_copy_flush(&transport->copier);
	if (unlikely(fault != NULL))
		*count = fault->id;
	if (most > 1)
		consume(&receiver, RTE_MAX(*count, 1U) - 1);
	if (unlikely(*count == 0))
		return fault->in_source ? LBV_REQUESTER_FAULT
					: lbv_responder_fail_memory(transport, qp, fault,
								    LBV_FAULT_RECEIVE_KEY);
	if (unlikely((burst->flags & LBV_SEGMENT_INVALIDATE) != 0) &&
	    !lbv_window_invalidate(transport, qp, first->immediate, true))
		return lbv_responder_fail(transport, qp, LBV_FAULT_INVALIDATE);
	if (likely((burst->flags & LBV_SEGMENT_LAST) != 0))
		complete(transport, qp, burst, *count);
	return LBV_ACK;
}

void
lbv_receive_fail(struct lbv_transport *transport, struct lbv_qp *qp,
		 const struct lbv_receiver *receiver, enum ibv_wc_status status)
{
	*lbv_completions_reserve(transport, &transport->received, receiver->cq, 1) =
		lbv_receive_cqe(qp, receiver, status);
	qp->responder.receive.held = false;
	transport->received.count++;
	transport->received.solicited = true;
}

unsigned int
lbv_receive_flush(struct lbv_transport *transport, struct lbv_qp *qp)
{
	uint32_t count = qp->responder.receive.held;
	struct lbv_receiver receiver;

	if (qp->type == IBV_QPT_XRC_SEND || !lbv_qp_receiver(qp, &receiver))
		return 0;
	if (receiver.srq == NULL)
		count += lbv_fifo_count(receiver.fifo);
	LBV_COUNT(transport, flushes, count);
	for (uint32_t i = 0; i < count && take(transport, qp, &receiver); i++)
		lbv_receive_fail(transport, qp, &receiver, IBV_WC_WR_FLUSH_ERR);
	return count;
}
