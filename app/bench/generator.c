/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include <rte_cycles.h>

#include "generator.h"
#include "log.h"
#include "loop.h"
#include "verify.h"

#define SLICES_PER_S 1000
/* Turns over short messages are too quick to read the clock after each. */
#define SHORT_MESSAGE 4096
#define QUICK_TURNS 16
/* A couple of microseconds: a worker on another CPU has answered by then. */
#define IDLE_TURNS_BEFORE_YIELD 256
#define STALL_SECONDS 30

static struct placement
placement_of(const struct generator *generator, unsigned int route, unsigned int device)
{
	const struct node *node = generator->node;

	return (struct placement){
		.device = lbv_device_at(node->device, device),
		.first_worker = generator->index,
		.nb_workers = node->colocated ? 1 : node->nb_workers,
		.first_turn = route * generator->load->qps,
		.numa_node = node_numa_node(node, generator->index),
	};
}

static int
connect_locally(struct pair *pair)
{
	json_t *near = endpoint_card(&pair->requester.endpoint);
	json_t *far = endpoint_card(&pair->responder.endpoint);
	int ret = responder_connect(&pair->responder, near);

	if (ret == 0)
		ret = requester_connect(&pair->requester, far);
	json_decref(near);
	json_decref(far);
	return ret;
}

static int
open_pair(struct generator *generator, unsigned int index)
{
	const struct load *load = generator->load;
	const struct route route = pattern_route(&load->pattern, index);
	const struct placement from = placement_of(generator, index, route.from);
	const struct placement to = placement_of(generator, index, route.to);
	struct pair *pair = &generator->pairs[index];

	/* Under a remote load the responder only lends its memory to the timing of memcpy. */
	if (responder_open(&pair->responder, &to, load) < 0 ||
	    requester_open(&pair->requester, &from, load,
			   load->remote ? NULL : &pair->responder.endpoint) < 0)
		return -EIO;
	if (generator->index == 0 && index == 0 &&
	    endpoint_add_idle_qps(&pair->requester.endpoint, load->idle_qps) < 0)
		return -EIO;
	return load->remote ? 0 : connect_locally(pair);
}

int
generator_open(struct generator *generator, const struct node *node, const struct load *load,
	       unsigned int index)
{
	const unsigned int count = pattern_count_routes(&load->pattern);
	int ret = 0;

	*generator = (struct generator){
		.node = node,
		.index = index,
		.takes_receives = load->receives != 0 && !load->remote,
		.load = load,
		.pairs = aligned_alloc(RTE_CACHE_LINE_SIZE, count * sizeof(struct pair)),
	};
	if (generator->pairs == NULL)
		return log_error(ENOMEM, "out of memory");
	memset(generator->pairs, 0, count * sizeof(struct pair));
	while (ret == 0 && generator->nb_pairs < count)
		ret = open_pair(generator, generator->nb_pairs++);
	return ret;
}

void
generator_close(struct generator *generator)
{
	for (unsigned int i = 0; i < generator->nb_pairs; i++) {
		requester_close(&generator->pairs[i].requester);
		responder_close(&generator->pairs[i].responder);
	}
	free(generator->pairs);
}

/* Receives go first, so that they are replaced before the sends that will need them. */
static inline int
turn(struct generator *generator)
{
	const struct node *node = generator->node;
	struct pair *pair = generator->pairs, *end = pair + generator->nb_pairs;
	unsigned int work = 0;

	if (node->colocated)
		work = lbv_worker_step(node->device, generator->index);
	do {
		int received = generator->takes_receives ? responder_step(&pair->responder) : 0;
		int completed = likely(received >= 0) ? requester_step(&pair->requester) : received;

		if (unlikely(completed < 0))
			return completed;
		work += received + completed;
	} while (++pair != end);

	if (work != 0) {
		generator->idle_turns = 0;
	} else if (node->shares_cpus && ++generator->idle_turns == IDLE_TURNS_BEFORE_YIELD) {
		generator->idle_turns = 0;
		sched_yield();
	}
	return 0;
}

static uint64_t
slice_from_now(void)
{
	return rte_rdtsc() + rte_get_tsc_hz() / SLICES_PER_S;
}

static void
serve_events(void)
{
	if (rte_lcore_id() == rte_get_main_lcore())
		loop_turn(0);
}

int
generator_begin(struct generator *generator)
{
	generator->error = 0;
	for (unsigned int i = 0; generator->error == 0 && i < generator->nb_pairs; i++)
		generator->error = requester_begin(&generator->pairs[i].requester);
	return generator->error;
}

int
generator_work(struct generator *generator)
{
	const struct load *load = generator->load;
	unsigned int turns = load->size <= SHORT_MESSAGE && !load->verify ? QUICK_TURNS : 1;
	uint64_t end = slice_from_now();
	int ret = generator->error;

	while (ret == 0 && rte_rdtsc() < end)
		for (unsigned int i = 0; ret == 0 && i < turns; i++)
			ret = turn(generator);
	generator->error = ret;
	return ret;
}

struct drain {
	struct generator *generator;
	struct pair *pair;
	unsigned int qp;
	uint64_t completed;
	uint64_t slice_end;
	unsigned int stalled_slices;
};

static int
drain_turn(void *arg)
{
	struct drain *drain = arg;
	struct requester *requester = &drain->pair->requester;

	if (rte_rdtsc() >= drain->slice_end) {
		serve_events();
		drain->slice_end = slice_from_now();
		drain->stalled_slices =
			requester->completed == drain->completed ? drain->stalled_slices + 1 : 0;
		drain->completed = requester->completed;
		if (drain->stalled_slices == STALL_SECONDS * SLICES_PER_S)
			return log_error(ETIMEDOUT, "no request has completed for %d seconds",
					 STALL_SECONDS);
	}
	return requester_signal_last(requester, drain->qp) ?: turn(drain->generator);
}

/* A receive may be published a moment after its send. */
static int
drain_flow(struct drain *drain)
{
	struct generator *generator = drain->generator;
	const struct load *load = generator->load;
	struct pair *pair = drain->pair;
	const struct flow *flow = &pair->requester.flows[drain->qp];
	int ret = lbv_work_ring_wait_empty(&flow->in_flight, drain_turn, drain);
	const uint64_t sent = mix_sends_among(&load->mix, flow->completed);

	while (ret == 0 && generator->takes_receives &&
	       responder_received(&pair->responder, drain->qp) < sent)
		ret = drain_turn(drain);
	if (ret < 0 || !load->verify || load->remote)
		return ret;
	if (responder_received(&pair->responder, drain->qp) > sent)
		return log_error(EBADMSG, "verify: more messages came than the %" PRIu64 " sent",
				 sent);
	return verify_atomic_targets(&pair->responder.endpoint, drain->qp, flow->completed);
}

int
generator_end(struct generator *generator)
{
	struct drain drain = {.generator = generator, .slice_end = slice_from_now()};

	for (unsigned int i = 0; i < generator->nb_pairs; i++)
		requester_end(&generator->pairs[i].requester);
	for (unsigned int i = 0; i < generator->nb_pairs; i++) {
		drain.pair = &generator->pairs[i];
		for (drain.qp = 0; generator->error == 0 && drain.qp < generator->load->qps;
		     drain.qp++)
			generator->error = drain_flow(&drain);
	}
	return generator->error;
}
