/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * A process that has changed its user cannot open the device's socket. It connects to the keeper's
 * instead, which is abstract and so has no permissions. The keeper hands the connection on to the
 * device if the process is its descendant.
 */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <ipc/message.h>

#include "run.h"

/* A walk breaks if an ancestor ends meanwhile, as those of a daemon do. */
#define WALK_ATTEMPTS 3

int
lbv_run_relay_open(const char *socket_path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	socklen_t size = sizeof(address);
	int relay = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	char *value;

	/* Given no name, the kernel picks an abstract one. */
	if (relay < 0 || bind(relay, (struct sockaddr *)&address, sizeof(address.sun_family)) < 0 ||
	    getsockname(relay, (struct sockaddr *)&address, &size) < 0 ||
	    listen(relay, SOMAXCONN) < 0) {
		if (relay >= 0)
			close(relay);
		return -1;
	}
	value = lbv_run_format("%u:%s:%s", geteuid(), &address.sun_path[1], socket_path);
	setenv(LBV_RELAY_VARIABLE, value, 1);
	free(value);
	return relay;
}

/* The number after @p key in a process's status, or -1. Its name there has no line break. */
static pid_t
status_field(const char *process, const char *key)
{
	char *path = lbv_run_format("/proc/%s/status", process);
	FILE *status = fopen(path, "re");
	char line[256];
	pid_t value = -1;

	free(path);
	if (status == NULL)
		return -1;
	while (value < 0 && fgets(line, sizeof(line), status) != NULL)
		if (strncmp(line, key, strlen(key)) == 0)
			value = (pid_t)strtol(line + strlen(key), NULL, 10);
	fclose(status);
	return value;
}

static bool
is_descendant(pid_t process)
{
	pid_t ancestor = -1;
	char name[16];

	/* /proc may be that of another pid namespace. */
	if (status_field("self", "Pid:") != getpid())
		return false;
	for (int attempt = 0; attempt < WALK_ATTEMPTS && ancestor < 0; attempt++) {
		for (ancestor = process; ancestor > 0 && ancestor != getpid();) {
			snprintf(name, sizeof(name), "%d", ancestor);
			ancestor = status_field(name, "PPid:");
		}
	}
	return ancestor == getpid();
}

void
lbv_run_relay_serve(int relay, int hold)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_HOLD, LBV_NO_HANDLE);
	struct lbv_reply reply = {.head = {LBV_PROTOCOL_VERSION, -EACCES}};
	struct lbv_message_fds guest = {1,
					{accept4(relay, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)}};
	struct ucred peer = {0};
	socklen_t size = sizeof(peer);

	if (guest.fd[0] < 0)
		return;
	getsockopt(guest.fd[0], SOL_SOCKET, SO_PEERCRED, &peer, &size);
	if (is_descendant(peer.pid)) {
		lbv_call(hold, &request, &guest, &reply, NULL);
	} else {
		snprintf(reply.reason, sizeof(reply.reason),
			 "the device is another user's, whose lbverbs-run did not start this "
			 "process; use lbverbs-run --private");
		lbv_message_send(guest.fd[0], &reply, sizeof(reply), NULL, 0);
	}
	lbv_message_fds_close(&guest);
}
