/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PROVIDER_PROVIDER_PVT_H
#define LBV_PROVIDER_PROVIDER_PVT_H

#include <sys/single_threaded.h>

#include "provider.h"

/* A locked instruction waits for earlier stores, which here go to lines that a worker polls. */
static inline void
provider_lock(const struct lbv_provider *provider, struct lbv_lock *lock)
{
	if (provider->single_threaded)
		return;
	if (__libc_single_threaded)
		lock->next_ticket++;
	else
		lbv_lock(lock);
}

static inline void
provider_unlock(const struct lbv_provider *provider, struct lbv_lock *lock)
{
	if (!provider->single_threaded)
		lbv_unlock(lock);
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

/* Give a line to the provider's explain hook. */
void lbv_provider_explain(struct lbv_provider *provider, uint64_t serial, const char *format, ...)
	__rte_format_printf(3, 4) __rte_cold;

/* Remove the unpolled entries of a QP, or with qp_num 0 those of a queue. The CQ is locked. */
void lbv_provider_cq_purge(struct lbv_provider_cq *cq, uint32_t qp_num, uint32_t queue_id);

#endif /* LBV_PROVIDER_PROVIDER_PVT_H */
