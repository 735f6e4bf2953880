/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_LOOPBACK_ROCE_COUNTERS_H
#define LBV_LOOPBACK_ROCE_COUNTERS_H

#include <stdint.h>

#include <roce/opcode.h>

enum counter {
	RX_PACKETS,
	RX_BYTES,
	RX_NO_MBUF,
	TX_PACKETS,
	TX_BYTES,
	/* The rest are extended statistics. */
	FIRST_XSTAT,
	TX_RING_FULL = FIRST_XSTAT,
	TX_LINK_DOWN_DROPS,
	TX_OVERSIZE_DROPS,
	FAULT_DROPS,
	FAULT_DUPLICATES,
	FAULT_REORDERS,
	FAULT_CORRUPTIONS,
	RX_ICRC_ERRORS,
	RX_NOT_ROCE,
	RX_UNKNOWN_OPCODE,
	RX_OPCODE, /* The first of LBV_ROCE_OPCODES. */
	COUNTERS = RX_OPCODE + LBV_ROCE_OPCODES
};

/* One queue's counters. A reset only moves the zero, so it cannot race with counting. */
struct counters {
	uint64_t value[COUNTERS]; /* Written by the queue's lcore, relaxed. */
	uint64_t zero[COUNTERS];  /* Written by the control thread, relaxed. */
};

static inline void
counter_add(struct counters *counters, unsigned int counter, uint64_t amount)
{
	__atomic_store_n(&counters->value[counter], counters->value[counter] + amount,
			 __ATOMIC_RELAXED);
}

#endif /* LBV_LOOPBACK_ROCE_COUNTERS_H */
