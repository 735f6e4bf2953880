/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_RESULT_H
#define APP_BENCH_RESULT_H

/**
 * @file
 * The result document of doc/results.md, from which the table and the CSV are printed too. Rows
 * are printed as they come, so the document does not keep them.
 */

#include "traffic.h"

/** All that was measured of one load. */
struct measurement {
	struct sample warmup;
	unsigned int nb_samples;
	struct sample samples[LOAD_MAX_REPEAT];
	struct histogram latency;
	uint64_t switch_drops, switch_pauses; /**< During the samples. */
	double memcpy_bound;
	double wire_bound; /**< Negative on the direct path. */
};

/** A document without rows. Logs the warnings that the set-up deserves. */
json_t *result_create(const struct node *node, const struct settings *settings);

/** A new row, which the caller frees. Its warnings go into the document. */
json_t *result_row(json_t *result, const struct settings *point, const struct traffic *traffic,
		   const struct measurement *measurement);

/** Log a warning, and keep it in the document. */
void result_warn(json_t *result, const char *format, ...) __rte_format_printf(2, 3);

#endif /* APP_BENCH_RESULT_H */
