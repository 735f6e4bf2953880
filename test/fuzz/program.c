/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The input is a program's file, in which lbverbs-run looks for a libibverbs of its own. */

#include "fuzz.h"

/* The reader is private, and needs a copy on the heap for a sanitizer to know its end. */
#include "../../usertools/run/program.c" /* NOLINT(bugprone-suspicious-include) */

static void
do_nothing(void)
{
}

static void
run(struct input *input)
{
	size_t size = MAX(input->size, sizeof(ElfW(Ehdr))), loaded_size;
	char *image = malloc(size);

	assert_non_null(image);
	take_bytes(input, image, size);
	read_segments(image, size, &loaded_size);
	assert_true(loaded_size <= size);
	if (image_has_own_verbs(image, size))
		assert_true(holds(image, size, "ibv"));
	free(image);
}

const struct target program_target = {"program", do_nothing, run, do_nothing};
