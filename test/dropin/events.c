/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Event descriptors behave as the kernel's do. */

#include <signal.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "rig.h"

static int (*const takers[])(struct rig *) = {rig_take_cq_event, rig_take_async_event};

static void
cause_cq_event(struct rig *rig)
{
	assert_int_equal(ibv_req_notify_cq(rig->cq, 0), 0);
	rig_prove(rig, 1);
	assert_true(rig_is_readable(rig->channel->fd, RIG_DEADLINE_MS));
}

static void
cause_access_error(struct rig *rig)
{
	assert_int_equal(rig_post(rig, IBV_WR_RDMA_WRITE, 2, rig->mr->rkey + 1), 0);
	rig_expect(rig->cq, 2, IBV_WC_REM_ACCESS_ERR);
	assert_true(rig_is_readable(rig->context->async_fd, RIG_DEADLINE_MS));
}

static void
descriptors_work_with_epoll(void **state)
{
	struct rig *rig = *state;
	const int fds[] = {rig->channel->fd, rig->context->async_fd};
	int epoll = epoll_create1(0);
	struct epoll_event event;

	for (int i = 0; i < 2; i++) {
		event = (struct epoll_event){.events = EPOLLIN, .data.fd = fds[i]};
		assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, fds[i], &event), 0);
	}
	for (int i = 0; i < 2; i++) {
		assert_int_equal(epoll_wait(epoll, &event, 1, 0), 0);
		(i == 0 ? cause_cq_event : cause_access_error)(rig);
		assert_int_equal(epoll_wait(epoll, &event, 1, RIG_DEADLINE_MS), 1);
		assert_int_equal(event.data.fd, fds[i]);
		assert_int_equal(takers[i](rig), i == 0 ? 0 : IBV_EVENT_QP_ACCESS_ERR);
	}
	assert_int_equal(epoll_wait(epoll, &event, 1, 0), 0);
	close(epoll);
}

static void
nonblocking_gives_eagain(void **state)
{
	struct rig *rig = *state;

	rig_set_nonblocking(rig->channel->fd);
	rig_set_nonblocking(rig->context->async_fd);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(takers[i](rig), -1);
		assert_int_equal(errno, EAGAIN);
	}
	cause_cq_event(rig);
	assert_int_equal(rig_take_cq_event(rig), 0);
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
	assert_int_equal(rig_take_cq_event(*state), 0);
}

static int
destroy_cq(struct rig *rig)
{
	return ibv_destroy_cq(rig->cq);
}

static void
destroying_a_cq_waits_for_acks(void **state)
{
	struct rig *rig = *state;
	struct blocked blocked;
	struct ibv_cq *cq;
	void *cq_context;

	for (int i = 0; i < 3; i++)
		cause_cq_event(rig);
	for (int i = 0; i < 2; i++)
		assert_int_equal(ibv_get_cq_event(rig->channel, &cq, &cq_context), 0);
	rig_destroy_qps(rig);
	ibv_ack_cq_events(cq, 1);
	blocked_start(&blocked, destroy_cq, rig, SYS_futex);
	ibv_ack_cq_events(cq, 1);
	blocked_join(&blocked);
	assert_int_equal(blocked.result, 0);
	rig->cq = NULL;
	assert_false(rig_is_readable(rig->channel->fd, 0));
}

static int
destroy_receiver(struct rig *rig)
{
	return ibv_destroy_qp(rig->receiver);
}

static void
destroying_a_qp_waits_for_acks(void **state)
{
	struct rig *rig = *state;
	struct ibv_async_event event;
	struct blocked blocked;

	cause_access_error(rig);
	assert_int_equal(ibv_get_async_event(rig->context, &event), 0);
	assert_ptr_equal(event.element.qp, rig->receiver);
	blocked_start(&blocked, destroy_receiver, rig, SYS_futex);
	ibv_ack_async_event(&event);
	blocked_join(&blocked);
	assert_int_equal(blocked.result, 0);
	rig->receiver = NULL;
}

static void
destroying_a_qp_drops_its_unread_events(void **state)
{
	struct rig *rig = *state;

	cause_access_error(rig);
	rig_destroy_qps(rig);
	assert_false(rig_is_readable(rig->context->async_fd, 0));
}

static void
an_srq_event_names_the_srq(void **state)
{
	struct rig *rig = *state;
	struct ibv_srq_init_attr srq_attr = {.attr = {.max_wr = 2, .max_sge = 1}};
	struct ibv_srq *srq = ibv_create_srq(rig->pd, &srq_attr);
	struct ibv_qp_init_attr qp_attr = {
		.qp_type = IBV_QPT_RC, .send_cq = rig->cq, .recv_cq = rig->cq, .srq = srq};
	struct ibv_srq_attr change = {.max_wr = 8, .srq_limit = 1};
	struct ibv_sge sge = {(uintptr_t)rig->target, RIG_HALF, rig->mr->lkey};
	struct ibv_recv_wr wr = {.sg_list = &sge, .num_sge = 1};
	struct ibv_async_event event;
	struct ibv_recv_wr *bad;

	rig_destroy_qps(rig);
	rig->sender = rig_create_qp(rig->pd, rig->cq, IBV_QPT_RC);
	rig->receiver = ibv_create_qp(rig->pd, &qp_attr);
	assert_non_null(rig->receiver);
	rig_connect(rig->sender, rig->receiver->qp_num);
	rig_connect(rig->receiver, rig->sender->qp_num);
	assert_int_equal(ibv_post_srq_recv(srq, &wr, &bad), 0);
	assert_int_equal(ibv_modify_srq(srq, &change, IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT), 0);
	assert_int_equal(rig_post(rig, IBV_WR_SEND, 0, 0), 0);
	rig_expect(rig->cq, 0, IBV_WC_SUCCESS);
	rig_expect(rig->cq, 0, IBV_WC_SUCCESS);

	assert_true(rig_is_readable(rig->context->async_fd, RIG_DEADLINE_MS));
	assert_int_equal(ibv_get_async_event(rig->context, &event), 0);
	assert_int_equal(event.event_type, IBV_EVENT_SRQ_LIMIT_REACHED);
	assert_ptr_equal(event.element.srq, srq);
	ibv_ack_async_event(&event);
	assert_int_equal(ibv_destroy_srq(srq), EBUSY);
	rig_destroy_qps(rig);
	assert_int_equal(ibv_destroy_srq(srq), 0);
}

static void
a_destroyed_channel_is_no_dead_device(void **state)
{
	struct rig *rig = *state;
	struct rig *doomed = rig_create(rig->pd);
	struct blocked blocked;

	blocked_start(&blocked, rig_take_cq_event, doomed, SYS_read);
	rig_destroy(doomed);
	rig_prove(rig, 3);
	pthread_cancel(blocked.thread);
	assert_ptr_equal(blocked_join(&blocked), PTHREAD_CANCELED);
	rig_prove(rig, 4);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(descriptors_work_with_epoll),
		RIG_TEST(nonblocking_gives_eagain),
		RIG_TEST(a_signal_gives_eintr),
		RIG_TEST(a_waiting_thread_can_be_cancelled),
		RIG_TEST(destroying_a_cq_waits_for_acks),
		RIG_TEST(destroying_a_qp_waits_for_acks),
		RIG_TEST(destroying_a_qp_drops_its_unread_events),
		RIG_TEST(an_srq_event_names_the_srq),
		RIG_TEST(a_destroyed_channel_is_no_dead_device),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
