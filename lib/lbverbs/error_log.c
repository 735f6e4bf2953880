/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <rte_per_lcore.h>

#include "error_log.h"
#include "log_types.h"
#include "sized.h"

_Static_assert(RTE_SIZEOF_FIELD(struct lbv_error, text) == LBV_REASON_SIZE,
	       "an entry holds one reason");

#define MOST_TOPICS (LBV_ERROR_LOG_SIZE / 4)
#define ANY_SUBJECT UINT32_MAX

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

static void
set_text(struct lbv_log_entry *entry, const char *line)
{
	char *text = entry->error.text;
	size_t i;

	for (i = 0; i < sizeof(entry->error.text) - 1 && line[i] != '\0'; i++)
		text[i] = (char)(line[i] >= ' ' && line[i] <= '~' ? line[i] : '?');
	text[i] = '\0';
}

static void
remove_entry(struct lbv_error_log *log, struct lbv_log_entry *entry)
{
	memmove(entry, entry + 1, (&log->entries[--log->count] - entry) * sizeof(*entry));
}

static struct lbv_log_entry *
append(struct lbv_error_log *log, const void *owner, const char *line)
{
	struct lbv_log_entry *entry;

	if (log->count == LBV_ERROR_LOG_SIZE)
		remove_entry(log, log->entries);
	entry = &log->entries[log->count++];
	*entry = (struct lbv_log_entry){
		.error = {.serial = ++log->last_serial, .time_ns = lbv_clock_now(log->clock)},
		.owner = owner,
	};
	set_text(entry, line);
	return entry;
}

uint64_t
lbv_error_log_add(struct lbv_error_log *log, const void *owner, const char *format, ...)
{
	char line[LBV_REASON_SIZE];
	uint64_t serial;
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	lbv_lock(&log->lock);
	serial = append(log, owner, line)->error.serial;
	lbv_unlock(&log->lock);
	LBV_LOG(INFO, core, "%s", line);
	return serial;
}

/* Causes are addresses in one program, so their low halves tell them apart. */
static uint64_t
topic_of(const void *cause, uint32_t subject)
{
	return (uint64_t)subject << 32 | (uint32_t)(uintptr_t)cause;
}

/* The topic's entry; or NULL, and then @p nb_topics is the number of others. */
static struct lbv_log_entry *
find_topic(struct lbv_error_log *log, uint64_t topic, unsigned int *nb_topics)
{
	*nb_topics = 0;
	for (uint32_t i = log->count; i-- > 0;) {
		if (log->entries[i].topic == topic)
			return &log->entries[i];
		*nb_topics += log->entries[i].topic != 0;
	}
	return NULL;
}

uint64_t
lbv_error_log_count(struct lbv_error_log *log, const void *cause, uint32_t subject,
		    const char *format, ...)
{
	uint64_t topic = topic_of(cause, subject), count = 1;
	struct lbv_log_entry *entry;
	char line[LBV_REASON_SIZE];
	unsigned int nb_topics;
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	lbv_lock(&log->lock);
	entry = find_topic(log, topic, &nb_topics);
	if (entry == NULL && nb_topics >= MOST_TOPICS) {
		topic = topic_of(cause, ANY_SUBJECT);
		entry = find_topic(log, topic, &nb_topics);
	}
	if (entry != NULL) {
		count += entry->count;
		remove_entry(log, entry);
	}
	entry = append(log, NULL, line);
	entry->topic = topic;
	entry->count = count;
	lbv_unlock(&log->lock);
	if (count == 1)
		LBV_LOG(INFO, core, "%s", line);
	return topic;
}

void
lbv_error_log_amend(struct lbv_error_log *log, const void *owner, uint64_t serial, const char *line)
{
	lbv_lock(&log->lock);
	if (serial == 0)
		append(log, owner, line);
	for (uint32_t i = 0; i < log->count && owner != NULL; i++)
		if (log->entries[i].error.serial == serial && log->entries[i].owner == owner)
			set_text(&log->entries[i], line);
	lbv_unlock(&log->lock);
	LBV_LOG(INFO, core, "%s", line);
}

void
lbv_error_log_recall(struct lbv_error_log *log, uint64_t topic, char text[LBV_REASON_SIZE])
{
	const struct lbv_log_entry *entry;
	unsigned int nb_topics;

	lbv_lock(&log->lock);
	entry = find_topic(log, topic, &nb_topics);
	if (entry != NULL)
		memcpy(text, entry->error.text, LBV_REASON_SIZE);
	lbv_unlock(&log->lock);
}

/* The count takes the end of a line that leaves no room for it. */
static void
describe(const struct lbv_log_entry *entry, struct lbv_error *error)
{
	const size_t room = sizeof(" (18446744073709551615 like this)");

	*error = entry->error;
	if (entry->count > 1)
		snprintf(error->text + strnlen(error->text, sizeof(error->text) - room), room,
			 " (%" PRIu64 " like this)", entry->count);
}

unsigned int
lbv_error_log_read(struct lbv_error_log *log, uint64_t after, struct lbv_error *errors,
		   unsigned int max, size_t size)
{
	unsigned int count = 0;
	struct lbv_error error;

	lbv_lock(&log->lock);
	for (uint32_t i = 0; i < log->count && count < max; i++) {
		if (log->entries[i].error.serial <= after)
			continue;
		describe(&log->entries[i], &error);
		LBV_COPY_OUT(errors, count++, size, error);
	}
	lbv_unlock(&log->lock);
	return count;
}
