/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* What a poll that finds nothing does with its CPU and its lock. */

#include "unit.h"

#include <pthread.h>
#include <sys/syscall.h>

#include <object/cq.h>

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
	};

	return cmocka_run_group_tests(polling, NULL, NULL);
}
