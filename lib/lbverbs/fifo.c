/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdio.h>
#include <string.h>

#include <rte_debug.h>
#include <rte_ring.h>

#include "fifo.h"

static uint32_t
slots_for(uint32_t capacity)
{
	return rte_align32pow2(capacity + 1);
}

size_t
lbv_fifo_size(uint32_t capacity, uint32_t stride)
{
	return rte_ring_get_memsize_elem(stride, slots_for(capacity));
}

void
lbv_fifo_init(struct lbv_fifo *fifo, void *memory, uint32_t capacity, uint32_t stride,
	      uint32_t first_index, struct lbv_ring_layout *layout)
{
	struct rte_ring *ring = memory;

	layout->slots = slots_for(capacity);
	layout->stride = stride;
	*fifo = (struct lbv_fifo){.capacity = capacity, .head = first_index, .tail = first_index};
	lbv_ring_attach(&fifo->ring, memory, layout);
	RTE_VERIFY(rte_ring_init(ring, "", capacity,
				 RING_F_SP_ENQ | RING_F_SC_DEQ | RING_F_EXACT_SZ) == 0);
	ring->prod.head = first_index;
	ring->prod.tail = first_index;
	lbv_ring_release(&fifo->ring, first_index);

	/* Only just below the wrap does a zero mark lie ahead of its slot. */
	if (first_index > UINT32_MAX - 2 * layout->slots)
		for (uint32_t index = first_index; index != first_index + layout->slots; index++)
			lbv_ring_mark_unpublished(lbv_fifo_entry(fifo, index), index);
}

void
lbv_fifo_set_name(const struct lbv_fifo *fifo, const char *kind, uint32_t number)
{
	snprintf(fifo->ring.shared->name, RTE_RING_NAMESIZE, "lbv_%s_%u", kind, number);
}

void
lbv_fifo_move(struct lbv_fifo *to, const struct lbv_fifo *from)
{
	for (uint32_t index = from->head; index != from->tail; index++) {
		void *entry = lbv_fifo_entry(to, index);

		memcpy(entry, lbv_fifo_entry(from, index), to->ring.stride);
		lbv_ring_mark_unpublished(entry, index);
	}
	lbv_fifo_push(to, from->tail - from->head);
}

uint32_t
lbv_fifo_count(struct lbv_fifo *fifo)
{
	while (lbv_fifo_refill(fifo))
		;
	return fifo->tail - fifo->head;
}

uint32_t
lbv_fifo_count_unconsumed(struct lbv_fifo *fifo)
{
	uint32_t head = lbv_ring_released(&fifo->ring);

	if (head - fifo->head <= fifo->tail - fifo->head)
		fifo->head = head;
	else
		fifo->corrupt = true;
	return fifo->tail - fifo->head;
}
