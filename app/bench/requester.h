/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_REQUESTER_H
#define APP_BENCH_REQUESTER_H

/**
 * @file
 * The active end of a load. Every message goes through lbv_post_send() and lbv_cq_poll().
 * For one thread at a time. Calls that fail say why, and the requester is then good only to close.
 */

#include <provider/work_ring.h>

#include "counts.h"
#include "endpoint.h"
#include "histogram.h"

/** The requests of one QP. */
struct flow {
	struct lbv_work_ring in_flight;
	uint32_t unsignalled;	  /**< Requests posted since the last signalled one. */
	uint32_t slot[LOAD_ENDS]; /**< Of the next request. */
	uint32_t turn;		  /**< Of that request in a mix's cycle. */
	uint64_t completed;
	uint64_t oldest_timed; /**< Its oldest request's number among those of all flows. */
};

struct requester {
	struct endpoint endpoint;
	const struct endpoint *responder; /**< NULL if it is on another host. */
	struct flow *flows;
	struct request *chain;	/**< A batch of requests, built once. */
	struct ibv_sge *pieces; /**< Their SGEs, where a request has several. */
	bool is_plain; /**< Only the addresses differ between requests, and each has one SGE. */
	const struct flow *aimed; /**< The flow for which the whole chain is right as it stands. */
	bool posting;
	uint64_t completed; /**< Since requester_begin(), as are the fields below. */

	/* A timed load posts one request at a time, to each flow in turn. */
	unsigned int next_flow;
	uint64_t posted;
	uint64_t start;	 /**< The TSC at which request 0 was due, or the latest was posted. */
	double interval; /**< TSC cycles between requests; 0 to wait for each completion. */
	uint64_t unsent; /**< Requests that were due and had found no room at the end. */
	struct histogram latency;
};

/** As endpoint_open(). */
int requester_open(struct requester *requester, const struct placement *placement,
		   const struct load *load, const struct endpoint *responder,
		   const struct endpoint *host);
void requester_close(struct requester *requester);

/** Connect to the responder on @p card. */
int requester_connect(struct requester *requester, json_t *card);

/** Start posting. No request may be in flight. */
int requester_begin(struct requester *requester);

/** Take completions and post what they make room for. Returns how many there were. */
int requester_step(struct requester *requester);

/** Stop posting. */
void requester_end(struct requester *requester);

/**
 * If a QP's last request is unsignalled, post a signalled one behind it as soon as there is room,
 * so that all can be seen to complete. Call it until the flow is empty.
 */
int requester_signal_last(struct requester *requester, unsigned int qp);

/** Give up what is in flight, and count what has completed unseen. It can then only be closed. */
int requester_abandon(struct requester *requester);

/** Of the run since requester_begin(). */
struct run_counts requester_counts(const struct requester *requester);

#endif /* APP_BENCH_REQUESTER_H */
