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

#include "endpoint.h"

struct responder {
	struct endpoint endpoint;
	struct inflow *inflows;	    /**< One for each QP. */
	struct receive *chain;	    /**< A batch of receives, built once. */
	const struct inflow *aimed; /**< The QP for which the whole chain is right as it stands. */
};

/** Close it even if this fails. */
int responder_open(struct responder *responder, const struct placement *placement,
		   const struct load *load);
void responder_close(struct responder *responder);

/** Connect to the requester on @p card, and post the first receives. */
int responder_connect(struct responder *responder, json_t *card);

/** Take the messages that have come, and post new receives. Returns how many came. */
int responder_step(struct responder *responder);

/** How many messages a QP has taken. */
uint64_t responder_received(const struct responder *responder, unsigned int qp);

#endif /* APP_BENCH_RESPONDER_H */
