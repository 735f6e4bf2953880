/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* A request among others just like it gets the same checks and results as one on its own. */

#include "suite.h"

#include <sys/mman.h>

#include <object/context.h>
#include <support/bursts.h>

#define RUN 12
#define ODD 7 /* The request that differs. */
#define SIZE (4 * PAGE)

static const enum ibv_wr_opcode opcodes[] = {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND};

/* What sets the groups apart. */
static bool with_srq;

/* Requests whose payloads lie back to back, and end where the buffers do. */
static struct {
	enum ibv_wr_opcode opcode;
	uint32_t length;
	size_t start;
	struct request requests[RUN];
	struct ibv_sge receives[RUN];
} run;

static void
plan_run(enum ibv_wr_opcode opcode, uint32_t length)
{
	rig_clear(rig);
	connect_pair(&(struct end_options){.size = SIZE, .srq = with_srq});
	run.opcode = opcode;
	run.length = length;
	run.start = SIZE - RUN * length;
	for (size_t i = 0; i < RUN; i++) {
		size_t offset = run.start + i * length;

		end_request(requester, &run.requests[i], opcode, i, offset, length)->next =
			i + 1 < RUN ? &run.requests[i + 1].wr : NULL;
		run.receives[i] =
			(struct ibv_sge){address_in(responder, offset), length, responder->key};
	}
}

static void
post_run(unsigned int receives)
{
	for (unsigned int i = 0; run.opcode == IBV_WR_SEND && i < receives; i++) {
		struct ibv_recv_wr wr = {.wr_id = i, .sg_list = &run.receives[i], .num_sge = 1};

		assert_ok(end_post_receives(responder, &wr, NULL));
	}
	longest_bursts = (struct longest_bursts){0};
	assert_ok(lbv_post_send(requester->qp, &run.requests[0].wr, NULL));
	rig_settle(rig);
}

/* The first @p count requests have moved their bytes, and nothing else has changed. */
static void
expect_bytes(size_t count)
{
	struct end *target = run.opcode == IBV_WR_RDMA_READ ? requester : responder;

	lbv_provider_scatter_all(&target->context->provider);
	assert_memory_equal(&target->buffer[run.start], &target->peer->buffer[run.start],
			    count * run.length);
	expect_untouched(target, run.start, count * run.length);
	expect_untouched(target->peer, 0, 0);
}

/* On the wire a responder takes each read, and each message of several packets, by itself. */
static void
expect_shared_burst(uint32_t count)
{
	assert_in_range(longest_bursts.fetched, count, RUN);
	if (!on_wire || (run.opcode != IBV_WR_RDMA_READ && run.length <= MTU))
		assert_int_equal(longest_bursts.taken, count);
}

/* The system calls for a run that lies in the buffers' last page. */
static uint64_t
system_calls_for_run(void)
{
	const bool is_read = run.opcode == IBV_WR_RDMA_READ;

	if (rig->memory == MEMORY_NATIVE || rig->memory == MEMORY_MOVED)
		return 0;
	/* The wire sends and takes each answer to a read by itself. */
	if (rig->memory == MEMORY_PROC_MEM || (on_wire && is_read))
		return 2 * RUN;
	if (rig->memory == MEMORY_STAGED && !is_read)
		return run.opcode == IBV_WR_SEND ? 0 : 1;
	return 2;
}

TEST(each_kind_of_memory_takes_its_own_system_calls)
{
	for (size_t i = 0; i < RTE_DIM(opcodes); i++) {
		plan_run(opcodes[i], 40);
		post_run(RUN);
		expect_bytes(RUN);
		assert_int_equal(rig_stats(rig).process_copies, system_calls_for_run());
	}
	/* This page is not the first or the last. */
	lbv_stats_reset(rig->device);
	assert_int_equal(lbv_cq_poll(requester->send_cq, RUN, (struct ibv_wc[RUN]){0}), RUN);
	end_post(requester, IBV_WR_RDMA_WRITE, 0, PAGE, 40);
	expect_send(requester, 0, IBV_WC_SUCCESS);
	assert_int_equal(rig_stats(rig).process_copies == 0,
			 rig->memory == MEMORY_NATIVE || rig->memory >= MEMORY_MOVED);
}

TEST(the_packets_of_a_message_share_their_system_calls)
{
	const uint32_t length = 64 * MTU;

	for (size_t i = 0; i < RTE_DIM(opcodes); i++) {
		rig_clear(rig);
		connect_pair(&(struct end_options){.size = length, .srq = with_srq});
		end_receive(responder, 1, 0, length);
		end_post(requester, opcodes[i], 1, 0, length);
		expect_send(requester, 1, IBV_WC_SUCCESS);
		assert_memory_equal(requester->buffer, responder->buffer, length);
		/*
		 * The descriptor takes no vectors. Elsewhere each end has a first and a last page.
		 */
		if (rig->memory != MEMORY_PROC_MEM)
			assert_in_range(rig_stats(rig).process_copies, 0,
					rig->memory == MEMORY_PARTLY_MOVED ? 4 : 2);
	}
}

TEST(a_run_fills_a_region_to_its_last_byte)
{
	static const uint32_t lengths[] = {1, 2, 7, 8, 9, 31, 40, 64, 65, 73, MTU, MTU + 1};

	for (const enum ibv_wr_opcode *opcode = opcodes; opcode < &opcodes[RTE_DIM(opcodes)];
	     opcode++) {
		for (const uint32_t *length = lengths; length < &lengths[RTE_DIM(lengths)];
		     length++) {
			plan_run(*opcode, *length);
			for (int i = 0; i < RUN; i++)
				run.requests[i].wr.send_flags = i % 3 == 2 ? IBV_SEND_SIGNALED : 0;
			post_run(RUN);
			for (int i = 2; i < RUN; i += 3)
				assert_int_equal(expect_send(requester, i, IBV_WC_SUCCESS).byte_len,
						 *length);
			for (int i = 0; *opcode == IBV_WR_SEND && i < RUN; i++)
				assert_int_equal(expect_recv(responder, i, IBV_WC_SUCCESS).byte_len,
						 *length);
			expect_nothing(requester);
			expect_nothing(responder);
			expect_bytes(RUN);
			assert_int_equal(rig_stats(rig).messages, RUN);
			assert_int_equal(rig_stats(rig).bytes, RUN * *length);
			assert_int_equal(rig_stats(rig).receives, *opcode == IBV_WR_SEND ? RUN : 0);
			assert_int_equal(rig_stats(rig).retransmits, 0);
			expect_shared_burst(RUN);
			if (!on_wire && rig->memory != MEMORY_PROC_MEM)
				assert_in_range(rig_stats(rig).process_copies, 0, 4);
			exchange(RUN, 8);
		}
	}
}

enum flaw {
	LOCAL_KEY,
	LOCAL_START,
	LOCAL_END,
	REMOTE_KEY,
	REMOTE_START,
	REMOTE_END,
	SHORT_RECEIVE,
	NO_RECEIVE,
	FLAWS
};

/* Returns the status that the odd request should get. */
static enum ibv_wc_status
spoil(enum flaw flaw)
{
	struct request *odd = &run.requests[ODD];
	bool is_send = run.opcode == IBV_WR_SEND;
	uint64_t *addr = is_send ? &run.receives[ODD].addr : &odd->wr.wr.rdma.remote_addr;
	uint32_t *key = is_send ? &run.receives[ODD].lkey : &odd->wr.wr.rdma.rkey;
	enum ibv_wc_status status = is_send ? IBV_WC_REM_OP_ERR : IBV_WC_REM_ACCESS_ERR;
	struct end *end = responder;

	if (flaw == NO_RECEIVE)
		return IBV_WC_RNR_RETRY_EXC_ERR;
	if (flaw == SHORT_RECEIVE) {
		run.receives[ODD].length--;
		return IBV_WC_REM_INV_REQ_ERR;
	}
	if (flaw < REMOTE_KEY) {
		end = requester;
		addr = &odd->sge.addr;
		key = &odd->sge.lkey;
		status = IBV_WC_LOC_PROT_ERR;
	}
	if (flaw == LOCAL_KEY || flaw == REMOTE_KEY)
		*key ^= 1;
	else if (flaw == LOCAL_START || flaw == REMOTE_START)
		*addr = address_in(end, 0) - 1;
	else
		*addr = address_in(end, SIZE - run.length + 1);
	return status;
}

TEST(a_faulty_request_in_a_run_fails_where_it_stands)
{
	for (const enum ibv_wr_opcode *opcode = opcodes; opcode < &opcodes[RTE_DIM(opcodes)];
	     opcode++) {
		for (enum flaw flaw = 0; flaw < (*opcode == IBV_WR_SEND ? FLAWS : SHORT_RECEIVE);
		     flaw++) {
			enum ibv_wc_status status;

			plan_run(*opcode, 40);
			status = spoil(flaw);
			post_run(flaw == NO_RECEIVE ? ODD : RUN);
			for (int i = 0; i < RUN; i++)
				expect_send(requester, i,
					    i < ODD    ? IBV_WC_SUCCESS
					    : i == ODD ? status
						       : IBV_WC_WR_FLUSH_ERR);
			expect_bytes(ODD);
			expect_shared_burst(ODD);
		}
	}
}

TEST(a_request_that_differs_from_its_run_keeps_its_own_meaning)
{
	struct ibv_send_wr *odd = &run.requests[ODD].wr;
	uint64_t cookie;

	plan_run(IBV_WR_SEND, 40);
	run.requests[2].sge.length = 39;
	run.requests[4].wr.opcode = IBV_WR_SEND_WITH_IMM;
	odd->send_flags |= IBV_SEND_SOLICITED;
	run.requests[9].wr.send_flags |= IBV_SEND_INLINE;
	responder->buffer[run.start + 2 * 40 + 39] = requester->buffer[run.start + 2 * 40 + 39];
	lbv_cq_notify(responder->recv_cq, true);
	post_run(RUN);
	for (int i = 0; i < RUN; i++) {
		struct ibv_wc wc = expect_recv(responder, i, IBV_WC_SUCCESS);

		assert_int_equal(wc.byte_len, i == 2 ? 39 : 40);
		assert_int_equal(wc.wc_flags, i == 4 ? IBV_WC_WITH_IMM : 0);
	}
	assert_ok(lbv_channel_get_event(responder->channel, &cookie));
	expect_bytes(RUN);
}

/* /proc/self/mem goes through a page's protection, so for it the page must go. */
static void
post_run_without_last_page(struct end *end)
{
	uint8_t *page = &end->buffer[SIZE - PAGE];

	if (rig->memory == MEMORY_PROC_MEM) {
		assert_int_equal(munmap(page, PAGE), 0);
		post_run(RUN);
		assert_ptr_equal(mmap(page, PAGE, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0),
				 page);
		memcpy(page, &end->original[SIZE - PAGE], PAGE);
	} else {
		assert_int_equal(mprotect(page, PAGE, PROT_NONE), 0);
		post_run(RUN);
		assert_int_equal(mprotect(page, PAGE, PROT_READ | PROT_WRITE), 0);
	}
}

TEST(a_run_ends_at_a_page_that_the_client_has_closed)
{
	const int in_page = 4, before = RUN - in_page;

	for (size_t i = 0; i < 2 * RTE_DIM(opcodes); i++) {
		enum ibv_wr_opcode opcode = opcodes[i / 2];
		enum ibv_wc_status status =
			opcode == IBV_WR_SEND ? IBV_WC_REM_OP_ERR : IBV_WC_REM_ACCESS_ERR;
		bool is_local = i % 2 != 0;

		/* Staging needs its handler for SIGSEGV, which cmocka replaces for each test. */
		if (is_local && opcode != IBV_WR_RDMA_READ && rig->memory == MEMORY_STAGED)
			continue;
		plan_run(opcode, PAGE / in_page);
		post_run_without_last_page(is_local ? requester : responder);
		for (int id = 0; id < before; id++)
			expect_send(requester, id, IBV_WC_SUCCESS);
		expect_send(requester, before, is_local ? IBV_WC_LOC_PROT_ERR : status);
		expect_bytes(before);
	}
}

TEST(a_run_reaches_the_limit_of_an_srq)
{
	plan_run(IBV_WR_SEND, 40);
	assert_ok(lbv_srq_modify(responder->srq, &(struct ibv_srq_attr){.srq_limit = RUN - ODD},
				 IBV_SRQ_LIMIT));
	post_run(RUN);
	expect_event(responder, IBV_EVENT_SRQ_LIMIT_REACHED, END_SRQ);
}

int
test_runs(void)
{
	const struct CMUnitTest runs[] = {
		ONCE(each_kind_of_memory_takes_its_own_system_calls),
		ONCE(the_packets_of_a_message_share_their_system_calls),
		ONCE(a_run_fills_a_region_to_its_last_byte),
		ONCE(a_faulty_request_in_a_run_fails_where_it_stands),
		ONCE(a_request_that_differs_from_its_run_keeps_its_own_meaning),
	};
	const struct CMUnitTest of_clients[] = {
		ONCE(a_run_ends_at_a_page_that_the_client_has_closed)};
	const struct CMUnitTest of_srqs[] = {ONCE(a_run_reaches_the_limit_of_an_srq)};
	int failed = 0;

	for (int srq = 0; srq <= 1; srq++) {
		const char *name = srq ? "runs to an SRQ" : "runs";

		with_srq = srq;
		failed += cmocka_run_group_tests_name(name, runs, NULL, NULL);
		if (rig->memory != MEMORY_NATIVE && rig->memory != MEMORY_MOVED)
			failed += cmocka_run_group_tests_name(name, of_clients, NULL, NULL);
	}
	return failed + cmocka_run_group_tests(of_srqs, NULL, NULL);
}
