/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The loads that `count` runs under callgrind. Only the worker's turns are collected. */

#include <stdio.h>

#include <valgrind/callgrind.h>

#include <object/device.h>
#include <sched/worker.h>
#include <support/end.h>

#define ROUNDS 50
#define MOST_POSTED 64

struct load {
	const char *name;
	enum ibv_wr_opcode opcode;
	uint32_t length;
	uint32_t growth;	 /* Of the length, from one request to the next. */
	enum memory_kind memory; /* The responder's. */
	uint32_t idle_qps;
};

static const struct load loads[] = {
	{"write", IBV_WR_RDMA_WRITE, 64},
	{"send", IBV_WR_SEND, 64},
	{"read", IBV_WR_RDMA_READ, 64},
	{"write-mixed", IBV_WR_RDMA_WRITE, 32, 1},
	{"write-8k", IBV_WR_RDMA_WRITE, 8192},
	{"write-client", IBV_WR_RDMA_WRITE, 64, 0, MEMORY_UNSTAGED},
	{"send-client", IBV_WR_SEND, 64, 0, MEMORY_UNSTAGED},
	{"write-idle", IBV_WR_RDMA_WRITE, 64, .idle_qps = 2000},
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

/* Each is connected to itself, and has had work. The worker gets the time to park them. */
static void
add_idle_qps(const struct end *busy, uint32_t count)
{
	struct lbv_qp_init_attr attr = {.type = IBV_QPT_RC,
					.cap = {1, 1, 1, 1},
					.send_cq = busy->send_cq,
					.recv_cq = busy->recv_cq};
	const struct lbv_worker *worker = busy->rig->device->engine->workers;
	struct ibv_send_wr empty = {.opcode = IBV_WR_RDMA_WRITE};
	struct end idle = *busy;
	uint64_t since_ns = 0;

	for (uint32_t i = 0; i < count; i++) {
		assert_ok(lbv_qp_create(idle.pd, &attr, &idle.qp));
		idle.attr.dest_qp_num = lbv_qp_num(idle.qp);
		end_move(&idle, IBV_QPS_RTS);
		assert_ok(lbv_post_send(idle.qp, &empty, NULL));
	}
	for (rig_settle(idle.rig); count != 0 && worker->ready.count != 0; rig_settle(idle.rig))
		keep_waiting(&since_ns);
}

static void
measure(struct rig *rig, const char *path, const struct load *load, uint32_t count)
{
	struct end *from = end_open(rig, NULL);
	char label[64];

	rig->memory = load->memory;
	end_connect(from, end_open(rig, NULL));
	rig->memory = MEMORY_NATIVE;
	add_idle_qps(from, load->idle_qps);
	CALLGRIND_START_INSTRUMENTATION;
	for (int round = -1; round < ROUNDS; round++) {
		if (round == 0)
			CALLGRIND_ZERO_STATS;
		post(from, load, count);
		serve(from);
	}
	snprintf(label, sizeof(label), "%s %s %u %u", path, load->name, count, count * ROUNDS);
	CALLGRIND_DUMP_STATS_AT(label);
	CALLGRIND_STOP_INSTRUMENTATION;
	rig_clear(rig);
}

static bool
is_chosen(const struct load *load, char *const *names)
{
	for (char *const *name = names; *name != NULL; name++)
		if (strcmp(*name, load->name) == 0)
			return true;
	return *names == NULL;
}

/* The arguments name the loads to run; without any, all are. */
int
main(int argc __rte_unused, char **argv)
{
	static const uint32_t counts[] = {1, 32, MOST_POSTED};

	test_eal_start();
	for (int wire = 0; wire <= 1; wire++) {
		struct rig *rig = rig_create(
			&(struct lbv_device_config){.workers = 1, .idle = LBV_IDLE_POLL});

		if (wire)
			assert_ok(lbv_wire_attach(rig->device, NULL));
		for (size_t i = 0; i < RTE_DIM(loads) * RTE_DIM(counts); i++)
			if (is_chosen(&loads[i / RTE_DIM(counts)], &argv[1]))
				measure(rig, wire ? "wire" : "direct", &loads[i / RTE_DIM(counts)],
					counts[i % RTE_DIM(counts)]);
		rig_destroy(rig);
	}
	test_eal_stop();
	return 0;
}
