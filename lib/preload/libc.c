/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The C library's functions that look a path up or read a file anew. Each one passes its call on
 * to the next library, with the path that tree.h gives. Those that change files are left alone.
 */

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "replace.h"
#include "tree.h"

_Static_assert(sizeof(long) == sizeof(off64_t), "each function must be the same as its 64 twin");

/* A function that only looks at `path`. */
#define LOOK_UP(type, name, directory, parameters, ...) \
	REPLACE(type, name, parameters)                 \
	{                                               \
		struct lbv_tree_path room;              \
                                                        \
		lbv_tree_lead(directory, &path, &room); \
		return NEXT(name)(__VA_ARGS__);         \
	}

/* The body of a function that opens `path` by @p call, whose `result` has the descriptor @p fd. */
#define OPEN_BODY(type, failure, fd, directory, writes, call)                    \
	struct lbv_tree_path room;                                               \
	bool in_tree = lbv_tree_lead(directory, &path, &room) == LBV_PLACE_TREE; \
	type result;                                                             \
                                                                                 \
	if (!in_tree)                                                            \
		return call;                                                     \
	if (writes) {                                                            \
		errno = EACCES;                                                  \
		return failure;                                                  \
	}                                                                        \
	result = call;                                                           \
	if (result != (failure))                                                 \
		lbv_tree_watch(fd);                                              \
	return result

#define FLAGS_WRITE(flags) (((flags) & (O_ACCMODE | O_CREAT | O_TRUNC)) != O_RDONLY)

/* A function that opens `path` with `flags`, and with a mode if those call for one. */
#define OPEN(name, directory, parameters, ...)                                  \
	REPLACE(int, name, parameters)                                          \
	{                                                                       \
		mode_t mode = 0;                                                \
		va_list rest;                                                   \
                                                                                \
		va_start(rest, flags);                                          \
		if ((flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE) \
			mode = va_arg(rest, mode_t);                            \
		va_end(rest);                                                   \
		OPEN_BODY(int, -1, result, directory, FLAGS_WRITE(flags),       \
			  NEXT(name)(__VA_ARGS__, mode));                       \
	}

/* What _FORTIFY_SOURCE makes of an open without a mode. */
#define OPEN_CHECKED(name, directory, parameters, ...)                    \
	REPLACE(int, name, parameters)                                    \
	{                                                                 \
		OPEN_BODY(int, -1, result, directory, FLAGS_WRITE(flags), \
			  NEXT(name)(__VA_ARGS__));                       \
	}

#define OPEN_STREAM(name, parameters, ...)                                                       \
	REPLACE(FILE *, name, parameters)                                                        \
	{                                                                                        \
		OPEN_BODY(FILE *, NULL, fileno(result), AT_FDCWD,                                \
			  mode[0] != 'r' || strchr(mode, '+') != NULL, NEXT(name)(__VA_ARGS__)); \
	}

#define RESOLVE(name, buffer, parameters, ...)                                    \
	REPLACE(char *, name, parameters)                                         \
	{                                                                         \
		struct lbv_tree_path room;                                        \
		enum lbv_place place = lbv_tree_lead(AT_FDCWD, &path, &room);     \
		char *result = NEXT(name)(__VA_ARGS__);                           \
                                                                                  \
		if (result == NULL && place == LBV_PLACE_TREE && errno == EACCES) \
			result = lbv_tree_resolve(path, buffer);                  \
		if (result != NULL && place == LBV_PLACE_TREE)                    \
			lbv_tree_restore(result);                                 \
		return result;                                                    \
	}

/* A function that reads `fd` at @p offset, or makes a stream do so. */
#define READ(type, name, fd, offset, parameters, ...) \
	REPLACE(type, name, parameters)               \
	{                                             \
		lbv_tree_before_read(fd, offset);     \
		return NEXT(name)(__VA_ARGS__);       \
	}

/* fileno() sets errno for a stream in memory. */
static int
descriptor_of(FILE *stream)
{
	int saved_errno = errno;
	int fd = fileno(stream);

	errno = saved_errno;
	return fd;
}

/* Inside libc, glob() would not reach the functions here. */
static int
glob_through_tree(int (*next)(const char *, int, void *, glob_t *), const char *pattern, int flags,
		  void *on_error, glob_t *found)
{
	int ret;

	if ((flags & GLOB_ALTDIRFUNC) != 0 || !lbv_tree_may_hold(pattern))
		return next(pattern, flags, on_error, found);
	found->gl_opendir = (void *)opendir;
	found->gl_readdir = (void *)readdir;
	found->gl_closedir = (void *)closedir;
	found->gl_stat = stat;
	found->gl_lstat = lstat;
	ret = next(pattern, flags | GLOB_ALTDIRFUNC, on_error, found);
	found->gl_flags &= ~GLOB_ALTDIRFUNC;
	return ret;
}

/* clang-format off */

/*
 * The functions that also have a name with 64 in it. Programs that were built for glibc before
 * 2.33 call the __xstat family.
 */
#define TWINS(bits) \
	OPEN(open##bits, AT_FDCWD, (const char *path, int flags, ...), path, flags) \
	OPEN(openat##bits, at, (int at, const char *path, int flags, ...), at, path, flags) \
	OPEN_CHECKED(__open##bits##_2, AT_FDCWD, (const char *path, int flags), path, flags) \
	OPEN_CHECKED(__openat##bits##_2, at, (int at, const char *path, int flags), \
		     at, path, flags) \
	OPEN_STREAM(fopen##bits, (const char *path, const char *mode), path, mode) \
	OPEN_STREAM(freopen##bits, (const char *path, const char *mode, FILE *stream), \
		    path, mode, stream) \
	LOOK_UP(int, stat##bits, AT_FDCWD, (const char *path, void *status), path, status) \
	LOOK_UP(int, lstat##bits, AT_FDCWD, (const char *path, void *status), path, status) \
	LOOK_UP(int, fstatat##bits, at, (int at, const char *path, void *status, int flags), \
		at, path, status, flags) \
	LOOK_UP(int, scandir##bits, AT_FDCWD, \
		(const char *path, void *names, void *filter, void *order), \
		path, names, filter, order) \
	READ(ssize_t, pread##bits, fd, offset, (int fd, void *buffer, size_t size, off_t offset), \
	     fd, buffer, size, offset) \
	REPLACE(int, glob##bits, (const char *pattern, int flags, void *on_error, glob_t *found)) \
	{ \
		return glob_through_tree(NEXT(glob##bits), pattern, flags, on_error, found); \
	} \
	EXPORT(int, __xstat##bits, (int layout, const char *path, void *status)) \
	{ \
		(void)layout; \
		return lbv_stat##bits(path, status); \
	} \
	EXPORT(int, __lxstat##bits, (int layout, const char *path, void *status)) \
	{ \
		(void)layout; \
		return lbv_lstat##bits(path, status); \
	} \
	EXPORT(int, __fxstatat##bits, \
	       (int layout, int at, const char *path, void *status, int flags)) \
	{ \
		(void)layout; \
		return lbv_fstatat##bits(at, path, status, flags); \
	}

TWINS()
TWINS(64)

LOOK_UP(int, statx, at, (int at, const char *path, int flags, unsigned int mask, void *status),
	at, path, flags, mask, status)
LOOK_UP(int, access, AT_FDCWD, (const char *path, int mode), path, mode)
LOOK_UP(int, eaccess, AT_FDCWD, (const char *path, int mode), path, mode)
LOOK_UP(int, euidaccess, AT_FDCWD, (const char *path, int mode), path, mode)
LOOK_UP(int, faccessat, at, (int at, const char *path, int mode, int flags), at, path, mode, flags)
LOOK_UP(DIR *, opendir, AT_FDCWD, (const char *path), path)
LOOK_UP(int, chdir, AT_FDCWD, (const char *path), path)
LOOK_UP(ssize_t, readlink, AT_FDCWD, (const char *path, char *text, size_t size), path, text, size)
LOOK_UP(ssize_t, readlinkat, at, (int at, const char *path, char *text, size_t size),
	at, path, text, size)
LOOK_UP(ssize_t, __readlink_chk, AT_FDCWD,
	(const char *path, char *text, size_t size, size_t limit), path, text, size, limit)
LOOK_UP(ssize_t, getxattr, AT_FDCWD, (const char *path, const char *key, void *value, size_t size),
	path, key, value, size)
LOOK_UP(ssize_t, lgetxattr, AT_FDCWD, (const char *path, const char *key, void *value, size_t size),
	path, key, value, size)
LOOK_UP(ssize_t, listxattr, AT_FDCWD, (const char *path, char *keys, size_t size), path, keys, size)
LOOK_UP(ssize_t, llistxattr, AT_FDCWD, (const char *path, char *keys, size_t size),
	path, keys, size)

RESOLVE(realpath, resolved, (const char *path, char *resolved), path, resolved)
RESOLVE(__realpath_chk, resolved, (const char *path, char *resolved, size_t limit),
	path, resolved, limit)
RESOLVE(canonicalize_file_name, NULL, (const char *path), path)

READ(ssize_t, read, fd, LBV_CURRENT_OFFSET, (int fd, void *buffer, size_t size), fd, buffer, size)
READ(ssize_t, __read_chk, fd, LBV_CURRENT_OFFSET, (int fd, void *buffer, size_t size, size_t limit),
     fd, buffer, size, limit)
READ(int, fseek, whence == SEEK_SET ? descriptor_of(stream) : -1, offset,
     (FILE *stream, long offset, int whence), stream, offset, whence)
READ(void, rewind, descriptor_of(stream), 0, (FILE *stream), stream)

/* clang-format on */
