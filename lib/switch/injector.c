/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <limits.h>

#include <rte_cycles.h>

#include <ipc/random.h>

#include "frame.h"
#include "injector.h"

/* Counted in polls and not in time, so that a program stepped by hand sees the same order. */
#define REORDER_PATIENCE 16

/* What happens to one frame. */
struct fate {
	bool drop;
	bool duplicate;
	bool reorder;
	bool corrupt;
	uint64_t damage; /* Chooses the bit to flip. */
};

/* Every frame takes the same draws, so changing one probability moves no other fault. */
static struct fate
draw_fate(struct injector *injector)
{
	uint64_t *state = &injector->random_state;
	struct fate fate;

	fate.drop = happens(state, injector->faults.drop);
	fate.duplicate = happens(state, injector->faults.duplicate);
	fate.reorder = happens(state, injector->faults.reorder);
	fate.corrupt = happens(state, injector->faults.corrupt);
	fate.damage = next_random(state);
	return fate;
}

static struct rte_mbuf *
copy_frame(struct injector *injector, const struct rte_mbuf *frame)
{
	struct rte_mbuf *copy = rte_pktmbuf_copy(frame, injector->pool, 0, UINT32_MAX);

	if (copy == NULL)
		counter_add(injector->counters, LBV_SWITCH_RX_NO_MBUF, 1);
	return copy;
}

static bool
is_shared(const struct rte_mbuf *frame)
{
	for (const struct rte_mbuf *segment = frame; segment != NULL; segment = segment->next)
		if (!RTE_MBUF_DIRECT(segment) || rte_mbuf_refcnt_read(segment) > 1)
			return true;
	return false;
}

/* In a RoCEv2 frame, choose from the BTH to the ICRC, but for the byte that the ICRC leaves out. */
static uint32_t
choose_byte(const struct rte_mbuf *frame, uint64_t random)
{
	struct lbv_roce_layout layout;
	struct lbv_roce_bth bth;
	uint32_t choices, offset;

	if (!lbv_frame_locate(frame, &layout, &bth))
		return random % frame->pkt_len;
	choices = layout.icrc_offset + LBV_ROCE_ICRC_LENGTH - layout.bth_offset - 1;
	offset = random % choices;
	if (offset >= offsetof(struct lbv_roce_bth, dest_qpn))
		offset++;
	return layout.bth_offset + offset;
}

static void
flip_bit(struct rte_mbuf *segment, uint32_t offset, unsigned int bit)
{
	while (offset >= segment->data_len) {
		offset -= segment->data_len;
		segment = segment->next;
	}
	*rte_pktmbuf_mtod_offset(segment, uint8_t *, offset) ^= 1 << bit;
}

/* Returns the frame that goes on. Bytes that the sender can still see are never touched. */
static struct rte_mbuf *
corrupt(struct injector *injector, struct rte_mbuf *frame, uint64_t damage)
{
	if (frame->pkt_len == 0)
		return frame;
	if (is_shared(frame)) {
		struct rte_mbuf *copy = copy_frame(injector, frame);

		if (copy == NULL)
			return frame;
		rte_pktmbuf_free(frame);
		frame = copy;
	}
	flip_bit(frame, choose_byte(frame, damage / CHAR_BIT), damage % CHAR_BIT);
	counter_add(injector->counters, LBV_SWITCH_FAULT_CORRUPTIONS, 1);
	return frame;
}

static void
enter_line(struct injector *injector, struct rte_mbuf *frame, uint64_t due)
{
	injector->line[injector->tail++ & (injector->capacity - 1)] =
		(struct delayed_frame){.frame = frame, .due = due};
}

static void
let_go(struct injector *injector, uint64_t due)
{
	enter_line(injector, injector->held, due);
	injector->held = NULL;
}

/* Send a frame on, ahead of the one that is held. */
static void
pass(struct injector *injector, struct rte_mbuf *frame, uint64_t due)
{
	enter_line(injector, frame, due);
	if (injector->held != NULL) {
		let_go(injector, due);
		counter_add(injector->counters, LBV_SWITCH_FAULT_REORDERS, 1);
	}
}

static void
inject(struct injector *injector, struct rte_mbuf *frame, uint64_t due)
{
	struct fate fate = draw_fate(injector);
	struct rte_mbuf *copy;

	if (fate.drop) {
		rte_pktmbuf_free(frame);
		counter_add(injector->counters, LBV_SWITCH_FAULT_DROPS, 1);
		return;
	}
	copy = fate.duplicate ? copy_frame(injector, frame) : NULL;
	if (copy != NULL) {
		pass(injector, copy, due);
		counter_add(injector->counters, LBV_SWITCH_FAULT_DUPLICATES, 1);
	}
	if (fate.corrupt)
		frame = corrupt(injector, frame, fate.damage);
	if (fate.reorder && injector->held == NULL) {
		injector->held = frame;
		injector->patience = REORDER_PATIENCE;
	} else {
		pass(injector, frame, due);
	}
}

void
lbv_injector_feed(struct injector *injector, struct rte_mbuf **frames, uint16_t count)
{
	uint64_t due = rte_get_timer_cycles() + injector->delay_cycles;

	for (uint16_t i = 0; i < count; i++) {
		if (injector->roce_only && lbv_frame_dest_qpn(frames[i], UINT32_MAX) == UINT32_MAX)
			enter_line(injector, frames[i], due);
		else
			inject(injector, frames[i], due);
	}
	if (count == 0 && injector->held != NULL && --injector->patience == 0)
		let_go(injector, due);
}

static uint16_t
leave_line(struct injector *injector, struct rte_mbuf **frames, uint16_t count, uint64_t now)
{
	uint16_t taken = 0;

	while (taken < count && injector->head != injector->tail) {
		const struct delayed_frame *oldest =
			&injector->line[injector->head & (injector->capacity - 1)];

		if (oldest->due > now)
			break;
		frames[taken++] = oldest->frame;
		injector->head++;
	}
	return taken;
}

uint16_t
lbv_injector_release(struct injector *injector, struct rte_mbuf **frames, uint16_t count)
{
	return leave_line(injector, frames, count, rte_get_timer_cycles());
}

void
lbv_injector_purge(struct injector *injector)
{
	struct rte_mbuf *frame;

	if (injector->held != NULL)
		let_go(injector, 0);
	while (leave_line(injector, &frame, 1, UINT64_MAX) > 0)
		rte_pktmbuf_free(frame);
}

void
lbv_injector_configure(struct injector *injector, const struct lbv_switch_faults *faults,
		       uint16_t stream)
{
	uint64_t stream_state = stream;

	injector->faults = *faults;
	injector->enabled = faults->drop > 0 || faults->duplicate > 0 || faults->reorder > 0 ||
			    faults->corrupt > 0 || faults->delay_us > 0;
	injector->delay_cycles = faults->delay_us * rte_get_timer_hz() / US_PER_S;
	injector->random_state = faults->seed ^ next_random(&stream_state);
}

int
lbv_injector_init(struct injector *injector, uint32_t capacity, struct rte_mempool *pool,
		  struct counters *counters, int socket)
{
	*injector = (struct injector){
		.capacity = rte_align32pow2(capacity),
		.pool = pool,
		.counters = counters,
	};
	injector->line = rte_calloc_socket("lbv_switch_line", injector->capacity,
					   sizeof(*injector->line), 0, socket);
	return injector->line != NULL ? 0 : -ENOMEM;
}
