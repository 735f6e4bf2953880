/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The sockets of abi/netlink.h. Nothing here waits: an answer goes as its reader makes room. */

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <abi/netlink.h>

#include "nldev.h"
#include "server.h"

struct lbv_netlink {
	struct lbv_watch socket;
	LIST_ENTRY(lbv_netlink) link;
	struct lbv_nldev nldev;
	bool is_answering; /* Then `answer` is the next datagram to send. */
	struct lbv_nl_message answer;
};

void
lbv_netlink_close(struct lbv_netlink *netlink)
{
	LIST_REMOVE(netlink, link);
	lbv_control_close(&netlink->nldev.engine->control, &netlink->socket);
	free(netlink);
}

static int
take_requests(struct lbv_netlink *netlink)
{
	uint8_t datagram[LBV_NETLINK_SIZE];
	ssize_t size = recv(netlink->socket.fd, datagram, sizeof(datagram), MSG_DONTWAIT);

	if (size <= 0)
		return size < 0 ? -errno : -EPIPE;
	lbv_nldev_take(&netlink->nldev, datagram, size);
	return 0;
}

/* One datagram a call, so that clients take turns. */
static void
socket_ready(struct lbv_watch *watch)
{
	struct lbv_netlink *netlink = container_of(watch, struct lbv_netlink, socket);
	const struct lbv_nl_message *answer = &netlink->answer;
	int ret = netlink->is_answering ? lbv_message_send(watch->fd, answer->bytes, answer->length,
							   NULL, MSG_DONTWAIT)
					: take_requests(netlink);

	if (ret == 0) {
		netlink->is_answering = lbv_nldev_next(&netlink->nldev, &netlink->answer);
		ret = lbv_control_watch(&netlink->nldev.engine->control, watch,
					netlink->is_answering ? EPOLLOUT : EPOLLIN);
	}
	if (ret < 0 && ret != -EAGAIN && ret != -EINTR)
		lbv_netlink_close(netlink);
}

/* An inode's number is no other live socket's. */
static int
name_end(int fd, uint32_t *port_id)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct stat status;
	int length;

	if (fstat(fd, &status) < 0)
		return -errno;
	*port_id = status.st_ino;
	length = snprintf(&address.sun_path[1], sizeof(address.sun_path) - 1,
			  LBV_NETLINK_NAME "/%ju", (uintmax_t)status.st_ino);
	return bind(fd, (struct sockaddr *)&address,
		    offsetof(struct sockaddr_un, sun_path[1]) + length) < 0
		       ? -errno
		       : 0;
}

int
lbv_netlink_open(struct lbv_server *server)
{
	struct lbv_netlink *netlink = calloc(1, sizeof(*netlink));
	int ends[2];
	int ret;

	if (netlink == NULL || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
		ret = -errno;
		free(netlink);
		return ret;
	}
	netlink->socket = (struct lbv_watch){ends[0], socket_ready};
	netlink->nldev.engine = server->device->engine;
	LIST_INSERT_HEAD(&server->netlinks, netlink, link);
	ret = name_end(ends[0], &(uint32_t){0});
	if (ret == 0)
		ret = name_end(ends[1], &netlink->nldev.port_id);
	if (ret == 0)
		ret = lbv_control_watch(lbv_control_of(server->device), &netlink->socket, EPOLLIN);
	if (ret == 0)
		return ends[1];
	lbv_netlink_close(netlink);
	close(ends[1]);
	return ret;
}
