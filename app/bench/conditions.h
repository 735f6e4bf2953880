/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_CONDITIONS_H
#define APP_BENCH_CONDITIONS_H

/**
 * @file
 * What a row ran under. Every row of a run gets the same fields, null where one does not apply.
 */

#include "traffic.h"

/** Add the conditions of the load and the engine to @p row, and the sweep's values. */
void conditions_describe(json_t *row, const struct settings *point, const struct traffic *traffic);

#endif /* APP_BENCH_CONDITIONS_H */
