/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "switch_pvt.h"

static void
discard(struct tx_queue *queue, struct rte_mbuf **frames, uint16_t count,
	enum lbv_switch_counter cause)
{
	rte_pktmbuf_free_bulk(frames, count);
	counter_add(&queue->counters, cause, count);
}

/* Send frames down a lane that has room for them. Without a lane, they are too long. */
static inline void
send_run(struct tx_queue *queue, struct rte_ring *lane, struct rte_mbuf **frames, uint16_t count)
{
	uint64_t bytes = 0;

	if (count == 0)
		return;
	if (unlikely(lane == NULL)) {
		discard(queue, frames, count, LBV_SWITCH_TX_OVERSIZE_DROPS);
		return;
	}
	for (uint16_t i = 0; i < count; i++)
		bytes += frames[i]->pkt_len;
	rte_ring_sp_enqueue_bulk(lane, (void **)frames, count, NULL);
	counter_add(&queue->counters, LBV_SWITCH_TX_PACKETS, count);
	counter_add(&queue->counters, LBV_SWITCH_TX_BYTES, bytes);
}

/* Neighbours that take the same lane go together. The first frame without room ends the burst. */
uint16_t
lbv_switch_tx_burst(void *tx_queue, struct rte_mbuf **frames, uint16_t count)
{
	struct tx_queue *queue = tx_queue;
	uint32_t max_frame = __atomic_load_n(&queue->sw->max_frame, __ATOMIC_RELAXED);
	struct rte_ring *run_lane = NULL;
	unsigned int room = count;
	uint16_t run_start = 0;
	uint16_t taken;

	if (unlikely(!__atomic_load_n(&queue->sw->link_up, __ATOMIC_RELAXED))) {
		discard(queue, frames, count, LBV_SWITCH_TX_LINK_DOWN_DROPS);
		return count;
	}
	if (unlikely(queue->sw->links != NULL))
		return lbv_links_send(queue, frames, count, max_frame);
	for (taken = 0; taken < count; taken++, room--) {
		const struct rte_mbuf *frame = frames[taken];
		struct rte_ring *lane =
			frame->pkt_len <= max_frame ? queue->lanes[lane_of(queue, frame)] : NULL;

		if (lane != run_lane) {
			send_run(queue, run_lane, frames + run_start, taken - run_start);
			run_lane = lane;
			run_start = taken;
			room = lane != NULL ? rte_ring_free_count(lane) : count;
		}
		if (unlikely(room == 0)) {
			counter_add(&queue->counters, LBV_SWITCH_TX_RING_FULL, 1);
			break;
		}
	}
	send_run(queue, run_lane, frames + run_start, taken - run_start);
	return taken;
}
