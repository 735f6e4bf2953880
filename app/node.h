/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_NODE_H
#define APP_NODE_H

/**
 * @file
 * The running engine: its devices, its lcores, its port and its socket.
 */

#include <limits.h>
#include <pthread.h>

#include <rte_lcore.h>

#include <lbverbs.h>

#include "eal_args.h"
#include "settings.h"

/** Written by node_prepare(), node_start() and node_restart(), while no other thread reads it. */
struct node {
	struct lbv_device *device; /**< The first, which also stands for the engine. */
	const struct eal_args *eal;
	char socket[PATH_MAX]; /**< Empty if it takes no clients. */
	union ibv_gid gid;     /**< GID 0, or zeros for the default. */
	int prefix_length;
	char file_prefix[32]; /**< The default for the EAL. */
	bool wire;	      /**< Local traffic travels as frames. */
	bool colocated;	      /**< Each lcore's generator steps that lcore's worker. */
	bool pinned;	      /**< Each lcore has one CPU. */
	bool shares_cpus;     /**< A worker and the main lcore, or two workers, may meet. */
	unsigned int nb_workers;
	unsigned int worker_lcores[RTE_MAX_LCORE];
	uint64_t start_ns;
	/** A lone lcore runs its worker in a second thread, so that each can sleep on its own. */
	pthread_t lone_worker;
	bool has_lone_worker;
};

/** Where clients are to connect. Returns 0 or -ENAMETOOLONG. */
int node_socket_path(const struct settings *settings, char path[PATH_MAX]);

/** Choose the address, the socket and the file prefix, before the EAL starts. */
int node_prepare(struct node *node, const struct settings *settings, const struct eal_args *eal);

/** Create the device, start its workers and put control into the event loop. */
int node_start(struct node *node, const struct settings *settings);

/** Also undoes a start that failed. -EIO if --pcap was cut short, which was said at the time. */
int node_stop(struct node *node);

/** Replace the engine of a node without a socket. After a failure its device may be NULL. */
int node_restart(struct node *node, const struct settings *settings);

/** Name each rule of --fail that has not fired. */
void node_report_idle_rules(const struct node *node);

/** The worker that the calling lcore runs. */
unsigned int node_worker_of_lcore(const struct node *node);

/** Where a worker's buffers belong: its NUMA node, or SOCKET_ID_ANY. */
int node_numa_node(const struct node *node, unsigned int worker);

unsigned int node_mtu_bytes(const struct node *node);
const char *node_idle_name(const struct node *node);
const char *node_path_name(const struct node *node);

static inline unsigned int
node_count_devices(const struct node *node)
{
	return lbv_device_get_config(node->device)->devices;
}

static inline unsigned int
mtu_bytes(enum ibv_mtu mtu)
{
	return 128U << mtu;
}

#endif /* APP_NODE_H */
