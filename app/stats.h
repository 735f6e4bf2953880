/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_STATS_H
#define APP_STATS_H

/**
 * @file
 * The counters as rates on the screen and as a file at exit. For the main lcore.
 */

#include <stdio.h>

#include "node.h"

/** The counters of @p only, or with NULL the sums over all devices. Thread-safe. */
struct lbv_stats stats_of(const struct node *node, struct lbv_device *only);

/** Open --stats-file and start the timer of --stats-period. */
int stats_start(const struct node *node, const struct settings *settings);

/** Stop the timer and write the file. */
int stats_finish(const struct node *node, const struct settings *settings);

/** Keep the engine's counters for the rates and the file. Call it before node_restart(). */
void stats_carry_over(const struct node *node);

/** Print one line of rates since the last such line. */
void stats_print_rates(const struct node *node, FILE *stream);

/** Make the counters of @p only, or with NULL of all devices, and the rates start again. */
void stats_clear(const struct node *node, struct lbv_device *only);

#endif /* APP_STATS_H */
