/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The near host, which leads the benchmark. */

#include <errno.h>
#include <string.h>

#include <rte_cycles.h>
#include <rte_ethdev.h>

#include <lbv_wire.h>

#include "drain.h"
#include "log.h"
#include "loop.h"
#include "peer.h"
#include "peer_messages.h"

/* The peer's drain is bounded by less, so after this the channel's own patience takes over. */
#define WORKING_PATIENCE_MS 25000
#define LINK_PATIENCE_MS 15000
#define LINK_PAUSE_MS 10

static bool
link_is_down(const struct node *node)
{
	struct lbv_wire_info wire;
	struct rte_eth_link link;

	lbv_wire_get_info(node->device, &wire);
	return rte_eth_link_get_nowait(wire.external_port, &link) == 0 &&
	       link.link_status == RTE_ETH_LINK_DOWN;
}

/* A NIC takes seconds to bring its link up, which is longer than a QP's retries. */
int
peer_begin(struct channel *peer, const struct node *node, const char *address)
{
	if (channel_connect(peer, address) < 0)
		return -EIO;
	for (int waited = 0; link_is_down(node); waited += LINK_PAUSE_MS) {
		if (waited >= LINK_PATIENCE_MS ||
		    loop_wait_for(LOOP_NO_FD, LINK_PAUSE_MS) == -EINTR) {
			peer_end(peer);
			return log_error(ENETDOWN, "the port's link is down; check the cable");
		}
	}
	return 0;
}

/* Takes over @p details, which may be NULL. */
static int
tell(struct channel *peer, const char *verb, json_t *details)
{
	json_t *question = details ?: json_object();

	json_object_set_new(question, "ask", json_string(verb));
	return channel_send(peer, question);
}

/* Returns the answer if it is a yes, and otherwise NULL. */
static json_t *
hear(struct channel *peer, const char *refusal)
{
	json_t *answer = channel_receive(peer);

	if (answer == NULL || json_is_true(json_object_get(answer, "ok")))
		return answer;
	log_line("the peer on %s %s; its own output says why", peer->address, refusal);
	json_decref(answer);
	return NULL;
}

int
peer_open_load(struct channel *peer, struct generator *generator)
{
	json_t *details = peer_describe_load(generator->load), *answer = NULL;
	int ret = -EIO;

	json_object_set_new(details, "cards", generator_cards(generator));
	if (tell(peer, "open", details) == 0)
		answer = hear(peer, "refused the load");
	if (answer != NULL)
		ret = generator_connect(generator, json_object_get(answer, "cards"));
	json_decref(answer);
	return ret;
}

void
peer_begin_run(struct channel *peer, struct generator *generator)
{
	if (generator->load->bidirectional && generator->error == 0)
		generator->error = tell(peer, "begin", NULL);
}

/* Meanwhile the peer may need this host's receives, and frames may wait for a colocated worker. */
static int
hear_report(struct channel *peer, struct generator *generator, bool works,
	    struct peer_report *report)
{
	json_t *answer;
	int ret;

	for (unsigned int i = 0; works && i < WORKING_PATIENCE_MS && !channel_is_readable(peer);
	     i++) {
		works = generator_work(generator) == 0;
		loop_turn(0);
	}
	answer = hear(peer, "found an error");
	ret = answer != NULL ? peer_read_report(answer, report) : -EIO;
	json_decref(answer);
	return ret;
}

/* Both hosts drain at once. */
static int
drain_both(struct channel *peer, struct generator *generator, struct run_counts *far)
{
	bool hurry = loop_is_quitting() || generator->error < 0;
	int ret = tell(peer, "stop", json_pack("{sb}", "hurry", hurry));
	struct peer_report report = {0};

	drain_requests(generator, &hurry);
	if (ret == 0)
		ret = hear_report(peer, generator, true, &report);
	generator->end = rte_rdtsc();
	generator->is_cut |= report.is_cut;
	generator->pairs->due = report.counts.due;
	drain_arrivals(generator, report.delay_ms, &hurry);
	*far = report.counts;
	return ret;
}

int
peer_end_run(struct channel *peer, struct generator *generator,
	     struct run_counts of_hosts[PEER_HOSTS])
{
	struct peer_report report = {.delay_ms = drain_delay_ms(generator->node)};
	struct pair *pair = generator->pairs;
	bool hurry = false;
	int ret = 0;

	memset(of_hosts, 0, PEER_HOSTS * sizeof(*of_hosts));
	if (generator->nb_pairs == 0)
		return 0;
	if (generator->load->bidirectional)
		ret = drain_both(peer, generator, &of_hosts[PEER_FAR]);
	else
		drain_requests(generator, &hurry);
	drain_abandon(generator);
	report.counts = requester_counts(&pair->requester);
	report.is_cut = generator->is_cut || generator->error < 0;
	responder_correct(&pair->responder, &of_hosts[PEER_FAR], report.is_cut);
	if (ret == 0)
		ret = tell(peer, "check", peer_describe_report(&report))
			      ?: hear_report(peer, generator, !report.is_cut, &report);
	of_hosts[PEER_NEAR] = report.counts;
	generator->is_cut |= report.is_cut;
	return ret;
}

void
peer_end(struct channel *peer)
{
	tell(peer, "end", NULL);
	channel_close(peer);
}
