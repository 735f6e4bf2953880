/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "serve.h"
#include "completer.h"
#include "direct.h"
#include "receive.h"
#include "wire/wire.h"

static __rte_cold unsigned int
flush(struct lbv_worker *worker, struct lbv_qp *qp, enum ibv_qp_state state)
{
	unsigned int work = qp->send_cq != NULL ? lbv_completer_flush(worker, qp) : 0;

	if (state != IBV_QPS_ERR)
		return work;
	/* The request that failed comes before the flushes that it causes. */
	lbv_responder_leave(worker);
	lbv_completions_push(worker, &worker->sent);
	lbv_responder_enter(worker, qp);
	work += lbv_receive_flush(worker, qp);
	lbv_responder_leave(worker);
	if (qp->requester.error_noticed)
		return work;
	qp->requester.error_noticed = true;
	if (qp->srq != NULL)
		lbv_qp_raise(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
	/* A receive posted before its poster saw ERR rang no doorbell: look again after a fence. */
	worker->must_fence_posters = worker->device->can_fence_posters;
	return work + 1;
}

static inline unsigned int
send_burst(struct lbv_worker *worker, struct lbv_qp *qp)
{
	if (qp->wire != NULL)
		return lbv_wire_serve(worker, qp);
	if (qp->send_cq == NULL || !lbv_requester_has_work(qp))
		return 0;
	if (qp->service == LBV_SERVICE_UD)
		return lbv_direct_serve_datagrams(worker, qp);
	return lbv_direct_serve_connected(worker, qp);
}

unsigned int
lbv_qp_serve(struct lbv_worker *worker, struct lbv_qp *qp, uint64_t *deadline_ns)
{
	struct lbv_requester *requester = &qp->requester;
	enum ibv_qp_state state;
	unsigned int work = 0;
	bool drained;

	lbv_requester_enter(worker, qp);
	if (unlikely(requester->deadline_ns != 0) &&
	    lbv_worker_now(worker) >= requester->deadline_ns && lbv_qp_state(qp) != IBV_QPS_ERR) {
		lbv_completer_expire(worker, qp);
		work++;
	}
	work += send_burst(worker, qp);
	if (unlikely(requester->fifo.corrupt))
		lbv_fail_corrupt_ring(worker, qp);
	state = lbv_qp_state(qp);
	if (unlikely(state >= IBV_QPS_SQE))
		work += flush(worker, qp, state);
	drained = unlikely(requester->announce_drained) && state == IBV_QPS_SQD &&
		  requester->started == requester->fifo.head;
	if (drained) {
		/* The event must not come before the last completions. */
		lbv_responder_leave(worker);
		lbv_completions_push(worker, &worker->sent);
		requester->announce_drained = false;
		lbv_qp_raise(qp, IBV_EVENT_SQ_DRAINED);
	}
	*deadline_ns = requester->deadline_ns;
	lbv_requester_leave(worker, qp);
	return work + drained;
}
