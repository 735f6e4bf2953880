/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_TRAFFIC_H
#define APP_BENCH_TRAFFIC_H

/**
 * @file
 * A load on the device: one generator on the main lcore or, if colocated, one on every lcore.
 * For the main lcore. Calls that fail say why.
 */

#include "generator.h"

struct channel;

struct traffic {
	const struct node *node;
	struct load load;
	struct channel *peer;
	uint64_t retransmits;		     /**< The engine's, at traffic_begin(). */
	uint64_t by_sender[LBV_MAX_DEVICES]; /**< Each one's messages, likewise. */
	uint64_t start;			     /**< The TSC at traffic_begin(). */
	bool stopping;			     /**< The main lcore, or one that failed; relaxed. */
	bool hurry;			     /**< As drain.h says. */
	bool is_cut;	  /**< The last run left requests in flight, so the next needs new QPs. */
	unsigned int mtu; /**< The path MTU in bytes, which a peer may lower. */
	unsigned int active; /**< Generators that have not drained. Each; relaxed. */
	unsigned int nb_generators;
	struct generator generators[];
};

/** What happened between traffic_begin() and the end of traffic_end(). */
struct sample {
	uint64_t messages;   /**< Those that arrived. */
	uint64_t lost;	     /**< Those that UC or UD sent and did not deliver. */
	uint64_t unfinished; /**< Those that were still on their way when the end was overdue. */
	double bytes;	     /**< Of the messages that arrived. */
	uint64_t errors;
	uint64_t unsent;
	uint64_t retransmits;
	double seconds;
	/** Each sender's messages until the stop. Those that drain would flatter a starved one. */
	uint64_t by_sender[LBV_MAX_DEVICES];
};

/** Returns NULL if it fails. @p peer is NULL unless the load is remote. */
struct traffic *traffic_open(const struct node *node, const struct load *load,
			     struct channel *peer);
void traffic_close(struct traffic *traffic);

void traffic_begin(struct traffic *traffic);

/** Work for about a millisecond. Returns false once a generator has failed. */
bool traffic_work(struct traffic *traffic);

double traffic_seconds(const struct traffic *traffic);

/** Stop and wait for what is in flight, as drain.h does. Adds the latencies to @p latency, unless
 * it is NULL. */
struct sample traffic_end(struct traffic *traffic, struct histogram *latency);

/** After runs without an error: why --damage has had no effect. */
const char *traffic_explain_damage(const struct traffic *traffic);

#endif /* APP_BENCH_TRAFFIC_H */
