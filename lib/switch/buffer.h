/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SWITCH_BUFFER_H
#define LBV_SWITCH_BUFFER_H

/*
 * A FIFO of frames, bounded in bytes. It holds copies: an mbuf for each of many small frames would
 * take fifty times the memory, and a full queue would leave other links' senders without mbufs.
 * One thread at a time may use it.
 */

#include <errno.h>
#include <stdlib.h>

#include "frame.h"
#include "switch.h"

#define BUFFER_LONGEST_FRAME (LBV_SWITCH_MAX_MTU + LBV_SWITCH_FRAME_OVERHEAD)

/* With its padding it takes no more than lbv_wire_bytes() of its length. */
struct stored_frame {
	uint64_t since_ns;
	uint16_t length;
	uint8_t tx_queue;
	uint8_t rx_queue;
	uint8_t data[] __rte_aligned(8);
};

struct buffer {
	uint8_t *memory;
	uint32_t limit;
	uint32_t held; /* The sum of lbv_wire_bytes(). */
	/* Offsets in the memory. A frame is never split: from wrap, the FIFO goes on at 0. */
	uint32_t head;
	uint32_t tail;
	uint32_t wrap;
};

static inline uint32_t
stored_size(uint32_t length)
{
	return RTE_ALIGN_CEIL(sizeof(struct stored_frame) + length, sizeof(uint64_t));
}

static inline uint32_t
buffer_size(const struct buffer *buffer)
{
	return buffer->limit + stored_size(BUFFER_LONGEST_FRAME);
}

/* Not the EAL's memory, so that the pages which no queue reaches cost nothing. */
static inline int
buffer_init(struct buffer *buffer, uint32_t limit)
{
	*buffer = (struct buffer){.limit = limit};
	buffer->memory = malloc(buffer_size(buffer));
	return buffer->memory != NULL ? 0 : -ENOMEM;
}

static inline bool
buffer_has_room(const struct buffer *buffer, uint32_t length)
{
	return buffer->held + lbv_wire_bytes(length) <= buffer->limit;
}

/* Add a frame for which there is room. The caller fills in all but its length. */
static inline struct stored_frame *
buffer_push(struct buffer *buffer, uint32_t length)
{
	struct stored_frame *frame;

	if (buffer->tail + stored_size(length) > buffer_size(buffer)) {
		buffer->wrap = buffer->tail;
		buffer->tail = 0;
	}
	frame = RTE_PTR_ADD(buffer->memory, buffer->tail);
	frame->length = length;
	buffer->tail += stored_size(length);
	buffer->held += lbv_wire_bytes(length);
	return frame;
}

/* The oldest frame. There must be one. */
static inline struct stored_frame *
buffer_first(const struct buffer *buffer)
{
	return RTE_PTR_ADD(buffer->memory, buffer->head);
}

static inline void
buffer_pop(struct buffer *buffer)
{
	const uint32_t length = buffer_first(buffer)->length;

	buffer->held -= lbv_wire_bytes(length);
	buffer->head += stored_size(length);
	if (buffer->held == 0)
		buffer->head = buffer->tail = buffer->wrap = 0;
	else if (buffer->head == buffer->wrap)
		buffer->head = buffer->wrap = 0;
}

#endif /* LBV_SWITCH_BUFFER_H */
