/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_BENCH_H
#define APP_BENCH_BENCH_H

#include "node.h"

/**
 * Measure each of the settings' loads and print the results, also those so far after a signal.
 * Fails if a load could not run or met an error.
 */
int bench_run(struct node *node, const struct settings *settings);

/** The most memory that one generator needs for any row. */
uint64_t bench_buffer_bytes(const struct settings *settings);

#endif /* APP_BENCH_BENCH_H */
