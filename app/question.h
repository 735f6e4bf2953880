/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_QUESTION_H
#define APP_QUESTION_H

/**
 * @file
 * Asking about a topic, for one device or for all. Thread-safe.
 */

#include "describe.h"
#include "text.h"

/** What follows a command: "lbv2", "17", "lbv2/17", or nothing. */
struct question {
	struct lbv_device *device; /**< NULL if none is named. */
	bool has_number;
	uint64_t number;
};

/** Returns 0, -ENODEV for a name that no device has, or -EINVAL. */
int question_parse(const struct node *node, const char *text, struct question *question);

/** Whether the topic takes what the question has, and needs nothing more. */
bool question_suits(const struct question *question, const struct topic *topic);

/** What may follow the topic, as in "[DEVICE/]QPN"; or "none". @p number names that, or is NULL. */
struct text question_usage(const struct topic *topic, const char *number);

/**
 * As the topic's describe(). In a list over several devices, an item's key is like "lbv2/17", and
 * the item names its device.
 */
json_t *question_answer(const struct node *node, const struct topic *topic,
			const struct question *question);

#endif /* APP_QUESTION_H */
