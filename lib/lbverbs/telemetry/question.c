/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <value/value.h>

#include "describe_objects.h"
#include "object/device.h"
#include "question.h"

/* A place in a list over several devices: an index, above a number. JSON's 53 bits hold both. */
#define INDEX_SHIFT 46

static struct lbv_device *
find_device(struct lbv_device *first, const char *name, size_t length)
{
	LBV_FOREACH_DEVICE(device, first, NULL)
		if (strlen(lbv_device_name(device)) == length &&
		    strncasecmp(lbv_device_name(device), name, length) == 0)
			return device;
	return NULL;
}

int
lbv_question_parse(struct lbv_device *first, const char *text, struct lbv_question *question)
{
	*question = (struct lbv_question){0};
	if (isalpha((unsigned char)text[0])) {
		size_t length = strcspn(text, LBV_QUESTION_SEPARATORS);

		question->device = find_device(first, text, length);
		if (question->device == NULL)
			return -ENODEV;
		text += length + strspn(&text[length], LBV_QUESTION_SEPARATORS);
	}
	question->has_number = text[0] != '\0';
	return question->has_number ? lbv_value_number(text, &question->number) : 0;
}

bool
lbv_question_suits(const struct lbv_question *question, const struct lbv_topic *topic)
{
	if (question->device != NULL && topic->scope == LBV_TOPIC_ENGINE)
		return false;
	return topic->paged || question->has_number == (topic->argument != NULL);
}

struct lbv_usage
lbv_question_usage(const struct lbv_topic *topic, const char *number)
{
	const bool takes_device = topic->scope != LBV_TOPIC_ENGINE;
	struct lbv_usage usage;

	if (number == NULL)
		snprintf(usage.text, sizeof(usage.text), "%s", takes_device ? "[DEVICE]" : "none");
	else
		snprintf(usage.text, sizeof(usage.text), topic->paged ? "%s[%s]" : "%s%s",
			 takes_device ? "[DEVICE/]" : "", number);
	return usage;
}

static void
name_items(json_t *page, const char *device)
{
	json_t *named = json_object(), *item;
	const char *number;

	json_object_foreach(json_object_get(page, "items"), number, item) {
		json_t *whole = json_pack("{ss}", "device", device);
		char key[LBV_NAME_SIZE + 32];

		snprintf(key, sizeof(key), "%s/%s", device, number);
		json_object_update(whole, item);
		json_object_set_new(named, key, whole);
	}
	json_object_set_new(page, "items", named);
}

/* A page holds the items of one device. Only the last can be empty. */
static json_t *
list_each(struct lbv_device *first, const struct lbv_topic *topic, uint64_t place)
{
	for (;;) {
		const uint64_t index = place >> INDEX_SHIFT, start = index << INDEX_SHIFT;
		struct lbv_device *device = lbv_device_at(first, index);
		json_t *page;
		uint64_t next;

		if (device == NULL)
			return lbv_page_new();
		page = topic->describe(first, device, place - start);
		next = json_integer_value(json_object_get(page, "next"));
		place = next != 0 ? start + next : (index + 1) << INDEX_SHIFT;
		if (json_object_size(json_object_get(page, "items")) != 0) {
			name_items(page, lbv_device_name(device));
			describe_put(page, "next", place);
			return page;
		}
		json_decref(page);
	}
}

json_t *
lbv_question_answer(struct lbv_device *first, const struct lbv_topic *topic,
		    const struct lbv_question *question)
{
	if (question->device != NULL || topic->scope == LBV_TOPIC_SUM)
		return topic->describe(first, question->device, question->number);
	if (topic->scope == LBV_TOPIC_EACH && first->engine->nb_devices > 1)
		return list_each(first, topic, question->number);
	return topic->describe(first, first, question->number);
}
