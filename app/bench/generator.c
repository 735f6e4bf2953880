/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <inttypes.h>
#include <sched.h>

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
placement_of(const struct node *node, unsigned int index)
{
	return (struct placement){
		.device = node->device,
		.first_worker = index,
		.nb_workers = node->colocated ? 1 : node->nb_workers,
		.numa_node = node_numa_node(node, index),
	};
}

static int
connect_locally(struct generator *generator)
{
	json_t *near = endpoint_card(&generator->requester.endpoint);
	json_t *far = endpoint_card(&generator->responder.endpoint);
	int ret = responder_connect(&generator->responder, near);

	if (ret == 0)
		ret = requester_connect(&generator->requester, far);
	json_decref(near);
	json_decref(far);
	return ret;
}

int
generator_open(struct generator *generator, const struct node *node, const struct load *load,
	       unsigned int index)
{
	const struct placement placement = placement_of(node, index);

	generator->node = node;
	generator->index = index;
	generator->takes_receives = load->receives != 0 && !load->remote;
	/* Under a remote load the responder only lends its memory to the timing of memcpy. */
	if (responder_open(&generator->responder, &placement, load) < 0 ||
	    requester_open(&generator->requester, &placement, load,
			   load->remote ? NULL : &generator->responder.endpoint) < 0)
		return -EIO;
	if (index == 0 && endpoint_add_idle_qps(&generator->requester.endpoint, load->idle_qps) < 0)
		return -EIO;
	return load->remote ? 0 : connect_locally(generator);
}

void
generator_close(struct generator *generator)
{
	requester_close(&generator->requester);
	responder_close(&generator->responder);
}

/* Receives go first, so that they are replaced before the sends that will need them. */
static inline int
turn(struct generator *generator)
{
	const struct node *node = generator->node;
	unsigned int stepped = 0;
	int received = 0, completed;

	if (node->colocated)
		stepped = lbv_worker_step(node->device, generator->index);
	if (generator->takes_receives)
		received = responder_step(&generator->responder);
	if (unlikely(received < 0))
		return received;
	completed = requester_step(&generator->requester);
	if (unlikely(completed < 0))
		return completed;

	if (stepped + received + completed != 0) {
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
	generator->error = requester_begin(&generator->requester);
	return generator->error;
}

int
generator_work(struct generator *generator)
{
	const struct load *load = generator->requester.endpoint.load;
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
	unsigned int qp;
	uint64_t completed;
	uint64_t slice_end;
	unsigned int stalled_slices;
};

static int
drain_turn(void *arg)
{
	struct drain *drain = arg;
	struct requester *requester = &drain->generator->requester;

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
	const struct load *load = generator->requester.endpoint.load;
	const struct flow *flow = &generator->requester.flows[drain->qp];
	int ret = lbv_work_ring_wait_empty(&flow->in_flight, drain_turn, drain);
	const uint64_t sent = mix_sends_among(&load->mix, flow->completed);

	while (ret == 0 && generator->takes_receives &&
	       responder_received(&generator->responder, drain->qp) < sent)
		ret = drain_turn(drain);
	if (ret < 0 || !load->verify || load->remote)
		return ret;
	if (responder_received(&generator->responder, drain->qp) > sent)
		return log_error(EBADMSG, "verify: more messages came than the %" PRIu64 " sent",
				 sent);
	return verify_atomic_targets(&generator->responder.endpoint, drain->qp, flow->completed);
}

int
generator_end(struct generator *generator)
{
	struct drain drain = {.generator = generator, .slice_end = slice_from_now()};

	requester_end(&generator->requester);
	for (; generator->error == 0 && drain.qp < generator->requester.endpoint.load->qps;
	     drain.qp++)
		generator->error = drain_flow(&drain);
	return generator->error;
}
