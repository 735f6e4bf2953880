/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "flows.h"

#include <rte_cycles.h>

/* A message gets a new stamp in each of its packets, at any MTU. */
#define STAMP_STRIDE 256
#define LONGEST_DRAIN_NS (10000 * MS)

struct flows *
flows_create(unsigned int devices, unsigned int workers, struct lbv_wire_config wire)
{
	struct flows *flows = malloc(sizeof(*flows));

	assert_non_null(flows);
	*flows = (struct flows){
		.rig = rig_create(
			&(struct lbv_device_config){.workers = workers, .devices = devices}),
		.opcode = IBV_WR_RDMA_WRITE,
		.length = 65536,
		.depth = 16,
		.tick_ns = 20000,
	};
	assert_ok(lbv_wire_attach(flows->rig->device, &wire));
	return flows;
}

static struct end *
open_end(struct flows *flows, unsigned int device)
{
	struct end *end =
		end_open(rig_at(flows->rig, device),
			 &(struct end_options){.size = (size_t)flows->depth * flows->length,
					       .depth = flows->depth});

	end->attr.path_mtu = lbv_device_get_config(end->rig->device)->mtu;
	end->attr.ah_attr.grh.sgid_index = flows->gid_index;
	return end;
}

struct flow *
flows_add(struct flows *flows, unsigned int from, unsigned int to)
{
	const bool reads = flows->opcode == IBV_WR_RDMA_READ;
	struct flow *flow = &flows->flows[flows->count++];

	assert_true(flows->count <= MOST_FLOWS);
	*flow = (struct flow){open_end(flows, reads ? to : from)};
	end_connect(flow->end, open_end(flows, reads ? from : to));
	return flow;
}

struct flows *
flows_incast(unsigned int senders, struct lbv_wire_config wire)
{
	struct flows *flows = flows_create(1 + senders, RIG_WORKERS, wire);

	for (unsigned int from = 1; from <= senders; from++)
		flows_add(flows, from, 0);
	return flows;
}

static size_t
offset_of(const struct flows *flows, uint64_t message)
{
	return message % flows->depth * flows->length;
}

static void
fill_queue(const struct flows *flows, struct flow *flow)
{
	struct end *source = flows->opcode == IBV_WR_RDMA_READ ? flow->end->peer : flow->end;

	for (; flow->posted - flow->completed < flows->depth; flow->posted++) {
		const size_t offset = offset_of(flows, flow->posted);

		for (size_t i = 0; i < flows->length; i += STAMP_STRIDE)
			source->buffer[offset + i]++;
		end_post(flow->end, flows->opcode, flow->posted, offset, flows->length);
	}
}

static void
check_completions(const struct flows *flows, struct flow *flow)
{
	const struct end *end = flow->end;
	struct ibv_wc wc;

	while (lbv_cq_poll(end->send_cq, 1, &wc) == 1) {
		const size_t offset = offset_of(flows, flow->completed);

		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		assert_int_equal(wc.wr_id, flow->completed++);
		assert_true(memcmp(&end->buffer[offset], &end->peer->buffer[offset],
				   flows->length) == 0);
		flow->bytes += flows->length;
	}
}

/* Returns how many messages are still under way. */
static uint64_t
tick(struct flows *flows)
{
	uint64_t left = 0;

	rig_settle(flows->rig);
	for (struct flow *flow = flows->flows; flow < &flows->flows[flows->count]; flow++) {
		check_completions(flows, flow);
		left += flow->posted - flow->completed;
	}
	flows->rig->now_ns += flows->tick_ns;
	return left;
}

void
flows_run(struct flows *flows, uint64_t ns)
{
	const uint64_t end_ns = flows->rig->now_ns + ns;

	flows->run_ns = ns;
	for (unsigned int i = 0; i < flows->count; i++)
		flows->flows[i].bytes = 0;
	while (flows->rig->now_ns < end_ns) {
		for (unsigned int i = 0; i < flows->count; i++)
			fill_queue(flows, &flows->flows[i]);
		tick(flows);
	}
}

void
flows_destroy(struct flows *flows)
{
	const uint64_t end_ns = flows->rig->now_ns + LONGEST_DRAIN_NS;

	while (tick(flows) != 0)
		assert_true(flows->rig->now_ns < end_ns);
	rig_destroy(flows->rig);
	free(flows);
}

double
flows_rate(const struct flows *flows, const struct flow *flow)
{
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < flows->count; i++)
		if (flow == NULL || flow == &flows->flows[i])
			bytes += flows->flows[i].bytes;
	return (double)bytes * 8 * NS_PER_S / (double)flows->run_ns;
}

double
flows_fairness(const struct flows *flows)
{
	const double sum = flows_rate(flows, NULL);
	double squares = 0;

	for (unsigned int i = 0; i < flows->count; i++) {
		const double rate = flows_rate(flows, &flows->flows[i]);

		squares += rate * rate;
	}
	return sum * sum / (flows->count * squares);
}

struct lbv_stats
flows_stats(struct flows *flows, unsigned int device)
{
	return rig_stats(rig_at(flows->rig, device));
}

uint64_t
flows_sum(struct flows *flows, size_t offset)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; lbv_device_at(flows->rig->device, i) != NULL; i++) {
		struct lbv_stats stats = flows_stats(flows, i);

		sum += *(uint64_t *)RTE_PTR_ADD(&stats, offset);
	}
	return sum;
}
