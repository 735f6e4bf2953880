/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Carrying out a QP's change of state and attributes. */

#include <abi/gid.h>
#include <abi/names.h>
#include <ipc/attr.h>
#include <roce/psn.h>

#include "inject.h"
#include "log_types.h"
#include "qp.h"
#include "trace.h"

void
lbv_qp_note_state(const struct lbv_qp *qp, enum ibv_qp_state from, enum ibv_qp_state to)
{
	if (from == to)
		return;
	lbv_trace_state(qp->object.device->index, qp->num, from, to);
	LBV_LOG(DEBUG, core, "%s: %s QP %u goes from %s to %s", qp->object.device->name,
		lbv_qp_type_name(qp->type), qp->num, lbv_qp_state_name(from),
		lbv_qp_state_name(to));
}

void
lbv_qp_return_receive(struct lbv_qp *qp)
{
	struct lbv_receiver receiver;

	if (qp->responder.receive.held && lbv_qp_receiver(qp, &receiver) && receiver.srq != NULL) {
		const struct lbv_cqe cqe = lbv_receive_cqe(qp, &receiver, IBV_WC_WR_FLUSH_ERR);

		lbv_cq_push(receiver.cq, &cqe, NULL, 1, true);
	}
	qp->responder.receive.held = false;
}

void
lbv_qp_disconnect(struct lbv_qp *qp)
{
	if (qp->wire != NULL)
		qp->object.device->wire_ops->disconnect(qp);
}

static void
skip_published(struct lbv_fifo *fifo)
{
	if (fifo->capacity == 0)
		return;
	fifo->head += lbv_fifo_count(fifo);
	lbv_fifo_release(fifo);
}

/* Nothing is in flight: the oldest request goes next, with @p psn. */
static void
restart_requester(struct lbv_requester *requester, uint32_t psn)
{
	size_t kept = offsetof(struct lbv_requester, next);

	memset(RTE_PTR_ADD(requester, kept), 0, offsetof(struct lbv_requester, messages) - kept);
	requester->next = requester->started = requester->traced = requester->fifo.head;
	requester->psn = requester->sent_psn = requester->acked_psn = requester->oldest_psn = psn;
}

/* Ring indices run on, so no mark of an earlier life can be taken for new work. */
static void
reset(struct lbv_qp *qp)
{
	size_t kept = offsetof(struct lbv_responder, psn);

	lbv_qp_disconnect(qp);
	lbv_qp_return_receive(qp);
	skip_published(&qp->requester.fifo);
	skip_published(&qp->responder.fifo);
	restart_requester(&qp->requester, 0);
	memset(RTE_PTR_ADD(&qp->responder, kept), 0, sizeof(qp->responder) - kept);
	memset(&qp->attr, 0, sizeof(qp->attr));
	__atomic_store_n(&qp->status->scatter_failed, 0, __ATOMIC_RELAXED);
	__atomic_store_n(&qp->status->send_failure.serial, 0, __ATOMIC_RELAXED);
	__atomic_store_n(&qp->status->recv_failure.serial, 0, __ATOMIC_RELAXED);
}

/* The only step that can fail, so it is undone if it does. */
static int
store_attributes(struct lbv_qp *qp, const struct ibv_qp_attr *attr, unsigned int mask,
		 const struct lbv_address *address)
{
	const struct lbv_address old_address = qp->address;
	const struct ibv_qp_attr old = qp->attr;
	int ret = 0;

	lbv_copy_qp_attr(&qp->attr, attr, mask & ~IBV_QP_EN_SQD_ASYNC_NOTIFY);
	if (qp->type == IBV_QPT_UD)
		qp->attr.path_mtu = qp->object.device->config.mtu;
	qp->mtu_shift = lbv_mtu_shift(qp->attr.path_mtu);
	if ((mask & IBV_QP_AV) == 0)
		return 0;
	qp->address = *address;
	if (lbv_takes_wire(qp->object.device, &address->gid))
		ret = qp->object.device->wire_ops->connect(qp);
	else
		lbv_qp_disconnect(qp);
	if (ret < 0) {
		qp->attr = old;
		qp->address = old_address;
	}
	qp->peer_device = lbv_device_of(qp->object.device->engine, &qp->address.gid);
	qp->answers_to = qp->peer_device != NULL
				 ? lbv_engine_qp_num(qp->peer_device, qp->attr.dest_qp_num)
				 : UINT32_MAX;
	return ret;
}

static int
modify_locked(struct lbv_qp *qp, const struct ibv_qp_attr *attr, unsigned int mask)
{
	enum ibv_qp_state from = lbv_qp_state(qp);
	enum ibv_qp_state to = (mask & IBV_QP_STATE) != 0 ? attr->qp_state : from;
	struct lbv_address address;
	int ret = lbv_qp_check_modify(qp, from, attr, &mask, &address);

	if (ret == 0)
		ret = store_attributes(qp, attr, mask, &address);
	if (ret < 0)
		return ret;
	if ((mask & IBV_QP_AV) != 0)
		LBV_LOG(DEBUG, core, "%s: QP %u is connected to QP %u at %s by the %s path, MTU %u",
			qp->object.device->name, qp->num, qp->attr.dest_qp_num,
			lbv_gid_text(&qp->address.gid).text, qp->wire != NULL ? "wire" : "direct",
			1U << qp->mtu_shift);
	if ((mask & IBV_QP_RQ_PSN) != 0)
		qp->responder.psn = attr->rq_psn & LBV_PSN_MASK;
	if ((mask & IBV_QP_SQ_PSN) != 0)
		restart_requester(&qp->requester, attr->sq_psn & LBV_PSN_MASK);
	if (from == IBV_QPS_SQE && to == IBV_QPS_RTS)
		restart_requester(&qp->requester, qp->requester.sent_psn);
	if (from != to)
		qp->requester.announce_drained =
			(mask & IBV_QP_EN_SQD_ASYNC_NOTIFY) != 0 && attr->en_sqd_async_notify != 0;
	if (to == IBV_QPS_RESET)
		reset(qp);
	lbv_qp_choose_route(qp);
	lbv_qp_note_state(qp, from, to);
	__atomic_store_n(&qp->state, to, __ATOMIC_RELAXED);
	__atomic_store_n(&qp->status->state, to, __ATOMIC_RELAXED);
	return 0;
}

int
lbv_qp_modify(struct lbv_qp *qp, const struct ibv_qp_attr *attr, unsigned int mask)
{
	LBV_AS_CONTROL(qp->object.device);
	enum ibv_qp_state from = lbv_qp_state(qp);
	enum ibv_qp_state to;
	int ret = lbv_inject_into_call(qp->object.context, LBV_CALL_ibv_modify_qp, qp->num);

	if (ret < 0)
		return ret;
	lbv_qp_lock(qp);
	ret = modify_locked(qp, attr, mask);
	to = lbv_qp_state(qp);
	lbv_qp_unlock(qp);
	if (ret < 0)
		return ret;
	if (to == IBV_QPS_RESET && qp->provider.send.cq != NULL)
		lbv_provider_qp_reset(&qp->provider);
	/* A QP that was not sending has no work for its worker, unless it must flush. */
	if (to == IBV_QPS_ERR || from >= IBV_QPS_RTS)
		lbv_qp_wake(qp);
	return 0;
}
