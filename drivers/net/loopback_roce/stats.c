/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdio.h>

#include "port.h"

static const char *const xstat_names[RX_OPCODE] = {
	[TX_RING_FULL] = "tx_ring_full",
	[TX_LINK_DOWN_DROPS] = "tx_link_down_drops",
	[TX_OVERSIZE_DROPS] = "tx_oversize_drops",
	[FAULT_DROPS] = "fault_drops",
	[FAULT_DUPLICATES] = "fault_duplicates",
	[FAULT_REORDERS] = "fault_reorders",
	[FAULT_CORRUPTIONS] = "fault_corruptions",
	[RX_ICRC_ERRORS] = "rx_icrc_errors",
	[RX_NOT_ROCE] = "rx_not_roce_packets",
	[RX_UNKNOWN_OPCODE] = "rx_unknown_opcode_packets",
};

/* These two return NULL for a queue that is not set up. */
static struct counters *
rx_counters(const struct rte_eth_dev_data *data, uint16_t index)
{
	struct rx_queue *queue = index < data->nb_rx_queues ? data->rx_queues[index] : NULL;

	return queue != NULL ? &queue->counters : NULL;
}

static struct counters *
tx_counters(const struct rte_eth_dev_data *data, uint16_t index)
{
	struct tx_queue *queue = index < data->nb_tx_queues ? data->tx_queues[index] : NULL;

	return queue != NULL ? &queue->counters : NULL;
}

static uint64_t
read_counter(const struct counters *counters, unsigned int counter)
{
	uint64_t zero;

	if (counters == NULL)
		return 0;
	zero = __atomic_load_n(&counters->zero[counter], __ATOMIC_RELAXED);
	return __atomic_load_n(&counters->value[counter], __ATOMIC_RELAXED) - zero;
}

static uint64_t
total(const struct rte_eth_dev_data *data, unsigned int counter)
{
	uint64_t sum = 0;

	for (uint16_t i = 0; i < data->nb_rx_queues; i++)
		sum += read_counter(rx_counters(data, i), counter);
	for (uint16_t i = 0; i < data->nb_tx_queues; i++)
		sum += read_counter(tx_counters(data, i), counter);
	return sum;
}

int
lbv_loopback_stats_get(struct rte_eth_dev *dev, struct rte_eth_stats *stats,
		       struct eth_queue_stats *queues)
{
	const struct rte_eth_dev_data *data = dev->data;

	stats->ipackets = total(data, RX_PACKETS);
	stats->ibytes = total(data, RX_BYTES);
	stats->rx_nombuf = total(data, RX_NO_MBUF);
	stats->opackets = total(data, TX_PACKETS);
	stats->obytes = total(data, TX_BYTES);
	stats->oerrors = total(data, TX_LINK_DOWN_DROPS) + total(data, TX_OVERSIZE_DROPS);
	for (uint16_t i = 0; queues != NULL && i < RTE_ETHDEV_QUEUE_STAT_CNTRS; i++) {
		queues->q_ipackets[i] = read_counter(rx_counters(data, i), RX_PACKETS);
		queues->q_ibytes[i] = read_counter(rx_counters(data, i), RX_BYTES);
		queues->q_opackets[i] = read_counter(tx_counters(data, i), TX_PACKETS);
		queues->q_obytes[i] = read_counter(tx_counters(data, i), TX_BYTES);
	}
	return 0;
}

static void
reset_counters(struct counters *counters)
{
	if (counters == NULL)
		return;
	for (unsigned int i = 0; i < COUNTERS; i++)
		__atomic_store_n(&counters->zero[i],
				 __atomic_load_n(&counters->value[i], __ATOMIC_RELAXED),
				 __ATOMIC_RELAXED);
}

int
lbv_loopback_stats_reset(struct rte_eth_dev *dev)
{
	for (uint16_t i = 0; i < MAX_QUEUES; i++) {
		reset_counters(rx_counters(dev->data, i));
		reset_counters(tx_counters(dev->data, i));
	}
	return 0;
}

/* Opcodes that are not defined have no counter of their own. */
static bool
is_shown(unsigned int counter)
{
	return counter < RX_OPCODE || lbv_roce_opcodes[counter - RX_OPCODE].name != NULL;
}

int
lbv_loopback_xstats_get(struct rte_eth_dev *dev, struct rte_eth_xstat *xstats, unsigned int size)
{
	unsigned int id = 0;

	for (unsigned int counter = FIRST_XSTAT; counter < COUNTERS; counter++) {
		if (!is_shown(counter))
			continue;
		if (xstats != NULL && id < size)
			xstats[id] = (struct rte_eth_xstat){id, total(dev->data, counter)};
		id++;
	}
	return (int)id;
}

static void
name_counter(struct rte_eth_xstat_name *xstat, unsigned int counter)
{
	if (counter < RX_OPCODE)
		snprintf(xstat->name, sizeof(xstat->name), "%s", xstat_names[counter]);
	else
		snprintf(xstat->name, sizeof(xstat->name), "rx_%s_packets",
			 lbv_roce_opcodes[counter - RX_OPCODE].name);
}

int
lbv_loopback_xstats_get_names(struct rte_eth_dev *dev __rte_unused,
			      struct rte_eth_xstat_name *names, unsigned int size)
{
	unsigned int id = 0;

	for (unsigned int counter = FIRST_XSTAT; counter < COUNTERS; counter++) {
		if (!is_shown(counter))
			continue;
		if (names != NULL && id < size)
			name_counter(&names[id], counter);
		id++;
	}
	return (int)id;
}
