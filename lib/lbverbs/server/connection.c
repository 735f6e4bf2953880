/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* One client's socket. Nothing here waits: a client that takes no replies is ended. */

#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "server.h"

struct lbv_connection {
	struct lbv_session session;
	struct lbv_server *server; /* NULL once the connection is ending. */
	LIST_ENTRY(lbv_connection) link;
	bool is_guest; /* Of another user than the device. */
	struct lbv_watch socket;
	/* A pidfd, or -1. A child that was cloned without fork handlers keeps the socket open. */
	struct lbv_watch process;
	struct lbv_retirement replying;
	struct lbv_retirement ending;
};

static void
finish_ending(struct lbv_retirement *retirement)
{
	struct lbv_connection *connection = container_of(retirement, struct lbv_connection, ending);

	close(connection->socket.fd);
	free(connection);
}

void
lbv_connection_end(struct lbv_connection *connection)
{
	struct lbv_device *device = connection->session.device;

	LIST_REMOVE(connection, link);
	connection->server = NULL;
	lbv_control_unwatch(lbv_control_of(device), &connection->socket);
	lbv_control_close(lbv_control_of(device), &connection->process);
	lbv_session_end(&connection->session);
	lbv_retire(lbv_control_of(device), &connection->ending, finish_ending);
}

static void
lose_client(struct lbv_connection *connection)
{
	struct lbv_server *server = connection->server;
	/* A command may come before the client that the engine was started for. */
	bool counts = !connection->session.gave_command || !server->awaits_first_user;

	lbv_connection_end(connection);
	if (counts)
		lbv_server_check_use(server);
}

static int
send_reply(int socket, struct lbv_session_reply *out)
{
	int ret = lbv_message_send(socket, &out->reply, sizeof(out->reply), &out->fds, 0);

	lbv_message_fds_close(&out->fds);
	return ret;
}

static void
reply_after_grace(struct lbv_retirement *retirement)
{
	struct lbv_connection *connection =
		container_of(retirement, struct lbv_connection, replying);
	struct lbv_session_reply out;

	if (connection->server == NULL)
		return;
	lbv_session_finish(&connection->session, &out);
	if (send_reply(connection->socket.fd, &out) < 0)
		lose_client(connection);
}

/* Returns whether the connection goes on. */
static bool
act(struct lbv_connection *connection, enum lbv_outcome outcome, struct lbv_session_reply *out)
{
	switch (outcome) {
	case LBV_REPLY_NOW:
		return send_reply(connection->socket.fd, out) == 0;
	case LBV_REPLY_AFTER_GRACE:
		lbv_retire(lbv_control_of(connection->session.device), &connection->replying,
			   reply_after_grace);
		return true;
	case LBV_REPLY_NOTHING:
		return true;
	default:
		send_reply(connection->socket.fd, out);
		return false;
	}
}

static void
process_ended(struct lbv_watch *watch)
{
	lose_client(container_of(watch, struct lbv_connection, process));
}

/* Where there are no pidfds, the socket and the guard page remain. */
static void
watch_process(struct lbv_connection *connection)
{
	connection->process.fd = (int)syscall(SYS_pidfd_open, connection->session.pid, 0);
	if (connection->process.fd >= 0)
		lbv_control_watch(lbv_control_of(connection->session.device), &connection->process,
				  EPOLLIN);
}

/* A client that handed in its own end would keep that open for ever. */
static bool
is_connection(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid != getpid() &&
	       peer.uid != (uid_t)-1;
}

/* After a request has succeeded, do its part for guests. protocol.h describes them. */
static void
serve_guests(struct lbv_connection *connection, const void *message, struct lbv_message_fds *fds,
	     struct lbv_session_reply *out)
{
	struct lbv_request_head head;

	memcpy(&head, message, sizeof(head));
	if (head.code == LBV_REQ_HOLD && fds->count == 1 && is_connection(fds->fd[0]) &&
	    fcntl(fds->fd[0], F_SETFL, O_NONBLOCK) == 0)
		lbv_connection_open(connection->server, fds->fd[--fds->count], true);
	if (head.code == LBV_REQ_UPDATE_SYSFS && connection->is_guest) {
		out->fds.fd[0] = lbv_sysfs_open_for_guest(connection->server);
		out->fds.count = out->fds.fd[0] >= 0;
	}
}

/* One message a call, so that clients take turns. */
static void
socket_ready(struct lbv_watch *watch)
{
	struct lbv_connection *connection = container_of(watch, struct lbv_connection, socket);
	struct lbv_session *session = &connection->session;
	bool owned_nothing = session->context == NULL && !session->is_cm;
	uint64_t message[LBV_MESSAGE_MAX_SIZE / sizeof(uint64_t)];
	struct lbv_message_fds fds;
	struct lbv_session_reply out;
	enum lbv_outcome outcome;
	ssize_t size = lbv_message_receive(watch->fd, message, sizeof(message), &fds);

	if (size == -EAGAIN)
		return;
	if (size < 0) {
		lose_client(connection);
		return;
	}
	outcome = lbv_session_serve(session, message, size, &fds, &out);
	if (outcome == LBV_REPLY_NOW && out.reply.head.status == 0)
		serve_guests(connection, message, &fds, &out);
	lbv_message_fds_close(&fds);
	if (owned_nothing && (session->context != NULL || session->is_cm))
		watch_process(connection);
	if (!act(connection, outcome, &out))
		lose_client(connection);
}

void
lbv_connection_refuse(int socket, int status)
{
	struct lbv_session_reply out;

	lbv_session_reply_init(&out, status);
	send_reply(socket, &out);
	close(socket);
}

static int
admit(struct lbv_server *server, int socket, bool vouched_for)
{
	struct lbv_device *device = server->device;
	struct lbv_connection *connection;
	struct ucred peer = {.uid = (uid_t)-1};
	socklen_t size = sizeof(peer);

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
	    (peer.uid != geteuid() && !vouched_for))
		return lbv_refuse(device, EACCES,
				  "the device is user %u's and refuses user %u; use lbverbs-run "
				  "--private",
				  geteuid(), peer.uid);
	connection = malloc(sizeof(*connection));
	if (connection != NULL)
		*connection = (struct lbv_connection){
			.session = {device, socket, peer.pid},
			.server = server,
			.is_guest = peer.uid != geteuid(),
			.socket = {socket, socket_ready},
			.process = {-1, process_ended},
		};
	if (connection == NULL ||
	    lbv_control_watch(lbv_control_of(device), &connection->socket, EPOLLIN) < 0) {
		free(connection);
		return lbv_refuse(device, ENOMEM, "the device has no memory for another client");
	}
	LIST_INSERT_HEAD(&server->connections, connection, link);
	return 0;
}

void
lbv_connection_open(struct lbv_server *server, int socket, bool vouched_for)
{
	int ret = admit(server, socket, vouched_for);

	if (ret < 0)
		lbv_connection_refuse(socket, ret);
}
