/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rte_branch_prediction.h>
#include <rte_cycles.h>

#include "log.h"
#include "requester.h"
#include "verify.h"

#define POLL_BURST 32

/* A signalled request's wr_id is its QP's index, above its position in the flow's ring. */
#define WR_ID(qp, position) ((uint64_t)(qp) << 32 | (uint32_t)(position))

struct request {
	struct ibv_sge sge;
	struct ibv_send_wr wr;
};

static inline void
set_kind(const struct endpoint *endpoint, struct request *request, const struct mix_kind *kind)
{
	static const enum ibv_wr_opcode opcodes[LOAD_OPS] = {
		[LOAD_WRITE] = IBV_WR_RDMA_WRITE,
		[LOAD_READ] = IBV_WR_RDMA_READ,
		[LOAD_SEND] = IBV_WR_SEND,
		[LOAD_FETCH_ADD] = IBV_WR_ATOMIC_FETCH_AND_ADD,
		[LOAD_CMP_SWAP] = IBV_WR_ATOMIC_CMP_AND_SWP,
	};
	const struct load *load = endpoint->load;
	struct ibv_send_wr *wr = &request->wr;

	request->sge.length = kind->size;
	wr->opcode = opcodes[kind->op];
	if (kind->op == LOAD_WRITE && load_announces(load, LOAD_WRITE))
		wr->opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
	else if (load->numbered)
		wr->opcode = IBV_WR_SEND_WITH_IMM;
	wr->send_flags = load_inlines(load, kind) ? IBV_SEND_INLINE : 0;
	if (load_op_is_atomic(kind->op)) {
		wr->wr.atomic.rkey = endpoint->remote_key;
		/* Add 1, or swap 0 for the 0 that is there, which always stores. */
		wr->wr.atomic.compare_add = kind->op == LOAD_FETCH_ADD;
	} else {
		wr->wr.rdma.rkey = endpoint->remote_key;
	}
}

static void
build_chain(struct requester *requester)
{
	const struct endpoint *endpoint = &requester->endpoint;
	const struct load *load = endpoint->load;

	for (unsigned int i = 0; i < load->batch; i++) {
		struct request *request = &requester->chain[i];

		request->sge.lkey = endpoint->lkey;
		request->wr.next = i + 1 < load->batch ? &request[1].wr : NULL;
		request->wr.sg_list = &request->sge;
		request->wr.num_sge = 1;
		set_kind(endpoint, request, &load->mix.kinds[0]);
	}
}

int
requester_open(struct requester *requester, const struct placement *placement,
	       const struct load *load, const struct endpoint *responder,
	       const struct endpoint *host)
{
	memset(requester, 0, sizeof(*requester));
	requester->responder = responder;
	requester->flows = calloc(load->qps, sizeof(*requester->flows));
	requester->chain = calloc(load->batch, sizeof(*requester->chain));
	requester->pieces = calloc(load->batch, load->sge * sizeof(*requester->pieces));
	requester->is_plain = !load_is_mixed(load) && !load->verify && !load->numbered &&
			      load->sge == 1 && load->qp_type != LOAD_UD;
	if (requester->flows == NULL || requester->chain == NULL || requester->pieces == NULL)
		return log_error(ENOMEM, "out of memory");
	for (unsigned int qp = 0; qp < load->qps; qp++)
		lbv_work_ring_resize(&requester->flows[qp].in_flight, load->depth);
	return endpoint_open(&requester->endpoint, placement, load, LOAD_REQUESTER, host);
}

void
requester_close(struct requester *requester)
{
	endpoint_close(&requester->endpoint);
	free(requester->flows);
	free(requester->chain);
	free(requester->pieces);
}

int
requester_connect(struct requester *requester, json_t *card)
{
	if (endpoint_connect(&requester->endpoint, card) < 0)
		return -EIO;
	build_chain(requester);
	return 0;
}

/* All that sets the requests apart from plain ones. They have their addresses. */
static __rte_noinline void
shape(struct requester *requester, unsigned int qp, struct request *chain, uint32_t count)
{
	const struct endpoint *endpoint = &requester->endpoint;
	const struct load *load = endpoint->load;
	const struct mix *mix = &load->mix;
	struct flow *flow = &requester->flows[qp];
	const uint64_t first = flow->completed + lbv_work_ring_used(&flow->in_flight) - count;

	for (uint32_t i = 0; i < count; i++) {
		const struct mix_kind *kind = &mix->kinds[mix->cycle[flow->turn]];
		struct ibv_send_wr *wr = &chain[i].wr;

		if (load_is_mixed(load)) {
			set_kind(endpoint, &chain[i], kind);
			flow->turn = flow->turn + 1 == mix->period ? 0 : flow->turn + 1;
		}
		if (load->sge > 1) {
			wr->sg_list = &requester->pieces[(size_t)i * load->sge];
			wr->num_sge = (int)load_pieces(load, kind);
			endpoint_split(chain[i].sge, wr->num_sge, wr->sg_list);
		}
		if (load->qp_type == LOAD_UD) {
			wr->wr.ud.ah = endpoint->ah;
			wr->wr.ud.remote_qpn = endpoint->links[qp].remote_qp;
			wr->wr.ud.remote_qkey = ENDPOINT_QKEY;
		}
		if (load->numbered)
			wr->imm_data = htobe32((uint32_t)(first + i));
		if (load->verify)
			verify_prepare(endpoint, requester->responder, qp, first + i, wr);
	}
	if (load_is_mixed(load) || load->verify || load->numbered)
		requester->aimed = NULL;
}

/* Point the requests, which the flow has just granted, at its next slots. */
static void
aim(struct requester *requester, unsigned int qp, struct request *chain, uint32_t count)
{
	const struct load *load = requester->endpoint.load;
	const struct link link = requester->endpoint.links[qp];
	const uint32_t near_slots = load->slots[LOAD_REQUESTER];
	const uint32_t far_slots = load->slots[LOAD_RESPONDER];
	const uint64_t stride = load->stride;
	struct flow *flow = &requester->flows[qp];
	uint32_t near = flow->slot[LOAD_REQUESTER], far = flow->slot[LOAD_RESPONDER];

	RTE_BUILD_BUG_ON(offsetof(struct ibv_send_wr, wr.rdma.remote_addr) !=
			 offsetof(struct ibv_send_wr, wr.atomic.remote_addr));
	for (uint32_t i = 0; i < count; i++) {
		chain[i].sge.addr = (uintptr_t)link.area + near * stride;
		chain[i].wr.wr.rdma.remote_addr = link.remote_area + far * stride;
		near = near + 1 == near_slots ? 0 : near + 1;
		far = far + 1 == far_slots ? 0 : far + 1;
	}
	flow->slot[LOAD_REQUESTER] = near;
	flow->slot[LOAD_RESPONDER] = far;
	requester->aimed = near_slots == 1 && count == load->batch ? flow : NULL;
	if (!requester->is_plain)
		shape(requester, qp, chain, count);
}

/* Post the requests that the flow has just granted. Only the signalled ones are touched. */
static inline int
post(struct requester *requester, unsigned int qp, uint32_t count)
{
	const struct load *load = requester->endpoint.load;
	struct request *chain = &requester->chain[load->batch - count];
	struct flow *flow = &requester->flows[qp];
	const uint32_t position = lbv_work_ring_next(&flow->in_flight) - count;
	const uint32_t period = load->signal_every, first = period - 1 - flow->unsignalled;
	uint32_t i;
	int ret;

	if (requester->aimed != flow)
		aim(requester, qp, chain, count);
	for (i = first; i < count; i += period) {
		chain[i].wr.send_flags |= IBV_SEND_SIGNALED;
		chain[i].wr.wr_id = WR_ID(qp, position + i);
	}
	flow->unsignalled = period - 1 - (i - count);
	ret = lbv_post_send(requester->endpoint.links[qp].qp, &chain->wr, NULL);
	for (i = first; i < count; i += period)
		chain[i].wr.send_flags &= ~IBV_SEND_SIGNALED;
	return likely(ret == 0) ? 0 : log_error(EIO, "cannot post: %s", lbv_last_error());
}

/* Post whole batches while they fit; part of one only if no completion would come otherwise. */
static inline int
refill(struct requester *requester, unsigned int qp)
{
	const uint32_t batch = requester->endpoint.load->batch;
	struct flow *flow = &requester->flows[qp];
	struct lbv_work_ring *ring = &flow->in_flight;

	if (!lbv_work_ring_is_low(ring) && lbv_work_ring_used(ring) != flow->unsignalled)
		return 0;
	for (;;) {
		bool completion_is_coming = lbv_work_ring_used(ring) != flow->unsignalled;
		uint32_t count = lbv_work_ring_reserve(ring, batch);

		if (count < batch && completion_is_coming) {
			lbv_work_ring_undo(ring, count);
			return 0;
		}
		if (unlikely(post(requester, qp, count) < 0))
			return -EIO;
	}
}

static uint64_t
due_time(const struct requester *requester, uint64_t request)
{
	return requester->start + (uint64_t)((double)request * requester->interval);
}

/*
 * At a fixed rate a request counts from when it was due, however late it is posted, so the time
 * that it waits behind a slow one is not hidden.
 */
static int
post_next_timed(struct requester *requester)
{
	unsigned int qp = requester->next_flow;
	struct flow *flow = &requester->flows[qp];

	if (requester->interval == 0 ? requester->posted != requester->completed
				     : rte_rdtsc() < due_time(requester, requester->posted))
		return 0;
	if (lbv_work_ring_reserve(&flow->in_flight, 1) == 0)
		return 0;
	requester->posted++;
	requester->next_flow = qp + 1 == requester->endpoint.load->qps ? 0 : qp + 1;
	if (requester->interval == 0)
		requester->start = rte_rdtsc();
	return post(requester, qp, 1) ?: 1;
}

static void
record_latency(struct requester *requester, struct flow *flow, uint64_t now)
{
	uint64_t due = due_time(requester, flow->oldest_timed);

	histogram_add(&requester->latency, now > due ? now - due : 0);
	flow->oldest_timed += requester->endpoint.load->qps;
}

/* A flow's oldest requests have completed. */
static inline int
retire(struct requester *requester, const struct load *load, unsigned int qp, uint32_t count)
{
	struct flow *flow = &requester->flows[qp];

	if (load->verify)
		for (uint32_t i = 0; i < count; i++)
			if (verify_completed(&requester->endpoint, requester->responder, qp,
					     flow->completed + i) < 0)
				return -EBADMSG;
	lbv_work_ring_free(&flow->in_flight, count);
	flow->completed += count;
	requester->completed += count;
	return 0;
}

static inline int
complete(struct requester *requester, const struct load *load, const struct ibv_wc *wc)
{
	unsigned int qp = wc->wr_id >> 32;
	struct flow *flow = &requester->flows[qp];
	uint32_t count = (uint32_t)wc->wr_id + 1 - lbv_work_ring_oldest(&flow->in_flight);

	if (unlikely(wc->status != IBV_WC_SUCCESS)) {
		endpoint_log_failure(&requester->endpoint, wc);
		return -EIO;
	}
	if (unlikely(count == 0 || count > lbv_work_ring_used(&flow->in_flight)))
		return log_error(EBADMSG, "QP %u completed a request that is not in flight",
				 wc->qp_num);
	if (unlikely(retire(requester, load, qp, count) < 0))
		return -EBADMSG;
	return requester->posting && !load->timed ? refill(requester, qp) : 0;
}

int
requester_step(struct requester *requester)
{
	const struct load *load = requester->endpoint.load;
	struct ibv_wc wc[POLL_BURST];
	int count = lbv_cq_poll(requester->endpoint.cq, POLL_BURST, wc);
	uint64_t now = load->timed && count != 0 ? rte_rdtsc_precise() : 0;
	int ret;

	for (int i = 0; i < count; i++) {
		ret = complete(requester, load, &wc[i]);
		if (unlikely(ret < 0))
			return ret;
		if (load->timed)
			record_latency(requester, &requester->flows[wc[i].wr_id >> 32], now);
	}
	if (load->timed && requester->posting) {
		for (int i = 0; i < POLL_BURST && (ret = post_next_timed(requester)) != 0; i++)
			if (unlikely(ret < 0))
				return ret;
	}
	return count;
}

int
requester_begin(struct requester *requester)
{
	const struct load *load = requester->endpoint.load;

	memset(&requester->latency, 0, sizeof(requester->latency));
	requester->posting = true;
	requester->completed = 0;
	requester->posted = 0;
	requester->next_flow = 0;
	requester->interval = load->rate > 0 ? (double)rte_get_tsc_hz() / load->rate : 0;
	requester->start = rte_rdtsc();
	for (unsigned int qp = 0; qp < load->qps; qp++) {
		requester->flows[qp].oldest_timed = qp;
		if (!load->timed && refill(requester, qp) < 0)
			return -EIO;
	}
	return 0;
}

void
requester_end(struct requester *requester)
{
	uint64_t due = 0;

	requester->posting = false;
	if (requester->interval != 0)
		due = (uint64_t)((double)(rte_rdtsc() - requester->start) / requester->interval);
	requester->unsent = due > requester->posted ? due - requester->posted : 0;
}

int
requester_signal_last(struct requester *requester, unsigned int qp)
{
	struct flow *flow = &requester->flows[qp];

	if (flow->unsignalled == 0 || lbv_work_ring_reserve(&flow->in_flight, 1) == 0)
		return 0;
	flow->unsignalled = requester->endpoint.load->signal_every - 1;
	return post(requester, qp, 1);
}

int
requester_abandon(struct requester *requester)
{
	const struct load *load = requester->endpoint.load;
	int ret = 0;

	for (unsigned int qp = 0; qp < load->qps; qp++) {
		const struct flow *flow = &requester->flows[qp];
		uint64_t completed;

		if (lbv_work_ring_is_empty(&flow->in_flight))
			continue;
		completed = endpoint_halt(&requester->endpoint, qp);
		if (ret == 0 && completed > flow->completed)
			ret = retire(requester, load, qp, completed - flow->completed);
	}
	return ret;
}

struct run_counts
requester_counts(const struct requester *requester)
{
	const struct load *load = requester->endpoint.load;
	struct run_counts counts = {.messages = requester->completed, .unsent = requester->unsent};

	for (unsigned int qp = 0; qp < load->qps; qp++) {
		const struct flow *flow = &requester->flows[qp];

		counts.unfinished += lbv_work_ring_used(&flow->in_flight);
		counts.due += mix_count_among(&load->mix, load->announced, flow->completed);
	}
	return counts;
}
