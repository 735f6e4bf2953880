/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdio.h>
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
show_object(json_t *object)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value) {
		char cell[CELL_SIZE] = "";

		format_value(value, cell);
		printf("  %-20s %s\n", key, cell);
	}
}

/* With no item, print the heading. The last column is free text, so it is not padded. */
static void
print_row(json_t *widths, json_t *item)
{
	size_t left = json_object_size(widths);
	const char *key;
	json_t *width;

	json_object_foreach(widths, key, width) {
		char cell[CELL_SIZE] = "";

		if (item != NULL)
			format_value(json_object_get(item, key), cell);
		printf("  %-*s", --left == 0 ? 0 : (int)json_integer_value(width),
		       item != NULL ? cell : key);
	}
	putchar('\n');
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
show_list(const struct node *node, const struct topic *topic)
{
	json_t *items = json_object(), *widths = json_object(), *item;
	uint64_t next = 0;
	const char *key;

	do {
		json_t *page = topic->describe(node, next);

		json_object_update(items, json_object_get(page, "items"));
		next = json_integer_value(json_object_get(page, "next"));
		json_decref(page);
	} while (next != 0);

	json_object_foreach(items, key, item)
		widen(widths, item);
	if (json_object_size(items) == 0)
		printf("  no %s\n", topic->noun);
	else
		print_row(widths, NULL);
	json_object_foreach(items, key, item)
		print_row(widths, item);
	json_decref(widths);
	json_decref(items);
}

int
show_topic(const struct node *node, const struct topic *topic, const char *argument)
{
	uint64_t number = 0;
	json_t *object = NULL;

	if (topic->paged) {
		show_list(node, topic);
		return 0;
	}
	if (topic->argument == NULL || text_to_number(argument, &number) == 0)
		object = topic->describe(node, number);
	if (object == NULL)
		return log_error(ENOENT, "there is no %s '%s'; show %ss lists them", topic->noun,
				 argument, topic->noun);
	show_object(object);
	json_decref(object);
	return 0;
}
