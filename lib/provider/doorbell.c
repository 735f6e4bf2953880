/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Telling a worker of work that it would not look for. */

#include <rte_atomic.h>

#include <ipc/doorbell.h>

#include "provider_pvt.h"

/* Pairs with the worker's fence between parking a QP and its last look at the queues. */
void
lbv_provider_ring_if_parked(struct lbv_provider_qp *qp)
{
	struct lbv_provider *provider = qp->send.provider;
	uint32_t parked = LBV_BELL_PARKED;

	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (__atomic_load_n(&qp->status->bell, __ATOMIC_RELAXED) != LBV_BELL_PARKED ||
	    !__atomic_compare_exchange_n(&qp->status->bell, &parked, LBV_BELL_WATCHED, false,
					 __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
		return;
	lbv_doorbell_set(&provider->doorbells[qp->worker], qp->index);
	lbv_wake_worker(provider->board, qp->worker);
}
