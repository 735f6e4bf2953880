/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server.h"

static int
fail_on(const char *action, const char *path)
{
	int error = errno;
	const char *fix = "choose another socket path";

	if (error == EROFS)
		fix = "set TMPDIR to a directory that can be written, or choose another socket "
		      "path";
	else if (error == EMFILE)
		fix = "raise ulimit -n";
	return lbv_fail(error, "cannot %s %s: %s; %s", action, path, strerror(error), fix);
}

/* Nobody else may be able to put a socket of their own in the place of ours. */
static int
open_directory(struct lbv_endpoint *endpoint, const char *path)
{
	struct stat status;

	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return fail_on("create", path);
	endpoint->directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (endpoint->directory < 0 || fstat(endpoint->directory, &status) < 0)
		return fail_on("open", path);
	if (status.st_uid != geteuid() && status.st_uid != 0)
		return lbv_fail(EACCES, "%s belongs to user %u; choose another socket path", path,
				status.st_uid);
	if ((status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH)
		return lbv_fail(EACCES,
				"any user can replace files in %s; chmod 700 it, or choose another "
				"socket path",
				path);
	return 0;
}

static int
take_lock(struct lbv_endpoint *endpoint, const char *path)
{
	for (;;) {
		struct stat status;
		int ret = 0;
		int fd = openat(endpoint->directory, endpoint->lock_name,
				O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

		if (fd < 0)
			return fail_on("create the lock file of", path);
		if (flock(fd, LOCK_EX | LOCK_NB) < 0 || fstat(fd, &status) < 0) {
			ret = errno != EWOULDBLOCK
				      ? fail_on("lock", path)
				      : lbv_fail(EADDRINUSE,
						 "a device already listens at %s; stop it, or "
						 "choose another socket path",
						 path);
		} else if (status.st_nlink != 0) {
			endpoint->lock = fd;
			return 0;
		}
		/* Without an error, the last owner removed this file as it left. */
		close(fd);
		if (ret < 0)
			return ret;
	}
}

/* The lock file may have been cleaned away under a live device, or never been a device's. */
static int
remove_stale(const struct lbv_endpoint *endpoint, const struct sockaddr_un *address)
{
	const char *path = address->sun_path;
	struct stat status;
	bool stale;
	int probe;

	if (fstatat(endpoint->directory, endpoint->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	if (!S_ISSOCK(status.st_mode))
		return lbv_fail(EEXIST, "%s exists and is no socket; choose another socket path",
				path);
	probe = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (probe < 0)
		return fail_on("check", path);
	stale = connect(probe, (const struct sockaddr *)address, sizeof(*address)) < 0 &&
		errno == ECONNREFUSED;
	close(probe);
	if (!stale)
		return lbv_fail(EADDRINUSE,
				"a program already listens at %s; stop it, or choose another "
				"socket path",
				path);
	return unlinkat(endpoint->directory, endpoint->name, 0) < 0 ? fail_on("replace", path) : 0;
}

static int
start_listening(struct lbv_endpoint *endpoint, const struct sockaddr_un *address)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	/* The socket's own mode becomes that of the file. */
	if (fd < 0 || fchmod(fd, 0600) < 0 ||
	    bind(fd, (const struct sockaddr *)address, sizeof(*address)) < 0) {
		int ret = fail_on("bind", address->sun_path);

		if (fd >= 0)
			close(fd);
		return ret;
	}
	endpoint->socket = fd;
	return listen(fd, SOMAXCONN) < 0 ? fail_on("listen at", address->sun_path) : 0;
}

int
lbv_endpoint_open(struct lbv_endpoint *endpoint, const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash != NULL ? slash + 1 : path;
	struct sockaddr_un address;
	struct sockaddr_un scratch;
	int ret;

	*endpoint = (struct lbv_endpoint){.socket = -1, .lock = -1, .directory = -1};
	if (lbv_socket_address(path, &address) < 0)
		return lbv_fail(ENAMETOOLONG,
				"the socket path has %zu bytes, over the limit of %zu; choose a "
				"shorter one",
				strlen(path), sizeof(address.sun_path) - 1);
	if (name[0] == '\0')
		return lbv_fail(EINVAL, "the socket path '%s' lacks a file name; add one", path);
	snprintf(endpoint->name, sizeof(endpoint->name), "%s", name);
	snprintf(endpoint->lock_name, sizeof(endpoint->lock_name), "%s" LBV_LOCK_SUFFIX, name);
	scratch = address;
	ret = open_directory(endpoint, dirname(scratch.sun_path));
	if (ret == 0)
		ret = take_lock(endpoint, path);
	if (ret == 0)
		ret = remove_stale(endpoint, &address);
	if (ret == 0)
		ret = start_listening(endpoint, &address);
	if (ret < 0)
		lbv_endpoint_close(endpoint);
	return ret;
}

static void
remove_and_close(int directory, const char *name, int *fd)
{
	if (*fd < 0)
		return;
	unlinkat(directory, name, 0);
	close(*fd);
	*fd = -1;
}

void
lbv_endpoint_close(struct lbv_endpoint *endpoint)
{
	remove_and_close(endpoint->directory, endpoint->name, &endpoint->socket);
	remove_and_close(endpoint->directory, endpoint->lock_name, &endpoint->lock);
	if (endpoint->directory >= 0)
		close(endpoint->directory);
	endpoint->directory = -1;
}
