/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_eal.h>

#include <lbv_wire.h>

#include "describe_objects.h"
#include "node.h"
#include "stats.h"

json_t *
describe_string(const char *text)
{
	json_t *string;
	char *copy;

	if (text == NULL)
		return json_null();
	string = json_string(text);
	if (string != NULL || (copy = strdup(text)) == NULL)
		return string;
	for (char *c = copy; *c != '\0'; c++)
		if ((*c & 0x80) != 0)
			*c = '?';
	string = json_string(copy);
	free(copy);
	return string;
}

void
describe_put_string(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, describe_string(text));
}

void
describe_put_gid(json_t *object, const char *key, const union ibv_gid *gid)
{
	char text[INET6_ADDRSTRLEN];

	describe_put_string(object, key, inet_ntop(AF_INET6, gid->raw, text, sizeof(text)));
}

static json_t *
describe_info(const struct node *node, struct lbv_device *device, uint64_t number __rte_unused)
{
	json_t *info = json_object();
	struct ibv_port_attr port;
	struct lbv_wire_info wire;

	lbv_query_port(device, LBV_PORT, &port);
	lbv_wire_get_info(device, &wire);
	describe_put_string(info, "device", lbv_device_name(device));
	describe_put(info, "devices", node_count_devices(node));
	describe_put_string(info, "version", lbv_version());
	describe_put(info, "pid", getpid());
	describe_put_string(info, "socket", node->socket);
	describe_put(info, "uptime_ms", node_uptime_ms(node, lbv_device_time_ns(device)));
	describe_put(info, "workers", node->nb_workers);
	describe_put_string(info, "idle", node_idle_name(node));
	describe_put(info, "hugepages", rte_eal_has_hugepages());
	describe_put(info, "tsc_hz", rte_get_tsc_hz());
	describe_put_string(info, "path", node_path_name(node));
	describe_put_string(info, "port_state", port.state == IBV_PORT_ACTIVE ? "up" : "down");
	describe_put(info, "mtu", mtu_bytes(port.active_mtu));
	describe_put_gid(info, "gid", &lbv_device_get_config(device)->gid);
	if (wire.external_port != LBV_WIRE_NO_PORT)
		describe_put(info, "external_port", wire.external_port);
	if (wire.loopback_port != LBV_WIRE_NO_PORT)
		describe_put(info, "loopback_port", wire.loopback_port);
	if (wire.external_port != LBV_WIRE_NO_PORT || wire.loopback_port != LBV_WIRE_NO_PORT) {
		describe_put_string(info, "faults", wire.faults);
		describe_put_string(info, "link", wire.link);
		describe_put_string(info, "cc", wire.cc == LBV_CC_DCQCN ? "dcqcn" : "none");
	}
	return info;
}

json_t *
describe_counters(const struct lbv_stats *stats)
{
	json_t *counters = json_object();

#define PUT_COUNTER(name, meaning) describe_put(counters, #name, stats->name);
	LBV_COUNTERS(PUT_COUNTER)
	return counters;
}

static json_t *
describe_stats(const struct node *node, struct lbv_device *only, uint64_t number __rte_unused)
{
	const struct lbv_stats stats = stats_of(node, only);

	return describe_counters(&stats);
}

json_t *
describe_resource_counts(const struct lbv_resources *resources)
{
	json_t *counts = json_object();

#define PUT_RESOURCE(name) describe_put(counts, #name, resources->name);
	LBV_RESOURCES(PUT_RESOURCE)
	return counts;
}

static json_t *
describe_resources(const struct node *node, struct lbv_device *only, uint64_t number __rte_unused)
{
	struct lbv_resources sums = {0}, resources;

	NODE_FOREACH_DEVICE(device, node, only) {
		lbv_resources_get(device, &resources);
#define ADD_RESOURCE(name) sums.name += resources.name;
		LBV_RESOURCES(ADD_RESOURCE)
	}
	return describe_resource_counts(&sums);
}

static void
put_switch_counter(const char *name, uint64_t value, void *counters)
{
	describe_put(counters, name, value);
}

static json_t *
describe_switch(const struct node *node __rte_unused, struct lbv_device *device,
		uint64_t number __rte_unused)
{
	json_t *counters = json_object();

	lbv_wire_visit_switch_counters(device, put_switch_counter, counters);
	return counters;
}

static json_t *
describe_meanings(const struct node *node __rte_unused, struct lbv_device *device __rte_unused,
		  uint64_t number __rte_unused)
{
	json_t *meanings = json_object();

#define PUT_MEANING(name, meaning) describe_put_string(meanings, #name, meaning);
	LBV_COUNTERS(PUT_MEANING)
	return meanings;
}

const struct topic topics[] = {
	{"info", "info", NULL, false, TOPIC_FIRST, describe_info,
	 "The device and how it was started."},
	{"stats", "stats", NULL, false, TOPIC_SUM, describe_stats,
	 "The counters, summed over all workers and devices."},
	{"devices", "devices", "FROM", true, TOPIC_ENGINE, describe_devices,
	 "Each device, with its address, its port and its work."},
	{"counters", "counters", NULL, false, TOPIC_ENGINE, describe_meanings,
	 "What each counter means."},
	{"switch", "switch", NULL, false, TOPIC_ENGINE, describe_switch,
	 "The switch's frames by opcode, and its faults, drops, pauses and marks."},
	{"resources", "resources", NULL, false, TOPIC_SUM, describe_resources,
	 "How many objects of each kind are alive."},
	{"workers", "workers", "FROM", true, TOPIC_SUM, describe_workers,
	 "Each worker's work, its busy and idle cycles, and its bursts."},
	{"clients", "clients", "FROM", true, TOPIC_EACH, describe_clients,
	 "Each open context, with its process and its objects."},
	{"errors", "errors", "FROM", true, TOPIC_EACH, describe_errors,
	 "The latest refused verbs and failed requests, oldest first."},
	{"qp/list", "qps", "FROM", true, TOPIC_EACH, describe_qps,
	 "The QPs, each with its state and its work."},
	{"cq/list", "cqs", "FROM", true, TOPIC_EACH, describe_cqs, "The completion queues."},
	{"mr/list", "mrs", "FROM", true, TOPIC_EACH, describe_mrs, "The memory regions."},
	{"qp/info", "qp", "QPN", false, TOPIC_FIRST, describe_qp, "One QP in full."},
	{"cq/info", "cq", "NUMBER", false, TOPIC_FIRST, describe_cq, "One completion queue."},
	{"mr/info", "mr", "KEY", false, TOPIC_FIRST, describe_mr, "One memory region."},
	{.path = NULL},
};
