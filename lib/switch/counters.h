/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SWITCH_COUNTERS_H
#define LBV_SWITCH_COUNTERS_H

/**
 * @file
 * What a switch counts. Any thread may read or reset the counters while frames flow, but not
 * while queues are set up or released.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <roce/opcode.h>

struct lbv_switch;

enum lbv_switch_counter {
	LBV_SWITCH_RX_PACKETS,
	LBV_SWITCH_RX_BYTES,
	LBV_SWITCH_RX_NO_MBUF,
	LBV_SWITCH_TX_PACKETS,
	LBV_SWITCH_TX_BYTES,
	/* The rest have no place in struct rte_eth_stats. */
	LBV_SWITCH_FIRST_XSTAT,
	LBV_SWITCH_TX_RING_FULL = LBV_SWITCH_FIRST_XSTAT,
	LBV_SWITCH_TX_LINK_DOWN_DROPS,
	LBV_SWITCH_TX_OVERSIZE_DROPS,
	LBV_SWITCH_FAULT_DROPS,
	LBV_SWITCH_FAULT_DUPLICATES,
	LBV_SWITCH_FAULT_REORDERS,
	LBV_SWITCH_FAULT_CORRUPTIONS,
	LBV_SWITCH_LINK_DROPS,
	LBV_SWITCH_LINK_PAUSES,
	LBV_SWITCH_LINK_MARKS,
	LBV_SWITCH_RX_ICRC_ERRORS,
	LBV_SWITCH_RX_NOT_ROCE,
	LBV_SWITCH_RX_UNKNOWN_OPCODE,
	LBV_SWITCH_RX_OPCODE, /**< The first of LBV_ROCE_OPCODES. */
	LBV_SWITCH_COUNTERS = LBV_SWITCH_RX_OPCODE + LBV_ROCE_OPCODES
};

/** Whether a counter is in use: an opcode that is not defined has none of its own. */
bool lbv_switch_counter_exists(unsigned int counter);

/** Write the name that an existing counter has among a port's xstats. */
void lbv_switch_counter_name(unsigned int counter, char *name, size_t size);

/** A counter of the receive or the transmit queue of this number; 0 if there is no such queue. */
uint64_t lbv_switch_queue_counter(const struct lbv_switch *sw, uint16_t queue,
				  unsigned int counter);

/** A counter, summed over all queues. */
uint64_t lbv_switch_counter(const struct lbv_switch *sw, unsigned int counter);

void lbv_switch_reset_counters(struct lbv_switch *sw);

#endif /* LBV_SWITCH_COUNTERS_H */
