/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Taking frames from the ports, getting each to its QP's worker, and when to look again. */

#include <rte_bitops.h>

#include <ipc/doorbell.h>
#include <switch/frame.h>

#include "connection.h"

#define BURSTS_PER_TURN 8
/* No driver tells of a frame or of a free descriptor, so a worker that expects one only naps. */
#define SHORTEST_NAP_NS UINT64_C(10000)
#define LONGEST_NAP_NS UINT64_C(1000000)
/* A nap is this fraction of the silence before it. */
#define NAPS_PER_SILENCE 8

static bool
is_addressed_to(const struct lbv_link_end *end, const struct rte_mbuf *frame)
{
	const struct rte_ether_hdr *header = rte_pktmbuf_mtod(frame, const struct rte_ether_hdr *);

	/* The parser will count a frame that is too short to say. */
	return frame->data_len < sizeof(*header) ||
	       rte_is_same_ether_addr(&header->dst_addr, &end->mac) ||
	       rte_is_multicast_ether_addr(&header->dst_addr);
}

/* Returns how many of the frames are left, which are the worker's own. */
static unsigned int
hand_over(struct lbv_wire_worker *worker, enum lbv_link_kind kind, struct rte_mbuf **frames,
	  unsigned int count)
{
	struct lbv_device *device = worker->device;
	unsigned int kept = 0;
	uint32_t owners = 0;

	for (unsigned int i = 0; i < count; i++) {
		/* Frames that name no QP stay where they are. */
		unsigned int owner =
			lbv_worker_of(device->engine, lbv_frame_dest_qpn(frames[i], worker->id));

		if (owner == worker->id) {
			frames[kept++] = frames[i];
		} else if (rte_ring_mp_enqueue(device->workers[owner].wire->ends[kind].inbox,
					       frames[i]) == 0) {
			owners |= RTE_BIT32(owner);
		} else {
			LBV_COUNT(worker, rx_overruns, 1);
			lbv_tx_free(worker, &frames[i], 1);
		}
	}
	for (; owners != 0; owners &= owners - 1)
		lbv_wake_worker(device->engine->board, rte_bsf32(owners));
	return kept;
}

/* Returns how many of the frames are left, each in one piece. */
static __rte_always_inline unsigned int
sift(struct lbv_wire_worker *worker, const struct lbv_link_end *end, struct rte_mbuf **frames,
     unsigned int count)
{
	struct lbv_capture *capture = worker->device->wire->capture;
	unsigned int kept = 0;

	if (unlikely(!lbv_port_is_up(&worker->device->port))) {
		rte_pktmbuf_free_bulk(frames, count);
		return 0;
	}
	LBV_COUNT(worker, rx_packets, count);
	worker->last_frame_tsc = worker->transport->now_tsc;
	for (unsigned int i = 0; i < count; i++) {
		struct rte_mbuf *frame = frames[i];

		if (unlikely(rte_pktmbuf_linearize(frame) < 0)) {
			LBV_COUNT(worker, rx_malformed, 1);
			rte_pktmbuf_free(frame);
		} else if (unlikely(!is_addressed_to(end, frame))) {
			LBV_COUNT(worker, rx_misaddressed, 1);
			rte_pktmbuf_free(frame);
		} else {
			frames[kept++] = frame;
		}
	}
	if (unlikely(capture != NULL))
		lbv_capture_write(capture, frames, kept);
	return kept;
}

static struct lbv_wire_worker *
receiver_of(const struct lbv_wire_worker *first, const struct rte_mbuf *frame)
{
	return first->siblings[lbv_switch_link_of(
		rte_pktmbuf_mtod(frame, const struct rte_ether_addr *), first->nb_siblings)];
}

/* Give each device its frames from the loopback port. */
static __rte_noinline void
share_out(struct lbv_wire_worker *first, struct rte_mbuf **frames, unsigned int count)
{
	for (unsigned int run; count != 0; frames += run, count -= run) {
		struct lbv_wire_worker *worker = receiver_of(first, frames[0]);
		struct lbv_link_end *end = &worker->ends[LBV_LINK_LOOPBACK];

		for (run = 1; run < count && receiver_of(first, frames[run]) == worker; run++)
			;
		lbv_transport_use(worker->transport, worker->device);
		lbv_deliver_burst(worker, end, frames, sift(worker, end, frames, run));
	}
	lbv_transport_use(first->transport, first->device);
}

/* Returns how many of the frames are left. */
static __rte_noinline unsigned int
drop_other_vlans(struct lbv_wire_worker *worker, uint16_t vlan, struct rte_mbuf **frames,
		 unsigned int count)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < count; i++) {
		if ((lbv_frame_tag(frames[i]) & LBV_VLAN_ID_MASK) == vlan)
			frames[kept++] = frames[i];
		else
			rte_pktmbuf_free(frames[i]);
	}
	LBV_COUNT(worker, rx_misaddressed, count - kept);
	return kept;
}

static unsigned int
poll_port(struct lbv_wire_worker *worker, struct lbv_link_end *end)
{
	const struct lbv_link *link = end->link;
	struct rte_mbuf *frames[LBV_BURST];
	unsigned int received = rte_eth_rx_burst(link->port, end->queue, frames, LBV_BURST);
	unsigned int count;

	if (lbv_end_has_faults(end))
		received = lbv_faults_pass(worker, LBV_INBOUND, frames, received, LBV_BURST);
	if (received == 0)
		return 0;
	count = end->shared ? received : sift(worker, end, frames, received);
	if (unlikely(link->vlan != 0))
		count = drop_other_vlans(worker, link->vlan, frames, count);
	if (!link->steered)
		count = hand_over(worker, link->kind, frames, count);
	if (end->shared)
		share_out(worker, frames, count);
	else
		lbv_deliver_burst(worker, end, frames, count);
	return received;
}

static unsigned int
poll_inbox(struct lbv_wire_worker *worker, struct lbv_link_end *end)
{
	struct rte_mbuf *frames[LBV_BURST];
	unsigned int count =
		rte_ring_sc_dequeue_burst(end->inbox, (void **)frames, LBV_BURST, NULL);

	if (end->shared)
		share_out(worker, frames, count);
	else if (count != 0)
		lbv_deliver_burst(worker, end, frames, count);
	return count;
}

/* Answers leave at once, so on a loopback they are back before any timer is looked at. */
static unsigned int
poll_end(struct lbv_wire_worker *worker, struct lbv_link_end *end)
{
	unsigned int work = 0;

	for (unsigned int burst = 0; burst < BURSTS_PER_TURN; burst++) {
		unsigned int count = end->polls ? poll_port(worker, end) : 0, sent;

		if (end->inbox != NULL)
			count += poll_inbox(worker, end);
		/* A socket's cost is for each message, so two full bursts' ACKs share one. */
		if (count == LBV_BURST && burst % 2 == 0 && end->link->udp != NULL) {
			work += count;
			continue;
		}
		sent = count != 0 ? lbv_tx_flush(worker, end->link->kind) : 0;
		work += count + sent;
		if (count < LBV_BURST && sent == 0)
			break;
	}
	return work;
}

unsigned int
lbv_wire_receive(struct lbv_wire_worker *worker)
{
	int64_t budget = worker->transport->byte_budget;
	unsigned int work = 0;

	lbv_transport_use(worker->transport, worker->device);
	for (int kind = 0; kind < LBV_LINKS; kind++)
		if (worker->ends[kind].link != NULL)
			work += poll_end(worker, &worker->ends[kind]);
	if (worker->ends[LBV_LINK_EXTERNAL].link != NULL) {
		lbv_paths_tend(worker);
		lbv_tx_tend_port(worker);
	}
	while (unlikely(worker->overdue.count != 0))
		lbv_wait_list_add(worker->ready, lbv_wait_list_take(&worker->overdue));
	/* Peers' reads, the waiters and the ready set have a budget each, so none starves. */
	if (worker->waiting.count != 0 || worker->nb_siblings > 1) {
		worker->transport->byte_budget = budget;
		work += lbv_tx_serve_waiters(worker);
	}
	worker->transport->byte_budget = budget;
	return work;
}

static bool
holds_frames(const struct lbv_link_end *end)
{
	if (end->link == NULL)
		return false;
	return end->nb_outgoing != 0 || (end->inbox != NULL && !rte_ring_empty(end->inbox)) ||
	       (end->link->kind == LBV_LINK_LOOPBACK && end->polls &&
		lbv_link_holds_frames(end->link, end->queue));
}

/* A socket can wake the worker. Any other external port must be polled. */
static bool
must_poll(const struct lbv_wire_worker *worker, const struct lbv_link_end *end)
{
	if (!end->polls)
		return false;
	return end->link->udp == NULL || lbv_udp_port_holds_frames(end->link->udp) ||
	       !lbv_waker_arm(&end->link->waker, lbv_udp_port_fd(end->link->udp),
			      worker->device->engine->board, worker->id);
}

static bool
expects_frames(const struct lbv_wire_worker *worker)
{
	const struct lbv_link_end *ends = worker->ends;

	return must_poll(worker, &ends[LBV_LINK_EXTERNAL]) || worker->waiting.count != 0 ||
	       worker->resolving.count != 0 || worker->overdue.count != 0 ||
	       holds_frames(&ends[LBV_LINK_LOOPBACK]) || holds_frames(&ends[LBV_LINK_EXTERNAL]) ||
	       lbv_faults_hold_frames(worker);
}

uint64_t
lbv_wire_longest_sleep_ns(struct lbv_wire_worker *first)
{
	uint64_t last_frame_tsc = 0, silence_us;
	bool naps = false;

	for (unsigned int i = 0; i < first->nb_siblings; i++) {
		naps |= expects_frames(first->siblings[i]);
		last_frame_tsc = RTE_MAX(last_frame_tsc, first->siblings[i]->last_frame_tsc);
	}
	if (!naps)
		return UINT64_MAX;
	silence_us = (first->transport->now_tsc - last_frame_tsc) / (rte_get_tsc_hz() / US_PER_S);
	return RTE_MIN(SHORTEST_NAP_NS + silence_us * 1000 / NAPS_PER_SILENCE, LONGEST_NAP_NS);
}
