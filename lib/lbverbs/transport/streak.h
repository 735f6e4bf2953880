/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_STREAK_H
#define LBV_TRANSPORT_STREAK_H

/**
 * @file
 * A streak: the requests that follow one just like them. These are the steps that both paths share.
 *
 * While a side is held, all that the rulebook found about states, sequence, rights, keys and PDs
 * for one request also holds for the next with the same opcode and keys. Only its ranges are new.
 * So a streak checks those, and copies. It refuses nothing: it ends before the first request that
 * differs or does not fit, which then goes through the rulebook.
 */

#include "receive.h"

/** The directly reachable part of a region, under one key. */
struct lbv_view {
	uint64_t iova;
	uint64_t size;
	uint64_t starts; /**< At how many offsets a payload can start; see lbv_view_fit(). */
	char *base;
	uint32_t key;
};

/** Empty, unless the grant gives that PD that access. */
static __rte_always_inline struct lbv_view
lbv_view_of(const struct lbv_grant *grant, const struct lbv_pd *pd, unsigned int access)
{
	const struct lbv_claim claim = {pd, grant->iova, 0, grant->entry.key, access};

	if (!lbv_grant_allows(grant, &claim))
		return (struct lbv_view){0};
	return (struct lbv_view){
		.iova = grant->iova + (grant->memory->direct.addr - grant->addr),
		.size = grant->memory->direct.length,
		.base = grant->memory->direct_base,
		.key = claim.key,
	};
}

/** Set the length of the payloads from now on. One of 0 fits nowhere. */
static __rte_always_inline void
lbv_view_fit(struct lbv_view *view, uint32_t length)
{
	view->starts = (uint64_t)length - 1 < view->size ? view->size - length + 1 : 0;
}

static __rte_always_inline bool
lbv_view_holds(const struct lbv_view *view, uint32_t key, uint64_t iova)
{
	return key == view->key && iova - view->iova < view->starts;
}

static __rte_always_inline char *
lbv_view_at(const struct lbv_view *view, uint64_t iova)
{
	return view->base + (iova - view->iova);
}

/* A WQE's opcode, flags, number of SGEs and length, for one comparison. */
static __rte_always_inline uint64_t
lbv_wqe_shape(const struct lbv_wqe *wqe)
{
	const size_t start = offsetof(struct lbv_wqe, opcode);
	uint64_t shape;

	RTE_BUILD_BUG_ON(offsetof(struct lbv_wqe, immediate) - offsetof(struct lbv_wqe, opcode) !=
			 sizeof(shape));
	memcpy(&shape, (const char *)wqe + start, sizeof(shape));
	return shape;
}

/**
 * Whether a slot holds a plain request with this opcode, of one SGE that lies in the view.
 * If so, @p buffer is its memory.
 */
static __rte_always_inline bool
lbv_streak_takes(const struct lbv_wqe *slot, enum ibv_wr_opcode opcode, uint32_t length,
		 const struct lbv_view *view, char **buffer)
{
	/* These are constants. A model with the length in it would be built in memory. */
	const struct lbv_wqe empty = {.opcode = opcode, .num_sge = 1}, one_byte = {.length = 1};
	const struct lbv_wqe mask = {.opcode = UINT8_MAX,
				     .flags = IBV_SEND_INLINE | IBV_SEND_SOLICITED,
				     .num_sge = UINT16_MAX,
				     .length = UINT32_MAX};
	const struct ibv_sge *sge = (const struct ibv_sge *)&slot[1];
	const uint64_t shape = lbv_wqe_shape(&empty) + length * lbv_wqe_shape(&one_byte);
	const uint64_t addr = LBV_READ_ONCE(sge->addr);

	if (unlikely((lbv_wqe_shape(slot) & lbv_wqe_shape(&mask)) != shape ||
		     sge->length != length || !lbv_view_holds(view, sge->lkey, addr)))
		return false;
	*buffer = lbv_view_at(view, addr);
	return true;
}

/** How many of @p count payloads may start within a @p budget of bytes, which is above 0. */
static __rte_always_inline uint32_t
lbv_streak_affords(uint32_t count, uint32_t length, int64_t budget)
{
	return (int64_t)count * length > budget ? (budget - 1) / length + 1 : count;
}

/** Take in up to @p most published requests from @p index on, and return where they end. */
static __rte_always_inline uint32_t
lbv_streak_end(struct lbv_fifo *fifo, uint32_t index, uint32_t most)
{
	while (fifo->tail - index < most && lbv_fifo_refill(fifo))
		;
	return index + RTE_MIN(fifo->tail - index, most);
}

/**
 * Copy a send into the QP's next receive, and complete that; the caller counts it. Returns false,
 * with nothing changed, unless the receive is a plain one that lies in the view.
 */
static __rte_always_inline bool
lbv_streak_receive(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_view *view,
		   const char *from, uint32_t length)
{
	struct lbv_completions *received = &worker->received;
	struct lbv_fifo *fifo = &qp->responder.fifo;
	const struct lbv_recv_wqe *wqe;
	struct ibv_sge sge;

	if (unlikely(!lbv_fifo_has(fifo, fifo->head) || received->count == LBV_BURST))
		return false;
	wqe = lbv_fifo_entry(fifo, fifo->head);
	sge = lbv_sge_read(wqe->sge);
	if (unlikely(wqe->num_sge != 1 || sge.length < length ||
		     !lbv_view_holds(view, sge.lkey, sge.addr)))
		return false;
	received->cqes[received->count++] = (struct lbv_cqe){
		.queue = qp->layout.recv.id,
		.slot = wqe->tag,
		.qp_num = qp->num,
		.byte_len = length,
		.source_qp = qp->attr.dest_qp_num,
		.opcode = IBV_WC_RECV,
	};
	lbv_fifo_pop(fifo);
	lbv_move_bytes(lbv_view_at(view, sge.addr), from, length);
	return true;
}

#endif /* LBV_TRANSPORT_STREAK_H */
