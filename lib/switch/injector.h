/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SWITCH_INJECTOR_H
#define LBV_SWITCH_INJECTOR_H

/*
 * The stage of a receive queue that drops, duplicates, corrupts, reorders and delays frames.
 * It sits on the receive side because that is polled: what it holds back comes out even if
 * nothing more is sent. It belongs to the queue's lcore.
 */

#include <stdbool.h>
#include <stdint.h>

#include <rte_mbuf.h>

#include "args.h"
#include "counters_pvt.h"

struct delayed_frame {
	struct rte_mbuf *frame;
	uint64_t due; /* In timer cycles. */
};

struct injector {
	bool enabled;	/* Some fault is asked for. */
	bool roce_only; /* Other frames are only delayed. */
	struct lbv_switch_faults faults;
	uint64_t delay_cycles;
	uint64_t random_state;

	struct rte_mbuf *held; /* Waits for another frame to overtake it. */
	unsigned int patience; /* Empty polls until it goes on regardless. */

	/* The delay line, a FIFO with free-running indices. Its queue frees it. */
	struct delayed_frame *line;
	uint32_t capacity; /* A power of two. */
	uint32_t head;
	uint32_t tail;

	struct rte_mempool *pool; /* For copies. */
	struct counters *counters;
};

/* Start with no faults and room for at least @p capacity frames. Returns 0 or -ENOMEM. */
int lbv_injector_init(struct injector *injector, uint32_t capacity, struct rte_mempool *pool,
		      struct counters *counters, int socket);

/* Take on new faults. Each @p stream draws its own sequence from the seed. */
void lbv_injector_configure(struct injector *injector, const struct lbv_switch_faults *faults,
			    uint16_t stream);

/* Take over frames, at most injector_room(). No frames means that a poll found none. */
void lbv_injector_feed(struct injector *injector, struct rte_mbuf **frames, uint16_t count);

/* Hand out up to @p count frames whose time has come. */
uint16_t lbv_injector_release(struct injector *injector, struct rte_mbuf **frames, uint16_t count);

/* Free every frame inside. */
void lbv_injector_purge(struct injector *injector);

/* The number of frames inside. */
static inline uint32_t
injector_count(const struct injector *injector)
{
	return injector->tail - injector->head + (injector->held != NULL);
}

/* How many frames may be fed, given that each may become two. */
static inline uint32_t
injector_room(const struct injector *injector)
{
	return (injector->capacity - injector_count(injector)) / 2;
}

#endif /* LBV_SWITCH_INJECTOR_H */
