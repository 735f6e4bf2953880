/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_REQUESTER_H
#define LBV_TRANSPORT_REQUESTER_H

/**
 * @file
 * The requester: turns a QP's send requests into segments. The send side must be held.
 *
 * A path asks for the next segment, and reports it sent once it is on its way. Until then nothing
 * has changed, so a path that has no room can just drop it and ask again.
 */

#include "request.h"

enum lbv_next {
	LBV_NEXT_SEGMENT,
	/** There is nothing to send until more is posted, a response comes or a timer ends. */
	LBV_NEXT_NOTHING,
	/** A request completed here, or failed. Ask again. */
	LBV_NEXT_COMPLETED,
};

/**
 * Fail the next request, for worker->reason. It does so only once all before it have completed;
 * until then the fault will be found again each time.
 */
enum lbv_next lbv_requester_fail(struct lbv_worker *worker, struct lbv_qp *qp,
				 enum ibv_wc_status status) __rte_cold;

/** Likewise, because its payload faulted. */
enum lbv_next lbv_requester_fail_unreadable(struct lbv_worker *worker, struct lbv_qp *qp)
	__rte_cold;

/** Carry out a bind or a local invalidate, once all before it have completed. */
enum lbv_next lbv_requester_run_local(struct lbv_worker *worker, struct lbv_qp *qp,
				      const struct lbv_send_request *request);

/** Fill in a datagram's addresses. Returns false if the request's are not valid. */
bool lbv_requester_address(struct lbv_worker *worker, const struct lbv_qp *qp,
			   const struct lbv_send_request *request, struct lbv_datagram *datagram);

/** Whether the QP's state lets its next request go, and there is one. */
static __rte_always_inline bool
lbv_requester_has_work(struct lbv_qp *qp)
{
	struct lbv_requester *requester = &qp->requester;
	enum ibv_qp_state state = lbv_qp_state(qp);

	if (unlikely(state != IBV_QPS_RTS) &&
	    (state != IBV_QPS_SQD || requester->next == requester->started))
		return false;
	return !requester->awaits_rnr_delay && lbv_fifo_has(&requester->fifo, requester->next);
}

static __rte_always_inline bool
lbv_requester_must_wait(const struct lbv_qp *qp, const struct lbv_wqe *wqe,
			enum lbv_operation operation)
{
	uint8_t reads = qp->requester.reads_in_flight;

	return unlikely(reads != 0) &&
	       ((wqe->flags & IBV_SEND_FENCE) != 0 ||
		(lbv_operation_returns_data(operation) && reads >= qp->attr.max_rd_atomic));
}

/* Nothing goes out unless all of a request's own memory is sound. */
static __rte_always_inline bool
lbv_requester_gather(struct lbv_worker *worker, const struct lbv_qp *qp,
		     const struct lbv_send_request *request, struct lbv_segment *segment)
{
	uint32_t offset = qp->requester.offset;
	uint32_t total = request->wqe.length;
	struct lbv_spans *payload = &segment->payload;

	if (lbv_operation_returns_data(segment->operation) &&
	    segment->operation != LBV_OP_ATOMIC_WRITE) {
		bool sound = offset != 0 || lbv_request_resolve(worker, qp, request, 0, total,
								IBV_ACCESS_LOCAL_WRITE, payload);

		payload->count = 0;
		segment->atomic = request->operands.atomic;
		return sound;
	}
	if (unlikely(offset == 0 && segment->length != total) &&
	    !lbv_request_resolve(worker, qp, request, 0, total, 0, payload))
		return false;
	return lbv_request_resolve(worker, qp, request, offset, segment->length, 0, payload);
}

static __rte_always_inline void
lbv_requester_cut(const struct lbv_qp *qp, const struct lbv_wqe *wqe, enum lbv_operation operation,
		  uint32_t most, struct lbv_segment *segment)
{
	uint32_t offset = qp->requester.offset;
	uint32_t left = wqe->length - offset;
	uint8_t flags = offset == 0 ? LBV_SEGMENT_FIRST : 0;

	if (likely(left <= most))
		flags |= LBV_SEGMENT_LAST | lbv_opcode_sends[wqe->opcode].last_flags;
	if ((wqe->flags & IBV_SEND_SOLICITED) == 0)
		flags &= ~LBV_SEGMENT_SOLICITED;
	segment->service = qp->service;
	segment->operation = operation;
	segment->flags = operation == LBV_OP_READ ? LBV_SEGMENT_FIRST | LBV_SEGMENT_LAST : flags;
	segment->psn = qp->requester.psn;
	segment->length = RTE_MIN(left, most);
	segment->packets = lbv_packets_for(qp, segment->length);
	segment->remote_addr = wqe->remote_addr + offset;
	segment->remote_length = left;
	segment->remote_key = wqe->remote_key;
	segment->immediate = wqe->immediate;
	segment->srq_num = wqe->remote_queue;
}

/**
 * Prepare the next segment.
 * @param most_payload, most_read The most bytes that it may carry, or ask for: multiples of the
 *   MTU. Reads in flight are counted by request, so a path that leaves them unanswered for a
 *   while must ask for all that is left, with LBV_MAX_MESSAGE.
 */
static __rte_always_inline enum lbv_next
lbv_requester_next(struct lbv_worker *worker, struct lbv_qp *qp, uint32_t most_payload,
		   uint32_t most_read, struct lbv_send_request *request,
		   struct lbv_segment *segment)
{
	const struct lbv_wqe *wqe = &request->wqe;
	enum lbv_operation operation;
	enum ibv_wc_status status;

	if (!lbv_requester_has_work(qp))
		return LBV_NEXT_NOTHING;
	status = lbv_request_load(worker, qp, qp->requester.next, request);
	if (unlikely(status != IBV_WC_SUCCESS))
		return lbv_requester_fail(worker, qp, status);
	if (unlikely(qp->requester.offset != 0 && qp->requester.offset >= wqe->length)) {
		lbv_because(worker,
			    "its slot in the send queue was overwritten while it was being sent");
		return lbv_requester_fail(worker, qp, IBV_WC_LOC_QP_OP_ERR);
	}
	if (unlikely(lbv_opcode_is_local(wqe->opcode)))
		return lbv_requester_run_local(worker, qp, request);
	operation = lbv_wqe_operation(wqe);
	if (lbv_requester_must_wait(qp, wqe, operation))
		return LBV_NEXT_NOTHING;
	lbv_requester_cut(qp, wqe, operation, operation == LBV_OP_READ ? most_read : most_payload,
			  segment);
	if (qp->service == LBV_SERVICE_UD &&
	    !lbv_requester_address(worker, qp, request, &segment->datagram))
		return lbv_requester_fail(worker, qp, IBV_WC_LOC_QP_OP_ERR);
	if (unlikely(!lbv_requester_gather(worker, qp, request, segment)))
		return lbv_requester_fail(worker, qp, IBV_WC_LOC_PROT_ERR);
	return LBV_NEXT_SEGMENT;
}

/** Whether the segment is the last that its request needs. */
static __rte_always_inline bool
lbv_segment_ends_request(const struct lbv_segment *segment)
{
	return segment->length == segment->remote_length;
}

/** The segment is on its way, and awaits an answer. */
static __rte_always_inline void
lbv_requester_sent(struct lbv_qp *qp, const struct lbv_segment *segment)
{
	struct lbv_requester *requester = &qp->requester;

	if (requester->next == requester->started)
		requester->started++;
	requester->psn = lbv_psn_add(segment->psn, segment->packets);
	if (lbv_psn_compare(requester->psn, requester->sent_psn) > 0)
		requester->sent_psn = requester->psn;
	if (!lbv_segment_ends_request(segment)) {
		requester->offset += segment->length;
		return;
	}
	requester->next++;
	requester->offset = 0;
	requester->reads_in_flight += lbv_operation_returns_data(segment->operation);
}

#endif /* LBV_TRANSPORT_REQUESTER_H */
