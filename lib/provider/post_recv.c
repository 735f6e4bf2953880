/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Turning receive requests into WQEs. */

#include <inttypes.h>

#include <rte_atomic.h>

#include <abi/names.h>

#include "provider_pvt.h"

#define REFUSE_RECV(queue, wr, error, format, ...)                                           \
	(lbv_provider_explain((queue)->provider, 0, "%s %u wr_id %" PRIu64 " RECV: " format, \
			      (queue)->qp != NULL ? "QP" : "SRQ",                            \
			      (queue)->qp != NULL ? (queue)->qp->qp_num                      \
						  : lbv_srq_num_of_queue((queue)->id),       \
			      (wr)->wr_id, ##__VA_ARGS__),                                   \
	 -(error))

static __rte_always_inline int
add_recv(struct lbv_work_queue *queue, const struct ibv_recv_wr *wr)
{
	uint32_t index = lbv_work_ring_next(&queue->work);
	struct lbv_recv_wqe *wqe = lbv_ring_slot(&queue->ring, index);

	if (unlikely((uint32_t)wr->num_sge > queue->max_sge))
		return REFUSE_RECV(queue, wr, EINVAL, "%d SGEs exceed the queue's %u", wr->num_sge,
				   queue->max_sge);
	if (unlikely(lbv_work_ring_reserve(&queue->work, 1) == 0))
		return REFUSE_RECV(
			queue, wr, ENOMEM,
			"all %u receive slots are in use; polling their completions frees them",
			queue->work.size);
	lbv_ring_prefetch_free(&queue->ring, index + LBV_RING_LOOKAHEAD);
	lbv_ring_mark_unpublished(wqe, index);
	if (queue->qp != NULL) {
		wqe->tag = index;
		queue->wr_ids[index & queue->ring.mask] = wr->wr_id;
	} else {
		uint32_t tag = queue->free_tags[--queue->nb_free_tags];

		wqe->tag = tag;
		queue->wr_ids[tag] = wr->wr_id;
	}
	wqe->num_sge = wr->num_sge;
	if (likely(wr->num_sge == 1))
		wqe->sge[0] = wr->sg_list[0];
	else
		for (int i = 0; i < wr->num_sge; i++)
			wqe->sge[i] = wr->sg_list[i];
	return 0;
}

static __rte_always_inline int
post_recv_chain(struct lbv_work_queue *queue, struct ibv_recv_wr **wr)
{
	int ret = 0;

	provider_lock(queue->provider, &queue->lock);
	for (; *wr != NULL; *wr = (*wr)->next) {
		ret = add_recv(queue, *wr);
		if (unlikely(ret < 0))
			break;
	}
	provider_publish(queue);
	provider_unlock(queue->provider, &queue->lock);
	return ret;
}

int
lbv_provider_recv(struct lbv_provider_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct lbv_work_queue *queue = &qp->recv;
	int ret;

	if (unlikely(wr == NULL))
		return 0;
	if (unlikely(queue->wr_ids == NULL))
		ret = REFUSE_RECV(queue, wr, EINVAL, "the QP has no receive queue of its own");
	else if (unlikely(provider_qp_state(qp) == IBV_QPS_RESET) &&
		 !provider_is_orphaned(queue->provider))
		ret = REFUSE_RECV(queue, wr, EINVAL, "the QP is in RESET; move it to INIT first");
	else
		ret = post_recv_chain(queue, &wr);
	if (unlikely(ret < 0) && bad_wr != NULL)
		*bad_wr = wr;

	/*
	 * Receives need a worker only to be flushed. It fences this process once the state is ERR.
	 */
	if (unlikely(queue->provider->must_fence))
		rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	rte_compiler_barrier();
	if (unlikely(provider_qp_state(qp) == IBV_QPS_ERR))
		lbv_provider_ring_if_parked(qp);
	return ret;
}

int
lbv_provider_srq_recv(struct lbv_work_queue *srq, struct ibv_recv_wr *wr,
		      struct ibv_recv_wr **bad_wr)
{
	int ret = post_recv_chain(srq, &wr);

	if (unlikely(ret < 0) && bad_wr != NULL)
		*bad_wr = wr;
	return ret;
}
