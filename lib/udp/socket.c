/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <unistd.h>

#include <abi/gid.h>

#include "udp_pvt.h"

/* Several QPs' windows. The kernel grants what net.core.rmem_max and wmem_max allow. */
#define BUFFER_BYTES (4 * 1024 * 1024)

static bool
set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value)) == 0;
}

/* Returns 0 or a negative errno; the descriptor is to be closed unless it is -1. */
static int
open_bound(const struct lbv_udp_port *port, uint16_t number, int *fd)
{
	union lbv_sockaddr address;
	socklen_t length = lbv_ip_to_sockaddr(&port->address, number, port->interface, &address);

	*fd = socket(address.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	return *fd >= 0 && bind(*fd, &address.any, length) == 0 ? 0 : -errno;
}

/* The port works without any of the options, as some sandboxes' kernels need. */
int
lbv_udp_socket_open(struct lbv_udp_port *port)
{
	int ret = open_bound(port, LBV_ROCE_UDP_PORT, &port->fd);

	if (ret < 0)
		return ret;
	set_option(port->fd, SOL_SOCKET, SO_RCVBUF, BUFFER_BYTES);
	set_option(port->fd, SOL_SOCKET, SO_SNDBUF, BUFFER_BYTES);
	set_option(port->fd, SOL_UDP, UDP_GRO, 1);
	port->segments = set_option(port->fd, SOL_UDP, UDP_SEGMENT, 0);
	if (lbv_gid_is_ipv4(&port->address)) {
		set_option(port->fd, SOL_IP, IP_RECVTOS, 1);
		set_option(port->fd, SOL_IP, IP_RECVTTL, 1);
	} else {
		set_option(port->fd, SOL_IPV6, IPV6_RECVTCLASS, 1);
		set_option(port->fd, SOL_IPV6, IPV6_RECVHOPLIMIT, 1);
	}
	return 0;
}

int
lbv_udp_port_check_route(const struct lbv_udp_port *port, const union ibv_gid *peer)
{
	union lbv_sockaddr address;
	socklen_t length = lbv_ip_to_sockaddr(peer, LBV_ROCE_UDP_PORT, port->interface, &address);
	int probe, ret = open_bound(port, 0, &probe);

	if (ret == 0 && connect(probe, &address.any, length) < 0)
		ret = -errno;
	if (probe >= 0)
		close(probe);
	return ret;
}

int
lbv_udp_port_fd(const struct lbv_udp_port *port)
{
	return port->fd;
}
