/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_RESPONDER_H
#define LBV_TRANSPORT_RESPONDER_H

/**
 * @file
 * The responder: checks a segment, carries it out and says what to answer.
 * The receive side must be held. Sends and writes are inline, since they are the fast path.
 */

#include "fault.h"
#include "window.h"

/** The bytes before a datagram in its receive buffer. */
#define LBV_GRH_SIZE ((uint32_t)sizeof(struct ibv_grh))

/**
 * Hand a datagram to its QP, or to each member of its multicast group, entering their receive
 * sides in turn. Returns false if its payload faulted.
 */
bool lbv_responder_deliver_datagram(struct lbv_worker *worker, const struct lbv_segment *segment);

/**
 * Resolve part of a read that was answered with LBV_READ_DATA; its key is checked anew. Returns
 * LBV_READ_DATA, and then the caller copies and calls lbv_access_end(); or a NAK.
 */
enum lbv_verdict lbv_responder_read(struct lbv_worker *worker, struct lbv_qp *qp, uint32_t srq_num,
				    uint32_t key, uint64_t addr, uint32_t length,
				    struct lbv_spans *data);

/* The steps of lbv_responder_take() that are not inline. They return LBV_ACK to go on. */
enum lbv_verdict lbv_responder_check_state(struct lbv_worker *worker, struct lbv_qp *qp,
					   enum lbv_service service);
enum lbv_verdict lbv_responder_check_order(struct lbv_worker *worker, struct lbv_qp *qp,
					   const struct lbv_segment *segment);
enum lbv_verdict lbv_responder_out_of_sequence(struct lbv_worker *worker, struct lbv_qp *qp,
					       const struct lbv_segment *segment,
					       struct lbv_response *response);
enum lbv_verdict lbv_responder_fetch(struct lbv_worker *worker, struct lbv_qp *qp,
				     const struct lbv_segment *segment,
				     struct lbv_response *response);
enum lbv_verdict lbv_responder_lacks_right(struct lbv_worker *worker, struct lbv_qp *qp,
					   unsigned int access) __rte_cold;
enum lbv_verdict lbv_responder_lacks_srq(struct lbv_worker *worker, struct lbv_qp *qp,
					 uint32_t srq_num) __rte_cold;
enum lbv_verdict lbv_responder_bad_length(struct lbv_worker *worker, struct lbv_qp *qp,
					  const struct lbv_segment *segment) __rte_cold;
enum lbv_verdict lbv_responder_short_receive(struct lbv_worker *worker, struct lbv_qp *qp,
					     uint64_t length) __rte_cold;

/** Check a peer's claim on the QP's memory. After LBV_ACK, call lbv_access_end(). */
static __rte_always_inline enum lbv_verdict
lbv_responder_claim(struct lbv_worker *worker, struct lbv_qp *qp, uint32_t srq_num,
		    struct lbv_claim claim, uint32_t length, struct lbv_spans *spans)
{
	claim.pd = qp->pd;
	if (unlikely(claim.pd == NULL)) {
		const struct lbv_srq *srq = lbv_qp_xrc_srq(qp, srq_num);

		if (srq == NULL)
			return lbv_responder_lacks_srq(worker, qp, srq_num);
		claim.pd = srq->pd;
	}
	if (unlikely(!lbv_access_remote(worker, qp, claim, length, spans)))
		return lbv_responder_fail(worker, qp, LBV_FAULT_KEY);
	return LBV_ACK;
}

/** Copy into the receive request that the QP holds, from @p offset on. */
static __rte_always_inline enum lbv_verdict
lbv_responder_scatter(struct lbv_worker *worker, struct lbv_qp *qp,
		      const struct lbv_receiver *receiver, uint32_t offset,
		      const struct lbv_spans *from, uint32_t length)
{
	const struct lbv_receive *receive = &qp->responder.receive;
	uint64_t end = (uint64_t)offset + length;
	enum lbv_copy_result result;
	struct lbv_spans to;

	if (unlikely(end > receive->capacity || end > LBV_MAX_MESSAGE))
		return lbv_responder_short_receive(worker, qp, end);
	if (unlikely(!lbv_access_local(worker, &worker->responder_grant, receiver->pd, receive->sge,
				       offset, length, IBV_ACCESS_LOCAL_WRITE, &to)))
		return lbv_responder_fail(worker, qp, LBV_FAULT_RECEIVE_KEY);
	result = lbv_copy(&worker->copier, &to, from, length, false);
	if (likely(result == LBV_COPIED))
		return LBV_ACK;
	return result == LBV_SOURCE_FAULT
		       ? LBV_UNREADABLE
		       : lbv_responder_fail_memory(worker, qp, &to, LBV_FAULT_RECEIVE_KEY);
}

static __rte_always_inline enum lbv_verdict
lbv_responder_hold_receive(struct lbv_worker *worker, struct lbv_qp *qp,
			   const struct lbv_segment *segment, struct lbv_receiver *receiver)
{
	const struct lbv_receive *receive = &qp->responder.receive;
	uint32_t srq_num = receive->held ? receive->srq_num : segment->srq_num;

	if (unlikely(!lbv_receiver_of(qp, srq_num, receiver)))
		return lbv_responder_lacks_srq(worker, qp, srq_num);
	return likely(lbv_receive_take(worker, qp, receiver)) ? LBV_ACK
							      : lbv_responder_not_ready(worker, qp);
}

static __rte_always_inline enum lbv_verdict
lbv_responder_send(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_segment *segment,
		   uint32_t offset)
{
	struct lbv_receiver receiver = {0};
	enum lbv_verdict verdict = lbv_responder_hold_receive(worker, qp, segment, &receiver);

	if (likely(verdict == LBV_ACK))
		verdict = lbv_responder_scatter(worker, qp, &receiver, offset, &segment->payload,
						segment->length);
	if (unlikely(verdict != LBV_ACK || (segment->flags & LBV_SEGMENT_LAST) == 0))
		return verdict;
	if (unlikely((segment->flags & LBV_SEGMENT_INVALIDATE) != 0) &&
	    !lbv_window_invalidate(worker, qp, segment->immediate, true))
		return lbv_responder_fail(worker, qp, LBV_FAULT_INVALIDATE);
	lbv_receive_deliver(worker, qp, &receiver, segment, offset + segment->length);
	return LBV_ACK;
}

/* Only a write's first segment says where it goes. Its key is checked again for each. */
static __rte_always_inline enum lbv_verdict
lbv_responder_write(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_segment *segment,
		    uint32_t offset)
{
	struct lbv_responder *responder = &qp->responder;
	bool last = (segment->flags & LBV_SEGMENT_LAST) != 0;
	bool notifies = (segment->flags & LBV_SEGMENT_IMMEDIATE) != 0;
	struct lbv_claim claim = {NULL, segment->remote_addr, segment->remote_length,
				  segment->remote_key, IBV_ACCESS_REMOTE_WRITE};
	enum lbv_copy_result result;
	struct lbv_receiver receiver = {0};
	enum lbv_verdict verdict;
	struct lbv_spans to;

	if (unlikely((segment->flags & LBV_SEGMENT_FIRST) == 0)) {
		claim.iova = responder->write_addr + offset;
		claim.length = responder->write_length - offset;
		claim.key = responder->write_key;
	} else if (unlikely(!last)) {
		responder->write_addr = claim.iova;
		responder->write_length = claim.length;
		responder->write_key = claim.key;
	}
	if (unlikely((qp->attr.qp_access_flags & IBV_ACCESS_REMOTE_WRITE) == 0))
		return lbv_responder_lacks_right(worker, qp, IBV_ACCESS_REMOTE_WRITE);
	if (unlikely(last ? segment->length != claim.length : segment->length >= claim.length))
		return lbv_responder_bad_length(worker, qp, segment);
	verdict = lbv_responder_claim(worker, qp, segment->srq_num, claim, segment->length, &to);
	if (unlikely(notifies) && verdict == LBV_ACK)
		verdict = lbv_responder_hold_receive(worker, qp, segment, &receiver);
	result = likely(verdict == LBV_ACK)
			 ? lbv_copy(&worker->copier, &to, &segment->payload, segment->length, last)
			 : LBV_COPIED;
	lbv_access_end(worker);
	if (unlikely(result != LBV_COPIED))
		return result == LBV_SOURCE_FAULT
			       ? LBV_UNREADABLE
			       : lbv_responder_fail_memory(worker, qp, &to, LBV_FAULT_KEY);
	if (unlikely(notifies) && verdict == LBV_ACK)
		lbv_receive_deliver(worker, qp, &receiver, segment, offset + segment->length);
	return verdict;
}

/* All packets but a message's last are full. */
static __rte_always_inline bool
lbv_responder_length_fits(const struct lbv_qp *qp, const struct lbv_segment *segment)
{
	if (likely((segment->flags & LBV_SEGMENT_LAST) != 0))
		return lbv_packets_for(qp, segment->length) == segment->packets;
	return segment->length == segment->packets << qp->mtu_shift;
}

static __rte_always_inline enum lbv_verdict
lbv_responder_execute(struct lbv_worker *worker, struct lbv_qp *qp,
		      const struct lbv_segment *segment, struct lbv_response *response)
{
	struct lbv_responder *responder = &qp->responder;
	bool first = (segment->flags & LBV_SEGMENT_FIRST) != 0;
	uint32_t offset = first ? 0 : responder->received;
	enum lbv_verdict verdict = LBV_ACK;

	if (unlikely(!first || responder->in_message))
		verdict = lbv_responder_check_order(worker, qp, segment);
	if (unlikely(verdict != LBV_ACK))
		return verdict;
	if (unlikely(!lbv_responder_length_fits(qp, segment)))
		return lbv_responder_bad_length(worker, qp, segment);
	if (segment->operation == LBV_OP_WRITE)
		verdict = lbv_responder_write(worker, qp, segment, offset);
	else if (segment->operation == LBV_OP_SEND)
		verdict = lbv_responder_send(worker, qp, segment, offset);
	else
		verdict = lbv_responder_fetch(worker, qp, segment, response);
	if (unlikely(verdict > LBV_ATOMIC_ACK))
		return verdict;

	responder->psn = lbv_psn_add(segment->psn, segment->packets);
	responder->nak_sent = false;
	responder->in_message = (segment->flags & LBV_SEGMENT_LAST) == 0;
	if (unlikely(responder->in_message)) {
		responder->operation = segment->operation;
		responder->received = offset + segment->length;
	} else {
		responder->msn++;
	}
	return verdict;
}

/**
 * Take a segment of a connected service, and return the verdict; a UC QP answers none of them.
 * lbv_responder_answer() then completes @p response.
 */
static __rte_always_inline enum lbv_verdict
lbv_responder_take(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_segment *segment,
		   struct lbv_response *response)
{
	enum lbv_verdict verdict = LBV_ACK;

	if (unlikely(lbv_qp_state(qp) != IBV_QPS_RTS || qp->service != segment->service ||
		     qp->type == IBV_QPT_XRC_SEND))
		verdict = lbv_responder_check_state(worker, qp, segment->service);
	if (unlikely(verdict != LBV_ACK))
		return verdict;
	/* UC starts afresh with any new message. */
	if (unlikely(segment->psn != qp->responder.psn) &&
	    (qp->service != LBV_SERVICE_UC || (segment->flags & LBV_SEGMENT_FIRST) == 0))
		return lbv_responder_out_of_sequence(worker, qp, segment, response);
	return lbv_responder_execute(worker, qp, segment, response);
}

/**
 * Fill in the rest of the response to the segment that was taken last. For LBV_READ_DATA its
 * packets and length are those of all the data asked for, which lbv_responder_read() resolves.
 */
static inline void
lbv_responder_answer(const struct lbv_qp *qp, const struct lbv_segment *segment,
		     enum lbv_verdict verdict, struct lbv_response *response)
{
	const struct lbv_responder *responder = &qp->responder;

	response->verdict = verdict;
	response->psn = segment->psn;
	if (verdict == LBV_ACK)
		response->psn = lbv_psn_add(responder->psn, LBV_PSN_MASK);
	else if (verdict == LBV_NAK_SEQUENCE)
		response->psn = responder->psn;
	response->msn = responder->msn & LBV_PSN_MASK;
	response->rnr_timer = qp->attr.min_rnr_timer;
	response->packets = segment->packets;
	response->length = segment->operation == LBV_OP_READ ? segment->length : 0;
	response->data = NULL;
	response->reason = NULL;
}

#endif /* LBV_TRANSPORT_RESPONDER_H */
