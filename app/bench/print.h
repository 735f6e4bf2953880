/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_PRINT_H
#define APP_BENCH_PRINT_H

/**
 * @file
 * The result document on standard output, as the settings ask: a table, CSV or JSON.
 * Each grows row by row.
 */

#include <float.h>

#include <jansson.h>

#include "settings.h"

/** A real has as many digits as come back from a double as they were typed. */
#define PRINT_JSON_FLAGS (JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DIG))

/** Zeroed, it has printed nothing. */
struct printer {
	unsigned int rows;
	uint32_t columns; /**< A bit for each figure under the table's latest heading. */
};

/** The first row also prints the heading. */
void print_row(struct printer *printer, const struct settings *point, json_t *result, json_t *row);

/** Print what is left. Says why, and fails, if standard output did not take it all. */
int print_end(struct printer *printer, const struct settings *settings, json_t *result);

#endif /* APP_BENCH_PRINT_H */
