/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "log.h"
#include "print.h"
#include "text.h"

#define REAL_DIGITS 6

/* A key of a row, or of its latency_ns. CSV has every column; a table those with a heading. */
struct column {
	const char *key;
	const char *heading;
	int width;
	int decimals;
	double unit;
	bool is_latency;
};

/* Some read CSV by position, so a new column of it goes after format_version. */
static const struct column columns[] = {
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
	{"errors", "errors", 7, 0, 1},
	{"seconds"},
	{"offered_msgs_per_sec"},
	{"unsent"},
	{"generators"},
	{"qps"},
	{"depth"},
	{"batch"},
	{"signal_every"},
	{"working_set"},
	{NULL},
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

static void
print_csv_heading(void)
{
	printf("op,size");
	for (const struct column *column = columns; column->key != NULL; column++)
		printf(column->is_latency ? ",latency_%s_ns" : ",%s", column->key);
	puts(",format_version,retransmits,flows");
}

static void
print_csv_row(json_t *result, json_t *row)
{
	json_t *flow;
	size_t i;

	printf("%s,%lld", string_at(row, "op"), integer_at(row, "size"));
	for (const struct column *column = columns; column->key != NULL; column++) {
		putchar(',');
		if (cell(row, column) != NULL)
			json_dumpf(cell(row, column), stdout,
				   JSON_ENCODE_ANY | JSON_REAL_PRECISION(REAL_DIGITS));
	}
	printf(",%lld,%lld,", integer_at(result, "format_version"), integer_at(row, "retransmits"));
	json_array_foreach(json_object_get(row, "flows"), i, flow)
		printf("%s%lld", i != 0 ? " " : "", json_integer_value(flow));
	putchar('\n');
}

static bool
is_in_table(const struct settings *settings, json_t *row, const struct column *column)
{
	return column->heading != NULL && cell(row, column) != NULL &&
	       (settings->repeat > 1 || strcmp(column->key, "spread") != 0);
}

static void
print_table_heading(const struct settings *settings, json_t *result, json_t *row)
{
	json_t *machine = json_object_get(result, "machine");
	json_t *used = json_object_get(result, "settings");

	printf("lbverbs %s, %s, %s\n", string_at(result, "version"), string_at(machine, "dpdk"),
	       string_at(machine, "cpu"));
	printf("%s path, workers %lld%s, idle %s, hugepages %s, QPs %lld%s\n\n",
	       string_at(used, "path"), integer_at(used, "workers"),
	       json_is_true(json_object_get(used, "colocate")) ? " (colocated)" : "",
	       string_at(used, "idle"),
	       json_is_true(json_object_get(machine, "hugepages")) ? "on" : "off",
	       integer_at(row, "qps"), settings->verify ? ", every byte verified" : "");
	printf("%-9s %7s", "op", "size");
	for (const struct column *column = columns; column->key != NULL; column++)
		if (is_in_table(settings, row, column))
			printf(" %*s", column->width, column->heading);
	putchar('\n');
}

static void
print_table_row(const struct settings *settings, json_t *row)
{
	printf("%-9s %7s", string_at(row, "op"), text_from_size(integer_at(row, "size")).s);
	for (const struct column *column = columns; column->key != NULL; column++)
		if (is_in_table(settings, row, column))
			printf(" %*.*f", column->width, column->decimals,
			       json_number_value(cell(row, column)) / column->unit);
	putchar('\n');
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

void
print_row(const struct settings *settings, json_t *result, json_t *row)
{
	bool first = json_array_size(json_object_get(result, "results")) == 1;

	log_clear_progress();
	if (settings->csv) {
		if (first)
			print_csv_heading();
		print_csv_row(result, row);
	} else if (!settings->json) {
		if (first)
			print_table_heading(settings, result, row);
		print_table_row(settings, row);
		print_flows(row);
	}
}

int
print_end(const struct settings *settings, json_t *result)
{
	log_clear_progress();
	if (settings->json) {
		json_dumpf(result, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(REAL_DIGITS));
		putchar('\n');
	}
	if (fflush(stdout) != 0 || ferror(stdout))
		return log_error(EIO,
				 "the results are incomplete: standard output is closed or full");
	return 0;
}
