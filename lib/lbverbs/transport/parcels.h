/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_PARCELS_H
#define LBV_TRANSPORT_PARCELS_H

/**
 * @file
 * Direct streaks to or from memory that takes a system call: their requests share one.
 * Both sides must be held.
 */

#include "sched/worker.h"

/** What a direct streak has carried out. */
struct lbv_tally {
	uint32_t requests;
	uint32_t packets;
	int64_t bytes;
};

/**
 * Carry out and signal up to @p most requests, which are sends, writes or reads as @p opcode says.
 * The caller moves the send queue and the PSNs on.
 */
struct lbv_tally lbv_parcels_run(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_qp *peer,
				 enum ibv_wr_opcode opcode, unsigned int most);

#endif /* LBV_TRANSPORT_PARCELS_H */
