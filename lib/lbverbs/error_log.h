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

#include <abi/caps.h>
#include <ipc/lock.h>

#include "lbv_stats.h"

struct lbv_context;

struct lbv_error_log {
	struct lbv_lock lock;
	uint64_t last_serial;
	struct lbv_error entries[LBV_ERROR_LOG_SIZE];
	/** Who may reword each entry. Only compared, so the context may be gone. */
	const struct lbv_context *owners[LBV_ERROR_LOG_SIZE];
};

/** Set lbv_last_error(). */
void lbv_set_last_error(const char *format, ...) __rte_format_printf(1, 2) __rte_cold;

/**
 * Add a line to the log, and return its serial. Bytes other than printable ASCII become '?'.
 * @param owner The context that may reword it, or NULL.
 */
uint64_t lbv_error_log_add_for(struct lbv_device *device, const struct lbv_context *owner,
			       const char *format, ...) __rte_format_printf(3, 4) __rte_cold;

#define lbv_error_log_add(device, ...) lbv_error_log_add_for(device, NULL, __VA_ARGS__)

/**
 * Take a line from a context's provider. It is added if @p serial is 0; otherwise it replaces that
 * entry, if the context owns it.
 */
void lbv_error_log_amend(struct lbv_device *device, const struct lbv_context *context,
			 uint64_t serial, const char *line);

/** Copy an entry's text, unless newer entries have pushed it out. */
void lbv_error_log_recall(struct lbv_device *device, uint64_t serial, char text[LBV_REASON_SIZE]);

/** Set lbv_last_error(); the value is the negated @p error. */
#define lbv_fail(error, ...) (lbv_set_last_error(__VA_ARGS__), -(error))

/** Likewise for a refused verb, which is also logged. */
#define lbv_refuse(device, error, ...)                                                       \
	(lbv_set_last_error(__VA_ARGS__), lbv_error_log_add(device, "%s", lbv_last_error()), \
	 -(error))

#endif /* LBV_ERROR_LOG_H */
