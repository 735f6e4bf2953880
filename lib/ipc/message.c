/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "message.h"

_Static_assert(sizeof(struct lbv_request) <= LBV_MESSAGE_MAX_SIZE, "a request must fit");
_Static_assert(sizeof(struct lbv_reply) <= LBV_MESSAGE_MAX_SIZE, "a reply must fit");

union fd_space {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(LBV_MESSAGE_MAX_FDS * sizeof(int))];
};

void
lbv_message_fds_close(struct lbv_message_fds *fds)
{
	while (fds->count > 0)
		close(fds->fd[--fds->count]);
}

int
lbv_socket_address(const char *path, struct sockaddr_un *address)
{
	size_t length = strlen(path);

	if (length >= sizeof(address->sun_path))
		return -ENAMETOOLONG;
	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	memcpy(address->sun_path, path, length);
	return 0;
}

static int
connect_to_user(const struct sockaddr_un *address, socklen_t length, uid_t user)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct ucred peer;
	socklen_t size = sizeof(peer);
	int ret;

	if (fd < 0)
		return -errno;
	if (TEMP_FAILURE_RETRY(connect(fd, (const struct sockaddr *)address, length)) < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		ret = -errno;
	else if (peer.uid != user)
		ret = -EACCES;
	else
		return fd;
	close(fd);
	return ret;
}

static int
connect_to_relay(const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	const char *value = getenv(LBV_RELAY_VARIABLE);
	unsigned long user;
	size_t length;
	char *name;
	int ret;

	if (value == NULL)
		return -EACCES;
	user = strtoul(value, &name, 10);
	if (*name++ != ':')
		return -EACCES;
	length = strcspn(name, ":");
	if (length >= sizeof(address.sun_path) || name[length] != ':' ||
	    strcmp(&name[length + 1], path) != 0)
		return -EACCES;
	memcpy(&address.sun_path[1], name, length);
	ret = connect_to_user(&address, offsetof(struct sockaddr_un, sun_path[1]) + length, user);
	return ret == -ECONNREFUSED ? -EACCES : ret;
}

int
lbv_connect(const char *path)
{
	struct sockaddr_un address;
	int ret = lbv_socket_address(path, &address);

	if (ret == 0)
		ret = connect_to_user(&address, sizeof(address), geteuid());
	return ret == -EACCES ? connect_to_relay(path) : ret;
}

int
lbv_message_send(int socket, const void *message, size_t size, const struct lbv_message_fds *fds,
		 int flags)
{
	struct iovec data = {.iov_base = (void *)message, .iov_len = size};
	struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};
	union fd_space space;

	if (fds != NULL && fds->count > 0) {
		size_t bytes = fds->count * sizeof(int);

		memset(&space, 0, sizeof(space));
		space.header.cmsg_level = SOL_SOCKET;
		space.header.cmsg_type = SCM_RIGHTS;
		space.header.cmsg_len = CMSG_LEN(bytes);
		memcpy(CMSG_DATA(&space.header), fds->fd, bytes);
		header.msg_control = &space;
		header.msg_controllen = CMSG_SPACE(bytes);
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &header, flags | MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

ssize_t
lbv_message_receive(int socket, void *message, size_t size, struct lbv_message_fds *fds)
{
	struct iovec data = {.iov_base = message, .iov_len = size};
	union fd_space space;
	struct msghdr header = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &space,
		/* Without the padding, into which the kernel would fit one more. */
		.msg_controllen = CMSG_LEN(sizeof(fds->fd)),
	};
	ssize_t length = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));

	/* The peer left with a message unread. Its last words may still be queued. */
	if (length < 0 && errno == ECONNRESET)
		length = recvmsg(socket, &header, MSG_CMSG_CLOEXEC);
	fds->count = 0;
	if (length < 0)
		return -errno;
	if (CMSG_FIRSTHDR(&header) != NULL && space.header.cmsg_type == SCM_RIGHTS) {
		fds->count = (space.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(fds->fd, CMSG_DATA(&space.header), fds->count * sizeof(int));
	}
	if (length > 0 && (header.msg_flags & MSG_TRUNC) == 0)
		return length;
	lbv_message_fds_close(fds);
	return length == 0 ? -EPIPE : -EMSGSIZE;
}

static int
check_reply(struct lbv_reply *reply, ssize_t length)
{
	if (length < 0 && length != -EMSGSIZE) {
		snprintf(reply->reason, sizeof(reply->reason), "%s",
			 length == -EPIPE ? "the device is gone" : strerror((int)-length));
		return (int)length;
	}
	if (length != sizeof(*reply) || reply->head.version != LBV_PROTOCOL_VERSION) {
		snprintf(reply->reason, sizeof(reply->reason),
			 "the device is from another release of lbverbs; stop it, or use "
			 "lbverbs-run --private");
		return -EPROTO;
	}
	return reply->head.status;
}

int
lbv_call(int socket, struct lbv_request *request, const struct lbv_message_fds *sent,
	 struct lbv_reply *reply, struct lbv_message_fds *received)
{
	struct lbv_message_fds fds = {0};
	ssize_t length;
	int ret;

	request->head.version = LBV_PROTOCOL_VERSION;
	length = lbv_message_send(socket, request, sizeof(*request), sent, 0);
	/* A device that refuses a connection says why, and hangs up without reading. */
	if (length == 0 || length == -EPIPE || length == -ECONNRESET)
		length = lbv_message_receive(socket, reply, sizeof(*reply), &fds);
	ret = check_reply(reply, length);
	if (ret < 0 || received == NULL)
		lbv_message_fds_close(&fds);
	if (received != NULL)
		*received = fds;
	return ret;
}
