/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "run.h"

static bool
try_layout(struct lbv_run_layout *layout, const char *home, const char *device,
	   const char *library_root)
{
	char *device_path = lbv_run_format("%s/%s", home, device);
	char *library_path =
		lbv_run_format("%s/%s", library_root[0] == '/' ? "" : home, library_root);

	layout->device = realpath(device_path, NULL);
	layout->libraries = layout->device != NULL ? realpath(library_path, NULL) : NULL;
	free(device_path);
	free(library_path);
	if (layout->libraries == NULL)
		free(layout->device);
	return layout->libraries != NULL;
}

void
lbv_run_layout_find(struct lbv_run_layout *layout)
{
	char *home = realpath("/proc/self/exe", NULL);

	if (home == NULL)
		lbv_run_fail(EXIT_FAILURE, "cannot read /proc/self/exe (%s): mount /proc",
			     strerror(errno));
	*strrchr(home, '/') = '\0';
	if (!try_layout(layout, home, "dpdk-lbverbs", LBV_INSTALLED_LIBRARIES) &&
	    !try_layout(layout, home, "../app/dpdk-lbverbs", "../lib"))
		lbv_run_fail(EXIT_FAILURE,
			     "dpdk-lbverbs and its libraries are not near %s: link to lbverbs-run "
			     "instead of copying it, or build again",
			     home);
	if (strpbrk(layout->libraries, ":;") != NULL)
		lbv_run_fail(
			EXIT_FAILURE,
			"the dynamic loader cannot use %s: move it to a path without ':' and ';'",
			layout->libraries);
	free(home);
}

/* Return a copy of the colon-separated list in a variable, without one item. */
static char *
list_without(const char *variable, const char *unwanted)
{
	const char *value = getenv(variable);
	char *list = lbv_run_format(":%s:", value != NULL ? value : "");
	char *item = lbv_run_format(":%s:", unwanted);
	char *found;

	while ((found = strstr(list, item)) != NULL) {
		const char *rest = found + strlen(item) - 1;

		memmove(found, rest, strlen(rest) + 1);
	}
	list[strlen(list) - 1] = '\0';
	if (list[0] == ':')
		memmove(list, list + 1, strlen(list));
	free(item);
	return list;
}

static void
list_remove(const char *variable, const char *item)
{
	char *rest = list_without(variable, item);

	if (rest[0] == '\0')
		unsetenv(variable);
	else
		setenv(variable, rest, 1);
	free(rest);
}

static void
list_add(const char *variable, const char *item, bool first)
{
	char *rest = list_without(variable, item);
	char *list = lbv_run_format("%s%s%s", first ? item : rest, rest[0] != '\0' ? ":" : "",
				    first ? rest : item);

	setenv(variable, list, 1);
	free(list);
	free(rest);
}

/*
 * A full path still works after a script has replaced LD_LIBRARY_PATH, but LD_PRELOAD cannot
 * hold one with a space.
 */
static const char *
preload_name(const char *path)
{
	return strchr(path, ' ') == NULL ? path : strrchr(path, '/') + 1;
}

/* With either variable left, the library gets into a program: see lib/preload/exec.c. */
static void
use_preload(const struct lbv_run_layout *layout, bool use)
{
	char *directory = lbv_run_format("%s/preload", layout->libraries);
	char *path = lbv_run_format("%s/liblbverbs-preload.so", directory);

	if (!use) {
		list_remove("LD_LIBRARY_PATH", directory);
		list_remove("LD_PRELOAD", preload_name(path));
	} else if (access(path, R_OK) == 0) {
		list_add("LD_LIBRARY_PATH", directory, true);
		/* The user's own preloads, such as a tracer, stay in front. */
		list_add("LD_PRELOAD", preload_name(path), false);
	} else {
		lbv_run_fail(EXIT_FAILURE, "cannot read %s (%s): build or install again", path,
			     strerror(errno));
	}
	free(path);
	free(directory);
}

static void
print_export(const char *variable)
{
	const char *value = getenv(variable);

	if (value == NULL)
		return;
	printf("export %s='", variable);
	for (; *value != '\0'; value++) {
		if (*value == '\'')
			fputs("'\\''", stdout);
		else
			putchar(*value);
	}
	puts("'");
}

void
lbv_run_environment_set(const struct lbv_run_layout *layout,
			const struct lbv_run_settings *settings, bool print)
{
	static const char *const variables[] = {
		"LBVERBS_SOCKET",  "LBVERBS_EXPLAIN", "LBVERBS_MAP_MEMORY", "LBVERBS_STAGING",
		"LD_LIBRARY_PATH", "LD_PRELOAD",      "ASAN_OPTIONS",	    LBV_STRICT_VARIABLE,
	};

	setenv("LBVERBS_SOCKET", settings->socket, 1);
	if (settings->explain)
		setenv("LBVERBS_EXPLAIN", "1", 1);
	if (settings->map_memory)
		setenv("LBVERBS_MAP_MEMORY", "1", 1);
	if (settings->strict_run != 0) {
		char run[sizeof("18446744073709551615")];

		snprintf(run, sizeof(run), "%" PRIu64, settings->strict_run);
		setenv(LBV_STRICT_VARIABLE, run, 1);
	}
	if (settings->no_staging || settings->strict_run != 0)
		setenv("LBVERBS_STAGING", "0", 1);
	use_preload(layout, true);
	/* AddressSanitizer refuses to start if it is not the first library. */
	list_add("ASAN_OPTIONS", "verify_asan_link_order=0", false);
	if (settings->wants_crashes)
		list_add("ASAN_OPTIONS", "abort_on_error=1", true);

	for (size_t i = 0; print && i < sizeof(variables) / sizeof(variables[0]); i++)
		print_export(variables[i]);
}

void
lbv_run_environment_clear(const struct lbv_run_layout *layout)
{
	use_preload(layout, false);
}
