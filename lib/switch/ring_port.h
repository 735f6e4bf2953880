/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SWITCH_RING_PORT_H
#define LBV_SWITCH_RING_PORT_H

/**
 * @file
 * A net_ring port with a switch in its callbacks: a loopback port that needs no driver of our own.
 * ethdev's bursts work on it. Its MTU, link, address, queue counts and extended statistics are not
 * passed on, so ask the switch for those. The calls are for one control thread.
 */

#include <rte_eth_ring.h>
#include <rte_ethdev.h>

#include "switch.h"

/** One direction of one queue. */
struct lbv_ring_port_end {
	struct rte_ring *ring;
	void *switch_queue;
	const struct rte_eth_rxtx_callback *callback;
};

/** Its user may read the id and the switch. */
struct lbv_ring_port {
	uint16_t id;
	struct lbv_switch *sw;
	struct lbv_ring_port_end rx[RTE_PMD_RING_MAX_RX_RINGS];
	struct lbv_ring_port_end tx[RTE_PMD_RING_MAX_RX_RINGS];
};

/**
 * Make a port, which ethdev knows as "net_ring_" and @p name. It is then configured and started
 * through ethdev, with as many queues each way, at most RTE_PMD_RING_MAX_RX_RINGS.
 * Returns NULL for want of memory or a port id.
 */
struct lbv_ring_port *lbv_ring_port_create(const char *name, const struct lbv_switch_args *args);

/** Remove a stopped port, and free the frames that are under way. NULL is ignored. */
void lbv_ring_port_destroy(struct lbv_ring_port *port);

/**
 * Start the switch and connect it to the port's queues, once, before rte_eth_dev_start().
 * @p descriptors and @p pool are as for lbv_switch_rx_setup(). Returns 0 or a negative errno.
 */
int lbv_ring_port_connect(struct lbv_ring_port *port, uint16_t descriptors,
			  struct rte_mempool *pool);

#endif /* LBV_SWITCH_RING_PORT_H */
