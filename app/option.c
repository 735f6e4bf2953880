/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rte_string_fns.h>

#include "log.h"
#include "sweep.h"

const struct app_option *
option_find(const char *name, size_t length)
{
	for (const struct app_option *option = app_options; option->name != NULL; option++)
		if (strlen(option->name) == length && strncmp(option->name, name, length) == 0)
			return option;
	return NULL;
}

struct text
option_field(const struct app_option *option, const struct lbv_list_key *key)
{
	struct text field;

	if (key != NULL && option_find(key->name, strlen(key->name)) != NULL)
		snprintf(field.s, sizeof(field.s), "%s_%s", option->name, key->name);
	else
		strlcpy(field.s, key != NULL ? key->name : option->name, sizeof(field.s));
	for (char *dash = field.s; (dash = strchr(dash, '-')) != NULL;)
		*dash = '_';
	return field;
}

void
option_warn_of_doubt(const char *name, const struct series_doubt *doubt)
{
	log_line("warning: %s in %s is ambiguous, and is read as several values; %s",
		 doubt->typed.s, name, doubt->advice);
}

static int
refuse(const struct app_option *option, const char *text, const char *advice)
{
	return log_error(EINVAL, "%s cannot be '%.200s'; %s", option->name, text, advice);
}

static int
refuse_value(const struct app_option *option, const char *text)
{
	char allowed[OPTION_ADVICE_SIZE], advice[2 * OPTION_ADVICE_SIZE];
	const bool is_number = option->words == NULL && option->type != OPTION_SWITCH;

	option_say_allowed(option, allowed);
	if (option->type == OPTION_SIZES)
		snprintf(advice, sizeof(advice),
			 "give at most %d sizes up to %s, such as 64,4k,1M or 64..4k", LIST_MAX,
			 text_from_size((uint64_t)option->max).s);
	else if (is_number && (strchr(text, ',') != NULL || strstr(text, "..") != NULL))
		snprintf(advice, sizeof(advice), "give %s, with no comma%s", allowed,
			 sweep_takes(option) ? "; --sweep runs a list" : "");
	else
		snprintf(advice, sizeof(advice), "give %s", allowed);
	return refuse(option, text, advice);
}

static int
read_item(const void *option, const char *text, union lbv_value *value)
{
	return option_read(option, text, value);
}

static bool
list_has(const struct list *list, uint64_t value)
{
	for (unsigned int i = 0; i < list->count; i++)
		if (list->values[i] == value)
			return true;
	return false;
}

static int
read_list(const struct app_option *option, const char *text, union lbv_value values[LIST_MAX])
{
	const struct series_reader reader = {option->words != NULL ? SERIES_WORDS : SERIES_WHOLE,
					     read_item, option};
	int count = 0;

	if (option->words == NULL || !lbv_value_is(text, "all"))
		return series_parse(text, &reader, values, LIST_MAX);
	for (; option->words[count] != NULL; count++)
		values[count].number = count;
	return count;
}

static int
set_list(const struct app_option *option, const char *text, struct list *field, bool adds)
{
	const struct list earlier = adds ? *field : (struct list){0};
	union lbv_value values[LIST_MAX];
	const int count = read_list(option, text, values);
	struct list list = earlier;
	struct series_doubt doubt;
	const bool doubtful = series_find_doubt(text, &doubt);

	if (count == -ERANGE)
		return refuse(option, text, doubtful ? doubt.advice : SERIES_RANGE_ADVICE);
	if (count < 0)
		return refuse_value(option, text);
	for (int i = 0; i < count; i++) {
		if (list_has(&earlier, values[i].number))
			continue;
		if (list.count == LIST_MAX)
			return refuse_value(option, text);
		list.values[list.count++] = values[i].number;
	}
	if (doubtful)
		option_warn_of_doubt(option->name, &doubt);
	list.is_all |= lbv_value_is(text, "all");
	*field = list;
	return 0;
}

static bool
has_rule(const char *rules, const char *rule)
{
	const size_t length = strlen(rule);

	for (const char *at = rules; (at = strstr(at, rule)) != NULL; at++)
		if ((at == rules || at[-1] == ';') && (at[length] == ';' || at[length] == '\0'))
			return true;
	return false;
}

/* Returns the new string, allocated; and says whether any of the earlier one is lost. */
static char *
join(const struct app_option *option, const char *earlier, const char *text, bool *replaced)
{
	const bool items = option->join == JOIN_ITEMS && !lbv_value_is(earlier, "none") &&
			   !lbv_value_is(text, "none");
	char *joined;

	if (strcmp(earlier, text) == 0 || (option->join == JOIN_RULES && has_rule(earlier, text)))
		return strdup(earlier);
	if (option->join == JOIN_PAIRS) {
		*replaced |= pairs_overlap(earlier, text);
		return strdup(pairs_merge(earlier, text).s);
	}
	if (items || option->join == JOIN_RULES)
		return asprintf(&joined, "%s%c%s", earlier, items ? ',' : ';', text) < 0 ? NULL
											 : joined;
	*replaced = true;
	return strdup(text);
}

static const char *
object_to(const struct app_option *option, const char *text)
{
	return option->objection != NULL ? option->objection(text) : NULL;
}

/* A file's name is taken as it is. A string with rules of its own loses the spaces around it. */
static int
set_string(const struct app_option *option, const char *typed, char **field, bool adds,
	   bool *replaced)
{
	char *copy = strdup(typed), *value = NULL;
	const char *text = copy, *objection;
	int ret;

	if (copy == NULL)
		return log_error(ENOMEM, "out of memory");
	if (option->objection != NULL)
		text = lbv_value_trim(copy);
	objection = object_to(option, text);
	if (objection == NULL && typed[0] != '\0') {
		value = *field != NULL && (adds || option->join == JOIN_RULES)
				? join(option, *field, text, replaced)
				: strdup(text);
		if (value != NULL && option->join == JOIN_ITEMS) {
			text = value;
			objection = object_to(option, value);
		}
	}
	if (objection != NULL) {
		ret = refuse(option, text, objection);
	} else if (typed[0] == '\0') {
		ret = log_error(EINVAL, "%s cannot be ''; give %s", option->name, option->argument);
	} else if (value == NULL) {
		ret = log_error(ENOMEM, "out of memory");
	} else {
		RTE_SWAP(*field, value);
		ret = 0;
	}
	free(value);
	free(copy);
	return ret;
}

static int
set_scalar(const struct app_option *option, const char *text, struct settings *settings,
	   bool *replaced)
{
	union lbv_value value;
	json_t *before, *after;

	if (option_read(option, text, &value) < 0)
		return refuse_value(option, text);
	before = option_get(option, settings);
	option_store(option, &value, settings);
	after = option_get(option, settings);
	*replaced = !json_equal(before, after);
	json_decref(before);
	json_decref(after);
	return 0;
}

int
option_set(const struct app_option *option, const char *text, struct settings *settings)
{
	void *field = RTE_PTR_ADD(settings, option->offset);
	const bool again = settings->reading == ORIGIN_COMMAND_LINE &&
			   option_origin(option, settings) == ORIGIN_COMMAND_LINE;
	bool replaced = false;
	int ret;

	if (settings->reading == ORIGIN_PROMPT && sweep_find(settings, option->name) != NULL)
		return log_error(EINVAL, "%s is swept; leave out this command or its --sweep",
				 option->name);
	if (option->type == OPTION_SWEEP)
		ret = sweep_add(text, settings);
	else if (option->type == OPTION_STRING)
		ret = set_string(option, text, field, again, &replaced);
	else if (option->type == OPTION_SIZES || option->type == OPTION_WORDS)
		ret = set_list(option, text, field, again);
	else
		ret = set_scalar(option, text, settings, &replaced);
	if (ret < 0)
		return ret;
	settings->given[option - app_options].origin = settings->reading;
	settings->given[option - app_options].replaced |= again && replaced;
	return 0;
}

void
option_release(const struct app_option *option, struct settings *settings)
{
	char **string = RTE_PTR_ADD(settings, option->offset);

	if (option->type == OPTION_SWEEP)
		sweep_free(&settings->sweep);
	if (option->type == OPTION_STRING) {
		free(*string);
		*string = NULL;
	}
}
