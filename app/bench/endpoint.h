/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_ENDPOINT_H
#define APP_BENCH_ENDPOINT_H

/**
 * @file
 * The verbs objects at one end of a load. One thread at a time may post and poll on them.
 * Calls that fail say why.
 */

#include <jansson.h>

#include <lbverbs.h>

#include "load.h"

/** Where an endpoint lives. Its QPs take turns over the workers. */
struct placement {
	struct lbv_device *device;
	unsigned int first_worker;
	unsigned int nb_workers;
	unsigned int first_turn; /**< So that the routes' first QPs have different workers. */
	int numa_node;
};

struct endpoint {
	struct lbv_device *device;
	const struct load *load;
	struct lbv_context *context;
	struct lbv_pd *pd;
	struct lbv_cq *cq;
	struct lbv_buffers *buffers;
	uint32_t lkey;
	uint32_t rkey;
	uint32_t remote_key;
	struct link {
		struct lbv_qp *qp;
		char *area;
		uint64_t remote_area;
	} * links; /**< One for each of the load's QPs. */
};

/** @p load must outlive it. Close it even if this fails. */
int endpoint_open(struct endpoint *endpoint, const struct placement *placement,
		  const struct load *load, enum load_end end);
void endpoint_close(struct endpoint *endpoint);

/** What the other end needs in order to connect. */
json_t *endpoint_card(const struct endpoint *endpoint);

/** Bring each QP to RTS, connected to its partner on @p card, which may come from anywhere. */
int endpoint_connect(struct endpoint *endpoint, json_t *card);

/** Add QPs that are connected and stay silent. */
int endpoint_add_idle_qps(struct endpoint *endpoint, unsigned int count);

/** Say why a request on one of the endpoint's QPs failed. */
void endpoint_log_failure(const struct endpoint *endpoint, const struct ibv_wc *wc);

/** The memory of a QP's message @p number. It divides, so it is not for the fast path. */
static inline char *
endpoint_slot(const struct endpoint *endpoint, enum load_end end, unsigned int qp, uint64_t number)
{
	const struct load *load = endpoint->load;

	return endpoint->links[qp].area + number % load->slots[end] * load->stride;
}

#endif /* APP_BENCH_ENDPOINT_H */
