/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "request.h"

static enum ibv_wc_status
malformed(struct lbv_worker *worker, const struct lbv_wqe *wqe)
{
	lbv_because(worker,
		    "its slot in the send queue was overwritten (opcode %u, flags %#x, %u SGEs, %u "
		    "bytes)",
		    wqe->opcode, wqe->flags, wqe->num_sge, wqe->length);
	return IBV_WC_LOC_QP_OP_ERR;
}

static enum ibv_wc_status
check_length(struct lbv_worker *worker, const struct lbv_qp *qp, struct lbv_wqe *wqe)
{
	enum lbv_operation operation = lbv_wqe_operation(wqe);
	bool is_datagram = qp->service == LBV_SERVICE_UD;
	uint32_t most = is_datagram ? 1U << qp->mtu_shift : LBV_MAX_MESSAGE;

	if (wqe->length > most) {
		lbv_because(worker, "%u bytes exceed %s, %u", wqe->length,
			    is_datagram ? "the MTU" : "max_msg_sz", most);
		return IBV_WC_LOC_LEN_ERR;
	}
	if (operation <= LBV_OP_READ)
		return IBV_WC_SUCCESS;
	if (operation == LBV_OP_ATOMIC_WRITE ? wqe->length != sizeof(uint64_t)
					     : wqe->length < sizeof(uint64_t)) {
		lbv_because(worker, "an atomic moves 8 bytes, but its SGEs hold %u", wqe->length);
		return IBV_WC_LOC_LEN_ERR;
	}
	wqe->length = sizeof(uint64_t);
	return IBV_WC_SUCCESS;
}

enum ibv_wc_status
lbv_request_load_body(struct lbv_worker *worker, const struct lbv_qp *qp, uint32_t index,
		      struct lbv_send_request *request)
{
	const char *body =
		RTE_PTR_ADD(lbv_fifo_entry(&qp->requester.fifo, index), sizeof(struct lbv_wqe));
	struct lbv_wqe *wqe = &request->wqe;
	uint64_t total = 0;

	if (!lbv_opcode_is_allowed(wqe->opcode, qp->type))
		return malformed(worker, wqe);
	/* Every slot has room for the largest operands. */
	memcpy(&request->operands, body, sizeof(request->operands));
	if (lbv_opcode_is_local(wqe->opcode))
		return wqe->length == 0 ? IBV_WC_SUCCESS : malformed(worker, wqe);
	body += lbv_wqe_operand_size(wqe->opcode, qp->type);
	if ((wqe->flags & IBV_SEND_INLINE) != 0) {
		request->payload = body;
		if (wqe->length > qp->layout.send.max_inline ||
		    !lbv_opcode_rules[wqe->opcode].may_inline)
			return malformed(worker, wqe);
		return check_length(worker, qp, wqe);
	}
	if (wqe->num_sge > qp->layout.send.max_sge)
		return malformed(worker, wqe);
	for (uint32_t i = 0; i < wqe->num_sge; i++) {
		request->sge[i] = lbv_sge_read((const struct ibv_sge *)body + i);
		total += request->sge[i].length;
	}
	if (wqe->length != RTE_MIN(total, (uint64_t)UINT32_MAX))
		return malformed(worker, wqe);
	if ((wqe->flags & LBV_WQE_STAGED) != 0) {
		/* First, since an atomic's slot may have no room for the offset. */
		if (lbv_operation_returns_data(lbv_wqe_operation(wqe)))
			return malformed(worker, wqe);
		request->payload =
			lbv_staged_payload(qp, (const struct ibv_sge *)body, wqe->length);
		if (request->payload == NULL)
			return malformed(worker, wqe);
	}
	return check_length(worker, qp, wqe);
}
