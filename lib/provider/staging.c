/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdlib.h>

#include <abi/range.h>

#include "guarded_copy.h"
#include "provider_pvt.h"
#include "staging.h"

#define REGIONS 1024
#define PIECES 4096
/* A longer payload would push many others out, and leave the cache before the worker came. */
#define LONGEST (LBV_STAGING_SIZE / 8)

struct region {
	uint32_t key; /* 0 for none. */
	uint64_t addr;
	uint64_t length;
};

/* One staged payload. Its room is free once the device has completed its request. */
struct piece {
	const struct lbv_provider_qp *qp; /* NULL once the QP is reset or gone. */
	uint32_t position;
	uint32_t end;
};

/* The area is a ring of bytes, whose counters run freely. All is under the lock. */
struct lbv_staging {
	pthread_mutex_t lock;
	char *area;
	uint32_t bytes_taken;
	uint32_t bytes_freed;
	struct lbv_work_ring in_use;
	struct piece pieces[PIECES];
	struct region regions[REGIONS]; /* A cache, by key. */
};

void
lbv_staging_start(struct lbv_provider *provider, const struct lbv_context_layout *layout)
{
	char *area = layout->staging != 0 ? lbv_arena_at(provider->arena, layout->staging) : NULL;

	provider->staging = area != NULL ? calloc(1, sizeof(*provider->staging)) : NULL;
	if (provider->staging == NULL)
		return;
	provider->staging->lock = LBV_PROVIDER_LOCK_INIT;
	provider->staging->area = area;
	lbv_work_ring_resize(&provider->staging->in_use, PIECES);
}

void
lbv_staging_stop(struct lbv_provider *provider)
{
	free(provider->staging);
	provider->staging = NULL;
}

static struct region *
region_for(struct lbv_staging *staging, uint32_t key)
{
	return &staging->regions[(key >> 8) % REGIONS];
}

void
lbv_staging_add_region(struct lbv_provider *provider, uint32_t key, const void *addr, size_t length)
{
	struct lbv_staging *staging = provider->staging;

	if (staging == NULL)
		return;
	provider_lock(provider, &staging->lock);
	*region_for(staging, key) = (struct region){key, (uintptr_t)addr, length};
	__atomic_store_n(&provider->stages, true, __ATOMIC_RELAXED);
	provider_unlock(provider, &staging->lock);
}

void
lbv_staging_remove_region(struct lbv_provider *provider, uint32_t key)
{
	struct lbv_staging *staging = provider->staging;

	if (staging == NULL)
		return;
	provider_lock(provider, &staging->lock);
	if (region_for(staging, key)->key == key)
		*region_for(staging, key) = (struct region){0};
	provider_unlock(provider, &staging->lock);
}

static bool
device_has_completed(const struct lbv_provider_qp *qp, uint32_t position)
{
	return (int32_t)(lbv_ring_released(&qp->send.ring) - position) > 0;
}

static void
reclaim(struct lbv_staging *staging)
{
	struct lbv_work_ring *in_use = &staging->in_use;

	for (; !lbv_work_ring_is_empty(in_use); lbv_work_ring_free(in_use, 1)) {
		const struct piece *piece = &staging->pieces[lbv_work_ring_oldest(in_use) % PIECES];

		if (piece->qp != NULL && !device_has_completed(piece->qp, piece->position))
			return;
		staging->bytes_freed = piece->end;
	}
	/* Starting over keeps light traffic in a few warm pages. */
	staging->bytes_taken = 0;
	staging->bytes_freed = 0;
}

static void
stage(struct lbv_staging *staging, const struct lbv_provider_qp *qp, uint32_t position,
      struct lbv_wqe *wqe)
{
	struct ibv_sge *sge = RTE_PTR_ADD(&wqe[1], lbv_wqe_operand_size(wqe->opcode, qp->type));
	const struct region *region = region_for(staging, sge->lkey);
	uint32_t size = RTE_CACHE_LINE_ROUNDUP(sge->length);
	uint32_t start = staging->bytes_taken;
	uint32_t slot = lbv_work_ring_next(&staging->in_use) % PIECES;

	if (region->key != sge->lkey ||
	    !lbv_range_covers(region->addr, region->length, sge->addr, sge->length))
		return;
	if (start % LBV_STAGING_SIZE + size > LBV_STAGING_SIZE)
		start = RTE_ALIGN_CEIL(start, LBV_STAGING_SIZE);
	if (start + size - staging->bytes_freed > LBV_STAGING_SIZE ||
	    lbv_work_ring_reserve(&staging->in_use, 1) == 0)
		return;
	if (lbv_guarded_copy(&staging->area[start % LBV_STAGING_SIZE],
			     (const void *)(uintptr_t)sge->addr,
			     sge->length) != LBV_GUARDED_COPIED) {
		lbv_work_ring_undo(&staging->in_use, 1);
		return;
	}
	staging->bytes_taken = start + size;
	staging->pieces[slot] = (struct piece){qp, position, staging->bytes_taken};
	*(uint32_t *)&sge[1] = start % LBV_STAGING_SIZE;
	wqe->flags |= LBV_WQE_STAGED;
}

static bool
carries_payload(unsigned int opcode)
{
	return opcode <= IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_SEND_WITH_INV;
}

void
lbv_staging_stage(struct lbv_provider_qp *qp, uint32_t end)
{
	struct lbv_provider *provider = qp->send.provider;
	struct lbv_staging *staging = provider->staging;

	provider_lock(provider, &staging->lock);
	reclaim(staging);
	if (qp->has_barrier && device_has_completed(qp, qp->barrier))
		qp->has_barrier = false;
	for (uint32_t position = qp->send.published; position != end; position++) {
		struct lbv_wqe *wqe = lbv_ring_slot(&qp->send.ring, position);

		/* What a read or an atomic has yet to bring in may be a later request's payload. */
		if (!carries_payload(wqe->opcode) || (wqe->flags & IBV_SEND_FENCE) != 0) {
			qp->has_barrier = true;
			qp->barrier = position;
		}
		if (!qp->has_barrier && wqe->num_sge == 1 && wqe->length - 1 < LONGEST)
			stage(staging, qp, position, wqe);
	}
	provider_unlock(provider, &staging->lock);
}

void
lbv_staging_forget_qp(struct lbv_provider_qp *qp)
{
	struct lbv_provider *provider = qp->send.provider;
	struct lbv_staging *staging = provider->staging;

	if (staging == NULL)
		return;
	provider_lock(provider, &staging->lock);
	for (uint32_t i = lbv_work_ring_oldest(&staging->in_use);
	     i != lbv_work_ring_next(&staging->in_use); i++)
		if (staging->pieces[i % PIECES].qp == qp)
			staging->pieces[i % PIECES].qp = NULL;
	provider_unlock(provider, &staging->lock);
}
