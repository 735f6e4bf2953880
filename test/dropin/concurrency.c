/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Threads and fork. A failed check on another thread or in a child aborts the process. */

#include <stdlib.h>
#include <sys/wait.h>

#include "fixture.h"

#define THREADS 4
#define POSTS 500
#define ROUNDS 20

struct crowd {
	struct fixture *fixture;
	uint32_t next_wr_id;
	uint32_t polled;
	uint8_t seen[THREADS * POSTS];
	bool done;
};

static void
run_threads(void *(*body)(void *), void *arg)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, body, arg), 0);
	for (int i = 0; i < THREADS; i++)
		assert_int_equal(pthread_join(threads[i], NULL), 0);
}

static void
poll_some(struct crowd *crowd, uint64_t *since_ns)
{
	struct ibv_wc wc[3];
	int count = ibv_poll_cq(crowd->fixture->cq, 3, wc);

	assert_in_range(count, 0, 3);
	for (int i = 0; i < count; i++) {
		assert_int_equal(wc[i].status, IBV_WC_SUCCESS);
		__atomic_fetch_add(&crowd->seen[wc[i].wr_id], 1, __ATOMIC_RELAXED);
	}
	__atomic_fetch_add(&crowd->polled, count, __ATOMIC_RELAXED);
	if (count == 0)
		keep_waiting(since_ns);
}

static void *
post_poll_and_resize(void *arg)
{
	struct crowd *crowd = arg;
	struct fixture *fixture = crowd->fixture;
	uint64_t since_ns = 0;

	for (int i = 0; i < POSTS; i++) {
		uint32_t wr_id = __atomic_fetch_add(&crowd->next_wr_id, 1, __ATOMIC_RELAXED);
		int ret;

		while ((ret = fixture_post(fixture, IBV_WR_RDMA_WRITE, wr_id, fixture->mr->rkey)) ==
		       ENOMEM)
			poll_some(crowd, &since_ns);
		assert_int_equal(ret, 0);
		if (i % 100 == 0)
			assert_int_equal(ibv_resize_cq(fixture->cq, 4 * FIXTURE_DEPTH + i), 0);
	}
	while (__atomic_load_n(&crowd->polled, __ATOMIC_RELAXED) < THREADS * POSTS)
		poll_some(crowd, &since_ns);
	return NULL;
}

static void
threads_share_a_qp_and_a_cq(void **state)
{
	struct crowd crowd = {.fixture = *state};

	run_threads(post_poll_and_resize, &crowd);
	for (int i = 0; i < THREADS * POSTS; i++)
		assert_int_equal(crowd.seen[i], 1);
}

static void
use_a_new_rig(struct ibv_pd *pd, uint64_t value)
{
	struct fixture *fixture = fixture_create(pd);

	fixture_prove(fixture, value);
	fixture_destroy(fixture);
}

static void *
churn(void *pd)
{
	for (int i = 1; i <= ROUNDS; i++)
		use_a_new_rig(pd, i);
	return NULL;
}

static void
threads_share_a_context(void **state)
{
	run_threads(churn, ((struct fixture *)*state)->pd);
}

static void
run_in_child(void (*body)(struct fixture *), struct fixture *fixture)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		body(fixture);
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void
try_inherited_objects(struct fixture *fixture)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC, .send_cq = fixture->cq, .recv_cq = fixture->cq};
	struct ibv_qp_attr error = {.qp_state = IBV_QPS_ERR};
	struct ibv_qp_ex *ex = ibv_qp_to_qp_ex(fixture->sender);
	struct ibv_wc wc;

	assert_int_equal(fixture_post(fixture, IBV_WR_RDMA_WRITE, 1, fixture->mr->rkey), EINVAL);
	assert_int_equal(fixture_post_recv(fixture, fixture->receiver, 1), EINVAL);
	ibv_wr_start(ex);
	ibv_wr_send(ex);
	assert_int_equal(ibv_wr_complete(ex), EINVAL);
	assert_true(ibv_poll_cq(fixture->cq, 1, &wc) < 0);
	assert_int_equal(ibv_req_notify_cq(fixture->cq, 0), EINVAL);
	assert_int_equal(ibv_resize_cq(fixture->cq, 1000), EINVAL);
	assert_int_equal(fixture_take_cq_event(fixture), -1);
	assert_int_equal(ibv_modify_qp(fixture->sender, &error, IBV_QP_STATE), EINVAL);
	assert_null(ibv_create_qp(fixture->pd, &attr));
	assert_int_equal(errno, EINVAL);
	assert_int_equal(fixture_teardown((void **)&fixture), 0);
}

static void
a_child_cannot_touch_its_parents_objects(void **state)
{
	run_in_child(try_inherited_objects, *state);
	fixture_prove(*state, 5);
}

static void
use_inherited_context(struct fixture *fixture)
{
	use_a_new_rig(fixture->pd, 6);
	use_a_new_rig(ibv_alloc_pd(fixture->context), 7);
	assert_int_equal(fixture_take_async_event(fixture), -1);
	assert_int_equal(errno, EAGAIN);
}

static void
a_child_makes_objects_on_an_inherited_context(void **state)
{
	struct fixture *fixture = *state;

	set_nonblocking(fixture->context->async_fd);
	assert_int_equal(fixture_post(fixture, IBV_WR_RDMA_WRITE, 8, fixture->mr->rkey + 1), 0);
	expect_completion(fixture->cq, 8, IBV_WC_REM_ACCESS_ERR);
	assert_true(is_readable(fixture->context->async_fd, DEADLINE_MS));
	run_in_child(use_inherited_context, fixture);
	assert_int_equal(fixture_take_async_event(fixture), IBV_EVENT_QP_ACCESS_ERR);
}

static void *
churn_until_done(void *arg)
{
	struct crowd *crowd = arg;

	while (!__atomic_load_n(&crowd->done, __ATOMIC_RELAXED))
		use_a_new_rig(crowd->fixture->pd, 9);
	return NULL;
}

static void
fork_is_safe_while_another_thread_is_in_a_verb(void **state)
{
	struct crowd crowd = {.fixture = *state};
	pthread_t thread;

	set_nonblocking(crowd.fixture->context->async_fd);
	assert_int_equal(pthread_create(&thread, NULL, churn_until_done, &crowd), 0);
	for (int i = 0; i < ROUNDS; i++)
		run_in_child(use_inherited_context, crowd.fixture);
	__atomic_store_n(&crowd.done, true, __ATOMIC_RELAXED);
	assert_int_equal(pthread_join(thread, NULL), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(a_child_cannot_touch_its_parents_objects),
		FIXTURE_TEST(a_child_makes_objects_on_an_inherited_context),
		FIXTURE_TEST(threads_share_a_qp_and_a_cq),
		FIXTURE_TEST(threads_share_a_context),
		FIXTURE_TEST(fork_is_safe_while_another_thread_is_in_a_verb),
	};

	setenv("CMOCKA_TEST_ABORT", "1", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
