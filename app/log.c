/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "describe.h"
#include "log.h"

#define CLEAR_LINE "\r\033[K"
#define LINE_SIZE 1024

RTE_LOG_REGISTER(log_type, app.lbverbs, NOTICE);

static __thread const char *place_file;
static __thread unsigned int place_line;
static __thread FILE *diverted;
static bool progress_shown; /* Any thread; relaxed. */

char *
log_make_printable(char *text)
{
	return describe_make_printable(text);
}

void
log_set_place(const char *file, unsigned int line)
{
	place_file = file;
	place_line = line;
}

void
log_divert(FILE *stream)
{
	diverted = stream;
}

void
log_line(const char *format, ...)
{
	char text[LINE_SIZE];
	size_t length = 0;
	va_list args;

	if (place_file != NULL && diverted == NULL)
		length = snprintf(text, sizeof(text), "%.400s:%u: ", place_file, place_line);
	va_start(args, format);
	vsnprintf(text + length, sizeof(text) - length, format, args);
	va_end(args);
	if (diverted != NULL) {
		fprintf(diverted, "%s\n", log_make_printable(text));
		return;
	}
	log_clear_progress();
	fprintf(stderr, APP_NAME ": %s\n", log_make_printable(text));
}

void
log_progress(const char *format, ...)
{
	char text[LINE_SIZE];
	va_list args;

	if (!isatty(STDERR_FILENO))
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, CLEAR_LINE "%s", text);
	__atomic_store_n(&progress_shown, true, __ATOMIC_RELAXED);
}

void
log_clear_progress(void)
{
	if (__atomic_exchange_n(&progress_shown, false, __ATOMIC_RELAXED))
		fputs(CLEAR_LINE, stderr);
}
