/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_CSV_H
#define APP_BENCH_CSV_H

/**
 * @file
 * The rows of a result as CSV, on standard output.
 */

#include <jansson.h>

/** Any row of the run gives the same heading. */
void csv_print_heading(json_t *result, json_t *row);
void csv_print_row(json_t *result, json_t *row);

#endif /* APP_BENCH_CSV_H */
