/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TELEMETRY_QUESTION_H
#define LBV_TELEMETRY_QUESTION_H

/**
 * @file
 * Asking about a topic, for one device or for all. Thread-safe.
 */

#include "describe.h"

#define LBV_QUESTION_SEPARATORS "/, "

/** What follows a command: "lbv2", "17", "lbv2/17", or nothing. */
struct lbv_question {
	struct lbv_device *device; /**< NULL if none is named. */
	bool has_number;
	uint64_t number;
};

/** Returns 0, -ENODEV for a name that no device has, or -EINVAL. */
int lbv_question_parse(struct lbv_device *first, const char *text, struct lbv_question *question);

/** Whether the topic takes what the question has, and needs nothing more. */
bool lbv_question_suits(const struct lbv_question *question, const struct lbv_topic *topic);

struct lbv_usage {
	char text[32];
};

/** What may follow the topic, as in "[DEVICE/]QPN"; or "none". @p number names that, or is NULL. */
struct lbv_usage lbv_question_usage(const struct lbv_topic *topic, const char *number);

/**
 * As the topic's describe(). In a list over several devices, an item's key is like "lbv2/17", and
 * the item names its device.
 */
json_t *lbv_question_answer(struct lbv_device *first, const struct lbv_topic *topic,
			    const struct lbv_question *question);

#endif /* LBV_TELEMETRY_QUESTION_H */
