/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "node.h"
#include "question.h"

#define SEPARATORS "/, "
/* A place in a list over several devices: an index, above a number. JSON's 53 bits hold both. */
#define INDEX_SHIFT 46

static struct lbv_device *
find_device(const struct node *node, const char *name, size_t length)
{
	NODE_FOREACH_DEVICE(device, node, NULL)
		if (strlen(lbv_device_name(device)) == length &&
		    strncasecmp(lbv_device_name(device), name, length) == 0)
			return device;
	return NULL;
}

int
question_parse(const struct node *node, const char *text, struct question *question)
{
	*question = (struct question){0};
	if (isalpha((unsigned char)text[0])) {
		size_t length = strcspn(text, SEPARATORS);

		question->device = find_device(node, text, length);
		if (question->device == NULL)
			return -ENODEV;
		text += length + strspn(&text[length], SEPARATORS);
	}
	question->has_number = text[0] != '\0';
	return question->has_number ? text_to_number(text, &question->number) : 0;
}

bool
question_suits(const struct question *question, const struct topic *topic)
{
	if (question->device != NULL && topic->scope == TOPIC_ENGINE)
		return false;
	return topic->paged || question->has_number == (topic->argument != NULL);
}

struct text
question_usage(const struct topic *topic, const char *number)
{
	const bool takes_device = topic->scope != TOPIC_ENGINE;
	struct text usage;

	if (number == NULL)
		snprintf(usage.s, sizeof(usage.s), "%s", takes_device ? "[DEVICE]" : "none");
	else
		snprintf(usage.s, sizeof(usage.s), topic->paged ? "%s[%s]" : "%s%s",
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
		struct text key;

		snprintf(key.s, sizeof(key.s), "%s/%s", device, number);
		json_object_update(whole, item);
		json_object_set_new(named, key.s, whole);
	}
	json_object_set_new(page, "items", named);
}

/* A page holds the items of one device. Only the last can be empty. */
static json_t *
list_each(const struct node *node, const struct topic *topic, uint64_t place)
{
	for (;;) {
		const uint64_t index = place >> INDEX_SHIFT, start = index << INDEX_SHIFT;
		struct lbv_device *device = lbv_device_at(node->device, index);
		json_t *page;
		uint64_t next;

		if (device == NULL)
			return json_pack("{s{} si}", "items", "next", 0);
		page = topic->describe(node, device, place - start);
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
question_answer(const struct node *node, const struct topic *topic, const struct question *question)
{
	if (question->device != NULL || topic->scope == TOPIC_SUM)
		return topic->describe(node, question->device, question->number);
	if (topic->scope == TOPIC_EACH && node_count_devices(node) > 1)
		return list_each(node, topic, question->number);
	return topic->describe(node, node->device, question->number);
}
