/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <inttypes.h>

#include "fault.h"
#include "object/inject.h"
#include "object/strict.h"
#include "receive.h"
#include "testing.h"

#define INJECTED_STATUS_SHIFT 24

/* Whether some bytes under a valid key are stale. @p mkey's window, if it is one, is locked. */
static bool
is_stale_in(const struct lbv_region *region, const struct lbv_mkey *mkey, struct ibv_sge use,
	    uint64_t *run)
{
	const uint64_t start = region->addr + (mkey->addr - region->mkey.addr);

	return lbv_table_entry_matches(&mkey->entry, use.lkey) &&
	       lbv_range_covers(mkey->iova, mkey->length, use.addr, use.length) &&
	       lbv_region_is_stale(region,
				   (struct lbv_range){start + (use.addr - mkey->iova), use.length},
				   run);
}

/* If the bytes are stale, record the finding, and make it the reason. */
static bool
finds_stale(struct lbv_transport *transport, const struct lbv_qp *qp, struct ibv_sge use,
	    uint32_t failed_qp)
{
	struct lbv_mkey *mkey = lbv_mkey_find(transport->device, use.lkey);
	bool is_stale;
	uint64_t run;

	if (mkey == NULL)
		return false;
	if (mkey->is_window) {
		struct lbv_mw *mw = container_of(mkey, struct lbv_mw, mkey);

		lbv_lock(&mw->lock);
		is_stale = mw->mr != NULL && is_stale_in(mw->mr->region, mkey, use, &run);
		lbv_unlock(&mw->lock);
	} else {
		is_stale =
			is_stale_in(container_of(mkey, struct lbv_region, mkey), mkey, use, &run);
	}
	if (!is_stale)
		return false;
	lbv_because(transport,
		    "stale region: QP %u used %u bytes at %#" PRIx64
		    " with key %#x, but that memory was unmapped or replaced after ibv_reg_mr()",
		    qp->num, use.length, use.addr, use.lkey);
	lbv_finding_add(transport->device->engine, run, failed_qp, transport->reason);
	return true;
}

/* Likewise for the first @p length bytes of a list. */
static bool
finds_stale_sge(struct lbv_transport *transport, const struct lbv_qp *qp,
		const struct ibv_sge *sges, uint32_t num_sge, uint64_t length)
{
	for (uint32_t i = 0; i < num_sge && length != 0; i++) {
		struct ibv_sge sge = lbv_sge_read(&sges[i]);

		sge.length = RTE_MIN((uint64_t)sge.length, length);
		length -= sge.length;
		if (finds_stale(transport, qp, sge, qp->engine_num))
			return true;
	}
	return false;
}

static enum lbv_rule_target
target_of(unsigned int opcode, enum lbv_operation operation)
{
	if (lbv_opcode_is_local(opcode))
		return LBV_TARGET_ANY;
	if (operation == LBV_OP_SEND)
		return LBV_TARGET_SEND;
	if (operation == LBV_OP_WRITE)
		return LBV_TARGET_WRITE;
	return operation == LBV_OP_READ ? LBV_TARGET_READ : LBV_TARGET_ATOMIC;
}

/* Have the peer refuse the request, if its status is a refusal and the peer is in this engine. */
static bool
fail_at_peer(const struct lbv_qp *qp, enum ibv_wc_status status, uint32_t psn)
{
	struct lbv_qp *peer;

	if (!lbv_service_is_reliable(qp->service) || qp->peer_device == NULL ||
	    (status != IBV_WC_REM_INV_REQ_ERR && status != IBV_WC_REM_ACCESS_ERR &&
	     status != IBV_WC_REM_OP_ERR))
		return false;
	peer = lbv_qp_find(qp->peer_device, qp->attr.dest_qp_num);
	if (peer == NULL || lbv_qp_state(peer) == IBV_QPS_ERR)
		return false;
	__atomic_store_n(&peer->responder.injected, status << INJECTED_STATUS_SHIFT | psn,
			 __ATOMIC_RELAXED);
	return true;
}

/* A request counts once, however often it is fetched. Those behind one that fails do not. */
static bool
is_to_be_counted(const struct lbv_requester *requester, uint32_t position)
{
	if (position != requester->started)
		return false;
	if (!requester->has_counted)
		return true;
	return position != requester->counted &&
	       (requester->injected == IBV_WC_SUCCESS ||
		(int32_t)(requester->counted - requester->fifo.head) < 0);
}

static enum lbv_fetch
fail_here(struct lbv_transport *transport, struct lbv_qp *qp, uint32_t position)
{
	const enum ibv_wc_status status = qp->requester.injected;

	if (position != qp->requester.fifo.head)
		return LBV_FETCH_NOTHING;
	if (status == IBV_WC_FATAL_ERR)
		lbv_qp_fail_fatally(qp);
	if (status != IBV_WC_WR_FLUSH_ERR)
		return lbv_requester_fail(transport, qp, position, status);
	lbv_note_send_failure(transport, qp,
			      LBV_READ_ONCE(lbv_requester_slot(qp, position)->opcode));
	lbv_qp_enter_error(qp, IBV_QPS_ERR);
	lbv_requester_flush(transport, qp);
	return LBV_FETCH_COMPLETED;
}

enum lbv_fetch
lbv_testing_admit_request(struct lbv_transport *transport, struct lbv_qp *qp, unsigned int opcode,
			  const struct ibv_sge *sges, uint32_t num_sge,
			  const struct lbv_burst *burst)
{
	struct lbv_requester *requester = &qp->requester;
	char rule[LBV_RULE_TEXT_SIZE] = "a rule of --fail";

	if (finds_stale_sge(transport, qp, sges, num_sge, burst->bytes))
		return lbv_requester_fail(transport, qp, burst->position, IBV_WC_LOC_PROT_ERR);
	if (is_to_be_counted(requester, burst->position)) {
		requester->has_counted = true;
		requester->counted = burst->position;
		requester->injected =
			lbv_inject_into_request(qp, target_of(opcode, burst->operation), rule);
		requester->fails_at_peer = !lbv_opcode_is_local(opcode) &&
					   fail_at_peer(qp, requester->injected, burst->psn);
	}
	if (requester->injected == IBV_WC_SUCCESS || requester->fails_at_peer ||
	    requester->counted != burst->position)
		return LBV_FETCH_BURST;
	lbv_because(transport, "injected by %s", rule);
	return fail_here(transport, qp, burst->position);
}

/* Fail as the responder that gives its requester this status does. A send has its receive. */
static enum lbv_syndrome
refuse(struct lbv_transport *transport, struct lbv_qp *qp, enum ibv_wc_status status, bool is_send)
{
	enum lbv_fault fault = is_send ? LBV_FAULT_RECEIVE_KEY : LBV_FAULT_OPERATION;

	if (status == IBV_WC_REM_ACCESS_ERR)
		fault = is_send ? LBV_FAULT_INVALIDATE : LBV_FAULT_KEY;
	else if (status == IBV_WC_REM_INV_REQ_ERR)
		fault = is_send ? LBV_FAULT_RECEIVE_SHORT : LBV_FAULT_REQUEST;
	__atomic_store_n(&qp->responder.injected, 0, __ATOMIC_RELAXED);
	lbv_because(transport, "injected by a rule of --fail");
	return lbv_responder_fail(transport, qp, fault);
}

/* Make the QP hold a receive, and count it if it is newly taken. */
static enum lbv_syndrome
take_receive(struct lbv_transport *transport, struct lbv_qp *qp, const struct lbv_segment *segment,
	     bool counts)
{
	const bool was_held = qp->responder.receive.held;
	char rule[LBV_RULE_TEXT_SIZE];
	struct lbv_receiver receiver;
	enum lbv_syndrome syndrome = lbv_receive_hold(transport, qp, segment, &receiver);
	enum ibv_wc_status status;

	if (syndrome != LBV_ACK || was_held || !counts)
		return syndrome;
	status = lbv_inject_into_request(qp, LBV_TARGET_RECV, rule);
	if (status == IBV_WC_SUCCESS)
		return LBV_ACK;
	lbv_because(transport, "injected by %s", rule);
	if (status == IBV_WC_FATAL_ERR)
		lbv_qp_fail_fatally(qp);
	if (status != IBV_WC_WR_FLUSH_ERR)
		return lbv_responder_fail_receive(transport, qp, status);
	lbv_note_recv_failure(transport, qp);
	lbv_qp_enter_error(qp, IBV_QPS_ERR);
	return LBV_SILENCE;
}

static enum lbv_syndrome
check_memory(struct lbv_transport *transport, struct lbv_qp *qp, const struct lbv_burst *burst)
{
	const struct lbv_segment *segment = &burst->segments[burst->done];
	const struct lbv_responder *responder = &qp->responder;
	const bool is_first = (burst->flags & LBV_SEGMENT_FIRST) != 0;
	const uint64_t offset = is_first ? 0 : responder->received;
	struct ibv_sge use = {segment->remote_addr, segment->length, segment->remote_key};

	if (burst->operation == LBV_OP_SEND)
		return finds_stale_sge(
			       transport, qp, responder->receive.sge, LBV_MAX_SGE,
			       RTE_MIN(offset + segment->length, responder->receive.capacity))
			       ? lbv_responder_fail(transport, qp, LBV_FAULT_RECEIVE_KEY)
			       : LBV_ACK;
	if (!is_first)
		use = (struct ibv_sge){responder->write_addr + offset, use.length,
				       responder->write_key};
	if (lbv_operation_is_atomic(burst->operation))
		use.length = sizeof(uint64_t);
	return finds_stale(transport, qp, use, qp->answers_to)
		       ? lbv_responder_fail(transport, qp, LBV_FAULT_KEY)
		       : LBV_ACK;
}

enum lbv_syndrome
lbv_testing_admit_segment(struct lbv_transport *transport, struct lbv_qp *qp,
			  const struct lbv_burst *burst)
{
	const uint32_t injected = __atomic_load_n(&qp->responder.injected, __ATOMIC_RELAXED);
	const bool is_refused = injected != 0 && (injected & LBV_PSN_MASK) == burst->psn;
	const bool is_send = burst->operation == LBV_OP_SEND;
	enum lbv_syndrome syndrome = LBV_ACK;

	if (is_send || (!is_refused && (burst->flags & LBV_SEGMENT_IMMEDIATE) != 0))
		syndrome = take_receive(transport, qp, &burst->segments[burst->done], !is_refused);
	if (syndrome != LBV_ACK)
		return syndrome;
	return is_refused ? refuse(transport, qp, injected >> INJECTED_STATUS_SHIFT, is_send)
			  : check_memory(transport, qp, burst);
}
