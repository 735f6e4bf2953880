/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_LOG_H
#define APP_LOG_H

/**
 * @file
 * Lines on standard error. Control characters in them are shown as '?'.
 */

#include <stdio.h>

#include <rte_common.h>
#include <rte_log.h>

#define APP_NAME "dpdk-lbverbs"
#define EXIT_USAGE 2

/** Print one line. Thread-safe. */
void log_line(const char *format, ...) __rte_format_printf(1, 2);

/** Print one line, and evaluate to the negative of the errno @p error. */
#define log_error(error, ...) (log_line(__VA_ARGS__), -(error))

extern int log_type; /**< app.lbverbs, in the EAL's log. */

/** Print one line if --log-level asks for this program's debug messages. Thread-safe. */
#define log_debug(...) (rte_log_can_log(log_type, RTE_LOG_DEBUG) ? log_line(__VA_ARGS__) : (void)0)

/** Begin this thread's lines with "file:line: ", until called with NULL. */
void log_set_place(const char *file, unsigned int line);

/** Send this thread's lines to @p stream, with no name or place, until called with NULL. */
void log_divert(FILE *stream);

/** On a terminal, show a line that the next one replaces. */
void log_progress(const char *format, ...) __rte_format_printf(1, 2);
void log_clear_progress(void);

/** Replace the control characters of @p text, so that it cannot command a terminal. */
char *log_make_printable(char *text);

#endif /* APP_LOG_H */
