/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The far host, which does as it is asked. */

#include <errno.h>
#include <string.h>

#include "drain.h"
#include "log.h"
#include "loop.h"
#include "peer.h"
#include "peer_messages.h"

struct session {
	struct generator generator;
	const struct node *node;
	struct channel channel;
	struct load load;
	bool is_open;
	bool failed;
};

static void
close_load(struct session *session)
{
	if (session->is_open)
		generator_close(&session->generator);
	session->is_open = false;
}

/* A load that has failed is closed, so that the near host's requests fail too. */
static bool
is_sound(struct session *session)
{
	if (session->is_open && session->generator.error < 0) {
		session->failed = true;
		close_load(session);
	}
	return session->is_open;
}

/* This and the next two return the answer, or NULL for a no. */
static json_t *
open_load(struct session *session, json_t *question)
{
	struct generator *generator = &session->generator;
	const struct load *load = &session->load;

	close_load(session);
	if (peer_read_load(question, &session->load) < 0)
		return NULL;
	session->is_open = true;
	if (generator_open(generator, session->node, load, 0) < 0 ||
	    generator_connect(generator, json_object_get(question, "cards")) < 0) {
		close_load(session);
		return NULL;
	}
	log_line("responding to %s of %.0f bytes", load_name(load), mix_mean_size(&load->mix));
	return json_pack("{so}", "cards", generator_cards(generator));
}

static json_t *
stop_load(struct session *session, json_t *question)
{
	struct generator *generator = &session->generator;
	bool hurry = json_is_true(json_object_get(question, "hurry"));

	if (!session->is_open || !generator->sends)
		return NULL;
	drain_requests(generator, &hurry);
	drain_abandon(generator);
	if (!is_sound(session))
		return NULL;
	return peer_describe_report(
		&(struct peer_report){requester_counts(&generator->pairs->requester),
				      drain_delay_ms(session->node), generator->is_cut});
}

static json_t *
check_load(struct session *session, json_t *question)
{
	struct generator *generator = &session->generator;
	struct peer_report report;
	bool hurry = false;

	if (!session->is_open || peer_read_report(question, &report) < 0)
		return NULL;
	generator->pairs->due = report.counts.due;
	drain_arrivals(generator, report.delay_ms, &hurry);
	if (!is_sound(session))
		return NULL;
	report.is_cut |= generator->is_cut;
	responder_correct(&generator->pairs->responder, &report.counts, report.is_cut);
	return peer_describe_report(&report);
}

static void
begin_load(struct session *session)
{
	struct generator *generator = &session->generator;

	if (session->is_open && generator->sends && !generator->is_cut &&
	    generator_begin(generator) == 0)
		generator_work(generator);
}

/* Returns false if the program is to end first. */
static bool
work_until_question(struct session *session)
{
	struct generator *generator = &session->generator;

	while (is_sound(session) && (generator->takes_receives || generator->sends) &&
	       !generator->is_cut && !loop_is_quitting() &&
	       !channel_is_readable(&session->channel)) {
		generator_work(generator);
		loop_turn(0);
	}
	return loop_wait_for(session->channel.fd, LOOP_FOREVER) == 0;
}

/* Takes over @p answer. */
static int
reply(struct session *session, json_t *answer)
{
	const bool ok = answer != NULL;

	session->failed |= !ok;
	answer = answer ?: json_object();
	json_object_set_new(answer, "ok", json_boolean(ok));
	return channel_send(&session->channel, answer) ?: 1;
}

/* Returns 1 while more questions are to come. */
static int
answer_question(struct session *session)
{
	json_t *question = channel_receive(&session->channel);
	const char *verb = json_string_value(json_object_get(question, "ask")) ?: "";
	int ret = 1;

	if (question == NULL)
		return -EIO;
	if (strcmp(verb, "open") == 0)
		ret = reply(session, open_load(session, question));
	else if (strcmp(verb, "stop") == 0)
		ret = reply(session, stop_load(session, question));
	else if (strcmp(verb, "check") == 0)
		ret = reply(session, check_load(session, question));
	else if (strcmp(verb, "end") == 0)
		ret = 0;
	else if (strcmp(verb, "begin") != 0)
		ret = reply(session, NULL);
	else
		begin_load(session);
	json_decref(question);
	return ret;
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
