/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "suite.h"

#include <stdio.h>

#include <lbv_wire.h>

struct rig *rig;
bool on_wire;
enum ibv_qp_type transport;
struct end *requester, *responder;

static enum memory_kind memory;

static const struct {
	const char *name;
	int (*run)(void);
	bool native_only; /* It is slow, or moves few bytes; another kind runs it only by name. */
} groups[] = {
	{"operations", test_operations},
	{"faults", test_faults},
	{"inject", test_inject, true},
	{"runs", test_runs},
	{"model", test_model},
	{"timing", test_timing, true},
	{"states", test_states, true},
	{"srq", test_srq},
	{"xrc", test_xrc},
	{"regions", test_regions},
	{"paging", test_paging, true},
	{"device-memory", test_device_memory, true},
	{"windows", test_windows},
	{"datagrams", test_datagrams},
	{"cq", test_cq, true},
	{"objects", test_objects, true},
	{"devices", test_devices, true},
	{"like", test_like, true},
	{"limits", test_limits, true},
	{"paths", test_paths, true},
	{"races", test_races, true},
};

int
suite_setup(void **state)
{
	transport = (uintptr_t)*state;
	return 0;
}

int
suite_teardown(void **state __rte_unused)
{
	const struct lbv_resources none = {0};
	struct lbv_resources left;

	lbv_port_set_up(rig->device, true);
	rig_clear(rig);
	rig_settle(rig);
	rig_clear(rig);
	lbv_resources_get(rig->device, &left);
	return memcmp(&left, &none, sizeof(left));
}

struct rig *
suite_rig(const struct lbv_device_config *config, bool wire)
{
	struct rig *fresh = rig_create(config);

	fresh->memory = memory;
	if (wire)
		assert_ok(lbv_wire_attach(fresh->device, NULL));
	return fresh;
}

void
open_pair(const struct end_options *wanted)
{
	struct end_options options = wanted != NULL ? *wanted : (struct end_options){0};

	options.type = transport;
	requester = end_open(rig, &options);
	options.type = transport == XRC ? IBV_QPT_XRC_RECV : transport;
	responder = end_open(rig, &options);
	end_aim(requester, responder);
	end_aim(responder, requester);
}

void
start_pair(void)
{
	end_move(requester, IBV_QPS_RTS);
	end_move(responder, IBV_QPS_RTS);
}

void
connect_pair(const struct end_options *options)
{
	open_pair(options);
	start_pair();
}

struct ibv_wc
exchange(uint64_t id, uint32_t length)
{
	struct ibv_wc wc;

	rig_fill(&requester->buffer[AT], length, ~id);
	end_receive(responder, id, AT, length);
	end_post(requester, IBV_WR_SEND, id, AT, length);
	expect_send(requester, id, IBV_WC_SUCCESS);
	wc = expect_recv(responder, id, IBV_WC_SUCCESS);
	assert_int_equal(wc.byte_len, length + (transport == UD ? GRH_SIZE : 0));
	assert_memory_equal(&responder->buffer[AT], &requester->buffer[AT], length);
	return wc;
}

void
restart_pair(void)
{
	struct lbv_async_event event;

	rig_settle(rig);
	end_move(requester, IBV_QPS_RESET);
	end_move(responder, IBV_QPS_RESET);
	while (lbv_context_get_event(responder->context, &event) == 0)
		;
	start_pair();
}

enum ibv_wc_status
reach(enum ibv_wr_opcode opcode, uint64_t addr, uint32_t rkey)
{
	struct request request;
	struct ibv_wc wc;

	end_request(requester, &request, opcode, 0, 0, 8);
	request.wr.wr.rdma.remote_addr = addr;
	request.wr.wr.rdma.rkey = rkey;
	assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	rig_settle(rig);
	assert_int_equal(lbv_cq_poll(requester->send_cq, 1, &wc), 1);
	if (wc.status != IBV_WC_SUCCESS)
		restart_pair();
	return wc.status;
}

static bool
is_chosen(size_t group, char *const *names)
{
	if (*names == NULL)
		return memory == MEMORY_NATIVE || !groups[group].native_only;
	while (*names != NULL && strcmp(*names, groups[group].name) != 0)
		names++;
	return *names != NULL;
}

int
main(int argc, char **argv)
{
	char **names = &argv[2];
	int failed = 0, ran = 0;

	if (argc < 2 || (strcmp(argv[1], "direct") != 0 && strcmp(argv[1], "wire") != 0)) {
		fprintf(stderr,
			"usage: %s direct|wire [MEMORY] [GROUP...]\nMEMORY is one of:", argv[0]);
		for (int kind = 0; kind < MEMORY_KINDS; kind++)
			fprintf(stderr, " %s", memory_names[kind]);
		fputc('\n', stderr);
		return 2;
	}
	on_wire = strcmp(argv[1], "wire") == 0;
	for (enum memory_kind kind = 0; kind < MEMORY_KINDS && argc > 2; kind++) {
		if (strcmp(argv[2], memory_names[kind]) == 0) {
			memory = kind;
			names++;
		}
	}
	test_eal_start();
	rig = suite_rig(NULL, on_wire);
	for (size_t i = 0; i < RTE_DIM(groups); i++) {
		if (is_chosen(i, names)) {
			failed += groups[i].run();
			ran++;
		}
	}
	rig_destroy(rig);
	test_eal_stop();
	return failed != 0 || ran == 0;
}
