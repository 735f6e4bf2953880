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

#include "mem/copy.h"
#include "object/mr.h"
#include "object/qp.h"
#include "timers.h"

/** The most requests that a QP sends in one visit. */
#define LBV_BURST 64

/** The QPs that the worker polls, in turn. */
struct lbv_ready_set {
	uint32_t *queue;
	bool *member; /**< By QP index. */
	uint32_t head;
	uint32_t tail;
};

/** One QP's completions for one CQ, gathered so that the CQ's lock is taken once. */
struct lbv_completions {
	struct lbv_qp *qp; /**< Whose side is held; NULL if none is. */
	struct lbv_cq *cq;
	uint32_t count;
	bool solicited;
	struct lbv_cqe cqes[LBV_BURST];
};

struct lbv_worker {
	struct lbv_device *device;
	unsigned int id;
	struct lbv_copier copier;

	/* These last for one turn. */
	uint64_t turn_tsc;
	uint64_t turn_ns; /**< 0 until it is needed. */
	int64_t byte_budget;
	const struct lbv_grant *requester_grant; /**< The region that each role used last. */
	const struct lbv_grant *responder_grant;
	struct lbv_mw *locked_window;
	uint64_t counted_messages; /**< How much of the held send side is in the counters. */
	uint64_t counted_bytes;
	uint32_t head_at_entry;
	uint64_t drop_serial; /**< The error log's entry for the last segment dropped. */
	bool must_fence_posters;

	uint32_t rings_seen;
	uint32_t turns;
	uint32_t last_served; /**< The index of the QP that had work last. */
	struct lbv_ready_set ready;
	struct lbv_timers timers;
	struct lbv_wire_worker *wire;

	struct lbv_worker_stats stats; /**< Relaxed stores, for control to read. */
	uint64_t asleep_since_tsc;     /**< Likewise; 0 while awake. */
	struct lbv_completions sent;
	struct lbv_completions received;
	char reason[LBV_REASON_SIZE]; /**< Why the last check failed. */

	struct lbv_worker_stats stats_at_reset __rte_cache_aligned; /**< Control. */
	struct lbv_doorbell doorbell; /**< The device's own threads ring it. */
};

/** Add to one of the worker's counters. */
#define LBV_COUNT(worker, name, amount) lbv_counter_add(&(worker)->stats.counters.name, amount)

static inline void
lbv_counter_add(uint64_t *counter, uint64_t amount)
{
	__atomic_store_n(counter, *counter + amount, __ATOMIC_RELAXED);
}

/** Control only. After a failure the workers can still be destroyed. */
int lbv_workers_create(struct lbv_device *device);
void lbv_workers_destroy(struct lbv_device *device);

/** Give each worker a bounce buffer, unless it has one. Control only. */
int lbv_workers_get_bounce_buffers(struct lbv_device *device);

/** Have a QP's worker visit it. Safe from any thread. */
void lbv_qp_wake(const struct lbv_qp *qp);

/** Likewise for the worker's own QP, by pool index, and cheaper. */
void lbv_worker_activate(struct lbv_worker *worker, uint32_t qp_index);

static inline unsigned int
lbv_worker_of(const struct lbv_device *device, uint32_t qp_num)
{
	return qp_num % device->config.workers;
}

/** The device's time, read at most once a turn. */
static inline uint64_t
lbv_worker_now(struct lbv_worker *worker)
{
	if (worker->turn_ns == 0)
		worker->turn_ns = lbv_device_time_ns(worker->device);
	return worker->turn_ns;
}

#endif /* LBV_SCHED_WORKER_H */
