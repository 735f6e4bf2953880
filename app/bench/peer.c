/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The requester sends {"ask": "open", "version", "load", "card"}, {"ask": "check"} or
 * {"ask": "end"}. The first two are answered with {"ok"}, and "open" also with a "card".
 */

#include <errno.h>
#include <sched.h>
#include <string.h>

#include <rte_ethdev.h>

#include <lbv_wire.h>

#include "log.h"
#include "loop.h"
#include "peer.h"
#include "responder.h"

#define VERSION 1
#define LOAD_FORMAT "{si si si si si si si sb}"
#define STEPS_PER_LOOK 1024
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

/* Returns the answer if it is a yes, and otherwise NULL. */
static json_t *
ask(struct channel *peer, json_t *question, const char *refusal)
{
	json_t *answer = channel_send(peer, question) == 0 ? channel_receive(peer) : NULL;

	if (answer == NULL || json_is_true(json_object_get(answer, "ok")))
		return answer;
	log_line("the peer on %s %s; its own output says why", peer->address, refusal);
	json_decref(answer);
	return NULL;
}

int
peer_open_load(struct channel *peer, struct requester *requester)
{
	const struct load *load = requester->endpoint.load;
	json_t *described = json_pack(LOAD_FORMAT, "op", load->op, "size", load->size, "qps",
				      load->qps, "batch", load->receive_batch, "receives",
				      load->receives, "slots", load->slots[LOAD_RESPONDER],
				      "stride", load->stride, "verify", load->verify);
	json_t *answer = ask(peer,
			     json_pack("{ss si so so}", "ask", "open", "version", VERSION, "load",
				       described, "card", endpoint_card(&requester->endpoint)),
			     "refused the load");
	int ret = -EIO;

	if (answer != NULL)
		ret = requester_connect(requester, json_object_get(answer, "card"));
	json_decref(answer);
	return ret;
}

int
peer_check_load(struct channel *peer)
{
	json_t *answer = ask(peer, json_pack("{ss}", "ask", "check"), "found an error");

	json_decref(answer);
	return answer != NULL ? 0 : -EIO;
}

void
peer_end(struct channel *peer)
{
	channel_send(peer, json_pack("{ss}", "ask", "end"));
	channel_close(peer);
}

struct session {
	const struct node *node;
	struct channel channel;
	struct load load;
	struct responder responder;
	bool is_open;
	bool failed;
};

static int
read_load(json_t *question, struct load *load)
{
	int version = 0, verify = 0;
	json_t *described = NULL;

	*load = (struct load){.remote = true};
	json_unpack(question, "{si so}", "version", &version, "load", &described);
	if (version != VERSION ||
	    json_unpack(described, LOAD_FORMAT, "op", &load->op, "size", &load->size, "qps",
			&load->qps, "batch", &load->receive_batch, "receives", &load->receives,
			"slots", &load->slots[LOAD_RESPONDER], "stride", &load->stride, "verify",
			&verify) < 0 ||
	    !load_suits_responder(load))
		return log_error(EPROTO,
				 "the peer's load makes no sense; run one version at both ends");
	load->verify = verify;
	mix_of_one(load->op, load->size, &load->mix);
	return 0;
}

static void
close_load(struct session *session)
{
	if (session->is_open)
		responder_close(&session->responder);
	session->is_open = false;
}

static int
open_load(struct session *session, json_t *question)
{
	const struct node *node = session->node;
	const struct placement placement = {node->device, 0, node->nb_workers,
					    node_numa_node(node, 0)};

	close_load(session);
	if (read_load(question, &session->load) < 0)
		return -EPROTO;
	session->is_open = true;
	if (responder_open(&session->responder, &placement, &session->load) < 0 ||
	    responder_connect(&session->responder, json_object_get(question, "card")) < 0)
		return -EIO;
	log_line("responding to %s of %u bytes", load_op_names[session->load.op],
		 session->load.size);
	return 0;
}

/* Returns how many messages came. A responder that has failed is closed. */
static int
take_messages(struct session *session)
{
	int count = session->is_open ? responder_step(&session->responder) : 0;

	if (count < 0) {
		session->failed = true;
		close_load(session);
	}
	return RTE_MAX(count, 0);
}

/* Returns false if the program is to end first. */
static bool
work_until_question(struct session *session)
{
	while (session->is_open && session->load.receives != 0) {
		int count = 0;

		for (unsigned int i = 0; i < STEPS_PER_LOOK; i++)
			count += take_messages(session);
		if (count == 0 && session->node->shares_cpus)
			sched_yield();
		loop_turn(0);
		if (loop_is_quitting() || channel_is_readable(&session->channel))
			break;
	}
	return loop_wait_for(session->channel.fd, LOOP_FOREVER) == 0;
}

/* Returns 1 while more questions are to come. */
static int
answer_question(struct session *session)
{
	json_t *question = channel_receive(&session->channel), *card = NULL;
	const char *verb = json_string_value(json_object_get(question, "ask")) ?: "";
	bool ok = false, ends = strcmp(verb, "end") == 0;

	if (question == NULL)
		return -EIO;
	if (strcmp(verb, "open") == 0) {
		ok = open_load(session, question) == 0;
		if (ok)
			card = endpoint_card(&session->responder.endpoint);
		else
			close_load(session);
	} else if (strcmp(verb, "check") == 0) {
		while (take_messages(session) != 0)
			;
		ok = session->is_open;
	}
	json_decref(question);
	if (ends)
		return 0;
	session->failed |= !ok;
	return channel_send(&session->channel, json_pack("{sb so*}", "ok", ok, "card", card)) ?: 1;
}

int
peer_respond(const struct node *node, const char *address)
{
	struct session session = {.node = node};
	int ret = channel_accept(&session.channel, address);

	if (ret < 0)
		return ret == -EINTR ? 0 : ret;
	while (work_until_question(&session) && (ret = answer_question(&session)) > 0)
		;
	close_load(&session);
	channel_close(&session.channel);
	return ret < 0 || session.failed ? -EIO : 0;
}
