/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_GENERATOR_H
#define APP_BENCH_GENERATOR_H

/**
 * @file
 * One lcore's share of a load: a requester and its responder for each stream and, if
 * colocated, their worker. Of a remote load it has this host's ends. For one thread at a time.
 * Calls that fail say why; a failure sticks.
 */

#include "node.h"
#include "requester.h"
#include "responder.h"

struct pair {
	struct responder responder;
	struct requester requester;
	struct route route;
	uint64_t due; /**< What drain_arrivals() waits for, as in struct run_counts. */
} __rte_cache_aligned;

struct generator {
	const struct node *node;
	unsigned int index; /**< If colocated, that of its worker. */
	bool sends;	    /**< It has requesters, which a far end seldom has. */
	bool responds;	    /**< Its responders are connected, which a near end's seldom is. */
	bool takes_receives;
	bool is_cut; /**< A drain has run out of time. It cannot begin again. */
	int error;
	unsigned int idle_turns;
	uint64_t end; /**< The TSC at which a drain last saw a message complete or arrive. */
	const struct load *load;
	unsigned int nb_pairs;
	struct pair *pairs; /**< By route, and then likewise for the other direction. */
} __rte_cache_aligned;

/** Connect the two ends, unless the load is remote. Close it even if this fails. */
int generator_open(struct generator *generator, const struct node *node, const struct load *load,
		   unsigned int index);
void generator_close(struct generator *generator);

/** What the other host of a remote load needs in order to connect. */
json_t *generator_cards(const struct generator *generator);

/** Connect to the other host, by its cards. */
int generator_connect(struct generator *generator, json_t *cards);

/** Start posting. drain.h has the calls that end it. */
int generator_begin(struct generator *generator);

/** Visit each pair once. */
int generator_turn(struct generator *generator);

/** The TSC in a millisecond. */
uint64_t generator_slice_end(void);

/** Work for about that long, and at least a turn. */
int generator_work(struct generator *generator);

#endif /* APP_BENCH_GENERATOR_H */
