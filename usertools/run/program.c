/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Telling, from a program's file, that the preloaded library cannot serve it. */

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "run.h"

static bool
is_program(const char *path, struct stat *status)
{
	return stat(path, status) == 0 && S_ISREG(status->st_mode) && access(path, X_OK) == 0;
}

/* The file that execvp() runs, for free(); or NULL. */
static char *
find_program(const char *name, struct stat *status)
{
	const char *item = getenv("PATH") != NULL ? getenv("PATH") : "/bin:/usr/bin";

	if (strchr(name, '/') != NULL)
		return is_program(name, status) ? strdup(name) : NULL;
	for (;;) {
		int length = (int)strcspn(item, ":");
		char *path = lbv_run_format("%.*s%s%s", length, item, length > 0 ? "/" : "", name);

		if (is_program(path, status))
			return path;
		free(path);
		if (item[length] == '\0')
			return NULL;
		item += length + 1;
	}
}

/* The loader ignores LD_PRELOAD for such a program. */
static bool
gains_privileges(const char *path, const struct stat *status)
{
	struct statvfs mount;

	if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
	    (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID) != 0))
		return false;
	return ((status->st_mode & S_ISUID) != 0 && status->st_uid != getuid()) ||
	       ((status->st_mode & S_ISGID) != 0 && status->st_gid != getgid()) ||
	       (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

/* Whether the program names a loader. @p loaded_size leaves out debug data. Any bytes are safe. */
static bool
read_segments(const char *image, size_t size, size_t *loaded_size)
{
	const ElfW(Ehdr) *header = (const void *)image;
	size_t room = size - MIN(header->e_phoff, size);
	bool is_dynamic = false;

	*loaded_size = 0;
	for (size_t i = 0; i < MIN(header->e_phnum, room / sizeof(ElfW(Phdr))); i++) {
		ElfW(Phdr) segment;

		memcpy(&segment, image + header->e_phoff + i * sizeof(segment), sizeof(segment));
		is_dynamic |= segment.p_type == PT_INTERP;
		*loaded_size = MAX(*loaded_size, MIN(segment.p_offset + segment.p_filesz, size));
	}
	return is_dynamic;
}

static bool
holds(const char *image, size_t size, const char *text)
{
	return memmem(image, size, text, strlen(text)) != NULL;
}

/*
 * libibverbs.a is known by a message, which stripping leaves. A static program cannot be served
 * even if it only loads the library, so there a name is enough.
 */
static bool
image_has_own_verbs(const char *image, size_t size)
{
	size_t loaded_size;
	char *message;
	bool found;

	if (!read_segments(image, size, &loaded_size))
		return holds(image, loaded_size, "libibverbs") ||
		       holds(image, size, "ibv_get_device_list");
	/* In two parts, or this program would hold the message too. */
	message = lbv_run_format("libibverbs: %s", "Warning: RLIMIT_MEMLOCK");
	found = holds(image, loaded_size, message);
	free(message);
	return found;
}

static bool
has_own_verbs(const char *path, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *image;
	bool found;

	if (fd < 0)
		return false;
	image = size >= sizeof(ElfW(Ehdr)) ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0)
					   : MAP_FAILED;
	close(fd);
	if (image == MAP_FAILED)
		return false;
	/* A library has no entry point. */
	found = memcmp(image, ELFMAG, SELFMAG) == 0 && ((ElfW(Ehdr) *)image)->e_entry != 0 &&
		image_has_own_verbs(image, size);
	munmap(image, size);
	return found;
}

void
lbv_run_warn_if_unserved(char *const *command)
{
	const char *cause = NULL;

	/* A later word may be the program that a wrapper such as timeout or mpirun starts. */
	for (size_t i = 0; command[i] != NULL && cause == NULL; i++) {
		struct stat status;
		char *path = i == 0 || strchr(command[i], '/') != NULL
				     ? find_program(command[i], &status)
				     : NULL;

		if (path == NULL)
			continue;
		if (i == 0 && gains_privileges(path, &status))
			cause = "it is set-user-ID, set-group-ID or has file capabilities: run a "
				"plain copy, or put lbverbs-run after it";
		else if (has_own_verbs(path, status.st_size))
			cause = "it is linked statically, or with libibverbs.a: link it with "
				"libibverbs.so";
		if (cause != NULL)
			fprintf(stderr, "lbverbs-run: warning: %s will not find lbv0, since %s\n",
				command[i], cause);
		free(path);
	}
}
