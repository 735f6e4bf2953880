/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Attaching the program's end to the queues that the device made, and detaching it. */

#include <linux/membarrier.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "provider_pvt.h"
#include "staging.h"

void
lbv_provider_explain(struct lbv_provider *provider, uint64_t serial, const char *format, ...)
{
	char line[LBV_REASON_SIZE];
	va_list args;

	if (provider->explain == NULL)
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	provider->explain(provider, serial, line);
}

struct lbv_wake_board *
lbv_wake_board_map(int fd)
{
	struct lbv_wake_board *board = lbv_map_shared(fd, 0, sizeof(*board));

	if (board != NULL)
		mprotect(board, offsetof(struct lbv_wake_board, rings), PROT_READ);
	return board;
}

void
lbv_wake_board_unmap(struct lbv_wake_board *board)
{
	munmap(board, sizeof(*board));
}

int
lbv_provider_attach(struct lbv_provider *provider, struct lbv_arena *arena,
		    struct lbv_wake_board *board, const struct lbv_context_layout *layout)
{
	if (layout->version != LBV_SHARED_VERSION)
		return -EPROTO;
	provider->arena = arena;
	provider->board = board;
	provider->orphaned = false;
	provider->like_mlx5 = layout->like_mlx5 != 0;
	provider->scatter_lock = LBV_PROVIDER_LOCK_INIT;
	LIST_INIT(&provider->scatter_cqs);
	provider->must_fence =
		!layout->device_fences ||
		syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED, 0, 0) != 0;
	provider->doorbells = lbv_arena_at(arena, layout->doorbells);
	if (provider->doorbells == NULL)
		return -ENOMEM;
	provider->nappers = layout->nappers != 0 ? lbv_arena_at(arena, layout->nappers) : NULL;
	provider->queues = calloc(LBV_QUEUE_IDS, sizeof(struct lbv_work_queue *));
	return provider->queues == NULL ? -ENOMEM : 0;
}

void
lbv_provider_detach(struct lbv_provider *provider)
{
	lbv_staging_stop(provider);
	free(provider->queues);
	provider->queues = NULL;
}

void
lbv_provider_orphan(struct lbv_provider *provider)
{
	__atomic_store_n(&provider->orphaned, true, __ATOMIC_RELAXED);
}

static int
attach_ring(struct lbv_provider *provider, struct lbv_ring *ring,
	    const struct lbv_ring_layout *layout)
{
	void *memory = lbv_arena_at(provider->arena, layout->offset);

	if (memory == NULL)
		return -ENOMEM;
	lbv_ring_attach(ring, memory, layout);
	return 0;
}

static int
attach_cq_memory(struct lbv_provider_cq *cq, const struct lbv_cq_layout *layout)
{
	int ret = attach_ring(cq->provider, &cq->ring, &layout->ring);

	if (ret < 0)
		return ret;
	cq->status = lbv_arena_at(cq->provider->arena, layout->status);
	cq->index = lbv_ring_released(&cq->ring);
	cq->published = cq->index;
	return 0;
}

int
lbv_provider_cq_attach(struct lbv_provider_cq *cq, struct lbv_provider *provider,
		       const struct lbv_cq_layout *layout)
{
	*cq = (struct lbv_provider_cq){.lock = LBV_PROVIDER_LOCK_INIT, .provider = provider};
	return attach_cq_memory(cq, layout);
}

void
lbv_provider_cq_suspend(struct lbv_provider_cq *cq)
{
	provider_lock_entries(cq);
}

void
lbv_provider_cq_resume(struct lbv_provider_cq *cq, const struct lbv_cq_layout *layout)
{
	if (layout != NULL)
		attach_cq_memory(cq, layout);
	provider_unlock(cq->provider, &cq->lock);
}

static int
attach_work_queue(struct lbv_work_queue *queue, struct lbv_provider *provider,
		  const struct lbv_work_queue_layout *layout)
{
	queue->lock = LBV_PROVIDER_LOCK_INIT;
	queue->provider = provider;
	if (layout->ring.slots == 0)
		return 0;
	if (attach_ring(provider, &queue->ring, &layout->ring) < 0)
		return -ENOMEM;
	queue->wr_ids = malloc(layout->ring.slots * sizeof(*queue->wr_ids));
	if (queue->wr_ids == NULL)
		return -ENOMEM;
	queue->work.reserved = lbv_ring_released(&queue->ring);
	queue->work.freed = queue->work.reserved;
	queue->published = queue->work.reserved;
	lbv_work_ring_resize(&queue->work, layout->depth);
	queue->id = layout->id;
	queue->max_sge = layout->max_sge;
	queue->max_inline = layout->max_inline;
	__atomic_store_n(&provider->queues[queue->id], queue, __ATOMIC_RELEASE);
	return 0;
}

static void
detach_work_queue(struct lbv_work_queue *queue)
{
	struct lbv_work_queue *expected = queue;

	/* The device may already have given the id to another thread's new queue. */
	if (queue->wr_ids != NULL)
		__atomic_compare_exchange_n(&queue->provider->queues[queue->id], &expected, NULL,
					    false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	free(queue->wr_ids);
	free(queue->free_tags);
	queue->wr_ids = NULL;
	queue->free_tags = NULL;
}

/* Tags never shrink: any of them may be outstanding. */
static int
grow_tags(struct lbv_work_queue *srq, uint32_t nb_tags)
{
	uint64_t *wr_ids;
	uint32_t *free_tags;

	if (nb_tags <= srq->nb_tags)
		return 0;
	wr_ids = reallocarray(srq->wr_ids, nb_tags, sizeof(*wr_ids));
	if (wr_ids == NULL)
		return -ENOMEM;
	srq->wr_ids = wr_ids;
	free_tags = reallocarray(srq->free_tags, nb_tags, sizeof(*free_tags));
	if (free_tags == NULL)
		return -ENOMEM;
	srq->free_tags = free_tags;
	while (srq->nb_tags < nb_tags)
		free_tags[srq->nb_free_tags++] = srq->nb_tags++;
	return 0;
}

int
lbv_provider_srq_attach(struct lbv_work_queue *srq, struct lbv_provider *provider,
			const struct lbv_work_queue_layout *layout)
{
	int ret;

	memset(srq, 0, sizeof(*srq));
	ret = attach_work_queue(srq, provider, layout);
	if (ret == 0)
		ret = grow_tags(srq, layout->depth);
	if (ret < 0)
		detach_work_queue(srq);
	return ret;
}

int
lbv_provider_srq_suspend(struct lbv_work_queue *srq, uint32_t depth)
{
	provider_lock(srq->provider, &srq->lock);
	if (lbv_work_ring_used(&srq->work) <= depth)
		return grow_tags(srq, rte_align32pow2(RTE_MIN(depth, (uint32_t)LBV_MAX_WR)));
	lbv_provider_explain(srq->provider, 0, "resize SRQ to %u: %u receives are outstanding",
			     depth, lbv_work_ring_used(&srq->work));
	return -EINVAL;
}

void
lbv_provider_srq_resume(struct lbv_work_queue *srq, const struct lbv_work_queue_layout *layout)
{
	if (layout != NULL) {
		attach_ring(srq->provider, &srq->ring, &layout->ring);
		srq->work.size = layout->depth;
	}
	provider_unlock(srq->provider, &srq->lock);
}

void
lbv_provider_srq_detach(struct lbv_work_queue *srq, struct lbv_provider_cq *cq)
{
	if (cq != NULL) {
		provider_lock_entries(cq);
		lbv_provider_cq_purge(cq, 0, srq->id);
		provider_unlock(cq->provider, &cq->lock);
	}
	detach_work_queue(srq);
}

static void
join_cq(struct lbv_work_queue *queue, struct lbv_provider_cq *cq)
{
	queue->cq = cq;
	if (cq == NULL)
		return;
	provider_lock(cq->provider, &cq->provider->scatter_lock);
	provider_lock(cq->provider, &cq->lock);
	if (LIST_EMPTY(&cq->queues) && provider_cq_scatters(cq))
		LIST_INSERT_HEAD(&cq->provider->scatter_cqs, cq, scatter_link);
	LIST_INSERT_HEAD(&cq->queues, queue, cq_link);
	provider_unlock(cq->provider, &cq->lock);
	provider_unlock(cq->provider, &cq->provider->scatter_lock);
}

static void
leave_cq(struct lbv_work_queue *queue)
{
	struct lbv_provider_cq *cq = queue->cq;

	if (cq == NULL)
		return;
	provider_lock(cq->provider, &cq->provider->scatter_lock);
	provider_lock(cq->provider, &cq->lock);
	LIST_REMOVE(queue, cq_link);
	if (LIST_EMPTY(&cq->queues) && provider_cq_scatters(cq))
		LIST_REMOVE(cq, scatter_link);
	provider_unlock(cq->provider, &cq->lock);
	provider_unlock(cq->provider, &cq->provider->scatter_lock);
}

static void
empty_qp_queue(struct lbv_work_queue *queue)
{
	struct lbv_provider_cq *cq = queue->cq;

	if (cq == NULL)
		return;
	provider_lock_entries(cq);
	lbv_provider_cq_purge(cq, queue->qp->qp_num, 0);
	lbv_work_ring_free(&queue->work, lbv_work_ring_used(&queue->work));
	provider_unlock(cq->provider, &cq->lock);
}

int
lbv_provider_qp_attach(struct lbv_provider_qp *qp, struct lbv_provider *provider,
		       const struct lbv_qp_layout *layout, struct lbv_provider_cq *send_cq,
		       struct lbv_provider_cq *recv_cq, bool signal_all)
{
	*qp = (struct lbv_provider_qp){
		.send.qp = qp,
		.recv.qp = qp,
		.status = lbv_arena_at(provider->arena, layout->status),
		.type = layout->qp_type,
		.qp_num = layout->qp_num,
		.index = layout->index,
		.worker = layout->worker,
		.forced_flags = signal_all ? IBV_SEND_SIGNALED : 0,
	};
	if (qp->status == NULL || attach_work_queue(&qp->send, provider, &layout->send) < 0 ||
	    attach_work_queue(&qp->recv, provider, &layout->recv) < 0) {
		detach_work_queue(&qp->send);
		return -ENOMEM;
	}
	for (unsigned int opcode = 0; opcode < LBV_OPCODE_COUNT; opcode++)
		if (lbv_opcode_is_allowed(opcode, qp->type) && !lbv_opcode_is_local(opcode) &&
		    lbv_wqe_operand_size(opcode, qp->type) == 0)
			qp->plain_opcodes |= 1U << opcode;
	join_cq(&qp->send, send_cq);
	join_cq(&qp->recv, recv_cq);
	return 0;
}

void
lbv_provider_qp_reset(struct lbv_provider_qp *qp)
{
	lbv_staging_forget_qp(qp);
	empty_qp_queue(&qp->send);
	empty_qp_queue(&qp->recv);
}

void
lbv_provider_qp_detach(struct lbv_provider_qp *qp)
{
	lbv_provider_qp_reset(qp);
	leave_cq(&qp->send);
	leave_cq(&qp->recv);
	detach_work_queue(&qp->send);
	detach_work_queue(&qp->recv);
}
