/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* A client whose device is killed. */

#include <pthread.h>

#include "trials.h"

#define SIZE (256 * KIB)
#define OUTSTANDING 8

static void *
block_on_async_event(void *context)
{
	struct ibv_async_event event;

	REQUIRE(ibv_get_async_event(context, &event) == 0);
	REQUIRE(event.event_type == IBV_EVENT_DEVICE_FATAL);
	ibv_ack_async_event(&event);
	return NULL;
}

/* An event or an error: either will do. */
static void *
block_on_channel(void *channel)
{
	struct ibv_cq *cq;
	void *cq_context;

	if (ibv_get_cq_event(channel, &cq, &cq_context) == 0)
		ibv_ack_cq_events(cq, 1);
	return NULL;
}

static void *
call_until_refused(void *context)
{
	struct ibv_pd *pd;

	while ((pd = ibv_alloc_pd(context)) != NULL)
		REQUIRE(ibv_dealloc_pd(pd) == 0);
	return NULL;
}

static void
expect_flushes(struct ibv_cq *cq, int count)
{
	struct ibv_wc wc;

	while (count-- > 0) {
		REQUIRE(ibv_poll_cq(cq, 1, &wc) == 1);
		REQUIRE_STATUS(wc.status, IBV_WC_WR_FLUSH_ERR);
	}
	REQUIRE(ibv_poll_cq(cq, 1, &wc) == 0);
}

/* Sends that find no receive, and receives that get no send. */
static void
post_outstanding(struct ibv_qp *qp, struct piece memory)
{
	for (int i = 0; i < OUTSTANDING / 2; i++) {
		post(qp, IBV_WR_SEND, memory, memory);
		post_receive(qp, memory);
	}
}

void
trial_outlive_device(char **args __rte_unused)
{
	struct client blocked, polling;
	struct ibv_mr *mrs[2];
	struct piece memory;
	struct pair pairs[2];
	pthread_t threads[3];

	client_open(&blocked);
	client_open(&polling);
	mrs[0] = client_buffer(&blocked, SIZE);
	memory = piece_of(mrs[0], 0, SIZE);
	fill(memory, 1);
	mrs[1] = client_register(&polling, memory.addr, SIZE);
	pairs[0] = client_pair(&blocked, IBV_QPT_RC);
	pairs[1] = client_pair(&polling, IBV_QPT_RC);
	post_outstanding(pairs[0].requester, memory);
	post_outstanding(pairs[1].requester, piece_of(mrs[1], 0, SIZE));
	REQUIRE(ibv_req_notify_cq(blocked.cq, 0) == 0);
	pthread_create(&threads[0], NULL, block_on_async_event, blocked.context);
	pthread_create(&threads[1], NULL, block_on_channel, blocked.channel);
	pthread_create(&threads[2], NULL, call_until_refused, blocked.context);
	puts("blocked");

	/*
	 * This context makes no call but ibv_poll_cq(), and must learn of the death all the same.
	 */
	for (int flushed = 0; flushed < OUTSTANDING; sched_yield()) {
		struct ibv_wc wc;

		if (ibv_poll_cq(polling.cq, 1, &wc) == 1) {
			REQUIRE_STATUS(wc.status, IBV_WC_WR_FLUSH_ERR);
			flushed++;
		}
	}
	for (size_t i = 0; i < RTE_DIM(threads); i++)
		pthread_join(threads[i], NULL);
	expect_flushes(blocked.cq, OUTSTANDING);
	post_outstanding(pairs[0].requester, memory);
	expect_flushes(blocked.cq, OUTSTANDING);

	for (size_t i = 0; i < RTE_DIM(pairs); i++) {
		pair_destroy(pairs[i]);
		REQUIRE(ibv_dereg_mr(mrs[i]) == 0);
	}
	client_close(&blocked);
	client_close(&polling);
	REQUIRE(is_filled(memory, 1));

	await_test("orphaned");
	trial_prove(NULL);
}
