/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_FIFO_H
#define LBV_FIFO_H

/**
 * @file
 * The device's end of a queue: a bounded FIFO on an rte_ring that a client can scribble on.
 *
 * Geometry and indices are private. The other side's progress is read from shared memory and
 * bounded; a value that no honest client could have stored sets the corrupt flag, and reads as
 * "empty" or "full". A FIFO is used as consumer or as producer, by one thread at a time.
 */

#include <stdbool.h>
#include <stddef.h>

#include <rte_branch_prediction.h>

#include <abi/ring.h>

struct lbv_fifo {
	struct lbv_ring ring;
	uint32_t capacity;
	uint32_t head; /**< The oldest entry; a producer's is a cached lower bound. */
	uint32_t tail; /**< The end of the entries; a consumer's is a cached lower bound. */
	bool corrupt;
};

/** The bytes that a FIFO needs, as a whole number of cache lines. */
size_t lbv_fifo_size(uint32_t capacity, uint32_t stride);

/** Set up an empty FIFO in zeroed, cache-aligned memory, and fill in the layout's geometry. */
void lbv_fifo_init(struct lbv_fifo *fifo, void *memory, uint32_t capacity, uint32_t stride,
		   uint32_t first_index, struct lbv_ring_layout *layout);

/** Name the ring after its owner, as in "lbv_cq_3". */
void lbv_fifo_set_name(const struct lbv_fifo *fifo, const char *kind, uint32_t number);

/** Copy all entries to @p to, which is empty, starts at from->head, and has room for them. */
void lbv_fifo_move(struct lbv_fifo *to, const struct lbv_fifo *from);

/** Consumer: take in all that is published, and return the number of entries. */
uint32_t lbv_fifo_count(struct lbv_fifo *fifo);

/** Producer: learn what the consumer has taken, and return the number of entries. */
uint32_t lbv_fifo_count_unconsumed(struct lbv_fifo *fifo);

static inline void *
lbv_fifo_entry(const struct lbv_fifo *fifo, uint32_t index)
{
	return lbv_ring_slot(&fifo->ring, index);
}

/** Consumer: take in the next published batch. Returns false if there is none. */
static inline bool
lbv_fifo_refill(struct lbv_fifo *fifo)
{
	uint32_t count = lbv_ring_batch_at(&fifo->ring, fifo->tail);

	if (count == 0)
		return false;
	if (unlikely(fifo->tail + count - fifo->head > fifo->capacity)) {
		fifo->corrupt = true;
		return false;
	}
	if (count > 1)
		lbv_ring_prefetch_batch(&fifo->ring, fifo->tail, count);
	fifo->tail += count;
	return true;
}

/** Consumer: whether there is an entry at @p index, which lies from head to tail. */
static inline bool
lbv_fifo_has(struct lbv_fifo *fifo, uint32_t index)
{
	return likely(index != fifo->tail) || lbv_fifo_refill(fifo);
}

/** Consumer: how many entries there are from @p index on, which is likewise; @p most at most. */
static inline uint32_t
lbv_fifo_available(struct lbv_fifo *fifo, uint32_t index, uint32_t most)
{
	while (fifo->tail - index < most && lbv_fifo_refill(fifo))
		;
	return RTE_MIN(fifo->tail - index, most);
}

/** Consumer: show the entries before the head as taken, in the ring's header. */
static inline void
lbv_fifo_release(const struct lbv_fifo *fifo)
{
	lbv_ring_release(&fifo->ring, fifo->head);
}

/** Producer: how many of @p wanted entries fit. */
static inline uint32_t
lbv_fifo_reserve(struct lbv_fifo *fifo, uint32_t wanted)
{
	uint32_t room = fifo->capacity - (fifo->tail - fifo->head);

	if (room < wanted)
		room = fifo->capacity - lbv_fifo_count_unconsumed(fifo);
	return room < wanted ? room : wanted;
}

/** Producer: publish the @p count entries from the tail on, each marked as unpublished. */
static inline void
lbv_fifo_push(struct lbv_fifo *fifo, uint32_t count)
{
	lbv_ring_publish(&fifo->ring, fifo->tail, fifo->tail + count);
	fifo->tail += count;
}

#endif /* LBV_FIFO_H */
