/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TELEMETRY_DESCRIBE_H
#define LBV_TELEMETRY_DESCRIBE_H

/**
 * @file
 * The engine as JSON values, which telemetry, the prompt and files then carry in their own form.
 * All of it is safe from any thread. @p first is always an engine's first device.
 */

#include <stdbool.h>
#include <stdint.h>

#include <jansson.h>

#include "lbv_stats.h"

/** What a topic is about when no device is named. */
enum lbv_topic_scope {
	LBV_TOPIC_ENGINE, /**< The engine; no device can be named. */
	LBV_TOPIC_SUM,	  /**< All devices together, for which describe() is given NULL. */
	LBV_TOPIC_FIRST,  /**< lbv0. */
	LBV_TOPIC_EACH,	  /**< A list of one device after another. */
};

/** Something that can be asked about the engine: a telemetry command and a "show" command. */
struct lbv_topic {
	const char *path;     /**< Below /lbverbs/. */
	const char *noun;     /**< After "show"; NULL if the prompt shows it in another form. */
	const char *argument; /**< The name of its number, or NULL. */
	/** The reply is {"items", "next"}, and the optional number is the last reply's "next". */
	bool paged;
	enum lbv_topic_scope scope;
	/**
	 * Returns an object of integers, strings and such objects, or NULL if there is no such
	 * thing. A string holds any bytes, so whoever prints it must make it fit to print.
	 */
	json_t *(*describe)(struct lbv_device *first, struct lbv_device *device, uint64_t number);
	const char *help;
};

/** Ends with a NULL path. */
extern const struct lbv_topic lbv_topics[];

/** The topic that has this path, or NULL. */
const struct lbv_topic *lbv_topic_at(const char *path);

/** The device after @p device, or NULL. */
struct lbv_device *lbv_device_next(const struct lbv_device *device);

/** Declare @p each, and run it over the engine's devices, or over @p only unless that is NULL. */
#define LBV_FOREACH_DEVICE(each, first, only)                                           \
	for (struct lbv_device *each = (only) != NULL ? (only) : (first); each != NULL; \
	     each = (only) != NULL ? NULL : lbv_device_next(each))

void lbv_stats_add(struct lbv_stats *sums, const struct lbv_stats *stats);

/** The counters of @p only, or with NULL the sums over all devices. */
struct lbv_stats lbv_stats_of(struct lbv_device *first, struct lbv_device *only);

/** How long after the engine's creation a time on its clock is. */
uint64_t lbv_uptime_ms(const struct lbv_device *first, uint64_t time_ns);

json_t *lbv_describe_counters(const struct lbv_stats *stats);
json_t *lbv_describe_resource_counts(const struct lbv_resources *resources);

static inline json_t *
describe_number(uint64_t number)
{
	return json_integer((json_int_t)number);
}

static inline void
describe_put(json_t *object, const char *key, uint64_t number)
{
	json_object_set_new(object, key, describe_number(number));
}

static inline void
describe_put_bytes(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, json_string_nocheck(text));
}

void lbv_describe_put_gid(json_t *object, const char *key, const union ibv_gid *gid);

#endif /* LBV_TELEMETRY_DESCRIBE_H */
