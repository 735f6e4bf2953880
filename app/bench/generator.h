/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_GENERATOR_H
#define APP_BENCH_GENERATOR_H

/**
 * @file
 * One lcore's share of a load: a requester and its responder on each route of the pattern and, if
 * colocated, their worker. For one thread at a time. Calls that fail say why; a failure sticks.
 */

#include "node.h"
#include "requester.h"
#include "responder.h"

struct pair {
	struct responder responder;
	struct requester requester;
} __rte_cache_aligned;

struct generator {
	const struct node *node;
	unsigned int index; /**< If colocated, that of its worker. */
	bool takes_receives;
	int error;
	unsigned int idle_turns;
	const struct load *load;
	unsigned int nb_pairs;
	struct pair *pairs; /**< By route. */
} __rte_cache_aligned;

/** Connect the two ends, unless the load is remote. Close it even if this fails. */
int generator_open(struct generator *generator, const struct node *node, const struct load *load,
		   unsigned int index);
void generator_close(struct generator *generator);

/** Start posting. */
int generator_begin(struct generator *generator);

/** Work for about a millisecond. */
int generator_work(struct generator *generator);

/**
 * Stop posting, and work until every request has completed and has been checked. On the main
 * lcore, the event loop takes turns meanwhile.
 */
int generator_end(struct generator *generator);

#endif /* APP_BENCH_GENERATOR_H */
