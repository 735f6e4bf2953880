/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rte_bitops.h>

#include "series.h"

#define DIGITS "0123456789"
#define GROUP_DIGITS 3
/* As in 1,073,741,824. More make a list. */
#define MOST_GROUPS 3
/* The last value of a range may differ from B by what two spellings of it round to. */
#define SLACK (1 + 1e-12)

struct series {
	const struct series_reader *reader;
	union lbv_value *values;
	unsigned int count, room;
};

static int
add(struct series *series, union lbv_value value)
{
	if (series->count == series->room)
		return -E2BIG;
	series->values[series->count++] = value;
	return 0;
}

static int
add_whole_range(struct series *series, uint64_t first, uint64_t last)
{
	int ret = first == 0 || first > last ? -ERANGE : 0;

	for (; ret == 0; first *= 2) {
		ret = add(series, (union lbv_value){.number = first});
		if (first > last / 2)
			break;
	}
	return ret;
}

static int
add_real_range(struct series *series, double first, double last)
{
	int ret = first == 0 || first > last ? -ERANGE : 0;

	while (ret == 0 && first <= last * SLACK) {
		ret = add(series, (union lbv_value){.real = RTE_MIN(first, last)});
		first *= 2;
	}
	return ret;
}

/* A word such as auto is no end of a range. */
static int
read_end(const struct series_reader *reader, const char *text, union lbv_value *value)
{
	if (isalpha((unsigned char)text[lbv_value_spaces(text)]))
		return -EINVAL;
	return reader->read(reader->subject, text, value);
}

static int
add_item(struct series *series, char *item)
{
	const struct series_reader *reader = series->reader;
	union lbv_value first = {0}, last = {0};
	char *dots = strstr(item, "..");

	if (dots == NULL || reader->kind == SERIES_WORDS)
		return reader->read(reader->subject, item, &first) ?: add(series, first);
	*dots = '\0';
	if (dots[2] == '.' || read_end(reader, item, &first) < 0 ||
	    read_end(reader, dots + 2, &last) < 0)
		return -EINVAL;
	return reader->kind == SERIES_REAL ? add_real_range(series, first.real, last.real)
					   : add_whole_range(series, first.number, last.number);
}

int
series_parse(const char *text, const struct series_reader *reader, union lbv_value *values,
	     unsigned int room)
{
	struct series series = {reader, values, .room = room};
	char *copy = strdup(text), *rest = copy;
	int ret = copy != NULL ? 0 : -ENOMEM;

	/* A comma may follow the last item. */
	while (ret == 0 && rest != NULL && (series.count == 0 || !lbv_value_is(rest, "")))
		ret = add_item(&series, strsep(&rest, ","));
	free(copy);
	return ret ?: (int)series.count;
}

static bool
is_round(unsigned long number)
{
	return rte_is_power_of_2(number) || number % 50 == 0;
}

/* Digits with commas between them, in groups that one number could have. */
struct run {
	size_t length;
	unsigned int groups;
	bool odd;    /* A group would be an unlikely item of a list. */
	bool padded; /* One starts with a needless 0. */
};

static struct run
measure_run(const char *text)
{
	const size_t head = strspn(text, DIGITS);
	struct run run = {head};

	while (head <= GROUP_DIGITS && text[run.length] == ',') {
		const char *digits = &text[run.length + 1];
		const size_t length = strspn(digits, DIGITS);
		const char *after = digits + length;
		const unsigned long group = strtoul(digits, NULL, 10);

		if (length > 1 && digits[0] == '0')
			run.padded = true;
		else if (text[0] == '0' || length != GROUP_DIGITS ||
			 isalpha((unsigned char)*after) || (after[0] == '.' && after[1] != '.'))
			break;
		run.odd |= !is_round(group) || (group == 500 && run.length == 1);
		run.length += 1 + length;
		run.groups++;
	}
	return run;
}

static void
advise(struct series_doubt *doubt)
{
	const char *typed = doubt->typed.s;
	const bool fraction = typed[0] == '0' || strlen(strrchr(typed, ',') + 1) != GROUP_DIGITS;
	char one[sizeof(doubt->typed.s)] = "", several[2 * sizeof(doubt->typed.s)] = "";

	for (const char *c = typed; *c != '\0'; c++) {
		if (*c != ',' || fraction)
			text_append(one, sizeof(one), "", "%c", *c == ',' ? '.' : *c);
	}
	for (const char *item = typed; item != NULL; item = strchr(item, ',')) {
		item += *item == ',';
		text_append(several, sizeof(several), ", ", "%lu", strtoul(item, NULL, 10));
	}
	snprintf(doubt->advice, sizeof(doubt->advice),
		 "write %s for one value, or \"%s\" for several", one, several);
}

/* The digits of a fraction, an exponent or a hexadecimal number start no number. */
static bool
starts_number(const char *text, const char *at)
{
	if (!isdigit((unsigned char)*at))
		return false;
	if (at > text && at[-1] == '.')
		return at > text + 1 && at[-2] == '.';
	return at == text || !isalnum((unsigned char)at[-1]);
}

bool
series_find_doubt(const char *text, struct series_doubt *doubt)
{
	for (const char *at = text; *at != '\0';) {
		const struct run run = starts_number(text, at) ? measure_run(at) : (struct run){1};

		if (run.padded || (run.odd && run.groups <= MOST_GROUPS)) {
			snprintf(doubt->typed.s, sizeof(doubt->typed.s), "%.*s", (int)run.length,
				 at);
			doubt->certain = run.padded;
			advise(doubt);
			return true;
		}
		at += run.length;
	}
	return false;
}
