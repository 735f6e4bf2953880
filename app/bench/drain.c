/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * Time is counted in slices of a millisecond of the generator's own, so that a machine which holds
 * the program up does not shorten a wait.
 */

#include <errno.h>
#include <inttypes.h>

#include <rte_cycles.h>

#include <switch/args.h>

#include "drain.h"
#include "log.h"
#include "loop.h"
#include "stats.h"
#include "verify.h"

#define GRACE_MS 1000U
#define LONGEST_GRACE_MS 3500U
#define HURRIED_GRACE_MS 100
#define STALL_SECONDS 30
/* The silence after which the messages that are missing are lost, where loss is to be expected. */
#define SILENCE_MS 50
#define SILENCE_OF_A_HOST_MS 200
/* Eight tries of 4.096 us, and half as much again. */
#define TIMEOUT_UNIT_FOR_ALL_TRIES_NS UINT64_C(49152)

struct drain {
	struct generator *generator;
	bool *hurry;
	bool is_impaired; /* Something other than the engine's speed may hold messages up. */
	unsigned int grace;
	unsigned int patience; /* With silence. */

	uint64_t slice_end;
	unsigned int slices, hurried_slices;
	uint64_t messages; /* Completed or arrived, at the last slice's end. */
	unsigned int stalled_slices;
	uint64_t frames; /* Received, likewise. */
	unsigned int silent_slices;
};

static unsigned int
delay_ms_of(const struct lbv_wire_info *wire)
{
	struct lbv_switch_faults faults = {0};

	lbv_switch_parse_faults(wire->faults, &faults, NULL, 0);
	return faults.delay_us / (US_PER_S / MS_PER_S);
}

unsigned int
drain_delay_ms(const struct node *node)
{
	struct lbv_wire_info wire;

	lbv_wire_get_info(node->device, &wire);
	return delay_ms_of(&wire);
}

/* A QP whose peer is gone gets the time to fail, unless that is too long to wait for. */
static unsigned int
grace_of(const struct load *load)
{
	const uint64_t tries_ms =
		(TIMEOUT_UNIT_FOR_ALL_TRIES_NS << load->ack_timeout) / (NS_PER_S / MS_PER_S);

	if (load->qp_type != LOAD_RC || tries_ms > LONGEST_GRACE_MS)
		return GRACE_MS;
	return RTE_MAX((unsigned int)tries_ms, GRACE_MS);
}

static uint64_t
count_messages(const struct generator *generator)
{
	uint64_t count = 0;

	for (unsigned int i = 0; i < generator->nb_pairs; i++)
		count += generator->pairs[i].requester.completed +
			 generator->pairs[i].responder.taken;
	return count;
}

static struct drain
begin(struct generator *generator, unsigned int far_delay_ms, bool *hurry)
{
	const struct load *load = generator->load;
	struct drain drain = {.generator = generator, .hurry = hurry, .patience = GRACE_MS};
	struct lbv_wire_info wire;
	unsigned int delay_ms;

	lbv_wire_get_info(generator->node->device, &wire);
	delay_ms = delay_ms_of(&wire) + far_delay_ms;
	drain.is_impaired = load->remote || wire.faults[0] != '\0' || wire.link[0] != '\0';
	if (drain.is_impaired)
		drain.patience = (load->remote ? SILENCE_OF_A_HOST_MS : SILENCE_MS) + delay_ms;
	drain.grace = grace_of(load) + delay_ms;
	drain.messages = count_messages(generator);
	drain.slice_end = generator_slice_end();
	return drain;
}

void
drain_serve_events(bool *hurry)
{
	if (rte_lcore_id() != rte_get_main_lcore())
		return;
	loop_turn(0);
	if (loop_is_quitting())
		__atomic_store_n(hurry, true, __ATOMIC_RELAXED);
}

/* A sound path is slow only under long messages. It is cut just after one, which wastes none. */
static void
end_slice(struct drain *drain)
{
	struct generator *generator = drain->generator;
	const uint64_t messages = count_messages(generator);
	const uint64_t frames = stats_of(generator->node, NULL).rx_packets;
	const bool moved = messages != drain->messages;

	drain_serve_events(drain->hurry);
	drain->slice_end = generator_slice_end();
	drain->slices++;
	drain->hurried_slices += __atomic_load_n(drain->hurry, __ATOMIC_RELAXED);
	drain->stalled_slices = moved ? 0 : drain->stalled_slices + 1;
	drain->silent_slices = moved || frames != drain->frames ? 0 : drain->silent_slices + 1;
	drain->messages = messages;
	drain->frames = frames;
	if (drain->hurried_slices >= HURRIED_GRACE_MS ||
	    (drain->slices >= drain->grace && (drain->is_impaired || moved)))
		generator->is_cut = true;
	else if (drain->stalled_slices == STALL_SECONDS * MS_PER_S)
		generator->error = log_error(ETIMEDOUT, "no request has completed for %d seconds",
					     STALL_SECONDS);
}

static bool
goes_on(const struct generator *generator)
{
	return generator->error == 0 && !generator->is_cut;
}

static void
take_turn(struct drain *drain)
{
	drain->generator->error = generator_turn(drain->generator);
	if (drain->generator->error == 0 && rte_rdtsc() >= drain->slice_end)
		end_slice(drain);
}

static void
drain_requester(struct drain *drain, struct requester *requester)
{
	struct generator *generator = drain->generator;

	for (unsigned int qp = 0; qp < generator->load->qps; qp++) {
		while (goes_on(generator) &&
		       !lbv_work_ring_is_empty(&requester->flows[qp].in_flight)) {
			generator->error = requester_signal_last(requester, qp);
			if (generator->error == 0)
				take_turn(drain);
		}
	}
}

void
drain_requests(struct generator *generator, bool *hurry)
{
	struct drain drain;

	for (unsigned int i = 0; i < generator->nb_pairs; i++)
		requester_end(&generator->pairs[i].requester);
	drain = begin(generator, 0, hurry);
	for (unsigned int i = 0; goes_on(generator) && i < generator->nb_pairs; i++)
		drain_requester(&drain, &generator->pairs[i].requester);
	generator->end = rte_rdtsc();
}

/* Even on RC, a receive may be published a moment after its send. */
void
drain_arrivals(struct generator *generator, unsigned int far_delay_ms, bool *hurry)
{
	const bool reliable = generator->load->qp_type == LOAD_RC;
	struct drain drain;

	if (!generator->takes_receives)
		return;
	drain = begin(generator, far_delay_ms, hurry);
	for (unsigned int i = 0; i < generator->nb_pairs; i++) {
		const struct pair *pair = &generator->pairs[i];

		while (goes_on(generator) && responder_settled(&pair->responder) < pair->due &&
		       (reliable || drain.silent_slices < drain.patience)) {
			const uint64_t before = count_messages(generator);

			take_turn(&drain);
			if (count_messages(generator) != before)
				generator->end = rte_rdtsc();
		}
	}
}

static int
verify_pair(const struct pair *pair)
{
	const struct endpoint *responder = &pair->responder.endpoint;

	if (responder->load->qp_type != LOAD_RC)
		return 0;
	if (responder_settled(&pair->responder) > pair->due)
		return log_error(EBADMSG, "verify: more messages came than the %" PRIu64 " sent",
				 pair->due);
	for (unsigned int qp = 0; qp < responder->load->qps; qp++)
		if (verify_atomic_targets(responder, qp, pair->requester.flows[qp].completed) < 0)
			return -EBADMSG;
	return 0;
}

void
drain_locally(struct generator *generator, bool *hurry)
{
	drain_requests(generator, hurry);
	for (unsigned int i = 0; goes_on(generator) && i < generator->nb_pairs; i++)
		generator->pairs[i].due = requester_counts(&generator->pairs[i].requester).due;
	drain_arrivals(generator, 0, hurry);
	for (unsigned int i = 0; i < generator->nb_pairs; i++)
		if (goes_on(generator) && generator->load->verify)
			generator->error = verify_pair(&generator->pairs[i]);
}

void
drain_abandon(struct generator *generator)
{
	int ret = generator->error;

	if (!generator->is_cut)
		return;
	for (unsigned int i = 0; ret >= 0 && generator->sends && i < generator->nb_pairs; i++)
		ret = requester_abandon(&generator->pairs[i].requester);
	for (unsigned int i = 0; ret >= 0 && generator->takes_receives && i < generator->nb_pairs;
	     i++) {
		generator->pairs[i].responder.expects_flushes = true;
		ret = responder_step(&generator->pairs[i].responder);
	}
	generator->error = RTE_MIN(ret, 0);
	generator->end = rte_rdtsc();
}
