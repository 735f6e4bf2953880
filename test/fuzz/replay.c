/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Runs each fuzz target on the files in its folder of a corpus. */

#include "fuzz.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>

static const char *corpus;

static void
replay_file(const struct target *target, const char *path)
{
	static uint8_t data[65536];
	FILE *file = fopen(path, "re");
	struct input input = {data};

	assert_non_null(file);
	input.size = fread(data, 1, sizeof(data), file);
	fclose(file);
	print_message("%s\n", path);
	target->run(&input);
}

static void
replay(void **state)
{
	const struct target *target = *state;
	char pattern[PATH_MAX];
	glob_t files;

	snprintf(pattern, sizeof(pattern), "%s/%s/*", corpus, target->name);
	assert_int_equal(glob(pattern, 0, NULL, &files), 0);
	target->start();
	for (size_t i = 0; i < files.gl_pathc; i++)
		replay_file(target, files.gl_pathv[i]);
	target->finish();
	globfree(&files);
}

int
main(int argc, char **argv)
{
	int failed = 0;

	if (argc != 2) {
		fprintf(stderr, "usage: %s CORPUS\n", argv[0]);
		return 2;
	}
	corpus = argv[1];
	test_eal_start();
	for (size_t i = 0; targets[i] != NULL; i++) {
		const struct CMUnitTest tests[] = {
			{targets[i]->name, replay, .initial_state = (void *)(uintptr_t)targets[i]}};

		failed += cmocka_run_group_tests(tests, NULL, NULL);
	}
	test_eal_stop();
	return failed != 0;
}
