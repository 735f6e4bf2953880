/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_RECOVERY_H
#define LBV_PATH_WIRE_RECOVERY_H

/**
 * @file
 * What a requester on the wire learns from its losses and its round trips: how much to have in
 * flight, and when silence means loss. For the QP's worker, with the requester locked.
 */

#include "state.h"

/** The send window, in packets. It halves when the requester goes back, and grows by ACK. */
#define LBV_MIN_WINDOW 8U
#define LBV_MAX_WINDOW 256U

struct lbv_recovery {
	uint32_t window;
	bool is_lossy;	/**< The peer has answered after a retry. */
	bool timed_out; /**< Since the last progress; probes have stopped. */
	uint8_t probes; /**< Since a round trip was last measured: it may have grown. */
	/** While the QP is overdue: the waits for a worker that are left, and their turns. */
	uint8_t waits_left;
	uint32_t first_turn;
	uint32_t last_turn;
	uint32_t timed_psn;
	uint64_t timed_since_ns; /**< When that packet went; 0 if none is being timed. */
	uint64_t round_trip_ns;	 /**< Smoothed; 0 until one has been measured. */
	uint64_t deviation_ns;
	uint64_t quiet_since_ns; /**< The last progress or probe, or the start of a flight. */
};

/** Packets have gone. The requester's psn was at @p psn before, and its sent_psn at @p sent_psn. */
static inline void
lbv_recovery_note_sent(struct lbv_recovery *recovery, const struct lbv_requester *requester,
		       uint32_t psn, uint32_t sent_psn, uint64_t now_ns)
{
	if (psn == requester->acked_psn)
		recovery->quiet_since_ns = now_ns;
	if (recovery->timed_since_ns != 0 || sent_psn == requester->sent_psn)
		return;
	recovery->timed_psn = sent_psn;
	recovery->timed_since_ns = now_ns;
}

/** The first packet of a retry has gone. */
void lbv_recovery_note_retry(struct lbv_recovery *recovery);

/** A response of @p packets packets has moved the first unacknowledged PSN to @p acked_psn. */
void lbv_recovery_note_progress(struct lbv_recovery *recovery, uint32_t acked_psn, uint32_t packets,
				uint64_t now_ns);

#endif /* LBV_PATH_WIRE_RECOVERY_H */
