/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_bitops.h>
#include <rte_string_fns.h>

#include "list.h"

/* How much of the user's text a message repeats, so that the advice after it always fits. */
#define QUOTED "'%.32s'"

#define MAX_LIST_LENGTH 511
#define NO_BREAK_SPACE "\xc2\xa0"

struct parser {
	const struct lbv_list_key *keys;
	size_t nb_keys;
	void *values;
	uint32_t seen; /* A bit for each key. */
	struct lbv_list_error error;
};

/* The index of a word in a list that ends with NULL, or -1. */
static int
find_word(const char *text, const char *const *words)
{
	for (int i = 0; words[i] != NULL; i++)
		if (strcasecmp(text, words[i]) == 0)
			return i;
	return -1;
}

static bool
read_switch(const char *text, bool *on)
{
	static const char *const words[] = {"off",  "on", "no", "yes", "false",
					    "true", "0",  "1",	NULL};
	int index = find_word(text, words);

	*on = index % 2 == 1;
	return index >= 0;
}

static bool
read_probability(const char *text, double *value)
{
	char *end;

	*value = strtod(text, &end);
	if (end == text)
		return false;
	end += strspn(end, " ");
	if (*end == '%') {
		*value /= 100;
		end++;
	} else if (*end == '/') {
		double divisor = strtod(end + 1, &end);

		*value = divisor > 0 ? *value / divisor : -1;
	}
	return *end == '\0' && *value >= 0 && *value <= 1;
}

static bool
read_number(const char *text, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);
	return isdigit((unsigned char)*text) && *end == '\0' && errno == 0;
}

/* Read a number and its k, m or g, each @p step times the last. Returns what follows, or NULL. */
static const char *
read_scaled(const char *text, double step, uint64_t *value)
{
	static const char prefixes[] = "kmg";
	const char *prefix;
	double number;
	char *end;

	if (!isdigit((unsigned char)text[text[0] == '.']))
		return NULL;
	number = strtod(text, &end);
	end += strspn(end, " ");
	prefix = *end != '\0' ? strchr(prefixes, tolower((unsigned char)*end)) : NULL;
	for (const char *p = prefixes; prefix != NULL && p <= prefix; p++)
		number *= step;
	if (number >= 0x1p63)
		return NULL;
	*value = (uint64_t)(number + 0.5);
	return end + (prefix != NULL);
}

static bool
read_size(const char *text, uint64_t *value)
{
	static const char *const units[] = {"", "B", "iB", NULL};
	const char *unit = read_scaled(text, 1024, value);

	return unit != NULL && find_word(unit, units) >= 0;
}

/* A capital B stands for bytes, so it is refused rather than read as bits. */
static bool
read_rate(const char *text, uint64_t *value)
{
	static const char *const units[] = {"", "b", "b/s", "bps", "bit", "bit/s", NULL};
	const char *unit = read_scaled(text, 1000, value);

	return unit != NULL && unit[0] != 'B' && find_word(unit, units) >= 0;
}

static bool
read_value(const struct lbv_list_key *key, const char *text, void *field)
{
	uint64_t *number = field;
	bool good = false;

	switch (key->type) {
	case LBV_LIST_SWITCH:
		return read_switch(text, field);
	case LBV_LIST_PROBABILITY:
		return read_probability(text, field);
	case LBV_LIST_WORD:
		return rte_strscpy(field, text, key->max + 1) >= (ssize_t)key->min;
	case LBV_LIST_NUMBER:
		good = read_number(text, number);
		break;
	case LBV_LIST_SIZE:
		good = read_size(text, number);
		break;
	case LBV_LIST_RATE:
		good = read_rate(text, number);
		break;
	}
	return good && *number >= key->min && *number <= key->max;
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
	return lbv_list_refuse(parser->error, "unknown name " QUOTED ": use %s", name, names);
}

static int
parse_pair(struct parser *parser, const char *name, const char *value)
{
	for (size_t i = 0; i < parser->nb_keys; i++) {
		const struct lbv_list_key *key = &parser->keys[i];

		if (strcasecmp(name, key->name) != 0)
			continue;
		if ((parser->seen & RTE_BIT32(i)) != 0)
			return lbv_list_refuse(parser->error, "%s is given twice: keep one",
					       key->name);
		parser->seen |= RTE_BIT32(i);
		if (read_value(key, value, RTE_PTR_ADD(parser->values, key->offset)))
			return 0;
		return lbv_list_refuse(parser->error, "%s takes %s, not " QUOTED, key->name,
				       key->expected, value);
	}
	return refuse_name(parser, name);
}

static char *
trim(char *text)
{
	size_t length = strlen(text);

	while (length > 0 && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/* Not rte_kvargs, which reads "drop=seed=7" as "seed=7" and does not say what it dislikes. */
int
lbv_list_parse(const char *text, const struct lbv_list_key *keys, size_t nb_keys, void *values,
	       struct lbv_list_error error)
{
	struct parser parser = {keys, nb_keys, values, .error = error};
	char list[MAX_LIST_LENGTH + 1];
	char *rest = list;
	int ret = 0;

	if (rte_strscpy(list, text, sizeof(list)) < 0)
		return lbv_list_refuse(error, "the list is too long: keep it within %d characters",
				       MAX_LIST_LENGTH);
	for (char *space = list; (space = strstr(space, NO_BREAK_SPACE)) != NULL;)
		memset(space, ' ', strlen(NO_BREAK_SPACE));
	while (rest != NULL && ret == 0) {
		char *value = strsep(&rest, ",");
		const char *name = trim(strsep(&value, "="));

		if (*name != '\0' || value != NULL)
			ret = parse_pair(&parser, name, value != NULL ? trim(value) : "");
	}
	return ret;
}
