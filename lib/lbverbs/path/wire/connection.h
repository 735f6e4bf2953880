/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_CONNECTION_H
#define LBV_PATH_WIRE_CONNECTION_H

/**
 * @file
 * What the wire adds to a connected QP, and the path to a peer.
 */

#include "recovery.h"
#include "tx.h"

/** Twice what a requester may have in flight, since answers to an earlier try can linger. */
#define LBV_RESPONSE_SLOTS (2 * LBV_MAX_RD_ATOMIC)

/** A response that is due; for a read, what is left of it. */
struct lbv_due_response {
	uint8_t syndrome; /**< enum lbv_syndrome */
	uint8_t rnr_timer;
	bool begun;
	uint32_t psn;
	uint32_t msn;
	uint32_t length;
	uint32_t key;
	uint32_t srq_num;
	uint64_t value; /**< A read's address, or an atomic's result. */
};

/** For the QP's worker, with either lock; or for control, with the QP locked. */
struct lbv_wire_qp {
	struct lbv_path path;
	enum lbv_link_kind link;
	bool path_is_known;
	uint32_t path_generation; /**< Of the neighbour table, when the path was found. */
	struct lbv_recovery recovery;
	uint32_t last_psn; /**< Of the request that came last. */
	/** The ACK or NAK that follows the queued answers; LBV_SILENCE for none. */
	struct lbv_due_response ack;
	struct lbv_dcqcn flow;
	uint32_t first_response;
	uint32_t nb_responses;
	struct lbv_due_response responses[LBV_RESPONSE_SLOTS]; /**< To reads and atomics. */
};

extern const struct lbv_wire_ops lbv_wire_ops;

/**
 * Work out the path from a QP to a peer.
 * @return false if the peer's MAC address is being asked for; the QP will then be activated.
 */
bool lbv_path_find(struct lbv_wire_worker *worker, const struct lbv_qp *qp,
		   const struct lbv_address *address, uint32_t peer_qp_num, struct lbv_path *path);

/**
 * Once a turn, with an external link: ask for what control wants, and activate the QPs that wait
 * for a path if there is news or it is time to ask again.
 */
void lbv_paths_tend(struct lbv_wire_worker *worker);

/** Bring a connected QP's path up to date. Returns as lbv_path_find() does. */
static inline bool
lbv_connection_has_path(struct lbv_wire_worker *worker, const struct lbv_qp *qp)
{
	uint32_t generation = lbv_neighbours_generation(&worker->device->wire->neighbours);
	struct lbv_wire_qp *connection = qp->wire;

	if (likely(connection->path_is_known && connection->path_generation == generation))
		return true;
	if (!lbv_path_find(worker, qp, &qp->address, qp->attr.dest_qp_num, &connection->path))
		return false;
	connection->path_generation = generation;
	connection->path_is_known = connection->path.end != NULL;
	return true;
}

#endif /* LBV_PATH_WIRE_CONNECTION_H */
