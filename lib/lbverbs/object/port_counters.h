/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_PORT_COUNTERS_H
#define LBV_OBJECT_PORT_COUNTERS_H

/**
 * @file
 * What a port counts only for the host's tools, beside struct lbv_stats.
 */

#include <roce/opcode.h>

/** Above every enum ibv_wc_status. */
#define LBV_WC_STATUSES 32

/** One worker's. Nothing but counters. The worker; relaxed. */
struct lbv_port_counters {
	/** What responders carried out, by enum lbv_operation. A datagram has only bytes. */
	struct {
		uint64_t requests;
		uint64_t bytes;
	} served[LBV_OP_FLUSH + 1];
	uint64_t read_bytes; /**< The part of lbv_stats.bytes that came in. */
	uint64_t multicast_tx_packets;
	uint64_t multicast_rx_packets;

	/* Requesters. */
	uint64_t failed[LBV_WC_STATUSES]; /**< By status, flushes too. */
	uint64_t rnr_naks;
	uint64_t sequence_naks;
	uint64_t implied_naks;
	uint64_t ack_timeouts;
	uint64_t retries; /**< The retransmits that counted against retry_cnt. */

	/* Responders. */
	uint64_t lacked_receive;
	uint64_t gaps;
	uint64_t duplicates;
	uint64_t short_receives;
	uint64_t refused_keys;
};

/** As LBV_COUNT(), for a field of the struct above. */
#define LBV_COUNT_PORT(owner, name, amount)                                                      \
	lbv_counter_add(                                                                         \
		&container_of((owner)->counters, struct lbv_device_worker, counters)->port.name, \
		amount)

#endif /* LBV_OBJECT_PORT_COUNTERS_H */
