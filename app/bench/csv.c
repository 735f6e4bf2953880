/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include <rte_common.h>

#include "csv.h"
#include "print.h"

/*
 * Some read CSV by position, so these keep their places. They are also all that a row may lack.
 * The row's other fields follow.
 */
static const char *const fixed_columns[] = {
	"op",
	"size",
	"messages",
	"msgs_per_sec",
	"bytes_per_sec",
	"memcpy_bytes_per_sec",
	"wire_bound_bytes_per_sec",
	"spread",
	"latency_mean_ns",
	"latency_p50_ns",
	"latency_p99_ns",
	"latency_p999_ns",
	"latency_max_ns",
	"errors",
	"seconds",
	"offered_msgs_per_sec",
	"unsent",
	"generators",
	"qps",
	"depth",
	"batch",
	"signal_every",
	"working_set",
	"format_version",
	"retransmits",
	"flows",
	"latency_min_ns",
	"latency_p90_ns",
	"latency_p9999_ns",
	"sweep",
};

/* The row's cells by their columns, in order. */
static json_t *
flatten(json_t *result, json_t *row)
{
	json_t *cells = json_object(), *value;
	const char *name;

	for (unsigned int i = 0; i < RTE_DIM(fixed_columns); i++)
		json_object_set_new(cells, fixed_columns[i], json_null());
	json_object_update(cells, row);
	json_object_del(cells, "latency_ns");
	json_object_foreach(json_object_get(row, "latency_ns"), name, value) {
		char column[32];

		snprintf(column, sizeof(column), "latency_%s_ns", name);
		json_object_set(cells, column, value);
	}
	json_object_set(cells, "format_version", json_object_get(result, "format_version"));
	json_object_set(cells, "sweep",
			json_object_get(json_object_get(result, "settings"), "sweep"));
	return cells;
}

/* A spreadsheet takes what follows an apostrophe for text, and never for a formula. */
static void
print_text(const char *text)
{
	const char *start = text + strspn(text, " \t\r\n");
	const bool formula = *start != '\0' && strchr("=+-@'", *start) != NULL;
	const bool quoted = strpbrk(text, ",;\"\t\r\n") != NULL;

	printf("%s%s", quoted ? "\"" : "", formula ? "'" : "");
	for (const char *c = text; *c != '\0'; c++) {
		if (*c == '"')
			putchar('"');
		putchar(*c);
	}
	if (quoted)
		putchar('"');
}

/* The items of a list have spaces between them, and those of a list within it colons. */
static void
print_cell(json_t *value, char separator)
{
	json_t *item;
	size_t i;

	if (json_is_string(value)) {
		print_text(json_string_value(value));
	} else if (json_is_array(value)) {
		json_array_foreach(value, i, item) {
			if (i != 0)
				putchar(separator);
			print_cell(item, ':');
		}
	} else if (!json_is_null(value)) {
		json_dumpf(value, stdout, PRINT_JSON_FLAGS);
	}
}

static void
print_line(json_t *result, json_t *row, bool heading)
{
	json_t *cells = flatten(result, row), *value;
	const char *name, *comma = "";

	json_object_foreach(cells, name, value) {
		fputs(comma, stdout);
		if (heading)
			fputs(name, stdout);
		else
			print_cell(value, ' ');
		comma = ",";
	}
	putchar('\n');
	json_decref(cells);
}

void
csv_print_heading(json_t *result, json_t *row)
{
	print_line(result, row, true);
}

void
csv_print_row(json_t *result, json_t *row)
{
	print_line(result, row, false);
}
