/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ERROR_LOG_H
#define LBV_ERROR_LOG_H

/**
 * @file
 * Saying why: the thread's last error, and a log of the latest ones. Thread-safe.
 * In the log, bytes other than printable ASCII become '?'.
 */

#include <rte_common.h>

#include <abi/caps.h>
#include <ipc/lock.h>

#include "lbv_stats.h"
#include "timers.h"

struct lbv_log_entry {
	struct lbv_error error;
	const void *owner; /**< Who may reword it. Only compared, so it may be gone. */
	uint64_t topic;	   /**< 0 unless its repeats are counted. */
	uint64_t count;
};

/** Set the clock, and zero the rest. */
struct lbv_error_log {
	const struct lbv_clock *clock;
	struct lbv_lock lock; /**< Guards the rest. */
	uint64_t last_serial;
	uint32_t count;
	struct lbv_log_entry entries[LBV_ERROR_LOG_SIZE]; /**< Oldest first. */
};

/** Set lbv_last_error(). */
void lbv_set_last_error(const char *format, ...) __rte_format_printf(1, 2) __rte_cold;

/** Set lbv_last_error(); the value is the negated @p error. */
#define lbv_fail(error, ...) (lbv_set_last_error(__VA_ARGS__), -(error))

/** Add a line, which @p owner may reword unless that is NULL. Returns its serial. */
uint64_t lbv_error_log_add(struct lbv_error_log *log, const void *owner, const char *format, ...)
	__rte_format_printf(3, 4) __rte_cold;

/**
 * Add a line that can come in floods. It takes the place of the earlier one about the same
 * @p subject and @p cause, as a new entry that counts them. Once a quarter of the log is such
 * entries, further subjects share one for each cause.
 *
 * @return The entry's topic, for lbv_error_log_recall().
 */
uint64_t lbv_error_log_count(struct lbv_error_log *log, const void *cause, uint32_t subject,
			     const char *format, ...) __rte_format_printf(4, 5) __rte_cold;

/** Add a line if @p serial is 0; otherwise put it in that entry, if @p owner owns that. */
void lbv_error_log_amend(struct lbv_error_log *log, const void *owner, uint64_t serial,
			 const char *line);

/** Copy the latest line of a topic, without its count, unless newer entries have pushed it out. */
void lbv_error_log_recall(struct lbv_error_log *log, uint64_t topic, char text[LBV_REASON_SIZE]);

/** As lbv_errors_get_sized(). */
unsigned int lbv_error_log_read(struct lbv_error_log *log, uint64_t after, struct lbv_error *errors,
				unsigned int max, size_t size);

#endif /* LBV_ERROR_LOG_H */
