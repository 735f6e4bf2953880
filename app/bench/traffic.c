/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include <rte_cycles.h>
#include <rte_launch.h>

#include "log.h"
#include "peer.h"
#include "stats.h"
#include "traffic.h"

struct traffic *
traffic_open(const struct node *node, const struct load *load, struct channel *peer)
{
	unsigned int count = node->colocated ? node->nb_workers : 1;
	size_t size = sizeof(struct traffic) + count * sizeof(struct generator);
	struct traffic *traffic = aligned_alloc(RTE_CACHE_LINE_SIZE, size);
	int ret = 0;

	if (traffic == NULL) {
		log_line("out of memory");
		return NULL;
	}
	memset(traffic, 0, size);
	traffic->node = node;
	traffic->load = *load;
	traffic->peer = peer;
	traffic->nb_generators = count;
	for (unsigned int i = 0; ret == 0 && i < count; i++)
		ret = generator_open(&traffic->generators[i], node, &traffic->load, i);
	if (ret == 0 && peer != NULL)
		ret = peer_open_load(peer, &traffic->generators[0].pairs->requester);
	if (ret < 0) {
		traffic_close(traffic);
		return NULL;
	}
	return traffic;
}

void
traffic_close(struct traffic *traffic)
{
	for (unsigned int i = 0; i < traffic->nb_generators; i++)
		generator_close(&traffic->generators[i]);
	free(traffic);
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
	generator_end(generator);
	__atomic_fetch_sub(&traffic->active, 1, __ATOMIC_RELAXED);
	while (__atomic_load_n(&traffic->active, __ATOMIC_RELAXED) != 0)
		if (lbv_worker_step(traffic->node->device, generator->index) == 0)
			sched_yield();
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

/* The device's count is exact, where the generator's moves only with each signalled request. */
static uint64_t
messages_of(const struct traffic *traffic, unsigned int sender)
{
	const struct route route = pattern_route(&traffic->load.pattern, sender);

	return stats_of(traffic->node, lbv_device_at(traffic->node->device, route.from)).messages;
}

void
traffic_begin(struct traffic *traffic)
{
	traffic->stopping = false;
	traffic->active = traffic->nb_generators;
	traffic->retransmits = stats_of(traffic->node, NULL).retransmits;
	for (unsigned int i = 0; i < pattern_count_senders(&traffic->load.pattern); i++)
		traffic->by_sender[i] = messages_of(traffic, i);
	traffic->start = rte_rdtsc();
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

static void
add_generator(struct sample *sample, const struct generator *generator, struct histogram *latency)
{
	sample->errors += generator->error < 0;
	for (unsigned int i = 0; i < generator->nb_pairs; i++) {
		const struct pair *pair = &generator->pairs[i];

		sample->messages += pair->requester.completed;
		sample->unsent += pair->requester.unsent;
		if (latency != NULL)
			histogram_merge(latency, &pair->requester.latency);
	}
}

struct sample
traffic_end(struct traffic *traffic, struct histogram *latency)
{
	struct sample sample = {0};

	for (unsigned int i = 0; i < pattern_count_senders(&traffic->load.pattern); i++)
		sample.by_sender[i] = messages_of(traffic, i) - traffic->by_sender[i];
	__atomic_store_n(&traffic->stopping, true, __ATOMIC_RELAXED);
	finish(traffic, &traffic->generators[0]);
	sample.seconds = traffic_seconds(traffic);
	if (traffic->nb_generators > 1)
		rte_eal_mp_wait_lcore();
	for (unsigned int i = 0; i < traffic->nb_generators; i++)
		add_generator(&sample, &traffic->generators[i], latency);
	sample.retransmits = stats_of(traffic->node, NULL).retransmits - traffic->retransmits;
	if (traffic->peer != NULL && peer_check_load(traffic->peer) < 0)
		sample.errors++;
	return sample;
}
