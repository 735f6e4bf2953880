/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The input is a list for --faults, --link or --dcqcn. Each reader takes it, with values that its
 * user can rely on, or refuses it in one printable line.
 */

#include "fuzz.h"

#include <ctype.h>

#include <path/wire/dcqcn.h>
#include <switch/args.h>

static void
do_nothing(void)
{
}

static bool
is_taken(int ret, const char *error)
{
	if (ret == 0)
		return true;
	assert_int_equal(ret, -EINVAL);
	assert_in_range(strlen(error), 1, LBV_SWITCH_ERROR_SIZE - 2);
	for (; *error != '\0'; error++)
		assert_true(isprint((unsigned char)*error));
	return false;
}

static void
run_flow(const struct lbv_dcqcn_config *config)
{
	struct lbv_dcqcn flow = {0};

	for (uint64_t now_ns = 1; now_ns < UINT64_C(1) << 50; now_ns *= 8) {
		lbv_dcqcn_take_cnp(&flow, config, now_ns);
		assert_true(flow.rate >= (double)config->min_rate &&
			    flow.rate <= (double)config->line_rate);
		if (lbv_dcqcn_room(&flow, config, 2 * now_ns, 4200) != 0)
			lbv_dcqcn_sent(&flow, config, 4200);
	}
}

static void
run(struct input *input)
{
	char *text = strndup((const char *)input->data, input->size);
	char error[LBV_SWITCH_ERROR_SIZE];
	struct lbv_dcqcn_config dcqcn;
	struct lbv_switch_link link;
	struct lbv_switch_args args;

	assert_non_null(text);
	if (is_taken(lbv_switch_parse_devargs(text, &args, error, sizeof(error)), error))
		assert_true(lbv_switch_faults_are_valid(&args.faults));
	if (is_taken(lbv_switch_parse_link(text, &link, error, sizeof(error)), error)) {
		assert_true(link.rate != 0 && link.ecn < link.queue && link.queue < UINT32_MAX);
		assert_in_range(link.ecn_max, link.ecn, link.queue);
		assert_true(link.ecn_pmax >= 0 && link.ecn_pmax <= 1);
	}
	if (is_taken(
		    lbv_dcqcn_parse(text, 0, &dcqcn, (struct lbv_list_error){error, sizeof(error)}),
		    error))
		run_flow(&dcqcn);
	free(text);
}

const struct target list_target = {"list", do_nothing, run, do_nothing};
