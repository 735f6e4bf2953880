/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SCHED_WORKER_H
#define LBV_SCHED_WORKER_H

/**
 * @file
 * A worker's private state. Only the thread that runs the worker touches it, unless noted.
 *
 * Between turns a worker knows QPs only by pool index, and looks them up again, so destroying
 * one needs nothing of the worker but a grace period.
 */

#include <rte_cycles.h>

#include "timers.h"
#include "transport/transport.h"
#include "wait_list.h"

struct lbv_worker {
	struct lbv_device *device;
	unsigned int id;
	uint32_t rings_seen;
	uint32_t turns;
	uint32_t last_served;	    /**< The index of the QP that had work last. */
	struct lbv_wait_list ready; /**< The QPs that it visits, in turn. */
	struct lbv_timers timers;   /**< Of the others, which are parked. */
	struct lbv_wire_worker *wire;

	struct lbv_worker_stats stats; /**< Relaxed stores, for control to read. */
	uint64_t asleep_since_tsc;     /**< Likewise; 0 while awake. */
	struct lbv_transport transport;

	struct lbv_worker_stats stats_at_reset __rte_cache_aligned; /**< Control. */
	struct lbv_doorbell doorbell; /**< The device's own threads ring it. */
};

/** Control only. After a failure the workers can still be destroyed. */
int lbv_workers_create(struct lbv_device *device);
void lbv_workers_destroy(struct lbv_device *device);

/** Give each worker a bounce buffer, unless it has one. Control only. */
int lbv_workers_get_bounce_buffers(struct lbv_device *device);

/** Have a QP's worker visit it. Safe from any thread. */
void lbv_qp_wake(const struct lbv_qp *qp);

static inline unsigned int
lbv_worker_of(const struct lbv_device *device, uint32_t qp_num)
{
	return qp_num % device->config.workers;
}

static inline uint32_t *
lbv_worker_futex(const struct lbv_worker *worker)
{
	return &worker->device->board->rings[worker->id].value;
}

#endif /* LBV_SCHED_WORKER_H */
