/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SERVER_SERVER_H
#define LBV_SERVER_SERVER_H

/**
 * @file
 * The listening socket and its connections. Control only.
 */

#include "session.h"

#define LBV_LOCK_SUFFIX ".lock"

/**
 * A socket's path. Whoever holds the flock(2) on PATH.lock is the live device there, so a socket
 * found under that lock is stale.
 */
struct lbv_endpoint {
	int socket; /**< Listening and non-blocking; -1 once closed. */
	int lock;
	int directory; /**< The names are relative to it, so the process may change its own. */
	char name[sizeof(struct sockaddr_un)];
	char lock_name[sizeof(struct sockaddr_un) + sizeof(LBV_LOCK_SUFFIX)];
};

struct lbv_server {
	struct lbv_device *device;
	struct lbv_endpoint endpoint;
	char path[sizeof(struct sockaddr_un)]; /**< As it was given. */
	struct lbv_sysfs *sysfs;	       /**< NULL until a program looks. */
	struct lbv_watch listener;
	struct lbv_watch patience; /**< A timerfd, for lbv_device_stop_when_unused(). */
	int spare_fd;		   /**< Given up to tell a client that no other is free. */
	bool stop_when_unused;
	bool awaits_first_user;
	lbv_command_fn *take_command; /**< Or NULL. */
	void *command_arg;
	LIST_HEAD(, lbv_connection) connections;
	LIST_HEAD(, lbv_netlink) netlinks;
};

/** As lbv_device_listen() describes. On failure there is nothing to close. */
int lbv_endpoint_open(struct lbv_endpoint *endpoint, const char *path);

/** Remove the socket and the lock file. Closing again does nothing. */
void lbv_endpoint_close(struct lbv_endpoint *endpoint);

/** Serve an accepted socket, which this takes over. Another user's must be @p vouched_for. */
void lbv_connection_open(struct lbv_server *server, int socket, bool vouched_for);

/** Send @p status and lbv_last_error() on an accepted socket, and close it. */
void lbv_connection_refuse(int socket, int status);

/** Leave the server now; the socket closes when all that the client owned is free. */
void lbv_connection_end(struct lbv_connection *connection);

/** Close the socket and begin closing every client's context. Does nothing without a server. */
void lbv_server_destroy(struct lbv_engine *engine);

/** Stop the device if it was asked to when unused, and is. */
void lbv_server_check_use(struct lbv_server *server);

/** Open a socket of abi/netlink.h. Returns the program's end, or a negative errno. */
int lbv_netlink_open(struct lbv_server *server);
void lbv_netlink_close(struct lbv_netlink *netlink);

/** Create the tree of abi/sysfs.h, or update it for the request's @p index. 0 or a refusal. */
int lbv_sysfs_update(struct lbv_server *server, uint32_t index);

/** After an update, a new descriptor of the root, which any user may then read; or -1. */
int lbv_sysfs_open_for_guest(const struct lbv_server *server);

/** Remove the tree, also one that a killed device left. Call it before closing the endpoint. */
void lbv_sysfs_remove(struct lbv_server *server);

#endif /* LBV_SERVER_SERVER_H */
