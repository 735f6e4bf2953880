/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The same random work on the direct path and on the wire gives each QP the same completions and
 * leaves the same memory. Requests come in runs of one kind, so that they form bursts,
 * and now and then one in a run is faulty.
 */

#include "suite.h"

#define SEEDS 12
#define ROUNDS 24
#define BATCH 48
#define SIZE (2 * SEGMENT)

static const enum ibv_qp_type types[] = {RC, RC, XRC, UC, UD};

/* One path's pairs, and where it is in the sequence of random numbers. */
struct world {
	struct end *requesters[RTE_DIM(types)];
	uint64_t seed;
};

enum flaw {
	LOCAL_RANGE,
	REMOTE_RANGE,
	SHORT_RECEIVE,
	FLAWS
};

static unsigned int nb_succeeded, nb_failed;

static void
open_world(struct world *world, struct rig *on, uint64_t seed)
{
	struct rig *usual = rig;

	rig = on;
	world->seed = seed;
	for (size_t i = 0; i < RTE_DIM(types); i++) {
		transport = types[i];
		open_pair(&(struct end_options){.size = SIZE, .srq = i == 1});
		requester->attr.path_mtu = IBV_MTU_256 + rig_random(&world->seed, 5);
		responder->attr.path_mtu = requester->attr.path_mtu;
		requester->attr.max_rd_atomic = 1 + rig_random(&world->seed, 16);
		start_pair();
		world->requesters[i] = requester;
	}
	rig = usual;
}

static enum ibv_wr_opcode
choose_opcode(enum ibv_qp_type type, uint64_t *seed)
{
	static const enum ibv_wr_opcode opcodes[] = {IBV_WR_SEND,
						     IBV_WR_SEND_WITH_IMM,
						     IBV_WR_RDMA_WRITE,
						     IBV_WR_RDMA_WRITE_WITH_IMM,
						     IBV_WR_RDMA_READ,
						     IBV_WR_ATOMIC_CMP_AND_SWP,
						     IBV_WR_ATOMIC_FETCH_AND_ADD,
						     IBV_WR_ATOMIC_WRITE};

	return opcodes[rig_random(seed, type == UD ? 2 : type == UC ? 4 : RTE_DIM(opcodes))];
}

static void
post_receive(struct end *end, uint64_t id, size_t offset, uint32_t length)
{
	uint32_t grh = end->type == UD ? GRH_SIZE : 0;
	struct ibv_sge sge = {address_in(end, offset), length + grh, end->key};
	struct ibv_recv_wr wr = {.wr_id = id, .sg_list = &sge, .num_sge = 1};
	int ret = end_post_receives(end, &wr, NULL);

	/* Receives that failed messages left over can fill the queue. */
	assert_true(ret == 0 || ret == -ENOMEM);
}

/* A faulty request is one packet, so no part of it lands on either path. */
static void
post_request(struct end *end, enum ibv_wr_opcode opcode, uint64_t id, unsigned int flags,
	     uint64_t *seed)
{
	bool is_send = opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
	enum flaw flaw = rig_random(seed, 200 * FLAWS);
	uint32_t length = rig_random(seed, 2U << rig_random(seed, end->type == UD ? 12 : 14));
	size_t offset = 8 * rig_random(seed, SIZE / 4 / 8);
	struct request request;

	if (end->type != UD && rig_random(seed, 100) == 0)
		length += SEGMENT;
	if (flaw < FLAWS || opcode > IBV_WR_RDMA_READ)
		length = 8;
	if (is_send || opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		post_receive(end->peer, id, offset,
			     flaw == SHORT_RECEIVE ? 7 : SIZE / 2 + SIZE / 8);
	end_request(end, &request, opcode, id, offset, length)->send_flags = flags;
	request.sge.addr += 8 * rig_random(seed, 64);
	if (flaw == LOCAL_RANGE)
		request.sge.addr = address_in(end, SIZE - 7);
	else if (opcode < IBV_WR_RDMA_READ && length <= 256 && rig_random(seed, 8) == 0)
		request.wr.send_flags |= IBV_SEND_INLINE;
	/* An atomic's address lies in the same place. */
	if (flaw == REMOTE_RANGE && !is_send)
		request.wr.wr.rdma.remote_addr = address_in(end->peer, SIZE);
	assert_ok(lbv_post_send(end->qp, &request.wr, NULL));
}

/* Without a fence, the specification lets a request overtake a read. */
static void
post_batch(struct end *end, uint64_t *seed)
{
	enum ibv_wr_opcode opcode = IBV_WR_SEND, before;

	for (uint64_t id = 0; id < BATCH; id++) {
		unsigned int flags = id == BATCH - 1 || rig_random(seed, 2) ? IBV_SEND_SIGNALED : 0;

		before = opcode;
		if (id == 0 || rig_random(seed, 6) == 0)
			opcode = choose_opcode(end->type, seed);
		if (before >= IBV_WR_RDMA_READ && opcode != before)
			flags |= IBV_SEND_FENCE;
		post_request(end, opcode, id, flags, seed);
	}
}

static void
compare_completions(struct lbv_cq *direct, struct lbv_cq *wire)
{
	struct ibv_wc ours, theirs;

	while (lbv_cq_poll(direct, 1, &ours) == 1) {
		assert_int_equal(lbv_cq_poll(wire, 1, &theirs), 1);
		assert_int_equal(ours.wr_id, theirs.wr_id);
		assert_int_equal(ours.status, theirs.status);
		assert_int_equal(ours.qp_num, theirs.qp_num);
		if (ours.status != IBV_WC_SUCCESS) {
			nb_failed += ours.status != IBV_WC_WR_FLUSH_ERR;
			continue;
		}
		assert_int_equal(ours.opcode, theirs.opcode);
		assert_int_equal(ours.byte_len, theirs.byte_len);
		assert_int_equal(ours.wc_flags, theirs.wc_flags);
		assert_int_equal(ours.imm_data, theirs.imm_data);
		assert_int_equal(ours.src_qp, theirs.src_qp);
		assert_int_equal(ours.sl, theirs.sl);
		nb_succeeded++;
	}
	assert_int_equal(lbv_cq_poll(wire, 1, &theirs), 0);
}

static void
compare_ends(struct end *direct, struct end *wire)
{
	struct lbv_async_event ours, theirs;

	compare_completions(direct->send_cq, wire->send_cq);
	compare_completions(direct->recv_cq, wire->recv_cq);
	while (lbv_context_get_event(direct->context, &ours) == 0) {
		assert_ok(lbv_context_get_event(wire->context, &theirs));
		assert_int_equal(ours.type, theirs.type);
	}
	assert_int_equal(lbv_context_get_event(wire->context, &theirs), -EAGAIN);
	assert_int_equal(end_state(direct), end_state(wire));
	assert_true(memcmp(direct->buffer, wire->buffer, SIZE) == 0);
}

static void
revive(struct end *end)
{
	if (end_state(end) == IBV_QPS_RTS && end_state(end->peer) == IBV_QPS_RTS)
		return;
	end_move(end, IBV_QPS_RESET);
	end_move(end->peer, IBV_QPS_RESET);
	end_move(end, IBV_QPS_RTS);
	end_move(end->peer, IBV_QPS_RTS);
}

static void
run_round(struct world worlds[2])
{
	for (struct world *world = worlds; world < &worlds[2]; world++) {
		for (size_t i = 0; i < RTE_DIM(types); i++) {
			revive(world->requesters[i]);
			post_batch(world->requesters[i], &world->seed);
		}
		rig_advance(world->requesters[0]->rig, ALL_RETRIES_NS);
	}
	for (size_t i = 0; i < RTE_DIM(types); i++) {
		compare_ends(worlds[0].requesters[i], worlds[1].requesters[i]);
		compare_ends(worlds[0].requesters[i]->peer, worlds[1].requesters[i]->peer);
	}
}

TEST(both_paths_give_the_same_results)
{
	struct rig *direct = suite_rig(NULL, false), *wire = suite_rig(NULL, true);

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct world worlds[2];

		open_world(&worlds[0], direct, seed);
		open_world(&worlds[1], wire, seed);
		for (int round = 0; round < ROUNDS; round++)
			run_round(worlds);
		assert_int_equal(rig_stats(direct).tx_packets, 0);
		assert_true(rig_stats(wire).tx_packets > rig_stats(wire).messages);
		rig_clear(direct);
		rig_clear(wire);
	}
	assert_true(nb_succeeded > 1000 * SEEDS && nb_failed > 5 * SEEDS);
	rig_destroy(direct);
	rig_destroy(wire);
}

int
test_paths(void)
{
	const struct CMUnitTest paths[] = {ONCE(both_paths_give_the_same_results)};

	return on_wire ? cmocka_run_group_tests(paths, NULL, NULL) : 0;
}
