/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * Control calls against traffic, with both workers running on threads of their own. Only the
 * test's thread asserts. LBVERBS_RACE_ROUNDS sets how often each race is run.
 */

#include "suite.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#define DEPTH 32
/* Each end sends from the first half of its buffer, and takes data into the second. */
#define HALF (SEGMENT + 4 * MTU)

static struct rig *stepped_rig;
static pthread_t workers[RIG_WORKERS];
static unsigned int rounds = 10;
static uint64_t seed;

static void *
run_worker(void *id)
{
	lbv_worker_run(rig->device, (uintptr_t)id);
	return NULL;
}

static int
start_workers(void **state __rte_unused)
{
	stepped_rig = rig;
	rig = suite_rig(NULL, on_wire);
	for (uintptr_t id = 0; id < RIG_WORKERS; id++)
		assert_int_equal(pthread_create(&workers[id], NULL, run_worker, (void *)id), 0);
	return 0;
}

static int
stop_workers(void **state __rte_unused)
{
	lbv_device_stop(rig->device);
	for (int id = 0; id < RIG_WORKERS; id++)
		pthread_join(workers[id], NULL);
	rig_destroy(rig);
	rig = stepped_rig;
	return 0;
}

/* Returns false if no completion comes in time. */
static bool
await(struct lbv_cq *cq, struct ibv_wc *wc)
{
	uint64_t since_ns = 0;

	while (lbv_cq_poll(cq, 1, wc) == 0)
		if (!may_keep_waiting(&since_ns))
			return false;
	return true;
}

/* The peer's memory is named by @p rkey. */
static void
post_traffic(struct end *end, uint32_t rkey)
{
	static const enum ibv_wr_opcode opcodes[] = {IBV_WR_RDMA_WRITE, IBV_WR_SEND,
						     IBV_WR_RDMA_READ};
	enum ibv_wr_opcode opcode = opcodes[rig_random(&seed, end->type == UC ? 2 : 3)];
	uint32_t length = HALF >> 2 * rig_random(&seed, 4);

	for (uint64_t id = 0; id < DEPTH; id++) {
		struct request request;

		end_request(end, &request, opcode, id, 0, length)->wr.rdma.rkey = rkey;
		/* The two directions must not write to the same bytes. */
		if (opcode == IBV_WR_RDMA_READ) {
			request.sge.addr += 2 * HALF;
		} else {
			request.wr.wr.rdma.remote_addr += HALF;
			end_receive(end->peer, id, HALF, HALF);
		}
		assert_ok(lbv_post_send(end->qp, &request.wr, NULL));
	}
}

/*
 * A worker that stores to the closed page is held in mid-copy, until the test's thread waits for
 * anything or says so. The flags are stored with release and loaded with acquire.
 */
static struct {
	uint8_t *page;
	bool is_held;
	bool may_go_on;
} trap;
static __thread bool waiting_frees_worker;

typeof(usleep) real_usleep __asm__("__real_usleep"), watch_usleep __asm__("__wrap_usleep");
typeof(sched_yield) real_yield __asm__("__real_sched_yield"), watch_yield
	__asm__("__wrap_sched_yield");

static void
note_waiting(void)
{
	if (waiting_frees_worker)
		__atomic_store_n(&trap.may_go_on, true, __ATOMIC_RELEASE);
}

int
watch_usleep(useconds_t time)
{
	note_waiting();
	return real_usleep(time);
}

int
watch_yield(void)
{
	note_waiting();
	return real_yield();
}

static bool
await_flag(const bool *flag)
{
	uint64_t since_ns = 0;

	while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE))
		if (!may_keep_waiting(&since_ns))
			return false;
	return true;
}

static void
hold_worker(int number __rte_unused)
{
	mprotect(trap.page, PAGE, PROT_READ | PROT_WRITE);
	__atomic_store_n(&trap.is_held, true, __ATOMIC_RELEASE);
	if (!await_flag(&trap.may_go_on))
		abort();
}

/* A call that does not wait for a worker that has passed its checks lets that worker's bytes in. */
static void
race_held_worker(void (*take_away)(void))
{
	struct sigaction usual;
	struct ibv_wc wc;
	bool has_waited;

	trap = (typeof(trap)){.page = responder->buffer};
	assert_int_equal(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = hold_worker}, &usual),
			 0);
	assert_int_equal(mprotect(trap.page, PAGE, PROT_READ), 0);
	end_post(requester, IBV_WR_RDMA_WRITE, 0, 0, MTU);
	assert_true(await_flag(&trap.is_held));
	sigaction(SIGSEGV, &usual, NULL);
	waiting_frees_worker = true;
	take_away();
	has_waited = __atomic_load_n(&trap.may_go_on, __ATOMIC_ACQUIRE);
	memcpy(responder->buffer, responder->original, MTU);
	note_waiting();
	waiting_frees_worker = false;
	assert_true(has_waited);
	end_move(requester, IBV_QPS_ERR);
	assert_true(await(requester->send_cq, &wc));
	end_close(requester);
	expect_untouched(responder, 0, 0);
	rig_clear(rig);
}

/* Take the responder's memory away while traffic flows in both directions, and then use it. */
static void
race(void (*take_away)(void))
{
	/* Only a worker's own store can be held, not the kernel's. */
	if (rig->memory == MEMORY_NATIVE) {
		connect_pair(NULL);
		race_held_worker(take_away);
	}
	for (unsigned int round = 0; round < rounds; round++) {
		struct ibv_wc wc;

		connect_pair(&(struct end_options){.size = 3 * HALF, .srq = round % 2});
		if (transport != XRC)
			post_traffic(responder, requester->key);
		post_traffic(requester, responder->key);
		assert_true(await(requester->send_cq, &wc));
		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		take_away();
		memcpy(responder->buffer, responder->original, responder->size);
		/* This worker has had another turn when the last request is back. */
		end_move(requester, IBV_QPS_ERR);
		while (wc.wr_id != DEPTH - 1)
			assert_true(await(requester->send_cq, &wc));
		end_close(requester);
		expect_untouched(responder, 0, 0);
		rig_clear(rig);
	}
}

static void
deregister(void)
{
	assert_ok(lbv_mr_deregister(responder->mr));
}

static void
reregister(void)
{
	static uint8_t elsewhere[3 * HALF];
	const struct lbv_mr_attr attr = {elsewhere, sizeof(elsewhere), address_in(responder, 0)};

	assert_ok(lbv_mr_reregister(responder->mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, &attr));
}

static void
destroy_qp(void)
{
	assert_ok(transport == XRC ? lbv_xrc_target_close(responder->target)
				   : lbv_qp_destroy(responder->qp));
}

static void
destroy_srq(void)
{
	assert_ok(lbv_srq_destroy(responder->srq));
}

static void
reset_qp(void)
{
	end_move(responder, IBV_QPS_RESET);
}

static void
close_context(void)
{
	lbv_context_close(responder->context);
	assert_ok(lbv_context_open(rig->device, 0, &responder->context));
}

#define RACE(action)                       \
	TEST(no_byte_lands_after_##action) \
	{                                  \
		race(action);              \
	}

RACE(deregister)
RACE(reregister)
RACE(destroy_qp)
RACE(destroy_srq)
RACE(reset_qp)
RACE(close_context)

static void
run_on_window(struct lbv_mw *mw, enum ibv_wr_opcode opcode)
{
	struct ibv_mw *verbs = lbv_mw_verbs(mw);
	struct ibv_send_wr wr = {
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.invalidate_rkey = verbs->rkey,
		.bind_mw = {verbs,
			    verbs->rkey,
			    {lbv_mr_verbs(responder->mr), address_in(responder, 0), HALF,
			     END_ACCESS}},
	};
	struct ibv_wc wc;

	assert_ok(lbv_post_send(responder->qp, &wr, NULL));
	assert_true(await(responder->send_cq, &wc));
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
}

/* On UC a refused write leaves the responder's QP alive. */
TEST(no_byte_lands_after_a_window_is_invalidated_or_freed)
{
	for (unsigned int round = 0; round < rounds; round++) {
		struct lbv_mw *mw;
		struct ibv_wc wc;

		connect_pair(&(struct end_options){.size = HALF});
		assert_ok(lbv_mw_alloc(responder->pd, IBV_MW_TYPE_2, &mw));
		run_on_window(mw, IBV_WR_BIND_MW);
		responder->key = lbv_mw_verbs(mw)->rkey;
		for (uint64_t id = 0; id < DEPTH; id++)
			end_post(requester, IBV_WR_RDMA_WRITE, id, 0, HALF);
		assert_true(await(requester->send_cq, &wc));
		if (round % 2 == 0)
			run_on_window(mw, IBV_WR_LOCAL_INV);
		else
			assert_ok(lbv_mw_dealloc(mw));
		memcpy(responder->buffer, responder->original, HALF);
		while (wc.wr_id != DEPTH - 1)
			assert_true(await(requester->send_cq, &wc));
		expect_untouched(responder, 0, 0);
		rig_clear(rig);
	}
}

struct stream {
	pthread_t thread;
	struct end *end;
	enum ibv_wr_opcode opcode;
	uint64_t completed; /* In order and without error. */
	bool done;	    /* The stream's thread; release store, acquire load. */
};

static bool
completes(struct lbv_cq *cq, uint64_t id)
{
	struct ibv_wc wc;

	return await(cq, &wc) && wc.status == IBV_WC_SUCCESS && wc.wr_id == id;
}

static bool
run_batch(struct stream *stream)
{
	bool is_send = stream->opcode == IBV_WR_SEND, good = true;
	struct end *end = stream->end;

	for (uint64_t id = stream->completed; good && id < stream->completed + DEPTH; id++) {
		struct ibv_recv_wr receive = {.wr_id = id};
		struct request request;

		end_request(end, &request, stream->opcode, id, 0, is_send ? 0 : 8)
			->wr.atomic.compare_add = 1;
		good = (!is_send || end_post_receives(end->peer, &receive, NULL) == 0) &&
		       lbv_post_send(end->qp, &request.wr, NULL) == 0;
	}
	for (int i = 0; good && i < DEPTH; i++) {
		good = completes(end->send_cq, stream->completed) &&
		       (!is_send || completes(end->peer->recv_cq, stream->completed));
		stream->completed += good;
	}
	return good;
}

static void *
run_stream(void *arg)
{
	struct stream *stream = arg;

	for (unsigned int batch = 0; batch < 4 * rounds && run_batch(stream); batch++)
		;
	__atomic_store_n(&stream->done, true, __ATOMIC_RELEASE);
	return NULL;
}

static void
start_streams(struct stream streams[2])
{
	for (int i = 0; i < 2; i++)
		assert_int_equal(pthread_create(&streams[i].thread, NULL, run_stream, &streams[i]),
				 0);
}

static void
finish_streams(struct stream streams[2])
{
	for (int i = 0; i < 2; i++)
		pthread_join(streams[i].thread, NULL);
	for (int i = 0; i < 2; i++)
		assert_int_equal(streams[i].completed, 4 * rounds * DEPTH);
	rig_clear(rig);
}

TEST(resizing_under_traffic_loses_nothing)
{
	struct stream streams[2];
	unsigned int refusals = 0;

	connect_pair(&(struct end_options){.srq = true});
	streams[0] = (struct stream){.end = requester, .opcode = IBV_WR_SEND};
	streams[1] = (struct stream){.end = responder, .opcode = IBV_WR_SEND};
	start_streams(streams);
	do {
		const struct end *end = streams[rig_random(&seed, 2)].end;
		const struct ibv_srq_attr attr = {.max_wr = DEPTH << rig_random(&seed, 4)};

		refusals += lbv_cq_resize(end->send_cq, DEPTH << rig_random(&seed, 4)) != 0;
		refusals += lbv_cq_resize(end->recv_cq, DEPTH << rig_random(&seed, 4)) != 0;
		refusals += lbv_srq_modify(end->srq, &attr, IBV_SRQ_MAX_WR) != 0;
	} while (!__atomic_load_n(&streams[0].done, __ATOMIC_ACQUIRE));
	finish_streams(streams);
	assert_int_equal(refusals, 0);
}

/* The second pair's responder takes the first's memory, and the pairs change workers. */
TEST(two_workers_add_to_one_word_exactly)
{
	struct stream streams[2];
	static uint64_t word;

	word = 0;
	for (int i = 0; i < 2; i++) {
		connect_pair(NULL);
		assert_ok(lbv_mr_reregister(
			responder->mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL,
			&(struct lbv_mr_attr){&word, sizeof(word), address_in(responder, 0)}));
		streams[i] =
			(struct stream){.end = requester, .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD};
		rig->ends_opened++;
	}
	start_streams(streams);
	finish_streams(streams);
	assert_int_equal(word, 2 * 4 * rounds * DEPTH);
}

#define RUNNING(type, test)                                               \
	{                                                                 \
#test " on " #type, test, suite_setup, NULL, (void *)type \
	}

int
test_races(void)
{
	const struct CMUnitTest races[] = {
		RUNNING(RC, no_byte_lands_after_deregister),
		RUNNING(UC, no_byte_lands_after_deregister),
		RUNNING(RC, no_byte_lands_after_reregister),
		RUNNING(RC, no_byte_lands_after_destroy_qp),
		RUNNING(XRC, no_byte_lands_after_destroy_qp),
		RUNNING(XRC, no_byte_lands_after_destroy_srq),
		RUNNING(RC, no_byte_lands_after_reset_qp),
		RUNNING(RC, no_byte_lands_after_close_context),
		RUNNING(XRC, no_byte_lands_after_close_context),
		RUNNING(UC, no_byte_lands_after_a_window_is_invalidated_or_freed),
		RUNNING(RC, resizing_under_traffic_loses_nothing),
		RUNNING(RC, two_workers_add_to_one_word_exactly),
	};
	const char *wanted = getenv("LBVERBS_RACE_ROUNDS");

	if (wanted != NULL)
		rounds = RTE_MAX(strtoul(wanted, NULL, 10), 1UL);
	return cmocka_run_group_tests(races, start_workers, stop_workers);
}
