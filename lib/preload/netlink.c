/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * A NETLINK_RDMA socket that leads to the device (abi/netlink.h). Sending and polling need no help.
 * The functions here only put netlink's addresses in place of the socket's own, which they know by
 * sight, so no call on another socket costs a further system call.
 */

#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <abi/netlink.h>
#include <ipc/socket_path.h>

#include "ask.h"
#include "replace.h"

static const struct sockaddr_un own_address = {AF_UNIX, "\0" LBV_NETLINK_NAME};

_Static_assert(offsetof(struct sockaddr_un, sun_path) + sizeof(LBV_NETLINK_NAME) ==
		       sizeof(struct sockaddr_nl),
	       "the name must fill a netlink address");

/* Returns -1 if no device gives one. */
static __attribute__((noinline)) int
open_netlink(int type)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_OPEN_NETLINK, LBV_NO_HANDLE);
	char path[sizeof(struct sockaddr_un)];
	struct lbv_message_fds fds = {0};
	int saved_errno = errno;
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (lbv_socket_path(path, sizeof(path)) == 0)
		lbv_ask_device(path, "netlink socket", &request, &fds);
	if (fds.count != 0 && (type & SOCK_CLOEXEC) == 0)
		fcntl(fds.fd[0], F_SETFD, 0);
	if (fds.count != 0 && (type & SOCK_NONBLOCK) != 0)
		fcntl(fds.fd[0], F_SETFL, O_NONBLOCK);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
	return fds.count != 0 ? fds.fd[0] : -1;
}

REPLACE(int, socket, (int domain, int type, int protocol))
{
	const int kind = type & ~(SOCK_CLOEXEC | SOCK_NONBLOCK);
	int fd = -1;

	if (domain == AF_NETLINK && protocol == NETLINK_RDMA &&
	    (kind == SOCK_RAW || kind == SOCK_DGRAM))
		fd = open_netlink(type);
	return fd >= 0 ? fd : NEXT(socket)(domain, type, protocol);
}

/* Whether a call has stored our address, of @p length bytes, in so much @p room. */
static bool
is_own(const void *address, socklen_t room, socklen_t length)
{
	return room >= sizeof(struct sockaddr_nl) && length > sizeof(struct sockaddr_nl) &&
	       memcmp(address, &own_address, sizeof(struct sockaddr_nl)) == 0;
}

/* The kernel's port id is 0. */
static void
store_address(void *address, socklen_t *length, uint32_t port_id)
{
	const struct sockaddr_nl netlink = {.nl_family = AF_NETLINK, .nl_pid = port_id};

	memcpy(address, &netlink, sizeof(netlink));
	*length = sizeof(netlink);
}

static socklen_t
room_of(const void *address, const socklen_t *length)
{
	return address != NULL && length != NULL ? *length : 0;
}

REPLACE(int, getsockname, (int fd, void *address, socklen_t *length))
{
	const socklen_t room = room_of(address, length);
	int ret = NEXT(getsockname)(fd, address, length);
	struct stat status;

	if (ret == 0 && room != 0 && is_own(address, room, *length) && fstat(fd, &status) == 0)
		store_address(address, length, status.st_ino);
	return ret;
}

/* The socket has its port id from the start. The device sends nothing to multicast groups. */
REPLACE(int, bind, (int fd, const struct sockaddr_nl *address, socklen_t size))
{
	int saved_errno = errno;
	int ret = NEXT(bind)(fd, address, size);
	struct sockaddr_nl own;
	socklen_t length = sizeof(own);

	if (ret == 0 || errno != EINVAL || size < sizeof(own) || size > sizeof(own_address) ||
	    address->nl_family != AF_NETLINK || NEXT(getsockname)(fd, &own, &length) < 0 ||
	    !is_own(&own, sizeof(own), length))
		return ret;
	errno = address->nl_groups != 0 ? EOPNOTSUPP : saved_errno;
	return address->nl_groups != 0 ? -1 : 0;
}

/* The body of a function that receives by @p call, and stores the sender's address. */
#define RECEIVE_BODY(address, length, call)                         \
	const socklen_t room = room_of(address, length);            \
	ssize_t ret = call;                                         \
                                                                    \
	if (ret > 0 && room != 0 && is_own(address, room, *length)) \
		store_address(address, length, 0);                  \
	return ret

REPLACE(ssize_t, recvmsg, (int fd, struct msghdr *message, int flags))
{
	void *address = message != NULL ? message->msg_name : NULL;
	socklen_t *length = message != NULL ? &message->msg_namelen : NULL;

	RECEIVE_BODY(address, length, NEXT(recvmsg)(fd, message, flags));
}

REPLACE(ssize_t, recvfrom,
	(int fd, void *data, size_t size, int flags, void *address, socklen_t *length))
{
	RECEIVE_BODY(address, length, NEXT(recvfrom)(fd, data, size, flags, address, length));
}

REPLACE(ssize_t, __recvfrom_chk,
	(int fd, void *data, size_t size, size_t limit, int flags, void *address,
	 socklen_t *length))
{
	RECEIVE_BODY(address, length,
		     NEXT(__recvfrom_chk)(fd, data, size, limit, flags, address, length));
}
