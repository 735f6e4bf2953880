/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The input is one value. No reader minds the white space around it, or gives what is no number. */

#include "fuzz.h"

#include <math.h>

#include <value/value.h>

static int (*const whole_readers[])(const char *text, uint64_t *number) = {
	lbv_value_number, lbv_value_size, lbv_value_bit_rate, lbv_value_microseconds};
static int (*const real_readers[])(const char *text, double *real) = {
	lbv_value_frequency, lbv_value_seconds, lbv_value_probability};

static void
do_nothing(void)
{
}

static void
run(struct input *input)
{
	char *text = strndup((const char *)input->data, input->size), *copy = strdup(text);
	const char *trimmed = lbv_value_trim(copy);
	union lbv_value first, second;

	assert_true(lbv_value_is(text, trimmed));
	for (size_t i = 0; i < RTE_DIM(whole_readers); i++) {
		const int ret = whole_readers[i](text, &first.number);

		assert_int_equal(whole_readers[i](trimmed, &second.number), ret);
		assert_true(ret == -EINVAL || first.number == second.number);
	}
	for (size_t i = 0; i < RTE_DIM(real_readers); i++) {
		const int ret = real_readers[i](text, &first.real);

		assert_int_equal(real_readers[i](trimmed, &second.real), ret);
		assert_true(ret == -EINVAL ||
			    (first.real == second.real && first.real >= 0 && isfinite(first.real)));
	}
	free(copy);
	free(text);
}

const struct target value_target = {"value", do_nothing, run, do_nothing};
