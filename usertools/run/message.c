/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <ipc/limit.h>

#include "run.h"

void
lbv_run_fail(int status, const char *format, ...)
{
	va_list arguments;

	/* Standard error may be a file that has reached its limit. The status still counts. */
	signal(SIGXFSZ, SIG_IGN);
	va_start(arguments, format);
	fputs("lbverbs-run: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	exit(status);
}

void
lbv_run_fail_to(const char *action, int error)
{
	lbv_run_fail(EXIT_FAILURE, "cannot %s: %s%s", action, strerror(error),
		     lbv_limit_advice(error).text);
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
