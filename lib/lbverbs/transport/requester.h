/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_REQUESTER_H
#define LBV_TRANSPORT_REQUESTER_H

/**
 * @file
 * The requester: turns a QP's WQEs into bursts, and completes them. It must be locked.
 *
 * A path fetches a burst, moves some of it, advances the burst over that part and reports it.
 * Until then nothing has changed, so a path that has no room can drop a burst and fetch again.
 */

#include "burst.h"

enum lbv_fetch {
	LBV_FETCH_BURST,
	/** There is nothing to send until more is posted, a response comes or a timer ends. */
	LBV_FETCH_NOTHING,
	/** A request completed here, or failed. Fetch again. */
	LBV_FETCH_COMPLETED,
};

/** How much a path can take. Each is 1 or more. */
struct lbv_fetch_limits {
	uint32_t segments; /**< LBV_BURST at most. */
	uint32_t packets;
	/**
	 * Reads in flight are counted by request, so a path that leaves them unanswered for a while
	 * takes the first whole, however many packets that is.
	 */
	bool whole_reads;
};

/** Whether the QP's state lets its next request go, and there is one. */
static inline bool
lbv_requester_has_work(struct lbv_qp *qp)
{
	struct lbv_requester *requester = &qp->requester;
	enum ibv_qp_state state = lbv_qp_state(qp);

	if (unlikely(state != IBV_QPS_RTS) &&
	    (state != IBV_QPS_SQD || requester->next == requester->started))
		return false;
	return !requester->awaits_rnr_delay && qp->send_cq != NULL &&
	       lbv_fifo_has(&requester->fifo, requester->next);
}

/**
 * Admit the next requests, of which lbv_requester_has_work() has found one, and resolve their own
 * memory. A faulty request ends the burst, and fails once it is the oldest.
 */
enum lbv_fetch lbv_requester_fetch(struct lbv_transport *transport, struct lbv_qp *qp,
				   struct lbv_fetch_limits limits, struct lbv_burst *burst);

/** The oldest request as a burst of one, whole. Returns its status, as a check leaves it. */
enum ibv_wc_status lbv_requester_load_oldest(struct lbv_transport *transport,
					     const struct lbv_qp *qp, struct lbv_burst *burst);

/** The burst's segments that are done are on their way, and await an answer. */
void lbv_requester_sent(struct lbv_qp *qp, const struct lbv_burst *burst);

/**
 * Likewise for segments that need no answer, or have it already. Nothing else may be in flight.
 * @param bytes The length of those that were not reported before.
 */
void lbv_requester_delivered(struct lbv_transport *transport, struct lbv_qp *qp,
			     const struct lbv_burst *burst, uint32_t bytes);

/** All before @p psn has arrived, so the retries start afresh. */
void lbv_requester_progress(struct lbv_requester *requester, uint32_t psn);

/**
 * Complete the oldest @p count requests, LBV_BURST at most, without error.
 * @param signalled A bit for each that gets a CQE, the lowest for the oldest.
 */
void lbv_requester_complete(struct lbv_transport *transport, struct lbv_qp *qp, uint32_t count,
			    uint64_t bytes, uint64_t signalled);

/**
 * Fail the request at @p position, for transport->reason: the QP enters ERR or SQE, and is flushed.
 * Unless the request is the oldest this does nothing, and the fault will be found again.
 */
enum lbv_fetch lbv_requester_fail(struct lbv_transport *transport, struct lbv_qp *qp,
				  uint32_t position, enum ibv_wc_status status) __rte_cold;

/** Likewise, because a copy from or to the spans of its @p operation faulted. */
enum lbv_fetch lbv_requester_fail_memory(struct lbv_transport *transport, struct lbv_qp *qp,
					 uint32_t position, enum lbv_operation operation)
	__rte_cold;

/** Flush what is posted to a QP in ERR or SQE. Returns how many requests that was. */
unsigned int lbv_requester_flush(struct lbv_transport *transport, struct lbv_qp *qp) __rte_cold;

/** What each opcode sends: the operation, and the flags of its last segment. */
extern const struct lbv_opcode_packets {
	uint8_t operation;
	uint8_t last_flags;
} lbv_opcode_packets[LBV_OPCODE_COUNT];

/** Any opcode is safe. */
static inline enum lbv_operation
lbv_wqe_operation(const struct lbv_wqe *wqe)
{
	return lbv_opcode_packets[wqe->opcode % LBV_OPCODE_COUNT].operation;
}

/** A WQE in the ring, where its program can change it at any time. */
static inline const struct lbv_wqe *
lbv_requester_slot(const struct lbv_qp *qp, uint32_t position)
{
	return lbv_fifo_entry(&qp->requester.fifo, position);
}

#endif /* LBV_TRANSPORT_REQUESTER_H */
