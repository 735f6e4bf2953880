/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <arpa/inet.h>
#include <string.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_eal.h>

#include "describe_objects.h"
#include "server/counter_names.h"
#include "server/server.h"

struct lbv_device *
lbv_device_next(const struct lbv_device *device)
{
	return lbv_device_at(device, device->index + 1);
}

void
lbv_stats_add(struct lbv_stats *sums, const struct lbv_stats *stats)
{
#define ADD_COUNTER(name, meaning) sums->name += stats->name;
	LBV_COUNTERS(ADD_COUNTER)
}

struct lbv_stats
lbv_stats_of(struct lbv_device *first, struct lbv_device *only)
{
	struct lbv_stats sums = {0}, stats;

	LBV_FOREACH_DEVICE(device, first, only) {
		lbv_stats_get(device, &stats);
		lbv_stats_add(&sums, &stats);
	}
	return sums;
}

uint64_t
lbv_uptime_ms(const struct lbv_device *first, uint64_t time_ns)
{
	return (time_ns - first->engine->start_ns) / (NS_PER_S / MS_PER_S);
}

void
lbv_describe_put_gid(json_t *object, const char *key, const union ibv_gid *gid)
{
	char text[INET6_ADDRSTRLEN];

	describe_put_bytes(object, key, inet_ntop(AF_INET6, gid->raw, text, sizeof(text)));
}

static json_t *
describe_info(struct lbv_device *first, struct lbv_device *device, uint64_t number __rte_unused)
{
	LBV_AS_CONTROL(first);
	const struct lbv_engine *engine = first->engine;
	json_t *info = json_object();
	struct ibv_port_attr port;
	struct lbv_wire_info wire;

	lbv_query_port(device, LBV_PORT, &port);
	lbv_wire_get_info(device, &wire);
	describe_put_bytes(info, "device", lbv_device_name(device));
	describe_put(info, "devices", engine->nb_devices);
	describe_put(info, "engine", engine->number);
	describe_put_bytes(info, "version", lbv_version());
	describe_put(info, "pid", getpid());
	describe_put_bytes(info, "socket", engine->server != NULL ? engine->server->path : "");
	describe_put(info, "uptime_ms", lbv_uptime_ms(first, lbv_device_time_ns(device)));
	describe_put(info, "workers", engine->nb_workers);
	describe_put_bytes(info, "idle", engine->idle == LBV_IDLE_POLL ? "poll" : "sleep");
	describe_put(info, "hugepages", rte_eal_has_hugepages());
	describe_put(info, "tsc_hz", rte_get_tsc_hz());
	describe_put_bytes(info, "path", first->wire_only ? "wire" : "direct");
	describe_put_bytes(info, "port_state", port.state == IBV_PORT_ACTIVE ? "up" : "down");
	describe_put(info, "mtu", 1U << lbv_mtu_shift(port.active_mtu));
	lbv_describe_put_gid(info, "gid", &lbv_device_get_config(device)->gid);
	if (wire.external_port != LBV_WIRE_NO_PORT)
		describe_put(info, "external_port", wire.external_port);
	if (wire.loopback_port != LBV_WIRE_NO_PORT)
		describe_put(info, "loopback_port", wire.loopback_port);
	if (wire.external_port != LBV_WIRE_NO_PORT || wire.loopback_port != LBV_WIRE_NO_PORT) {
		describe_put_bytes(info, "faults", wire.faults);
		describe_put_bytes(info, "link", wire.link);
		describe_put_bytes(info, "cc", wire.cc == LBV_CC_DCQCN ? "dcqcn" : "none");
	}
	return info;
}

json_t *
lbv_describe_counters(const struct lbv_stats *stats)
{
	json_t *counters = json_object();

#define PUT_COUNTER(name, meaning) describe_put(counters, #name, stats->name);
	LBV_COUNTERS(PUT_COUNTER)
	return counters;
}

static json_t *
describe_stats(struct lbv_device *first, struct lbv_device *only, uint64_t number __rte_unused)
{
	const struct lbv_stats stats = lbv_stats_of(first, only);

	return lbv_describe_counters(&stats);
}

json_t *
lbv_describe_resource_counts(const struct lbv_resources *resources)
{
	json_t *counts = json_object();

#define PUT_RESOURCE(name) describe_put(counts, #name, resources->name);
	LBV_RESOURCES(PUT_RESOURCE)
	return counts;
}

static json_t *
describe_resources(struct lbv_device *first, struct lbv_device *only, uint64_t number __rte_unused)
{
	struct lbv_resources sums = {0}, resources;

	LBV_FOREACH_DEVICE(device, first, only) {
		lbv_resources_get(device, &resources);
#define ADD_RESOURCE(name) sums.name += resources.name;
		LBV_RESOURCES(ADD_RESOURCE)
	}
	return lbv_describe_resource_counts(&sums);
}

static json_t *
describe_port_stats(struct lbv_device *first __rte_unused, struct lbv_device *device,
		    uint64_t number __rte_unused)
{
	LBV_AS_CONTROL(device);
	const struct lbv_port_totals totals = lbv_port_totals(device);
	const struct lbv_stats stats = lbv_stats_of(device, device);
	json_t *port = json_object();

	describe_put(port, "rx_packets", stats.rx_packets);
	describe_put(port, "rx_bytes", totals.rx_bytes);
	describe_put(port, "rx_missed", stats.rx_overruns + stats.switch_drops);
	describe_put(port, "rx_errors", totals.rx_errors);
	describe_put(port, "tx_packets", stats.tx_packets);
	describe_put(port, "tx_bytes", totals.tx_bytes);
	describe_put(port, "tx_errors", stats.tx_drops);
	describe_put(port, "messages", stats.messages);
	describe_put(port, "receives", stats.receives);
	describe_put(port, "errors", stats.errors);
	describe_put(port, "retransmits", stats.retransmits);
	return port;
}

static void
put_named(json_t *object, const struct lbv_named_counters *counters)
{
	for (unsigned int i = 0; i < counters->count; i++)
		describe_put(object, counters->items[i].name, counters->items[i].value);
}

static json_t *
describe_port_xstats(struct lbv_device *first __rte_unused, struct lbv_device *device,
		     uint64_t number __rte_unused)
{
	LBV_AS_CONTROL(device);
	struct lbv_named_counters counters;
	json_t *xstats = json_object();

	lbv_hardware_counters(device, &counters);
	put_named(xstats, &counters);
	lbv_standard_counters(device, &counters);
	put_named(xstats, &counters);
	return xstats;
}

static void
put_switch_counter(const char *name, uint64_t value, void *counters)
{
	describe_put(counters, name, value);
}

static json_t *
describe_switch(struct lbv_device *first __rte_unused, struct lbv_device *device,
		uint64_t number __rte_unused)
{
	json_t *counters = json_object();

	lbv_wire_visit_switch_counters(device, put_switch_counter, counters);
	return counters;
}

static json_t *
describe_meanings(struct lbv_device *first __rte_unused, struct lbv_device *device __rte_unused,
		  uint64_t number __rte_unused)
{
	json_t *meanings = json_object();

#define PUT_MEANING(name, meaning) describe_put_bytes(meanings, #name, meaning);
	LBV_COUNTERS(PUT_MEANING)
	return meanings;
}

const struct lbv_topic lbv_topics[] = {
	{"info", "info", NULL, false, LBV_TOPIC_FIRST, describe_info,
	 "The device and how it was started."},
	{"stats", "stats", NULL, false, LBV_TOPIC_SUM, describe_stats,
	 "The counters, summed over all workers and devices."},
	{"devices", "devices", "FROM", true, LBV_TOPIC_ENGINE, lbv_describe_devices,
	 "Each device, with its address, its port and its work."},
	{"counters", "counters", NULL, false, LBV_TOPIC_ENGINE, describe_meanings,
	 "What each counter means."},
	{"switch", "switch", NULL, false, LBV_TOPIC_ENGINE, describe_switch,
	 "The switch's frames by opcode, and its faults, drops, pauses and marks."},
	{"resources", "resources", NULL, false, LBV_TOPIC_SUM, describe_resources,
	 "How many objects of each kind are alive."},
	{"workers", "workers", "FROM", true, LBV_TOPIC_SUM, lbv_describe_workers,
	 "Each worker's work, its busy and idle cycles, and its bursts."},
	{"clients", "clients", "FROM", true, LBV_TOPIC_EACH, lbv_describe_clients,
	 "Each open context, with its process and its objects."},
	{"errors", "errors", "FROM", true, LBV_TOPIC_EACH, lbv_describe_errors,
	 "The latest refused verbs and failed requests, oldest first."},
	{"qp/list", "qps", "FROM", true, LBV_TOPIC_EACH, lbv_describe_qps,
	 "The QPs, each with its state and its work."},
	{"cq/list", "cqs", "FROM", true, LBV_TOPIC_EACH, lbv_describe_cqs,
	 "The completion queues."},
	{"mr/list", "mrs", "FROM", true, LBV_TOPIC_EACH, lbv_describe_mrs, "The memory regions."},
	{"qp/info", "qp", "QPN", false, LBV_TOPIC_FIRST, lbv_describe_qp, "One QP in full."},
	{"cq/info", "cq", "NUMBER", false, LBV_TOPIC_FIRST, lbv_describe_cq,
	 "One completion queue."},
	{"mr/info", "mr", "KEY", false, LBV_TOPIC_FIRST, lbv_describe_mr, "One memory region."},
	{"port/stats", NULL, NULL, false, LBV_TOPIC_FIRST, describe_port_stats,
	 "What a port received and sent."},
	{"port/xstats", NULL, NULL, false, LBV_TOPIC_FIRST, describe_port_xstats,
	 "All of a port's counters, under the names that they have in /sys."},
	{.path = NULL},
};

const struct lbv_topic *
lbv_topic_at(const char *path)
{
	for (const struct lbv_topic *topic = lbv_topics; topic->path != NULL; topic++)
		if (strcmp(topic->path, path) == 0)
			return topic;
	return NULL;
}
