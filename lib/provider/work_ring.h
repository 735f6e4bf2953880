/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PROVIDER_WORK_RING_H
#define LBV_PROVIDER_WORK_RING_H

/**
 * @file
 * Accounting for a ring of work whose entries are reserved and freed in order.
 *
 * The counters run freely and survive wrap. One thread at a time reserves and one at a time frees;
 * the two need no common lock.
 */

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

struct lbv_work_ring {
	uint32_t size;
	uint32_t reserved; /**< The reserving thread; relaxed. */
	uint32_t freed;	   /**< The freeing thread; release store, acquire load. */
};

/** The position that the next reservation starts at. */
static inline uint32_t
lbv_work_ring_next(const struct lbv_work_ring *ring)
{
	return __atomic_load_n(&ring->reserved, __ATOMIC_RELAXED);
}

/** The position of the oldest entry in use. */
static inline uint32_t
lbv_work_ring_oldest(const struct lbv_work_ring *ring)
{
	return __atomic_load_n(&ring->freed, __ATOMIC_ACQUIRE);
}

static inline uint32_t
lbv_work_ring_used(const struct lbv_work_ring *ring)
{
	return lbv_work_ring_next(ring) - lbv_work_ring_oldest(ring);
}

static inline bool
lbv_work_ring_is_empty(const struct lbv_work_ring *ring)
{
	return lbv_work_ring_used(ring) == 0;
}

/** Whether at most half of the entries are in use, so that it is time to refill. */
static inline bool
lbv_work_ring_is_low(const struct lbv_work_ring *ring)
{
	return lbv_work_ring_used(ring) <= ring->size / 2;
}

/** Reserve up to @p wanted entries. Returns how many were reserved. */
static inline uint32_t
lbv_work_ring_reserve(struct lbv_work_ring *ring, uint32_t wanted)
{
	uint32_t room = ring->size - lbv_work_ring_used(ring);
	uint32_t count = wanted < room ? wanted : room;

	__atomic_store_n(&ring->reserved, lbv_work_ring_next(ring) + count, __ATOMIC_RELAXED);
	return count;
}

/** Take back the last @p count entries reserved. */
static inline void
lbv_work_ring_undo(struct lbv_work_ring *ring, uint32_t count)
{
	__atomic_store_n(&ring->reserved, lbv_work_ring_next(ring) - count, __ATOMIC_RELAXED);
}

/** Free the entry at @p position and all before it. */
static inline void
lbv_work_ring_free_through(struct lbv_work_ring *ring, uint32_t position)
{
	__atomic_store_n(&ring->freed, position + 1, __ATOMIC_RELEASE);
}

/** Free the @p count oldest entries. */
static inline void
lbv_work_ring_free(struct lbv_work_ring *ring, uint32_t count)
{
	lbv_work_ring_free_through(ring, lbv_work_ring_oldest(ring) + count - 1);
}

/** Set the size. A zeroed ring is empty, with size 0. Returns 0, or -EBUSY unless empty. */
static inline int
lbv_work_ring_resize(struct lbv_work_ring *ring, uint32_t size)
{
	if (!lbv_work_ring_is_empty(ring))
		return -EBUSY;
	ring->size = size;
	return 0;
}

/**
 * Call @p reap, which should free entries, until the ring is empty.
 * Returns 0, or the negative errno with which @p reap gave up.
 */
static inline int
lbv_work_ring_wait_empty(const struct lbv_work_ring *ring, int (*reap)(void *arg), void *arg)
{
	while (!lbv_work_ring_is_empty(ring)) {
		int ret = reap(arg);

		if (ret < 0)
			return ret;
	}
	return 0;
}

#endif /* LBV_PROVIDER_WORK_RING_H */
