/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "message.h"
#include "socket_path.h"

#define DIRECTORY "%s/lbverbs-%u"
#define SOCKET DIRECTORY "/%s.sock"
#define USUAL_NAME "lbv0"
#define USUAL_BASE "/tmp"

/* A socket of the wrong type learns that a device listens, without counting as its user. */
static bool
has_device(const char *base, const char *name)
{
	struct sockaddr_un address;
	char path[PATH_MAX];
	bool listens;
	int probe;

	snprintf(path, sizeof(path), SOCKET, base, geteuid(), name);
	if (lbv_socket_address(path, &address) < 0)
		return false;
	probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (probe < 0)
		return false;
	listens = connect(probe, (const struct sockaddr *)&address, sizeof(address)) < 0 &&
		  errno == EPROTOTYPE;
	close(probe);
	return listens;
}

bool
lbv_can_write_directory(const char *path, const char *parent)
{
	return faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) == 0 ||
	       (errno == ENOENT && faccessat(AT_FDCWD, parent, W_OK | X_OK, AT_EACCESS) == 0);
}

static bool
has_room(const char *base, const char *name __attribute__((unused)))
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), DIRECTORY, base, geteuid());
	return lbv_can_write_directory(path, base);
}

/* /tmp comes first: a login shell has the variables and cron or su does not, yet they must meet. */
static const char *
find_base(bool (*suits)(const char *base, const char *name), const char *name)
{
	const char *bases[] = {USUAL_BASE, getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR")};

	for (size_t i = 0; i < sizeof(bases) / sizeof(bases[0]); i++)
		if (bases[i] != NULL && bases[i][0] == '/' && suits(bases[i], name))
			return bases[i];
	return NULL;
}

static int
path_under(const char *base, const char *name, char *path, size_t size)
{
	size_t length = snprintf(path, size, SOCKET, base ?: USUAL_BASE, geteuid(), name);

	return length < size ? 0 : -ENAMETOOLONG;
}

int
lbv_new_socket_path(char *path, size_t size)
{
	return path_under(find_base(has_room, USUAL_NAME), USUAL_NAME, path, size);
}

static int
default_path(const char *name, char *path, size_t size)
{
	return path_under(find_base(has_device, name) ?: find_base(has_room, name), name, path,
			  size);
}

int
lbv_default_socket_path(char *path, size_t size)
{
	return default_path(USUAL_NAME, path, size);
}

int
lbv_socket_path(char *path, size_t size)
{
	return lbv_named_socket_path(NULL, path, size);
}

int
lbv_named_socket_path(const char *name, char *path, size_t size)
{
	const char *chosen = getenv("LBVERBS_SOCKET");

	if (chosen == NULL || chosen[0] == '\0')
		return default_path(name ?: USUAL_NAME, path, size);
	return (size_t)snprintf(path, size, "%s", chosen) < size ? 0 : -ENAMETOOLONG;
}
