/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_TX_H
#define LBV_PATH_WIRE_TX_H

/**
 * @file
 * A frame's way out: a descriptor, the outbox, the port. For the worker's own thread.
 */

#include <roce/build.h>

#include "state.h"

/** Where frames to one peer go, and their first headers. */
struct lbv_path {
	struct lbv_link_end *end; /**< NULL if the peer cannot be reached: its frames are lost. */
	uint32_t receiver;	  /**< The bit of another worker that must be woken for them. */
	struct lbv_dcqcn *flow;	  /**< Whose rate the frames count against, or NULL. */
	struct lbv_roce_template headers;
};

/** The packet_type of a frame that still needs its ICRC, and of one that does not. */
#define LBV_UNSEALED RTE_PTYPE_L4_UDP
#define LBV_SEALED RTE_PTYPE_UNKNOWN

/** How many are free; @p most at most. */
static inline uint32_t
lbv_descriptors_available(const struct lbv_descriptors *descriptors, uint32_t most)
{
	uint32_t count = descriptors->cache->len;

	if (count < most)
		count += rte_mempool_avail_count(descriptors->pool);
	return RTE_MIN(count, most);
}

/** Take @p count mbufs, whose lengths are still to be set; or none if fewer are free. */
static inline bool
lbv_descriptors_take(struct lbv_descriptors *descriptors, struct rte_mbuf **frames, uint32_t count)
{
	if (unlikely(rte_mempool_generic_get(descriptors->pool, (void **)frames, count,
					     descriptors->cache) < 0))
		return false;
	/* Without offloads, no port reads the rest of what rte_pktmbuf_reset() clears. */
	for (uint32_t i = 0; i < count; i++) {
		frames[i]->data_off = RTE_PKTMBUF_HEADROOM;
		frames[i]->ol_flags = 0;
		frames[i]->packet_type = LBV_UNSEALED;
	}
	return true;
}

/** Put the QP on the wait list, from which lbv_tx_serve_waiters() will serve it. */
void lbv_tx_wait(struct lbv_wire_worker *worker, const struct lbv_qp *qp);

/**
 * Once a turn, with an external link: count the frames that a socket refused, and if no descriptor
 * is free, ask the driver for those that it has sent.
 */
void lbv_tx_tend_port(struct lbv_wire_worker *worker);

/** Give free descriptors to the QPs that wait: devices in turn, oldest first. None is locked. */
unsigned int lbv_tx_serve_waiters(struct lbv_wire_worker *first);

/** Give every device's outbox for a link to its port. Returns how many frames left them. */
unsigned int lbv_tx_flush(struct lbv_wire_worker *first, enum lbv_link_kind kind);

/** How many descriptors for payloads the QP may take; @p most at most. None overtakes a waiter. */
static inline uint32_t
lbv_tx_room(const struct lbv_wire_worker *worker, const struct lbv_qp *qp, uint32_t most)
{
	if (unlikely(worker->waiting.count != 0) && worker->woken != qp)
		return 0;
	if (unlikely(worker->paced))
		most = lbv_congestion_room(worker, qp, most);
	return lbv_descriptors_available(&worker->data, most);
}

/** Take @p count of them. If there are fewer it takes none, and the QP waits. */
bool lbv_tx_take(struct lbv_wire_worker *worker, const struct lbv_qp *qp, struct rte_mbuf **frames,
		 uint32_t count);

/** Free any mbufs, or NULLs; the worker's own descriptors stay at hand. It may change @p frames. */
void lbv_tx_free(struct lbv_wire_worker *worker, struct rte_mbuf **frames, uint32_t count);

static inline void
lbv_tx_set_length(struct rte_mbuf *frame, uint32_t length)
{
	frame->pkt_len = length;
	frame->data_len = length;
}

/**
 * From this length on, a payload is worth a cache line boundary and a copy that seals its frame.
 */
#define LBV_LONG_PAYLOAD 512

/** Where to build a frame whose payload of @p length bytes will lie at @p payload_offset. */
static inline uint8_t *
lbv_tx_place(struct rte_mbuf *frame, uint32_t payload_offset, uint32_t length)
{
	if (length >= LBV_LONG_PAYLOAD && RTE_PKTMBUF_HEADROOM >= RTE_CACHE_LINE_MIN_SIZE)
		frame->data_off = RTE_PKTMBUF_HEADROOM - payload_offset % RTE_CACHE_LINE_MIN_SIZE;
	return rte_pktmbuf_mtod(frame, uint8_t *);
}

/** lbv_tx_fill() of mapped bytes. */
void lbv_tx_fill_and_seal(struct rte_mbuf **frames, const struct lbv_span *payloads, uint64_t from,
			  uint32_t length);

/** As lbv_copy(), to the places for the payloads of frames that are built, one in each. */
static __rte_always_inline void
lbv_tx_fill(struct lbv_copier *copier, struct rte_mbuf **frames, const struct lbv_span *payloads,
	    const struct lbv_span *from, uint32_t length, uint32_t id)
{
	if (length >= LBV_LONG_PAYLOAD && from->memory == NULL && from->length >= length)
		lbv_tx_fill_and_seal(frames, payloads, from->addr, length);
	else
		lbv_copy(copier, payloads, from, length, false, id);
}

/** Put a frame of another protocol, which needs no ICRC, in the outbox. */
void lbv_tx_send_plain(struct lbv_link_end *end, struct rte_mbuf *frame, uint32_t length);

/** Put RoCEv2 frames in the outbox, complete but for their ICRC. */
void lbv_tx_send(struct lbv_wire_worker *worker, const struct lbv_path *path,
		 struct rte_mbuf **frames, uint32_t count);

#endif /* LBV_PATH_WIRE_TX_H */
