/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_ENGINE_H
#define LBV_OBJECT_ENGINE_H

/**
 * @file
 * The engine: what a process has once, however many devices it plays. Control writes it, under the
 * control lock, unless a field says otherwise; what workers read without a note is fixed before
 * they start.
 */

#include <abi/shared.h>
#include <ipc/lock.h>

#include "control/control.h"
#include "lbv_device.h"
#include "object.h"
#include "timers.h"

/* The pools are the engine's. lbv_device_share() divides those that a device advertises. */
#define LBV_MAX_CONTEXT 1024
#define LBV_MAX_PD 65536
#define LBV_MAX_AH 65536
#define LBV_MAX_CQ 32768
#define LBV_MAX_MR 327680
#define LBV_MAX_MW 65536
#define LBV_MAX_DM 65536
#define LBV_MAX_CHANNEL 8192
#define LBV_MAX_XRCD 8192
#define LBV_MAX_XRC_TARGET 65536

_Static_assert(LBV_OWN_SLOTS >= 2 * LBV_MAX_DEVICES, "a device has its own context, and QP1's");

#define LBV_CONTEXT_WORDS ((LBV_MAX_CONTEXT + LBV_OWN_SLOTS + 63) / 64)

/** The timers of the CQs that hold an event back. */
struct lbv_cq_timers {
	struct lbv_lock lock; /**< Taken after a CQ's. */
	struct lbv_timers timers;
	/**
	 * When LBV_CQ_TIMER_WORKER must look at them, or 0. Stored under the lock, and that worker
	 * is woken if it comes sooner; sequentially consistent.
	 */
	uint64_t alarm_ns;
} __rte_cache_aligned;

#define LBV_CQ_TIMER_WORKER 0

struct lbv_engine {
	unsigned int nb_workers;
	enum lbv_idle_policy idle;
	struct lbv_clock clock;
	struct lbv_worker *workers;
	struct lbv_doorbell *doorbells; /**< By worker, for the engine's own threads to ring. */
	struct lbv_wake_board *board;
	int board_fd;
	bool can_fence_clients; /**< Whether membarrier(2) works here. */
	unsigned int nb_devices;
	struct lbv_device *devices[LBV_MAX_DEVICES];
	/** A bit for each published context's index. Control; release store, acquire load. */
	uint64_t live_contexts[LBV_CONTEXT_WORDS];
	struct lbv_pool pools[LBV_OBJECT_TYPES] __rte_cache_aligned;
	struct lbv_cq_timers cq_timers;

	struct lbv_control control;
	struct lbv_cm *cm;	   /**< NULL until the connection manager is needed. */
	struct lbv_server *server; /**< NULL unless it listens for clients. */
	uint32_t nb_mappings;	   /**< Of clients' memory. */
	struct lbv_injector *injector;
	struct lbv_strict *strict;
	uint32_t nb_strict_processes; /**< Those that have a watched region. */
	uint64_t start_ns;	      /**< On its clock. Fixed. */
	/** Among the process's engines. Telemetry writes both, under its own lock. */
	uint64_t number;
	TAILQ_ENTRY(lbv_engine) link;
};

/** The worker that runs a QP's requester. It follows from the number, so a port can steer. */
static inline unsigned int
lbv_worker_of(const struct lbv_engine *engine, uint32_t qp_num)
{
	return qp_num % engine->nb_workers;
}

#endif /* LBV_OBJECT_ENGINE_H */
