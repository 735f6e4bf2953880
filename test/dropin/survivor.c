/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Waits in every way, prints "ready", and expects the device to be killed. */

#include <stdio.h>
#include <sys/syscall.h>

#include "fixture.h"

static int
destroy_cq(struct fixture *fixture)
{
	return ibv_destroy_cq(fixture->cq);
}

/* Of two events, one is read but not acknowledged, and the other stays in the channel. */
static void
leave_events(struct fixture *fixture)
{
	struct ibv_cq *cq;
	void *cq_context;

	for (int i = 0; i < 2; i++) {
		assert_int_equal(ibv_req_notify_cq(fixture->cq, 0), 0);
		fixture_prove(fixture, 1);
		if (i == 0)
			assert_int_equal(ibv_get_cq_event(fixture->channel, &cq, &cq_context), 0);
	}
	assert_true(is_readable(fixture->channel->fd, DEADLINE_MS));
}

static void
finish_with_events_left(struct fixture *fixture)
{
	struct blocked destroying;

	fixture_destroy_qps(fixture);
	blocked_start(&destroying, destroy_cq, fixture, SYS_futex);
	ibv_ack_cq_events(fixture->cq, 1);
	blocked_join(&destroying);
	assert_int_equal(destroying.result, 0);
	fixture->cq = NULL;
	assert_int_equal(fixture_take_cq_event(fixture), -1);
	assert_int_equal(errno, EIO);
	fixture_destroy(fixture);
}

static void
a_program_outlives_the_device(void **state)
{
	struct fixture *waiter = *state;
	struct fixture *forgetful = fixture_create(waiter->pd);
	struct blocked on_channel;
	struct blocked on_context;
	struct fixture *poller;

	fixture_setup((void **)&poller);
	leave_events(forgetful);
	fixture_prove(poller, 2);
	assert_int_equal(fixture_post_recv(poller, poller->receiver, 3), 0);
	assert_int_equal(fixture_post(waiter, IBV_WR_SEND, 4, 0), 0);
	assert_int_equal(ibv_req_notify_cq(waiter->cq, 0), 0);
	blocked_start(&on_channel, fixture_take_cq_event, waiter, SYS_read);
	blocked_start(&on_context, fixture_take_async_event, waiter, SYS_read);
	puts("ready");
	fflush(stdout);

	/* This context learns of it by polling alone. */
	expect_completion(poller->cq, 3, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(fixture_post(poller, IBV_WR_SEND, 5, 0), 0);
	expect_completion(poller->cq, 5, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(poller->target[0], 2);
	assert_null(ibv_alloc_pd(poller->context));
	assert_int_equal(errno, EIO);
	assert_int_equal(fixture_teardown((void **)&poller), 0);

	blocked_join(&on_context);
	assert_int_equal(on_context.result, IBV_EVENT_DEVICE_FATAL);
	assert_int_equal(fixture_take_async_event(waiter), -1);
	blocked_join(&on_channel);
	assert_int_equal(on_channel.result, 0);
	expect_completion(waiter->cq, 4, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(fixture_take_cq_event(waiter), -1);
	finish_with_events_left(forgetful);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {FIXTURE_TEST(a_program_outlives_the_device)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
