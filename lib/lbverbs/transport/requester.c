/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "requester.h"
#include "completer.h"
#include "window.h"

/* A request with this bit in its qkey uses the QP's own. */
#define QKEY_OF_QP (UINT32_C(1) << 31)

static bool
is_oldest(const struct lbv_requester *requester)
{
	return requester->next == requester->fifo.head;
}

enum lbv_next
lbv_requester_fail(struct lbv_worker *worker, struct lbv_qp *qp, enum ibv_wc_status status)
{
	if (!is_oldest(&qp->requester))
		return LBV_NEXT_NOTHING;
	lbv_completer_fail(worker, qp, status);
	return LBV_NEXT_COMPLETED;
}

enum lbv_next
lbv_requester_fail_unreadable(struct lbv_worker *worker, struct lbv_qp *qp)
{
	lbv_because(worker, "its buffer is registered, but no longer mapped or readable");
	return lbv_requester_fail(worker, qp, IBV_WC_LOC_PROT_ERR);
}

enum lbv_next
lbv_requester_run_local(struct lbv_worker *worker, struct lbv_qp *qp,
			const struct lbv_send_request *request)
{
	struct lbv_requester *requester = &qp->requester;
	const struct lbv_wqe *wqe = &request->wqe;

	if (!is_oldest(requester))
		return LBV_NEXT_NOTHING;
	if (wqe->opcode == IBV_WR_BIND_MW
		    ? !lbv_window_bind(worker, qp, &request->operands.bind, wqe->immediate)
		    : !lbv_window_invalidate(worker, qp, wqe->immediate, false))
		return lbv_requester_fail(worker, qp, IBV_WC_MW_BIND_ERR);
	if (requester->next++ == requester->started)
		requester->started++;
	lbv_completer_succeed(worker, qp, wqe);
	return LBV_NEXT_COMPLETED;
}

bool
lbv_requester_address(struct lbv_worker *worker, const struct lbv_qp *qp,
		      const struct lbv_send_request *request, struct lbv_datagram *datagram)
{
	const struct lbv_address *address = &request->operands.address;
	const struct lbv_port *port = &worker->device->port;
	uint32_t qkey = request->wqe.remote_key;

	if (address->source_gid_index >= lbv_port_gid_count(port)) {
		lbv_because(worker,
			    "its address handle was overwritten or destroyed before the post");
		return false;
	}
	*datagram = (struct lbv_datagram){
		.source = port->gids[address->source_gid_index],
		.destination = *address,
		.source_qp = qp->num,
		.destination_qp = request->wqe.remote_queue & LBV_QPN_MASK,
		.qkey = (qkey & QKEY_OF_QP) != 0 ? qp->attr.qkey : qkey,
	};
	return true;
}
