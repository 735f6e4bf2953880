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

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/queue.h>

#include <rte_common.h>
#include <rte_rcu_qsbr.h>

struct lbv_watch {
	int fd;
	/** Called in a control turn. It may unwatch and free any watch, its own too. */
	void (*ready)(struct lbv_watch *watch);
	bool is_timer;
};

struct lbv_retirement {
	STAILQ_ENTRY(lbv_retirement) link;
	uint64_t token;
	void (*finish)(struct lbv_retirement *retirement);
};

struct lbv_control {
	/** How many were begun. Control, before each grace period; release store, acquire load. */
	uint64_t retirements __rte_cache_aligned;
	struct rte_rcu_qsbr *qsbr; /**< Worker N is reader N. Fixed. */
	bool stopping;		   /**< Anyone; sequentially consistent. */

	pthread_mutex_t lock __rte_cache_aligned; /**< Recursive. Guards the rest. */
	int epoll_fd;
	struct lbv_watch stop;	      /**< An eventfd that lbv_control_stop() writes. */
	struct lbv_watch grace_timer; /**< Runs while a grace period is awaited. */
	STAILQ_HEAD(, lbv_retirement) retiring;
	bool in_turn; /**< The turn will reap, so a retirement needs no timer. */
};

/** After a failure it can still be undone. These two need no lock. */
int lbv_control_init(struct lbv_control *control, unsigned int nb_workers);
void lbv_control_fini(struct lbv_control *control);

static inline struct lbv_control *
lbv_control_lock(struct lbv_control *control)
{
	pthread_mutex_lock(&control->lock);
	return control;
}

static inline void
lbv_control_unlock(struct lbv_control *const *control)
{
	pthread_mutex_unlock(&(*control)->lock);
}

/** Hold the control lock to the end of the block. */
#define LBV_HOLD_CONTROL(control)                     \
	struct lbv_control *const control_lock_holder \
		__attribute__((cleanup(lbv_control_unlock), unused)) = lbv_control_lock(control)

/** One turn, which returns the work done; or turns until it is stopped. They take the lock. */
unsigned int lbv_control_turn(struct lbv_control *control);
void lbv_control_loop(struct lbv_control *control);

/** Make lbv_control_loop() return, now or later. Signal-safe, and needs no lock. */
void lbv_control_stop(struct lbv_control *control);

/** Safe from any thread. */
static inline bool
lbv_control_is_stopping(const struct lbv_control *control)
{
	return __atomic_load_n(&control->stopping, __ATOMIC_SEQ_CST);
}

/** Start watching for epoll @p events, level-triggered, or change them. Safe from any thread. */
int lbv_control_watch(struct lbv_control *control, struct lbv_watch *watch, uint32_t events);
void lbv_control_unwatch(struct lbv_control *control, struct lbv_watch *watch);

/** Unwatch a descriptor and close it, unless it is -1. */
void lbv_control_close(struct lbv_control *control, struct lbv_watch *watch);

/** Watch a new timerfd, which lbv_watch_ring_in() starts. After a failure it can be closed. */
int lbv_control_watch_timer(struct lbv_control *control, struct lbv_watch *watch,
			    void (*ready)(struct lbv_watch *watch));
void lbv_watch_ring_in(const struct lbv_watch *watch, uint64_t delay_ns);

/**
 * Call @p finish, in a later turn, when no worker can hold what it could reach before now.
 * Retirements finish in order, so one of these also tells when all earlier ones are done.
 */
void lbv_retire(struct lbv_control *control, struct lbv_retirement *retirement,
		void (*finish)(struct lbv_retirement *retirement));

/** While this stays the same, a worker may keep what it has looked up across quiescent points. */
static inline uint64_t
lbv_control_retirements(const struct lbv_control *control)
{
	return __atomic_load_n(&control->retirements, __ATOMIC_ACQUIRE);
}

/** Block until all retirements have finished. Not for a control turn that serves a client. */
void lbv_retire_wait(struct lbv_control *control);

#endif /* LBV_CONTROL_CONTROL_H */
