/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* A million mixed RC requests over a cable that loses, doubles, swaps and corrupts frames. */

#include <support/end.h>

#include "groups.h"

#define REQUESTS 1000000
#define FAULTS "drop=0.05,dup=0.01,reorder=0.01,corrupt=0.01,seed=7"
#define DEPTH 32
#define SLOT 768
#define TIMEOUT_CODE 8
#define TIMEOUT_NS (UINT64_C(4096) << TIMEOUT_CODE)
/* The switch holds a frame back for up to 16 polls. */
#define QUIET_STEPS 18
#define MOST_STREAMS 64

/* Each end's buffer. Sources never change, and a slot is reused only once it is checked. */
struct memory {
	uint64_t counter;
	uint8_t source[4096 + SLOT];
	uint8_t written[DEPTH][SLOT];
	uint8_t received[2 * DEPTH][SLOT];
	uint8_t fetched[DEPTH][SLOT];
};

struct stream {
	struct end *from;
	struct end *to;
	uint32_t quota;
	uint32_t posted;
	uint32_t completed;
	uint32_t next_send; /* No send before this request is still to be received. */
	uint64_t total;	    /* Of the fetch-adds that have completed. */
};

struct work {
	enum ibv_wr_opcode opcode;
	uint32_t length;
	uint32_t source_offset;
};

static struct work
work_of(const struct stream *stream, uint32_t id)
{
	static const enum ibv_wr_opcode opcodes[] = {IBV_WR_RDMA_WRITE, IBV_WR_SEND_WITH_IMM,
						     IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD};
	uint64_t seed = ((uint64_t)stream->from->qp_num << 32 | id) * 0x9e3779b97f4a7c15;
	struct work work;

	seed ^= seed >> 29;
	work.opcode = opcodes[rig_random(&seed, RTE_DIM(opcodes))];
	work.length = 1 + rig_random(&seed, rig_random(&seed, 4) == 0 ? SLOT : 64);
	work.source_offset = rig_random(&seed, 4096);
	return work;
}

static struct memory *
memory_of(const struct end *end)
{
	return (struct memory *)end->buffer;
}

/* assert_memory_equal() goes byte by byte, which is too slow for a million. */
static void
check_bytes(const uint8_t *landed, const struct end *origin, struct work work)
{
	assert_true(memcmp(landed, &memory_of(origin)->source[work.source_offset], work.length) ==
		    0);
}

static void
post_next(struct stream *stream)
{
	struct memory *near = memory_of(stream->from), *far = memory_of(stream->to);
	uint32_t id = stream->posted++;
	struct work work = work_of(stream, id);
	struct request request;
	struct ibv_send_wr *wr =
		end_request(stream->from, &request, work.opcode, id, 0, work.length);

	request.sge.addr = (uintptr_t)near->fetched[id % DEPTH];
	if (work.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		request.sge.length = sizeof(far->counter);
	} else if (work.opcode == IBV_WR_RDMA_READ) {
		wr->wr.rdma.remote_addr = (uintptr_t)&far->source[work.source_offset];
	} else {
		request.sge.addr = (uintptr_t)&near->source[work.source_offset];
		wr->wr.rdma.remote_addr = (uintptr_t)far->written[id % DEPTH];
	}
	assert_ok(lbv_post_send(stream->from->qp, wr, NULL));
}

static void
check_completion(struct stream *stream, const struct ibv_wc *wc)
{
	uint32_t id = stream->completed++;
	const uint8_t *fetched = memory_of(stream->from)->fetched[id % DEPTH];
	struct work work = work_of(stream, id);

	assert_int_equal(wc->status, IBV_WC_SUCCESS);
	assert_int_equal(wc->wr_id, id);
	if (work.opcode == IBV_WR_RDMA_WRITE) {
		check_bytes(memory_of(stream->to)->written[id % DEPTH], stream->from, work);
	} else if (work.opcode == IBV_WR_RDMA_READ) {
		check_bytes(fetched, stream->to, work);
	} else if (work.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		assert_int_equal(*(const uint64_t *)fetched, stream->total);
		stream->total += id;
	}
}

static void
post_receive(struct stream *stream, uint64_t slot)
{
	end_receive(stream->to, slot, offsetof(struct memory, received) + slot * SLOT, SLOT);
}

static void
skip_to_next_send(struct stream *stream)
{
	while (work_of(stream, stream->next_send).opcode != IBV_WR_SEND_WITH_IMM)
		stream->next_send++;
}

static void
check_receive(struct stream *stream, const struct ibv_wc *wc)
{
	struct work work;

	skip_to_next_send(stream);
	assert_int_equal(wc->status, IBV_WC_SUCCESS);
	assert_int_equal(be32toh(wc->imm_data), stream->next_send);
	work = work_of(stream, stream->next_send++);
	assert_int_equal(wc->byte_len, work.length);
	check_bytes(memory_of(stream->to)->received[wc->wr_id], stream->from, work);
	post_receive(stream, wc->wr_id);
}

/* Returns how many requests completed. */
static unsigned int
tend(struct stream *stream)
{
	struct ibv_wc wc[DEPTH];
	int count = lbv_cq_poll(stream->to->recv_cq, DEPTH, wc);

	for (int i = 0; i < count; i++)
		check_receive(stream, &wc[i]);
	count = lbv_cq_poll(stream->from->send_cq, DEPTH, wc);
	for (int i = 0; i < count; i++)
		check_completion(stream, &wc[i]);
	while (stream->posted != stream->quota && stream->posted - stream->completed < DEPTH)
		post_next(stream);
	return count;
}

/* The PSNs wrap once the stream is well under way. */
static void
open_stream(struct rig *rig, struct stream *stream, uint32_t quota)
{
	const struct end_options options = {.size = sizeof(struct memory)};

	*stream = (struct stream){end_open(rig, &options), end_open(rig, &options), quota};
	stream->from->attr.path_mtu = stream->to->attr.path_mtu = IBV_MTU_256;
	stream->from->attr.sq_psn = stream->to->attr.rq_psn = (1 << 24) - quota / 2;
	stream->from->attr.timeout = TIMEOUT_CODE;
	end_connect(stream->from, stream->to);
	memory_of(stream->to)->counter = 0;
	for (uint64_t slot = 0; slot < 2 * (uint64_t)DEPTH; slot++)
		post_receive(stream, slot);
}

/* Run the workers until some of them have had a few turns, or else time has had to pass. */
static void
step(struct rig *rig, unsigned int turns)
{
	unsigned int workers = lbv_device_get_config(rig->device)->workers;

	for (unsigned int quiet = 0; quiet < QUIET_STEPS;) {
		unsigned int work = 0;

		for (unsigned int id = 0; id < workers; id++)
			work += lbv_worker_step(rig->device, id);
		quiet = work == 0 ? quiet + 1 : 0;
		if (work != 0 && --turns == 0)
			return;
	}
	rig->now_ns += TIMEOUT_NS;
}

static void
run_streams(struct rig *rig, struct stream *streams, uint32_t count, uint32_t requests)
{
	uint32_t quota = requests / count, idle_rounds = 0;
	bool one_has_ended = false;

	for (uint32_t i = 0; i < count; i++)
		open_stream(rig, &streams[i], quota);
	for (uint32_t left = quota * count; left != 0; step(rig, 2 + count / 4)) {
		assert_true(idle_rounds++ < 1000);
		for (uint32_t i = 0; i < count; i++) {
			unsigned int completed = tend(&streams[i]);

			left -= completed;
			idle_rounds = completed != 0 ? 0 : idle_rounds;
			one_has_ended |= streams[i].completed == quota;
		}
		/* Nobody starves. */
		for (uint32_t i = 0; one_has_ended && i < count; i++)
			assert_true(streams[i].completed >= quota / 8);
	}
	for (uint32_t i = 0; i < count; i++) {
		rig_advance(rig, TIMEOUT_NS);
		tend(&streams[i]);
		skip_to_next_send(&streams[i]);
		assert_true(streams[i].next_send >= quota);
		assert_int_equal(memory_of(streams[i].to)->counter, streams[i].total);
		expect_nothing(streams[i].from);
	}
	assert_int_equal(rig_stats(rig).messages, quota * count);
}

static struct lbv_stats
run(unsigned int workers, const struct lbv_wire_config *wire, uint32_t count, uint32_t requests)
{
	struct rig *rig = rig_create(&(struct lbv_device_config){.workers = workers});
	struct stream streams[MOST_STREAMS];
	struct lbv_stats stats;

	assert_ok(lbv_wire_attach(rig->device, wire));
	run_streams(rig, streams, count, requests);
	stats = rig_stats(rig);
	rig_destroy(rig);
	return stats;
}

static void
few_descriptors_lose_nothing(void **state __rte_unused)
{
	struct lbv_stats stats =
		run(2, &(struct lbv_wire_config){.tx_descriptors = 8}, MOST_STREAMS, REQUESTS / 20);

	assert_true(stats.tx_waits > 0);
	assert_int_equal(stats.retransmits, 0);
	assert_int_equal(stats.tx_packets, stats.rx_packets);
}

static void
every_request_survives_the_faults(void **state __rte_unused)
{
	struct lbv_stats stats = run(2, &(struct lbv_wire_config){.faults = FAULTS}, 1, REQUESTS);

	assert_true(stats.retransmits > REQUESTS / 100);
	assert_true(stats.icrc_errors > REQUESTS / 200);
}

static void
few_descriptors_starve_nobody_under_faults(void **state __rte_unused)
{
	struct lbv_stats stats =
		run(1, &(struct lbv_wire_config){.faults = FAULTS, .tx_descriptors = 8},
		    MOST_STREAMS, REQUESTS);

	assert_true(stats.tx_waits > REQUESTS / 100);
	assert_true(stats.retransmits > REQUESTS / 100);
}

/* The first run is on the build's own port, which is net_loopback_roce if it has that. */
static void
a_seed_gives_the_same_faults_again_on_net_ring(void **state __rte_unused)
{
	const struct lbv_wire_config wire = {.faults = FAULTS};

	for (unsigned int workers = 1; workers <= 3; workers++) {
		struct lbv_stats first = run(workers, &wire, 1, 10000), second;

		setenv("LBVERBS_LOOPBACK", "net_ring", 1);
		second = run(workers, &wire, 1, 10000);
		unsetenv("LBVERBS_LOOPBACK");
		assert_true(first.retransmits > 0);
		assert_memory_equal(&first, &second, sizeof(first));
	}
}

int
run_stream_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(few_descriptors_lose_nothing),
		cmocka_unit_test(every_request_survives_the_faults),
		cmocka_unit_test(few_descriptors_starve_nobody_under_faults),
		cmocka_unit_test(a_seed_gives_the_same_faults_again_on_net_ring),
	};

	return cmocka_run_group_tests_name("streams", tests, NULL, NULL);
}
