/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The responder's checks of state and sequence, and its reads and atomics. */

#include <inttypes.h>

#include <queue/names.h>

#include "responder.h"

static const char *const service_names[] = {"RC", "XRC", "UC", "UD"};

enum lbv_verdict
lbv_responder_check_state(struct lbv_worker *worker, struct lbv_qp *qp, enum lbv_service service)
{
	enum ibv_qp_state state = lbv_qp_state(qp);

	if (qp->service != service || qp->type == IBV_QPT_XRC_SEND) {
		lbv_because(worker, "it has type %s, and takes no %s requests",
			    lbv_qp_type_name(qp->type), service_names[service]);
		return lbv_responder_drop(worker, qp->num);
	}
	if (state < IBV_QPS_RTR || state == IBV_QPS_ERR) {
		lbv_because(worker, "it is in %s", lbv_qp_state_name(state));
		return lbv_responder_drop(worker, qp->num);
	}
	if (state == IBV_QPS_RTR && service != LBV_SERVICE_UD && !qp->responder.established) {
		__atomic_store_n(&qp->responder.established, true, __ATOMIC_RELAXED);
		lbv_qp_raise(qp, IBV_EVENT_COMM_EST);
	}
	return LBV_ACK;
}

enum lbv_verdict
lbv_responder_check_order(struct lbv_worker *worker, struct lbv_qp *qp,
			  const struct lbv_segment *segment)
{
	const struct lbv_responder *responder = &qp->responder;

	if ((segment->flags & LBV_SEGMENT_FIRST) != 0) {
		/* UC lost the end of a message; the receive request is used again. */
		if (qp->service == LBV_SERVICE_UC)
			return LBV_ACK;
	} else if (responder->in_message && responder->operation == segment->operation) {
		return LBV_ACK;
	}
	lbv_because(worker, "PSN %#x does not continue the message before it", segment->psn);
	return lbv_responder_fail(worker, qp, LBV_FAULT_REQUEST);
}

enum lbv_verdict
lbv_responder_lacks_right(struct lbv_worker *worker, struct lbv_qp *qp, unsigned int access)
{
	if ((qp->attr.qp_access_flags & access) != 0)
		lbv_because(worker, "max_dest_rd_atomic is 0, which allows no read or atomic");
	else
		lbv_because(worker, "qp_access_flags %#x lack %s", qp->attr.qp_access_flags,
			    lbv_access_name(access));
	return lbv_responder_fail(worker, qp, LBV_FAULT_REQUEST);
}

enum lbv_verdict
lbv_responder_lacks_srq(struct lbv_worker *worker, struct lbv_qp *qp, uint32_t srq_num)
{
	lbv_because(worker, "remote_srqn %u names no SRQ in the QP's XRC domain", srq_num);
	return lbv_responder_fail(worker, qp, LBV_FAULT_REQUEST);
}

enum lbv_verdict
lbv_responder_bad_length(struct lbv_worker *worker, struct lbv_qp *qp,
			 const struct lbv_segment *segment)
{
	lbv_because(worker,
		    "%u bytes in %u packets at PSN %#x do not fit the message or the MTU of %u; "
		    "give both QPs the same path_mtu",
		    segment->length, segment->packets, segment->psn, 1U << qp->mtu_shift);
	return lbv_responder_fail(worker, qp, LBV_FAULT_SHAPE);
}

enum lbv_verdict
lbv_responder_short_receive(struct lbv_worker *worker, struct lbv_qp *qp, uint64_t length)
{
	lbv_because(worker,
		    "the receive holds %" PRIu64 " bytes, the message needs at least %" PRIu64 "%s",
		    qp->responder.receive.capacity, length,
		    qp->service == LBV_SERVICE_UD ? " with the 40 of the GRH" : "");
	return lbv_responder_fail(worker, qp, LBV_FAULT_RECEIVE_SHORT);
}

enum lbv_verdict
lbv_responder_read(struct lbv_worker *worker, struct lbv_qp *qp, uint32_t srq_num, uint32_t key,
		   uint64_t addr, uint32_t length, struct lbv_spans *data)
{
	enum lbv_verdict verdict = lbv_responder_claim(
		worker, qp, srq_num,
		(struct lbv_claim){NULL, addr, length, key, IBV_ACCESS_REMOTE_READ}, length, data);

	return verdict == LBV_ACK ? LBV_READ_DATA : verdict;
}

static enum lbv_verdict
check_read(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_segment *segment)
{
	enum lbv_verdict verdict;
	struct lbv_spans data;

	if (segment->remote_length > LBV_MAX_MESSAGE)
		return lbv_responder_bad_length(worker, qp, segment);
	verdict = lbv_responder_read(worker, qp, segment->srq_num, segment->remote_key,
				     segment->remote_addr, segment->remote_length, &data);
	lbv_access_end(worker);
	return verdict;
}

static uint64_t
apply(const struct lbv_segment *segment, uint64_t original)
{
	if (segment->operation == LBV_OP_FETCH_ADD)
		return original + segment->atomic.compare_add;
	return original == segment->atomic.compare_add ? segment->atomic.swap : original;
}

/*
 * A client's word is read and written back, so the device's atomics exclude each other by a lock.
 * It is chosen by the offset in the page, which every mapping of the word has in common.
 */
static bool
run_atomic(struct lbv_worker *worker, const struct lbv_segment *segment,
	   const struct lbv_spans *word, uintptr_t addr, uint64_t *original)
{
	struct lbv_lock *lock =
		&worker->device->atomic_locks[addr / sizeof(uint64_t) % LBV_ATOMIC_LOCKS].lock;
	struct lbv_spans value_span;
	uint64_t value = 0;
	bool done;

	lbv_spans_set_direct(&value_span, &value, sizeof(value));
	lbv_lock(lock);
	done = lbv_copy(&worker->copier, &value_span, word, sizeof(value), true) == LBV_COPIED;
	if (done) {
		*original = value;
		value = apply(segment, value);
		done = value == *original || lbv_copy(&worker->copier, word, &value_span,
						      sizeof(value), true) == LBV_COPIED;
	}
	lbv_unlock(lock);
	return done;
}

static enum lbv_verdict
act_on_word(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_segment *segment,
	    const struct lbv_spans *word, struct lbv_response *response)
{
	uintptr_t addr =
		word->span[0].direct != NULL ? (uintptr_t)word->span[0].direct : word->span[0].addr;
	struct lbv_responder *responder = &qp->responder;

	if (segment->operation == LBV_OP_ATOMIC_WRITE) {
		enum lbv_copy_result result =
			lbv_copy(&worker->copier, word, &segment->payload, sizeof(uint64_t), true);

		if (result != LBV_TARGET_FAULT)
			return result == LBV_COPIED ? LBV_READ_DATA : LBV_UNREADABLE;
	} else if (run_atomic(worker, segment, word, addr, &response->original)) {
		responder->atomics[responder->nb_atomics++ % LBV_MAX_RD_ATOMIC] =
			(struct lbv_saved_atomic){segment->psn, response->original};
		return LBV_ATOMIC_ACK;
	}
	return lbv_responder_fail_memory(worker, qp, word, LBV_FAULT_KEY);
}

static enum lbv_verdict
take_atomic(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_segment *segment,
	    unsigned int access, struct lbv_response *response)
{
	const struct lbv_claim claim = {NULL, segment->remote_addr, sizeof(uint64_t),
					segment->remote_key, access};
	enum lbv_verdict verdict;
	struct lbv_spans word;

	if (segment->operation == LBV_OP_ATOMIC_WRITE && segment->length != claim.length)
		return lbv_responder_bad_length(worker, qp, segment);
	if (claim.iova % sizeof(uint64_t) != 0) {
		lbv_because(worker, "the atomic's address %#" PRIx64 " is not a multiple of 8",
			    claim.iova);
		return lbv_responder_fail(worker, qp, LBV_FAULT_SHAPE);
	}
	verdict = lbv_responder_claim(worker, qp, segment->srq_num, claim, claim.length, &word);
	if (verdict == LBV_ACK)
		verdict = act_on_word(worker, qp, segment, &word, response);
	lbv_access_end(worker);
	return verdict;
}

enum lbv_verdict
lbv_responder_fetch(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_segment *segment,
		    struct lbv_response *response)
{
	unsigned int access = IBV_ACCESS_REMOTE_ATOMIC;

	if (segment->operation == LBV_OP_READ)
		access = IBV_ACCESS_REMOTE_READ;
	else if (segment->operation == LBV_OP_ATOMIC_WRITE)
		access = IBV_ACCESS_REMOTE_WRITE;
	if ((qp->attr.qp_access_flags & access) == 0 || qp->attr.max_dest_rd_atomic == 0)
		return lbv_responder_lacks_right(worker, qp, access);
	if (segment->operation == LBV_OP_READ)
		return check_read(worker, qp, segment);
	return take_atomic(worker, qp, segment, access, response);
}

/* A read runs again. Anything else is only answered again, an atomic from its saved result. */
static enum lbv_verdict
take_duplicate(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_segment *segment,
	       struct lbv_response *response)
{
	const struct lbv_responder *responder = &qp->responder;

	if (!lbv_operation_returns_data(segment->operation))
		return LBV_ACK;
	if (segment->operation == LBV_OP_ATOMIC_WRITE)
		return LBV_READ_DATA;
	if (segment->operation == LBV_OP_READ)
		return segment->packets <= lbv_psn_distance(segment->psn, responder->psn)
			       ? lbv_responder_fetch(worker, qp, segment, response)
			       : LBV_SILENCE;
	for (uint64_t age = 1; age <= RTE_MIN(responder->nb_atomics, (uint64_t)LBV_MAX_RD_ATOMIC);
	     age++) {
		const struct lbv_saved_atomic *saved =
			&responder->atomics[(responder->nb_atomics - age) % LBV_MAX_RD_ATOMIC];

		if (saved->psn == segment->psn) {
			response->original = saved->original;
			return LBV_ATOMIC_ACK;
		}
	}
	return LBV_SILENCE;
}

enum lbv_verdict
lbv_responder_out_of_sequence(struct lbv_worker *worker, struct lbv_qp *qp,
			      const struct lbv_segment *segment, struct lbv_response *response)
{
	struct lbv_responder *responder = &qp->responder;

	if (qp->service == LBV_SERVICE_UC) {
		responder->in_message = false;
		LBV_COUNT(worker, dropped_requests, 1);
		return LBV_SILENCE;
	}
	if (lbv_psn_compare(segment->psn, responder->psn) < 0)
		return take_duplicate(worker, qp, segment, response);
	if (responder->nak_sent)
		return LBV_SILENCE;
	responder->nak_sent = true;
	return LBV_NAK_SEQUENCE;
}
