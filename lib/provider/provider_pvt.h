/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PROVIDER_PROVIDER_PVT_H
#define LBV_PROVIDER_PROVIDER_PVT_H

#include <rte_atomic.h>

#include "provider.h"

static inline void
provider_lock(const struct lbv_provider *provider, pthread_mutex_t *lock)
{
	if (!provider->single_threaded)
		pthread_mutex_lock(lock);
}

static inline void
provider_unlock(const struct lbv_provider *provider, pthread_mutex_t *lock)
{
	if (!provider->single_threaded)
		pthread_mutex_unlock(lock);
}

/* Lock a CQ in order to take or move its entries. Other pollers then take the lock too. */
static inline void
provider_lock_entries(struct lbv_provider_cq *cq)
{
	provider_lock(cq->provider, &cq->lock);
	__atomic_store_n(&cq->next_mark, NULL, __ATOMIC_RELAXED);
	rte_atomic_thread_fence(__ATOMIC_RELEASE);
}

static inline bool
provider_is_orphaned(const struct lbv_provider *provider)
{
	return __atomic_load_n(&provider->orphaned, __ATOMIC_RELAXED);
}

static inline uint32_t
provider_qp_state(const struct lbv_provider_qp *qp)
{
	return __atomic_load_n(&qp->status->state, __ATOMIC_RELAXED);
}

/* Hand the reserved requests to the device. The queue is locked. Returns whether there were any. */
static inline bool
provider_publish(struct lbv_work_queue *queue)
{
	const uint32_t first = queue->published, end = lbv_work_ring_next(&queue->work);

	if (first == end)
		return false;
	__atomic_store_n(&queue->published, end, __ATOMIC_RELEASE);
	lbv_ring_publish(&queue->ring, first, end);
	return true;
}

/* After publishing work: ring the QP's doorbell if its worker no longer looks at it. */
void lbv_provider_ring_if_parked(struct lbv_provider_qp *qp);

/* Ring it in any case. */
void lbv_provider_ring(struct lbv_provider_qp *qp);

static inline bool
provider_cq_scatters(const struct lbv_provider_cq *cq)
{
	return cq->ring.stride == sizeof(struct lbv_scatter_cqe);
}

/* Give a line to the provider's explain hook. */
void lbv_provider_explain(struct lbv_provider *provider, uint64_t serial, const char *format, ...)
	__rte_format_printf(3, 4) __rte_cold;

/* Remove the unpolled entries of a QP, or with qp_num 0 those of a queue. The CQ is locked. */
void lbv_provider_cq_purge(struct lbv_provider_cq *cq, uint32_t qp_num, uint32_t queue_id);

#endif /* LBV_PROVIDER_PROVIDER_PVT_H */
