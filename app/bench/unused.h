/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_UNUSED_H
#define APP_BENCH_UNUSED_H

/**
 * @file
 * Options that were given, and that would not be heeded. Each text has the cause and the fix.
 */

#include "settings.h"

/** Takes one text, which is valid during the call. */
typedef void unused_fn(void *arg, const char *text);

/** Of an option of the shape that no load at all would use; or NULL. */
const char *unused_shape(const struct settings *settings);

/** Call @p warn for each option that some of the loads do not heed, or not in full. */
void unused_by_loads(const struct settings *settings, unused_fn *warn, void *arg);

/** Call it for each that has no effect whatever the load. @p settings are not a sweep's point. */
void unused_by_program(const struct settings *settings, unused_fn *warn, void *arg);

/** Log the text as a warning. */
unused_fn unused_log;

#endif /* APP_BENCH_UNUSED_H */
