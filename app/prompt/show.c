/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "log.h"
#include "show.h"
#include "text.h"

#define CELL_SIZE 512

static void
format_value(json_t *value, char cell[CELL_SIZE])
{
	json_t *item;
	size_t i;

	if (json_is_array(value)) {
		json_array_foreach(value, i, item)
			format_value(item, cell);
	} else if (json_is_string(value)) {
		text_append(cell, CELL_SIZE, ",", "%s", json_string_value(value));
	} else if (json_is_integer(value)) {
		text_append(cell, CELL_SIZE, ",", "%ju", (uintmax_t)json_integer_value(value));
	} else if (json_is_real(value)) {
		text_append(cell, CELL_SIZE, ",", "%.10g", json_real_value(value));
	} else if (json_is_boolean(value)) {
		text_append(cell, CELL_SIZE, ",", "%s", json_is_true(value) ? "on" : "off");
	} else {
		text_append(cell, CELL_SIZE, ",", value != NULL ? "auto" : "-");
	}
	log_make_printable(cell);
}

void
show_object(FILE *out, json_t *object)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value) {
		char cell[CELL_SIZE] = "";

		format_value(value, cell);
		fprintf(out, "  %-20s %s\n", key, cell);
	}
}

void
show_labelled(FILE *out, const char *label, json_t *value)
{
	char cell[CELL_SIZE] = "";

	if (value != NULL)
		format_value(value, cell);
	if (cell[0] != '\0')
		fprintf(out, "%s: %s\n", label, cell);
}

/* With no item, print the heading. The last column is free text, so it is not padded. */
static void
print_row(FILE *out, json_t *widths, json_t *item)
{
	size_t left = json_object_size(widths);
	const char *key;
	json_t *width;

	json_object_foreach(widths, key, width) {
		char cell[CELL_SIZE] = "";

		if (item != NULL)
			format_value(json_object_get(item, key), cell);
		fprintf(out, "  %-*s", --left == 0 ? 0 : (int)json_integer_value(width),
			item != NULL ? cell : key);
	}
	fputc('\n', out);
}

static void
widen(json_t *widths, json_t *item)
{
	const char *key;
	json_t *value;

	json_object_foreach(item, key, value) {
		size_t width =
			(size_t)json_integer_value(json_object_get(widths, key)) ?: strlen(key);
		char cell[CELL_SIZE] = "";

		format_value(value, cell);
		describe_put(widths, key, RTE_MAX(width, strlen(cell)));
	}
}

static void
show_list(FILE *out, const struct node *node, const struct lbv_topic *topic,
	  struct lbv_question question)
{
	json_t *items = json_object(), *widths = json_object(), *item;
	const char *key;

	do {
		json_t *page = lbv_question_answer(node->device, topic, &question);

		json_object_update(items, json_object_get(page, "items"));
		question.number = json_integer_value(json_object_get(page, "next"));
		json_decref(page);
	} while (question.number != 0);

	json_object_foreach(items, key, item)
		widen(widths, item);
	if (json_object_size(items) == 0)
		fprintf(out, "  no %s\n", topic->noun);
	else
		print_row(out, widths, NULL);
	json_object_foreach(items, key, item)
		print_row(out, widths, item);
	json_decref(widths);
	json_decref(items);
}

int
show_topic(FILE *out, const struct node *node, const struct lbv_topic *topic,
	   struct lbv_question question)
{
	json_t *object;

	if (topic->paged) {
		show_list(out, node, topic, question);
		return 0;
	}
	object = lbv_question_answer(node->device, topic, &question);
	if (object == NULL)
		return log_error(ENOENT, "there is no %s '%" PRIu64 "'; show %ss lists them",
				 topic->noun, question.number, topic->noun);
	show_object(out, object);
	json_decref(object);
	return 0;
}
