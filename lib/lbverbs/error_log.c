/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdarg.h>
#include <stdio.h>

#include <rte_per_lcore.h>

#include "object/device.h"

_Static_assert(RTE_SIZEOF_FIELD(struct lbv_error, text) == LBV_REASON_SIZE,
	       "an entry holds one reason");

struct last_error {
	char text[LBV_REASON_SIZE];
};

static RTE_DEFINE_PER_LCORE(struct last_error, last_error);

const char *
lbv_last_error(void)
{
	return RTE_PER_LCORE(last_error).text;
}

void
lbv_set_last_error(const char *format, ...)
{
	struct last_error fresh; /* The arguments may include the old text. */
	va_list args;

	va_start(args, format);
	vsnprintf(fresh.text, sizeof(fresh.text), format, args);
	va_end(args);
	RTE_PER_LCORE(last_error) = fresh;
}

static uint64_t
store(struct lbv_device *device, const struct lbv_context *owner, uint64_t serial, const char *line)
{
	struct lbv_error_log *log = &device->error_log;
	uint64_t now = lbv_device_time_ns(device);
	struct lbv_error *entry;
	size_t i;

	lbv_lock(&log->lock);
	if (serial == 0) {
		serial = ++log->last_serial;
		log->entries[serial % LBV_ERROR_LOG_SIZE] =
			(struct lbv_error){.serial = serial, .time_ns = now};
		log->owners[serial % LBV_ERROR_LOG_SIZE] = owner;
	}
	entry = &log->entries[serial % LBV_ERROR_LOG_SIZE];
	if (entry->serial == serial && log->owners[serial % LBV_ERROR_LOG_SIZE] == owner) {
		for (i = 0; i < sizeof(entry->text) - 1 && line[i] != '\0'; i++)
			entry->text[i] = (char)(line[i] >= ' ' && line[i] <= '~' ? line[i] : '?');
		entry->text[i] = '\0';
	}
	lbv_unlock(&log->lock);
	return serial;
}

uint64_t
lbv_error_log_add_for(struct lbv_device *device, const struct lbv_context *owner,
		      const char *format, ...)
{
	char line[LBV_REASON_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	return store(device, owner, 0, line);
}

void
lbv_error_log_amend(struct lbv_device *device, const struct lbv_context *context, uint64_t serial,
		    const char *line)
{
	if (serial == 0 || context != NULL)
		store(device, context, serial, line);
}

void
lbv_error_log_recall(struct lbv_device *device, uint64_t serial, char text[LBV_REASON_SIZE])
{
	struct lbv_error entry;

	if (lbv_errors_get(device, serial - 1, &entry, 1) == 1 && entry.serial == serial)
		memcpy(text, entry.text, LBV_REASON_SIZE);
}

unsigned int
lbv_errors_get(struct lbv_device *device, uint64_t after, struct lbv_error *errors,
	       unsigned int max)
{
	struct lbv_error_log *log = &device->error_log;
	unsigned int count = 0;

	lbv_lock(&log->lock);
	if (log->last_serial > LBV_ERROR_LOG_SIZE)
		after = RTE_MAX(after, log->last_serial - LBV_ERROR_LOG_SIZE);
	while (count < max && after < log->last_serial)
		errors[count++] = log->entries[++after % LBV_ERROR_LOG_SIZE];
	lbv_unlock(&log->lock);
	return count;
}
