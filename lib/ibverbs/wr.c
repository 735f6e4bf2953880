/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The ibv_wr_*() calls. Setters may come in any order, so a request is gathered here and goes to
 * the queue when the next one begins or the batch completes.
 */

#include <string.h>

#include "strict.h"

static inline struct lbv_user_qp *
user_qp(struct ibv_qp_ex *ex)
{
	return container_of(ex, struct lbv_user_qp, ex);
}

static inline void
add_gathered(struct lbv_user_qp *qp)
{
	struct lbv_user_batch *batch = qp->batch;

	if (!batch->has_wr || batch->error != 0)
		return;
	batch->error = lbv_provider_batch_add(&qp->queues, &batch->wr);
	if (unlikely(lbv_strict_run != 0) && batch->error == 0)
		lbv_strict_posted(qp, &batch->wr);
}

static inline struct ibv_send_wr *
begin_wr(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode)
{
	struct lbv_user_qp *qp = user_qp(ex);
	struct ibv_send_wr *wr = &qp->batch->wr;

	add_gathered(qp);
	qp->batch->has_wr = true;
	wr->wr_id = ex->wr_id;
	wr->opcode = opcode;
	wr->send_flags = ex->wr_flags & (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED);
	wr->sg_list = qp->batch->sge;
	wr->num_sge = 0;
	wr->wr.ud.ah = NULL;
	return wr;
}

static inline struct ibv_send_wr *
begin_rdma(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode, uint32_t rkey, uint64_t remote_addr)
{
	struct ibv_send_wr *wr = begin_wr(ex, opcode);

	wr->wr.rdma.rkey = rkey;
	wr->wr.rdma.remote_addr = remote_addr;
	return wr;
}

static void
begin_atomic(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode, uint32_t rkey, uint64_t remote_addr,
	     uint64_t compare_add, uint64_t swap)
{
	struct ibv_send_wr *wr = begin_wr(ex, opcode);

	wr->wr.atomic.rkey = rkey;
	wr->wr.atomic.remote_addr = remote_addr;
	wr->wr.atomic.compare_add = compare_add;
	wr->wr.atomic.swap = swap;
}

static void
wr_start(struct ibv_qp_ex *ex)
{
	struct lbv_user_qp *qp = user_qp(ex);
	bool inherited = qp->object.client->inherited;

	if (likely(!inherited))
		lbv_provider_batch_begin(&qp->queues);
	qp->batch->has_wr = false;
	qp->batch->error = inherited ? -EINVAL : 0;
}

static void
wr_abort(struct ibv_qp_ex *ex)
{
	struct lbv_user_qp *qp = user_qp(ex);

	if (qp->object.client->inherited)
		return;
	lbv_strict_aborted(qp);
	lbv_provider_batch_abort(&qp->queues);
}

static int
wr_complete(struct ibv_qp_ex *ex)
{
	struct lbv_user_qp *qp = user_qp(ex);
	struct lbv_client *client = qp->object.client;
	int ret;

	add_gathered(qp);
	ret = qp->batch->error;
	if (lbv_is_testing() && ret == 0)
		ret = lbv_injected(LBV_CALL_ibv_wr_complete, qp->verbs.context, qp->verbs.qp_num);
	if (likely(ret == 0)) {
		lbv_provider_batch_commit(&qp->queues);
		return 0;
	}
	wr_abort(ex);
	return client->inherited ? lbv_as_errno(lbv_refuse_inherited(client))
				 : lbv_post_refused(client, ret);
}

static void
wr_send(struct ibv_qp_ex *ex)
{
	begin_wr(ex, IBV_WR_SEND);
}

static void
wr_send_imm(struct ibv_qp_ex *ex, __be32 immediate)
{
	begin_wr(ex, IBV_WR_SEND_WITH_IMM)->imm_data = immediate;
}

static void
wr_send_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	begin_wr(ex, IBV_WR_SEND_WITH_INV)->invalidate_rkey = rkey;
}

/* No QP takes this opcode, so the batch fails. */
static void
wr_send_tso(struct ibv_qp_ex *ex, void *header __rte_unused, uint16_t header_size __rte_unused,
	    uint16_t mss __rte_unused)
{
	begin_wr(ex, IBV_WR_TSO);
}

static void
wr_flush(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr, size_t length __rte_unused,
	 uint8_t type __rte_unused, uint8_t level __rte_unused)
{
	begin_rdma(ex, (enum ibv_wr_opcode)LBV_WR_FLUSH, rkey, remote_addr);
}

static void
wr_rdma_read(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr)
{
	begin_rdma(ex, IBV_WR_RDMA_READ, rkey, remote_addr);
}

static void
wr_rdma_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr)
{
	begin_rdma(ex, IBV_WR_RDMA_WRITE, rkey, remote_addr);
}

static void
wr_rdma_write_imm(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr, __be32 immediate)
{
	begin_rdma(ex, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, remote_addr)->imm_data = immediate;
}

static void
wr_atomic_cmp_swp(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr, uint64_t compare,
		  uint64_t swap)
{
	begin_atomic(ex, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, remote_addr, compare, swap);
}

static void
wr_atomic_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr, uint64_t add)
{
	begin_atomic(ex, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, remote_addr, add, 0);
}

static void
wr_bind_mw(struct ibv_qp_ex *ex, struct ibv_mw *mw, uint32_t rkey,
	   const struct ibv_mw_bind_info *info)
{
	struct ibv_send_wr *wr = begin_wr(ex, IBV_WR_BIND_MW);

	wr->bind_mw.mw = mw;
	wr->bind_mw.rkey = rkey;
	wr->bind_mw.bind_info = *info;
}

static void
wr_local_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	begin_wr(ex, IBV_WR_LOCAL_INV)->invalidate_rkey = rkey;
}

static void
wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t remote_qpn, uint32_t remote_qkey)
{
	struct ibv_send_wr *wr = &user_qp(ex)->batch->wr;

	wr->wr.ud.ah = ah;
	wr->wr.ud.remote_qpn = remote_qpn;
	wr->wr.ud.remote_qkey = remote_qkey;
}

static void
wr_set_xrc_srqn(struct ibv_qp_ex *ex, uint32_t remote_srqn)
{
	user_qp(ex)->batch->wr.qp_type.xrc.remote_srqn = remote_srqn;
}

static void
wr_set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t addr, uint32_t length)
{
	struct lbv_user_batch *batch = user_qp(ex)->batch;

	batch->sge[0] = (struct ibv_sge){.addr = addr, .length = length, .lkey = lkey};
	batch->wr.num_sge = 1;
}

/* The provider refuses a list or inline data that is too long before it reads any of it. */
static void
wr_set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *list)
{
	struct lbv_user_batch *batch = user_qp(ex)->batch;

	for (size_t i = 0; i < count && i < LBV_MAX_SGE; i++)
		batch->sge[i] = list[i];
	batch->wr.num_sge = (int)RTE_MIN(count, (size_t)INT32_MAX);
}

static void
wr_set_inline_data_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_data_buf *list)
{
	struct lbv_user_qp *qp = user_qp(ex);
	struct lbv_user_batch *batch = qp->batch;
	uint64_t length = 0;

	for (size_t i = 0; i < count && length <= UINT32_MAX; i++) {
		size_t piece = RTE_MIN(list[i].length, (size_t)UINT32_MAX);

		if (piece != 0 && length + piece <= batch->inline_size)
			memcpy(&batch->inline_data[length], list[i].addr, piece);
		length += piece;
	}
	wr_set_sge(ex, 0, (uintptr_t)batch->inline_data, RTE_MIN(length, (uint64_t)UINT32_MAX));
	batch->wr.send_flags |= IBV_SEND_INLINE;
}

static void
wr_set_inline_data(struct ibv_qp_ex *ex, void *addr, size_t length)
{
	const struct ibv_data_buf piece = {.addr = addr, .length = length};

	wr_set_inline_data_list(ex, 1, &piece);
}

static void
wr_atomic_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t remote_addr, const void *value)
{
	begin_rdma(ex, IBV_WR_ATOMIC_WRITE, rkey, remote_addr);
	wr_set_inline_data(ex, (void *)value, sizeof(uint64_t));
}

void
lbv_user_wr_ops(struct ibv_qp_ex *ops)
{
	ops->wr_start = wr_start;
	ops->wr_complete = wr_complete;
	ops->wr_abort = wr_abort;
	ops->wr_send = wr_send;
	ops->wr_send_imm = wr_send_imm;
	ops->wr_send_inv = wr_send_inv;
	ops->wr_send_tso = wr_send_tso;
	ops->wr_rdma_read = wr_rdma_read;
	ops->wr_rdma_write = wr_rdma_write;
	ops->wr_rdma_write_imm = wr_rdma_write_imm;
	ops->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	ops->wr_atomic_fetch_add = wr_atomic_fetch_add;
	ops->wr_atomic_write = wr_atomic_write;
	ops->wr_bind_mw = wr_bind_mw;
	ops->wr_local_inv = wr_local_inv;
	ops->wr_set_ud_addr = wr_set_ud_addr;
	ops->wr_set_xrc_srqn = wr_set_xrc_srqn;
	ops->wr_set_sge = wr_set_sge;
	ops->wr_set_sge_list = wr_set_sge_list;
	ops->wr_set_inline_data = wr_set_inline_data;
	ops->wr_set_inline_data_list = wr_set_inline_data_list;
	user_qp(ops)->newer.wr_flush = wr_flush;
}
