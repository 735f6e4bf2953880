/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdlib.h>

#include "timers.h"

int
lbv_timers_init(struct lbv_timers *timers, uint32_t nb_indices)
{
	timers->count = 0;
	timers->heap = calloc(nb_indices + 1, sizeof(*timers->heap));
	timers->positions = calloc(nb_indices, sizeof(*timers->positions));
	return timers->heap != NULL && timers->positions != NULL ? 0 : -ENOMEM;
}

void
lbv_timers_fini(struct lbv_timers *timers)
{
	free(timers->heap);
	free(timers->positions);
}

static void
place(struct lbv_timers *timers, uint32_t position, struct lbv_timer timer)
{
	timers->heap[position] = timer;
	timers->positions[timer.index] = position;
}

/* Move a hole up or down to where the timer belongs. */
static void
settle(struct lbv_timers *timers, uint32_t hole, struct lbv_timer timer)
{
	const struct lbv_timer *heap = timers->heap;

	for (; hole > 1 && heap[hole / 2].deadline > timer.deadline; hole /= 2)
		place(timers, hole, heap[hole / 2]);
	for (uint32_t child = 2 * hole; child <= timers->count; child = 2 * hole) {
		if (child < timers->count && heap[child + 1].deadline < heap[child].deadline)
			child++;
		if (heap[child].deadline >= timer.deadline)
			break;
		place(timers, hole, heap[child]);
		hole = child;
	}
	place(timers, hole, timer);
}

void
lbv_timers_set(struct lbv_timers *timers, uint32_t index, uint64_t deadline)
{
	uint32_t position = timers->positions[index];

	settle(timers, position != 0 ? position : ++timers->count,
	       (struct lbv_timer){deadline, index});
}

void
lbv_timers_cancel(struct lbv_timers *timers, uint32_t index)
{
	uint32_t position = timers->positions[index];

	if (position == 0)
		return;
	timers->positions[index] = 0;
	if (position != timers->count--)
		settle(timers, position, timers->heap[timers->count + 1]);
}
