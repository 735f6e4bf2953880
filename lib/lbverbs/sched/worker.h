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

#include "transport/transport.h"
#include "wait_list.h"

/** As in struct lbv_worker_stats. */
struct lbv_worker_load {
	uint64_t busy_cycles;
	uint64_t idle_cycles;
	uint64_t bursts;
	uint64_t burst_items;
	uint64_t sleeps;
};

struct lbv_worker {
	struct lbv_engine *engine;
	struct lbv_wire_worker *wire; /**< Of the first device, or NULL. Set before it runs. */
	unsigned int id;
	uint32_t rings_seen;
	uint32_t turns;
	uint32_t last_served;	     /**< The index of the QP that had work last. */
	struct lbv_timers timers;    /**< Of the QPs that are parked. */
	struct lbv_timer *qp_timers; /**< By index. */
	/** Among the timers too. It follows the engine's alarm for moderated CQs; 0 for none. */
	struct lbv_timer cq_alarm;

	struct lbv_worker_load load; /**< Relaxed stores, for control to read. */
	uint64_t asleep_since_tsc;   /**< Likewise; 0 while awake. */
	struct lbv_transport transport;
	struct lbv_wait_list ready; /**< The QPs that it visits, in turn. */

	struct lbv_worker_load load_at_reset __rte_cache_aligned; /**< Control. */
	/** Where it first ran, or LCORE_ID_ANY. Any thread; release store, acquire load. */
	unsigned int lcore;
};

static inline uint32_t *
lbv_worker_futex(const struct lbv_worker *worker)
{
	return &worker->engine->board->rings[worker->id].value;
}

/* For the worker's own thread, while it is online. */

/** When a QP, whose requester is locked, needs a visit though nothing rings; or 0. */
uint64_t lbv_worker_deadline_of(const struct lbv_qp *qp);

/** Set the worker's cq_alarm to the engine's, if it has that job. Returns whether it changed. */
bool lbv_worker_follow_cq_alarm(struct lbv_worker *worker);

/** Make the QPs ready whose doorbells rang. Returns whether there were any, or a new deadline. */
bool lbv_doorbells_answer(struct lbv_worker *worker);

/** Go offline until a doorbell rings, or a deadline or a port needs the worker. No QP is ready. */
void lbv_sleep_until_rung(struct lbv_worker *worker);

/** Give the scheduler hints that need no privilege. A kernel that does not know one ignores it. */
void lbv_sleep_ask_for_prompt_wakeups(void);

#endif /* LBV_SCHED_WORKER_H */
