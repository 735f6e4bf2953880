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

/** For the UD QPs at both ends. */
#define ENDPOINT_QKEY 0x1b7e4b5

struct endpoint {
	struct lbv_device *device;
	const struct load *load;
	bool is_guest; /**< The context and its queues are those of the other direction's endpoint.
			*/
	struct lbv_context *context;
	struct lbv_pd *pd;
	struct lbv_cq *cq;
	struct lbv_cq *guest_cq;
	struct lbv_srq *srq;
	struct ibv_ah *ah; /**< Of the other end, for UD. */
	enum ibv_mtu
		path_mtu; /**< The port's, or once connected the other end's if that is less. */
	struct lbv_buffers *buffers;
	uint32_t lkey;
	uint32_t rkey;
	uint32_t remote_key;
	struct link {
		struct lbv_qp *qp;
		char *area;
		uint64_t remote_area;
		uint32_t remote_qp;
		/** At a responder: the messages that verify_prepare() has seen for it. */
		uint64_t prepared;
	} * links; /**< One for each of the load's QPs. */
};

/**
 * @p load must outlive it. Close it even if this fails. If the load is bidirectional, @p host may
 * be an endpoint for the other @p end, whose QPs this one then shares and which must outlive it.
 */
int endpoint_open(struct endpoint *endpoint, const struct placement *placement,
		  const struct load *load, enum load_end end, const struct endpoint *host);
void endpoint_close(struct endpoint *endpoint);

/** What the other end needs in order to connect. */
json_t *endpoint_card(const struct endpoint *endpoint);

/** Bring each QP to RTS, connected to its partner on @p card, which may come from anywhere. */
int endpoint_connect(struct endpoint *endpoint, json_t *card);

/** Add QPs that are connected and stay silent. */
int endpoint_add_idle_qps(struct endpoint *endpoint, unsigned int count);

/** Put a QP in error, so that it sends no more. Returns how many requests it has ever completed. */
uint64_t endpoint_halt(struct endpoint *endpoint, unsigned int qp);

/** Say why a request on one of the endpoint's QPs failed. */
void endpoint_log_failure(const struct endpoint *endpoint, const struct ibv_wc *wc);

/** The memory of a QP's message @p number. It divides, so it is not for the fast path. */
static inline char *
endpoint_slot(const struct endpoint *endpoint, enum load_end end, unsigned int qp, uint64_t number)
{
	const struct load *load = endpoint->load;

	return endpoint->links[qp].area + number % load->slots[end] * load->stride;
}

/** Cut @p whole into @p count adjacent pieces, of which the last takes the remainder. */
static inline void
endpoint_split(struct ibv_sge whole, uint32_t count, struct ibv_sge *pieces)
{
	const uint32_t length = whole.length / count;

	for (uint32_t i = 0; i < count; i++)
		pieces[i] = (struct ibv_sge){whole.addr + (uint64_t)i * length, length, whole.lkey};
	pieces[count - 1].length += whole.length % count;
}

#endif /* APP_BENCH_ENDPOINT_H */
