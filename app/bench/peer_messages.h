/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_PEER_MESSAGES_H
#define APP_BENCH_PEER_MESSAGES_H

/**
 * @file
 * What the two hosts of a benchmark say. The near one sends objects with an "ask":
 *
 *   open   "version", "load" and "cards". The answer has the far "cards".
 *   begin  Start posting too. There is no answer.
 *   stop   Drain, with "hurry" or not. The answer is a report on the far host's requests.
 *   check  A report on the near host's requests. The answer is that report, corrected.
 *   end    There is no answer.
 *
 * Each answer has "ok". Only a bidirectional load needs begin and stop.
 * Readers take what may come from anywhere, and say why they fail.
 */

#include <jansson.h>

#include "counts.h"
#include "load.h"

/** What a host says of its requests, after it has drained them. */
struct peer_report {
	struct run_counts counts;
	unsigned int delay_ms; /**< As drain_delay_ms(). */
	bool is_cut;
};

/** The "version" and the "load". The load is the options that make it, as they would be typed. */
json_t *peer_describe_load(const struct load *load);

/** Make the far host's load of them. */
int peer_read_load(json_t *message, struct load *load);

json_t *peer_describe_report(const struct peer_report *report);
int peer_read_report(json_t *message, struct peer_report *report);

#endif /* APP_BENCH_PEER_MESSAGES_H */
