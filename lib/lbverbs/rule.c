/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/verbs.h>

#include <rte_string_fns.h>

#include <abi/names.h>
#include <switch/list.h>

#include "error_log.h"
#include "lbv_inject.h"
#include "rule.h"

#define MAX_QP_NUM 0xffffff
#define NOT_GIVEN UINT64_MAX
#define SPACES " \t\r\n"

/* A rule's fields as the list has them. A word that is not given is empty. */
struct fields {
	char verb[LBV_RULE_NAME_SIZE];
	char wr[LBV_RULE_NAME_SIZE];
	char error[LBV_RULE_NAME_SIZE];
	char status[LBV_RULE_NAME_SIZE];
	struct lbv_rule rule;
};

/* clang-format off */
#define WORD(name, field, expected) \
	{name, offsetof(struct fields, field), LBV_LIST_WORD, expected, 1, LBV_RULE_NAME_SIZE - 1}
#define NUMBER(name, field, expected, min, max) \
	{name, offsetof(struct fields, rule.field), LBV_LIST_NUMBER, expected, min, max}

static const struct lbv_list_key keys[] = {
	WORD("verb", verb, "a call, such as ibv_reg_mr"),
	WORD("errno", error, "a name such as ENOMEM, or its number"),
	WORD("wr", wr, "write, read, send, atomic, recv or any"),
	WORD("status", status, "a name such as RETRY_EXC_ERR, or its number"),
	NUMBER("nth", nth, "a whole number from 1", 1, UINT64_MAX),
	NUMBER("every", every, "a whole number from 1", 1, UINT64_MAX),
	{"prob", offsetof(struct fields, rule.probability), LBV_LIST_PROBABILITY,
	 "a probability from 0 to 1, such as 0.01"},
	NUMBER("seed", seed, "a whole number", 0, NOT_GIVEN - 1),
	WORD("device", rule.device, "a device's name, such as lbv1"),
	NUMBER("qp", qp_num, "a QP's number", 2, MAX_QP_NUM),
};
/* clang-format on */

/* The names and aliases of calls. */
static const struct {
	const char *name;
	enum lbv_call call;
} calls[] = {
#define ALIAS(name, call) {#name, LBV_CALL_##call},
#define CALL(name) ALIAS(name, name)
	LBV_SET_UP_CALLS(CALL) LBV_OTHER_CALLS(CALL) LBV_CALL_ALIASES(ALIAS)};

static int
read_verb(char *word, struct lbv_rule *rule, struct lbv_list_error error)
{
	char *parentheses = strstr(word, "()");

	if (parentheses != NULL && parentheses[2] == '\0')
		*parentheses = '\0';
	for (size_t i = 0; i < RTE_DIM(calls); i++) {
		rule->target = calls[i].call;
		if (strcasecmp(word, calls[i].name) == 0)
			return 0;
	}
	return lbv_list_refuse(error,
			       "verb takes an ibv_* or rdma_* call that can fail, such as "
			       "ibv_reg_mr or rdma_connect, not '%s'",
			       word);
}

static int
read_wr(const char *word, struct lbv_rule *rule, struct lbv_list_error error)
{
	/* In the order of enum lbv_rule_target. */
	static const char *const kinds[] = {"write", "read", "send", "atomic", "recv", "any"};

	for (size_t i = 0; i < RTE_DIM(kinds); i++) {
		rule->target = LBV_TARGET_WRITE + i;
		if (strcasecmp(word, kinds[i]) == 0)
			return 0;
	}
	return lbv_list_refuse(error, "wr takes write, read, send, atomic, recv or any, not '%s'",
			       word);
}

static bool
stands_for(const char *word, unsigned int number, const char *name)
{
	char digits[sizeof("4294967295")];

	snprintf(digits, sizeof(digits), "%u", number);
	return name != NULL && (strcasecmp(word, name) == 0 || strcmp(word, digits) == 0);
}

static int
read_errno(const char *word, struct lbv_rule *rule, struct lbv_list_error error)
{
	if (strcasecmp(word, "ENOTSUP") == 0)
		word = "EOPNOTSUPP";
	else if (strcasecmp(word, "EWOULDBLOCK") == 0)
		word = "EAGAIN";
	for (rule->outcome = 1; rule->outcome <= EHWPOISON; rule->outcome++)
		if (stands_for(word, rule->outcome, strerrorname_np((int)rule->outcome)))
			return 0;
	return lbv_list_refuse(
		error, "errno takes a name such as ENOMEM or EINVAL, or its number, not '%s'",
		word);
}

static int
read_status(const char *word, struct lbv_rule *rule, struct lbv_list_error error)
{
	const size_t prefix = strlen("IBV_WC_");
	const char *name = strncasecmp(word, "IBV_WC_", prefix) == 0 ? word + prefix : word;

	for (rule->outcome = 1; rule->outcome <= IBV_WC_TM_RNDV_INCOMPLETE; rule->outcome++)
		if (stands_for(name, rule->outcome, lbv_wc_status_name(rule->outcome)))
			return 0;
	return lbv_list_refuse(error,
			       "status takes a failure of enum ibv_wc_status, such as "
			       "RETRY_EXC_ERR, REM_ACCESS_ERR or LOC_PROT_ERR, not '%s'",
			       word);
}

/* What is wrong with the choice of fields, or NULL. */
static const char *
objection_to(const struct fields *given)
{
	const struct lbv_rule *rule = &given->rule;
	const bool is_verb = given->verb[0] != '\0', is_random = rule->probability >= 0;

	if (is_verb == (given->wr[0] != '\0'))
		return "give either verb=CALL or wr=KIND, as in verb=ibv_reg_mr,nth=3,errno=ENOMEM";
	if ((is_verb ? given->status : given->error)[0] != '\0')
		return "errno goes with verb, and status with wr";
	if ((rule->nth != 0) + (rule->every != 0) + is_random > 1)
		return "give only one of nth, every and prob";
	if (rule->seed != NOT_GIVEN && !is_random)
		return "seed goes with prob";
	return NULL;
}

static int
parse_rule(const char *text, struct lbv_rule *rule, struct lbv_list_error error)
{
	struct fields given = {.rule = {.probability = -1, .seed = NOT_GIVEN}};
	int ret = lbv_list_parse(text, keys, RTE_DIM(keys), &given, error);

	if (ret < 0)
		return ret;
	if (objection_to(&given) != NULL)
		return lbv_list_refuse(error, "%s", objection_to(&given));
	*rule = given.rule;
	if (rule->nth == 0 && rule->every == 0 && rule->probability < 0)
		rule->every = 1;
	rule->probability = RTE_MAX(rule->probability, 0.0);
	if (rule->seed == NOT_GIVEN)
		rule->seed = 0;
	for (size_t i = 0; text[i] != '\0'; i++)
		rule->text[i] = isprint((unsigned char)text[i]) ? text[i] : ' ';
	if (given.verb[0] != '\0') {
		ret = read_verb(given.verb, rule, error);
		rule->outcome = ENOMEM;
		return ret == 0 && given.error[0] != '\0' ? read_errno(given.error, rule, error)
							  : ret;
	}
	ret = read_wr(given.wr, rule, error);
	rule->outcome =
		rule->target == LBV_TARGET_RECV ? IBV_WC_LOC_PROT_ERR : IBV_WC_RETRY_EXC_ERR;
	return ret == 0 && given.status[0] != '\0' ? read_status(given.status, rule, error) : ret;
}

int
lbv_rules_parse(const char *text, struct lbv_rule rules[LBV_MAX_RULES])
{
	char one[LBV_RULE_TEXT_SIZE], reason[LBV_SWITCH_ERROR_SIZE];
	int count = 0;

	text += strspn(text, SPACES ";");
	do {
		const size_t length = strcspn(text, ";");

		if (length >= sizeof(one))
			return lbv_fail(EINVAL, "keep a rule within %zu characters",
					sizeof(one) - 1);
		if (count == LBV_MAX_RULES)
			return lbv_fail(ENOSPC, "give at most %d rules", LBV_MAX_RULES);
		rte_strlcpy(one, text, length + 1);
		if (parse_rule(one, &rules[count++],
			       (struct lbv_list_error){reason, sizeof(reason)}) < 0)
			return lbv_fail(EINVAL, "%s", reason);
		text += length + strspn(text + length, SPACES ";");
	} while (*text != '\0');
	return count;
}

int
lbv_inject_check(const char *text)
{
	struct lbv_rule rules[LBV_MAX_RULES];
	int ret = lbv_rules_parse(text, rules);

	return RTE_MIN(ret, 0);
}
