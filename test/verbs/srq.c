/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Shared receive queues. */

#include "suite.h"

static void
connect_with_srq(uint32_t depth)
{
	connect_pair(&(struct end_options){.srq = true, .depth = depth});
}

static int
modify(unsigned int mask, uint32_t max_wr, uint32_t limit)
{
	const struct ibv_srq_attr attr = {.max_wr = max_wr, .srq_limit = limit};

	return lbv_srq_modify(responder->srq, &attr, mask);
}

static struct ibv_srq_attr
query(void)
{
	struct ibv_srq_attr attr;

	lbv_srq_query(responder->srq, &attr);
	return attr;
}

static void
post_receives(uint64_t first, uint64_t end)
{
	for (uint64_t id = first; id < end; id++)
		end_receive(responder, id, AT, 8);
}

static void
consume(uint64_t first, uint64_t end)
{
	for (uint64_t id = first; id < end; id++) {
		end_post(requester, IBV_WR_SEND, id, AT, 8);
		expect_send(requester, id, IBV_WC_SUCCESS);
		expect_recv(responder, id, IBV_WC_SUCCESS);
	}
}

/* A second QP on the responder's SRQ and CQs, and a new end that is connected to it. */
static struct end *
add_sharer(struct end *sharer)
{
	struct lbv_qp_init_attr attr = {.type = transport,
					.send_cq = responder->send_cq,
					.recv_cq = responder->recv_cq,
					.srq = responder->srq};
	struct end *sender = end_open(rig, &(struct end_options){.type = transport});

	*sharer = *responder;
	assert_ok(lbv_qp_create(responder->pd, &attr, &sharer->qp));
	sharer->qp_num = lbv_qp_num(sharer->qp);
	end_connect(sender, sharer);
	return sender;
}

TEST(qps_share_the_receives_in_order)
{
	struct ibv_recv_wr receive = {0};
	struct end sharer, *senders[2];

	connect_with_srq(4);
	senders[0] = requester;
	senders[1] = add_sharer(&sharer);
	assert_refused(lbv_post_recv(responder->qp, &receive, NULL), EINVAL, "no receive queue");
	post_receives(0, 3);
	for (uint64_t id = 0; id < 20; id++) {
		struct end *sender = senders[id % 2];

		post_receives(id + 3, id + 4);
		assert_refused(lbv_post_srq_recv(responder->srq, &receive, NULL), ENOMEM, "all 4");
		end_post(sender, IBV_WR_SEND, id, AT, 8);
		expect_send(sender, id, IBV_WC_SUCCESS);
		assert_int_equal(expect_recv(responder, id, IBV_WC_SUCCESS).qp_num,
				 sender->peer->qp_num);
		assert_memory_equal(&responder->buffer[AT], &sender->buffer[AT], 8);
	}
}

TEST(a_message_that_is_too_long_costs_one_receive_and_not_the_qp)
{
	connect_pair(&(struct end_options){.srq = true});
	end_receive(responder, 1, AT, 2 * MTU);
	end_post(requester, IBV_WR_SEND, 1, AT, 3 * MTU);
	expect_send(requester, 1, IBV_WC_SUCCESS);
	expect_recv(responder, 1, IBV_WC_LOC_LEN_ERR);
	expect_nothing(responder);
	assert_logged(rig, "QP %u wr_id 1 RECV: the receive holds", responder->qp_num);
	exchange(2, 3 * MTU);
}

/* Leaves the responder in the middle of a message, holding receive 1. */
static void
begin_long_message(void)
{
	const uint32_t length = 16 * SEGMENT;

	connect_pair(&(struct end_options){.srq = true, .depth = 2, .size = length});
	end_receive(responder, 1, 0, length);
	end_receive(responder, 2, 0, 8);
	end_post(requester, IBV_WR_SEND, 1, 0, length);
	for (int steps = 0; memcmp(responder->buffer, requester->buffer, 8) != 0; steps++) {
		assert_true(steps < 16);
		rig_step(rig);
	}
}

TEST(a_short_message_overtakes_a_long_one)
{
	struct end sharer;

	begin_long_message();
	end_post(add_sharer(&sharer), IBV_WR_SEND, 2, 0, 8);
	expect_recv(responder, 2, IBV_WC_SUCCESS);
	end_receive(responder, 3, AT, 8);
	assert_int_equal(expect_recv(responder, 1, IBV_WC_SUCCESS).byte_len, responder->size);
	expect_send(requester, 1, IBV_WC_SUCCESS);
	consume(3, 4);
}

TEST(err_flushes_only_the_receive_that_the_qp_holds)
{
	struct end sharer;

	begin_long_message();
	end_move(responder, IBV_QPS_ERR);
	expect_event(responder, IBV_EVENT_QP_LAST_WQE_REACHED, END_QP);
	expect_recv(responder, 1, IBV_WC_WR_FLUSH_ERR);
	expect_nothing(responder);
	requester = add_sharer(&sharer);
	consume(2, 3);
}

TEST(destroying_a_qp_frees_the_slot_that_it_holds)
{
	struct end sharer;

	begin_long_message();
	assert_ok(lbv_qp_destroy(responder->qp));
	expect_nothing(responder);
	requester = add_sharer(&sharer);
	post_receives(3, 4);
	consume(2, 4);
}

TEST(the_last_wqe_event_comes_once_in_each_life)
{
	connect_with_srq(4);
	post_receives(0, 2);
	for (uint64_t life = 0; life < 2; life++) {
		end_move(responder, IBV_QPS_ERR);
		expect_event(responder, IBV_EVENT_QP_LAST_WQE_REACHED, END_QP);
		end_move(responder, IBV_QPS_ERR);
		expect_nothing(responder);
		end_move(requester, IBV_QPS_RESET);
		end_move(responder, IBV_QPS_RESET);
		start_pair();
		consume(life, life + 1);
	}
}

TEST(a_failure_raises_the_last_wqe_event_too)
{
	connect_with_srq(4);
	post_receives(0, 2);
	assert_ok(lbv_mr_deregister(responder->mr));
	end_post(requester, IBV_WR_SEND, 0, AT, 8);
	expect_recv(responder, 0, IBV_WC_LOC_PROT_ERR);
	expect_event(responder, IBV_EVENT_QP_LAST_WQE_REACHED, END_QP);
	expect_nothing(responder);
	assert_logged(rig, "QP %u wr_id 0 RECV: lkey", responder->qp_num);
}

TEST(the_limit_fires_once_when_fewer_are_left)
{
	connect_with_srq(8);
	post_receives(0, 8);
	assert_refused(modify(IBV_SRQ_LIMIT, 0, 9), EINVAL, "srq_limit 9 exceeds max_wr 8");
	assert_ok(modify(IBV_SRQ_LIMIT, 0, 5));
	consume(0, 3);
	expect_nothing(responder);
	assert_int_equal(query().srq_limit, 5);
	consume(3, 4);
	expect_event(responder, IBV_EVENT_SRQ_LIMIT_REACHED, END_SRQ);
	assert_int_equal(query().srq_limit, 0);
	consume(4, 7);
	expect_nothing(responder);
	assert_ok(modify(IBV_SRQ_LIMIT, 0, 1));
	consume(7, 8);
	expect_event(responder, IBV_EVENT_SRQ_LIMIT_REACHED, END_SRQ);
}

TEST(a_resize_keeps_the_receives)
{
	struct ibv_recv_wr receive = {0};

	connect_with_srq(4);
	post_receives(0, 4);
	consume(0, 1);
	assert_ok(modify(IBV_SRQ_MAX_WR, 64, 0));
	assert_int_equal(query().max_wr, 64);
	post_receives(4, 65);
	consume(1, 62);
	assert_refused(modify(IBV_SRQ_MAX_WR, 2, 0), EINVAL, "3 receives are outstanding");
	assert_refused(modify(IBV_SRQ_MAX_WR, 0, 0), EINVAL, "max_wr 0");
	assert_refused(modify(1 << 2, 4, 0), EINVAL, "unknown bits");
	assert_ok(modify(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT, 4, 1));
	post_receives(65, 66);
	assert_refused(lbv_post_srq_recv(responder->srq, &receive, NULL), ENOMEM, "all 4");
	consume(62, 66);
	expect_event(responder, IBV_EVENT_SRQ_LIMIT_REACHED, END_SRQ);
}

TEST(receives_are_checked_against_the_srqs_pd)
{
	struct end sharer;

	connect_with_srq(4);
	assert_ok(lbv_pd_alloc(responder->context, &responder->pd));
	requester = add_sharer(&sharer);
	exchange(1, 8);
	end_post(requester, IBV_WR_RDMA_WRITE, 2, AT, 8);
	expect_send(requester, 2, IBV_WC_REM_ACCESS_ERR);
}

int
test_srq(void)
{
	const struct CMUnitTest srq[] = {
		ON(RC, qps_share_the_receives_in_order),
		ON(UC, qps_share_the_receives_in_order),
		ON(UD, qps_share_the_receives_in_order),
		ON(UC, a_message_that_is_too_long_costs_one_receive_and_not_the_qp),
		ON(UD, a_message_that_is_too_long_costs_one_receive_and_not_the_qp),
		ONCE(a_short_message_overtakes_a_long_one),
		ONCE(err_flushes_only_the_receive_that_the_qp_holds),
		ONCE(destroying_a_qp_frees_the_slot_that_it_holds),
		ON(RC, the_last_wqe_event_comes_once_in_each_life),
		ON(UD, the_last_wqe_event_comes_once_in_each_life),
		ON(RC, a_failure_raises_the_last_wqe_event_too),
		ON(UD, a_failure_raises_the_last_wqe_event_too),
		ON_ALL(the_limit_fires_once_when_fewer_are_left),
		ON_RELIABLE(a_resize_keeps_the_receives),
		ONCE(receives_are_checked_against_the_srqs_pd),
	};

	return cmocka_run_group_tests(srq, NULL, NULL);
}
