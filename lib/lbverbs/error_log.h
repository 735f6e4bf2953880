/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ERROR_LOG_H
#define LBV_ERROR_LOG_H

/**
 * @file
 * Saying why: the thread's last error, and the device's log of the latest ones. Thread-safe.
 */

#include <rte_common.h>

#include <queue/caps.h>
#include <queue/lock.h>

#include "lbv_stats.h"

struct lbv_error_log {
	struct lbv_lock lock;
	uint64_t last_serial;
	struct lbv_error entries[LBV_ERROR_LOG_SIZE];
};

/** Set lbv_last_error(). */
void lbv_set_last_error(const char *format, ...) __rte_format_printf(1, 2) __rte_cold;

/** Add a line to the log. Returns its serial. */
uint64_t lbv_error_log_add(struct lbv_device *device, const char *format, ...)
	__rte_format_printf(2, 3) __rte_cold;

/**
 * Take a line from a poster: it replaces the entry with that serial, or is added if that is 0.
 * Bytes other than printable ASCII become '?'.
 */
void lbv_error_log_amend(struct lbv_device *device, uint64_t serial, const char *line);

/** Copy an entry's text, unless newer entries have pushed it out. */
void lbv_error_log_recall(struct lbv_device *device, uint64_t serial, char text[LBV_REASON_SIZE]);

/** Set lbv_last_error(); the value is the negated @p error. */
#define lbv_fail(error, ...) (lbv_set_last_error(__VA_ARGS__), -(error))

/** Likewise for a refused verb, which is also logged. */
#define lbv_refuse(device, error, ...)                                                      \
	(lbv_set_last_error(__VA_ARGS__), lbv_error_log_amend(device, 0, lbv_last_error()), \
	 -(error))

#endif /* LBV_ERROR_LOG_H */
