/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Reading NAME=LIST. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rte_string_fns.h>

#include <switch/args.h>

#include "log.h"
#include "series.h"
#include "sweep.h"

#define USAGE "give NAME=LIST, such as qps=1..64 or drop=0,0.001,0.01"

bool
sweep_takes(const struct app_option *option)
{
	return option->sweeps || (option->group == GROUP_LOAD && option->type != OPTION_STRING &&
				  option->type != OPTION_WORDS);
}

/* Fill in the option, key and name of axis number @p index of all that can be swept. */
static bool
candidate_at(unsigned int index, struct sweep_axis *axis)
{
	*axis = (struct sweep_axis){0};
	for (axis->option = app_options; axis->option->name != NULL; axis->option++) {
		const struct lbv_list_keys *keys = axis->option->keys;
		const unsigned int count = keys != NULL ? keys->count : sweep_takes(axis->option);

		if (index < count) {
			axis->key = keys != NULL ? &keys->keys[index] : NULL;
			axis->name = option_field(axis->option, axis->key);
			return true;
		}
		index -= count;
	}
	return false;
}

static int
find_candidate(const char *typed, struct sweep_axis *axis)
{
	const char *name = lbv_value_is(typed, SWEEP_OFFERED_RATE) ? "rate" : typed;
	const struct app_option *option = option_find(typed, strlen(typed));
	char names[640] = "";

	for (unsigned int i = 0; candidate_at(i, axis); i++) {
		if (lbv_value_is(name, axis->name.s))
			return 0;
		text_append(names, sizeof(names), ", ", "%s", axis->name.s);
	}
	if (lbv_value_is(typed, "op") || (option != NULL && option->type == OPTION_WORDS))
		return log_error(EINVAL, "cannot sweep %s; give the operations to --bench", typed);
	return log_error(EINVAL, "cannot sweep '%.64s'; give one of %s", typed, names);
}

static int
read_value(const void *subject, const char *text, union lbv_value *value)
{
	const struct sweep_axis *axis = subject;

	return axis->key != NULL ? lbv_list_read(axis->key, text, value)
				 : option_read(axis->option, text, value);
}

static struct series_reader
reader_for(const struct sweep_axis *axis)
{
	struct series_reader reader = {SERIES_WHOLE, read_value, axis};
	const struct lbv_list_key *key = axis->key;

	if (key != NULL ? key->type == LBV_LIST_PROBABILITY : option_is_real(axis->option))
		reader.kind = SERIES_REAL;
	if (key != NULL ? key->type == LBV_LIST_SWITCH : axis->option->type == OPTION_SWITCH)
		reader.kind = SERIES_WORDS;
	return reader;
}

/* The MTUs are words, each twice the last. */
static int
read_mtu(const void *subject, const char *text, union lbv_value *value)
{
	const struct sweep_axis *axis = subject;
	const char *const *words = axis->option->words;

	return option_read(axis->option, text, value)
		       ?: lbv_value_number(words[value->number], &value->number);
}

static int
parse_values(struct sweep_axis *axis, const char *list)
{
	struct series_reader reader = reader_for(axis);
	const bool is_mtu = axis->option->offset == offsetof(struct settings, mtu);
	int count;

	if (is_mtu)
		reader.read = read_mtu;
	else if (axis->option->words != NULL)
		reader.kind = SERIES_WORDS;
	count = series_parse(list, &reader, axis->values, SWEEP_MAX_ROWS);
	for (int i = 0; is_mtu && i < count; i++)
		option_read(axis->option, text_from_size(axis->values[i].number).s,
			    &axis->values[i]);
	return count;
}

static int
refuse_values(const struct sweep_axis *axis, const char *list, int error)
{
	char allowed[OPTION_ADVICE_SIZE];

	if (error == -ENOMEM)
		return log_error(ENOMEM, "out of memory");
	if (error == -E2BIG)
		return log_error(EINVAL, "%s has more than %d values; sweep fewer", axis->typed.s,
				 SWEEP_MAX_ROWS);
	if (error == -ERANGE)
		return log_error(EINVAL, "cannot sweep %s over '%.200s'; " SERIES_RANGE_ADVICE,
				 axis->typed.s, list);
	if (axis->key != NULL)
		strlcpy(allowed, axis->key->expected, sizeof(allowed));
	else
		option_say_allowed(axis->option, allowed);
	return log_error(EINVAL, "cannot sweep %s over '%.200s'; give a list, each item %s%s",
			 axis->typed.s, list, allowed,
			 strcmp(axis->typed.s, "rate") == 0 ? "; the link's rate is link_rate"
							    : "");
}

static int
read_values(struct sweep_axis *axis, const char *list)
{
	struct series_doubt doubt;
	const bool doubtful = series_find_doubt(list, &doubt);
	int count;

	if (doubtful && doubt.certain)
		return log_error(EINVAL, "%s is ambiguous in the sweep of %s; %s", doubt.typed.s,
				 axis->typed.s, doubt.advice);
	axis->values = calloc(SWEEP_MAX_ROWS, sizeof(*axis->values));
	count = axis->values != NULL ? parse_values(axis, list) : -ENOMEM;
	if (count < 0 && doubtful)
		return log_error(EINVAL, "%s is ambiguous in the sweep of %s; %s", doubt.typed.s,
				 axis->typed.s, doubt.advice);
	if (count < 0)
		return refuse_values(axis, list, count);
	if (doubtful)
		option_warn_of_doubt(axis->typed.s, &doubt);
	axis->count = count;
	return 0;
}

/* The command line's axis takes the place of a profile's. */
static int
store(struct settings *settings, const struct sweep_axis *axis)
{
	struct sweep *sweep = &settings->sweep;
	const struct sweep_axis *earlier = sweep_find(settings, axis->name.s);
	struct sweep_axis *axes;

	if (earlier != NULL && earlier->origin == axis->origin)
		return log_error(EINVAL, "%s is swept twice; give all its values in one list",
				 axis->typed.s);
	if (earlier != NULL) {
		log_line("warning: --sweep %s replaces the profile's sweep of it", axis->typed.s);
		free(earlier->values);
		sweep->axes[earlier - sweep->axes] = *axis;
		return 0;
	}
	axes = reallocarray(sweep->axes, sweep->count + 1, sizeof(*axes));
	if (axes == NULL)
		return log_error(ENOMEM, "out of memory");
	sweep->axes = axes;
	axes[sweep->count++] = *axis;
	return 0;
}

int
sweep_add(const char *text, struct settings *settings)
{
	const char *list = strchr(text, '=');
	struct sweep_axis axis;
	char buffer[80], *name;
	int ret;

	if (list == NULL)
		return log_error(EINVAL, "sweep cannot be '%.200s'; " USAGE, text);
	snprintf(buffer, sizeof(buffer), "%.*s", (int)(list - text), text);
	name = text_lower(lbv_value_trim(buffer));
	name += strspn(name, "-");
	if (find_candidate(name, &axis) < 0)
		return -EINVAL;
	strlcpy(axis.typed.s, name, sizeof(axis.typed.s));
	axis.origin = settings->reading;
	ret = read_values(&axis, list + 1) ?: store(settings, &axis);
	if (ret < 0)
		free(axis.values);
	return ret;
}

void
sweep_free(struct sweep *sweep)
{
	while (sweep->count > 0)
		free(sweep->axes[--sweep->count].values);
	free(sweep->axes);
	sweep->axes = NULL;
}
