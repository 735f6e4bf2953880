/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <abi/caps.h>

#include "dropin.h"

struct lbv_section
lbv_section_enter(pthread_mutex_t *mutex)
{
	struct lbv_section section = {mutex};

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &section.cancel_state);
	if (mutex != NULL)
		pthread_mutex_lock(mutex);
	return section;
}

void
lbv_section_leave(const struct lbv_section *section)
{
	if (section->mutex != NULL)
		pthread_mutex_unlock(section->mutex);
	pthread_setcancelstate(section->cancel_state, NULL);
}

bool
lbv_explain_is_wanted(void)
{
	const char *value = getenv("LBVERBS_EXPLAIN");

	return value != NULL && strcmp(value, "1") == 0;
}

void
lbv_say(const char *format, ...)
{
	LBV_UNCANCELLABLE;
	char line[2 * LBV_REASON_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	fprintf(stderr, "lbverbs: %s\n", line);
}
