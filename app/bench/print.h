/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_PRINT_H
#define APP_BENCH_PRINT_H

/**
 * @file
 * The result document on standard output, as the settings ask: a table, CSV or JSON.
 */

#include <jansson.h>

#include "settings.h"

/** A table and CSV grow row by row. The document's first row also prints the heading. */
void print_row(const struct settings *settings, json_t *result, json_t *row);

/** Print what is left. Says why, and fails, if standard output did not take it all. */
int print_end(const struct settings *settings, json_t *result);

#endif /* APP_BENCH_PRINT_H */
