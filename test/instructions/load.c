/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The loads that `count` runs under callgrind. Only the worker's turns are collected. */

#include <stdio.h>

#include <valgrind/callgrind.h>

#include <support/end.h>

#define ROUNDS 50
#define MOST_POSTED 64

struct load {
	const char *name;
	enum ibv_wr_opcode opcode;
	uint32_t length;
	uint32_t growth;	 /* Of the length, from one request to the next. */
	enum memory_kind memory; /* The responder's. */
};

static const struct load loads[] = {
	{"write", IBV_WR_RDMA_WRITE, 64},
	{"send", IBV_WR_SEND, 64},
	{"read", IBV_WR_RDMA_READ, 64},
	{"write-mixed", IBV_WR_RDMA_WRITE, 32, 1},
	{"write-8k", IBV_WR_RDMA_WRITE, 8192},
	{"write-client", IBV_WR_RDMA_WRITE, 64, 0, MEMORY_UNSTAGED},
	{"send-client", IBV_WR_SEND, 64, 0, MEMORY_UNSTAGED},
};

/* Only the last request is signalled. */
static void
post(struct end *from, const struct load *load, uint32_t count)
{
	struct request requests[MOST_POSTED];

	for (uint32_t i = 0; i < count; i++) {
		uint32_t length = load->length + i * load->growth;
		struct ibv_send_wr *wr =
			end_request(from, &requests[i], load->opcode, i, 0, length);

		if (load->opcode == IBV_WR_SEND)
			end_receive(from->peer, i, 0, length);
		if (i + 1 < count) {
			wr->send_flags = 0;
			wr->next = &requests[i + 1].wr;
		}
	}
	assert_ok(lbv_post_send(from->qp, &requests[0].wr, NULL));
}

static void
serve(struct end *from)
{
	struct ibv_wc wcs[MOST_POSTED];

	while (lbv_cq_poll(from->send_cq, 1, wcs) == 0) {
		CALLGRIND_TOGGLE_COLLECT;
		lbv_worker_step(from->rig->device, 0);
		CALLGRIND_TOGGLE_COLLECT;
	}
	assert_int_equal(wcs[0].status, IBV_WC_SUCCESS);
	lbv_cq_poll(from->peer->recv_cq, MOST_POSTED, wcs);
}

static void
measure(struct rig *rig, const char *path, const struct load *load, uint32_t count)
{
	struct end *from = end_open(rig, NULL);
	char label[64];

	rig->memory = load->memory;
	end_connect(from, end_open(rig, NULL));
	rig->memory = MEMORY_NATIVE;
	for (int round = -1; round < ROUNDS; round++) {
		if (round == 0)
			CALLGRIND_ZERO_STATS;
		post(from, load, count);
		serve(from);
	}
	snprintf(label, sizeof(label), "%s %s %u %u", path, load->name, count, count * ROUNDS);
	CALLGRIND_DUMP_STATS_AT(label);
	rig_clear(rig);
}

int
main(void)
{
	static const uint32_t counts[] = {1, 32, MOST_POSTED};

	test_eal_start();
	CALLGRIND_START_INSTRUMENTATION;
	for (int wire = 0; wire <= 1; wire++) {
		struct rig *rig = rig_create(
			&(struct lbv_device_config){.workers = 1, .idle = LBV_IDLE_POLL});

		if (wire)
			assert_ok(lbv_wire_attach(rig->device, NULL));
		for (size_t i = 0; i < RTE_DIM(loads) * RTE_DIM(counts); i++)
			measure(rig, wire ? "wire" : "direct", &loads[i / RTE_DIM(counts)],
				counts[i % RTE_DIM(counts)]);
		rig_destroy(rig);
	}
	test_eal_stop();
	return 0;
}
