/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include <rte_cycles.h>
#include <rte_ethdev.h>

#include "describe.h"
#include "ports.h"
#include "show.h"
#include "stats.h"

/* The fields of the topic port/stats. */
/* clang-format off */
#define PORT_STATS(X) \
	X(rx_packets) X(rx_bytes) X(rx_missed) X(rx_errors) X(tx_packets) X(tx_bytes) X(tx_errors) \
	X(messages) X(receives) X(errors) X(retransmits)
/* clang-format on */

struct counts {
#define FIELD(name) uint64_t name;
	PORT_STATS(FIELD)
};

/* Where a port's rates and its summary count from. */
static struct mark {
	struct counts shown;
	uint64_t shown_ns;
	struct counts started;
} marks[LBV_MAX_DEVICES];

static json_t *
ask(const struct node *node, const char *path, struct lbv_device *device)
{
	return lbv_topic_at(path)->describe(node->device, device, 0);
}

static struct counts
read_counts(const struct node *node, struct lbv_device *device)
{
	json_t *stats = ask(node, "port/stats", device);
	struct counts counts;

#define READ(name) counts.name = json_integer_value(json_object_get(stats, #name));
	PORT_STATS(READ)
	json_decref(stats);
	return counts;
}

/*
 * Bytes are derived from counters that a worker stores one by one, so they may step back a burst.
 */
static void
add_gain(struct counts *sums, const struct counts *now, const struct counts *before)
{
#define ADD_GAIN(name) sums->name += now->name - RTE_MIN(now->name, before->name);
	PORT_STATS(ADD_GAIN)
}

static unsigned int
port_of(const struct lbv_device *device)
{
	unsigned int port = 0;

	while (lbv_device_at(device, port) != device)
		port++;
	return port;
}

static void
print_title(FILE *out, const char *what, const struct lbv_device *device)
{
	fprintf(out, "---- %s port %u (%s) ----\n", what, port_of(device), lbv_device_name(device));
}

static void
print_counts(FILE *out, const struct counts *counts)
{
	fprintf(out,
		"  RX-packets: %-12" PRIu64 " RX-bytes: %-15" PRIu64 " RX-errors: %-8" PRIu64
		" RX-missed: %" PRIu64 "\n",
		counts->rx_packets, counts->rx_bytes, counts->rx_errors, counts->rx_missed);
	fprintf(out,
		"  TX-packets: %-12" PRIu64 " TX-bytes: %-15" PRIu64 " TX-errors: %" PRIu64 "\n",
		counts->tx_packets, counts->tx_bytes, counts->tx_errors);
	fprintf(out,
		"  Messages:   %-12" PRIu64 " Receives: %-15" PRIu64 " Failed:    %-8" PRIu64
		" Retransmits: %" PRIu64 "\n",
		counts->messages, counts->receives, counts->errors, counts->retransmits);
}

static void
print_rates(FILE *out, const struct node *node, struct mark *mark, const struct counts *counts)
{
	const uint64_t now = lbv_device_time_ns(node->device);
	const double seconds =
		(double)RTE_MAX(now - (mark->shown_ns ?: node->start_ns), UINT64_C(1)) / NS_PER_S;
	struct counts gain = {0};

	add_gain(&gain, counts, &mark->shown);
#define RATE(name) ((double)gain.name / seconds)
	fprintf(out, "  In the last %.3f s:\n", seconds);
	fprintf(out, "  Rx-pps:     %-12.0f Rx-bps:   %.0f\n", RATE(rx_packets),
		RATE(rx_bytes) * CHAR_BIT);
	fprintf(out, "  Tx-pps:     %-12.0f Tx-bps:   %-15.0f Messages/s: %.0f\n", RATE(tx_packets),
		RATE(tx_bytes) * CHAR_BIT, RATE(messages));
	mark->shown = *counts;
	mark->shown_ns = now;
}

static void
explain_no_packets(FILE *out, const struct node *node)
{
	if (!node->wire)
		fputs("Local traffic takes the direct path, which has no packets; --path wire "
		      "has.\n",
		      out);
}

void
ports_show_stats(FILE *out, const struct node *node, struct lbv_device *only)
{
	LBV_FOREACH_DEVICE(device, node->device, only) {
		const struct counts counts = read_counts(node, device);

		print_title(out, "Statistics for", device);
		print_counts(out, &counts);
		print_rates(out, node, &marks[port_of(device)], &counts);
	}
	explain_no_packets(out, node);
}

/* All devices share the loopback port, and only the first has the external one. */
static void
visit_ethdevs(FILE *out, const struct node *node, struct lbv_device *device,
	      void (*visit)(FILE *out, uint16_t id))
{
	struct lbv_wire_info wire;

	if (device != node->device)
		return;
	lbv_wire_get_info(device, &wire);
	if (wire.external_port != LBV_WIRE_NO_PORT)
		visit(out, wire.external_port);
	if (wire.loopback_port != LBV_WIRE_NO_PORT)
		visit(out, wire.loopback_port);
}

static void
print_ethdev_title(FILE *out, uint16_t id)
{
	char name[RTE_ETH_NAME_MAX_LEN] = "";

	rte_eth_dev_get_name_by_port(id, name);
	fprintf(out, "-- Ethdev port %u (%s) --\n", id, describe_make_printable(name));
}

static void
print_ethdev_xstats(FILE *out, uint16_t id)
{
	const int count = rte_eth_xstats_get_names(id, NULL, 0);
	struct rte_eth_xstat_name *names = calloc(RTE_MAX(count, 1), sizeof(*names));
	struct rte_eth_xstat *xstats = calloc(RTE_MAX(count, 1), sizeof(*xstats));

	print_ethdev_title(out, id);
	if (count > 0 && names != NULL && xstats != NULL &&
	    rte_eth_xstats_get_names(id, names, count) == count &&
	    rte_eth_xstats_get(id, xstats, count) == count) {
		for (int i = 0; i < count; i++)
			fprintf(out, "%s: %" PRIu64 "\n", names[i].name, xstats[i].value);
	} else {
		fputs("its counters cannot be read\n", out);
	}
	free(xstats);
	free(names);
}

void
ports_show_xstats(FILE *out, const struct node *node, struct lbv_device *only)
{
	LBV_FOREACH_DEVICE(device, node->device, only) {
		json_t *xstats = ask(node, "port/xstats", device), *value;
		const char *name;

		print_title(out, "Extended statistics for", device);
		json_object_foreach(xstats, name, value)
			fprintf(out, "%s: %ju\n", name, (uintmax_t)json_integer_value(value));
		json_decref(xstats);
		visit_ethdevs(out, node, device, print_ethdev_xstats);
	}
}

static void
print_ethdev_info(FILE *out, uint16_t id)
{
	char text[RTE_ETHER_ADDR_FMT_SIZE];
	struct rte_eth_dev_info info;
	struct rte_ether_addr mac;
	struct rte_eth_link link;

	print_ethdev_title(out, id);
	if (rte_eth_dev_info_get(id, &info) == 0)
		fprintf(out, "Driver name: %s\nQueues: %u RX, %u TX\n", info.driver_name,
			info.nb_rx_queues, info.nb_tx_queues);
	if (rte_eth_macaddr_get(id, &mac) == 0) {
		rte_ether_format_addr(text, sizeof(text), &mac);
		fprintf(out, "MAC address: %s\n", text);
	}
	if (rte_eth_link_get_nowait(id, &link) == 0)
		fprintf(out, "Carrier: %s\n", link.link_status == RTE_ETH_LINK_UP ? "up" : "down");
}

void
ports_show_info(FILE *out, const struct node *node, struct lbv_device *only)
{
	static const struct {
		const char *label, *key;
	} lines[] = {
		{"Device name", "device"},
		{"Link status", "port_state"},
		{"GID", "gid"},
		{"MTU", "mtu"},
		{"Path", "path"},
		{"Faults", "faults"},
		{"Link", "link"},
		{"Congestion control", "cc"},
	};

	LBV_FOREACH_DEVICE(device, node->device, only) {
		json_t *info = ask(node, "info", device);

		print_title(out, "Information for", device);
		for (unsigned int i = 0; i < RTE_DIM(lines); i++)
			show_labelled(out, lines[i].label, json_object_get(info, lines[i].key));
		json_decref(info);
		visit_ethdevs(out, node, device, print_ethdev_info);
	}
}

static void
clear(const struct node *node, struct lbv_device *only)
{
	stats_clear(node, only);
	LBV_FOREACH_DEVICE(device, node->device, only)
		marks[port_of(device)] = (struct mark){.shown_ns = lbv_device_time_ns(device)};
}

void
ports_clear_all(const struct node *node)
{
	clear(node, NULL);
}

void
ports_clear_stats(FILE *out, const struct node *node, struct lbv_device *only)
{
	clear(node, only);
	LBV_FOREACH_DEVICE(device, node->device, only)
		fprintf(out, "statistics for port %u (%s) cleared\n", port_of(device),
			lbv_device_name(device));
}

static void
clear_ethdev(FILE *out, uint16_t id)
{
	fprintf(out, "statistics for ethdev port %u %s\n", id,
		rte_eth_xstats_reset(id) == 0 ? "cleared" : "kept: its driver cannot clear them");
}

void
ports_clear_xstats(FILE *out, const struct node *node, struct lbv_device *only)
{
	ports_clear_stats(out, node, only);
	visit_ethdevs(out, node, only ?: node->device, clear_ethdev);
}

void
ports_mark_start(const struct node *node)
{
	LBV_FOREACH_DEVICE(device, node->device, NULL) {
		const struct counts counts = read_counts(node, device);

		marks[port_of(device)] = (struct mark){counts, lbv_device_time_ns(device), counts};
	}
}

void
ports_show_summary(FILE *out, const struct node *node)
{
	static const struct counts none;
	struct counts total = none;
	unsigned int nb_shown = 0;

	LBV_FOREACH_DEVICE(device, node->device, NULL) {
		const struct counts counts = read_counts(node, device);
		struct counts gain = none;

		add_gain(&gain, &counts, &marks[port_of(device)].started);
		if (memcmp(&gain, &none, sizeof(none)) == 0)
			continue;
		print_title(out, "Summary for", device);
		print_counts(out, &gain);
		add_gain(&total, &gain, &none);
		nb_shown++;
	}
	if (nb_shown != 1) {
		fputs("---- Summary for all ports ----\n", out);
		print_counts(out, &total);
	}
	explain_no_packets(out, node);
}
