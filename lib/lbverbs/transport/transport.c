/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdarg.h>
#include <stdio.h>

#include <rte_string_fns.h>

#include "transport.h"

const struct lbv_mkey lbv_no_mkey;

void
lbv_because(struct lbv_transport *transport, const char *format, ...)
{
	va_list args;

	transport->cause = format;
	va_start(args, format);
	vsnprintf(transport->reason, sizeof(transport->reason), format, args);
	va_end(args);
}

static void
leave_note(struct lbv_transport *transport, struct lbv_failure_note *note, uint64_t serial)
{
	rte_strlcpy(note->text, transport->reason, sizeof(note->text));
	__atomic_store_n(&note->serial, serial, __ATOMIC_RELEASE);
}

void
lbv_note_send_failure(struct lbv_transport *transport, struct lbv_qp *qp, unsigned int opcode)
{
	__atomic_fetch_add(&qp->errors, 1, __ATOMIC_RELAXED);
	qp->status->send_failure.opcode = opcode;
	leave_note(transport, &qp->status->send_failure,
		   lbv_error_log_add(&transport->device->error_log, qp->object.context,
				     "QP %u %s: %s", qp->num, lbv_opcode_name(opcode),
				     transport->reason));
}

void
lbv_note_recv_failure(struct lbv_transport *transport, struct lbv_qp *qp)
{
	leave_note(transport, &qp->status->recv_failure,
		   lbv_error_log_add(&transport->device->error_log, qp->object.context,
				     "QP %u as responder: %s", qp->num, transport->reason));
}

void
lbv_fail_corrupt_ring(struct lbv_transport *transport, struct lbv_qp *qp)
{
	if (lbv_qp_state(qp) != IBV_QPS_ERR)
		lbv_device_log(transport->device,
			       "QP %u: the program overwrote one of its rings, and is cut off",
			       qp->num);
	lbv_qp_fail_fatally(qp);
	lbv_space_cut_off(&qp->object.context->space);
}
