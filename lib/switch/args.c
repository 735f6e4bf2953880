/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>
#include <rte_string_fns.h>

#include "args.h"

/* How much of the user's text a message repeats, so that the advice after it always fits. */
#define QUOTED "'%.32s'"

#define MAX_LIST_LENGTH 511
#define FAULT_NAMES "drop, dup, reorder, corrupt, delay_us"

static bool
is_probability(double value)
{
	return value >= 0 && value <= 1;
}

static bool
read_probability(const char *text, void *field)
{
	double *value = field;
	char *end;

	*value = strtod(text, &end);
	return end != text && *end == '\0' && is_probability(*value);
}

static bool
read_number(const char *text, void *field)
{
	uint64_t *value = field;
	char *end;

	errno = 0;
	*value = strtoull(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);
	return isdigit((unsigned char)*text) && *end == '\0' && errno == 0;
}

static bool
read_delay(const char *text, void *field)
{
	return read_number(text, field) && *(uint64_t *)field <= LBV_SWITCH_MAX_DELAY_US;
}

static bool
read_switch(const char *text, void *field)
{
	bool *value = field;

	*value = strcmp(text, "1") == 0;
	return *value || strcmp(text, "0") == 0;
}

#define FIELD(name) offsetof(struct lbv_switch_args, name)
#define PROBABILITY read_probability, "a probability from 0 to 1, such as 0.01"

static const struct parameter {
	const char *key;
	size_t offset;
	bool (*read)(const char *text, void *field);
	const char *expected;
	bool devargs_only;
} parameters[] = {
	{"drop", FIELD(faults.drop), PROBABILITY},
	{"dup", FIELD(faults.duplicate), PROBABILITY},
	{"reorder", FIELD(faults.reorder), PROBABILITY},
	{"corrupt", FIELD(faults.corrupt), PROBABILITY},
	{"delay_us", FIELD(faults.delay_us), read_delay,
	 "whole microseconds from 0 to " RTE_STR(LBV_SWITCH_MAX_DELAY_US)},
	{"seed", FIELD(faults.seed), read_number, "a whole number from 0 to 2^64 - 1"},
	{"check_icrc", FIELD(check_icrc), read_switch, "0 or 1", true},
};

struct parser {
	struct lbv_switch_args args;
	bool devargs;
	bool seen[RTE_DIM(parameters)];
	char *error;
	size_t error_size;
};

/* The message is one printable line, whatever the user's text held. */
static __rte_format_printf(2, 3) int refuse(const struct parser *parser, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(parser->error, parser->error_size, format, args);
	va_end(args);
	for (char *c = parser->error; parser->error_size != 0 && *c != '\0'; c++)
		if (!isprint((unsigned char)*c))
			*c = '?';
	return -EINVAL;
}

static int
parse_pair(struct parser *parser, const char *key, const char *value)
{
	for (size_t i = 0; i < RTE_DIM(parameters); i++) {
		const struct parameter *parameter = &parameters[i];

		if (strcmp(key, parameter->key) != 0 ||
		    (parameter->devargs_only && !parser->devargs))
			continue;
		if (parser->seen[i])
			return refuse(parser, "%s is given twice: keep one", key);
		parser->seen[i] = true;
		if (parameter->read(value, RTE_PTR_ADD(&parser->args, parameter->offset)))
			return 0;
		return refuse(parser, "%s takes %s, not " QUOTED, key, parameter->expected, value);
	}
	return refuse(parser, "unknown name " QUOTED ": use %s", key,
		      parser->devargs ? FAULT_NAMES ", seed or check_icrc"
				      : FAULT_NAMES " or seed");
}

/* Not rte_kvargs, which reads "drop=seed=7" as "seed=7" and does not say what it dislikes. */
static int
parse_list(struct parser *parser, const char *text)
{
	char list[MAX_LIST_LENGTH + 1];
	char *rest = list;
	int ret = 0;

	if (rte_strscpy(list, text, sizeof(list)) < 0)
		return refuse(parser, "the list is too long: keep it within %d characters",
			      MAX_LIST_LENGTH);
	while (rest != NULL && ret == 0) {
		char *value = strsep(&rest, ",");
		const char *key = strsep(&value, "=");

		if (*key != '\0' || value != NULL)
			ret = parse_pair(parser, key, value != NULL ? value : "");
	}
	return ret;
}

int
lbv_switch_parse_faults(const char *spec, struct lbv_switch_faults *faults, char *error,
			size_t error_size)
{
	struct parser parser = {.error = error, .error_size = error_size};
	int ret = parse_list(&parser, spec);

	if (ret == 0)
		*faults = parser.args.faults;
	return ret;
}

int
lbv_switch_parse_devargs(const char *devargs, struct lbv_switch_args *args, char *error,
			 size_t error_size)
{
	struct parser parser = {
		{.check_icrc = true}, true, .error = error, .error_size = error_size};
	int ret = parse_list(&parser, devargs != NULL ? devargs : "");

	if (ret == 0)
		*args = parser.args;
	return ret;
}

bool
lbv_switch_faults_are_valid(const struct lbv_switch_faults *faults)
{
	return is_probability(faults->drop) && is_probability(faults->duplicate) &&
	       is_probability(faults->reorder) && is_probability(faults->corrupt) &&
	       faults->delay_us <= LBV_SWITCH_MAX_DELAY_US;
}
