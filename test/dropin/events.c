/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Event descriptors behave as the kernel's do. */

#include <signal.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "fixture.h"

static int (*const takers[])(struct fixture *) = {fixture_take_cq_event, fixture_take_async_event};

static void
cause_cq_event(struct fixture *fixture)
{
	assert_int_equal(ibv_req_notify_cq(fixture->cq, 0), 0);
	fixture_prove(fixture, 1);
	assert_true(is_readable(fixture->channel->fd, DEADLINE_MS));
}

static void
cause_access_error(struct fixture *fixture)
{
	assert_int_equal(fixture_post(fixture, IBV_WR_RDMA_WRITE, 2, fixture->mr->rkey + 1), 0);
	expect_completion(fixture->cq, 2, IBV_WC_REM_ACCESS_ERR);
	assert_true(is_readable(fixture->context->async_fd, DEADLINE_MS));
}

static void
descriptors_work_with_epoll(void **state)
{
	struct fixture *fixture = *state;
	const int fds[] = {fixture->channel->fd, fixture->context->async_fd};
	int epoll = epoll_create1(0);
	struct epoll_event event;

	for (int i = 0; i < 2; i++) {
		event = (struct epoll_event){.events = EPOLLIN, .data.fd = fds[i]};
		assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, fds[i], &event), 0);
	}
	for (int i = 0; i < 2; i++) {
		assert_int_equal(epoll_wait(epoll, &event, 1, 0), 0);
		(i == 0 ? cause_cq_event : cause_access_error)(fixture);
		assert_int_equal(epoll_wait(epoll, &event, 1, DEADLINE_MS), 1);
		assert_int_equal(event.data.fd, fds[i]);
		assert_int_equal(takers[i](fixture), i == 0 ? 0 : IBV_EVENT_QP_ACCESS_ERR);
	}
	assert_int_equal(epoll_wait(epoll, &event, 1, 0), 0);
	close(epoll);
}

static void
nonblocking_gives_eagain(void **state)
{
	struct fixture *fixture = *state;

	set_nonblocking(fixture->channel->fd);
	set_nonblocking(fixture->context->async_fd);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(takers[i](fixture), -1);
		assert_int_equal(errno, EAGAIN);
	}
	cause_cq_event(fixture);
	assert_int_equal(fixture_take_cq_event(fixture), 0);
}

static void
ignore_signal(int number)
{
	(void)number;
}

static void
a_signal_gives_eintr(void **state)
{
	const struct sigaction action = {.sa_handler = ignore_signal};
	struct blocked blocked;

	assert_int_equal(sigaction(SIGUSR1, &action, NULL), 0);
	for (int i = 0; i < 2; i++) {
		blocked_start(&blocked, takers[i], *state, SYS_read);
		pthread_kill(blocked.thread, SIGUSR1);
		assert_null(blocked_join(&blocked));
		assert_int_equal(blocked.result, -1);
		assert_int_equal(blocked.error, EINTR);
	}
}

static void
a_waiting_thread_can_be_cancelled(void **state)
{
	struct blocked blocked;

	for (int i = 0; i < 2; i++) {
		blocked_start(&blocked, takers[i], *state, SYS_read);
		pthread_cancel(blocked.thread);
		assert_ptr_equal(blocked_join(&blocked), PTHREAD_CANCELED);
	}
	cause_cq_event(*state);
	assert_int_equal(fixture_take_cq_event(*state), 0);
}

static int
destroy_cq(struct fixture *fixture)
{
	return ibv_destroy_cq(fixture->cq);
}

static void
destroying_a_cq_waits_for_acks(void **state)
{
	struct fixture *fixture = *state;
	struct blocked blocked;
	struct ibv_cq *cq;
	void *cq_context;

	for (int i = 0; i < 3; i++)
		cause_cq_event(fixture);
	for (int i = 0; i < 2; i++)
		assert_int_equal(ibv_get_cq_event(fixture->channel, &cq, &cq_context), 0);
	fixture_destroy_qps(fixture);
	ibv_ack_cq_events(cq, 1);
	blocked_start(&blocked, destroy_cq, fixture, SYS_futex);
	ibv_ack_cq_events(cq, 1);
	blocked_join(&blocked);
	assert_int_equal(blocked.result, 0);
	fixture->cq = NULL;
	assert_false(is_readable(fixture->channel->fd, 0));
}

static int
destroy_receiver(struct fixture *fixture)
{
	return ibv_destroy_qp(fixture->receiver);
}

static void
destroying_a_qp_waits_for_acks(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_async_event event;
	struct blocked blocked;

	cause_access_error(fixture);
	assert_int_equal(ibv_get_async_event(fixture->context, &event), 0);
	assert_ptr_equal(event.element.qp, fixture->receiver);
	blocked_start(&blocked, destroy_receiver, fixture, SYS_futex);
	ibv_ack_async_event(&event);
	blocked_join(&blocked);
	assert_int_equal(blocked.result, 0);
	fixture->receiver = NULL;
}

static void
destroying_a_qp_drops_its_unread_events(void **state)
{
	struct fixture *fixture = *state;

	cause_access_error(fixture);
	fixture_destroy_qps(fixture);
	assert_false(is_readable(fixture->context->async_fd, 0));
}

static void
an_srq_event_names_the_srq(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_srq_init_attr srq_attr = {.attr = {.max_wr = 2, .max_sge = 1}};
	struct ibv_srq *srq = ibv_create_srq(fixture->pd, &srq_attr);
	struct ibv_qp_init_attr qp_attr = {
		.qp_type = IBV_QPT_RC, .send_cq = fixture->cq, .recv_cq = fixture->cq, .srq = srq};
	struct ibv_srq_attr change = {.max_wr = 8, .srq_limit = 1};
	struct ibv_sge sge = {(uintptr_t)fixture->target, FIXTURE_HALF, fixture->mr->lkey};
	struct ibv_recv_wr wr = {.sg_list = &sge, .num_sge = 1};
	struct ibv_async_event event;
	struct ibv_recv_wr *bad;

	fixture_destroy_qps(fixture);
	fixture->sender = create_extended_qp(fixture->pd, fixture->cq, IBV_QPT_RC);
	fixture->receiver = ibv_create_qp(fixture->pd, &qp_attr);
	assert_non_null(fixture->receiver);
	connect_qp(fixture->sender, fixture->receiver->qp_num, USUAL_TIMEOUT);
	connect_qp(fixture->receiver, fixture->sender->qp_num, USUAL_TIMEOUT);
	assert_int_equal(ibv_post_srq_recv(srq, &wr, &bad), 0);
	assert_int_equal(ibv_modify_srq(srq, &change, IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT), 0);
	assert_int_equal(fixture_post(fixture, IBV_WR_SEND, 0, 0), 0);
	expect_completion(fixture->cq, 0, IBV_WC_SUCCESS);
	expect_completion(fixture->cq, 0, IBV_WC_SUCCESS);

	assert_true(is_readable(fixture->context->async_fd, DEADLINE_MS));
	assert_int_equal(ibv_get_async_event(fixture->context, &event), 0);
	assert_int_equal(event.event_type, IBV_EVENT_SRQ_LIMIT_REACHED);
	assert_ptr_equal(event.element.srq, srq);
	ibv_ack_async_event(&event);
	assert_int_equal(ibv_destroy_srq(srq), EBUSY);
	fixture_destroy_qps(fixture);
	assert_int_equal(ibv_destroy_srq(srq), 0);
}

static void
a_destroyed_channel_is_no_dead_device(void **state)
{
	struct fixture *fixture = *state;
	struct fixture *doomed = fixture_create(fixture->pd);
	struct blocked blocked;

	blocked_start(&blocked, fixture_take_cq_event, doomed, SYS_read);
	fixture_destroy(doomed);
	fixture_prove(fixture, 3);
	pthread_cancel(blocked.thread);
	assert_ptr_equal(blocked_join(&blocked), PTHREAD_CANCELED);
	fixture_prove(fixture, 4);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(descriptors_work_with_epoll),
		FIXTURE_TEST(nonblocking_gives_eagain),
		FIXTURE_TEST(a_signal_gives_eintr),
		FIXTURE_TEST(a_waiting_thread_can_be_cancelled),
		FIXTURE_TEST(destroying_a_cq_waits_for_acks),
		FIXTURE_TEST(destroying_a_qp_waits_for_acks),
		FIXTURE_TEST(destroying_a_qp_drops_its_unread_events),
		FIXTURE_TEST(an_srq_event_names_the_srq),
		FIXTURE_TEST(a_destroyed_channel_is_no_dead_device),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
