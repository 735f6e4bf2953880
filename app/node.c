/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_eal.h>
#include <rte_jhash.h>
#include <rte_launch.h>
#include <rte_memory.h>
#include <rte_string_fns.h>

#include <abi/caps.h>
#include <abi/testing.h>
#include <ipc/socket_path.h>
#include <lbv_inject.h>
#include <lbv_wire.h>
#include <netif/address.h>
#include <telemetry/telemetry.h>

#include "eal.h"
#include "eal_ports.h"
#include "host.h"
#include "log.h"
#include "loop.h"
#include "node.h"

/* How long a device that stops when unused waits for its first client. */
#define PATIENCE_MS 10000

/* A socket always gets the same prefix, so a killed device's directory is used again. */
static void
choose_file_prefix(struct node *node)
{
	char path[2 * PATH_MAX] = "";

	if (node->socket[0] == '\0') {
		snprintf(node->file_prefix, sizeof(node->file_prefix), "lbverbs-bench-%d",
			 getpid());
	} else if (lbv_default_socket_path(path, sizeof(path)) == 0 &&
		   strcmp(path, node->socket) == 0) {
		strlcpy(node->file_prefix, "lbverbs", sizeof(node->file_prefix));
	} else {
		if (node->socket[0] == '/' || getcwd(path, PATH_MAX) == NULL)
			path[0] = '\0';
		strlcat(path, node->socket, sizeof(path));
		snprintf(node->file_prefix, sizeof(node->file_prefix), "lbverbs-%08x",
			 rte_jhash(path, strlen(path), 0));
	}
}

int
node_socket_path(const struct settings *settings, char path[PATH_MAX])
{
	union ibv_gid own;

	if (settings->socket != NULL) {
		strlcpy(path, settings->socket, PATH_MAX);
		return 0;
	}
	if (settings_want_udp(settings) && lbv_wire_find_address(settings->ip, &own) == 0)
		return lbv_named_socket_path(lbv_ip_text(&own).text, path, PATH_MAX);
	return lbv_socket_path(path, PATH_MAX);
}

/* The addresses were checked when they were set. */
int
node_prepare(struct node *node, const struct settings *settings, const struct eal_args *eal)
{
	*node = (struct node){.eal = eal, .wire = settings_want_wire(settings)};
	if (settings_want_udp(settings)) {
		if (lbv_wire_find_address(settings->ip, &node->gid) < 0)
			return log_error(EADDRNOTAVAIL, "%s", lbv_last_error());
	} else if (settings->ip != NULL) {
		lbv_ip_parse_subnet(settings->ip, &node->gid, &node->prefix_length);
	}
	if (settings_want_clients(settings) && node_socket_path(settings, node->socket) < 0)
		return log_error(EINVAL, "$LBVERBS_SOCKET is too long; choose a shorter path");
	choose_file_prefix(node);
	return 0;
}

/* rte_lcore_count() includes the service cores. */
static bool
has_lone_lcore(void)
{
	return rte_get_next_lcore(-1, true, false) == RTE_MAX_LCORE;
}

static int
assign_lcores(struct node *node, const struct settings *settings)
{
	bool lone = has_lone_lcore();
	rte_cpuset_t taken, common;
	unsigned int lcore;

	node->colocated = settings->colocate || (lone && settings_want_bench(settings));
	node->shares_cpus = lone && !node->colocated &&
			    (settings_want_prompt(settings) || settings->respond != NULL);
	node->pinned = true;
	if (lone || node->colocated)
		node->worker_lcores[node->nb_workers++] = rte_get_main_lcore();
	CPU_ZERO(&taken);
	RTE_LCORE_FOREACH(lcore) {
		rte_cpuset_t cpus = rte_lcore_cpuset(lcore);

		CPU_AND(&common, &taken, &cpus);
		CPU_OR(&taken, &taken, &cpus);
		node->shares_cpus |= CPU_COUNT(&common) != 0;
		node->pinned &= CPU_COUNT(&cpus) == 1;
		if (lcore != rte_get_main_lcore())
			node->worker_lcores[node->nb_workers++] = lcore;
	}
	if (node->nb_workers > LBV_MAX_WORKERS)
		return log_error(EINVAL, "%u workers exceed the limit of %u; give fewer lcores",
				 node->nb_workers, LBV_MAX_WORKERS);
	return 0;
}

static enum lbv_idle_policy
idle_policy(const struct node *node, const struct settings *settings)
{
	if (settings->idle != IDLE_AUTO)
		return settings->idle == IDLE_POLL ? LBV_IDLE_POLL : LBV_IDLE_SLEEP;
	return node->eal->chosen[EAL_LCORES] && !node->shares_cpus ? LBV_IDLE_POLL : LBV_IDLE_SLEEP;
}

/* A worker also returns when a device with a socket stops itself, for want of clients. */
static void
run_worker(struct node *node, unsigned int worker)
{
	lbv_worker_run(node->device, worker);
	if (node->socket[0] != '\0')
		loop_quit();
}

static int
worker_lcore_main(void *node)
{
	run_worker(node, node_worker_of_lcore(node));
	return 0;
}

static void *
lone_worker_main(void *node)
{
	/* Without an lcore id it only lacks mempool caches. With one, no secondary can attach. */
	if (!eal_takes_secondaries())
		rte_thread_register();
	run_worker(node, 0);
	rte_thread_unregister();
	return NULL;
}

static int
launch_workers(struct node *node)
{
	int error;

	/* A colocated worker is only stepped, and a lone lcore's has a thread of its own. */
	for (unsigned int worker = 0; worker < node->nb_workers; worker++)
		lbv_telemetry_set_lcore(node->device, worker, node->worker_lcores[worker]);
	if (node->colocated)
		return 0;
	if (!has_lone_lcore())
		return rte_eal_mp_remote_launch(worker_lcore_main, node, SKIP_MAIN);
	error = pthread_create(&node->lone_worker, NULL, lone_worker_main, node);
	if (error != 0)
		return log_error(error, "cannot start the worker: %s%s", strerror(error),
				 host_spent_limit(0).text);
	node->has_lone_worker = true;
	return 0;
}

static void
step_control(void *device)
{
	lbv_control_step(device);
}

static int
explain_failure(const char *action)
{
	const char *cause = lbv_last_error();
	struct lbv_advice limit = host_spent_limit(0);

	/* The library's own advice, after a semicolon, yields to that on a limit. */
	return log_error(EIO, "%s%.*s%s", action,
			 (int)strcspn(cause, limit.text[0] != '\0' ? ";" : ""), cause, limit.text);
}

static int
create_device(struct node *node, const struct settings *settings)
{
	struct lbv_device_config config = {
		.workers = node->nb_workers,
		.idle = idle_policy(node, settings),
		.gid = node->gid,
		.devices = settings->devices,
		.like = settings->like,
		.mtu = settings->mtu,
	};
	char loopback[RTE_ETH_NAME_MAX_LEN];
	struct lbv_wire_config wire = {
		.port = settings->port,
		.wire_only = node->wire,
		.prefix_length = node->prefix_length,
		.vlan = settings->vlan,
		.mtu = settings->mtu,
		.faults = settings->faults,
		.pcap = settings->pcap,
		.recovery = settings->recovery == RECOVERY_TIMEOUT ? LBV_RECOVERY_TIMEOUT
								   : LBV_RECOVERY_ADAPTIVE,
		.link = settings->link,
		.cc = settings->cc,
		.dcqcn = settings->cc == LBV_CC_DCQCN ? settings->dcqcn : NULL,
		.loopback = node->wire ? eal_ports_find_loopback(loopback) : NULL,
		.mirror = eal_takes_secondaries() ? EAL_PORTS_MIRROR : NULL,
	};

	if (settings->gateway != NULL)
		lbv_ip_parse(settings->gateway, &wire.gateway);
	if (lbv_device_create(&config, &node->device) < 0)
		return explain_failure("cannot create the device: ");
	node->start_ns = node->start_ns ?: lbv_device_time_ns(node->device);
	if ((node->wire || settings->port != NULL) && lbv_wire_attach(node->device, &wire) < 0)
		return explain_failure("");
	return 0;
}

static void
log_workers(const struct node *node)
{
	for (unsigned int worker = 0; worker < node->nb_workers; worker++)
		log_debug("worker %u is on lcore %u%s, with idle policy %s", worker,
			  node->worker_lcores[worker],
			  node->colocated ? ", beside a generator" : "", node_idle_name(node));
}

int
node_start(struct node *node, const struct settings *settings)
{
	int ret = assign_lcores(node, settings) ?: create_device(node, settings);

	if (ret < 0)
		return ret;
	loop_watch(lbv_control_fd(node->device), step_control, node->device);
	if (settings->fail != NULL && lbv_inject_add(node->device, settings->fail) < 0)
		return log_error(EINVAL, "--fail: %s", lbv_last_error());
	if (node->socket[0] != '\0' && lbv_device_listen(node->device, node->socket) < 0)
		return log_error(EIO, "%s", lbv_last_error());
	if (settings->stop_when_unused)
		lbv_device_stop_when_unused(node->device, PATIENCE_MS);
	log_workers(node);
	return launch_workers(node);
}

void
node_report_idle_rules(const struct node *node)
{
	char rule[LBV_RULE_TEXT_SIZE];
	uint64_t fired;

	if (node->device == NULL)
		return;
	for (unsigned int i = 0; lbv_inject_get(node->device, i, rule, sizeof(rule), &fired) == 0;
	     i++)
		if (fired == 0)
			log_line("the rule %s never fired", rule);
}

int
node_stop(struct node *node)
{
	struct lbv_wire_info wire;

	if (node->device == NULL)
		return 0;
	loop_unwatch(lbv_control_fd(node->device));
	lbv_device_stop(node->device);
	rte_eal_mp_wait_lcore();
	if (node->has_lone_worker)
		pthread_join(node->lone_worker, NULL);
	lbv_wire_get_info(node->device, &wire);
	lbv_device_destroy(node->device);
	return wire.pcap_error != 0 ? -EIO : 0;
}

int
node_restart(struct node *node, const struct settings *settings)
{
	node_stop(node);
	node->device = NULL;
	node->has_lone_worker = false;
	node->nb_workers = 0;
	node->wire = settings_want_wire(settings);
	return node_start(node, settings);
}

unsigned int
node_worker_of_lcore(const struct node *node)
{
	unsigned int worker = 0;

	while (node->worker_lcores[worker] != rte_lcore_id())
		worker++;
	return worker;
}

int
node_numa_node(const struct node *node, unsigned int worker)
{
	if (!node->pinned || !rte_eal_has_hugepages())
		return SOCKET_ID_ANY;
	return (int)rte_lcore_to_socket_id(node->worker_lcores[worker]);
}

unsigned int
node_mtu_bytes(const struct node *node)
{
	struct ibv_port_attr port;

	lbv_query_port(node->device, LBV_PORT, &port);
	return mtu_bytes(port.active_mtu);
}

const char *
node_idle_name(const struct node *node)
{
	return lbv_device_get_config(node->device)->idle == LBV_IDLE_POLL ? "poll" : "sleep";
}

const char *
node_path_name(const struct node *node)
{
	return node->wire ? "wire" : "direct";
}
