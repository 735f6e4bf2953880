/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IPC_MESSAGE_H
#define LBV_IPC_MESSAGE_H

/**
 * @file
 * Carrying the messages of protocol.h. Thread-safe; errors are negative errno. No call raises
 * SIGPIPE or fails with -EINTR, and every new descriptor is close-on-exec.
 */

#include <stddef.h>
#include <sys/types.h>
#include <sys/un.h>

#include <abi/protocol.h>

struct lbv_message_fds {
	unsigned int count;
	int fd[LBV_MESSAGE_MAX_FDS];
};

void lbv_message_fds_close(struct lbv_message_fds *fds);

/** Returns 0 or -ENAMETOOLONG. */
int lbv_socket_address(const char *path, struct sockaddr_un *address);

/**
 * "UID:NAME:PATH": the abstract socket NAME, of that user's lbverbs-run, leads to the device at
 * PATH. It serves only what that lbverbs-run started.
 */
#define LBV_RELAY_VARIABLE "LBVERBS_RELAY"

/**
 * Returns a blocking connection to a device; -EACCES if that belongs to another user and no relay
 * leads there.
 */
int lbv_connect(const char *path);

/** Send one message. @p fds may be NULL; @p flags are those of send(2). */
int lbv_message_send(int socket, const void *message, size_t size,
		     const struct lbv_message_fds *fds, int flags);

/**
 * Receive one message and return its size. -EPIPE if the peer has closed, and -EMSGSIZE if the
 * message is too long. Descriptors that this process has no room for are missing from @p fds.
 */
ssize_t lbv_message_receive(int socket, void *message, size_t size, struct lbv_message_fds *fds);

/**
 * Set the request's version, send it and wait for the reply. Either @p sent or @p received may be
 * NULL. Returns the reply's status, -EPROTO if the device has another version, or -EPIPE if it is
 * gone. Every failure leaves a reason in @p reply.
 */
int lbv_call(int socket, struct lbv_request *request, const struct lbv_message_fds *sent,
	     struct lbv_reply *reply, struct lbv_message_fds *received);

#endif /* LBV_IPC_MESSAGE_H */
