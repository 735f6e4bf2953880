/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* libFuzzer's entry points. It leaves alone the argument --target=NAME, which must come first. */

#include "fuzz.h"

#include <stdio.h>

#define TARGET_OPTION "--target="

int LLVMFuzzerInitialize(const int *argc, char **const *argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct target *target;

int
LLVMFuzzerInitialize(const int *argc, char **const *argv)
{
	const size_t prefix = strlen(TARGET_OPTION);
	const char *option = *argc > 1 ? (*argv)[1] : "";

	for (size_t i = 0; targets[i] != NULL && strncmp(option, TARGET_OPTION, prefix) == 0; i++)
		if (strcmp(&option[prefix], targets[i]->name) == 0)
			target = targets[i];
	if (target == NULL) {
		fprintf(stderr,
			"give " TARGET_OPTION "NAME first, with a name from test/fuzz/corpus\n");
		exit(2);
	}
	test_eal_start();
	target->start();
	atexit(target->finish);
	return 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	target->run(&(struct input){data, size});
	return 0;
}
