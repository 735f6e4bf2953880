/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * Scripts often replace LD_PRELOAD, for an allocator or a sanitizer. As long as LD_LIBRARY_PATH
 * still names this library's directory, a new program gets the library back.
 *
 * This may run after vfork(), so it changes nothing and allocates only on the stack.
 */

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "dynamic.h"
#include "replace.h"

#define PRELOAD "LD_PRELOAD="
#define LIBRARY_PATH "LD_LIBRARY_PATH="

/* Set at load time. */
static const char *own_path;

static __attribute__((constructor)) void
find_own_path(void)
{
	own_path = lbv_own_dso()->l_name;
}

/* As for the loader, the last one counts. */
static const char *
value_in(char *const *environment, const char *prefix)
{
	const char *value = "";

	for (; environment != NULL && *environment != NULL; environment++)
		if (strncmp(*environment, prefix, strlen(prefix)) == 0)
			value = *environment + strlen(prefix);
	return value;
}

static bool
has_lost_preload(char *const *environment)
{
	const char *name = own_path != NULL ? strrchr(own_path, '/') : NULL;
	const char *item = value_in(environment, LIBRARY_PATH);

	if (name == NULL || strstr(value_in(environment, PRELOAD), name + 1) != NULL)
		return false;
	while (*item != '\0') {
		const char *end = strchrnul(item, ':');

		if (end - item == name - own_path && strncmp(item, own_path, end - item) == 0)
			return true;
		item = *end == ':' ? end + 1 : end;
	}
	return false;
}

static size_t
count_of(char *const *environment)
{
	size_t count = 0;

	while (environment[count] != NULL)
		count++;
	return count;
}

static void
restore_preload(char *const *environment, char **copy, char *variable)
{
	const char *theirs = value_in(environment, PRELOAD);
	char *end = stpcpy(stpcpy(variable, PRELOAD), theirs);

	if (theirs[0] != '\0')
		*end++ = ':';
	/* The list cannot hold a space. */
	strcpy(end, strchr(own_path, ' ') == NULL ? own_path : basename(own_path));
	*copy++ = variable;
	for (; *environment != NULL; environment++)
		if (strncmp(*environment, PRELOAD, strlen(PRELOAD)) != 0)
			*copy++ = *environment;
	*copy = NULL;
}

/* A function whose last parameter is `environment`. */
#define START(name, parameters, ...)                                                         \
	REPLACE(int, name, parameters)                                                       \
	{                                                                                    \
		if (!has_lost_preload(environment))                                          \
			return NEXT(name)(__VA_ARGS__, environment);                         \
		char variable[sizeof(PRELOAD ":") + strlen(value_in(environment, PRELOAD)) + \
			      strlen(own_path)];                                             \
		char *copy[count_of(environment) + 2];                                       \
                                                                                             \
		restore_preload(environment, copy, variable);                                \
		return NEXT(name)(__VA_ARGS__, copy);                                        \
	}

/* A function that passes `environ` on, as its twin does what it is given. */
#define START_WITH_ENVIRON(name, twin)                                                  \
	REPLACE(int, name, (const char *file, char *const *arguments))                  \
	{                                                                               \
		return has_lost_preload(environ) ? lbv_##twin(file, arguments, environ) \
						 : NEXT(name)(file, arguments);         \
	}

#define PROGRAM char *const *arguments, char *const *environment

/* clang-format off */
START(execve, (const char *file, PROGRAM), file, arguments)
START(execvpe, (const char *file, PROGRAM), file, arguments)
START(posix_spawn, (pid_t *pid, const char *file, void *actions, void *attr, PROGRAM),
      pid, file, actions, attr, arguments)
START(posix_spawnp, (pid_t *pid, const char *file, void *actions, void *attr, PROGRAM),
      pid, file, actions, attr, arguments)
START_WITH_ENVIRON(execv, execve)
START_WITH_ENVIRON(execvp, execvpe)
/* clang-format on */
