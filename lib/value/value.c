/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "value.h"

#define DIGITS "0123456789"
/* Up to here a double holds every whole number. */
#define MOST_EXACT 0x1p53

/* As web pages and word processors leave them: no-break, thin, zero-width and the like. */
static const char *const wide_spaces[] = {
	"\u00a0", "\u2002", "\u2003", "\u2007", "\u2009", "\u200a",
	"\u200b", "\u202f", "\u2060", "\u3000", "\ufeff", NULL,
};

static const struct time_unit {
	const char *name;
	double nanoseconds;
} time_units[] = {
	{"ns", 1},    {"us", 1e3},	{"\u00b5s", 1e3}, {"\u03bcs", 1e3}, {"ms", 1e6}, {"s", 1e9},
	{"sec", 1e9}, {"seconds", 1e9}, {"min", 60e9},	  {"h", 3600e9},    {NULL},
};

static size_t
space_length(const char *text)
{
	if ((unsigned char)*text < 0x80)
		return isspace(*text) != 0;
	for (const char *const *space = wide_spaces; *space != NULL; space++)
		if (strncmp(text, *space, strlen(*space)) == 0)
			return strlen(*space);
	return 0;
}

size_t
lbv_value_spaces(const char *text)
{
	size_t length = 0, more;

	while ((more = space_length(text + length)) != 0)
		length += more;
	return length;
}

char *
lbv_value_trim(char *text)
{
	char *end;

	text += lbv_value_spaces(text);
	end = text;
	for (char *c = text; *c != '\0'; c += lbv_value_spaces(c))
		end = ++c;
	*end = '\0';
	return text;
}

static int
fold(char c)
{
	return c == '_' ? '-' : tolower((unsigned char)c);
}

bool
lbv_value_is(const char *text, const char *word)
{
	for (text += lbv_value_spaces(text); *word != '\0'; text++, word++)
		if (fold(*text) != fold(*word))
			return false;
	return text[lbv_value_spaces(text)] == '\0';
}

int
lbv_value_word(const char *text, const char *const *words, uint64_t *index)
{
	for (unsigned int i = 0; words[i] != NULL; i++) {
		if (lbv_value_is(text, words[i])) {
			*index = i;
			return 0;
		}
	}
	return -EINVAL;
}

static bool
is_one_of(const char *text, const char *const *words)
{
	uint64_t index;

	return lbv_value_word(text, words, &index) == 0;
}

int
lbv_value_switch(const char *text, bool *on)
{
	static const char *const words[] = {"off",  "on", "no", "yes", "false",
					    "true", "0",  "1",	NULL};
	uint64_t index;

	if (lbv_value_word(text, words, &index) < 0)
		return -EINVAL;
	*on = index % 2 != 0;
	return 0;
}

static const char *
skip_to_digits(const char *text)
{
	text += lbv_value_spaces(text);
	return text + (*text == '+');
}

/* Read a number that is not negative. Returns its unit, or NULL. */
static const char *
read_real(const char *text, double *real)
{
	char *end;

	text = skip_to_digits(text);
	if (!isdigit((unsigned char)text[text[0] == '.']))
		return NULL;
	*real = strtod(text, &end);
	return isfinite(*real) ? end + lbv_value_spaces(end) : NULL;
}

/* Step over a k, M or G, each @p step times the last, and return what it stands for. */
static double
read_prefix(const char **unit, double step)
{
	double factor = 1;

	for (const char *prefix = "kmg"; *prefix != '\0'; prefix++) {
		factor *= step;
		if (fold(**unit) == *prefix) {
			++*unit;
			return factor;
		}
	}
	return 1;
}

static int
round_to_whole(double real, uint64_t *number)
{
	if (real >= MOST_EXACT)
		return -EINVAL;
	*number = (uint64_t)(real + 0.5);
	return 0;
}

/* 4.0 and 1e3 are whole. 1.000 is a thousand to many, so it is not taken for one. */
static bool
is_whole(const char *text, double real)
{
	const char *point = skip_to_digits(text);

	point += strspn(point, DIGITS);
	if (*point == '.' && strspn(point + 1, DIGITS) == 3 && fold(point[4]) != 'e')
		return false;
	return real < MOST_EXACT && real == (double)(uint64_t)real;
}

int
lbv_value_number(const char *text, uint64_t *number)
{
	const char *digits = skip_to_digits(text), *unit;
	double real;
	char *end;

	errno = 0;
	*number = strtoull(digits, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
	if (isdigit((unsigned char)*digits) && errno == 0 && lbv_value_is(end, ""))
		return 0;
	unit = read_real(text, &real);
	if (unit == NULL || *unit != '\0' || !is_whole(text, real))
		return -EINVAL;
	return round_to_whole(real, number);
}

int
lbv_value_size(const char *text, uint64_t *size)
{
	static const char *const units[] = {"", "B", "byte", "bytes", NULL};
	double real, factor;
	const char *unit = read_real(text, &real);

	if (unit == NULL)
		return -EINVAL;
	factor = read_prefix(&unit, 1024);
	if (factor == 1 ? !is_one_of(unit, units) || !is_whole(text, real)
			: !is_one_of(unit, units) && !lbv_value_is(unit, "iB"))
		return -EINVAL;
	return round_to_whole(real * factor, size);
}

int
lbv_value_bit_rate(const char *text, uint64_t *rate)
{
	static const char *const units[] = {"", "b", "b/s", "bps", "bit", "bit/s", NULL};
	double real;
	const char *unit = read_real(text, &real);

	if (unit == NULL)
		return -EINVAL;
	real *= read_prefix(&unit, 1000);
	if (unit[lbv_value_spaces(unit)] == 'B' || !is_one_of(unit, units))
		return -EINVAL;
	return round_to_whole(real, rate);
}

int
lbv_value_frequency(const char *text, double *frequency)
{
	static const char *const units[] = {"", "/s", NULL};
	const char *unit = read_real(text, frequency);

	if (unit == NULL)
		return -EINVAL;
	*frequency *= read_prefix(&unit, 1000);
	return is_one_of(unit, units) && isfinite(*frequency) ? 0 : -EINVAL;
}

/* The nanoseconds of a unit, or 0. */
static double
time_unit(const char *text)
{
	const struct time_unit *unit = time_units;

	while (unit->name != NULL && !lbv_value_is(text, unit->name))
		unit++;
	return unit->nanoseconds;
}

int
lbv_value_seconds(const char *text, double *seconds)
{
	const char *unit = read_real(text, seconds);

	if (unit == NULL)
		return -EINVAL;
	if (time_unit(unit) != 0) {
		*seconds = *seconds * time_unit(unit) / 1e9;
	} else {
		if (*unit == 'm')
			return -EINVAL;
		*seconds *= read_prefix(&unit, 1000);
		if (!lbv_value_is(unit, ""))
			return -EINVAL;
	}
	return isfinite(*seconds) ? 0 : -EINVAL;
}

int
lbv_value_microseconds(const char *text, uint64_t *microseconds)
{
	uint64_t nanoseconds;
	double real;
	const char *unit = read_real(text, &real);

	if (unit == NULL || time_unit(unit) == 0)
		return lbv_value_number(text, microseconds);
	if (round_to_whole(real * time_unit(unit), &nanoseconds) < 0 || nanoseconds % 1000 != 0)
		return -EINVAL;
	*microseconds = nanoseconds / 1000;
	return 0;
}

int
lbv_value_probability(const char *text, double *probability)
{
	const char *unit = read_real(text, probability);
	double divisor = 1;

	if (unit != NULL && *unit == '%') {
		divisor = 100;
		unit++;
	} else if (unit != NULL && *unit == '/') {
		unit = read_real(unit + 1, &divisor);
	}
	if (unit == NULL || !lbv_value_is(unit, "") || divisor == 0)
		return -EINVAL;
	*probability /= divisor;
	return *probability <= 1 ? 0 : -EINVAL;
}
