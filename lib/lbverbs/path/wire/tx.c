/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <rte_bitops.h>

#include <ipc/doorbell.h>

#include "tx.h"

/* A port that takes nothing for this long has lost its link. Its frames are lost, as on a cable. */
#define STUCK_NS (20 * 1000 * 1000)

void
lbv_tx_wait(struct lbv_wire_worker *worker, const struct lbv_qp *qp)
{
	if (lbv_wait_list_add(&worker->waiting, lbv_object_handle(&qp->object)))
		LBV_COUNT(worker, tx_waits, 1);
}

bool
lbv_tx_take(struct lbv_wire_worker *worker, const struct lbv_qp *qp, struct rte_mbuf **frames,
	    uint32_t count)
{
	if (likely(lbv_tx_room(worker, qp, count) == count &&
		   lbv_descriptors_take(&worker->data, frames, count)))
		return true;
	if (!worker->paced || !lbv_congestion_hold(worker, qp))
		lbv_tx_wait(worker, qp);
	return false;
}

/* Free the leading mbufs, of one segment each, that are from this pool. Returns how many. */
static uint32_t
return_descriptors(struct lbv_descriptors *descriptors, struct rte_mbuf **frames, uint32_t count)
{
	struct rte_mempool *pool = descriptors->pool;
	uint32_t leading, unused = 0;

	for (leading = 0;
	     leading < count && frames[leading] != NULL && frames[leading]->pool == pool; leading++)
		if (likely(rte_pktmbuf_prefree_seg(frames[leading]) != NULL))
			frames[unused++] = frames[leading];
	if (unused != 0)
		rte_mempool_generic_put(pool, (void **)frames, unused, descriptors->cache);
	return leading;
}

void
lbv_tx_free(struct lbv_wire_worker *worker, struct rte_mbuf **frames, uint32_t count)
{
	while (count != 0) {
		const struct rte_mempool *pool = frames[0] != NULL ? frames[0]->pool : NULL;
		struct lbv_descriptors *own =
			pool == worker->data.pool ? &worker->data : &worker->signals;
		uint32_t freed = 1;

		if (pool == own->pool)
			freed = return_descriptors(own, frames, count);
		else
			rte_pktmbuf_free(frames[0]);
		frames += freed;
		count -= freed;
	}
}

void
lbv_tx_fill_and_seal(struct rte_mbuf **frames, const struct lbv_span *payloads, uint64_t from,
		     uint32_t length)
{
	for (const uint64_t end = from + length; from != end; from += payloads++->length) {
		struct rte_mbuf *frame = *frames++;

		lbv_roce_fill_and_seal(rte_pktmbuf_mtod(frame, void *),
				       (void *)(uintptr_t)payloads->addr,
				       (const void *)(uintptr_t)from, payloads->length);
		frame->packet_type = LBV_SEALED;
	}
}

void
lbv_tx_send_plain(struct lbv_link_end *end, struct rte_mbuf *frame, uint32_t length)
{
	lbv_tx_set_length(frame, length);
	frame->packet_type = LBV_SEALED;
	end->outbox[end->nb_outgoing++] = frame;
}

void
lbv_tx_send(struct lbv_wire_worker *worker, const struct lbv_path *path, struct rte_mbuf **frames,
	    uint32_t count)
{
	struct lbv_link_end *end = path->end;

	if (unlikely(end == NULL)) {
		LBV_COUNT(worker, tx_drops, count);
		lbv_tx_free(worker, frames, count);
		return;
	}
	end->receivers |= path->receiver;
	for (uint32_t i = 0; i < count; i++)
		end->outbox[end->nb_outgoing + i] = frames[i];
	end->nb_outgoing += count;
	if (unlikely(path->flow != NULL))
		lbv_congestion_sent(worker, path->flow, frames, count);
}

static bool
can_send(const struct lbv_wire_worker *worker)
{
	return worker->transport->byte_budget > 0 &&
	       lbv_descriptors_available(&worker->data, 1) != 0;
}

static unsigned int
serve_waiters(struct lbv_wire_worker *worker)
{
	unsigned int work = 0;

	lbv_transport_use(worker->transport, worker->device);
	for (uint32_t left = worker->waiting.count;
	     left != 0 && can_send(worker) &&
	     (!worker->paced || lbv_congestion_link_room(worker) != 0);
	     left--) {
		uint32_t index = lbv_wait_list_take(&worker->waiting);
		struct lbv_qp *qp = lbv_qp_at(worker->device->engine, index);

		if (qp == NULL || qp->worker != worker->id || qp->object.device != worker->device)
			continue;
		worker->woken = qp;
		lbv_requester_lock(worker->transport, qp);
		if (lbv_wire_carries(qp))
			work += lbv_wire_send(worker, qp);
		lbv_requester_unlock(worker->transport, qp);
		worker->woken = NULL;
		/* A visit looks after its deadline and state, and what is left to send. */
		lbv_wait_list_add(worker->ready, index);
	}
	return work;
}

unsigned int
lbv_tx_serve_waiters(struct lbv_wire_worker *first)
{
	unsigned int work = 0;

	for (unsigned int left = first->nb_siblings; left != 0 && can_send(first); left--) {
		if (++first->last_served >= first->nb_siblings)
			first->last_served = 0;
		if (first->siblings[first->last_served]->waiting.count != 0)
			work += serve_waiters(first->siblings[first->last_served]);
	}
	return work;
}

/* A loopback's frames meet their faults, and are captured, as they arrive. */
static __rte_noinline void
pass_outbound(struct lbv_wire_worker *worker, struct lbv_link_end *end)
{
	struct lbv_capture *capture = worker->device->wire->capture;
	struct rte_mbuf **frames = end->outbox + end->nb_sealed;
	uint32_t count = end->nb_outgoing - end->nb_sealed;

	if (lbv_end_has_faults(end)) {
		/* Beyond the backlog, the outbox has room only for the descriptors. */
		const uint32_t used = RTE_MIN(end->nb_sealed, (uint32_t)LBV_HOST_BACKLOG);

		count = lbv_faults_pass(worker, LBV_OUTBOUND, frames, count,
					LBV_HOST_BACKLOG - used);
		end->nb_outgoing = end->nb_sealed + count;
	}
	if (unlikely(capture != NULL) && count != 0)
		lbv_capture_write(capture, frames, count);
}

static inline void
seal_new_frames(const struct lbv_link_end *end)
{
	struct rte_mbuf **last = end->outbox + end->nb_outgoing;

	for (struct rte_mbuf **frame = end->outbox + end->nb_sealed; frame != last; frame++)
		if (likely((*frame)->packet_type != LBV_SEALED))
			lbv_roce_seal(rte_pktmbuf_mtod(*frame, void *), (*frame)->data_len);
}

static inline bool
shares_queue(const struct lbv_wire_worker *worker, const struct lbv_link *link)
{
	return link->nb_queues < worker->device->engine->nb_workers;
}

static void
reclaim_descriptors(const struct lbv_wire_worker *worker, const struct lbv_link_end *end)
{
	const bool shared = shares_queue(worker, end->link);

	if (shared)
		lbv_lock(&end->link->tx_locks[end->queue]);
	rte_eth_tx_done_cleanup(end->link->port, end->queue, 0);
	if (shared)
		lbv_unlock(&end->link->tx_locks[end->queue]);
}

void
lbv_tx_tend_port(struct lbv_wire_worker *worker)
{
	const struct lbv_link_end *end = &worker->ends[LBV_LINK_EXTERNAL];
	uint32_t refused;
	int error;

	if (end->link->udp == NULL) {
		if (lbv_descriptors_available(&worker->data, 1) == 0 ||
		    lbv_descriptors_available(&worker->signals, 1) == 0)
			reclaim_descriptors(worker, end);
		return;
	}
	refused = lbv_udp_port_take_refusals(end->link->udp, &error);
	if (likely(refused == 0))
		return;
	LBV_COUNT(worker, tx_drops, refused);
	lbv_error_log_count(&worker->device->error_log, end->link, error,
			    "the kernel refuses the port's frames: %s; check the routes and the "
			    "firewall",
			    strerror(error));
}

static uint32_t
give_to_port(const struct lbv_wire_worker *worker, struct lbv_link_end *end)
{
	struct lbv_link *link = end->link;
	bool shared = shares_queue(worker, link);
	uint32_t sent = 0;
	uint16_t taken;

	if (shared)
		lbv_lock(&link->tx_locks[end->queue]);
	do {
		taken = rte_eth_tx_burst(link->port, end->queue, end->outbox + sent,
					 RTE_MIN(end->nb_outgoing - sent, (uint32_t)UINT16_MAX));
		sent += taken;
	} while (taken != 0 && sent != end->nb_outgoing);
	if (shared)
		lbv_unlock(&link->tx_locks[end->queue]);
	return sent;
}

/* A loopback that is full only waits for a worker, so it is never stuck. */
static bool
is_stuck(struct lbv_wire_worker *worker, struct lbv_link_end *end)
{
	if (end->link->kind == LBV_LINK_LOOPBACK)
		return false;
	if (end->stuck_since_ns == 0)
		end->stuck_since_ns = lbv_transport_now(worker->transport);
	return lbv_transport_now(worker->transport) - end->stuck_since_ns >= STUCK_NS;
}

static __rte_cold unsigned int
discard_outbox(struct lbv_wire_worker *worker, struct lbv_link_end *end)
{
	uint32_t count = end->nb_outgoing;

	LBV_COUNT(worker, tx_drops, count);
	lbv_tx_free(worker, end->outbox, count);
	end->nb_outgoing = 0;
	end->nb_sealed = 0;
	return count;
}

static unsigned int
flush_outbox(struct lbv_wire_worker *worker, struct lbv_link_end *end)
{
	uint32_t sent;

	if (unlikely(!lbv_port_is_up(&worker->device->port)))
		return discard_outbox(worker, end);
	seal_new_frames(end);
	if (end->link->kind == LBV_LINK_EXTERNAL) {
		pass_outbound(worker, end);
		if (end->nb_outgoing == 0)
			return 0;
	}
	end->nb_sealed = end->nb_outgoing;
	sent = give_to_port(worker, end);
	if (unlikely(sent == 0))
		return is_stuck(worker, end) ? discard_outbox(worker, end) : 0;
	LBV_COUNT(worker, tx_packets, sent);
	worker->last_frame_tsc = worker->transport->now_tsc;
	end->stuck_since_ns = 0;
	end->nb_outgoing -= sent;
	end->nb_sealed -= sent;
	for (uint32_t bits = end->receivers; bits != 0; bits &= bits - 1)
		lbv_wake_worker(worker->device->engine->board, rte_bsf32(bits));
	if (likely(end->nb_outgoing == 0))
		end->receivers = 0;
	else
		memmove(end->outbox, end->outbox + sent,
			end->nb_outgoing * sizeof(struct rte_mbuf *));
	return sent;
}

static inline unsigned int
flush(struct lbv_wire_worker *worker, enum lbv_link_kind kind)
{
	struct lbv_link_end *end = &worker->ends[kind];

	return end->nb_outgoing != 0 || (kind == LBV_LINK_EXTERNAL && lbv_end_has_faults(end))
		       ? flush_outbox(worker, end)
		       : 0;
}

unsigned int
lbv_tx_flush(struct lbv_wire_worker *first, enum lbv_link_kind kind)
{
	unsigned int sent = flush(first, kind);

	for (unsigned int i = 1; i < first->nb_siblings; i++)
		sent += flush(first->siblings[i], kind);
	return sent;
}

unsigned int
lbv_wire_transmit(struct lbv_wire_worker *first)
{
	unsigned int work =
		lbv_tx_flush(first, LBV_LINK_LOOPBACK) + flush(first, LBV_LINK_EXTERNAL);

	__atomic_store_n(&first->turns, first->turns + 1, __ATOMIC_RELEASE);
	return work;
}
