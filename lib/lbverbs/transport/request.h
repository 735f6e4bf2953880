/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_REQUEST_H
#define LBV_TRANSPORT_REQUEST_H

/**
 * @file
 * A send request, copied out of the client's reach and then validated.
 */

#include "access.h"
#include "segment.h"

struct lbv_send_request {
	struct lbv_wqe wqe;
	union lbv_wqe_operands operands;
	const char *payload; /**< In shared memory; only with IBV_SEND_INLINE or LBV_WQE_STAGED. */
	struct ibv_sge sge[LBV_MAX_SGE];
};

/** What each opcode sends: the operation, and the flags of its last segment. */
static const struct {
	uint8_t operation;
	uint8_t last_flags;
} lbv_opcode_sends[LBV_OPCODE_COUNT] = {
	[IBV_WR_RDMA_WRITE] = {LBV_OP_WRITE, 0},
	[IBV_WR_RDMA_WRITE_WITH_IMM] = {LBV_OP_WRITE,
					LBV_SEGMENT_IMMEDIATE | LBV_SEGMENT_SOLICITED},
	[IBV_WR_SEND] = {LBV_OP_SEND, LBV_SEGMENT_SOLICITED},
	[IBV_WR_SEND_WITH_IMM] = {LBV_OP_SEND, LBV_SEGMENT_IMMEDIATE | LBV_SEGMENT_SOLICITED},
	[IBV_WR_SEND_WITH_INV] = {LBV_OP_SEND, LBV_SEGMENT_INVALIDATE | LBV_SEGMENT_SOLICITED},
	[IBV_WR_RDMA_READ] = {LBV_OP_READ, 0},
	[IBV_WR_ATOMIC_CMP_AND_SWP] = {LBV_OP_COMPARE_SWAP, 0},
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = {LBV_OP_FETCH_ADD, 0},
	[IBV_WR_ATOMIC_WRITE] = {LBV_OP_ATOMIC_WRITE, 0},
};

/** Any opcode is safe. */
static inline enum lbv_operation
lbv_wqe_operation(const struct lbv_wqe *wqe)
{
	return lbv_opcode_sends[wqe->opcode % LBV_OPCODE_COUNT].operation;
}

/** Copy only the head of the request at @p index. Nothing in it is validated. */
static __rte_always_inline void
lbv_request_peek(const struct lbv_qp *qp, uint32_t index, struct lbv_wqe *wqe)
{
	const struct lbv_wqe *slot = lbv_fifo_entry(&qp->requester.fifo, index);

	wqe->opcode = LBV_READ_ONCE(slot->opcode);
	wqe->flags = LBV_READ_ONCE(slot->flags);
	wqe->num_sge = LBV_READ_ONCE(slot->num_sge);
	wqe->length = LBV_READ_ONCE(slot->length);
	wqe->immediate = LBV_READ_ONCE(slot->immediate);
	wqe->remote_addr = LBV_READ_ONCE(slot->remote_addr);
	wqe->remote_key = LBV_READ_ONCE(slot->remote_key);
	wqe->remote_queue = LBV_READ_ONCE(slot->remote_queue);
}

/** The staged copy that follows an SGE in the ring, or NULL if it lies outside the area. */
static inline const char *
lbv_staged_payload(const struct lbv_qp *qp, const struct ibv_sge *sge, uint32_t length)
{
	const struct lbv_block *area = qp->object.context->staging_block;
	uint32_t offset = LBV_READ_ONCE(*(const uint32_t *)&sge[1]);

	if (area == NULL || !lbv_range_covers(0, LBV_STAGING_SIZE, offset, length))
		return NULL;
	return RTE_PTR_ADD(area->memory, offset);
}

/** The part of lbv_request_load() that follows the head, for every shape of request. */
enum ibv_wc_status lbv_request_load_body(struct lbv_worker *worker, const struct lbv_qp *qp,
					 uint32_t index, struct lbv_send_request *request);

/** Returns IBV_WC_SUCCESS, or the status to fail it with, and the reason in worker->reason. */
static __rte_always_inline enum ibv_wc_status
lbv_request_load(struct lbv_worker *worker, const struct lbv_qp *qp, uint32_t index,
		 struct lbv_send_request *request)
{
	const struct lbv_wqe *slot = lbv_fifo_entry(&qp->requester.fifo, index);
	struct lbv_wqe *wqe = &request->wqe;

	request->sge[0] = lbv_sge_read((const struct ibv_sge *)&slot[1]);
	lbv_request_peek(qp, index, wqe);
	/* The common shape, a connected send or write of one SGE, is now whole. */
	if (likely(wqe->opcode <= IBV_WR_SEND_WITH_IMM && qp->service != LBV_SERVICE_UD &&
		   wqe->num_sge == 1 && (wqe->flags & (IBV_SEND_INLINE | LBV_WQE_STAGED)) == 0 &&
		   wqe->length == request->sge[0].length && wqe->length <= LBV_MAX_MESSAGE))
		return IBV_WC_SUCCESS;
	return lbv_request_load_body(worker, qp, index, request);
}

/** Resolve part of the request's own memory; @p access is what the device does to it. */
static __rte_always_inline bool
lbv_request_resolve(struct lbv_worker *worker, const struct lbv_qp *qp,
		    const struct lbv_send_request *request, uint32_t offset, uint32_t length,
		    unsigned int access, struct lbv_spans *spans)
{
	uint8_t flags = request->wqe.flags;

	if ((flags & IBV_SEND_INLINE) == 0 &&
	    !lbv_access_local(worker, &worker->requester_grant, qp->pd, request->sge, offset,
			      length, access, spans))
		return false;
	if ((flags & (IBV_SEND_INLINE | LBV_WQE_STAGED)) != 0)
		lbv_spans_set_direct(spans, request->payload + offset, length);
	return true;
}

#endif /* LBV_TRANSPORT_REQUEST_H */
