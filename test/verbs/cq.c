/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Completion queues and their channels. */

#include "suite.h"

#include <poll.h>

static void
post_writes(uint64_t first, uint64_t end)
{
	for (uint64_t id = first; id < end; id++)
		end_post(requester, IBV_WR_RDMA_WRITE, id, AT, 8);
	rig_settle(rig);
}

static void
expect_writes(uint64_t first, uint64_t end)
{
	for (uint64_t id = first; id < end; id++)
		expect_send(requester, id, IBV_WC_SUCCESS);
}

/* The cookie of the channel's one event, or 0 if it has none. */
static uint64_t
notification(struct end *end)
{
	struct pollfd readable = {lbv_channel_fd(end->channel), POLLIN};
	uint64_t cookie = 0, second;

	rig_settle(rig);
	if (poll(&readable, 1, 0) == 1)
		assert_ok(lbv_channel_get_event(end->channel, &cookie));
	assert_int_equal(lbv_channel_get_event(end->channel, &second), -EAGAIN);
	return cookie;
}

static void
send_flagged(enum ibv_wr_opcode opcode, unsigned int flags)
{
	struct request request;

	end_receive(responder, 1, AT, 3 * MTU);
	end_request(requester, &request, opcode, 1, AT, 3 * MTU)->send_flags |= flags;
	assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
}

TEST(a_poll_takes_at_most_what_it_asks_for)
{
	struct ibv_wc wc[8];

	connect_pair(NULL);
	assert_int_equal(lbv_cq_poll(requester->send_cq, 8, wc), 0);
	post_writes(0, 5);
	assert_int_equal(lbv_cq_poll(requester->send_cq, 0, wc), 0);
	assert_int_equal(lbv_cq_poll(requester->send_cq, 2, wc), 2);
	assert_int_equal(lbv_cq_poll(requester->send_cq, 6, &wc[2]), 3);
	for (uint64_t id = 0; id < 5; id++)
		assert_int_equal(wc[id].wr_id, id);
}

TEST(one_request_gives_one_notification)
{
	connect_pair(NULL);
	post_writes(0, 1);
	assert_int_equal(notification(requester), 0);
	lbv_cq_notify(requester->send_cq, false);
	lbv_cq_notify(requester->send_cq, false);
	assert_int_equal(notification(requester), 0);
	post_writes(1, 3);
	assert_int_equal(notification(requester), END_SEND_CQ);
	post_writes(3, 4);
	assert_int_equal(notification(requester), 0);
	expect_writes(0, 4);
}

TEST(a_completion_between_an_empty_poll_and_the_request_notifies)
{
	connect_pair(NULL);
	expect_nothing(responder);
	send_flagged(IBV_WR_SEND, 0);
	rig_settle(rig);
	lbv_cq_notify(responder->recv_cq, true);
	assert_int_equal(notification(responder), 0);
	expect_recv(responder, 1, IBV_WC_SUCCESS);
	expect_nothing(responder);
	send_flagged(IBV_WR_SEND, 0);
	rig_settle(rig);
	lbv_cq_notify(responder->recv_cq, false);
	assert_int_equal(notification(responder), END_RECV_CQ);
	lbv_cq_notify(responder->recv_cq, false);
	assert_int_equal(notification(responder), 0);
}

TEST(solicited_only_waits_for_the_senders_flag)
{
	const enum ibv_wr_opcode opcodes[] = {IBV_WR_SEND, IBV_WR_SEND_WITH_IMM,
					      IBV_WR_RDMA_WRITE_WITH_IMM};

	connect_pair(NULL);
	lbv_cq_notify(requester->send_cq, true);
	for (int i = 0; i < (transport == UD ? 2 : 3); i++) {
		lbv_cq_notify(responder->recv_cq, true);
		send_flagged(opcodes[i], 0);
		assert_int_equal(notification(responder), 0);
		send_flagged(opcodes[i], IBV_SEND_SOLICITED);
		assert_int_equal(notification(responder), END_RECV_CQ);
	}
	assert_int_equal(notification(requester), 0);
}

TEST(a_failure_counts_as_solicited)
{
	connect_pair(NULL);
	lbv_cq_notify(requester->send_cq, true);
	lbv_cq_notify(responder->recv_cq, true);
	end_receive(responder, 1, AT, 1);
	end_post(requester, IBV_WR_SEND, 1, AT, 2);
	assert_int_equal(notification(requester), END_SEND_CQ);
	assert_int_equal(notification(responder), END_RECV_CQ);
}

TEST(a_request_for_any_completion_outranks_solicited_only)
{
	connect_pair(NULL);
	for (int solicited_first = 0; solicited_first < 2; solicited_first++) {
		lbv_cq_notify(responder->recv_cq, solicited_first);
		lbv_cq_notify(responder->recv_cq, !solicited_first);
		send_flagged(IBV_WR_SEND, 0);
		assert_int_equal(notification(responder), END_RECV_CQ);
	}
}

#define PERIOD_US 500
#define PERIOD_NS (PERIOD_US * UINT64_C(1000))

static void
moderate_and_arm(struct lbv_cq *cq, uint16_t count, uint16_t period_us)
{
	lbv_cq_moderate(cq, count, period_us);
	lbv_cq_notify(cq, false);
}

static void
expect_notification_in(struct end *end, uint64_t ns, uint64_t cookie)
{
	rig_advance(rig, ns - 1);
	assert_int_equal(notification(end), 0);
	rig_advance(rig, 1);
	assert_int_equal(notification(end), cookie);
}

TEST(moderation_holds_the_event_for_its_count_but_no_completion)
{
	connect_pair(NULL);
	for (uint64_t first = 0; first < 8; first += 4) {
		moderate_and_arm(requester->send_cq, 4, 0);
		post_writes(first, first + 2);
		post_writes(first + 2, first + 3);
		expect_writes(first, first + 3);
		rig_advance(rig, 1000 * PERIOD_NS);
		assert_int_equal(notification(requester), 0);
		post_writes(first + 3, first + 4);
		assert_int_equal(notification(requester), END_SEND_CQ);
		expect_writes(first + 3, first + 4);
	}
}

TEST(the_period_runs_from_the_first_completion)
{
	connect_pair(NULL);
	for (uint16_t count = 0; count <= 3; count += 3) {
		moderate_and_arm(requester->send_cq, count, PERIOD_US);
		rig_advance(rig, 2 * PERIOD_NS);
		post_writes(0, 1);
		rig_advance(rig, PERIOD_NS / 2);
		post_writes(1, 2);
		assert_ok(lbv_cq_resize(requester->send_cq, 500));
		expect_notification_in(requester, PERIOD_NS / 2, END_SEND_CQ);
	}
}

TEST(an_event_by_count_leaves_the_next_its_whole_period)
{
	connect_pair(NULL);
	moderate_and_arm(requester->send_cq, 2, PERIOD_US);
	post_writes(0, 1);
	post_writes(1, 2);
	assert_int_equal(notification(requester), END_SEND_CQ);
	rig_advance(rig, PERIOD_NS / 2);
	lbv_cq_notify(requester->send_cq, false);
	post_writes(2, 3);
	expect_notification_in(requester, PERIOD_NS, END_SEND_CQ);
}

TEST(each_cq_has_its_own_period)
{
	connect_pair(NULL);
	moderate_and_arm(requester->send_cq, 0, 3 * PERIOD_US);
	moderate_and_arm(responder->recv_cq, 0, PERIOD_US);
	post_writes(0, 1);
	send_flagged(IBV_WR_SEND, 0);
	expect_notification_in(responder, PERIOD_NS, END_RECV_CQ);
	expect_notification_in(requester, 2 * PERIOD_NS, END_SEND_CQ);
}

TEST(moderation_counts_from_the_solicited_completion)
{
	connect_pair(NULL);
	lbv_cq_moderate(responder->recv_cq, 2, PERIOD_US);
	lbv_cq_notify(responder->recv_cq, true);
	send_flagged(IBV_WR_SEND, 0);
	rig_advance(rig, 2 * PERIOD_NS);
	send_flagged(IBV_WR_SEND, IBV_SEND_SOLICITED);
	assert_int_equal(notification(responder), 0);
	send_flagged(IBV_WR_SEND, 0);
	assert_int_equal(notification(responder), END_RECV_CQ);
}

TEST(a_held_event_goes_at_a_change_and_dies_with_its_cq)
{
	connect_pair(NULL);
	moderate_and_arm(requester->send_cq, 9, PERIOD_US);
	post_writes(0, 1);
	lbv_cq_moderate(requester->send_cq, 0, 0);
	assert_int_equal(notification(requester), END_SEND_CQ);
	lbv_cq_notify(requester->send_cq, false);
	post_writes(1, 2);
	assert_int_equal(notification(requester), END_SEND_CQ);

	moderate_and_arm(requester->send_cq, 9, PERIOD_US);
	post_writes(2, 3);
	assert_ok(lbv_qp_destroy(requester->qp));
	assert_ok(lbv_cq_destroy(requester->send_cq));
	rig_advance(rig, 2 * PERIOD_NS);
	assert_int_equal(notification(requester), 0);
}

TEST(timestamps_are_the_devices_clock)
{
	uint64_t times[2], start = lbv_device_time_ns(rig->device);
	struct ibv_wc wc[2];

	connect_pair(&(struct end_options){.cq_flags = LBV_CQ_TIMESTAMPS});
	post_writes(0, 1);
	rig_advance(rig, 1234);
	post_writes(1, 2);
	rig_advance(rig, 1);
	assert_ok(lbv_cq_resize(requester->send_cq, 2));
	assert_int_equal(lbv_cq_poll_timed(requester->send_cq, 2, wc, times), 2);
	assert_int_equal(times[0], start);
	assert_int_equal(times[1], start + 1234);
	connect_pair(NULL);
	post_writes(0, 1);
	assert_int_equal(lbv_cq_poll_timed(requester->send_cq, 2, wc, times), 1);
	assert_int_equal(times[0], 0);
}

TEST(a_resize_keeps_the_completions_and_the_request)
{
	connect_pair(&(struct end_options){.cq_entries = 7});
	post_writes(0, 7);
	expect_writes(0, 2);
	lbv_cq_notify(requester->send_cq, false);
	assert_refused(lbv_cq_resize(requester->send_cq, 4), EINVAL, "holds 5 completions");
	assert_refused(lbv_cq_resize(requester->send_cq, 0), EINVAL, "0 entries");
	assert_ok(lbv_cq_resize(requester->send_cq, 50));
	assert_true(lbv_cq_capacity(requester->send_cq) >= 50);
	post_writes(7, 52);
	assert_int_equal(notification(requester), END_SEND_CQ);
	expect_writes(2, 49);
	assert_ok(lbv_cq_resize(requester->send_cq, 3));
	assert_int_equal(lbv_cq_capacity(requester->send_cq), 3);
	expect_writes(49, 52);
	expect_nothing(requester);
}

TEST(an_overrun_fails_the_cq_and_its_qp)
{
	connect_pair(&(struct end_options){.cq_entries = 7});
	post_writes(0, 7);
	assert_int_equal(end_state(requester), IBV_QPS_RTS);
	post_writes(7, 8);
	expect_event(requester, IBV_EVENT_CQ_ERR, END_SEND_CQ);
	expect_event(requester, IBV_EVENT_QP_FATAL, END_QP);
	assert_int_equal(end_state(requester), IBV_QPS_ERR);
	expect_writes(0, 7);
	post_writes(8, 9);
	expect_nothing(requester);
	assert_true(rig_stats(rig).cq_overruns > 0);
	assert_logged(rig, "overran its 7 entries");
}

TEST(an_overrun_of_the_receive_cq_fails_the_responder)
{
	connect_pair(&(struct end_options){.cq_entries = 1});
	for (int i = 0; i < 2; i++) {
		struct request request;

		end_receive(responder, i, AT, 8);
		end_request(requester, &request, IBV_WR_SEND, i, AT, 8)->send_flags = 0;
		assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	}
	expect_event(responder, IBV_EVENT_CQ_ERR, END_RECV_CQ);
	expect_event(responder, IBV_EVENT_QP_FATAL, END_QP);
	assert_int_equal(end_state(responder), IBV_QPS_ERR);
}

TEST(an_ignored_overrun_only_loses_completions)
{
	connect_pair(&(struct end_options){.cq_entries = 7, .cq_flags = LBV_CQ_IGNORE_OVERRUN});
	post_writes(0, 20);
	expect_writes(0, 7);
	expect_nothing(requester);
	post_writes(20, 21);
	expect_writes(20, 21);
}

TEST(destroying_a_qp_removes_only_its_own_completions)
{
	struct lbv_qp_init_attr attr = {.type = RC, .cap = {.max_recv_wr = 8}};
	struct end other;

	connect_pair(NULL);
	attr.send_cq = requester->send_cq;
	attr.recv_cq = requester->send_cq;
	other = *requester;
	assert_ok(lbv_qp_create(requester->pd, &attr, &other.qp));
	end_move(&other, IBV_QPS_INIT);
	end_move(&other, IBV_QPS_ERR);
	for (uint64_t id = 0; id < 8; id++) {
		end_receive(&other, 100, AT, 8);
		post_writes(id, id + 1);
	}
	assert_ok(lbv_qp_destroy(other.qp));
	expect_writes(0, 8);
	expect_nothing(requester);
}

TEST(destroying_an_object_drops_its_events)
{
	connect_pair(&(struct end_options){.cq_entries = 1});
	lbv_cq_notify(requester->send_cq, false);
	post_writes(0, 2);
	lbv_port_set_up(rig->device, false);
	assert_ok(lbv_qp_destroy(requester->qp));
	assert_ok(lbv_cq_destroy(requester->send_cq));
	assert_int_equal(notification(requester), 0);
	expect_event(requester, IBV_EVENT_PORT_ERR, 0);
}

int
test_cq(void)
{
	const struct CMUnitTest cq[] = {
		ONCE(a_poll_takes_at_most_what_it_asks_for),
		ONCE(one_request_gives_one_notification),
		ONCE(a_completion_between_an_empty_poll_and_the_request_notifies),
		ON_ALL(solicited_only_waits_for_the_senders_flag),
		ONCE(a_failure_counts_as_solicited),
		ONCE(a_request_for_any_completion_outranks_solicited_only),
		ONCE(moderation_holds_the_event_for_its_count_but_no_completion),
		ONCE(the_period_runs_from_the_first_completion),
		ONCE(an_event_by_count_leaves_the_next_its_whole_period),
		ONCE(each_cq_has_its_own_period),
		ONCE(moderation_counts_from_the_solicited_completion),
		ONCE(a_held_event_goes_at_a_change_and_dies_with_its_cq),
		ONCE(timestamps_are_the_devices_clock),
		ONCE(a_resize_keeps_the_completions_and_the_request),
		ON_CONNECTED(an_overrun_fails_the_cq_and_its_qp),
		ON_ALL(an_overrun_of_the_receive_cq_fails_the_responder),
		ONCE(an_ignored_overrun_only_loses_completions),
		ONCE(destroying_a_qp_removes_only_its_own_completions),
		ONCE(destroying_an_object_drops_its_events),
	};

	return cmocka_run_group_tests(cq, NULL, NULL);
}
