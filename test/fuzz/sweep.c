/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * Each line of the input is an option's value: that of --size, --faults or --link after a first
 * letter Z, F or L, and otherwise that of --sweep. All is refused in printable lines, or gives
 * points whose values read back as they are shown.
 */

#include "fuzz.h"

#include <stdio.h>

/* The program has its own. */
#undef KIB
#undef MIB
#undef GIB

#include <args.h>
#include <sweep.h>

#define MAX_OPTIONS 8
#define POINTS_TO_VISIT 64

static void
do_nothing(void)
{
}

static char *
as_option(const char *line)
{
	const char *name = line[0] == 'Z'   ? "size"
			   : line[0] == 'F' ? "faults"
			   : line[0] == 'L' ? "link"
					    : NULL;
	char *option;

	assert_true(asprintf(&option, "--%s=%s", name ?: "sweep", line + (name != NULL)) > 0);
	return option;
}

static void
check_point(const struct settings *point)
{
	assert_true(point->faults == NULL || lbv_wire_check_faults(point->faults) == 0);
	assert_int_equal(lbv_wire_check_congestion(point->link, NULL), 0);
	SWEEP_FOREACH_AXIS(axis, point) {
		const struct text shown = sweep_format(point, axis);
		union lbv_value value;

		assert_in_range(sweep_position(point, axis), 0, axis->count - 1);
		assert_int_equal(axis->key != NULL ? lbv_list_read(axis->key, shown.s, &value)
						   : option_read(axis->option, shown.s, &value),
				 0);
		json_decref(sweep_describe(point, axis));
	}
}

static void
run(struct input *input)
{
	char *text = strndup((const char *)input->data, input->size), *rest = text, *said;
	char program[] = "dpdk-lbverbs", bench[] = "--bench=write";
	char *argv[2 + MAX_OPTIONS + 1] = {program, bench};
	struct eal_args eal = {0};
	struct settings settings;
	struct sweep_point point;
	int argc = 2, ret;
	size_t length;
	FILE *standard = stderr;

	while (argc < 2 + MAX_OPTIONS && rest != NULL && *rest != '\0')
		argv[argc++] = as_option(strsep(&rest, "\n"));
	stderr = open_memstream(&said, &length);
	ret = args_parse(argc, argv, &settings, &eal);
	fclose(stderr);
	stderr = standard;
	assert_true(ret == 0 || length > 1);
	for (size_t i = 0; i < length; i++)
		assert_true((uint8_t)said[i] >= ' ' || said[i] == '\n');
	assert_false(ret == 0 && sweep_point_at(&settings, SWEEP_MAX_ROWS, &point));
	for (int i = 0; ret == 0 && i < POINTS_TO_VISIT && sweep_point_at(&settings, i, &point);
	     i++)
		check_point(&point.settings);
	args_free(&settings, &eal);
	while (argc > 2)
		free(argv[--argc]);
	free(said);
	free(text);
}

const struct target sweep_target = {"sweep", do_nothing, run, do_nothing};
