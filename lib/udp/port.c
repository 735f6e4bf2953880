/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The socket lies in the callbacks of a net_ring port. What the transmit callback has sent,
 * net_ring counts into a ring that nobody reads. The receive callback fills the other ring from
 * the socket, and has net_ring take the frames from there, so that it counts those too.
 */

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_bus_vdev.h>
#include <rte_errno.h>
#include <rte_eth_ring.h>

#include <switch/frame.h>

#include "udp_pvt.h"

static uint16_t
before_sending(uint16_t id __rte_unused, uint16_t queue __rte_unused, struct rte_mbuf **frames,
	       uint16_t count, void *arg)
{
	struct lbv_udp_port *port = arg;

	rte_ring_reset(port->tx_queue.ring);
	return lbv_udp_tx_burst(port, frames, RTE_MIN(count, LBV_UDP_BURST));
}

static uint16_t
after_receiving(uint16_t id, uint16_t queue, struct rte_mbuf **frames, uint16_t count,
		uint16_t room, void *arg)
{
	struct lbv_udp_port *port = arg;

	if (count > 0) /* From the burst below. */
		return count;
	count = lbv_udp_rx_burst(port, frames, RTE_MIN(room, LBV_UDP_BURST));
	if (count == 0)
		return 0;
	rte_ring_sp_enqueue_bulk(port->rx_queue.ring, (void **)frames, count, NULL);
	return rte_eth_rx_burst(id, queue, frames, count);
}

static int
probe(struct lbv_udp_port *port, const char *name)
{
	struct rte_ring *rx = lbv_frame_ring_create(LBV_UDP_BURST, RING_F_SP_ENQ, SOCKET_ID_ANY);
	struct rte_ring *tx = lbv_frame_ring_create(LBV_UDP_BURST, RING_F_SP_ENQ, SOCKET_ID_ANY);
	int id = rx != NULL && tx != NULL ? rte_eth_from_rings(name, &rx, 1, &tx, 1, SOCKET_ID_ANY)
					  : -1;

	port->rx_queue.ring = rx;
	port->tx_queue.ring = tx;
	if (id < 0)
		return -ENOMEM;
	port->id = id;
	return rte_eth_macaddr_get(port->id, &port->mac);
}

int
lbv_udp_port_create(const char *name, const union ibv_gid *address, unsigned int interface,
		    struct lbv_udp_port **result)
{
	struct lbv_udp_port *port = rte_zmalloc("lbv_udp_port", sizeof(*port), 0);
	int ret;

	if (port == NULL)
		return -ENOMEM;
	port->address = *address;
	port->interface = interface;
	port->id = RTE_MAX_ETHPORTS;
	ret = lbv_udp_socket_open(port) ?: probe(port, name);
	if (ret < 0)
		lbv_udp_port_destroy(port);
	else
		*result = port;
	return ret;
}

/* ethdev leaves it to the caller to free a callback. */
static void
free_queue(struct lbv_udp_queue *queue)
{
	rte_free((void *)(uintptr_t)queue->callback);
	rte_free(queue->ring);
}

void
lbv_udp_port_destroy(struct lbv_udp_port *port)
{
	char name[RTE_ETH_NAME_MAX_LEN];

	if (port == NULL)
		return;
	if (port->rx_queue.callback != NULL)
		rte_eth_remove_rx_callback(port->id, 0, port->rx_queue.callback);
	if (port->tx_queue.callback != NULL)
		rte_eth_remove_tx_callback(port->id, 0, port->tx_queue.callback);
	if (port->id != RTE_MAX_ETHPORTS && rte_eth_dev_get_name_by_port(port->id, name) == 0)
		rte_vdev_uninit(name);
	free_queue(&port->rx_queue);
	free_queue(&port->tx_queue);
	if (port->fd >= 0)
		close(port->fd);
	rte_free(port);
}

int
lbv_udp_port_connect(struct lbv_udp_port *port, struct rte_mempool *pool)
{
	lbv_udp_rx_init(&port->rx, pool);
	port->rx_queue.callback = rte_eth_add_rx_callback(port->id, 0, after_receiving, port);
	port->tx_queue.callback = rte_eth_add_tx_callback(port->id, 0, before_sending, port);
	return port->rx_queue.callback != NULL && port->tx_queue.callback != NULL ? 0 : -rte_errno;
}

uint16_t
lbv_udp_port_id(const struct lbv_udp_port *port)
{
	return port->id;
}
