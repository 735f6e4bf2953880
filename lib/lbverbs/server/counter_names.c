/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "counter_names.h"
#include "sched/stats.h"

#define ADD_ALL(counters, list) add_all(counters, list, RTE_DIM(list))

static void
add_all(struct lbv_named_counters *counters, const struct lbv_named_counter *list, size_t count)
{
	RTE_VERIFY(counters->count + count <= LBV_MAX_NAMED_COUNTERS);
	memcpy(&counters->items[counters->count], list, count * sizeof(*list));
	counters->count += count;
}

/* Workers go on while their counters are read, so a part may be ahead of its whole. */
static uint64_t
without(uint64_t whole, uint64_t part)
{
	return whole - RTE_MIN(whole, part);
}

static uint64_t
served_atomics(const struct lbv_port_counters *port)
{
	return port->served[LBV_OP_COMPARE_SWAP].requests +
	       port->served[LBV_OP_FETCH_ADD].requests + port->served[LBV_OP_ATOMIC_WRITE].requests;
}

struct lbv_port_totals
lbv_port_totals(struct lbv_device *device)
{
	struct lbv_port_counters port;
	struct lbv_stats stats;

	lbv_stats_get(device, &stats);
	lbv_port_counters_sum(device, &port);
	/* A read's payload travels from its responder to its requester. */
	return (struct lbv_port_totals){
		.rx_bytes = port.served[LBV_OP_SEND].bytes + port.served[LBV_OP_WRITE].bytes +
			    served_atomics(&port) * sizeof(uint64_t) + port.read_bytes,
		.tx_bytes = without(stats.bytes, port.read_bytes) + port.served[LBV_OP_READ].bytes,
		.rx_errors = stats.icrc_errors + stats.rx_short + stats.rx_malformed,
	};
}

static void
add_standard(struct lbv_named_counters *counters, struct lbv_device *device,
	     const struct lbv_stats *stats, const struct lbv_port_counters *port)
{
	const struct lbv_port_totals totals = lbv_port_totals(device);
	const struct lbv_named_counter list[] = {
		{"port_xmit_data", totals.tx_bytes / sizeof(uint32_t)},
		{"port_rcv_data", totals.rx_bytes / sizeof(uint32_t)},
		{"port_xmit_packets", stats->tx_packets},
		{"port_rcv_packets", stats->rx_packets},
		{"unicast_xmit_packets", without(stats->tx_packets, port->multicast_tx_packets)},
		{"unicast_rcv_packets", without(stats->rx_packets, port->multicast_rx_packets)},
		{"multicast_xmit_packets", port->multicast_tx_packets},
		{"multicast_rcv_packets", port->multicast_rx_packets},
		{"port_rcv_errors", totals.rx_errors},
		{"port_xmit_discards", stats->tx_drops},
		{"port_xmit_wait", stats->tx_waits},
		{"excessive_buffer_overrun_errors", stats->rx_overruns},
		{"link_downed", device->port.times_down},
		/* These are of an InfiniBand link's physical layer, partitions and switches. */
		{"symbol_error", 0},
		{"link_error_recovery", 0},
		{"local_link_integrity_errors", 0},
		{"port_rcv_remote_physical_errors", 0},
		{"port_rcv_switch_relay_errors", 0},
		{"port_xmit_constraint_errors", 0},
		{"port_rcv_constraint_errors", 0},
		{"VL15_dropped", 0},
	};

	ADD_ALL(counters, list);
}

void
lbv_standard_counters(struct lbv_device *device, struct lbv_named_counters *counters)
{
	struct lbv_port_counters port;
	struct lbv_stats stats;

	lbv_stats_get(device, &stats);
	lbv_port_counters_sum(device, &port);
	counters->count = 0;
	add_standard(counters, device, &stats, &port);
}

static uint64_t
failed_requests(const struct lbv_port_counters *port)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < RTE_DIM(port->failed); i++)
		sum += port->failed[i];
	return sum;
}

/* Three of ConnectX's, on congestion, are the device's own under the same names. */
static void
add_connectx(struct lbv_named_counters *counters, const struct lbv_stats *stats,
	     const struct lbv_port_counters *port)
{
	const uint64_t flushed = port->failed[IBV_WC_WR_FLUSH_ERR];
	const struct lbv_named_counter list[] = {
		{"rx_write_requests", port->served[LBV_OP_WRITE].requests},
		{"rx_read_requests", port->served[LBV_OP_READ].requests},
		{"rx_atomic_requests", served_atomics(port)},
		{"out_of_buffer", port->lacked_receive},
		{"out_of_sequence", port->gaps},
		{"duplicate_request", port->duplicates},
		{"rnr_nak_retry_err", port->rnr_naks},
		{"packet_seq_err", port->sequence_naks},
		{"implied_nak_seq_err", port->implied_naks},
		{"local_ack_timeout_err", port->ack_timeouts},
		{"roce_adp_retrans", without(stats->retransmits, port->retries)},
		{"req_cqe_error", failed_requests(port)},
		{"req_cqe_flush_error", flushed},
		{"req_remote_invalid_request", port->failed[IBV_WC_REM_INV_REQ_ERR]},
		{"req_remote_access_errors", port->failed[IBV_WC_REM_ACCESS_ERR]},
		{"req_transport_retries_exceeded", port->failed[IBV_WC_RETRY_EXC_ERR]},
		{"req_rnr_retries_exceeded", port->failed[IBV_WC_RNR_RETRY_EXC_ERR]},
		{"resp_cqe_error", without(stats->errors + stats->flushes, failed_requests(port))},
		{"resp_cqe_flush_error", without(stats->flushes, flushed)},
		{"resp_local_length_error", port->short_receives},
		{"resp_remote_access_errors", port->refused_keys},
		{"rx_icrc_encapsulated", stats->icrc_errors},
		/* The device heeds every CNP, and has no slow restart and no DC transport. */
		{"rp_cnp_ignored", 0},
		{"roce_adp_retrans_to", 0},
		{"roce_slow_restart", 0},
		{"roce_slow_restart_cnps", 0},
		{"roce_slow_restart_trans", 0},
		{"rx_dct_connect", 0},
	};

	ADD_ALL(counters, list);
}

void
lbv_hardware_counters(struct lbv_device *device, struct lbv_named_counters *counters)
{
	struct lbv_port_counters port;
	struct lbv_stats stats;

	lbv_stats_get(device, &stats);
	counters->count = 0;
#define ADD_OWN(name, meaning) add_all(counters, &(struct lbv_named_counter){#name, stats.name}, 1);
	LBV_COUNTERS(ADD_OWN)
	if (device->config.like != LBV_LIKE_MLX5)
		return;
	lbv_port_counters_sum(device, &port);
	add_connectx(counters, &stats, &port);
}
