/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "log_types.h"

#define LINE_SIZE 512

RTE_LOG_REGISTER(lbv_logtype_core, lib.lbverbs, NOTICE);
RTE_LOG_REGISTER(lbv_logtype_cm, lib.lbverbs.cm, NOTICE);
RTE_LOG_REGISTER(lbv_logtype_wire, lib.lbverbs.wire, NOTICE);

void
lbv_log(uint32_t level, int type, const char *format, ...)
{
	char line[LINE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	for (char *c = line; *c != '\0'; c++)
		if (iscntrl((unsigned char)*c))
			*c = '?';
	rte_log(level, type, "lbverbs: %s\n", line);
}
