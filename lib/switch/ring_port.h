/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SWITCH_RING_PORT_H
#define LBV_SWITCH_RING_PORT_H

/**
 * @file
 * A net_ring port with a pair of burst functions in its callbacks: an ethdev port that needs no
 * driver of our own. ethdev's bursts and packet counts work on it. Its MTU, link, address, queue
 * counts and extended statistics are net_ring's, so ask what lies behind it for those.
 *
 * A secondary process sees the port and its counts. The calls are for one control thread.
 */

#include <rte_eth_ring.h>
#include <rte_ethdev.h>

#include "switch.h"

/** The most frames that a burst function is given, or asked for. */
#define LBV_RING_PORT_BURST 511

/** As a driver's rx_pkt_burst or tx_pkt_burst. */
typedef uint16_t lbv_burst_fn(void *queue, struct rte_mbuf **frames, uint16_t count);

/** One direction of one queue. */
struct lbv_ring_port_end {
	struct rte_ring *ring;
	lbv_burst_fn *burst;
	void *queue;
	const struct rte_eth_rxtx_callback *callback;
};

/** Its user may read the id and the switch. */
struct lbv_ring_port {
	uint16_t id;
	struct lbv_switch *sw; /**< NULL unless lbv_ring_port_create() made the port. */
	struct lbv_ring_port_end rx[RTE_PMD_RING_MAX_RX_RINGS];
	struct lbv_ring_port_end tx[RTE_PMD_RING_MAX_RX_RINGS];
};

/**
 * Make a port, which ethdev knows as "net_ring_" and @p name. It is then configured and started
 * through ethdev, with as many queues each way, at most @p nb_queues.
 * Returns NULL for want of memory or a port id, or if the name is taken.
 *
 * @param nb_queues
 *   RTE_PMD_RING_MAX_RX_RINGS at most.
 */
struct lbv_ring_port *lbv_ring_port_open(const char *name, uint16_t nb_queues);

/** Give a queue its functions, once, before rte_eth_dev_start(). Returns 0 or a negative errno. */
int lbv_ring_port_connect_queue(struct lbv_ring_port *port, uint16_t index, lbv_burst_fn *receive,
				void *rx_queue, lbv_burst_fn *send, void *tx_queue);

/** Remove a stopped port, and free the frames that are in its switch. NULL is ignored. */
void lbv_ring_port_destroy(struct lbv_ring_port *port);

/** As lbv_ring_port_open(), for a loopback port: it has a switch, and all of net_ring's queues. */
struct lbv_ring_port *lbv_ring_port_create(const char *name, const struct lbv_switch_args *args);

/**
 * Start the switch and connect it to the port's queues, once, before rte_eth_dev_start().
 * @p descriptors and @p pool are as for lbv_switch_rx_setup(). Returns 0 or a negative errno.
 */
int lbv_ring_port_connect(struct lbv_ring_port *port, uint16_t descriptors,
			  struct rte_mempool *pool);

#endif /* LBV_SWITCH_RING_PORT_H */
