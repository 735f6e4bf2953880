/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The rules of --fail: each status, against the real fault where there is one; counting; refusals.
 */

#include "suite.h"

#include <stdio.h>

#include <object/qp.h>

#define MESSAGE (2 * MTU + 100)
#define NO_KEY 0xbad00bad

enum {
	FIRST = 1,
	FAULTY,
	FOLLOWER
};

/* All that one end sees. */
struct view {
	struct {
		uint64_t id;
		uint64_t status;
	} completions[4];
	int events[4];
	enum ibv_qp_state state;
	bool was_written;
};

enum provocation {
	NONE,
	BAD_LKEY,
	SHORT_SGE,
	OVERWRITTEN,
	MOVED_TO_ERROR,
	BAD_RKEY,
	BAD_INVALIDATE,
	NO_RIGHT,
	SHORT_RECEIVE,
	BAD_RECEIVE_KEY,
	NO_RECEIVE,
	UNANSWERED,
	PEER_TO_ERROR,
};

static void
arm(const char *rules)
{
	lbv_inject_clear(rig->device);
	assert_ok(lbv_inject_add(rig->device, rules));
}

static struct view
look(struct end *end)
{
	struct view view;
	struct lbv_async_event event;
	struct ibv_wc wc;
	size_t count = 0;

	memset(&view, 0, sizeof(view));
	while (lbv_cq_poll(end == requester ? end->send_cq : end->recv_cq, 1, &wc) == 1) {
		assert_true(count < RTE_DIM(view.completions));
		view.completions[count].id = wc.wr_id;
		view.completions[count++].status = wc.status;
	}
	for (count = 0; lbv_context_get_event(end->context, &event) == 0; count++) {
		assert_true(count < RTE_DIM(view.events));
		view.events[count] = (int)event.type + 1;
	}
	view.state = end_state(end);
	view.was_written = memcmp(end->buffer, end->original, AT - GRH_SIZE) != 0;
	return view;
}

static void
post_receives(enum provocation provocation)
{
	struct ibv_sge sge = {address_in(responder, 0),
			      provocation == SHORT_RECEIVE ? 1 : AT / 4 * 3,
			      provocation == BAD_RECEIVE_KEY ? NO_KEY : responder->key};
	struct ibv_recv_wr wr = {.wr_id = FAULTY, .sg_list = &sge, .num_sge = 1};

	if (provocation == NO_RECEIVE)
		return;
	assert_ok(end_post_receives(responder, &wr, NULL));
	end_receive(responder, FOLLOWER, AT, MESSAGE);
}

static void
provoke(enum provocation provocation, struct request *request)
{
	const struct ibv_qp_attr no_rights = {0};

	if (provocation == BAD_LKEY)
		request->sge.lkey = NO_KEY;
	else if (provocation == SHORT_SGE)
		request->sge.length = 4;
	else if (provocation == BAD_INVALIDATE)
		request->wr.invalidate_rkey = NO_KEY;
	else if (provocation == BAD_RKEY && request->wr.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		request->wr.wr.atomic.rkey = NO_KEY;
	else if (provocation == BAD_RKEY)
		request->wr.wr.rdma.rkey = NO_KEY;
	else if (provocation == NO_RIGHT)
		assert_ok(lbv_qp_modify(responder->qp, &no_rights, IBV_QP_ACCESS_FLAGS));
	else if (provocation == MOVED_TO_ERROR || provocation == PEER_TO_ERROR)
		end_move(provocation == PEER_TO_ERROR ? responder : requester, IBV_QPS_ERR);
}

static void
overwrite_next(const struct lbv_requester *queue)
{
	((struct lbv_wqe *)lbv_fifo_entry(&queue->fifo, queue->next))->opcode = LBV_OPCODE_COUNT;
}

/* After a good send: the request, provoked or under the rule, and a good send behind it. */
static void
play(enum ibv_wr_opcode opcode, enum provocation provocation, const char *rule, struct view *views)
{
	const uint32_t length = opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ? 8 : MESSAGE;
	struct request request;

	lbv_inject_clear(rig->device);
	connect_pair(NULL);
	exchange(FIRST, MESSAGE);
	post_receives(rule == NULL || provocation == NO_RECEIVE ? provocation : NONE);
	end_request(requester, &request, opcode, FAULTY, 0, length);
	if (rule != NULL)
		arm(rule);
	else
		provoke(provocation, &request);
	/* From now on nothing reaches the peer. */
	if (rule == NULL && provocation == UNANSWERED)
		requester->qp->attr.dest_qp_num = LBV_QPN_MASK - 1;
	assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	if (rule == NULL && provocation == OVERWRITTEN)
		overwrite_next(&requester->qp->requester);
	end_post(requester, IBV_WR_SEND, FOLLOWER, AT, MESSAGE);
	rig_advance(rig, 2 * ALL_RETRIES_NS);
	views[0] = look(requester);
	views[1] = look(responder);
	assert_int_equal(rig_stats(rig).injected_failures, rule != NULL);
	lbv_inject_clear(rig->device);
	rig_clear(rig);
}

TEST(both_ends_see_what_the_real_fault_shows)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		enum provocation provocation;
		const char *rule;
		bool on_any_transport;
	} rows[] = {
		{IBV_WR_SEND, BAD_LKEY, "wr=send,nth=1,status=LOC_PROT_ERR", true},
		{IBV_WR_RDMA_READ, BAD_LKEY, "wr=read,status=LOC_PROT_ERR"},
		{IBV_WR_ATOMIC_FETCH_AND_ADD, SHORT_SGE, "wr=atomic,status=LOC_LEN_ERR"},
		{IBV_WR_SEND, OVERWRITTEN, "wr=any,nth=1,status=LOC_QP_OP_ERR", true},
		{IBV_WR_SEND, MOVED_TO_ERROR, "wr=send,status=WR_FLUSH_ERR", true},
		{IBV_WR_LOCAL_INV, BAD_INVALIDATE, "wr=any,status=MW_BIND_ERR"},
		{IBV_WR_RDMA_WRITE, BAD_RKEY, "wr=write,status=REM_ACCESS_ERR"},
		{IBV_WR_RDMA_WRITE_WITH_IMM, BAD_RKEY, "wr=any,status=REM_ACCESS_ERR"},
		{IBV_WR_RDMA_READ, BAD_RKEY, "wr=read,status=REM_ACCESS_ERR"},
		{IBV_WR_ATOMIC_FETCH_AND_ADD, BAD_RKEY, "wr=atomic,status=REM_ACCESS_ERR"},
		{IBV_WR_SEND_WITH_INV, BAD_INVALIDATE, "wr=send,status=REM_ACCESS_ERR"},
		{IBV_WR_RDMA_WRITE, NO_RIGHT, "wr=write,status=REM_INV_REQ_ERR"},
		{IBV_WR_SEND, SHORT_RECEIVE, "wr=send,status=REM_INV_REQ_ERR"},
		{IBV_WR_SEND, BAD_RECEIVE_KEY, "wr=send,status=REM_OP_ERR"},
		{IBV_WR_SEND, NO_RECEIVE, "wr=send,status=RNR_RETRY_EXC_ERR"},
		{IBV_WR_RDMA_WRITE, UNANSWERED, "wr=write,status=RETRY_EXC_ERR"},
		{IBV_WR_SEND, SHORT_RECEIVE, "wr=recv,status=LOC_LEN_ERR"},
		{IBV_WR_SEND, BAD_RECEIVE_KEY, "wr=recv,status=LOC_PROT_ERR", true},
		{IBV_WR_SEND_WITH_INV, BAD_INVALIDATE, "wr=recv,status=LOC_ACCESS_ERR"},
		{IBV_WR_SEND, PEER_TO_ERROR, "wr=recv,status=WR_FLUSH_ERR"},
	};

	for (size_t i = 0; i < RTE_DIM(rows); i++) {
		struct view real[2], injected[2];

		if ((!is_reliable() && !rows[i].on_any_transport) ||
		    (transport == XRC && rows[i].provocation == PEER_TO_ERROR))
			continue;
		play(rows[i].opcode, rows[i].provocation, NULL, real);
		play(rows[i].opcode, rows[i].provocation, rows[i].rule, injected);
		assert_true(real[0].state != IBV_QPS_RTS || real[1].state != IBV_QPS_RTS);
		/* A send that cannot invalidate has landed by then. */
		if (rows[i].opcode == IBV_WR_SEND_WITH_INV)
			real[1].was_written = false;
		if (memcmp(real, injected, sizeof(real)) != 0)
			print_error("under %s:\n", rows[i].rule);
		assert_memory_equal(real, injected, sizeof(real));
	}
}

TEST(every_status_can_be_had)
{
	for (unsigned int status = 1; status <= IBV_WC_TM_RNDV_INCOMPLETE; status++) {
		const bool ends_qp = status == IBV_WC_WR_FLUSH_ERR || status == IBV_WC_FATAL_ERR;
		const int fatal = status == IBV_WC_FATAL_ERR ? IBV_EVENT_QP_FATAL + 1 : 0;
		struct view views[2];
		char rule[64];

		snprintf(rule, sizeof(rule), "wr=send,nth=1,status=%u", status);
		play(IBV_WR_SEND, NONE, rule, views);
		assert_int_equal(views[0].completions[0].id, FAULTY);
		assert_int_equal(views[0].completions[0].status, status);
		assert_int_equal(views[0].completions[1].status, IBV_WC_WR_FLUSH_ERR);
		assert_int_equal(views[0].state, ends_qp ? IBV_QPS_ERR : failed_state());
		assert_int_equal(views[0].events[0], fatal);
		assert_false(views[1].was_written);

		snprintf(rule, sizeof(rule), "wr=recv,nth=1,status=%u", status);
		play(IBV_WR_SEND, NONE, rule, views);
		assert_int_equal(views[1].completions[0].id, FAULTY);
		assert_int_equal(views[1].completions[0].status, status);
		assert_int_equal(views[1].state, !is_reliable() && status == IBV_WC_LOC_LEN_ERR
							 ? IBV_QPS_RTS
							 : IBV_QPS_ERR);
		assert_int_equal(views[1].events[0], fatal);
		assert_int_equal(views[0].state, is_reliable() ? IBV_QPS_ERR : IBV_QPS_RTS);
	}
}

TEST(a_write_can_fail_on_the_peers_own_side)
{
	struct view views[2];

	play(IBV_WR_RDMA_WRITE, NONE, "wr=write,status=REM_OP_ERR", views);
	assert_int_equal(views[0].completions[0].status, IBV_WC_REM_OP_ERR);
	assert_int_equal(views[1].events[0], IBV_EVENT_QP_FATAL + 1);
}

/* They are long, and wait for receives, so each is fetched many times. */
TEST(a_request_counts_once_and_those_before_it_complete)
{
	static const char *const rules[] = {"wr=send,nth=4,status=LOC_PROT_ERR",
					    "wr=send,nth=4,status=REM_OP_ERR"};

	for (size_t i = 0; i < RTE_DIM(rules); i++) {
		open_pair(&(struct end_options){.size = 4 * SEGMENT});
		requester->attr.rnr_retry = 7;
		start_pair();
		arm(rules[i]);
		for (uint64_t id = 1; id <= 6; id++)
			end_post(requester, IBV_WR_SEND, id, 0, id < 3 ? 2 * SEGMENT + 1 : 8);
		for (uint64_t id = 1; id <= 6; id++) {
			rig_advance(rig, USUAL_TIMEOUT_NS / 8);
			end_receive(responder, id, 0, 3 * SEGMENT);
		}
		rig_advance(rig, USUAL_TIMEOUT_NS / 8);
		for (uint64_t id = 1; id <= 3; id++)
			expect_send(requester, id, IBV_WC_SUCCESS);
		expect_send(requester, 4, i == 0 ? IBV_WC_LOC_PROT_ERR : IBV_WC_REM_OP_ERR);
		expect_send(requester, 5, IBV_WC_WR_FLUSH_ERR);
		assert_int_equal(rig_stats(rig).injected_failures, i + 1);
	}
	lbv_inject_clear(rig->device);
}

/* A bit for each of 64 writes that fails. */
static uint64_t
failures_under(const char *rules)
{
	uint64_t failed = 0;

	arm(rules);
	for (unsigned int i = 0; i < 64; i++)
		if (reach(IBV_WR_RDMA_WRITE, address_in(responder, 0), responder->key) != 0)
			failed |= UINT64_C(1) << i;
	lbv_inject_clear(rig->device);
	return failed;
}

TEST(rules_choose_their_requests)
{
	uint64_t drawn;
	char rule[64];

	connect_pair(NULL);
	assert_int_equal(failures_under("wr=write,nth=3; WR = any, NTH = 5"), 0x14);
	assert_int_equal(failures_under("wr=write,every=16,device=lbv0"), 0x8000800080008000);
	assert_int_equal(failures_under("wr=write"), UINT64_MAX);
	assert_int_equal(failures_under("wr=read;wr=recv;wr=write,prob=0;verb=ibv_post_send"), 0);
	drawn = failures_under("wr=write,prob=25%,seed=7");
	assert_in_range(__builtin_popcountll(drawn), 6, 28);
	assert_int_equal(failures_under("wr=write,prob=0.25,seed=7"), drawn);
	assert_int_not_equal(failures_under("wr=write,prob=0.25,seed=8"), drawn);
	snprintf(rule, sizeof(rule), "wr=write,nth=2,qp=%u", requester->qp_num);
	assert_int_equal(failures_under(rule), 2);
	snprintf(rule, sizeof(rule), "wr=write,qp=%#x", responder->qp_num);
	assert_int_equal(failures_under(rule), 0);
	assert_logged(rig, "injected by wr=write,nth=3");
	assert_false(requester->qp->is_tested);
}

TEST(native_calls_fail_by_their_verbs_names)
{
	struct lbv_mr *mr;
	struct lbv_pd *pd;
	uint64_t fired;
	char text[64];

	open_pair(NULL);
	arm("verb=ibv_reg_mr,nth=2,errno=EPERM;verb=ibv_alloc_pd;verb=ibv_modify_qp,errno=110");
	end_register(requester, requester->pd, 0, 8, 0);
	assert_refused(lbv_mr_register(requester->pd, requester->buffer, 8, 0, &mr), EPERM,
		       "injected by verb=ibv_reg_mr");
	end_register(requester, requester->pd, 0, 8, 0);
	assert_refused(lbv_pd_alloc(requester->context, &pd), ENOMEM, "injected");
	assert_refused(lbv_qp_modify(requester->qp, &requester->attr, 0), ETIMEDOUT, "injected");
	assert_ok(lbv_inject_get(rig->device, 1, text, sizeof(text), &fired));
	assert_string_equal(text, "verb=ibv_alloc_pd");
	assert_int_equal(fired, 1);
	assert_int_equal(rig_stats(rig).injected_failures, 3);
	lbv_inject_clear(rig->device);
	start_pair();
}

TEST(a_bad_rule_is_refused_with_what_is_allowed)
{
	static const char *const rows[][2] = {
		{"", "either verb=CALL or wr=KIND"},
		{"verb=ibv_reg_mr,wr=send", "either verb=CALL or wr=KIND"},
		{"verb=ibv_reg", "such as ibv_reg_mr"},
		{"verb=ibv_ack_cq_events", "that can fail"},
		{"wr=flush", "write, read, send, atomic, recv or any"},
		{"wr=send,count=3",
		 "use verb, errno, wr, status, nth, every, prob, seed, device or qp"},
		{"wr=send,nth=0", "from 1"},
		{"wr=send,nth=1,every=2", "only one of"},
		{"wr=send,prob=2", "from 0 to 1"},
		{"wr=send,seed=1", "seed goes with prob"},
		{"wr=send,errno=EIO", "errno goes with verb"},
		{"wr=send,status=SUCCESS", "such as RETRY_EXC_ERR"},
		{"verb=rdma_connect,errno=0", "such as ENOMEM"},
		{"wr=send;wr=send,device=lbv9", "no such device"},
	};
	uint64_t fired;
	char text[8];

	for (size_t i = 0; i < RTE_DIM(rows); i++)
		assert_refused(lbv_inject_add(rig->device, rows[i][0]), EINVAL, rows[i][1]);
	assert_refused(lbv_inject_get(rig->device, 0, text, sizeof(text), &fired), ENOENT,
		       "no rule");
	for (int i = 0; i < 32; i++)
		assert_ok(lbv_inject_add(rig->device, "verb=ibv_create_qp_ex(), errno=enotsup"));
	assert_refused(lbv_inject_add(rig->device, "wr=send"), ENOSPC, "only 32");
	lbv_inject_clear(rig->device);
}

int
test_inject(void)
{
	static const struct CMUnitTest tests[] = {
		ON_ALL(both_ends_see_what_the_real_fault_shows),
		ON(RC, every_status_can_be_had),
		ON(UD, every_status_can_be_had),
		ONCE(a_write_can_fail_on_the_peers_own_side),
		ONCE(a_request_counts_once_and_those_before_it_complete),
		ONCE(rules_choose_their_requests),
		ONCE(native_calls_fail_by_their_verbs_names),
		ONCE(a_bad_rule_is_refused_with_what_is_allowed),
	};

	return cmocka_run_group_tests_name("inject", tests, NULL, NULL);
}
