/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "socket_path.h"

/* Not under $XDG_RUNTIME_DIR: a login shell has it and cron or su does not, yet they must meet. */
int
lbv_default_socket_path(char *path, size_t size)
{
	size_t length = snprintf(path, size, "/tmp/lbverbs-%u/lbv0.sock", geteuid());

	return length < size ? 0 : -ENAMETOOLONG;
}

int
lbv_socket_path(char *path, size_t size)
{
	const char *chosen = getenv("LBVERBS_SOCKET");

	if (chosen == NULL || chosen[0] == '\0')
		return lbv_default_socket_path(path, size);
	return (size_t)snprintf(path, size, "%s", chosen) < size ? 0 : -ENAMETOOLONG;
}
