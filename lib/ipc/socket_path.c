/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "message.h"
#include "socket_path.h"

#define DIRECTORY "%s/lbverbs-%u"
#define SUFFIX ".sock"
#define SOCKET DIRECTORY "/%s" SUFFIX
#define USUAL_NAME "lbv0"
#define USUAL_BASE "/tmp"
#define NB_BASES 3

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
static unsigned int
list_bases(const char *bases[NB_BASES])
{
	const char *wanted[NB_BASES] = {USUAL_BASE, getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR")};
	unsigned int count = 0;

	for (unsigned int i = 0; i < NB_BASES; i++) {
		bool is_new = wanted[i] != NULL && wanted[i][0] == '/';

		for (unsigned int earlier = 0; is_new && earlier < count; earlier++)
			is_new = strcmp(bases[earlier], wanted[i]) != 0;
		if (is_new)
			bases[count++] = wanted[i];
	}
	return count;
}

static const char *
find_base(bool (*suits)(const char *base, const char *name), const char *name)
{
	const char *bases[NB_BASES];

	for (unsigned int i = 0, count = list_bases(bases); i < count; i++)
		if (suits(bases[i], name))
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

static void
visit_base(const char *base, void (*visit)(const char *path, void *arg), void *arg)
{
	char path[PATH_MAX];
	struct dirent *entry;
	DIR *directory;

	snprintf(path, sizeof(path), DIRECTORY, base, geteuid());
	directory = opendir(path);
	if (directory == NULL)
		return;
	while ((entry = readdir(directory)) != NULL) {
		const char *suffix = strrchr(entry->d_name, '.');
		char name[sizeof(entry->d_name)];

		if (suffix == NULL || strcmp(suffix, SUFFIX) != 0)
			continue;
		snprintf(name, sizeof(name), "%.*s", (int)(suffix - entry->d_name), entry->d_name);
		if (has_device(base, name) && path_under(base, name, path, sizeof(path)) == 0)
			visit(path, arg);
	}
	closedir(directory);
}

void
lbv_visit_sockets(void (*visit)(const char *path, void *arg), void *arg)
{
	const char *bases[NB_BASES];

	for (unsigned int i = 0, count = list_bases(bases); i < count; i++)
		visit_base(bases[i], visit, arg);
}
