/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "run.h"

void
lbv_run_fail(int status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("lbverbs-run: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	exit(status);
}

char *
lbv_run_format(const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		lbv_run_fail(EXIT_FAILURE, "out of memory");
	return text;
}
