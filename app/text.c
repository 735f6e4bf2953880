/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <rte_string_fns.h>

#include "text.h"

#define HELP_INDENT 26
#define HELP_WIDTH 96

static const char units[] = "kMG";

static struct text
with_unit(uint64_t number, uint64_t step)
{
	char unit[2] = "";
	struct text text;

	for (unsigned int i = 0; number != 0 && number % step == 0 && units[i] != '\0'; i++) {
		number /= step;
		unit[0] = units[i];
	}
	snprintf(text.s, sizeof(text.s), "%" PRIu64 "%s", number, unit);
	return text;
}

struct text
text_from_size(uint64_t size)
{
	return with_unit(size, KIB);
}

struct text
text_from_bit_rate(uint64_t rate)
{
	return with_unit(rate, 1000);
}

struct text
text_from_real(double real)
{
	struct text text;

	snprintf(text.s, sizeof(text.s), "%.*g", DBL_DIG, real);
	return text;
}

char *
text_lower(char *text)
{
	for (char *c = text; *c != '\0'; c++)
		*c = (char)tolower((unsigned char)*c);
	return text;
}

/* A word processor bends the quotes. */
char *
text_unquote(char *text)
{
	static const char *const quotes[][2] = {
		{"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};

	text = lbv_value_trim(text);
	for (unsigned int i = 0; i < RTE_DIM(quotes); i++) {
		const size_t length = strlen(text), mark = strlen(quotes[i][0]);

		if (length >= 2 * mark && strncmp(text, quotes[i][0], mark) == 0 &&
		    strcmp(&text[length - mark], quotes[i][1]) == 0) {
			text[length - mark] = '\0';
			return lbv_value_trim(text + mark);
		}
	}
	return text;
}

char *
text_squeeze(char *text)
{
	char *to = text;

	for (const char *from = text; *from != '\0';) {
		const size_t spaces = lbv_value_spaces(from);

		*to++ = (char)(spaces != 0 ? ' ' : *from);
		from += spaces ?: 1;
	}
	*to = '\0';
	return text;
}

void
text_print_entry(FILE *stream, int column, const char *help)
{
	for (const char *word = help; *word != '\0'; word += strspn(word, " ")) {
		int length = (int)strcspn(word, " ");

		if (column + 1 + length > HELP_WIDTH) {
			fputc('\n', stream);
			column = 0;
		}
		column += fprintf(stream, "%*s%.*s", RTE_MAX(HELP_INDENT - column, 1), "", length,
				  word);
		word += length;
	}
	fputc('\n', stream);
}

void
text_append(char *buffer, size_t size, const char *separator, const char *format, ...)
{
	size_t length;
	va_list args;

	if (buffer[0] != '\0')
		strlcat(buffer, separator, size);
	length = strlen(buffer);
	va_start(args, format);
	vsnprintf(buffer + length, size - length, format, args);
	va_end(args);
}
