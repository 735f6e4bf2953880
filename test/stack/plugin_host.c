/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * plugin_host now|lazy PLUGIN [FUNCTION]: open a plugin with RTLD_DEEPBIND, and call a function
 * that is like main().
 */

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int
main(int argc, char **argv)
{
	int binding = strcmp(argv[1], "now") == 0 ? RTLD_NOW : RTLD_LAZY;
	void *plugin = dlopen(argv[2], binding | RTLD_DEEPBIND);
	const char *error = dlerror();

	if (error != NULL) {
		fprintf(stderr, "%s\n", error);
		return 1;
	}
	return argc > 3 ? ((int (*)(int, char **))dlsym(plugin, argv[3]))(1, argv) : 0;
}
