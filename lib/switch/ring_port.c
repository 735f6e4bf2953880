/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * ethdev calls back before a driver sends and after it receives, so the burst functions lie between
 * a queue's two rings. The transmit callback hands frames on at once, where their receivers can see
 * them. net_ring then counts them into a ring that nobody reads. The receive callback fills the
 * other ring, and has net_ring take the frames from there, so that it counts those too.
 */

#include <errno.h>

#include <rte_bus_vdev.h>
#include <rte_errno.h>

#include "frame.h"
#include "ring_port.h"

#define MAX_QUEUES RTE_PMD_RING_MAX_RX_RINGS

static uint16_t
before_sending(uint16_t port_id __rte_unused, uint16_t queue __rte_unused, struct rte_mbuf **frames,
	       uint16_t count, void *arg)
{
	const struct lbv_ring_port_end *end = arg;

	rte_ring_reset(end->ring);
	return end->burst(end->queue, frames, RTE_MIN(count, LBV_RING_PORT_BURST));
}

static uint16_t
after_receiving(uint16_t port_id, uint16_t queue, struct rte_mbuf **frames, uint16_t count,
		uint16_t room, void *arg)
{
	const struct lbv_ring_port_end *end = arg;

	if (count > 0) /* From the burst below. */
		return count;
	count = end->burst(end->queue, frames, RTE_MIN(room, LBV_RING_PORT_BURST));
	if (count == 0)
		return 0;
	rte_ring_sp_enqueue_bulk(end->ring, (void **)frames, count, NULL);
	return rte_eth_rx_burst(port_id, queue, frames, count);
}

static int
probe(struct lbv_ring_port *port, const char *name, uint16_t nb_queues)
{
	struct rte_ring *rx[MAX_QUEUES], *tx[MAX_QUEUES];

	for (uint16_t i = 0; i < nb_queues; i++) {
		rx[i] = port->rx[i].ring =
			lbv_frame_ring_create(LBV_RING_PORT_BURST, RING_F_SP_ENQ, SOCKET_ID_ANY);
		tx[i] = port->tx[i].ring =
			lbv_frame_ring_create(LBV_RING_PORT_BURST, RING_F_SP_ENQ, SOCKET_ID_ANY);
		if (rx[i] == NULL || tx[i] == NULL)
			return -1;
	}
	return rte_eth_from_rings(name, rx, nb_queues, tx, nb_queues, SOCKET_ID_ANY);
}

struct lbv_ring_port *
lbv_ring_port_open(const char *name, uint16_t nb_queues)
{
	struct lbv_ring_port *port = rte_zmalloc("lbv_ring_port", sizeof(*port), 0);
	int id;

	if (port == NULL)
		return NULL;
	id = probe(port, name, nb_queues);
	port->id = id >= 0 ? id : RTE_MAX_ETHPORTS;
	if (id >= 0)
		return port;
	lbv_ring_port_destroy(port);
	return NULL;
}

int
lbv_ring_port_connect_queue(struct lbv_ring_port *port, uint16_t index, lbv_burst_fn *receive,
			    void *rx_queue, lbv_burst_fn *send, void *tx_queue)
{
	struct lbv_ring_port_end *rx = &port->rx[index], *tx = &port->tx[index];

	rx->burst = receive;
	rx->queue = rx_queue;
	tx->burst = send;
	tx->queue = tx_queue;
	rx->callback = rte_eth_add_rx_callback(port->id, index, after_receiving, rx);
	tx->callback = rte_eth_add_tx_callback(port->id, index, before_sending, tx);
	return rx->callback != NULL && tx->callback != NULL ? 0 : -rte_errno;
}

/* ethdev leaves it to the caller to free a callback. */
static void
free_end(struct lbv_ring_port_end *end)
{
	rte_free((void *)(uintptr_t)end->callback);
	rte_free(end->ring);
}

void
lbv_ring_port_destroy(struct lbv_ring_port *port)
{
	char name[RTE_ETH_NAME_MAX_LEN];

	if (port == NULL)
		return;
	for (uint16_t i = 0; i < MAX_QUEUES; i++) {
		if (port->rx[i].callback != NULL)
			rte_eth_remove_rx_callback(port->id, i, port->rx[i].callback);
		if (port->tx[i].callback != NULL)
			rte_eth_remove_tx_callback(port->id, i, port->tx[i].callback);
	}
	if (port->id != RTE_MAX_ETHPORTS && rte_eth_dev_get_name_by_port(port->id, name) == 0)
		rte_vdev_uninit(name);
	for (uint16_t i = 0; i < MAX_QUEUES; i++) {
		free_end(&port->rx[i]);
		free_end(&port->tx[i]);
	}
	lbv_switch_destroy(port->sw);
	rte_free(port);
}

struct lbv_ring_port *
lbv_ring_port_create(const char *name, const struct lbv_switch_args *args)
{
	struct lbv_ring_port *port = lbv_ring_port_open(name, MAX_QUEUES);

	if (port == NULL)
		return NULL;
	port->sw = lbv_switch_create(port->id, args);
	if (port->sw != NULL)
		return port;
	lbv_ring_port_destroy(port);
	return NULL;
}

static int
connect_to_switch(struct lbv_ring_port *port, uint16_t index, uint16_t descriptors,
		  struct rte_mempool *pool)
{
	void *rx = lbv_switch_rx_setup(port->sw, index, descriptors, SOCKET_ID_ANY, pool);
	void *tx = lbv_switch_tx_setup(port->sw, index, SOCKET_ID_ANY);

	if (rx == NULL || tx == NULL)
		return -ENOMEM;
	return lbv_ring_port_connect_queue(port, index, lbv_switch_rx_burst, rx,
					   lbv_switch_tx_burst, tx);
}

int
lbv_ring_port_connect(struct lbv_ring_port *port, uint16_t descriptors, struct rte_mempool *pool)
{
	struct rte_eth_dev_info info;
	int ret = rte_eth_dev_info_get(port->id, &info);

	for (uint16_t i = 0; ret == 0 && i < info.nb_rx_queues; i++)
		ret = connect_to_switch(port, i, descriptors, pool);
	if (ret == 0)
		ret = lbv_switch_start(port->sw, info.nb_rx_queues, info.nb_tx_queues);
	lbv_switch_set_link(port->sw, ret == 0);
	return ret;
}
