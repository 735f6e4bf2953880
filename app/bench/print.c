/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <rte_bitops.h>

#include "csv.h"
#include "log.h"
#include "print.h"
#include "sweep.h"

#define AXIS_WIDTH 8

/* A figure of the table: a key of a row, or of its latency_ns. */
static const struct column {
	const char *key;
	const char *heading;
	int width;
	int decimals;
	double unit;
	bool is_latency;
} columns[] = {
	{"messages", "messages", 12, 0, 1},
	{"msgs_per_sec", "Mmsg/s", 9, 4, 1e6},
	{"bytes_per_sec", "GB/s", 8, 3, 1e9},
	{"memcpy_bytes_per_sec", "memcpy GB/s", 12, 3, 1e9},
	{"wire_bound_bytes_per_sec", "bound GB/s", 11, 3, 1e9},
	{"spread", "spread %", 9, 1, 0.01},
	{"mean", "mean ns", 9, 0, 1, true},
	{"p50", "p50 ns", 9, 0, 1, true},
	{"p99", "p99 ns", 9, 0, 1, true},
	{"p999", "p99.9 ns", 9, 0, 1, true},
	{"max", "max ns", 10, 0, 1, true},
	{"lost", "lost", 9, 0, 1},
	{"errors", "errors", 7, 0, 1},
};

static json_t *
cell(json_t *row, const struct column *column)
{
	return json_object_get(column->is_latency ? json_object_get(row, "latency_ns") : row,
			       column->key);
}

static const char *
string_at(json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static json_int_t
integer_at(json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static uint32_t
columns_of(json_t *row)
{
	uint32_t shown = 0;

	for (unsigned int i = 0; i < RTE_DIM(columns); i++)
		if (json_is_number(cell(row, &columns[i])) &&
		    (integer_at(row, "repeat") > 1 || strcmp(columns[i].key, "spread") != 0))
			shown |= RTE_BIT32(i);
	return shown;
}

/* It names only what all rows share. */
static void
print_title(const struct settings *point, json_t *row)
{
	printf("lbverbs %s, %s, %s\n", string_at(row, "version"), string_at(row, "dpdk"),
	       string_at(row, "cpu"));
	if (sweep_find(point, "path") == NULL)
		printf("%s path, ", string_at(row, "path"));
	printf("workers %lld%s", integer_at(row, "workers"),
	       json_is_true(json_object_get(row, "colocate")) ? " (colocated)" : "");
	if (sweep_find(point, "idle") == NULL)
		printf(", idle %s", string_at(row, "idle"));
	printf(", hugepages %s", json_is_true(json_object_get(row, "hugepages")) ? "on" : "off");
	if (sweep_find(point, "qps") == NULL)
		printf(", QPs %lld", integer_at(row, "qps"));
	puts(point->verify && sweep_find(point, "verify") == NULL ? ", every byte verified" : "");
}

static void
print_axes(const struct settings *point, bool heading)
{
	SWEEP_FOREACH_AXIS(axis, point)
		if (axis->option->type != OPTION_SIZES)
			printf(" %*s", RTE_MAX((int)strlen(axis->typed.s), AXIS_WIDTH),
			       heading ? axis->typed.s : sweep_format(point, axis).s);
}

static void
print_table_heading(const struct settings *point, uint32_t shown)
{
	printf("\n%-9s %7s", "op", "size");
	print_axes(point, true);
	for (unsigned int i = 0; i < RTE_DIM(columns); i++)
		if ((shown & RTE_BIT32(i)) != 0)
			printf(" %*s", columns[i].width, columns[i].heading);
	printf(" %12s %12s\n", "working set", "% of memcpy");
}

static void
print_table_row(const struct settings *point, uint32_t shown, json_t *row)
{
	const double bound = (double)integer_at(row, "memcpy_bytes_per_sec");

	printf("%-9s %7s", string_at(row, "op"), text_from_size(integer_at(row, "size")).s);
	print_axes(point, false);
	for (unsigned int i = 0; i < RTE_DIM(columns); i++)
		if ((shown & RTE_BIT32(i)) != 0)
			printf(" %*.*f", columns[i].width, columns[i].decimals,
			       json_number_value(cell(row, &columns[i])) / columns[i].unit);
	printf(" %12s", text_from_size(integer_at(row, "working_set")).s);
	if (bound > 0)
		printf(" %12.1f\n", 100 * (double)integer_at(row, "bytes_per_sec") / bound);
	else
		printf(" %12s\n", "-");
}

static void
print_flows(json_t *row)
{
	json_t *flows = json_object_get(row, "flows"), *flow;
	size_t i;

	if (json_array_size(flows) == 1)
		return;
	printf("  %lld retransmits; GB/s of each sender:", integer_at(row, "retransmits"));
	json_array_foreach(flows, i, flow)
		printf(" %.4f", json_number_value(flow) / 1e9);
	putchar('\n');
}

/* A sweep may change which figures there are, and the heading then comes again. */
static void
print_in_table(struct printer *printer, const struct settings *point, json_t *row)
{
	const uint32_t shown = columns_of(row);

	if (printer->rows == 0)
		print_title(point, row);
	if (shown != printer->columns)
		print_table_heading(point, shown);
	printer->columns = shown;
	print_table_row(point, shown, row);
	print_flows(row);
}

/* A line for each member, or with @p depth above 1 for theirs too. Names need no escapes. */
static void
print_members(json_t *object, int indent, int depth, const char *comma)
{
	const char *name;
	json_t *value;

	json_object_foreach(object, name, value) {
		printf("%s\n%*s\"%s\": ", comma, indent, "", name);
		if (depth > 1 && json_is_object(value)) {
			putchar('{');
			print_members(value, indent + 2, depth - 1, "");
			printf("\n%*s}", indent, "");
		} else {
			json_dumpf(value, stdout, PRINT_JSON_FLAGS);
		}
		comma = ",";
	}
}

static void
print_json_start(json_t *result)
{
	printf("{\n  \"format_version\": %lld,\n  \"results\": [",
	       integer_at(result, "format_version"));
}

static void
print_in_json(const struct printer *printer, json_t *result, json_t *row)
{
	if (printer->rows == 0)
		print_json_start(result);
	printf("%s\n    {", printer->rows != 0 ? "," : "");
	print_members(row, 6, 1, "");
	printf("\n    }");
}

static void
print_json_end(const struct printer *printer, json_t *result)
{
	json_t *rest = json_copy(result);

	if (printer->rows == 0)
		print_json_start(result);
	printf("\n  ]");
	json_object_del(rest, "format_version");
	print_members(rest, 2, 2, ",");
	puts("\n}");
	json_decref(rest);
}

void
print_row(struct printer *printer, const struct settings *point, json_t *result, json_t *row)
{
	log_clear_progress();
	if (point->json) {
		print_in_json(printer, result, row);
	} else if (point->csv) {
		if (printer->rows == 0)
			csv_print_heading(result, row);
		csv_print_row(result, row);
	} else {
		print_in_table(printer, point, row);
	}
	printer->rows++;
}

int
print_end(struct printer *printer, const struct settings *settings, json_t *result)
{
	log_clear_progress();
	if (settings->json)
		print_json_end(printer, result);
	if (fflush(stdout) != 0 || ferror(stdout))
		return log_error(EIO,
				 "the results are incomplete: standard output is closed or full");
	return 0;
}
