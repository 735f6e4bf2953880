/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_RESPONDER_H
#define APP_BENCH_RESPONDER_H

/**
 * @file
 * The passive end of a load: memory to aim at, and receives for the messages that need them.
 * For one thread at a time. Calls that fail say why.
 */

#include "counts.h"
#include "endpoint.h"

struct responder {
	struct endpoint endpoint;
	struct inflow *inflows;	    /**< One for each QP. */
	struct receive *chain;	    /**< A batch of receives, built once. */
	struct ibv_sge *pieces;	    /**< Their SGEs, where a receive has several. */
	const struct inflow *aimed; /**< The QP for which the whole chain is right as it stands. */
	struct qp_index *by_number; /**< The QPs, sorted. */
	bool inspects;		    /**< It looks at each message, and does not just count it. */
	bool expects_flushes;	    /**< Its QPs may have been halted. */

	uint64_t taken;	      /**< Completions. This and the next three count from the start. */
	uint64_t uncounted;   /**< Those of them that were duplicates or flushes. */
	uint64_t passed;      /**< Numbered messages up to the latest that came on each QP. */
	uint64_t written_off; /**< Messages that were counted as lost or unfinished. */
	uint64_t bytes;	      /**< Of the numbered messages since they were last counted. */
};

/** As endpoint_open(). */
int responder_open(struct responder *responder, const struct placement *placement,
		   const struct load *load, const struct endpoint *host);
void responder_close(struct responder *responder);

/** Connect to the requester on @p card, and post the first receives. */
int responder_connect(struct responder *responder, json_t *card);

/** Take the messages that have come, and post new receives. Returns how many came. */
int responder_step(struct responder *responder);

/** The messages that have come or were written off, to compare with those that are due. */
static inline uint64_t
responder_settled(const struct responder *responder)
{
	return responder->taken - responder->uncounted + responder->written_off;
}

/** Write off what UC or UD has not brought. If the run @p was_cut, the latest are not lost. */
void responder_correct(struct responder *responder, struct run_counts *counts, bool was_cut);

#endif /* APP_BENCH_RESPONDER_H */
