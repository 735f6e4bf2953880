/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "describe.h"
#include "log.h"
#include "option.h"
#include "text.h"

union value {
	bool on;
	char *string;
	uint64_t number;
	double real;
	struct list list;
};

const struct app_option *
option_find(const char *name, size_t length)
{
	for (const struct app_option *option = app_options; option->name != NULL; option++)
		if (strlen(option->name) == length && strncmp(option->name, name, length) == 0)
			return option;
	return NULL;
}

static int
check_range(const struct app_option *option, double value)
{
	return value >= option->min && value <= option->max ? 0 : -EINVAL;
}

/* A number, a size or a word, alone or from a list. */
static int
parse_item(const struct app_option *option, const char *text, uint64_t *value)
{
	int ret;

	if (option->words != NULL) {
		for (*value = 0; option->words[*value] != NULL; ++*value)
			if (strcasecmp(option->words[*value], text) == 0)
				return 0;
		return -EINVAL;
	}
	if (option->type == OPTION_NUMBER && option->min > 0 && strcasecmp(text, "auto") == 0) {
		*value = 0;
		return 0;
	}
	ret = option->type == OPTION_NUMBER ? text_to_number(text, value)
					    : text_to_size(text, value);
	return ret < 0 ? ret : check_range(option, (double)*value);
}

static int
parse_list(const struct app_option *option, const char *text, struct list *list)
{
	char *copy, *rest, *item;
	int ret = 0;

	list->count = 0;
	if (option->words != NULL && strcasecmp(text, "all") == 0) {
		for (; option->words[list->count] != NULL; list->count++)
			list->values[list->count] = list->count;
		return 0;
	}
	copy = strdup(text);
	if (copy == NULL)
		return -ENOMEM;
	for (rest = copy; ret == 0 && (item = strsep(&rest, ",")) != NULL;)
		ret = list->count == LIST_MAX
			      ? -EINVAL
			      : parse_item(option, text_trim(item), &list->values[list->count++]);
	free(copy);
	return ret;
}

/* Returns how many bytes of the value make the field, or a negative errno. */
static int
parse(const struct app_option *option, const char *text, union value *value)
{
	switch (option->type) {
	case OPTION_SWITCH:
		return text_to_switch(text, &value->on) ?: (int)sizeof(value->on);
	case OPTION_STRING:
		value->string = text[0] == '\0' ? NULL : strdup(text);
		return value->string == NULL ? -EINVAL : (int)sizeof(value->string);
	case OPTION_REAL:
		if (text_to_real(text, &value->real) < 0)
			return -EINVAL;
		return check_range(option, value->real) ?: (int)sizeof(value->real);
	case OPTION_SIZES:
	case OPTION_WORDS:
		return parse_list(option, text, &value->list) ?: (int)sizeof(value->list);
	default:
		return parse_item(option, text, &value->number) ?: (int)sizeof(value->number);
	}
}

static void
say_allowed(const struct app_option *option, char *text, size_t size)
{
	switch (option->type) {
	case OPTION_SWITCH:
		snprintf(text, size, "on or off");
		break;
	case OPTION_STRING:
		snprintf(text, size, "%s", option->argument);
		break;
	case OPTION_NUMBER:
	case OPTION_REAL:
		snprintf(text, size, "a %snumber from %.10g to %.10g",
			 option->type == OPTION_NUMBER ? "whole " : "", option->min, option->max);
		break;
	case OPTION_SIZE:
		snprintf(text, size, "a size up to %s, such as 512M",
			 text_from_size((uint64_t)option->max).s);
		break;
	case OPTION_SIZES:
		snprintf(text, size, "at most %d sizes up to %s, such as 64,4k,1M", LIST_MAX,
			 text_from_size((uint64_t)option->max).s);
		break;
	case OPTION_WORD:
	case OPTION_WORDS:
		snprintf(text, size, option->type == OPTION_WORD ? "one of" : "all, or a list of");
		for (unsigned int i = 0; option->words[i] != NULL; i++)
			text_append(text, size, i == 0 ? " " : ", ", "%s", option->words[i]);
		break;
	}
}

void
option_release(const struct app_option *option, struct settings *settings)
{
	char **string = RTE_PTR_ADD(settings, option->offset);

	if (option->type == OPTION_STRING) {
		free(*string);
		*string = NULL;
	}
}

/* The command line is read twice, so what is there already is not added again. */
static int
join(char **list, const char *text)
{
	const size_t length = strlen(text);
	char *joined;

	for (const char *at = *list; (at = strstr(at, text)) != NULL; at++)
		if ((at == *list || at[-1] == ';') && (at[length] == ';' || at[length] == '\0'))
			return 0;
	if (asprintf(&joined, "%s;%s", *list, text) < 0)
		return log_error(ENOMEM, "out of memory");
	free(*list);
	*list = joined;
	return 0;
}

int
option_set(const struct app_option *option, const char *text, struct settings *settings)
{
	union value value;
	char allowed[160];
	const char *objection = option->objection != NULL ? option->objection(text) : NULL;
	int size;

	if (objection != NULL)
		return log_error(EINVAL, "%s cannot be '%.200s'; %s", option->name, text,
				 objection);
	if (option->repeats && *(char **)RTE_PTR_ADD(settings, option->offset) != NULL)
		return join(RTE_PTR_ADD(settings, option->offset), text);
	size = parse(option, text, &value);
	if (size < 0) {
		say_allowed(option, allowed, sizeof(allowed));
		return log_error(EINVAL, "%s cannot be '%.200s'; give %s", option->name, text,
				 allowed);
	}
	option_release(option, settings);
	memcpy(RTE_PTR_ADD(settings, option->offset), &value, size);
	return 0;
}

static json_t *
get_item(const struct app_option *option, uint64_t value)
{
	return option->words != NULL ? json_string(option->words[value]) : describe_number(value);
}

json_t *
option_get(const struct app_option *option, const struct settings *settings)
{
	const void *field = RTE_PTR_ADD(settings, option->offset);
	const struct list *list = field;
	json_t *array;

	switch (option->type) {
	case OPTION_SWITCH:
		return json_boolean(*(const bool *)field);
	case OPTION_STRING:
		return describe_string(*(char *const *)field);
	case OPTION_REAL:
		return *(const double *)field < 0 ? json_null() : json_real(*(const double *)field);
	case OPTION_SIZES:
	case OPTION_WORDS:
		array = json_array();
		for (unsigned int i = 0; i < list->count; i++)
			json_array_append_new(array, get_item(option, list->values[i]));
		return array;
	default:
		if (*(const uint64_t *)field == SETTING_AUTO)
			return json_null();
		if (*(const uint64_t *)field == 0 && (option->min > 0 || option->words != NULL))
			return json_null();
		return get_item(option, *(const uint64_t *)field);
	}
}
