/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <rte_bitops.h>
#include <rte_string_fns.h>

#include <value/value.h>

#include "list.h"

/* How much of the user's text a message repeats, so that the advice after it always fits. */
#define QUOTED "'%.32s'"

struct parser {
	const struct lbv_list_key *keys;
	size_t nb_keys;
	void *values;
	uint32_t seen; /* A bit for each key. */
	struct lbv_list_error error;
};

int
lbv_list_read(const struct lbv_list_key *key, const char *text, void *field)
{
	uint64_t *number = field;
	int ret = -EINVAL;

	switch (key->type) {
	case LBV_LIST_SWITCH:
		return lbv_value_switch(text, field);
	case LBV_LIST_PROBABILITY:
		return lbv_value_probability(text, field);
	case LBV_LIST_WORD:
		return rte_strscpy(field, text, key->max + 1) >= (ssize_t)key->min ? 0 : -EINVAL;
	case LBV_LIST_NUMBER:
		ret = lbv_value_number(text, number);
		break;
	case LBV_LIST_MICROSECONDS:
		ret = lbv_value_microseconds(text, number);
		break;
	case LBV_LIST_SIZE:
		ret = lbv_value_size(text, number);
		break;
	case LBV_LIST_RATE:
		ret = lbv_value_bit_rate(text, number);
		break;
	}
	return ret == 0 && *number >= key->min && *number <= key->max ? 0 : -EINVAL;
}

int
lbv_list_refuse(struct lbv_list_error error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(error.text, error.size, format, args);
	va_end(args);
	for (char *c = error.text; error.size != 0 && *c != '\0'; c++)
		if (!isprint((unsigned char)*c))
			*c = '?';
	return -EINVAL;
}

static int
refuse_name(const struct parser *parser, const char *name)
{
	char names[LBV_SWITCH_ERROR_SIZE] = "";

	for (size_t i = 0; i < parser->nb_keys; i++) {
		if (i != 0)
			strlcat(names, i + 1 < parser->nb_keys ? ", " : " or ", sizeof(names));
		strlcat(names, parser->keys[i].name, sizeof(names));
	}
	if (isdigit((unsigned char)name[0]))
		return lbv_list_refuse(parser->error,
				       "a comma ends a value before " QUOTED
				       ": write numbers as 0.01 or 65536",
				       name);
	return lbv_list_refuse(parser->error, "unknown name " QUOTED ": use %s", name, names);
}

static int
parse_pair(struct parser *parser, const char *name, const char *value)
{
	for (size_t i = 0; i < parser->nb_keys; i++) {
		const struct lbv_list_key *key = &parser->keys[i];

		if (!lbv_value_is(name, key->name))
			continue;
		if ((parser->seen & RTE_BIT32(i)) != 0)
			return lbv_list_refuse(parser->error, "%s is given twice: keep one",
					       key->name);
		parser->seen |= RTE_BIT32(i);
		if (lbv_list_read(key, value, RTE_PTR_ADD(parser->values, key->offset)) == 0)
			return 0;
		return lbv_list_refuse(parser->error, "%s takes %s, not " QUOTED, key->name,
				       key->expected, value);
	}
	return refuse_name(parser, name);
}

/* Not rte_kvargs, which reads "drop=seed=7" as "seed=7" and does not say what it dislikes. */
int
lbv_list_parse(const char *text, const struct lbv_list_key *keys, size_t nb_keys, void *values,
	       struct lbv_list_error error)
{
	struct parser parser = {keys, nb_keys, values, .error = error};
	char list[LBV_LIST_MAX_LENGTH + 1];
	char *rest = list;
	int ret = 0;

	if (rte_strscpy(list, text, sizeof(list)) < 0)
		return lbv_list_refuse(error, "the list is too long: keep it within %d characters",
				       LBV_LIST_MAX_LENGTH);
	while (rest != NULL && ret == 0) {
		char *value = strsep(&rest, ",");
		const char *name = lbv_value_trim(strsep(&value, "="));

		if (*name != '\0' || value != NULL)
			ret = parse_pair(&parser, name, value != NULL ? lbv_value_trim(value) : "");
	}
	return ret;
}
