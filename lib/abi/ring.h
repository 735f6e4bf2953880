/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ABI_RING_H
#define LBV_ABI_RING_H

/**
 * @file
 * One side's private state of a single-producer, single-consumer rte_ring in shared memory.
 *
 * rte_ring's own calls trust the shared header, so each side keeps the geometry and its index
 * here. Each keeps its head and tail in the header true, so DPDK's calls can count and dump a
 * ring, and drain it once its consumer has stopped.
 *
 * Every slot starts with a 32-bit mark. The producer fills slots, each marked with its own
 * index, then publishes the batch by storing its new tail in the first slot's mark. So the
 * consumer learns of work from the cache line that holds the work. A mark counts only if it lies
 * within one lap ahead of its slot: marks of earlier laps read as "empty", and no mark can make
 * the consumer leave the ring.
 */

#include <stdint.h>

#include <rte_prefetch.h>
#include <rte_ring_core.h>

/** Where a ring lies in its context's arena. */
struct lbv_ring_layout {
	uint64_t offset;
	uint32_t slots;	 /**< A power of two; 0 if there is no ring. */
	uint32_t stride; /**< Bytes in a slot. */
};

struct lbv_ring {
	struct rte_ring *shared;
	uint32_t mask;
	uint32_t stride;
};

static inline void
lbv_ring_attach(struct lbv_ring *ring, void *memory, const struct lbv_ring_layout *layout)
{
	ring->shared = memory;
	ring->mask = layout->slots - 1;
	ring->stride = layout->stride;
}

static inline void *
lbv_ring_slot(const struct lbv_ring *ring, uint32_t index)
{
	return (char *)&ring->shared[1] + (size_t)(index & ring->mask) * ring->stride;
}

/** The slot after @p slot. */
static inline const void *
lbv_ring_next(const struct lbv_ring *ring, const void *slot)
{
	if (__builtin_expect(slot == lbv_ring_slot(ring, ring->mask), 0))
		return lbv_ring_slot(ring, 0);
	return (const char *)slot + ring->stride;
}

/** How many slots ahead a producer prefetches. */
#define LBV_RING_LOOKAHEAD 32

/** Producer: start taking a slot's line back from the consumer, so that stores will not wait. */
static inline void
lbv_ring_prefetch_free(const struct lbv_ring *ring, uint32_t index)
{
	const char *slot = lbv_ring_slot(ring, index);

#ifdef RTE_ARCH_X86
	/* DPDK's baseline flags make the compiler use a read prefetch instead. */
	__asm__("prefetchw %0" : : "m"(*slot));
#else
	__builtin_prefetch(slot, 1);
#endif
}

/** Producer: mark the slot at @p index as written but not yet published. */
static inline void
lbv_ring_mark_unpublished(void *slot, uint32_t index)
{
	__atomic_store_n((uint32_t *)slot, index, __ATOMIC_RELAXED);
}

/** Producer: hand over the slots from @p first up to @p end. */
static inline void
lbv_ring_publish(const struct lbv_ring *ring, uint32_t first, uint32_t end)
{
	__atomic_store_n((uint32_t *)lbv_ring_slot(ring, first), end, __ATOMIC_RELEASE);
	__atomic_store_n(&ring->shared->prod.head, end, __ATOMIC_RELAXED);
	__atomic_store_n(&ring->shared->prod.tail, end, __ATOMIC_RELEASE);
}

/** Consumer: the size of the batch that starts at @p index, or 0 if none does yet. */
static inline uint32_t
lbv_ring_batch_at(const struct lbv_ring *ring, uint32_t index)
{
	uint32_t *mark = lbv_ring_slot(ring, index);
	uint32_t count = __atomic_load_n(mark, __ATOMIC_ACQUIRE) - index;

	return count <= ring->mask ? count : 0;
}

/** Consumer: give the slots before @p index back to the producer. */
static inline void
lbv_ring_release(const struct lbv_ring *ring, uint32_t index)
{
	__atomic_store_n(&ring->shared->cons.head, index, __ATOMIC_RELAXED);
	__atomic_store_n(&ring->shared->cons.tail, index, __ATOMIC_RELEASE);
}

/** Producer: the index that the consumer last released. The caller must bound it. */
static inline uint32_t
lbv_ring_released(const struct lbv_ring *ring)
{
	return __atomic_load_n(&ring->shared->cons.tail, __ATOMIC_ACQUIRE);
}

/** Consumer: start fetching the batch at @p index, whose first slot is here, up to any wrap. */
static inline void
lbv_ring_prefetch_batch(const struct lbv_ring *ring, uint32_t index, uint32_t count)
{
	const size_t step = RTE_MAX(ring->stride, (uint32_t)RTE_CACHE_LINE_SIZE), most = 32;
	const size_t bytes = (size_t)RTE_MIN(count, (~index & ring->mask) + 1) * ring->stride;
	const char *first = lbv_ring_slot(ring, index), *end = first + RTE_MIN(bytes, most * step);

	for (const char *line = first + step; line < end; line += step)
		rte_prefetch0(line);
}

#endif /* LBV_ABI_RING_H */
