/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* rsockets are not supported. None can be made, so every descriptor is an ordinary one. */

#include <stdbool.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rdma/rsocket.h>

#include <abi/newer_verbs.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

int
rsocket(int domain, int type, int protocol)
{
	static bool said;

	if (!__atomic_exchange_n(&said, true, __ATOMIC_RELAXED))
		fputs("lbverbs: rsockets are not supported; use the rdma_* calls and verbs\n",
		      stderr);
	errno = EOPNOTSUPP;
	return -1;
}

/* These take ordinary descriptors too. */
int
rpoll(struct pollfd *fds, nfds_t nfds, int timeout)
{
	return poll(fds, nfds, timeout);
}

int
rselect(int nfds, fd_set *readfds, fd_set *writefds, fd_set *exceptfds, struct timeval *timeout)
{
	return select(nfds, readfds, writefds, exceptfds, timeout);
}

/* librspreload sends epoll_create1(), epoll_ctl() and epoll_wait() here, so they are avoided. */
int
lbv_repoll_create(int flags)
{
	return (int)syscall(SYS_epoll_create1, flags & EPOLL_CLOEXEC);
}

int
lbv_repoll_ctl(int set, int operation, int fd, struct epoll_event *event)
{
	return (int)syscall(SYS_epoll_ctl, set, operation, fd, event);
}

int
lbv_repoll_wait(int set, struct epoll_event *events, int count, int timeout)
{
	return epoll_pwait(set, events, count, timeout, NULL);
}

/* It closes only what repoll_create() makes. */
int
rclose(int fd)
{
	struct epoll_event event;

	if (lbv_repoll_wait(fd, &event, 1, 0) >= 0)
		return close(fd);
	errno = EBADF;
	return -1;
}

#define ON_NO_RSOCKET(type, name, ...) \
	type name(__VA_ARGS__)         \
	{                              \
		errno = EBADF;         \
		return -1;             \
	}

/* clang-format off */
ON_NO_RSOCKET(int, rbind, int fd, const struct sockaddr *address, socklen_t length)
ON_NO_RSOCKET(int, rlisten, int fd, int backlog)
ON_NO_RSOCKET(int, raccept, int fd, struct sockaddr *address, socklen_t *length)
ON_NO_RSOCKET(int, rconnect, int fd, const struct sockaddr *address, socklen_t length)
ON_NO_RSOCKET(int, rshutdown, int fd, int how)
ON_NO_RSOCKET(ssize_t, rrecv, int fd, void *data, size_t size, int flags)
ON_NO_RSOCKET(ssize_t, rrecvfrom, int fd, void *data, size_t size, int flags,
	      struct sockaddr *address, socklen_t *length)
ON_NO_RSOCKET(ssize_t, rrecvmsg, int fd, struct msghdr *message, int flags)
ON_NO_RSOCKET(ssize_t, rsend, int fd, const void *data, size_t size, int flags)
ON_NO_RSOCKET(ssize_t, rsendto, int fd, const void *data, size_t size, int flags,
	      const struct sockaddr *address, socklen_t length)
ON_NO_RSOCKET(ssize_t, rsendmsg, int fd, const struct msghdr *message, int flags)
ON_NO_RSOCKET(ssize_t, rread, int fd, void *data, size_t size)
ON_NO_RSOCKET(ssize_t, rreadv, int fd, const struct iovec *pieces, int count)
ON_NO_RSOCKET(ssize_t, rwrite, int fd, const void *data, size_t size)
ON_NO_RSOCKET(ssize_t, rwritev, int fd, const struct iovec *pieces, int count)
ON_NO_RSOCKET(int, rgetpeername, int fd, struct sockaddr *address, socklen_t *length)
ON_NO_RSOCKET(int, rgetsockname, int fd, struct sockaddr *address, socklen_t *length)
ON_NO_RSOCKET(int, rsetsockopt, int fd, int level, int name, const void *value, socklen_t length)
ON_NO_RSOCKET(int, rgetsockopt, int fd, int level, int name, void *value, socklen_t *length)
ON_NO_RSOCKET(int, rfcntl, int fd, int command, ...)
ON_NO_RSOCKET(off_t, riomap, int fd, void *data, size_t size, int prot, int flags, off_t offset)
ON_NO_RSOCKET(int, riounmap, int fd, void *data, size_t size)
ON_NO_RSOCKET(size_t, riowrite, int fd, const void *data, size_t size, off_t offset, int flags)
/* clang-format on */
