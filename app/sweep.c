/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* From a sweep's axes to its points. */

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <rte_string_fns.h>

#include "bench/load.h"
#include "log.h"
#include "sweep.h"

const struct sweep_axis *
sweep_find(const struct settings *settings, const char *name)
{
	SWEEP_FOREACH_AXIS(axis, settings)
		if (lbv_value_is(name, axis->name.s))
			return axis;
	return NULL;
}

json_t *
sweep_names(const struct settings *settings)
{
	json_t *names = json_array();

	SWEEP_FOREACH_AXIS(axis, settings)
		json_array_append_new(names, json_string(axis->name.s));
	return names;
}

unsigned int
sweep_position(const struct settings *point, const struct sweep_axis *axis)
{
	const struct sweep *sweep = &point->sweep;
	unsigned int index = sweep->point;

	for (const struct sweep_axis *later = axis + 1; later < &sweep->axes[sweep->count]; later++)
		index /= later->count;
	return index % axis->count;
}

static const union lbv_value *
value_at(const struct settings *point, const struct sweep_axis *axis)
{
	return &axis->values[sweep_position(point, axis)];
}

static struct text
format_key(const struct lbv_list_key *key, const union lbv_value *value)
{
	struct text text;

	switch (key->type) {
	case LBV_LIST_SWITCH:
		strlcpy(text.s, value->on ? "on" : "off", sizeof(text.s));
		return text;
	case LBV_LIST_PROBABILITY:
		return text_from_real(value->real);
	case LBV_LIST_SIZE:
		return text_from_size(value->number);
	case LBV_LIST_RATE:
		return text_from_bit_rate(value->number);
	default:
		snprintf(text.s, sizeof(text.s), "%" PRIu64, value->number);
		return text;
	}
}

struct text
sweep_format(const struct settings *point, const struct sweep_axis *axis)
{
	return axis->key != NULL ? format_key(axis->key, value_at(point, axis))
				 : option_format(axis->option, value_at(point, axis));
}

json_t *
sweep_describe(const struct settings *point, const struct sweep_axis *axis)
{
	return axis->key != NULL ? pairs_describe(axis->key, value_at(point, axis))
				 : option_describe(axis->option, value_at(point, axis));
}

struct pairs
sweep_label(const struct settings *point)
{
	struct pairs label = {""};

	SWEEP_FOREACH_AXIS(axis, point)
		text_append(label.s, sizeof(label.s), ", ", "%s=%s", axis->typed.s,
			    sweep_format(point, axis).s);
	return label;
}

static char **
list_of(const struct sweep_axis *axis, struct settings *settings)
{
	return RTE_PTR_ADD(settings, axis->option->offset);
}

/* The list of an axis with a key, with that key's value at the point. */
static struct pairs
list_at(struct settings *point, const struct sweep_axis *axis)
{
	struct pairs pair;

	snprintf(pair.s, sizeof(pair.s), "%s=%s", axis->key->name, sweep_format(point, axis).s);
	return pairs_merge(*list_of(axis, point), pair.s);
}

/* It may be far beyond any integer, until sweep_settle() has passed. */
static double
count_points(const struct settings *settings)
{
	double count = 1;

	SWEEP_FOREACH_AXIS(axis, settings)
		count *= axis->count;
	return count;
}

bool
sweep_point_at(const struct settings *settings, unsigned int index, struct sweep_point *point)
{
	struct settings *own = &point->settings;

	if (index >= count_points(settings))
		return false;
	*own = *settings;
	own->sweep.point = index;
	SWEEP_FOREACH_AXIS(axis, settings) {
		struct pairs *list =
			list_of(axis, own) == &own->link ? &point->link : &point->faults;

		if (axis->key == NULL) {
			option_store(axis->option, value_at(own, axis), own);
		} else {
			*list = list_at(own, axis);
			*list_of(axis, own) = list->s;
		}
	}
	return true;
}

/* The bits of a double that is not negative rise with it, so one comparison serves all values. */
unsigned int
sweep_enlarge_engine(const struct settings *point)
{
	unsigned int index = 0;

	SWEEP_FOREACH_AXIS(axis, point) {
		unsigned int position = sweep_position(point, axis);

		for (unsigned int i = 0; sweep_changes_engine(axis) && i < axis->count; i++)
			if (axis->values[i].number > axis->values[position].number)
				position = i;
		index = index * axis->count + position;
	}
	return index;
}

static enum origin
origin_of_plain_option(struct settings *settings, const struct sweep_axis *axis)
{
	if (axis->key != NULL && !pairs_overlap(*list_of(axis, settings), axis->key->name))
		return ORIGIN_DEFAULT;
	return option_origin(axis->option, settings);
}

/* The command line overrides a profile, either way round. */
static int
weigh_against_options(struct settings *settings)
{
	struct sweep *sweep = &settings->sweep;

	for (unsigned int i = sweep->count; i-- > 0;) {
		struct sweep_axis *axis = &sweep->axes[i];
		const enum origin plain = origin_of_plain_option(settings, axis);

		if (plain == axis->origin)
			return log_error(EINVAL, "%s is both swept and given %s --%s; keep one",
					 axis->typed.s, axis->key != NULL ? "in" : "as",
					 axis->option->name);
		if (plain > axis->origin) {
			log_line("warning: --%s replaces the profile's sweep of %s",
				 axis->option->name, axis->typed.s);
			free(axis->values);
			memmove(axis, axis + 1, (--sweep->count - i) * sizeof(*axis));
		} else if (plain != ORIGIN_DEFAULT) {
			log_line("warning: --sweep %s replaces the profile's value", axis->typed.s);
		}
	}
	return 0;
}

const char *
sweep_engine_keeper(const struct settings *settings)
{
	const struct {
		const char *value, *option;
	} keepers[] = {
		{settings->peer, "--peer"},	{settings->port, "--port"},
		{settings->socket, "--socket"}, {settings->pcap, "--pcap"},
		{settings->fail, "--fail"},	{settings->cmdline_file, "--cmdline-file"},
	};

	for (unsigned int i = 0; i < RTE_DIM(keepers); i++)
		if (keepers[i].value != NULL)
			return keepers[i].option;
	return NULL;
}

static int
check_axis(const struct settings *settings, const struct sweep_axis *axis)
{
	const char *keeper = sweep_engine_keeper(settings);

	if (!settings_want_bench(settings))
		return log_error(EINVAL, "--sweep needs --bench or --mix, and no -i");
	if (sweep_changes_engine(axis) && keeper != NULL)
		return log_error(EINVAL,
				 "sweeping %s starts the engine anew for each row, which %s cannot "
				 "follow; give one value a run",
				 axis->typed.s, keeper);
	if (strcmp(axis->typed.s, "rate") == 0 && settings->link != NULL &&
	    sweep_find(settings, "link_rate") == NULL)
		return log_error(
			EINVAL,
			"with --link, --sweep rate is ambiguous; write " SWEEP_OFFERED_RATE
			" for the load's requests a second, or link_rate for the link's bits");
	if (axis->option->type == OPTION_SIZES && settings_want_mix(settings))
		return log_error(EINVAL,
				 "--mix has its own sizes; leave it out, or the sweep of size");
	return 0;
}

/* So that the rows differ in the axis alone, all take the wire if one value needs it. */
static bool
implies_wire(const struct settings *settings, const struct sweep_axis *axis)
{
	struct settings trial = *settings;

	for (unsigned int i = 0; axis->key == NULL && i < axis->count; i++) {
		option_store(axis->option, &axis->values[i], &trial);
		if (settings_want_wire(&trial))
			return true;
	}
	return false;
}

static int
adopt_first_value(struct settings *settings, const struct sweep_axis *axis)
{
	char *list;

	if (axis->key == NULL) {
		if (settings->path == PATH_AUTO && implies_wire(settings, axis))
			settings->path = PATH_WIRE;
		option_store(axis->option, &axis->values[0], settings);
		return 0;
	}
	list = strdup(list_at(settings, axis).s);
	if (list == NULL)
		return log_error(ENOMEM, "out of memory");
	free(*list_of(axis, settings));
	*list_of(axis, settings) = list;
	return 0;
}

/* The points may differ in their loads. Counting stops at the limit. */
static bool
has_too_many_rows(const struct settings *settings)
{
	struct sweep_point point;
	unsigned int rows = 0;
	struct load load;

	if (count_points(settings) > SWEEP_MAX_ROWS)
		return true;
	for (unsigned int i = 0; sweep_point_at(settings, i, &point); i++)
		for (unsigned int j = 0; load_at(&point.settings, j, &load); j++)
			if (++rows > SWEEP_MAX_ROWS)
				return true;
	return false;
}

int
sweep_settle(struct settings *settings)
{
	if (weigh_against_options(settings) < 0)
		return -EINVAL;
	SWEEP_FOREACH_AXIS(axis, settings)
		if (check_axis(settings, axis) < 0)
			return -EINVAL;
	SWEEP_FOREACH_AXIS(axis, settings)
		if (adopt_first_value(settings, axis) < 0)
			return -ENOMEM;
	if (has_too_many_rows(settings))
		return log_error(
			EINVAL,
			"the sweep's %.15g combinations give more than the limit of %d rows; "
			"give fewer values, operations or sizes",
			count_points(settings), SWEEP_MAX_ROWS);
	return 0;
}

/* Collects what the check says of one point in the keys of @p lines. */
static int
check_point(const struct settings *point, int (*check)(const struct settings *point), json_t *lines)
{
	char *said, *last = NULL;
	size_t length;
	FILE *stream = open_memstream(&said, &length);
	int ret;

	if (stream == NULL)
		return log_error(ENOMEM, "out of memory");
	log_divert(stream);
	ret = check(point);
	log_divert(NULL);
	fclose(stream);
	for (char *rest = said; *rest != '\0'; rest += strlen(last) + 1) {
		last = rest;
		*strchr(last, '\n') = '\0';
		json_object_set_new_nocheck(lines, last, json_null());
	}
	if (ret < 0)
		log_line("at %s: %s", sweep_label(point).s, last);
	free(said);
	return ret;
}

int
sweep_check(const struct settings *settings, int (*check)(const struct settings *point))
{
	struct sweep_point point;
	json_t *lines, *nothing;
	const char *line;
	int ret = 0;

	if (settings->sweep.count == 0)
		return check(settings);
	lines = json_object();
	for (unsigned int i = 0; ret == 0 && sweep_point_at(settings, i, &point); i++)
		ret = check_point(&point.settings, check, lines);
	json_object_foreach(lines, line, nothing)
		if (ret == 0)
			log_line("%s", line);
	json_decref(lines);
	return ret;
}
