/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_LOOPBACK_ROCE_PORT_H
#define LBV_LOOPBACK_ROCE_PORT_H

/*
 * A port and its queues. While the port is started, a lane leads from each transmit queue to each
 * receive queue. A lane is a ring with one producer and one consumer, so no lcore ever waits for
 * another, even one that was preempted in the middle of a burst.
 */

#include <stdbool.h>
#include <stdint.h>

#include <ethdev_driver.h>
#include <rte_ring.h>
#include <rte_spinlock.h>

#include <compat/dpdk.h>

#include "counters.h"
#include "faults.h"
#include "injector.h"

#define MAX_QUEUES 128
#define MAX_MTU 9600

/* What a frame may have beyond the MTU: the Ethernet header and a VLAN tag. */
#define FRAME_OVERHEAD (RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)

struct port {
	uint16_t id;
	bool check_icrc;
	bool unplugged;	    /* The link was set down. The control thread's alone. */
	bool link_up;	    /* Written by the control thread, relaxed. */
	uint32_t max_frame; /* Written by the control thread, relaxed. */

	rte_spinlock_t faults_lock;
	struct lbv_loopback_faults faults; /* Under the lock. */
	uint32_t faults_version;	   /* Written under the lock; polled relaxed. */
};

struct rx_queue {
	struct port *port;
	uint16_t index;
	uint16_t lane_size;
	uint16_t lane_count;
	uint16_t next_lane; /* Where the next burst starts, so that no sender starves. */
	uint32_t faults_version;
	int socket;
	struct injector injector;
	struct rte_ring *lanes[MAX_QUEUES]; /* By transmit queue. Owned here. */
	struct counters counters;
};

struct tx_queue {
	const struct port *port;
	uint16_t lane_count;
	struct rte_ring *lanes[MAX_QUEUES]; /* By receive queue. */
	struct counters counters;
};

/* queue.c */
int lbv_loopback_rx_setup(struct rte_eth_dev *dev, uint16_t index, uint16_t descriptors,
			  unsigned int socket, const struct rte_eth_rxconf *conf,
			  struct rte_mempool *pool);
int lbv_loopback_tx_setup(struct rte_eth_dev *dev, uint16_t index, uint16_t descriptors,
			  unsigned int socket, const struct rte_eth_txconf *conf);
void lbv_loopback_rx_release(struct rte_eth_dev *dev, uint16_t index);
void lbv_loopback_tx_release(struct rte_eth_dev *dev, uint16_t index);
/* Lay the lanes. Every queue must be set up. Returns 0 or -ENOMEM. */
int lbv_loopback_start_queues(struct rte_eth_dev_data *data);
/* Remove the lanes and free the frames that are under way. */
void lbv_loopback_stop_queues(struct rte_eth_dev_data *data);

/* rx.c and tx.c */
uint16_t lbv_loopback_rx_burst(void *rx_queue, struct rte_mbuf **frames, uint16_t count);
lbv_eth_queue_count_t lbv_loopback_rx_count(void *rx_queue);
uint16_t lbv_loopback_tx_burst(void *tx_queue, struct rte_mbuf **frames, uint16_t count);

/* stats.c */
int lbv_loopback_stats_get(struct rte_eth_dev *dev, struct rte_eth_stats *stats,
			   struct eth_queue_stats *queues);
int lbv_loopback_stats_reset(struct rte_eth_dev *dev);
int lbv_loopback_xstats_get(struct rte_eth_dev *dev, struct rte_eth_xstat *xstats,
			    unsigned int size);
int lbv_loopback_xstats_get_names(struct rte_eth_dev *dev, struct rte_eth_xstat_name *names,
				  unsigned int size);

#endif /* LBV_LOOPBACK_ROCE_PORT_H */
