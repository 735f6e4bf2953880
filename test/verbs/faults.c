/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * Every transport, with every operation, under every fault. A row posts the faulty request with a
 * good send behind it, and checks both sides' completions, events, states and memory.
 */

#include "suite.h"

#include <stdio.h>

#define MESSAGE (2 * MTU + 100)

enum {
	FAULTY = 1,
	FOLLOWER,
	LATE
};

/* What an operation does, and so which faults can befall it. */
enum trait {
	ANY = 1 << 0,
	NAMES_RKEY = 1 << 1,
	FILLS_OWN_BUFFER = 1 << 2,
	TAKES_RECEIVE = 1 << 3,
	FILLS_RECEIVE = 1 << 4,
	ONE_WORD = 1 << 5,
	RELIABLE_ONLY = 1 << 6,
};

static const struct operation {
	const char *name;
	enum ibv_wr_opcode opcode;
	unsigned int traits;
	unsigned int right;
} operations[] = {
	{"send", IBV_WR_SEND, TAKES_RECEIVE | FILLS_RECEIVE},
	{"send with immediate", IBV_WR_SEND_WITH_IMM, TAKES_RECEIVE | FILLS_RECEIVE},
	{"write", IBV_WR_RDMA_WRITE, NAMES_RKEY, IBV_ACCESS_REMOTE_WRITE},
	{"write with immediate", IBV_WR_RDMA_WRITE_WITH_IMM, NAMES_RKEY | TAKES_RECEIVE,
	 IBV_ACCESS_REMOTE_WRITE},
	{"read", IBV_WR_RDMA_READ, NAMES_RKEY | FILLS_OWN_BUFFER | RELIABLE_ONLY,
	 IBV_ACCESS_REMOTE_READ},
	{"compare-swap", IBV_WR_ATOMIC_CMP_AND_SWP,
	 NAMES_RKEY | FILLS_OWN_BUFFER | ONE_WORD | RELIABLE_ONLY, IBV_ACCESS_REMOTE_ATOMIC},
	{"fetch-add", IBV_WR_ATOMIC_FETCH_AND_ADD,
	 NAMES_RKEY | FILLS_OWN_BUFFER | ONE_WORD | RELIABLE_ONLY, IBV_ACCESS_REMOTE_ATOMIC},
	{"atomic write", IBV_WR_ATOMIC_WRITE, NAMES_RKEY | ONE_WORD | RELIABLE_ONLY,
	 IBV_ACCESS_REMOTE_WRITE},
};

/* Where the fault is found, which decides what each side sees. */
enum place {
	AT_REQUESTER, /* Nothing is sent. */
	IN_REQUEST,   /* A reliable responder fails with an event; another drops the message. */
	IN_RECEIVE,   /* Any responder fails with a completion. */
	UNANSWERED,   /* The responder takes no notice. */
};

enum damage {
	BAD_KEY,
	STALE_KEY,
	STARTS_EARLY,
	ENDS_LATE,
	WRAPS,
	NO_RIGHT,
	OTHER_PD,
	QP_LACKS_RIGHT,
	MISALIGNED,
	TOO_SHORT,
	NO_RECEIVE,
	PEER_IN_RESET,
	PEER_IN_INIT,
	PEER_IN_ERR,
	PEER_GONE,
};

#define LOCAL(name, needs, damage, words)                                     \
	{                                                                     \
		name, needs, AT_REQUESTER, damage, words, IBV_WC_LOC_PROT_ERR \
	}
#define REMOTE(name, damage, words)                                                 \
	{                                                                           \
		name, NAMES_RKEY, IN_REQUEST, damage, words, IBV_WC_REM_ACCESS_ERR, \
			.event = IBV_EVENT_QP_ACCESS_ERR                            \
	}
#define RECEIVE(name, damage, words)                                               \
	{                                                                          \
		name, FILLS_RECEIVE, IN_RECEIVE, damage, words, IBV_WC_REM_OP_ERR, \
			IBV_WC_LOC_PROT_ERR                                        \
	}
#define SILENT(name, damage, words)                                        \
	{                                                                  \
		name, ANY, UNANSWERED, damage, words, IBV_WC_RETRY_EXC_ERR \
	}

static const struct fault {
	const char *name;
	unsigned int needs;
	enum place place;
	enum damage damage;
	const char *words;	   /* In the error log. */
	enum ibv_wc_status status; /* Of the request, if the requester learns of the fault. */
	enum ibv_wc_status receive_status;
	enum ibv_event_type event;
} faults[] = {
	LOCAL("bad lkey", ANY, BAD_KEY, "names no region"),
	LOCAL("stale lkey", ANY, STALE_KEY, "names no region"),
	LOCAL("buffer starts early", ANY, STARTS_EARLY, "the request starts at"),
	LOCAL("buffer ends late", ANY, ENDS_LATE, "the request ends at"),
	LOCAL("buffer wraps", ANY, WRAPS, "covers"),
	LOCAL("read-only buffer", FILLS_OWN_BUFFER, NO_RIGHT, "without IBV_ACCESS_LOCAL_WRITE"),
	LOCAL("lkey of another PD", ANY, OTHER_PD, "belongs to PD"),
	{"short word", ONE_WORD, AT_REQUESTER, TOO_SHORT, "moves 8 bytes", IBV_WC_LOC_LEN_ERR},
	REMOTE("bad rkey", BAD_KEY, "names no region"),
	REMOTE("stale rkey", STALE_KEY, "names no region"),
	REMOTE("target starts early", STARTS_EARLY, "the request starts at"),
	REMOTE("target ends late", ENDS_LATE, "the request ends at"),
	REMOTE("target wraps", WRAPS, "covers"),
	REMOTE("region lacks the right", NO_RIGHT, "without IBV_ACCESS_REMOTE_"),
	REMOTE("rkey of another PD", OTHER_PD, "belongs to PD"),
	{"QP lacks the right", NAMES_RKEY, IN_REQUEST, QP_LACKS_RIGHT, "qp_access_flags",
	 IBV_WC_REM_INV_REQ_ERR, .event = IBV_EVENT_QP_REQ_ERR},
	{"misaligned word", ONE_WORD, IN_REQUEST, MISALIGNED, "not a multiple of 8",
	 IBV_WC_REM_INV_REQ_ERR, .event = IBV_EVENT_QP_ACCESS_ERR},
	RECEIVE("receive with a bad lkey", BAD_KEY, "names no region"),
	RECEIVE("receive with a stale lkey", STALE_KEY, "names no region"),
	RECEIVE("receive ends late", ENDS_LATE, "the request ends at"),
	RECEIVE("read-only receive", NO_RIGHT, "without IBV_ACCESS_LOCAL_WRITE"),
	RECEIVE("receive of another PD", OTHER_PD, "belongs to PD"),
	{"short receive", FILLS_RECEIVE, IN_RECEIVE, TOO_SHORT, "the receive holds",
	 IBV_WC_REM_INV_REQ_ERR, IBV_WC_LOC_LEN_ERR},
	{"no receive", TAKES_RECEIVE, UNANSWERED, NO_RECEIVE, "no receive",
	 IBV_WC_RNR_RETRY_EXC_ERR},
	SILENT("peer in RESET", PEER_IN_RESET, "it is in RESET"),
	SILENT("peer in INIT", PEER_IN_INIT, "it is in INIT"),
	SILENT("peer in ERR", PEER_IN_ERR, "it is in ERR"),
	SILENT("peer gone", PEER_GONE, "no such QP"),
};

struct row {
	char name[96];
	enum ibv_qp_type transport;
	const struct operation *operation;
	const struct fault *fault;
};

/* Spoil the key or the bounds of memory that a request names. */
static void
spoil(struct end *end, enum damage damage, unsigned int right, struct ibv_sge *sge)
{
	const size_t offset = sge->addr - address_in(end, 0);
	unsigned int access = END_ACCESS;
	struct lbv_pd *pd = end->pd;
	struct lbv_mr *mr;

	if (damage == OTHER_PD)
		assert_ok(lbv_pd_alloc(end->context, &pd));
	if (damage == NO_RIGHT)
		access &= right == IBV_ACCESS_LOCAL_WRITE ? IBV_ACCESS_REMOTE_READ : ~right;
	mr = end_register(end, pd, offset + (damage == STARTS_EARLY),
			  sge->length - (damage == ENDS_LATE), access);
	sge->lkey = lbv_mr_verbs(mr)->lkey ^ (damage == BAD_KEY);
	if (damage == STALE_KEY)
		assert_ok(lbv_mr_deregister(mr));
	if (damage == WRAPS)
		sge->addr = UINT64_MAX - 7;
	sge->length -= damage == TOO_SHORT;
}

static void
spoil_target(const struct row *row, struct ibv_send_wr *wr)
{
	struct ibv_sge target = {address_in(responder, AT), wr->sg_list->length};

	if (row->fault->damage == MISALIGNED)
		target = (struct ibv_sge){target.addr + 4, target.length, responder->key};
	else
		spoil(responder, row->fault->damage, row->operation->right, &target);
	if (row->operation->right == IBV_ACCESS_REMOTE_ATOMIC) {
		wr->wr.atomic.remote_addr = target.addr;
		wr->wr.atomic.rkey = target.lkey;
	} else {
		wr->wr.rdma.remote_addr = target.addr;
		wr->wr.rdma.rkey = target.lkey;
	}
}

static void
prepare_responder(const struct row *row)
{
	uint32_t grh = transport == UD ? GRH_SIZE : 0;
	struct ibv_sge sge = {address_in(responder, AT - grh), MESSAGE + grh, responder->key};
	struct ibv_recv_wr receive = {.wr_id = FAULTY, .sg_list = &sge, .num_sge = 1};
	enum damage damage = row->fault->damage;

	if (damage == QP_LACKS_RIGHT)
		responder->attr.qp_access_flags &= ~row->operation->right;
	if (damage != PEER_IN_RESET)
		end_move(responder, damage == PEER_IN_INIT ? IBV_QPS_INIT : IBV_QPS_RTS);
	if (damage == PEER_IN_ERR) {
		end_move(responder, IBV_QPS_ERR);
	} else if (damage == PEER_GONE) {
		assert_ok(transport == XRC ? lbv_xrc_target_close(responder->target)
					   : lbv_qp_destroy(responder->qp));
	} else if (damage != PEER_IN_RESET && damage != NO_RECEIVE) {
		if (row->fault->place == IN_RECEIVE)
			spoil(responder, damage, IBV_ACCESS_LOCAL_WRITE, &sge);
		assert_ok(end_post_receives(responder, &receive, NULL));
		end_receive(responder, FOLLOWER, AT, 0);
	}
}

static void
check_requester(const struct fault *fault)
{
	bool fails = is_reliable() || fault->place == AT_REQUESTER;

	/* A request that fails completes though it is not signalled. */
	if (fails)
		assert_int_equal(expect_send(requester, FAULTY, fault->status).qp_num,
				 requester->qp_num);
	expect_send(requester, FOLLOWER, fails ? IBV_WC_WR_FLUSH_ERR : IBV_WC_SUCCESS);
	assert_int_equal(end_state(requester), fails ? failed_state() : IBV_QPS_RTS);
	if (transport == RC)
		expect_recv(requester, LATE, IBV_WC_WR_FLUSH_ERR);
	if (fails) {
		end_post(requester, IBV_WR_SEND, LATE, AT, 1);
		expect_send(requester, LATE, IBV_WC_WR_FLUSH_ERR);
	}
	expect_nothing(requester);
	expect_untouched(requester, 0, 0);
}

static void
check_responder(const struct fault *fault)
{
	static const enum ibv_qp_state states[] = {[PEER_IN_RESET] = IBV_QPS_RESET,
						   [PEER_IN_INIT] = IBV_QPS_INIT,
						   [PEER_IN_ERR] = IBV_QPS_ERR};
	bool is_senders = fault->place == IN_REQUEST ||
			  (fault->place == IN_RECEIVE && fault->damage == TOO_SHORT);
	bool drops = is_senders && !is_reliable();
	bool fails = (is_senders || fault->place == IN_RECEIVE) && !drops;
	bool flushes = fails && responder->srq == NULL;

	if (fails && fault->place == IN_RECEIVE)
		expect_recv(responder, FAULTY, fault->receive_status);
	else if (fails)
		expect_event(responder, fault->event, END_QP);
	/* UC and UD drop the faulty message; the empty send behind it takes the first receive. */
	if (drops || (fault->place == IN_REQUEST && transport != XRC))
		expect_recv(responder, FAULTY, fails ? IBV_WC_WR_FLUSH_ERR : IBV_WC_SUCCESS);
	if (flushes)
		expect_recv(responder, FOLLOWER, IBV_WC_WR_FLUSH_ERR);
	expect_nothing(responder);
	if (fault->damage < PEER_IN_RESET)
		assert_int_equal(end_state(responder), fails ? IBV_QPS_ERR : IBV_QPS_RTS);
	else if (fault->damage != PEER_GONE)
		assert_int_equal(end_state(responder), states[fault->damage]);
	/* Packets before the one that shows the fault may have landed, or the next one's GRH. */
	if (drops && transport == UD)
		expect_untouched(responder, AT - GRH_SIZE, GRH_SIZE);
	else
		expect_untouched(responder, AT,
				 fault->place == IN_RECEIVE || fault->damage == NO_RECEIVE
					 ? MESSAGE - 1
					 : 0);
}

static void
run_row(void **state)
{
	const struct row *row = *state;
	const struct fault *fault = row->fault;
	struct request faulty, follower;

	transport = row->transport;
	open_pair(&(struct end_options){.size = 2 * AT});
	end_request(requester, &faulty, row->operation->opcode, FAULTY, AT,
		    (row->operation->traits & ONE_WORD) != 0 ? 8 : MESSAGE);
	faulty.wr.send_flags = 0;
	faulty.wr.next = end_request(requester, &follower, IBV_WR_SEND, FOLLOWER, AT, 0);
	if (fault->place == AT_REQUESTER)
		spoil(requester, fault->damage, IBV_ACCESS_LOCAL_WRITE, &faulty.sge);
	if (fault->place == IN_REQUEST)
		spoil_target(row, &faulty.wr);
	prepare_responder(row);
	end_move(requester, IBV_QPS_RTS);
	if (transport != XRC)
		end_receive(requester, LATE, AT, 1);
	assert_ok(lbv_post_send(requester->qp, &faulty.wr, NULL));
	rig_advance(rig, ALL_RETRIES_NS);
	check_requester(fault);
	check_responder(fault);
	assert_logged(rig, "%s", fault->words);
}

static bool
can_happen(const struct row *row)
{
	unsigned int traits = row->operation->traits | ANY;

	if (row->transport == UD && (traits & NAMES_RKEY) != 0)
		return false;
	if (row->transport == UC && (traits & RELIABLE_ONLY) != 0)
		return false;
	return (traits & row->fault->needs) != 0;
}

int
test_faults(void)
{
	static const struct {
		const char *name;
		enum ibv_qp_type type;
	} transports[] = {{"RC", RC}, {"XRC", XRC}, {"UC", UC}, {"UD", UD}};
	static struct row rows[RTE_DIM(transports) * RTE_DIM(operations) * RTE_DIM(faults)];
	static struct CMUnitTest tests[RTE_DIM(rows)];
	size_t count = 0;

	for (size_t i = 0; i < RTE_DIM(rows); i++) {
		size_t type = i / RTE_DIM(faults) / RTE_DIM(operations);
		struct row *row = &rows[i];

		row->transport = transports[type].type;
		row->operation = &operations[i / RTE_DIM(faults) % RTE_DIM(operations)];
		row->fault = &faults[i % RTE_DIM(faults)];
		snprintf(row->name, sizeof(row->name), "%s %s: %s", transports[type].name,
			 row->operation->name, row->fault->name);
		if (can_happen(row))
			tests[count++] =
				(struct CMUnitTest){row->name, run_row, NULL, suite_teardown, row};
	}
	return _cmocka_run_group_tests("faults", tests, count, NULL, NULL);
}
