/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The input is a profile for dpdk-lbverbs. It is either taken, or refused in one printable line. */

#include "fuzz.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <args.h>

static int profile;

static void
start(void)
{
	profile = memfd_create("profile", MFD_CLOEXEC);
	assert_true(profile >= 0);
}

static void
finish(void)
{
	close(profile);
}

/* Only the stream is diverted: a sanitizer's report still reaches the descriptor. */
static int
parse(char **said, size_t *length)
{
	char program[] = "dpdk-lbverbs", dashes[] = "--", option[64];
	char *argv[] = {program, dashes, option, NULL};
	struct eal_args eal = {0};
	struct settings settings;
	FILE *standard = stderr;
	int ret;

	snprintf(option, sizeof(option), "--config=/proc/self/fd/%d", profile);
	stderr = open_memstream(said, length);
	ret = args_parse(RTE_DIM(argv) - 1, argv, &settings, &eal);
	args_free(&settings, &eal);
	fclose(stderr);
	stderr = standard;
	return ret;
}

static void
run(struct input *input)
{
	size_t length;
	char *said;

	assert_int_equal(ftruncate(profile, 0), 0);
	assert_int_equal(pwrite(profile, input->data, input->size, 0), input->size);
	if (parse(&said, &length) == 0) {
		for (const char *line = said; *line != '\0'; line = strchr(line, '\n') + 1)
			assert_non_null(memmem(line, strcspn(line, "\n"), ": warning: ", 11));
	} else {
		assert_true(length > 1 && said[length - 1] == '\n');
		for (size_t i = 0; i < length - 1; i++)
			assert_true((uint8_t)said[i] >= ' ');
	}
	free(said);
}

const struct target profile_target = {"profile", start, run, finish};
