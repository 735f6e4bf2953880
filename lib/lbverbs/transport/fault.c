/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "fault.h"
#include "receive.h"

#define MEMORY_HAS_GONE \
	"the memory is registered, but no longer mapped or in its file, or forbids the access"

static const struct {
	enum lbv_syndrome syndrome;
	enum ibv_wc_status receive_status; /* Success stands for an event instead. */
	enum ibv_event_type event;
} consequences[] = {
	[LBV_FAULT_REQUEST] = {LBV_NAK_INVALID, IBV_WC_SUCCESS, IBV_EVENT_QP_REQ_ERR},
	[LBV_FAULT_SHAPE] = {LBV_NAK_INVALID, IBV_WC_SUCCESS, IBV_EVENT_QP_ACCESS_ERR},
	[LBV_FAULT_KEY] = {LBV_NAK_ACCESS, IBV_WC_SUCCESS, IBV_EVENT_QP_ACCESS_ERR},
	[LBV_FAULT_OPERATION] = {LBV_NAK_OPERATION, IBV_WC_SUCCESS, IBV_EVENT_QP_FATAL},
	[LBV_FAULT_RECEIVE_SHORT] = {LBV_NAK_INVALID, IBV_WC_LOC_LEN_ERR},
	[LBV_FAULT_RECEIVE_KEY] = {LBV_NAK_OPERATION, IBV_WC_LOC_PROT_ERR},
	[LBV_FAULT_INVALIDATE] = {LBV_NAK_ACCESS, IBV_WC_LOC_ACCESS_ERR},
};

enum lbv_syndrome
lbv_responder_drop(struct lbv_transport *transport, uint32_t qp_num)
{
	LBV_COUNT(transport, dropped_requests, 1);
	transport->drop_topic =
		lbv_error_log_count(&transport->device->error_log, transport->cause, qp_num,
				    "dropped for QP %u: %s", qp_num, transport->reason);
	return LBV_SILENCE;
}

static void
count_failed_receive(struct lbv_transport *transport, struct lbv_qp *qp)
{
	LBV_COUNT(transport, errors, 1);
	__atomic_fetch_add(&qp->errors, 1, __ATOMIC_RELAXED);
}

/* With @p must_complete, the receive completes even where the message would only be dropped. */
static enum lbv_syndrome
fail(struct lbv_transport *transport, struct lbv_qp *qp, enum lbv_fault fault,
     enum ibv_wc_status status, bool must_complete)
{
	bool reliable = lbv_service_is_reliable(qp->service);
	bool too_long = !reliable && fault == LBV_FAULT_RECEIVE_SHORT;
	bool was_failed = lbv_qp_state(qp) == IBV_QPS_ERR;
	struct lbv_receiver receiver;

	/* A closing context loses its QPs and keys at once; a worker may have seen only half. */
	if (__atomic_load_n(&qp->object.context->closing, __ATOMIC_SEQ_CST)) {
		lbv_because(transport, "its program has ended");
		return lbv_responder_drop(transport, qp->num);
	}
	LBV_COUNT_PORT(transport, short_receives, fault == LBV_FAULT_RECEIVE_SHORT);
	LBV_COUNT_PORT(transport, refused_keys, fault == LBV_FAULT_KEY);
	qp->responder.in_message = false;
	if (!reliable && status == IBV_WC_SUCCESS)
		return lbv_responder_drop(transport, qp->num);
	/* No sender can fail an unreliable QP. It keeps the receive, unless others may need it. */
	if (too_long && qp->srq == NULL && !must_complete)
		return lbv_responder_drop(transport, qp->num);
	lbv_note_recv_failure(transport, qp);
	if (!too_long)
		lbv_qp_enter_error(qp, IBV_QPS_ERR);
	if (status == IBV_WC_SUCCESS) {
		if (!was_failed)
			lbv_qp_raise(qp, consequences[fault].event);
	} else if (lbv_qp_receiver(qp, &receiver)) {
		count_failed_receive(transport, qp);
		lbv_receive_fail(transport, qp, &receiver, status);
	}
	return reliable ? consequences[fault].syndrome : LBV_SILENCE;
}

enum lbv_syndrome
lbv_responder_fail(struct lbv_transport *transport, struct lbv_qp *qp, enum lbv_fault fault)
{
	return fail(transport, qp, fault, consequences[fault].receive_status, false);
}

enum lbv_syndrome
lbv_responder_fail_receive(struct lbv_transport *transport, struct lbv_qp *qp,
			   enum ibv_wc_status status)
{
	enum lbv_fault fault = LBV_FAULT_OPERATION;

	for (size_t i = 0; i < RTE_DIM(consequences); i++)
		if (consequences[i].receive_status == status)
			fault = i;
	return fail(transport, qp, fault, status, true);
}

enum lbv_syndrome
lbv_responder_fail_memory(struct lbv_transport *transport, struct lbv_qp *qp,
			  const struct lbv_copy_fault *copy, enum lbv_fault fault)
{
	/* On hardware the QP would have gone with its program. */
	if (copy->owner_lost) {
		lbv_because(transport, "its program has ended");
		return lbv_responder_drop(transport, qp->num);
	}
	lbv_because(transport, MEMORY_HAS_GONE);
	return lbv_responder_fail(transport, qp, fault);
}

void
lbv_responder_fail_scatter(struct lbv_transport *transport, struct lbv_qp *qp)
{
	lbv_transport_use(transport, qp->object.device);
	lbv_responder_lock(transport, qp);
	if (__atomic_exchange_n(&qp->status->scatter_failed, 0, __ATOMIC_RELAXED) != 0) {
		lbv_because(transport, MEMORY_HAS_GONE);
		lbv_note_recv_failure(transport, qp);
		count_failed_receive(transport, qp);
		lbv_qp_enter_error(qp, IBV_QPS_ERR);
	}
	lbv_responder_unlock(transport);
}

enum lbv_syndrome
lbv_responder_lacks_srq(struct lbv_transport *transport, struct lbv_qp *qp, uint32_t srq_num)
{
	lbv_because(transport, "remote_srqn %u names no SRQ in the QP's XRC domain", srq_num);
	return lbv_responder_fail(transport, qp, LBV_FAULT_REQUEST);
}

enum lbv_syndrome
lbv_responder_not_ready(struct lbv_transport *transport, struct lbv_qp *qp)
{
	LBV_COUNT_PORT(transport, lacked_receive, 1);
	if (!lbv_service_is_reliable(qp->service)) {
		qp->responder.in_message = false;
		lbv_because(transport, "no receive is posted");
		return lbv_responder_drop(transport, qp->num);
	}
	LBV_COUNT(transport, rnr_naks, 1);
	qp->responder.nak_sent = true;
	return LBV_RNR_NAK;
}
