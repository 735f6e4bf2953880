/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_string_fns.h>

#include "text.h"

#define HELP_INDENT 26
#define HELP_WIDTH 96

static const char units[] = "kMG";

static int
read_number(const char *text, uint64_t *number, char **end)
{
	if (!isdigit((unsigned char)text[0]))
		return -EINVAL;
	errno = 0;
	*number = strtoull(text, end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	return errno == 0 ? 0 : -EINVAL;
}

/* Step over a unit, if there is one, and return its power. */
static unsigned int
read_unit(char **text)
{
	for (unsigned int i = 0; units[i] != '\0'; i++) {
		if (tolower((unsigned char)**text) == tolower(units[i])) {
			++*text;
			return i + 1;
		}
	}
	return 0;
}

int
text_to_number(const char *text, uint64_t *number)
{
	char *end;

	return read_number(text, number, &end) == 0 && *end == '\0' ? 0 : -EINVAL;
}

int
text_to_size(const char *text, uint64_t *size)
{
	unsigned int shift;
	char *end;

	if (read_number(text, size, &end) < 0)
		return -EINVAL;
	end += strspn(end, " ");
	shift = 10 * read_unit(&end);
	if (*end != '\0' && strcasecmp(end, "B") != 0 && (shift == 0 || strcasecmp(end, "iB") != 0))
		return -EINVAL;
	if (*size > UINT64_MAX >> shift)
		return -EINVAL;
	*size <<= shift;
	return 0;
}

int
text_to_real(const char *text, double *real)
{
	char *end;

	if (!isdigit((unsigned char)text[text[0] == '.']))
		return -EINVAL;
	*real = strtod(text, &end);
	if (*end == 'm') /* It reads as milli or minutes, and is neither. */
		return -EINVAL;
	*real *= pow(1000, read_unit(&end));
	return *end == '\0' && isfinite(*real) ? 0 : -EINVAL;
}

int
text_to_switch(const char *text, bool *on)
{
	static const char *const words[] = {"off", "on", "no", "yes", "false", "true", "0", "1"};

	for (unsigned int i = 0; i < RTE_DIM(words); i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*on = i % 2 != 0;
			return 0;
		}
	}
	return -EINVAL;
}

struct text
text_from_size(uint64_t size)
{
	char unit[2] = "";
	struct text text;

	for (unsigned int i = 0; size != 0 && size % KIB == 0 && units[i] != '\0'; i++) {
		size /= KIB;
		unit[0] = units[i];
	}
	snprintf(text.s, sizeof(text.s), "%" PRIu64 "%s", size, unit);
	return text;
}

char *
text_trim(char *text)
{
	size_t length;

	while (isspace((unsigned char)*text))
		text++;
	for (length = strlen(text); length > 0 && isspace((unsigned char)text[length - 1]);)
		text[--length] = '\0';
	return text;
}

char *
text_squeeze(char *text)
{
	char *to = text;

	for (const char *from = text; *from != '\0'; from++) {
		if (!isspace((unsigned char)*from))
			*to++ = *from;
		else if (to == text || to[-1] != ' ')
			*to++ = ' ';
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
