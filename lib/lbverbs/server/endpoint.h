/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SERVER_ENDPOINT_H
#define LBV_SERVER_ENDPOINT_H

/**
 * @file
 * Owning a socket's path. Whoever holds the flock(2) on PATH.lock is the live device there, so
 * a socket found under that lock is stale.
 */

#include <sys/un.h>

#define LBV_LOCK_SUFFIX ".lock"

struct lbv_endpoint {
	int socket; /**< Listening and non-blocking; -1 once closed. */
	int lock;
	int directory; /**< The names are relative to it, so the process may change its own. */
	char name[sizeof(struct sockaddr_un)];
	char lock_name[sizeof(struct sockaddr_un) + sizeof(LBV_LOCK_SUFFIX)];
};

/** As lbv_device_listen() describes. On failure there is nothing to close. */
int lbv_endpoint_open(struct lbv_endpoint *endpoint, const char *path);

/** Remove the socket and the lock file. Closing again does nothing. */
void lbv_endpoint_close(struct lbv_endpoint *endpoint);

#endif /* LBV_SERVER_ENDPOINT_H */
