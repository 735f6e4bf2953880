/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Turning send requests into WQEs, and ringing the doorbell. */

#include <inttypes.h>
#include <string.h>
#include <sys/single_threaded.h>

#include <rte_atomic.h>

#include <abi/names.h>
#include <ipc/doorbell.h>

#include "provider_pvt.h"
#include "staging.h"

#define WQE_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | IBV_SEND_INLINE)
#define SENDING_STATES (1 << IBV_QPS_RTS | 1 << IBV_QPS_SQD | 1 << IBV_QPS_SQE | 1 << IBV_QPS_ERR)

#define REFUSE_SEND(qp, wr, error, format, ...)                                              \
	(lbv_provider_explain((qp)->send.provider, 0, "QP %u wr_id %" PRIu64 " %s: " format, \
			      (qp)->qp_num, (wr)->wr_id, lbv_opcode_name((wr)->opcode),      \
			      ##__VA_ARGS__),                                                \
	 -(error))

/* The errno for more SGEs or inline bytes than a slot holds. */
static int
too_large(const struct lbv_provider_qp *qp)
{
	return qp->send.provider->like_mlx5 ? ENOMEM : EINVAL;
}

static int
check_inline(struct lbv_provider_qp *qp, const struct ibv_send_wr *wr, uint64_t length)
{
	uint32_t limit = wr->opcode == IBV_WR_ATOMIC_WRITE ? sizeof(uint64_t) : qp->send.max_inline;

	if (!lbv_opcode_rules[wr->opcode].may_inline)
		return REFUSE_SEND(qp, wr, EINVAL, "it returns data, so it cannot be inline");
	if (length > limit)
		return REFUSE_SEND(qp, wr, too_large(qp),
				   "%" PRIu64 " inline bytes exceed the limit of %u", length,
				   limit);
	return 0;
}

/* Say in the WQE how much data follows, or refuse it. */
static __rte_always_inline int
write_length(struct lbv_provider_qp *qp, const struct ibv_send_wr *wr, struct lbv_wqe *wqe,
	     bool plain)
{
	const bool is_inline = !plain && (wr->send_flags & IBV_SEND_INLINE) != 0;
	const int num_sge = plain ? 1 : wr->num_sge;
	uint64_t length = 0;

	if (!plain && unlikely((uint32_t)num_sge > qp->send.max_sge))
		return REFUSE_SEND(qp, wr, too_large(qp), "%d SGEs exceed max_send_sge %u", num_sge,
				   qp->send.max_sge);
	for (int i = 0; i < num_sge; i++)
		length += wr->sg_list[i].length;
	wqe->num_sge = is_inline ? 0 : num_sge;
	wqe->length = RTE_MIN(length, (uint64_t)UINT32_MAX);
	return is_inline ? check_inline(qp, wr, length) : 0;
}

static __rte_always_inline void
write_data(const struct ibv_send_wr *wr, void *data, bool plain)
{
	const bool is_inline = !plain && (wr->send_flags & IBV_SEND_INLINE) != 0;

	for (int i = 0; i < (plain ? 1 : wr->num_sge); i++) {
		const struct ibv_sge *sge = &wr->sg_list[i];

		if (!is_inline)
			data = mempcpy(data, sge, sizeof(*sge));
		else if (sge->length != 0)
			data = mempcpy(data, (const void *)(uintptr_t)sge->addr, sge->length);
	}
}

static int
write_bind(struct lbv_provider_qp *qp, const struct ibv_send_wr *wr, struct lbv_wqe *wqe,
	   enum ibv_mw_type type)
{
	const struct ibv_mw_bind_info *info = &wr->bind_mw.bind_info;
	const struct ibv_mw *mw = wr->bind_mw.mw;

	if (mw == NULL || (info->mr == NULL && info->length != 0))
		return REFUSE_SEND(qp, wr, EINVAL, "the window or the region is NULL");
	if (mw->type != type)
		return REFUSE_SEND(qp, wr, EINVAL,
				   "ibv_bind_mw() binds type 1 windows and a work request type 2; "
				   "this one has type %d",
				   mw->type);
	*(struct lbv_bind_operands *)&wqe[1] = (struct lbv_bind_operands){
		.addr = info->addr,
		.length = info->length,
		.window_key = mw->rkey,
		.region_key = info->mr != NULL ? info->mr->lkey : 0,
		.access = info->mw_access_flags,
		.window_type = type,
	};
	wqe->immediate = wr->bind_mw.rkey;
	return 0;
}

static int
write_datagram(struct lbv_provider_qp *qp, const struct ibv_send_wr *wr, struct lbv_wqe *wqe)
{
	struct lbv_address *address = (struct lbv_address *)&wqe[1];

	if (unlikely(wr->wr.ud.ah == NULL))
		return REFUSE_SEND(qp, wr, EINVAL, "the address handle is NULL");
	*address = container_of(wr->wr.ud.ah, struct lbv_provider_ah, verbs)->address;
	wqe->remote_key = wr->wr.ud.remote_qkey;
	wqe->remote_queue = wr->wr.ud.remote_qpn;
	write_data(wr, &address[1], false);
	return 0;
}

static int
write_atomic(const struct ibv_send_wr *wr, struct lbv_wqe *wqe)
{
	struct lbv_atomic_operands *operands = (struct lbv_atomic_operands *)&wqe[1];

	wqe->remote_addr = wr->wr.atomic.remote_addr;
	wqe->remote_key = wr->wr.atomic.rkey;
	operands->compare_add = wr->wr.atomic.compare_add;
	operands->swap = wr->wr.atomic.swap;
	write_data(wr, &operands[1], false);
	return 0;
}

static int
write_local(struct lbv_provider_qp *qp, const struct ibv_send_wr *wr, struct lbv_wqe *wqe,
	    enum ibv_mw_type window_type)
{
	wqe->flags &= ~IBV_SEND_INLINE;
	wqe->num_sge = 0;
	wqe->length = 0;
	wqe->immediate = wr->invalidate_rkey;
	return wr->opcode == IBV_WR_BIND_MW ? write_bind(qp, wr, wqe, window_type) : 0;
}

/*
 * The one encoder. For a @p plain request, a constant, all but the stores falls away. They follow
 * the mark in the order of their addresses: on Zen 4, other orders measured a quarter slower.
 */
static __rte_always_inline int
write_wqe(struct lbv_provider_qp *qp, const struct ibv_send_wr *wr, struct lbv_wqe *wqe,
	  uint32_t index, enum ibv_mw_type window_type, bool plain)
{
	const uint32_t opcode = wr->opcode;
	const uint32_t flags = (wr->send_flags & WQE_FLAGS) | qp->forced_flags;
	int ret;

	lbv_ring_mark_unpublished(wqe, index);
	wqe->opcode = opcode;
	wqe->flags = flags;
	if (!plain && unlikely(lbv_opcode_is_local(opcode)))
		return write_local(qp, wr, wqe, window_type);
	ret = write_length(qp, wr, wqe, plain);
	if (unlikely(ret < 0))
		return ret;
	wqe->immediate = wr->imm_data;
	if (!plain && qp->type == IBV_QPT_UD)
		return write_datagram(qp, wr, wqe);
	wqe->remote_addr = wr->wr.rdma.remote_addr;
	wqe->remote_key = wr->wr.rdma.rkey;
	wqe->remote_queue = wr->qp_type.xrc.remote_srqn;
	if (!plain &&
	    (opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD))
		return write_atomic(wr, wqe);
	write_data(wr, &wqe[1], plain);
	return 0;
}

static __rte_always_inline int
check_can_send(struct lbv_provider_qp *qp, const struct ibv_send_wr *wr)
{
	uint32_t state = provider_qp_state(qp);

	if (likely((SENDING_STATES >> (state & 31) & 1) != 0) ||
	    provider_is_orphaned(qp->send.provider))
		return 0;
	return REFUSE_SEND(qp, wr, EINVAL, "the QP is in %s; move it to RTS first",
			   lbv_qp_state_name(state));
}

static __rte_cold int
refuse_full(struct lbv_provider_qp *qp, const struct ibv_send_wr *wr)
{
	return REFUSE_SEND(
		qp, wr, ENOMEM,
		"all %u send slots are in use; polling a signalled completion frees them",
		qp->send.work.size);
}

/* ConnectX's provider posts any opcode that it knows, and leaves the device to fail the request. */
static __rte_cold int
add_misplaced(struct lbv_provider_qp *qp, const struct ibv_send_wr *wr, struct lbv_wqe *wqe,
	      uint32_t index)
{
	if (!qp->send.provider->like_mlx5 || !lbv_opcode_is_known(wr->opcode))
		return REFUSE_SEND(qp, wr, EINVAL, "a %s QP does not take opcode %u",
				   lbv_qp_type_name(qp->type), wr->opcode);
	if (lbv_work_ring_reserve(&qp->send.work, 1) == 0)
		return refuse_full(qp, wr);
	lbv_ring_mark_unpublished(wqe, index);
	wqe->opcode = wr->opcode;
	wqe->flags = 0;
	wqe->num_sge = 0;
	wqe->length = 0;
	qp->send.wr_ids[index & qp->send.ring.mask] = wr->wr_id;
	return 0;
}

static __rte_noinline int
add_send(struct lbv_provider_qp *qp, const struct ibv_send_wr *wr, enum ibv_mw_type window_type)
{
	struct lbv_work_queue *queue = &qp->send;
	uint32_t index = lbv_work_ring_next(&queue->work);
	struct lbv_wqe *wqe = lbv_ring_slot(&queue->ring, index);
	int ret;

	if (unlikely(!lbv_opcode_is_allowed(wr->opcode, qp->type)))
		return add_misplaced(qp, wr, wqe, index);
	if (unlikely(lbv_work_ring_reserve(&queue->work, 1) == 0))
		return refuse_full(qp, wr);
	ret = write_wqe(qp, wr, wqe, index, window_type, false);
	if (unlikely(ret < 0)) {
		lbv_work_ring_undo(&queue->work, 1);
		return ret;
	}
	queue->wr_ids[index & queue->ring.mask] = wr->wr_id;
	return 0;
}

/*
 * Add the leading requests that are plain: they have one SGE and no operands, and nothing
 * can be wrong with them. Returns the first that is left. Out of line, all it needs fits in
 * registers.
 */
static __rte_noinline struct ibv_send_wr *
add_plain_sends(struct lbv_provider_qp *qp, struct ibv_send_wr *wr)
{
	struct lbv_work_queue *queue = &qp->send;
	const struct lbv_ring ring = queue->ring;
	const uint32_t opcodes = qp->plain_opcodes;
	uint64_t *const wr_ids = queue->wr_ids;
	uint32_t index = lbv_work_ring_next(&queue->work);
	const uint32_t end = index + lbv_work_ring_reserve(&queue->work, UINT32_MAX);

	for (; wr != NULL && index != end; wr = wr->next, index++) {
		struct lbv_wqe *wqe = lbv_ring_slot(&ring, index);
		const uint32_t opcode = wr->opcode;

		if (opcode >= LBV_OPCODE_COUNT || (opcodes >> opcode & 1) == 0 ||
		    wr->num_sge != 1 || (wr->send_flags & IBV_SEND_INLINE) != 0)
			break;
		lbv_ring_prefetch_free(&ring, index + LBV_RING_LOOKAHEAD);
		write_wqe(qp, wr, wqe, index, IBV_MW_TYPE_2, true);
		wr_ids[index & ring.mask] = wr->wr_id;
	}
	lbv_work_ring_undo(&queue->work, end - index);
	return wr;
}

void
lbv_provider_ring(struct lbv_provider_qp *qp)
{
	struct lbv_provider *provider = qp->send.provider;

	lbv_doorbell_set(&provider->doorbells[qp->worker], qp->index);
	lbv_wake_worker(provider->board, qp->worker);
}

/* Pairs with the worker's fence between parking a QP and its last look at the queues. */
void
lbv_provider_ring_if_parked(struct lbv_provider_qp *qp)
{
	uint32_t parked = LBV_BELL_PARKED;

	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (__atomic_load_n(&qp->status->bell, __ATOMIC_RELAXED) != LBV_BELL_PARKED ||
	    !__atomic_compare_exchange_n(&qp->status->bell, &parked, LBV_BELL_WATCHED, false,
					 __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
		return;
	lbv_provider_ring(qp);
}

void
lbv_provider_batch_begin(struct lbv_provider_qp *qp)
{
	provider_lock(qp->send.provider, &qp->send.lock);
}

int
lbv_provider_batch_add(struct lbv_provider_qp *qp, const struct ibv_send_wr *wr)
{
	int ret = check_can_send(qp, wr);

	return ret < 0 ? ret : add_send(qp, wr, IBV_MW_TYPE_2);
}

static __rte_always_inline void
commit(struct lbv_provider_qp *qp, bool locked)
{
	struct lbv_work_queue *queue = &qp->send;
	uint32_t end = lbv_work_ring_next(&queue->work);
	bool posted;

	if (__atomic_load_n(&queue->provider->stages, __ATOMIC_RELAXED) && end != queue->published)
		lbv_staging_stage(qp, end);
	posted = provider_publish(queue);
	if (locked)
		provider_unlock(queue->provider, &queue->lock);
	rte_compiler_barrier();
	if (posted && (__atomic_load_n(&qp->status->bell, __ATOMIC_RELAXED) != LBV_BELL_POLLED ||
		       queue->provider->must_fence))
		lbv_provider_ring_if_parked(qp);
}

void
lbv_provider_batch_commit(struct lbv_provider_qp *qp)
{
	commit(qp, true);
}

void
lbv_provider_batch_abort(struct lbv_provider_qp *qp)
{
	struct lbv_work_queue *queue = &qp->send;

	lbv_work_ring_undo(&queue->work, lbv_work_ring_next(&queue->work) - queue->published);
	provider_unlock(queue->provider, &queue->lock);
}

int
lbv_provider_send(struct lbv_provider_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	/* A program with one thread cannot start another during this call. */
	const bool locked = !__libc_single_threaded;
	int ret;

	if (unlikely(wr == NULL))
		return 0;
	if (locked)
		lbv_provider_batch_begin(qp);
	ret = check_can_send(qp, wr);
	while (likely(ret == 0) && (wr = add_plain_sends(qp, wr)) != NULL) {
		ret = add_send(qp, wr, IBV_MW_TYPE_2);
		if (likely(ret == 0))
			wr = wr->next;
	}
	commit(qp, locked);
	if (unlikely(ret < 0) && bad_wr != NULL)
		*bad_wr = wr;
	return ret;
}

int
lbv_provider_bind(struct lbv_provider_qp *qp, struct ibv_mw *mw, const struct ibv_mw_bind *bind)
{
	const struct ibv_send_wr wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw = {.mw = mw, .rkey = ibv_inc_rkey(mw->rkey), .bind_info = bind->bind_info},
	};
	int ret;

	lbv_provider_batch_begin(qp);
	ret = check_can_send(qp, &wr);
	if (ret == 0)
		ret = add_send(qp, &wr, IBV_MW_TYPE_1);
	if (ret == 0)
		mw->rkey = wr.bind_mw.rkey;
	lbv_provider_batch_commit(qp);
	return ret;
}
