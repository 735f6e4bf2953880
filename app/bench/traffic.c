/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include <rte_cycles.h>
#include <rte_launch.h>

#include "drain.h"
#include "log.h"
#include "peer.h"
#include "stats.h"
#include "traffic.h"

static int
open_generators(struct traffic *traffic)
{
	struct generator *first = traffic->generators;

	for (unsigned int i = 0; i < traffic->nb_generators; i++)
		if (generator_open(&first[i], traffic->node, &traffic->load, i) < 0)
			return -EIO;
	if (traffic->peer != NULL && peer_open_load(traffic->peer, first) < 0)
		return -EIO;
	traffic->mtu = mtu_bytes(first->pairs->requester.endpoint.path_mtu);
	return load_check_mtu(&traffic->load, traffic->mtu);
}

static void
close_generators(struct traffic *traffic)
{
	for (unsigned int i = 0; i < traffic->nb_generators; i++)
		generator_close(&traffic->generators[i]);
}

struct traffic *
traffic_open(const struct node *node, const struct load *load, struct channel *peer)
{
	unsigned int count = node->colocated ? node->nb_workers : 1;
	size_t size = sizeof(struct traffic) + count * sizeof(struct generator);
	struct traffic *traffic = aligned_alloc(RTE_CACHE_LINE_SIZE, size);

	if (traffic == NULL) {
		log_line("out of memory");
		return NULL;
	}
	memset(traffic, 0, size);
	traffic->node = node;
	traffic->load = *load;
	traffic->peer = peer;
	traffic->nb_generators = count;
	if (open_generators(traffic) < 0) {
		traffic_close(traffic);
		return NULL;
	}
	return traffic;
}

void
traffic_close(struct traffic *traffic)
{
	close_generators(traffic);
	free(traffic);
}

/* If this fails, the run ends at once with an error. */
static void
reopen(struct traffic *traffic)
{
	traffic->is_cut = false;
	close_generators(traffic);
	if (open_generators(traffic) == 0)
		return;
	close_generators(traffic);
	for (unsigned int i = 0; i < traffic->nb_generators; i++)
		traffic->generators[i].error = -EIO;
}

static bool
work(struct traffic *traffic, struct generator *generator)
{
	if (generator_work(generator) < 0)
		__atomic_store_n(&traffic->stopping, true, __ATOMIC_RELAXED);
	return !__atomic_load_n(&traffic->stopping, __ATOMIC_RELAXED);
}

/* On the wire path, another generator's frames may still arrive at this one's worker. */
static void
finish(struct traffic *traffic, struct generator *generator)
{
	drain_locally(generator, &traffic->hurry);
	__atomic_fetch_sub(&traffic->active, 1, __ATOMIC_RELAXED);
	while (__atomic_load_n(&traffic->active, __ATOMIC_RELAXED) != 0) {
		if (lbv_worker_step(traffic->node->device, generator->index) != 0)
			continue;
		drain_serve_events(&traffic->hurry);
		sched_yield();
	}
}

static int
generator_lcore_main(void *arg)
{
	struct traffic *traffic = arg;
	struct generator *generator = &traffic->generators[node_worker_of_lcore(traffic->node)];

	generator_begin(generator);
	while (work(traffic, generator))
		;
	finish(traffic, generator);
	return 0;
}

/*
 * The device's count is exact, where the generator's moves only with each signalled request.
 * But it knows neither what was lost nor what a peer sent.
 */
static unsigned int
senders_by_device(const struct load *load)
{
	return load->numbered || load->remote ? 0 : load_count_senders(load);
}

static uint64_t
messages_of(const struct traffic *traffic, unsigned int sender)
{
	const unsigned int device = load_sender_device(&traffic->load, sender);

	return stats_of(traffic->node, lbv_device_at(traffic->node->device, device)).messages;
}

void
traffic_begin(struct traffic *traffic)
{
	if (traffic->is_cut)
		reopen(traffic);
	traffic->stopping = false;
	traffic->active = traffic->nb_generators;
	traffic->retransmits = stats_of(traffic->node, NULL).retransmits;
	for (unsigned int i = 0; i < senders_by_device(&traffic->load); i++)
		traffic->by_sender[i] = messages_of(traffic, i);
	traffic->start = rte_rdtsc();
	if (traffic->peer != NULL)
		peer_begin_run(traffic->peer, traffic->generators);
	if (traffic->nb_generators > 1)
		rte_eal_mp_remote_launch(generator_lcore_main, traffic, SKIP_MAIN);
	generator_begin(&traffic->generators[0]);
}

bool
traffic_work(struct traffic *traffic)
{
	return work(traffic, &traffic->generators[0]);
}

double
traffic_seconds(const struct traffic *traffic)
{
	return (double)(rte_rdtsc() - traffic->start) / (double)rte_get_tsc_hz();
}

/* Long messages are lost more often than short ones, so those of a mix that arrive are measured. */
static void
add_counts(struct sample *sample, const struct load *load, unsigned int sender,
	   const struct run_counts *counts)
{
	sample->messages += counts->messages;
	sample->bytes += load->numbered && load_is_mixed(load)
				 ? (double)counts->bytes
				 : (double)counts->messages * mix_mean_size(&load->mix);
	sample->lost += counts->lost;
	sample->unfinished += counts->unfinished;
	sample->unsent += counts->unsent;
	if (senders_by_device(load) == 0)
		sample->by_sender[sender] += counts->messages;
}

static unsigned int
sender_of(const struct load *load, const struct pair *pair)
{
	unsigned int sender = 0;

	while (load_sender_device(load, sender) != pair->route.from)
		sender++;
	return sender;
}

static void
add_generator(struct sample *sample, struct generator *generator)
{
	drain_abandon(generator);
	for (unsigned int i = 0; i < generator->nb_pairs; i++) {
		struct pair *pair = &generator->pairs[i];
		struct run_counts counts = requester_counts(&pair->requester);

		responder_correct(&pair->responder, &counts,
				  generator->is_cut || generator->error < 0);
		add_counts(sample, generator->load, sender_of(generator->load, pair), &counts);
	}
}

static void
end_locally(struct traffic *traffic, struct sample *sample)
{
	finish(traffic, &traffic->generators[0]);
	if (traffic->nb_generators > 1)
		rte_eal_mp_wait_lcore();
	for (unsigned int i = 0; i < traffic->nb_generators; i++)
		add_generator(sample, &traffic->generators[i]);
}

static void
end_with_peer(struct traffic *traffic, struct sample *sample)
{
	struct run_counts of_hosts[PEER_HOSTS];

	sample->errors += peer_end_run(traffic->peer, traffic->generators, of_hosts) < 0;
	for (unsigned int i = 0; i < load_count_senders(&traffic->load); i++)
		add_counts(sample, &traffic->load, i, &of_hosts[i]);
}

struct sample
traffic_end(struct traffic *traffic, struct histogram *latency)
{
	struct sample sample = {0};
	uint64_t end = rte_rdtsc();

	for (unsigned int i = 0; i < senders_by_device(&traffic->load); i++)
		sample.by_sender[i] = messages_of(traffic, i) - traffic->by_sender[i];
	__atomic_store_n(&traffic->stopping, true, __ATOMIC_RELAXED);
	if (traffic->peer != NULL)
		end_with_peer(traffic, &sample);
	else
		end_locally(traffic, &sample);
	for (unsigned int i = 0; i < traffic->nb_generators; i++) {
		const struct generator *generator = &traffic->generators[i];

		sample.errors += generator->error < 0;
		traffic->is_cut |= generator->is_cut;
		end = RTE_MAX(end, generator->end);
		for (unsigned int j = 0; latency != NULL && j < generator->nb_pairs; j++)
			histogram_merge(latency, &generator->pairs[j].requester.latency);
	}
	sample.seconds = (double)(end - traffic->start) / (double)rte_get_tsc_hz();
	sample.retransmits = stats_of(traffic->node, NULL).retransmits - traffic->retransmits;
	return sample;
}

const char *
traffic_explain_damage(const struct traffic *traffic)
{
	if (traffic->generators->pairs->requester.flows->completed < traffic->load.damage)
		return "the first QP never reached that message; lower --damage, or run for longer";
	return "that message was lost, or the run ended before its check; choose another";
}
