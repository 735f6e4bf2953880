/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_CONTROL_CONTROL_H
#define LBV_CONTROL_CONTROL_H

/**
 * @file
 * The control lcore's loop: descriptors that it watches, and things that it retires after a
 * grace period. Call everything with the control lock held, unless noted.
 */

#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/queue.h>

#include <rte_common.h>

struct lbv_device;

struct lbv_watch {
	int fd;
	/** Called in a control turn. It may unwatch and free any watch, its own too. */
	void (*ready)(struct lbv_watch *watch, uint32_t events);
};

struct lbv_retirement {
	STAILQ_ENTRY(lbv_retirement) link;
	uint64_t token;
	void (*finish)(struct lbv_retirement *retirement);
};

struct lbv_control {
	/** How many were ever begun. Control, before each grace period starts; relaxed. */
	uint64_t retirements __rte_cache_aligned;
	int epoll_fd __rte_cache_aligned;
	struct lbv_watch stop;	      /**< An eventfd that lbv_device_stop() writes. */
	struct lbv_watch grace_timer; /**< Runs while a grace period is awaited. */
	STAILQ_HEAD(, lbv_retirement) retiring;
	bool in_turn; /**< The turn will reap, so a retirement needs no timer. */
};

int lbv_control_init(struct lbv_device *device);
void lbv_control_fini(struct lbv_device *device);

/** Start watching for epoll @p events, level-triggered, or change them. Safe from any thread. */
int lbv_control_watch(struct lbv_device *device, struct lbv_watch *watch, uint32_t events);
void lbv_control_unwatch(struct lbv_device *device, struct lbv_watch *watch);

/**
 * Call @p finish, in a later turn, when no worker can hold what it could reach before now.
 * Retirements finish in order, so one of these also tells when all earlier ones are done.
 */
void lbv_retire(struct lbv_device *device, struct lbv_retirement *retirement,
		void (*finish)(struct lbv_retirement *retirement));

/** While this stays the same, a worker may keep what it has looked up across quiescent points. */
static inline uint64_t
lbv_control_retirements(const struct lbv_control *control)
{
	return __atomic_load_n(&control->retirements, __ATOMIC_RELAXED);
}

/** Block until all retirements have finished. Not for a control turn that serves a client. */
void lbv_retire_wait(struct lbv_device *device);

#endif /* LBV_CONTROL_CONTROL_H */
