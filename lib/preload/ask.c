/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ask.h"

/* A device that is stopped, in a debugger for one, must not hang ls. */
#define PATIENCE_SECONDS 10

int
lbv_ask_device(const char *socket, const char *things, struct lbv_request *request,
	       struct lbv_message_fds *received)
{
	const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
	struct lbv_reply reply;
	int fd = lbv_connect(socket);
	int ret;

	received->count = 0;
	if (fd < 0)
		return fd;
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	ret = lbv_call(fd, request, NULL, &reply, received);
	close(fd);
	if (ret < 0 && ret != -EPIPE)
		dprintf(STDERR_FILENO, "lbverbs: no %s: %s\n", things,
			ret == -EAGAIN ? "the device does not answer; is it stopped?"
				       : reply.reason);
	return ret;
}
