/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_WIRE_TX_H
#define LBV_WIRE_TX_H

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
	struct lbv_roce_template headers;
};

/** Put the QP on the wait list, from which lbv_tx_serve_waiters() will serve it. */
void lbv_tx_wait(struct lbv_worker *worker, const struct lbv_qp *qp);

/** Give free descriptors to the QPs that wait, oldest first. No side may be held. */
unsigned int lbv_tx_serve_waiters(struct lbv_worker *worker);

/** Give the outbox to the port. Returns how many frames left it. */
unsigned int lbv_tx_flush(struct lbv_worker *worker, struct lbv_link_end *end);

/** A descriptor for a payload; or NULL, and then the QP waits. None overtakes a waiter. */
static __rte_always_inline struct rte_mbuf *
lbv_tx_take(struct lbv_worker *worker, const struct lbv_qp *qp)
{
	struct lbv_wire_worker *wire = worker->wire;
	struct rte_mbuf *frame = NULL;

	if (likely(wire->waiting.count == 0) || wire->woken == qp)
		frame = lbv_descriptor_take(&wire->data);
	if (unlikely(frame == NULL))
		lbv_tx_wait(worker, qp);
	return frame;
}

/** Free any mbuf; the worker's own descriptors stay at hand. */
static __rte_always_inline void
lbv_tx_free(struct lbv_wire_worker *wire, struct rte_mbuf *frame)
{
	if (!lbv_descriptor_return(&wire->data, frame) &&
	    !lbv_descriptor_return(&wire->signals, frame))
		rte_pktmbuf_free(frame);
}

/** Copy a packet's payload to its place in a frame. Returns false if it faulted. */
static __rte_always_inline bool
lbv_tx_fill(struct lbv_worker *worker, const struct lbv_path *path,
	    const struct lbv_roce_packet *packet, const struct lbv_spans *payload,
	    struct rte_mbuf *frame)
{
	uint32_t offset = lbv_roce_payload_offset(&path->headers, packet->opcode);
	struct lbv_spans to;

	lbv_spans_set_direct(&to, rte_pktmbuf_mtod_offset(frame, char *, offset),
			     packet->payload_length);
	return lbv_copy(&worker->copier, &to, payload, packet->payload_length, false) == LBV_COPIED;
}

/** Put a frame in the outbox as it is. */
static __rte_always_inline void
lbv_tx_enqueue(struct lbv_link_end *end, struct rte_mbuf *frame, uint32_t length, bool needs_icrc)
{
	frame->pkt_len = length;
	frame->data_len = length;
	frame->packet_type = needs_icrc ? RTE_PTYPE_L4_UDP : RTE_PTYPE_UNKNOWN;
	end->outbox[end->nb_outgoing++] = frame;
}

/** Write a packet's headers into a frame that has its payload, and put it in the outbox. */
static __rte_always_inline void
lbv_tx_send(struct lbv_worker *worker, const struct lbv_path *path,
	    const struct lbv_roce_packet *packet, struct rte_mbuf *frame)
{
	if (unlikely(path->end == NULL)) {
		LBV_COUNT(worker, tx_drops, 1);
		lbv_tx_free(worker->wire, frame);
		return;
	}
	path->end->receivers |= path->receiver;
	lbv_tx_enqueue(path->end, frame,
		       lbv_roce_build(&path->headers, packet, rte_pktmbuf_mtod(frame, void *)),
		       true);
}

#endif /* LBV_WIRE_TX_H */
