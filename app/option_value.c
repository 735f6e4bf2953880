/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* One value of an option, from and to text. */

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include <rte_string_fns.h>

#include "describe.h"
#include "sweep.h"

static int
check_range(const struct app_option *option, double value)
{
	return value >= option->min && value <= option->max ? 0 : -EINVAL;
}

/* A word that is a number, such as an MTU, may be written as any size is. */
static int
read_word(const struct app_option *option, const char *text, uint64_t *index)
{
	struct text digits;
	uint64_t size;

	if (lbv_value_size(text, &size) < 0)
		return lbv_value_word(text, option->words, index);
	snprintf(digits.s, sizeof(digits.s), "%" PRIu64, size);
	return lbv_value_word(digits.s, option->words, index);
}

int
option_read(const struct app_option *option, const char *text, union lbv_value *value)
{
	if (option->words != NULL)
		return read_word(option, text, &value->number);
	switch (option->type) {
	case OPTION_SWITCH:
		return lbv_value_switch(text, &value->on);
	case OPTION_SECONDS:
		return lbv_value_seconds(text, &value->real) ?: check_range(option, value->real);
	case OPTION_RATE:
		return lbv_value_frequency(text, &value->real) ?: check_range(option, value->real);
	case OPTION_NUMBER:
		value->number = option->automatic;
		if ((option->min > 0 || option->automatic != 0) && lbv_value_is(text, "auto"))
			return 0;
		return lbv_value_number(text, &value->number)
			       ?: check_range(option, (double)value->number);
	default:
		return lbv_value_size(text, &value->number)
			       ?: check_range(option, (double)value->number);
	}
}

void
option_say_allowed(const struct app_option *option, char text[OPTION_ADVICE_SIZE])
{
	const size_t size = OPTION_ADVICE_SIZE;

	if (option->words != NULL) {
		snprintf(text, size, option->type == OPTION_WORD ? "one of" : "all, or a list of");
		for (unsigned int i = 0; option->words[i] != NULL; i++)
			text_append(text, size, i == 0 ? " " : ", ", "%s", option->words[i]);
		return;
	}
	switch (option->type) {
	case OPTION_SWITCH:
		snprintf(text, size, "on or off");
		break;
	case OPTION_SECONDS:
		snprintf(text, size, "seconds from %.10g to %.10g, such as 0.5, 10ms or 2min",
			 option->min, option->max);
		break;
	case OPTION_RATE:
		snprintf(text, size, "a number from %.10g to %.10g, such as 250k or 1.5M",
			 option->min, option->max);
		break;
	case OPTION_NUMBER:
		snprintf(text, size, "a whole number from %.10g to %.10g", option->min,
			 option->max);
		break;
	default:
		snprintf(text, size, "a size up to %s", text_from_size((uint64_t)option->max).s);
		break;
	}
}

void
option_store(const struct app_option *option, const union lbv_value *value,
	     struct settings *settings)
{
	void *field = RTE_PTR_ADD(settings, option->offset);

	if (option->type == OPTION_SIZES)
		*(struct list *)field = (struct list){1, {value->number}};
	else
		memcpy(field, value, option->type == OPTION_SWITCH ? sizeof(bool) : sizeof(*value));
}

static bool
is_left_to_program(const struct app_option *option, const union lbv_value *value)
{
	if (option_is_real(option))
		return value->real < 0;
	if (option->type == OPTION_SWITCH || option->type == OPTION_WORDS)
		return false;
	return value->number == SETTING_AUTO ||
	       (value->number == 0 && (option->min > 0 || option->words != NULL));
}

struct text
option_format(const struct app_option *option, const union lbv_value *value)
{
	struct text text = {"auto"};

	if (option->words != NULL)
		strlcpy(text.s, option->words[value->number], sizeof(text.s));
	else if (option->type == OPTION_SWITCH)
		strlcpy(text.s, value->on ? "on" : "off", sizeof(text.s));
	else if (option_is_real(option))
		text = text_from_real(value->real);
	else if (option->type != OPTION_NUMBER)
		text = text_from_size(value->number);
	else if (!is_left_to_program(option, value))
		snprintf(text.s, sizeof(text.s), "%" PRIu64, value->number);
	return text;
}

json_t *
option_describe(const struct app_option *option, const union lbv_value *value)
{
	if (option->words != NULL)
		return json_string(option->words[value->number]);
	if (is_left_to_program(option, value))
		return json_null();
	if (option->type == OPTION_SWITCH)
		return json_boolean(value->on);
	return option_is_real(option) ? json_real(value->real) : describe_number(value->number);
}

static json_t *
describe_list(const struct app_option *option, const struct list *list)
{
	json_t *array = json_array();

	for (unsigned int i = 0; i < list->count; i++)
		json_array_append_new(
			array,
			option_describe(option, &(union lbv_value){.number = list->values[i]}));
	return array;
}

json_t *
option_get(const struct app_option *option, const struct settings *settings)
{
	const void *field = RTE_PTR_ADD(settings, option->offset);
	union lbv_value value = {0};

	switch (option->type) {
	case OPTION_STRING:
		return describe_string(*(char *const *)field);
	case OPTION_SIZES:
	case OPTION_WORDS:
		return describe_list(option, field);
	case OPTION_SWEEP:
		return sweep_names(settings);
	default:
		memcpy(&value, field, option->type == OPTION_SWITCH ? sizeof(bool) : sizeof(value));
		return is_left_to_program(option, &value) ? json_null()
							  : option_describe(option, &value);
	}
}
