/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The input is rules for --fail. They are taken, and can be counted, or refused in one line. */

#include "fuzz.h"

#include <ctype.h>

#include <ipc/rule.h>
#include <rule.h>

static void
do_nothing(void)
{
}

static void
assert_printable(const char *text)
{
	assert_int_not_equal(*text, '\0');
	for (; *text != '\0'; text++)
		assert_true(isprint((unsigned char)*text));
}

static void
check_rule(const struct lbv_rule *rule)
{
	struct lbv_rule again[LBV_MAX_RULES];
	uint64_t seen = rule->nth + rule->every - 1;

	assert_printable(rule->text);
	assert_in_range(rule->target, 0, LBV_TARGET_ANY);
	assert_in_range(rule->outcome, 1,
			rule->target < LBV_NB_CALLS ? EHWPOISON : IBV_WC_TM_RNDV_INCOMPLETE);
	assert_true(rule->probability >= 0 && rule->probability <= 1);
	if (rule->nth + rule->every != 0)
		assert_true(lbv_rule_count(rule, rule->device, rule->qp_num, &seen));
	/* What is reported can be typed again. */
	if (rule->device[0] == '\0') {
		assert_int_equal(lbv_rules_parse(rule->text, again), 1);
		assert_memory_equal(again, rule, offsetof(struct lbv_rule, device));
	}
}

static void
run(struct input *input)
{
	char *text = strndup((const char *)input->data, input->size);
	struct lbv_rule rules[LBV_MAX_RULES];
	int count;

	assert_non_null(text);
	count = lbv_rules_parse(text, rules);
	assert_true(count > 0 || count == -EINVAL || count == -ENOSPC);
	if (count < 0)
		assert_printable(lbv_last_error());
	for (int i = 0; i < count; i++)
		check_rule(&rules[i]);
	free(text);
}

const struct target rule_target = {"rule", do_nothing, run, do_nothing};
