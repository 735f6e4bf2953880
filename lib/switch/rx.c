/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <roce/repeat.h>

#include "frame.h"
#include "switch_pvt.h"

#define FEED_BURST 64u

static __rte_noinline void
adopt_faults(struct rx_queue *queue)
{
	struct lbv_switch *sw = queue->sw;

	rte_spinlock_lock(&sw->faults_lock);
	lbv_injector_configure(&queue->injector, &sw->faults, queue->index);
	queue->faults_version = sw->faults_version;
	rte_spinlock_unlock(&sw->faults_lock);
}

static inline uint16_t
take_from_lanes(struct rx_queue *queue, struct rte_mbuf **frames, uint16_t count)
{
	uint16_t taken = 0;

	for (uint16_t tried = 0; tried < queue->lane_count && taken < count; tried++) {
		taken += rte_ring_sc_dequeue_burst(queue->lanes[queue->next_lane],
						   (void **)frames + taken, count - taken, NULL);
		if (++queue->next_lane == queue->lane_count)
			queue->next_lane = 0;
	}
	return taken;
}

/*
 * With a delay, take in all that has arrived, since the delay counts from then. An injector that
 * is full or only draining takes nothing, so the lanes fill up and push back on the senders.
 */
static __rte_noinline uint16_t
take_through_injector(struct rx_queue *queue, struct rte_mbuf **frames, uint16_t count)
{
	struct injector *injector = &queue->injector;
	struct rte_mbuf *arrivals[FEED_BURST];
	uint16_t room, arrived;

	while ((room = RTE_MIN(injector_room(injector), FEED_BURST)) > 0) {
		arrived = injector->enabled ? take_from_lanes(queue, arrivals, room) : 0;
		lbv_injector_feed(injector, arrivals, arrived);
		if (arrived < room || injector->delay_cycles == 0)
			break;
	}
	return lbv_injector_release(injector, frames, count);
}

static __rte_noinline bool
icrc_is_good(const struct rte_mbuf *frame, const struct lbv_roce_layout *layout)
{
	uint8_t buffer[LBV_SWITCH_MAX_MTU + LBV_SWITCH_FRAME_OVERHEAD];
	const uint8_t *data =
		rte_pktmbuf_read(frame, 0, layout->icrc_offset + LBV_ROCE_ICRC_LENGTH, buffer);

	return data != NULL && lbv_roce_icrc_is_good(data, layout);
}

/* The one extended counter that a frame belongs to. */
static __rte_noinline unsigned int
classify(const struct rte_mbuf *frame, bool check_icrc, struct lbv_roce_layout *layout)
{
	struct lbv_roce_bth bth;

	if (!lbv_frame_locate(frame, layout, &bth))
		return LBV_SWITCH_RX_NOT_ROCE;
	if (check_icrc && !icrc_is_good(frame, layout))
		return LBV_SWITCH_RX_ICRC_ERRORS;
	if (unlikely(lbv_roce_opcodes[bth.opcode].name == NULL))
		return LBV_SWITCH_RX_UNKNOWN_OPCODE;
	return LBV_SWITCH_RX_OPCODE + bth.opcode;
}

/* A frame that repeats the headers of the one before it belongs to the same counter. */
static inline void
count_kinds(struct rx_queue *queue, struct rte_mbuf **frames, uint16_t count)
{
	const bool check_icrc = queue->sw->check_icrc;
	uint16_t first, end;

	for (first = 0; first < count; first = end) {
		const uint8_t *model = rte_pktmbuf_mtod(frames[first], const uint8_t *);
		struct lbv_roce_layout layout;
		unsigned int counter = classify(frames[first], check_icrc, &layout);

		end = first + 1;
		if (counter >= LBV_SWITCH_RX_OPCODE && !check_icrc &&
		    rte_pktmbuf_is_contiguous(frames[first]))
			while (end < count &&
			       lbv_roce_repeats(rte_pktmbuf_mtod(frames[end], const uint8_t *),
						frames[end]->data_len, model, &layout))
				end++;
		counter_add(&queue->counters, counter, end - first);
	}
}

uint16_t
lbv_switch_rx_burst(void *rx_queue, struct rte_mbuf **frames, uint16_t count)
{
	struct rx_queue *queue = rx_queue;
	const struct lbv_switch *sw = queue->sw;
	uint64_t bytes = 0;

	if (unlikely(__atomic_load_n(&sw->faults_version, __ATOMIC_RELAXED) !=
		     queue->faults_version))
		adopt_faults(queue);
	if (unlikely(sw->links != NULL))
		lbv_links_advance(queue);
	if (unlikely(queue->injector.enabled || injector_count(&queue->injector) > 0))
		count = take_through_injector(queue, frames, count);
	else
		count = take_from_lanes(queue, frames, count);
	if (count == 0)
		return 0;

	for (uint16_t i = 0; i < count; i++) {
		struct rte_mbuf *frame = frames[i];

		frame->port = sw->port_id;
		frame->ol_flags &= RTE_MBUF_F_EXTERNAL | RTE_MBUF_F_INDIRECT;
		bytes += frame->pkt_len;
	}
	count_kinds(queue, frames, count);
	counter_add(&queue->counters, LBV_SWITCH_RX_PACKETS, count);
	counter_add(&queue->counters, LBV_SWITCH_RX_BYTES, bytes);
	return count;
}

uint32_t
lbv_switch_rx_count(const void *rx_queue)
{
	const struct rx_queue *queue = rx_queue;
	uint32_t count = injector_count(&queue->injector);

	/* Before the lanes, so that a frame which moves on meanwhile is not missed. */
	if (queue->sw->links != NULL)
		count += lbv_links_count(queue->sw->links);
	for (uint16_t i = 0; i < queue->lane_count; i++)
		count += rte_ring_count(queue->lanes[i]);
	return count;
}
