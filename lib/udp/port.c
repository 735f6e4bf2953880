/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The socket as the one queue of a ring port. */

#include <errno.h>
#include <unistd.h>

#include <rte_malloc.h>

#include "udp_pvt.h"

static uint16_t
send_burst(void *port, struct rte_mbuf **frames, uint16_t count)
{
	return lbv_udp_tx_burst(port, frames, RTE_MIN(count, LBV_UDP_BURST));
}

static uint16_t
receive_burst(void *port, struct rte_mbuf **frames, uint16_t room)
{
	return lbv_udp_rx_burst(port, frames, RTE_MIN(room, LBV_UDP_BURST));
}

static int
probe(struct lbv_udp_port *port, const char *name)
{
	port->ethdev = lbv_ring_port_open(name, 1);
	return port->ethdev != NULL ? rte_eth_macaddr_get(port->ethdev->id, &port->mac) : -ENOMEM;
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
	ret = lbv_udp_socket_open(port) ?: probe(port, name);
	if (ret < 0)
		lbv_udp_port_destroy(port);
	else
		*result = port;
	return ret;
}

void
lbv_udp_port_destroy(struct lbv_udp_port *port)
{
	if (port == NULL)
		return;
	lbv_ring_port_destroy(port->ethdev);
	if (port->fd >= 0)
		close(port->fd);
	rte_free(port);
}

int
lbv_udp_port_connect(struct lbv_udp_port *port, struct rte_mempool *pool)
{
	lbv_udp_rx_init(&port->rx, pool);
	return lbv_ring_port_connect_queue(port->ethdev, 0, receive_burst, port, send_burst, port);
}

uint16_t
lbv_udp_port_id(const struct lbv_udp_port *port)
{
	return port->ethdev->id;
}
