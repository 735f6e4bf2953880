/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* A run of segments takes four steps: admit, resolve, move and commit. */

#include <inttypes.h>

#include <abi/names.h>

#include "access.h"
#include "fault.h"
#include "receive.h"
#include "responder.h"
#include "testing.h"

/* The segments that the responder is taking. A step that fails on a later one shortens the run. */
struct run {
	struct lbv_transport *transport;
	struct lbv_qp *qp;
	struct lbv_burst *burst;
	struct lbv_segment *segment; /* The first. */
	uint32_t count;
	uint32_t offset; /* The bytes of the message before the first. */
	uint32_t rest;	 /* Those after it, if it is a write or a read. */
};

enum lbv_syndrome
lbv_responder_check_state(struct lbv_transport *transport, struct lbv_qp *qp,
			  enum lbv_service service)
{
	static const char *const service_names[] = {"RC", "XRC", "UC", "UD"};
	enum ibv_qp_state state = lbv_qp_state(qp);

	if (unlikely(qp->service != service || qp->type == IBV_QPT_XRC_SEND)) {
		lbv_because(transport, "it has type %s, and takes no %s requests",
			    lbv_qp_type_name(qp->type), service_names[service]);
		return lbv_responder_drop(transport, qp->num);
	}
	if (likely(state == IBV_QPS_RTS))
		return LBV_ACK;
	if (state < IBV_QPS_RTR || state == IBV_QPS_ERR) {
		lbv_because(transport, "it is in %s", lbv_qp_state_name(state));
		return lbv_responder_drop(transport, qp->num);
	}
	if (state == IBV_QPS_RTR && service != LBV_SERVICE_UD && !qp->responder.established) {
		__atomic_store_n(&qp->responder.established, true, __ATOMIC_RELAXED);
		lbv_qp_raise(qp, IBV_EVENT_COMM_EST);
	}
	return LBV_ACK;
}

static __rte_cold enum lbv_syndrome
refuse_length(struct lbv_transport *transport, struct lbv_qp *qp, const struct lbv_burst *burst)
{
	uint32_t length = burst->segments[burst->done].length;

	lbv_because(transport,
		    "%u bytes in %u packets at PSN %#x do not fit the message or the MTU of %u; "
		    "give both QPs the same path_mtu",
		    length, lbv_packets_for(burst->mtu_shift, length), burst->psn,
		    1U << qp->mtu_shift);
	return lbv_responder_fail(transport, qp, LBV_FAULT_SHAPE);
}

/* All packets but a message's last are full. */
static inline bool
fills_packets(const struct lbv_qp *qp, const struct lbv_burst *burst, uint32_t length)
{
	uint32_t packets = lbv_packets_for(burst->mtu_shift, length);

	if ((burst->flags & LBV_SEGMENT_LAST) != 0)
		return lbv_packets_for(qp->mtu_shift, length) == packets;
	return length == packets << qp->mtu_shift;
}

/* The segment must start a message or continue the one under way, in packets of the QP's MTU. */
static inline enum lbv_syndrome
admit_order(struct run *run)
{
	const struct lbv_burst *burst = run->burst;
	struct lbv_qp *qp = run->qp;
	const struct lbv_responder *responder = &qp->responder;
	const bool first = (burst->flags & LBV_SEGMENT_FIRST) != 0;

	/* UC may have lost the end of a message; the receive request is used again. */
	if (unlikely(first ? responder->in_message && qp->service != LBV_SERVICE_UC
			   : !responder->in_message || responder->operation != burst->operation)) {
		lbv_because(run->transport, "PSN %#x does not continue the message before it",
			    burst->psn);
		return lbv_responder_fail(run->transport, qp, LBV_FAULT_REQUEST);
	}
	if (!first)
		run->offset = responder->received;
	/* A whole message has the right packets unless the MTUs differ. */
	if (likely(burst->mtu_shift == qp->mtu_shift && (burst->flags & LBV_SEGMENT_LAST) != 0))
		return LBV_ACK;
	run->count = 1;
	return fills_packets(qp, burst, run->segment->length)
		       ? LBV_ACK
		       : refuse_length(run->transport, qp, burst);
}

static inline unsigned int
rights_for(enum lbv_operation operation)
{
	if (operation == LBV_OP_READ)
		return IBV_ACCESS_REMOTE_READ;
	return lbv_operation_is_atomic(operation) ? IBV_ACCESS_REMOTE_ATOMIC
						  : IBV_ACCESS_REMOTE_WRITE;
}

static inline enum lbv_syndrome
admit_rights(const struct run *run)
{
	const enum lbv_operation operation = run->burst->operation;
	const struct ibv_qp_attr *attr = &run->qp->attr;

	if (unlikely((attr->qp_access_flags & rights_for(operation)) == 0))
		lbv_because(run->transport, "qp_access_flags %#x lack %s", attr->qp_access_flags,
			    lbv_access_name(rights_for(operation)));
	else if (unlikely(lbv_operation_returns_data(operation) && attr->max_dest_rd_atomic == 0))
		lbv_because(run->transport,
			    "max_dest_rd_atomic is 0, which allows no read or atomic");
	else
		return LBV_ACK;
	return lbv_responder_fail(run->transport, run->qp, LBV_FAULT_REQUEST);
}

/* An empty request needs no key, and admits none. */
static __rte_always_inline enum lbv_syndrome
admit_key(struct lbv_transport *transport, struct lbv_qp *qp, const struct lbv_segment *segment,
	  uint32_t rest, unsigned int rights, struct lbv_access *access)
{
	lbv_access_init(access, &transport->responder_mkey, qp->pd, rights, qp);
	if (unlikely(qp->pd == NULL)) {
		const struct lbv_srq *srq = lbv_qp_xrc_srq(qp, segment->remote_queue);

		if (srq == NULL)
			return lbv_responder_lacks_srq(transport, qp, segment->remote_queue);
		access->pd = srq->pd;
	}
	if (likely(segment->length + rest != 0) &&
	    unlikely(!lbv_access_admit(transport, access, segment->remote_key)))
		return lbv_responder_fail(transport, qp, LBV_FAULT_KEY);
	return LBV_ACK;
}

enum lbv_syndrome
lbv_responder_resolve(struct lbv_transport *transport, struct lbv_qp *qp,
		      const struct lbv_segment *segment, unsigned int rights, struct lbv_span *span)
{
	struct lbv_access access;
	enum lbv_syndrome syndrome = admit_key(transport, qp, segment, 0, rights, &access);

	*span = lbv_span_at(NULL, 0);
	if (syndrome != LBV_ACK || access.key == LBV_NO_KEY ||
	    likely(lbv_access_resolve(transport, &access, segment->remote_addr, segment->length,
				      span)))
		return syndrome;
	lbv_access_end(transport);
	return lbv_responder_fail(transport, qp, LBV_FAULT_KEY);
}

/*
 * Resolve and move the run's writes or reads for as long as they have the admitted key, and return
 * how many that was. With @p uniform, the burst is, its segments are whole and the key leads to
 * mapped memory.
 */
static __rte_always_inline uint32_t
move_segments(const struct run *run, struct lbv_access access, const bool writes,
	      const bool uniform)
{
	const struct lbv_burst *burst = run->burst;
	const struct lbv_segment *segment = run->segment, *end = segment + run->count;
	const struct lbv_span *theirs = &burst->spans[burst->done];
	const uint32_t rest = uniform ? 0 : run->rest, first_length = segment->length;

	access.keeps_key = true;
	for (; segment != end && likely(segment->remote_key == (uint32_t)access.key);
	     segment++, theirs++) {
		const uint32_t length = uniform ? first_length : segment->length;
		const struct lbv_span *to, *from;
		struct lbv_span own;

		if (unlikely(!lbv_access_resolve(run->transport, &access, segment->remote_addr,
						 length + rest, &own)))
			break;
		to = writes ? &own : theirs;
		from = writes ? theirs : &own;
		if (uniform)
			lbv_copy_mapped(to->addr, from->addr, length, true);
		else if (writes || burst->takes_data)
			lbv_copy(&run->transport->copier, to, from, length, rest == 0,
				 segment - run->segment);
		/* A read takes its data before any later request runs. */
		if (!writes)
			rte_smp_rmb();
	}
	return segment - run->segment;
}

/* Out of line, the loop has the registers to itself. */
static __rte_noinline uint32_t
move_uniform_writes(const struct run *run, const struct lbv_access *access)
{
	return move_segments(run, *access, true, true);
}

static __rte_noinline uint32_t
move_uniform_reads(const struct run *run, const struct lbv_access *access)
{
	return move_segments(run, *access, false, true);
}

/* The run must be admitted. Its key is checked again for each segment of a message. */
static __rte_always_inline enum lbv_syndrome
move_run(struct run *run, const bool writes)
{
	struct lbv_transport *transport = run->transport;
	const struct lbv_burst *burst = run->burst;
	const struct lbv_copy_fault *fault;
	struct lbv_access access;
	enum lbv_syndrome syndrome = admit_key(transport, run->qp, run->segment, run->rest,
					       rights_for(burst->operation), &access);

	if (unlikely(syndrome != LBV_ACK || access.key == LBV_NO_KEY)) {
		run->count = 1;
		return syndrome;
	}
	if (likely(access.memory == NULL && burst->uniform && run->rest == 0) &&
	    (writes || burst->takes_data))
		run->count = (writes ? move_uniform_writes : move_uniform_reads)(run, &access);
	else
		run->count = move_segments(run, access, writes, false);
	fault = lbv_copy_flush(&transport->copier);
	lbv_access_end(transport);
	if (unlikely(fault != NULL))
		run->count = fault->id;
	if (likely(run->count != 0))
		return LBV_ACK;
	if (fault == NULL) {
		lbv_access_explain_range(transport, access, run->segment->remote_addr,
					 run->segment->length + run->rest);
		return lbv_responder_fail(transport, run->qp, LBV_FAULT_KEY);
	}
	return fault->in_source == writes
		       ? LBV_REQUESTER_FAULT
		       : lbv_responder_fail_memory(transport, run->qp, fault, LBV_FAULT_KEY);
}

/* It takes a receive request, but none for a key or range that will be refused. */
static __rte_noinline enum lbv_syndrome
execute_write_with_immediate(struct run *run)
{
	struct lbv_transport *transport = run->transport;
	struct lbv_receiver receiver;
	struct lbv_span unused;
	enum lbv_syndrome syndrome = lbv_responder_resolve(transport, run->qp, run->segment,
							   IBV_ACCESS_REMOTE_WRITE, &unused);

	lbv_access_end(transport);
	run->count = 1;
	if (syndrome == LBV_ACK)
		syndrome = lbv_receive_hold(transport, run->qp, run->segment, &receiver);
	if (syndrome == LBV_ACK)
		syndrome = move_run(run, true);
	if (syndrome == LBV_ACK)
		lbv_receive_deliver_write(transport, run->qp, &receiver, run->burst, run->offset);
	return syndrome;
}

/* Only a write's first segment says where it goes, and how long it is. */
static inline enum lbv_syndrome
execute_writes(struct run *run)
{
	struct lbv_responder *responder = &run->qp->responder;
	struct lbv_segment *segment = run->segment;
	const unsigned int flags = run->burst->flags;
	uint32_t left = segment->length + run->rest;

	if (unlikely((flags & LBV_SEGMENT_FIRST) == 0)) {
		segment->remote_addr = responder->write_addr + run->offset;
		segment->remote_key = responder->write_key;
		left = responder->write_length - run->offset;
		run->rest = left - segment->length;
	} else if (unlikely((flags & LBV_SEGMENT_LAST) == 0)) {
		responder->write_addr = segment->remote_addr;
		responder->write_key = segment->remote_key;
		responder->write_length = left;
	}
	if (unlikely((flags & LBV_SEGMENT_LAST) != 0 ? segment->length != left
						     : segment->length >= left))
		return refuse_length(run->transport, run->qp, run->burst);
	if (unlikely((flags & LBV_SEGMENT_IMMEDIATE) != 0))
		return execute_write_with_immediate(run);
	return move_run(run, true);
}

static __rte_noinline enum lbv_syndrome
execute_reads(struct run *run)
{
	enum lbv_syndrome syndrome;

	if (run->segment->length + run->rest > LBV_MAX_MESSAGE)
		return refuse_length(run->transport, run->qp, run->burst);
	/* What earlier requests stored is visible to all before a read loads anything. */
	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	syndrome = move_run(run, false);
	return syndrome == LBV_ACK ? LBV_READ_DATA : syndrome;
}

static __rte_noinline enum lbv_syndrome
execute_atomic(struct run *run, struct lbv_response *response)
{
	struct lbv_segment word = *run->segment;
	enum lbv_syndrome syndrome;
	struct lbv_span span;

	if (run->burst->operation == LBV_OP_ATOMIC_WRITE && word.length != sizeof(uint64_t))
		return refuse_length(run->transport, run->qp, run->burst);
	if (word.remote_addr % sizeof(uint64_t) != 0) {
		lbv_because(run->transport,
			    "the atomic's address %#" PRIx64 " is not a multiple of 8",
			    word.remote_addr);
		return lbv_responder_fail(run->transport, run->qp, LBV_FAULT_SHAPE);
	}
	word.length = sizeof(uint64_t);
	syndrome = lbv_responder_resolve(run->transport, run->qp, &word,
					 rights_for(run->burst->operation), &span);
	if (syndrome == LBV_ACK)
		syndrome = lbv_atomic_execute(run->transport, run->qp, run->burst, &span, response);
	lbv_access_end(run->transport);
	return syndrome;
}

static inline enum lbv_syndrome
execute(struct run *run, struct lbv_response *response)
{
	const enum lbv_operation operation = run->burst->operation;
	enum lbv_syndrome syndrome;

	if (operation == LBV_OP_SEND)
		return lbv_receive_sends(run->transport, run->qp, run->burst, run->offset,
					 &run->count);
	syndrome = admit_rights(run);
	if (unlikely(syndrome != LBV_ACK))
		return syndrome;
	if (likely(operation == LBV_OP_WRITE))
		return execute_writes(run);
	return operation == LBV_OP_READ ? execute_reads(run) : execute_atomic(run, response);
}

static inline void
commit(const struct run *run)
{
	struct lbv_responder *responder = &run->qp->responder;
	struct lbv_burst *burst = run->burst;
	const uint32_t operation = burst->operation, bytes = burst->bytes;

	lbv_burst_advance(burst, run->count);
	LBV_COUNT_PORT(run->transport, served[operation].bytes, bytes - burst->bytes);
	responder->psn = burst->psn;
	responder->nak_sent = false;
	responder->in_message = (burst->flags & LBV_SEGMENT_LAST) == 0;
	if (unlikely(responder->in_message)) {
		responder->operation = burst->operation;
		responder->received = run->offset + run->segment->length;
	} else {
		responder->msn += run->count;
		LBV_COUNT_PORT(run->transport, served[operation].requests, run->count);
	}
}

/* A read runs again. Anything else is only answered again, an atomic from its saved result. */
static enum lbv_syndrome
take_duplicate(struct run *run, struct lbv_response *response)
{
	const struct lbv_burst *burst = run->burst;
	enum lbv_syndrome syndrome;

	LBV_COUNT_PORT(run->transport, duplicates, 1);
	if (!lbv_operation_returns_data(burst->operation))
		return LBV_ACK;
	if (burst->operation == LBV_OP_ATOMIC_WRITE)
		return LBV_READ_DATA;
	if (burst->operation != LBV_OP_READ)
		return lbv_atomic_repeat(run->qp, burst->psn, response);
	if (lbv_packets_for(burst->mtu_shift, run->segment->length) >
	    lbv_psn_distance(burst->psn, run->qp->responder.psn))
		return LBV_SILENCE;
	run->count = 1;
	syndrome = admit_rights(run);
	return syndrome == LBV_ACK ? execute_reads(run) : syndrome;
}

static __rte_noinline enum lbv_syndrome
take_out_of_sequence(struct run *run, struct lbv_response *response)
{
	struct lbv_responder *responder = &run->qp->responder;

	if (run->qp->service == LBV_SERVICE_UC) {
		responder->in_message = false;
		LBV_COUNT(run->transport, dropped_requests, 1);
		return LBV_SILENCE;
	}
	if (lbv_psn_compare(run->burst->psn, responder->psn) < 0)
		return take_duplicate(run, response);
	if (responder->nak_sent)
		return LBV_SILENCE;
	responder->nak_sent = true;
	LBV_COUNT_PORT(run->transport, gaps, 1);
	return LBV_NAK_SEQUENCE;
}

static inline enum lbv_syndrome
take_run(struct run *run, struct lbv_response *response)
{
	const struct lbv_burst *burst = run->burst;
	struct lbv_qp *qp = run->qp;
	enum lbv_syndrome syndrome = lbv_responder_check_state(run->transport, qp, burst->service);

	if (unlikely(syndrome != LBV_ACK))
		return syndrome;
	/* UC starts afresh with any new message. */
	if (unlikely(burst->psn != qp->responder.psn) &&
	    (qp->service != LBV_SERVICE_UC || (burst->flags & LBV_SEGMENT_FIRST) == 0))
		return take_out_of_sequence(run, response);
	/* Each XRC request names an SRQ, and so a PD, of its own. */
	if (unlikely(qp->takes_singly)) {
		run->count = 1;
		if (qp->is_tested)
			syndrome = lbv_testing_admit_segment(run->transport, qp, burst);
		if (syndrome != LBV_ACK)
			return syndrome;
	}
	syndrome = admit_order(run);
	if (likely(syndrome == LBV_ACK))
		syndrome = execute(run, response);
	if (likely(syndrome <= LBV_ATOMIC_ACK))
		commit(run);
	return syndrome;
}

enum lbv_syndrome
lbv_responder_take(struct lbv_transport *transport, struct lbv_qp *qp, struct lbv_burst *burst,
		   struct lbv_response *response)
{
	const struct lbv_responder *responder = &qp->responder;
	const uint32_t first = burst->done;
	struct run run = {transport,  qp, burst, &burst->segments[first], lbv_burst_left(burst), 0,
			  burst->rest};

	response->psn = burst->psn;
	response->syndrome = take_run(&run, response);
	if (unlikely(burst->done == first))
		lbv_burst_advance(burst, 1);
	if (likely(response->syndrome == LBV_ACK))
		response->psn = lbv_psn_add(responder->psn, LBV_PSN_MASK);
	else if (response->syndrome == LBV_NAK_SEQUENCE)
		response->psn = responder->psn;
	response->msn = responder->msn & LBV_PSN_MASK;
	response->rnr_timer = qp->attr.min_rnr_timer;
	return response->syndrome;
}
