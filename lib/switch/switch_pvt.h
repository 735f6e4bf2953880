/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SWITCH_SWITCH_PVT_H
#define LBV_SWITCH_SWITCH_PVT_H

/*
 * While a switch is started, a lane leads from each transmit queue to each receive queue. A lane is
 * a ring with one producer and one consumer, so no lcore ever waits for another, even one that was
 * preempted in the middle of a burst. Its release and acquire order the frames' contents.
 *
 * With links, frames pass through those, and whoever holds their lock feeds each queue's first
 * lane.
 *
 * Fields that name no writer change only while the switch is stopped.
 */

#include <rte_ring.h>
#include <rte_spinlock.h>

#include "counters_pvt.h"
#include "frame.h"
#include "injector.h"
#include "switch.h"

struct lbv_switch {
	uint16_t port_id;
	bool check_icrc;
	struct links *links; /* Or NULL. Set before the first burst. */
	bool link_up;	     /* Written by the control thread, relaxed. */
	uint32_t max_frame;  /* Written by the control thread, relaxed. */

	rte_spinlock_t faults_lock;
	struct lbv_switch_faults faults; /* Under the lock. */
	uint32_t faults_version;	 /* Written under the lock; polled relaxed. */

	struct rx_queue *rx_queues[LBV_SWITCH_MAX_QUEUES];
	struct tx_queue *tx_queues[LBV_SWITCH_MAX_QUEUES];
};

/* A queue belongs to its lcore. */
struct rx_queue {
	struct lbv_switch *sw;
	uint16_t index;
	uint16_t lane_size;
	uint16_t lane_count;
	uint16_t next_lane; /* Where the next burst starts, so that no sender starves. */
	uint32_t faults_version;
	int socket;
	struct injector injector;
	struct rte_ring *lanes[LBV_SWITCH_MAX_QUEUES]; /* By transmit queue. Owned here. */
	struct counters counters;
};

struct tx_queue {
	const struct lbv_switch *sw;
	uint16_t index;
	uint16_t lane_count;
	struct rte_ring *lanes[LBV_SWITCH_MAX_QUEUES]; /* By receive queue. */
	struct counters counters;
};

static inline uint16_t
lane_of(const struct tx_queue *queue, const struct rte_mbuf *frame)
{
	return queue->lane_count == 1 ? 0 : lbv_frame_dest_qpn(frame, 0) % queue->lane_count;
}

/* A transmit burst into the links. */
uint16_t lbv_links_send(struct tx_queue *queue, struct rte_mbuf **frames, uint16_t count,
			uint32_t max_frame);

/* Move all frames as far as the clock allows. What happens to them counts for @p poller. */
void lbv_links_advance(struct rx_queue *poller);

/* The frames inside, for any queue. */
uint32_t lbv_links_count(const struct links *links);

void lbv_links_free(struct links *links);

#endif /* LBV_SWITCH_SWITCH_PVT_H */
