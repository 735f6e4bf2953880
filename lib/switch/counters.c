/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdio.h>

#include "switch_pvt.h"

static const char *const names[LBV_SWITCH_RX_OPCODE] = {
	[LBV_SWITCH_RX_PACKETS] = "rx_good_packets",
	[LBV_SWITCH_RX_BYTES] = "rx_good_bytes",
	[LBV_SWITCH_RX_NO_MBUF] = "rx_mbuf_allocation_errors",
	[LBV_SWITCH_TX_PACKETS] = "tx_good_packets",
	[LBV_SWITCH_TX_BYTES] = "tx_good_bytes",
	[LBV_SWITCH_TX_RING_FULL] = "tx_ring_full",
	[LBV_SWITCH_TX_LINK_DOWN_DROPS] = "tx_link_down_drops",
	[LBV_SWITCH_TX_OVERSIZE_DROPS] = "tx_oversize_drops",
	[LBV_SWITCH_FAULT_DROPS] = "fault_drops",
	[LBV_SWITCH_FAULT_DUPLICATES] = "fault_duplicates",
	[LBV_SWITCH_FAULT_REORDERS] = "fault_reorders",
	[LBV_SWITCH_FAULT_CORRUPTIONS] = "fault_corruptions",
	[LBV_SWITCH_LINK_DROPS] = "switch_drops",
	[LBV_SWITCH_LINK_PAUSES] = "switch_pauses",
	[LBV_SWITCH_LINK_MARKS] = "switch_ecn_marks",
	[LBV_SWITCH_RX_ICRC_ERRORS] = "rx_icrc_errors",
	[LBV_SWITCH_RX_NOT_ROCE] = "rx_not_roce_packets",
	[LBV_SWITCH_RX_UNKNOWN_OPCODE] = "rx_unknown_opcode_packets",
};

bool
lbv_switch_counter_exists(unsigned int counter)
{
	return counter < LBV_SWITCH_RX_OPCODE ||
	       lbv_roce_opcodes[counter - LBV_SWITCH_RX_OPCODE].name != NULL;
}

void
lbv_switch_counter_name(unsigned int counter, char *name, size_t size)
{
	if (counter < LBV_SWITCH_RX_OPCODE)
		snprintf(name, size, "%s", names[counter]);
	else
		snprintf(name, size, "rx_%s_packets",
			 lbv_roce_opcodes[counter - LBV_SWITCH_RX_OPCODE].name);
}

static uint64_t
read_counter(const struct counters *counters, unsigned int counter)
{
	uint64_t zero = __atomic_load_n(&counters->zero[counter], __ATOMIC_ACQUIRE);

	return __atomic_load_n(&counters->value[counter], __ATOMIC_RELAXED) - zero;
}

/* Each counter is counted on one side only. */
uint64_t
lbv_switch_queue_counter(const struct lbv_switch *sw, uint16_t queue, unsigned int counter)
{
	uint64_t sum = 0;

	if (queue >= LBV_SWITCH_MAX_QUEUES)
		return 0;
	if (sw->rx_queues[queue] != NULL)
		sum += read_counter(&sw->rx_queues[queue]->counters, counter);
	if (sw->tx_queues[queue] != NULL)
		sum += read_counter(&sw->tx_queues[queue]->counters, counter);
	return sum;
}

uint64_t
lbv_switch_counter(const struct lbv_switch *sw, unsigned int counter)
{
	uint64_t sum = 0;

	for (uint16_t queue = 0; queue < LBV_SWITCH_MAX_QUEUES; queue++)
		sum += lbv_switch_queue_counter(sw, queue, counter);
	return sum;
}

static void
reset(struct counters *counters)
{
	for (unsigned int i = 0; i < LBV_SWITCH_COUNTERS; i++)
		__atomic_store_n(&counters->zero[i],
				 __atomic_load_n(&counters->value[i], __ATOMIC_RELAXED),
				 __ATOMIC_RELEASE);
}

void
lbv_switch_reset_counters(struct lbv_switch *sw)
{
	for (uint16_t queue = 0; queue < LBV_SWITCH_MAX_QUEUES; queue++) {
		if (sw->rx_queues[queue] != NULL)
			reset(&sw->rx_queues[queue]->counters);
		if (sw->tx_queues[queue] != NULL)
			reset(&sw->tx_queues[queue]->counters);
	}
}
