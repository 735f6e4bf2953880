/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* What a thread does with its CPU while it waits for a completion or a lock. */

#include "unit.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>

#include <object/qp.h>

#define ROUNDS 800

static __thread unsigned int yields;
static __thread long yield_ns;

int counted_yield(void) __asm__("__wrap_sched_yield");

int
counted_yield(void)
{
	yields++;
	if (yield_ns != 0)
		nanosleep(&(struct timespec){0, yield_ns}, NULL);
	return (int)syscall(SYS_sched_yield);
}

struct sweep {
	struct lbv_cq *cqs[200];
	size_t count;
	long yield_ns;
	unsigned int yields;
};

static void *
poll_rounds(void *arg)
{
	struct sweep *sweep = arg;
	struct ibv_wc wc;

	yield_ns = sweep->yield_ns;
	for (size_t i = 0; i < ROUNDS * sweep->count; i++)
		REQUIRE(lbv_cq_poll(sweep->cqs[i % sweep->count], 1, &wc) == 0);
	sweep->yields = yields;
	return NULL;
}

/* On a new thread, which has no history. */
static unsigned int
yields_in_rounds_of(struct end *end, size_t count, long each_ns)
{
	struct sweep sweep = {.count = count, .yield_ns = each_ns};
	pthread_t thread;

	for (size_t i = 0; i < count; i++)
		assert_ok(lbv_cq_create(end->context, &(struct lbv_cq_init_attr){.entries = 1},
					&sweep.cqs[i]));
	assert_int_equal(pthread_create(&thread, NULL, poll_rounds, &sweep), 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
	return sweep.yields;
}

TEST(a_poller_yields_by_the_round_however_many_cqs_it_has)
{
	struct end *end = end_open(rig, NULL);

	/* On a busy machine the yields end early, in favour of naps. */
	assert_in_range(yields_in_rounds_of(end, 1, 0), 2, ROUNDS / 8);
	assert_in_range(yields_in_rounds_of(end, 200, 0), 2, ROUNDS / 8 + 2);
}

TEST(a_poller_keeps_its_cpu_beside_workers_that_poll)
{
	struct rig *polling = rig_create(&(struct lbv_device_config){.idle = LBV_IDLE_POLL});

	assert_int_equal(yields_in_rounds_of(end_open(polling, NULL), 1, 0), 0);
	rig_destroy(polling);
}

TEST(a_poller_whose_yields_are_long_naps_until_a_completion)
{
	struct end *end = end_open(rig, NULL);

	assert_in_range(yields_in_rounds_of(end, 1, 20000000), 2, ROUNDS / 32);
	assert_int_equal(end->context->nappers->value, 1);
	end_connect(end, end);
	end_post(end, IBV_WR_RDMA_WRITE, 1, 0, 8);
	rig_settle(rig);
	assert_int_equal(end->context->nappers->value, 0);
}

TEST(a_cq_with_work_keeps_its_thread_from_yielding_for_the_others)
{
	struct end *end = end_open(rig, NULL);
	struct ibv_wc wc;

	end_connect(end, end);
	yields = 0;
	for (int i = 0; i < ROUNDS; i++) {
		end_post(end, IBV_WR_RDMA_WRITE, 1, 0, 8);
		expect_send(end, 1, IBV_WC_SUCCESS);
		assert_int_equal(lbv_cq_poll(end->recv_cq, 1, &wc), 0);
	}
	assert_int_equal(yields, 0);
}

static void *
poll_once(void *cq)
{
	REQUIRE(lbv_cq_poll(cq, 1, &(struct ibv_wc){0}) == 0);
	return NULL;
}

TEST(an_empty_cq_is_polled_without_its_lock)
{
	struct end *end = end_open(rig, NULL);
	struct timespec deadline = {time(NULL) + DEADLINE_MS / 1000, 0};
	pthread_t thread;
	int ret;

	end_connect(end, end);
	poll_once(end->send_cq);
	pthread_mutex_lock(&end->send_cq->provider.lock);
	assert_int_equal(pthread_create(&thread, NULL, poll_once, end->send_cq), 0);
	ret = pthread_timedjoin_np(thread, NULL, &deadline);
	pthread_mutex_unlock(&end->send_cq->provider.lock);
	assert_int_equal(ret, 0);
	end_post(end, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_send(end, 1, IBV_WC_SUCCESS);
}

struct poster {
	struct end *end;
	struct request request;
	pid_t id; /* Release store. */
};

static void *
post_once(void *arg)
{
	struct poster *poster = arg;

	__atomic_store_n(&poster->id, gettid(), __ATOMIC_RELEASE);
	REQUIRE(lbv_post_send(poster->end->qp, &poster->request.wr, NULL) == 0);
	return NULL;
}

static bool
is_asleep(pid_t thread)
{
	char path[64], state = 0;
	FILE *stat;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", thread);
	stat = fopen(path, "re");
	if (stat == NULL)
		return false;
	assert_int_equal(fscanf(stat, "%*s %*s %c", &state), 1);
	fclose(stat);
	return state == 'S';
}

TEST(a_thread_that_waits_for_a_queue_sleeps)
{
	struct poster poster = {.end = end_open(rig, NULL)};
	uint64_t since_ns = 0;
	pthread_t thread;

	end_connect(poster.end, poster.end);
	end_request(poster.end, &poster.request, IBV_WR_RDMA_WRITE, 1, 0, 8);
	lbv_provider_batch_begin(&poster.end->qp->provider);
	assert_int_equal(pthread_create(&thread, NULL, post_once, &poster), 0);
	while (!is_asleep(__atomic_load_n(&poster.id, __ATOMIC_ACQUIRE)))
		keep_waiting(&since_ns);
	lbv_provider_batch_abort(&poster.end->qp->provider);
	assert_int_equal(pthread_join(thread, NULL), 0);
	expect_send(poster.end, 1, IBV_WC_SUCCESS);
}

static int
clear_rig(void **state __rte_unused)
{
	rig_clear(rig);
	return 0;
}

#define POLLING_TEST(test) cmocka_unit_test_teardown(test, clear_rig)

int
test_polling(void)
{
	const struct CMUnitTest polling[] = {
		POLLING_TEST(a_poller_yields_by_the_round_however_many_cqs_it_has),
		POLLING_TEST(a_poller_keeps_its_cpu_beside_workers_that_poll),
		POLLING_TEST(a_poller_whose_yields_are_long_naps_until_a_completion),
		POLLING_TEST(a_cq_with_work_keeps_its_thread_from_yielding_for_the_others),
		POLLING_TEST(an_empty_cq_is_polled_without_its_lock),
		POLLING_TEST(a_thread_that_waits_for_a_queue_sleeps),
	};

	return cmocka_run_group_tests(polling, NULL, NULL);
}
