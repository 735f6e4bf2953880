/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_DESCRIBE_H
#define APP_DESCRIBE_H

/**
 * @file
 * The engine as JSON values, which telemetry, the prompt and files then carry in their own form.
 */

#include <stdbool.h>
#include <stdint.h>

#include <jansson.h>

struct lbv_device;
struct lbv_resources;
struct lbv_stats;
struct node;
union ibv_gid;

/** What a topic is about when no device is named. */
enum topic_scope {
	TOPIC_ENGINE, /**< The engine; no device can be named. */
	TOPIC_SUM,    /**< All devices together, for which describe() is given NULL. */
	TOPIC_FIRST,  /**< lbv0. */
	TOPIC_EACH,   /**< A list of one device after another. */
};

/** Something that can be asked about the engine: a telemetry command and a "show" command. */
struct topic {
	const char *path;     /**< Below /lbverbs/. */
	const char *noun;     /**< After "show". */
	const char *argument; /**< The name of its number, or NULL. */
	/** The reply is {"items", "next"}, and the optional number is the last reply's "next". */
	bool paged;
	enum topic_scope scope;
	/**
	 * Returns an object of integers, strings and such objects, or NULL if there is no such
	 * thing. Safe from any thread.
	 */
	json_t *(*describe)(const struct node *node, struct lbv_device *device, uint64_t number);
	const char *help;
};

/** Ends with a NULL path. */
extern const struct topic topics[];

json_t *describe_counters(const struct lbv_stats *stats);
json_t *describe_resource_counts(const struct lbv_resources *resources);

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

/** Null for NULL. In text that is not UTF-8, each byte beyond ASCII becomes '?'. */
json_t *describe_string(const char *text);

void describe_put_string(json_t *object, const char *key, const char *text);
void describe_put_gid(json_t *object, const char *key, const union ibv_gid *gid);

#endif /* APP_DESCRIBE_H */
