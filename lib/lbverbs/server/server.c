/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_string_fns.h>

#include "server.h"

static int
accept_socket(const struct lbv_server *server)
{
	return accept4(server->endpoint.socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

/* A client that stayed in the backlog would hang, and keep control awake. */
static void
turn_away(struct lbv_server *server)
{
	int socket;

	if (server->spare_fd >= 0)
		close(server->spare_fd);
	socket = accept_socket(server);
	if (socket >= 0)
		lbv_connection_refuse(socket,
				      lbv_refuse(server->device, EMFILE,
						 "the device has no descriptor for another client; "
						 "raise its ulimit -n"));
	server->spare_fd = eventfd(0, EFD_CLOEXEC);
}

static void
accept_client(struct lbv_server *server)
{
	int socket = accept_socket(server);

	if (socket >= 0)
		lbv_connection_open(server, socket, false);
	else if (errno == EMFILE || errno == ENFILE)
		turn_away(server);
}

static void
listener_ready(struct lbv_watch *watch)
{
	accept_client(container_of(watch, struct lbv_server, listener));
}

static void
stop_listening(struct lbv_server *server)
{
	if (server->endpoint.socket >= 0)
		lbv_control_unwatch(lbv_control_of(server->device), &server->listener);
	lbv_sysfs_remove(server);
	lbv_endpoint_close(&server->endpoint);
}

void
lbv_server_check_use(struct lbv_server *server)
{
	server->awaits_first_user = false;
	if (!server->stop_when_unused || !LIST_EMPTY(&server->connections))
		return;
	accept_client(server);
	if (!LIST_EMPTY(&server->connections))
		return;
	stop_listening(server);
	lbv_device_stop(server->device);
}

static void
patience_ended(struct lbv_watch *watch)
{
	lbv_server_check_use(container_of(watch, struct lbv_server, patience));
}

static int
start_watching(struct lbv_server *server)
{
	struct lbv_control *control = lbv_control_of(server->device);

	server->listener = (struct lbv_watch){server->endpoint.socket, listener_ready};
	server->spare_fd = eventfd(0, EFD_CLOEXEC);
	if (server->spare_fd < 0 ||
	    lbv_control_watch_timer(control, &server->patience, patience_ended) < 0 ||
	    lbv_control_watch(control, &server->listener, EPOLLIN) < 0)
		return lbv_fail(EMFILE, "cannot open the socket's descriptors; raise ulimit -n");
	return 0;
}

int
lbv_device_listen(struct lbv_device *device, const char *socket_path)
{
	LBV_AS_CONTROL(device);
	struct lbv_server *server;
	int ret;

	if (device->engine->server != NULL)
		return lbv_fail(EALREADY, "the device has a socket already");
	if (device->engine->board_fd == -EFBIG)
		return lbv_fail(EFBIG,
				"clients share memory files with the device, which cannot be this "
				"small; raise ulimit -Hf to 1024 KiB or more");
	server = malloc(sizeof(*server));
	if (server == NULL)
		return lbv_fail(ENOMEM, "out of memory for the socket");
	*server = (struct lbv_server){.device = device, .patience.fd = -1, .spare_fd = -1};
	rte_strlcpy(server->path, socket_path, sizeof(server->path));
	device->engine->server = server;
	ret = lbv_endpoint_open(&server->endpoint, socket_path);
	if (ret == 0)
		ret = start_watching(server);
	if (ret < 0)
		lbv_server_destroy(device->engine);
	return ret;
}

void
lbv_device_stop_when_unused(struct lbv_device *device, unsigned int patience_ms)
{
	LBV_AS_CONTROL(device);

	if (device->engine->server == NULL)
		return;
	device->engine->server->stop_when_unused = true;
	device->engine->server->awaits_first_user = true;
	lbv_watch_ring_in(&device->engine->server->patience, patience_ms * (NS_PER_S / MS_PER_S));
}

void
lbv_device_take_commands(struct lbv_device *device, lbv_command_fn *take, void *arg)
{
	LBV_AS_CONTROL(device);
	struct lbv_server *server = device->engine->server;

	if (server == NULL)
		return;
	server->take_command = take;
	server->command_arg = arg;
}

void
lbv_server_destroy(struct lbv_engine *engine)
{
	LBV_HOLD_CONTROL(&engine->control);
	struct lbv_server *server = engine->server;

	if (server == NULL)
		return;
	stop_listening(server);
	while (!LIST_EMPTY(&server->connections))
		lbv_connection_end(LIST_FIRST(&server->connections));
	while (!LIST_EMPTY(&server->netlinks))
		lbv_netlink_close(LIST_FIRST(&server->netlinks));
	lbv_control_close(&engine->control, &server->patience);
	if (server->spare_fd >= 0)
		close(server->spare_fd);
	free(server);
	engine->server = NULL;
}
