/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <rte_string_fns.h>

#include "access.h"
#include "sides.h"

static void
count_sent(struct lbv_worker *worker)
{
	const struct lbv_qp *qp = worker->sent.qp;
	uint64_t messages;

	if (qp == NULL)
		return;
	messages = qp->requester.messages - worker->counted_messages;
	if (unlikely(qp->num == LBV_GSI_QPN)) {
		LBV_COUNT(worker, cm_messages, messages);
	} else {
		LBV_COUNT(worker, messages, messages);
		LBV_COUNT(worker, bytes, qp->requester.bytes - worker->counted_bytes);
	}
	worker->counted_messages = qp->requester.messages;
	worker->counted_bytes = qp->requester.bytes;
}

void
lbv_completions_push(struct lbv_worker *worker, struct lbv_completions *completions)
{
	count_sent(worker);
	if (completions->count == 0)
		return;
	if (unlikely(!lbv_cq_push(completions->cq, completions->cqes, completions->count,
				  completions->solicited))) {
		LBV_COUNT(worker, cq_overruns, 1);
		lbv_qp_fail_fatally(completions->qp);
	}
	completions->count = 0;
	completions->solicited = false;
}

static void
leave_note(struct lbv_worker *worker, struct lbv_failure_note *note, uint64_t serial)
{
	rte_strlcpy(note->text, worker->reason, sizeof(note->text));
	__atomic_store_n(&note->serial, serial, __ATOMIC_RELEASE);
}

void
lbv_note_send_failure(struct lbv_worker *worker, struct lbv_qp *qp, unsigned int opcode)
{
	__atomic_fetch_add(&qp->errors, 1, __ATOMIC_RELAXED);
	qp->status->send_failure.opcode = opcode;
	leave_note(worker, &qp->status->send_failure,
		   lbv_error_log_add_for(worker->device, qp->object.context, "QP %u %s: %s",
					 qp->num, lbv_opcode_name(opcode), worker->reason));
}

void
lbv_note_recv_failure(struct lbv_worker *worker, struct lbv_qp *qp)
{
	leave_note(worker, &qp->status->recv_failure,
		   lbv_error_log_add_for(worker->device, qp->object.context,
					 "QP %u as responder: %s", qp->num, worker->reason));
}

void
lbv_fail_corrupt_ring(struct lbv_worker *worker, struct lbv_qp *qp)
{
	if (lbv_qp_state(qp) != IBV_QPS_ERR)
		lbv_error_log_add(worker->device,
				  "QP %u: the program overwrote one of its rings, and is cut off",
				  qp->num);
	lbv_qp_fail_fatally(qp);
	lbv_space_cut_off(&qp->object.context->space);
}
