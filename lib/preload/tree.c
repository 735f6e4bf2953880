/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <abi/sysfs.h>
#include <ipc/socket_path.h>

#include "ask.h"
#include "tree.h"

/* Any resolved path with this in it lies in a tree. */
#define TREE_MARK LBV_SYSFS_SUFFIX LBV_SYSFS_CLASS

struct branch {
	const char *directory;
	const char *entry; /* Other names in the directory are those of real devices. */
	enum lbv_place place;
	const char *alias; /* Such a name is a real device's unless the tree has it. Or NULL. */
};

static const struct branch branches[] = {
	{LBV_SYSFS_CLASS, LBV_SYSFS_CLASS_ENTRY, LBV_PLACE_TREE, LBV_SYSFS_MLX5_ENTRY},
	{LBV_SYSFS_VERBS, LBV_SYSFS_VERBS_ENTRY, LBV_PLACE_TREE},
	{LBV_SYSFS_NODES, LBV_SYSFS_VERBS_ENTRY, LBV_PLACE_NODE},
};

/* A descriptor or the working directory may lie in the tree. Any thread sets it; relaxed. */
static bool entered;

/*
 * Descriptors that may be files in the tree, by their low bits. Closing leaves the mark, so it is
 * only a hint. Any thread; relaxed.
 */
static bool watched[4096];

/* Skip slashes and "." components. */
static const char *
skip_separators(const char *path)
{
	while (path[0] == '/')
		path += path[1] == '.' && (path[2] == '/' || path[2] == '\0') ? 2 : 1;
	return path;
}

/* What follows the whole components of @p start in @p path, or NULL if it starts otherwise. */
static const char *
after(const char *path, const char *start)
{
	for (; *start != '\0'; start++) {
		if (*path != *start)
			return NULL;
		path = *start == '/' ? skip_separators(path) : path + 1;
	}
	return *path == '/' || *path == '\0' ? path : NULL;
}

static const struct branch *
find_branch(const char *path, const char **rest)
{
	for (size_t i = 0; i < sizeof(branches) / sizeof(branches[0]); i++) {
		*rest = after(path, branches[i].directory);
		if (*rest != NULL)
			return &branches[i];
	}
	return NULL;
}

/* What follows a device's entry, which is @p entry and its index, at the start of @p path. */
static const char *
after_entry(const char *path, const char *entry, uint32_t *index)
{
	size_t digits;

	path = skip_separators(path);
	if (strncmp(path, entry, strlen(entry)) != 0)
		return NULL;
	path += strlen(entry);
	digits = strspn(path, "0123456789");
	if (digits == 0 || digits > 2 || (path[digits] != '/' && path[digits] != '\0'))
		return NULL;
	*index = digits == 1 ? path[0] - '0' : (path[0] - '0') * 10 + path[1] - '0';
	return &path[digits];
}

/*
 * @p device is set if the path stays within one device's entry. If that has an alias for its name,
 * @p alias_end is set to what follows it.
 */
static enum lbv_place
place_of(const char *path, uint32_t *device, const char **alias_end)
{
	const char *inside, *rest;
	const struct branch *branch = find_branch(path, &inside);
	uint32_t index;

	if (branch == NULL)
		return LBV_PLACE_ELSEWHERE;
	if (*skip_separators(inside) == '\0' || after(inside, "/..") != NULL)
		return strstr(inside, "../") == NULL ? LBV_PLACE_TREE : LBV_PLACE_ELSEWHERE;
	rest = after_entry(inside, branch->entry, &index);
	if (rest == NULL && branch->alias != NULL)
		rest = *alias_end = after_entry(inside, branch->alias, &index);
	if (rest == NULL)
		return LBV_PLACE_ELSEWHERE;
	if (strstr(rest, "..") == NULL)
		*device = index;
	return *rest == '\0' ? branch->place : LBV_PLACE_TREE;
}

/* The system calls are made directly, since this library replaces their functions. */
static struct lbv_tree_path
path_of(int fd)
{
	char link[sizeof("/proc/self/fd/-2147483648")];
	struct lbv_tree_path path = {""};
	int saved_errno = errno;

	if (fd == AT_FDCWD) {
		syscall(SYS_getcwd, path.text, sizeof(path.text));
	} else {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
		syscall(SYS_readlinkat, AT_FDCWD, link, path.text, sizeof(path.text) - 1);
	}
	errno = saved_errno;
	return path;
}

static bool
exists(const char *path)
{
	int saved_errno = errno;
	bool found = syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;

	errno = saved_errno;
	return found;
}

/* Whether a path exists without its end, which is as long as @p rest. */
static bool
start_exists(char *path, const char *rest)
{
	char *end = strchr(path, '\0') - strlen(rest);
	bool found;

	*end = '\0';
	found = exists(path);
	*end = rest[0];
	return found;
}

static __attribute__((noinline)) bool
lies_in_tree(int fd)
{
	return strstr(path_of(fd).text, TREE_MARK) != NULL;
}

static __attribute__((constructor)) void
check_working_directory(void)
{
	if (lies_in_tree(AT_FDCWD))
		__atomic_store_n(&entered, true, __ATOMIC_RELAXED);
}

static bool
is_inside(int directory)
{
	return __atomic_load_n(&entered, __ATOMIC_RELAXED) && lies_in_tree(directory);
}

/* Keep one descriptor of the root. The program may have closed the last, and reused its number. */
static int
keep_root(int fresh)
{
	static int kept = -1; /* Any thread; relaxed. */
	int last = __atomic_load_n(&kept, __ATOMIC_RELAXED);
	struct stat ours, theirs;

	if (fstat(last, &ours) == 0 && fstat(fresh, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
	    ours.st_ino == theirs.st_ino && last != fresh) {
		close(fresh);
		return last;
	}
	__atomic_store_n(&kept, fresh, __ATOMIC_RELAXED);
	return fresh;
}

/* Store the path of the tree's root in @p room. */
static int
request_update(const char *socket, uint32_t device, struct lbv_tree_path *room)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_UPDATE_SYSFS, LBV_NO_HANDLE);
	struct lbv_message_fds root;
	int ret;

	request.index = device;
	ret = lbv_ask_device(socket, "sysfs entries", &request, &root);
	if (root.count == 1)
		snprintf(room->text, sizeof(room->text), "/proc/self/fd/%d", keep_root(root.fd[0]));
	else
		snprintf(room->text, sizeof(room->text), "%s" LBV_SYSFS_SUFFIX, socket);
	return ret;
}

/* Have the device update its tree, and store where @p path is in it. */
static __attribute__((noinline)) bool
update(const char *path, uint32_t device, struct lbv_tree_path *room)
{
	char socket[sizeof(struct sockaddr_un)];
	int saved_errno = errno;
	int cancel_state;
	bool done;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	done = lbv_socket_path(socket, sizeof(socket)) == 0 &&
	       request_update(socket, device, room) == 0 &&
	       strlen(room->text) + strlen(path) < sizeof(room->text);
	if (done)
		memcpy(strchr(room->text, '\0'), path, strlen(path) + 1);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
	return done;
}

enum lbv_place
lbv_tree_lead(int directory, const char **path, struct lbv_tree_path *room)
{
	uint32_t device = LBV_SYSFS_ALL_DEVICES;
	const char *alias_end = NULL;
	enum lbv_place place;

	if (*path == NULL || (*path)[0] == '\0')
		return LBV_PLACE_ELSEWHERE;
	if ((*path)[0] != '/')
		return is_inside(directory) && update("", device, room) ? LBV_PLACE_TREE
									: LBV_PLACE_ELSEWHERE;
	place = place_of(*path, &device, &alias_end);
	if (place == LBV_PLACE_ELSEWHERE || !update(*path, device, room) ||
	    (place == LBV_PLACE_NODE && !exists(room->text)) ||
	    (alias_end != NULL && !start_exists(room->text, alias_end)))
		return LBV_PLACE_ELSEWHERE;
	__atomic_store_n(&entered, true, __ATOMIC_RELAXED);
	*path = place == LBV_PLACE_NODE ? LBV_SYSFS_NODE_TARGET : room->text;
	return place;
}

bool
lbv_tree_may_hold(const char *pattern)
{
	const char *rest;

	return pattern != NULL && find_branch(pattern, &rest) != NULL;
}

void
lbv_tree_restore(char *path)
{
	const char *mark = strstr(path, TREE_MARK);

	if (mark == NULL)
		mark = strstr(path, LBV_SYSFS_SUFFIX LBV_SYSFS_NODES);
	if (mark == NULL)
		return;
	mark += strlen(LBV_SYSFS_SUFFIX);
	memmove(path, mark, strlen(mark) + 1);
}

char *
lbv_tree_resolve(const char *path, char *resolved)
{
	int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
	struct lbv_tree_path real;

	if (fd < 0)
		return NULL;
	real = path_of(fd);
	close(fd);
	return resolved != NULL ? memcpy(resolved, real.text, strlen(real.text) + 1)
				: strdup(real.text);
}

static bool *
mark_of(int fd)
{
	return &watched[(unsigned int)fd % sizeof(watched)];
}

void
lbv_tree_watch(int fd)
{
	if (fd >= 0)
		__atomic_store_n(mark_of(fd), true, __ATOMIC_RELAXED);
}

static __attribute__((noinline)) void
update_watched(int fd, off_t offset)
{
	struct lbv_tree_path room;

	if (!lies_in_tree(fd))
		__atomic_store_n(mark_of(fd), false, __ATOMIC_RELAXED);
	else if (offset == 0 || (offset == LBV_CURRENT_OFFSET && lseek(fd, 0, SEEK_CUR) == 0))
		update("", LBV_SYSFS_ALL_DEVICES, &room);
}

void
lbv_tree_before_read(int fd, off_t offset)
{
	if (__atomic_load_n(mark_of(fd), __ATOMIC_RELAXED))
		update_watched(fd, offset);
}
