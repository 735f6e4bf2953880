/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_SWEEP_H
#define APP_SWEEP_H

/**
 * @file
 * --sweep. Each NAME=LIST is an axis, and each combination of their values is a point: settings
 * like any others. The first axis changes most slowly. Without an axis there is one point.
 * Calls that fail say why.
 */

#include <value/value.h>

#include "option.h"
#include "pairs.h"
#include "text.h"

#define SWEEP_MAX_ROWS 100000
/** The load's rate under a name that cannot be taken for the link's. */
#define SWEEP_OFFERED_RATE "offered_rate"

struct sweep_axis {
	struct text name;  /**< Its field in a row. */
	struct text typed; /**< The user's name for it, in lower case. */
	const struct app_option *option;
	const struct lbv_list_key *key; /**< Within the option's list, or NULL. */
	enum origin origin;
	unsigned int count;
	union lbv_value *values;
};

/** It borrows from the settings that it was made of, and points into itself. */
struct sweep_point {
	struct settings settings;
	struct pairs faults, link;
};

#define SWEEP_FOREACH_AXIS(axis, settings)                           \
	for (const struct sweep_axis *axis = (settings)->sweep.axes; \
	     axis != NULL && axis < (settings)->sweep.axes + (settings)->sweep.count; axis++)

/** Whether the option as a whole can be swept. */
bool sweep_takes(const struct app_option *option);

/** Add the axis that "NAME=LIST" describes. */
int sweep_add(const char *text, struct settings *settings);
void sweep_free(struct sweep *sweep);

/**
 * Once all options are read: weigh the axes against the plain options, refuse too many rows, and
 * make the settings those of the first point.
 */
int sweep_settle(struct settings *settings);

/** Returns false past the last point. */
bool sweep_point_at(const struct settings *settings, unsigned int index, struct sweep_point *point);

/**
 * Call @p check for each point until it fails. Its refusal names the point, and no line repeats.
 */
int sweep_check(const struct settings *settings, int (*check)(const struct settings *point));

/** The axis of a row's field, such as "signal_every" or "link_rate"; or NULL. */
const struct sweep_axis *sweep_find(const struct settings *settings, const char *name);

/** The fields of all axes, as an array. */
json_t *sweep_names(const struct settings *settings);

/** Which of its values an axis has at a point. */
unsigned int sweep_position(const struct settings *point, const struct sweep_axis *axis);

/** That value, as it would be typed and as JSON. */
struct text sweep_format(const struct settings *point, const struct sweep_axis *axis);
json_t *sweep_describe(const struct settings *point, const struct sweep_axis *axis);

/** The index of the point with the same load, and the highest of each setting of the engine. */
unsigned int sweep_enlarge_engine(const struct settings *point);

/** Such as "qps=4, drop=0.01". */
struct pairs sweep_label(const struct settings *point);

/** The option that ties the run to one engine, such as "--pcap"; or NULL. */
const char *sweep_engine_keeper(const struct settings *settings);

/** Whether an axis is a setting of the engine, and not of the load. */
static inline bool
sweep_changes_engine(const struct sweep_axis *axis)
{
	return axis->option->group < GROUP_LOAD;
}

#endif /* APP_SWEEP_H */
