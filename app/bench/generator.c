/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include <rte_cycles.h>

#include "generator.h"
#include "log.h"

/* Turns over short messages are too quick to read the clock after each. */
#define SHORT_MESSAGE 4096
#define QUICK_TURNS 16
/* A couple of microseconds: a worker on another CPU has answered by then. */
#define IDLE_TURNS_BEFORE_YIELD 256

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

/* The second direction runs on the QPs of the first. */
static int
open_local_pair(struct generator *generator, unsigned int index)
{
	const struct load *load = generator->load;
	const unsigned int routes = pattern_count_routes(&load->pattern);
	struct pair *pair = &generator->pairs[index];
	const struct endpoint *sending_host = NULL, *responding_host = NULL;
	struct placement from, to;

	if (index < routes) {
		pair->route = pattern_route(&load->pattern, index);
	} else {
		const struct pair *first = pair - routes;

		pair->route = (struct route){first->route.to, first->route.from};
		sending_host = &first->responder.endpoint;
		responding_host = &first->requester.endpoint;
	}
	from = placement_of(generator, index, pair->route.from);
	to = placement_of(generator, index, pair->route.to);
	if (responder_open(&pair->responder, &to, load, responding_host) < 0 ||
	    requester_open(&pair->requester, &from, load, &pair->responder.endpoint, sending_host) <
		    0)
		return -EIO;
	return connect_locally(pair);
}

/* A responder that is not connected only lends its memory to the timing of memcpy. */
static int
open_remote_pair(struct generator *generator)
{
	const struct load *load = generator->load;
	const struct placement here = placement_of(generator, 0, 0);
	struct pair *pair = generator->pairs;

	if (generator->sends && requester_open(&pair->requester, &here, load, NULL, NULL) < 0)
		return -EIO;
	return responder_open(&pair->responder, &here, load,
			      load->bidirectional ? &pair->requester.endpoint : NULL);
}

int
generator_open(struct generator *generator, const struct node *node, const struct load *load,
	       unsigned int index)
{
	const unsigned int count = load->remote ? 1 : load_count_streams(load);
	const bool responds = !load->remote || load->is_far || load->bidirectional;
	int ret = 0;

	*generator = (struct generator){
		.node = node,
		.index = index,
		.sends = !load->is_far || load->bidirectional,
		.responds = responds,
		.takes_receives = responds && load->receives != 0,
		.load = load,
		.pairs = aligned_alloc(RTE_CACHE_LINE_SIZE, count * sizeof(struct pair)),
	};
	if (generator->pairs == NULL)
		return log_error(ENOMEM, "out of memory");
	memset(generator->pairs, 0, count * sizeof(struct pair));
	for (; ret == 0 && generator->nb_pairs < count; generator->nb_pairs++)
		ret = load->remote ? open_remote_pair(generator)
				   : open_local_pair(generator, generator->nb_pairs);
	if (ret == 0 && index == 0 && generator->sends)
		ret = endpoint_add_idle_qps(&generator->pairs->requester.endpoint, load->idle_qps);
	return ret;
}

/* A guest goes before its host, and otherwise a requester before the memory that it aims at. */
void
generator_close(struct generator *generator)
{
	while (generator->nb_pairs != 0) {
		struct pair *pair = &generator->pairs[--generator->nb_pairs];
		const bool responder_first = pair->responder.endpoint.is_guest;

		if (responder_first)
			responder_close(&pair->responder);
		requester_close(&pair->requester);
		if (!responder_first)
			responder_close(&pair->responder);
	}
	free(generator->pairs);
	generator->pairs = NULL;
}

json_t *
generator_cards(const struct generator *generator)
{
	const struct pair *pair = generator->pairs;

	return json_pack("{so* so*}", "requester",
			 generator->sends ? endpoint_card(&pair->requester.endpoint) : NULL,
			 "responder",
			 generator->responds ? endpoint_card(&pair->responder.endpoint) : NULL);
}

int
generator_connect(struct generator *generator, json_t *cards)
{
	struct pair *pair = generator->pairs;

	if (generator->sends &&
	    requester_connect(&pair->requester, json_object_get(cards, "responder")) < 0)
		return -EIO;
	if (!generator->responds)
		return 0;
	return responder_connect(&pair->responder, json_object_get(cards, "requester"));
}

/* Receives go first, so that they are replaced before the sends that will need them. */
static __rte_always_inline int
turn(struct generator *generator, const bool sends)
{
	const struct node *node = generator->node;
	struct pair *pair = generator->pairs, *end = pair + generator->nb_pairs;
	unsigned int work = 0;

	if (node->colocated)
		work = lbv_worker_step(node->device, generator->index);
	do {
		int received = generator->takes_receives ? responder_step(&pair->responder) : 0;
		int completed = likely(received >= 0) && sends ? requester_step(&pair->requester)
							       : received;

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

int
generator_turn(struct generator *generator)
{
	return turn(generator, generator->sends);
}

uint64_t
generator_slice_end(void)
{
	return rte_rdtsc() + rte_get_tsc_hz() / MS_PER_S;
}

int
generator_begin(struct generator *generator)
{
	for (unsigned int i = 0; generator->error == 0 && i < generator->nb_pairs; i++)
		generator->error = requester_begin(&generator->pairs[i].requester);
	return generator->error;
}

static __rte_always_inline int
work(struct generator *generator, const bool sends)
{
	const struct load *load = generator->load;
	unsigned int turns = load->size <= SHORT_MESSAGE && !load->verify ? QUICK_TURNS : 1;
	uint64_t end = generator_slice_end();
	int ret = 0;

	do {
		for (unsigned int i = 0; ret == 0 && i < turns; i++)
			ret = turn(generator, sends);
	} while (ret == 0 && rte_rdtsc() < end);
	return ret;
}

int
generator_work(struct generator *generator)
{
	if (generator->error == 0)
		generator->error =
			generator->sends ? work(generator, true) : work(generator, false);
	return generator->error;
}
