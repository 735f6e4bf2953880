/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The QP's state machine, and what each state does with work. */

#include "suite.h"

#define STATES (IBV_QPS_ERR + 1)
#define LAST_ATTRIBUTE IBV_QP_DEST_QPN

static bool
is_legal(enum ibv_qp_state from, enum ibv_qp_state to)
{
	static const char *const table[STATES] = {
		/* To RESET, INIT, RTR, RTS, SQD, SQE, ERR. */
		[IBV_QPS_RESET] = "xx.....", [IBV_QPS_INIT] = "xxx...x", [IBV_QPS_RTR] = "x..x..x",
		[IBV_QPS_RTS] = "x..xx.x",   [IBV_QPS_SQD] = "x..xx.x",	 [IBV_QPS_SQE] = "x..x..x",
		[IBV_QPS_ERR] = "x.....x",
	};

	return table[from][to] == 'x';
}

static unsigned int
required_attributes(enum ibv_qp_state from, enum ibv_qp_state to)
{
	return to == from + 1 ? qp_mask(transport, to) : IBV_QP_STATE;
}

/* Without the alternate path, which RoCE does not have. */
static unsigned int
optional_attributes(enum ibv_qp_state from, enum ibv_qp_state to)
{
	unsigned int rights = transport == UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;
	unsigned int reliable = transport == RC ? ~0U : 0;
	unsigned int migration = transport != UD && from != IBV_QPS_SQE ? IBV_QP_PATH_MIG_STATE : 0;

	if (from == IBV_QPS_INIT && to == IBV_QPS_INIT)
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT | rights;
	if (to == IBV_QPS_RTR)
		return IBV_QP_PKEY_INDEX | rights;
	if (to == IBV_QPS_RTS)
		return IBV_QP_CUR_STATE | rights | migration | (IBV_QP_MIN_RNR_TIMER & reliable);
	if (from == IBV_QPS_RTS && to == IBV_QPS_SQD)
		return IBV_QP_EN_SQD_ASYNC_NOTIFY;
	if (to == IBV_QPS_SQD)
		return IBV_QP_PKEY_INDEX | rights | migration | (transport != UD ? IBV_QP_AV : 0) |
		       ((IBV_QP_PORT | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			 IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC |
			 IBV_QP_MIN_RNR_TIMER) &
			reliable);
	return 0;
}

static void
fail_a_send(void)
{
	struct request request;

	end_request(requester, &request, IBV_WR_SEND, 99, AT, 8);
	request.sge.lkey ^= 1;
	assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	expect_send(requester, 99, IBV_WC_LOC_PROT_ERR);
}

static void
enter(enum ibv_qp_state state)
{
	if (end_state(requester) == state)
		return;
	end_move(requester, IBV_QPS_RESET);
	end_move(requester, RTE_MIN(state, (enum ibv_qp_state)IBV_QPS_RTS));
	if (state == IBV_QPS_SQE)
		fail_a_send();
	else if (state > IBV_QPS_RTS)
		end_move(requester, state);
}

static void
try_modify(enum ibv_qp_state from, enum ibv_qp_state to, unsigned int mask, bool allowed)
{
	int expected = mask >= 2 * LAST_ATTRIBUTE ? -EOPNOTSUPP : -EINVAL;
	int ret;

	enter(from);
	requester->attr.qp_state = to;
	requester->attr.cur_qp_state = from;
	ret = lbv_qp_modify(requester->qp, &requester->attr, mask);
	if (ret != (allowed ? 0 : expected))
		fail_msg("state %d to %d with mask %#x gave %d", from, to, mask, ret);
	assert_int_equal(end_state(requester), allowed ? to : from);
}

TEST(every_transition_takes_exactly_its_attributes)
{
	open_pair(NULL);
	for (int i = 0; i < STATES * STATES; i++) {
		enum ibv_qp_state from = i / STATES, to = i % STATES;
		unsigned int required = required_attributes(from, to);
		unsigned int optional = optional_attributes(from, to);

		if (from == IBV_QPS_SQE && is_reliable())
			continue;
		try_modify(from, to, required, is_legal(from, to));
		if (!is_legal(from, to))
			continue;
		try_modify(from, to, required | optional, true);
		for (unsigned int bit = IBV_QP_CUR_STATE; bit <= 2 * LAST_ATTRIBUTE; bit *= 2)
			try_modify(from, to, required ^ bit, (optional & bit) != 0);
	}
}

TEST(xrc_halves_take_the_masks_of_rc)
{
	open_pair(NULL);
	for (enum ibv_qp_state to = IBV_QPS_INIT; to <= IBV_QPS_RTS; to++) {
		requester->attr.qp_state = to;
		responder->attr.qp_state = to;
		assert_ok(lbv_qp_modify(requester->qp, &requester->attr, qp_mask(RC, to)));
		assert_ok(lbv_qp_modify(responder->qp, &responder->attr, qp_mask(RC, to)));
	}
	exchange(1, 8);
}

#define assert_value_refused(to, field, value, words)                                         \
	do {                                                                                  \
		struct ibv_qp_attr wrong = requester->attr;                                   \
                                                                                              \
		wrong.qp_state = to;                                                          \
		wrong.field = value;                                                          \
		assert_refused(lbv_qp_modify(requester->qp, &wrong, qp_mask(RC, to)), EINVAL, \
			       words);                                                        \
	} while (0)

TEST(a_wrong_value_is_named_and_changes_nothing)
{
	struct ibv_qp_attr before, after;

	open_pair(NULL);
	assert_value_refused(IBV_QPS_INIT, port_num, 2, "port_num 2");
	assert_value_refused(IBV_QPS_INIT, pkey_index, 1, "pkey_index 1");
	assert_value_refused(IBV_QPS_UNKNOWN, port_num, 1, "no such transition");
	end_move(requester, IBV_QPS_INIT);
	lbv_qp_query(requester->qp, &before);
	assert_value_refused(IBV_QPS_RTR, path_mtu, 0, "path_mtu 0");
	assert_value_refused(IBV_QPS_RTR, path_mtu, IBV_MTU_4096 + 1, "path_mtu 6");
	assert_value_refused(IBV_QPS_RTR, min_rnr_timer, 32, "min_rnr_timer 32");
	assert_value_refused(IBV_QPS_RTR, max_dest_rd_atomic, 17, "max_dest_rd_atomic 17");
	assert_value_refused(IBV_QPS_RTR, dest_qp_num, 1 << 24, "dest_qp_num");
	assert_value_refused(IBV_QPS_RTR, ah_attr.is_global, 0, "-g 0");
	assert_value_refused(IBV_QPS_RTR, ah_attr.port_num, 0, "port_num 0");
	assert_value_refused(IBV_QPS_RTR, ah_attr.grh.sgid_index, 200, "GID 200 is empty");
	assert_value_refused(IBV_QPS_RTR, ah_attr.grh.sgid_index, 1, "same IP version");
	assert_value_refused(IBV_QPS_RTR, ah_attr.grh.dgid.raw[0], 0xff, "multicast");
	lbv_qp_query(requester->qp, &after);
	assert_memory_equal(&before, &after, sizeof(before));
	end_move(requester, IBV_QPS_RTR);
	assert_value_refused(IBV_QPS_RTS, timeout, 32, "timeout 32");
	assert_value_refused(IBV_QPS_RTS, retry_cnt, 8, "retry_cnt 8");
	assert_value_refused(IBV_QPS_RTS, rnr_retry, 8, "rnr_retry 8");
	assert_value_refused(IBV_QPS_RTS, max_rd_atomic, 17, "max_rd_atomic 17");
}

TEST(no_path_can_be_armed)
{
	connect_pair(NULL);
	requester->attr.path_mig_state = IBV_MIG_REARM;
	assert_refused(lbv_qp_modify(requester->qp, &requester->attr, IBV_QP_PATH_MIG_STATE),
		       EOPNOTSUPP, "no alternate path");
	requester->attr.path_mig_state = IBV_MIG_ARMED + 1;
	assert_refused(lbv_qp_modify(requester->qp, &requester->attr, IBV_QP_PATH_MIG_STATE),
		       EINVAL, "path_mig_state 3");
}

/* Programs give their QPs the flags of their regions. */
TEST(access_flags_that_mean_nothing_to_a_qp_grant_nothing)
{
	open_pair(NULL);
	responder->attr.qp_access_flags = ~IBV_ACCESS_REMOTE_WRITE;
	start_pair();
	end_post(requester, IBV_WR_RDMA_READ, 1, AT, 8);
	expect_send(requester, 1, IBV_WC_SUCCESS);
	end_post(requester, IBV_WR_RDMA_WRITE, 2, AT, 8);
	expect_send(requester, 2, IBV_WC_REM_INV_REQ_ERR);
}

TEST(a_query_returns_what_was_set)
{
	struct ibv_qp_attr attr, set;

	connect_pair(NULL);
	set = requester->attr;
	lbv_qp_query(requester->qp, &attr);
	assert_int_equal(attr.cur_qp_state, IBV_QPS_RTS);
	assert_int_equal(attr.path_mtu, set.path_mtu);
	assert_int_equal(attr.rq_psn, set.rq_psn);
	assert_int_equal(attr.sq_psn, set.sq_psn);
	assert_int_equal(attr.dest_qp_num, set.dest_qp_num);
	assert_int_equal(attr.qp_access_flags, set.qp_access_flags);
	assert_int_equal(attr.max_rd_atomic, set.max_rd_atomic);
	assert_int_equal(attr.max_dest_rd_atomic, set.max_dest_rd_atomic);
	assert_int_equal(attr.min_rnr_timer, set.min_rnr_timer);
	assert_int_equal(attr.port_num, set.port_num);
	assert_int_equal(attr.timeout, set.timeout);
	assert_int_equal(attr.retry_cnt, set.retry_cnt);
	assert_memory_equal(&attr.ah_attr.grh.dgid, &set.ah_attr.grh.dgid, sizeof(union ibv_gid));
	assert_memory_equal(&attr.cap, &requester->cap, sizeof(attr.cap));
}

TEST(posting_waits_for_its_state)
{
	struct ibv_recv_wr receive = {0}, *bad_receive = NULL;
	struct ibv_send_wr *bad = NULL;
	struct request request;

	open_pair(NULL);
	end_request(requester, &request, IBV_WR_SEND, 1, AT, 8);
	assert_refused(lbv_post_recv(requester->qp, &receive, &bad_receive), EINVAL, "in RESET");
	assert_ptr_equal(bad_receive, &receive);
	for (enum ibv_qp_state to = IBV_QPS_RESET; to < IBV_QPS_RTS; to++) {
		end_move(requester, to);
		assert_refused(lbv_post_send(requester->qp, &request.wr, &bad), EINVAL,
			       "move it to RTS");
		assert_ptr_equal(bad, &request.wr);
		if (to != IBV_QPS_RESET)
			assert_ok(lbv_post_recv(requester->qp, &receive, NULL));
	}
	end_move(requester, IBV_QPS_RTS);
	expect_nothing(requester);
}

TEST(the_first_packet_in_rtr_establishes_communication)
{
	open_pair(NULL);
	end_move(requester, IBV_QPS_RTS);
	end_move(responder, IBV_QPS_RTR);
	exchange(1, 3 * MTU);
	exchange(2, 8);
	if (transport != UD)
		expect_event(responder, IBV_EVENT_COMM_EST, END_QP);
	expect_nothing(responder);
}

TEST(err_flushes_old_and_new_work_in_order)
{
	connect_pair(NULL);
	for (uint64_t lap = 0; lap < 3; lap++) {
		for (uint64_t i = 0; i < 64; i++) {
			struct request request;

			end_request(requester, &request, IBV_WR_SEND, i, AT, 8)->send_flags = 0;
			assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
			end_receive(requester, i, AT, 8);
		}
		if (lap == 0)
			end_move(requester, IBV_QPS_ERR);
		for (uint64_t i = 0; i < 64; i++) {
			expect_send(requester, i, IBV_WC_WR_FLUSH_ERR);
			assert_int_equal(expect_recv(requester, i, IBV_WC_WR_FLUSH_ERR).qp_num,
					 requester->qp_num);
		}
	}
	expect_nothing(requester);
	assert_int_equal(rig_stats(rig).flushes, 3 * 128);
	assert_int_equal(rig_stats(rig).errors, 0);
}

TEST(requests_before_a_failure_complete_first)
{
	struct request request;

	connect_pair(NULL);
	end_post(requester, IBV_WR_RDMA_WRITE, 1, AT, 9 * MTU);
	end_request(requester, &request, IBV_WR_RDMA_WRITE, 2, 0, 8);
	request.sge.lkey ^= 1;
	assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	end_post(requester, IBV_WR_RDMA_WRITE, 3, 0, 8);
	expect_send(requester, 1, IBV_WC_SUCCESS);
	expect_send(requester, 2, IBV_WC_LOC_PROT_ERR);
	expect_send(requester, 3, IBV_WC_WR_FLUSH_ERR);
	expect_untouched(responder, AT, 9 * MTU);
}

TEST(reset_discards_work_and_completions_and_the_qp_lives_again)
{
	connect_pair(&(struct end_options){.depth = 4});
	for (int life = 0; life < 4; life++) {
		exchange(1, 3 * MTU);
		for (int i = 0; i < 4; i++) {
			end_receive(responder, 2, AT, 8);
			end_post(requester, IBV_WR_SEND, 2, AT, 8);
			if (i == 1)
				rig_settle(rig);
		}
		if (life % 2 != 0)
			end_move(requester, IBV_QPS_ERR);
		end_move(requester, IBV_QPS_RESET);
		end_move(responder, IBV_QPS_RESET);
		expect_nothing(requester);
		expect_nothing(responder);
		start_pair();
	}
}

static void
drain(bool notify)
{
	requester->attr.qp_state = IBV_QPS_SQD;
	requester->attr.en_sqd_async_notify = notify;
	assert_ok(lbv_qp_modify(requester->qp, &requester->attr,
				IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
}

TEST(sqd_holds_new_work_until_rts)
{
	connect_pair(NULL);
	for (int notify = 0; notify < 2; notify++) {
		drain(notify);
		end_receive(responder, 1, AT, 8);
		end_post(requester, IBV_WR_SEND, 1, AT, 8);
		if (notify)
			expect_event(requester, IBV_EVENT_SQ_DRAINED, END_QP);
		rig_advance(rig, ALL_RETRIES_NS);
		expect_nothing(requester);
		expect_nothing(responder);
		end_move(requester, IBV_QPS_RTS);
		expect_send(requester, 1, IBV_WC_SUCCESS);
		expect_recv(responder, 1, IBV_WC_SUCCESS);
	}
}

TEST(sqd_finishes_what_was_begun)
{
	struct ibv_qp_attr attr;

	open_pair(NULL);
	requester->attr.rnr_retry = 7;
	start_pair();
	end_post(requester, IBV_WR_SEND, 1, AT, 3 * MTU);
	rig_settle(rig);
	drain(true);
	end_post(requester, IBV_WR_RDMA_WRITE, 2, 0, 8);
	expect_nothing(requester);
	lbv_qp_query(requester->qp, &attr);
	assert_true(attr.sq_draining);
	assert_refused(lbv_qp_modify(requester->qp, &attr, IBV_QP_TIMEOUT), EBUSY,
		       "still draining");
	end_receive(responder, 1, AT, 3 * MTU);
	rig_advance(rig, USUAL_TIMEOUT_NS);
	expect_send(requester, 1, IBV_WC_SUCCESS);
	expect_event(requester, IBV_EVENT_SQ_DRAINED, END_QP);
	expect_nothing(requester);
	lbv_qp_query(requester->qp, &attr);
	assert_false(attr.sq_draining);
	assert_ok(lbv_qp_modify(requester->qp, &attr, IBV_QP_TIMEOUT | IBV_QP_AV));
	end_move(requester, IBV_QPS_RTS);
	expect_send(requester, 2, IBV_WC_SUCCESS);
}

static void
expect_requester_receives(void)
{
	end_receive(requester, 5, AT, 8);
	end_post(responder, IBV_WR_SEND, 5, AT, 8);
	expect_send(responder, 5, IBV_WC_SUCCESS);
	expect_recv(requester, 5, IBV_WC_SUCCESS);
}

TEST(sqd_still_receives)
{
	connect_pair(NULL);
	drain(false);
	expect_requester_receives();
}

TEST(sqe_still_receives_and_can_send_again)
{
	connect_pair(NULL);
	exchange(1, 3 * MTU);
	fail_a_send();
	assert_int_equal(end_state(requester), IBV_QPS_SQE);
	expect_requester_receives();
	end_move(requester, IBV_QPS_RTS);
	exchange(2, 3 * MTU);
}

TEST(rights_change_in_rts)
{
	connect_pair(NULL);
	end_post(requester, IBV_WR_RDMA_WRITE, 1, AT, 8);
	expect_send(requester, 1, IBV_WC_SUCCESS);
	responder->attr.qp_access_flags = IBV_ACCESS_REMOTE_READ;
	assert_ok(lbv_qp_modify(responder->qp, &responder->attr, IBV_QP_ACCESS_FLAGS));
	end_post(requester, IBV_WR_RDMA_WRITE, 2, AT, 8);
	expect_send(requester, 2, IBV_WC_REM_INV_REQ_ERR);
}

TEST(a_responder_without_resources_refuses_reads)
{
	open_pair(NULL);
	responder->attr.max_dest_rd_atomic = 0;
	start_pair();
	exchange(1, 8);
	end_post(requester, IBV_WR_RDMA_READ, 2, AT, 8);
	expect_send(requester, 2, IBV_WC_REM_INV_REQ_ERR);
	assert_logged(rig, "max_dest_rd_atomic is 0");
}

TEST(each_status_has_a_name)
{
	assert_string_equal(lbv_wc_status_str(IBV_WC_SUCCESS), "SUCCESS");
	assert_string_equal(lbv_wc_status_str(IBV_WC_RETRY_EXC_ERR), "RETRY_EXC_ERR");
	assert_string_equal(lbv_wc_status_str(-1), "an unknown status");
	for (int status = 0; status <= IBV_WC_TM_RNDV_INCOMPLETE; status++)
		assert_non_null(lbv_wc_status_str(status));
}

#define ON_TWO_WAY(test) ON(RC, test), ON(UC, test), ON(UD, test)

int
test_states(void)
{
	const struct CMUnitTest states[] = {
		ON_TWO_WAY(every_transition_takes_exactly_its_attributes),
		ON(XRC, xrc_halves_take_the_masks_of_rc),
		ONCE(a_wrong_value_is_named_and_changes_nothing),
		ONCE(no_path_can_be_armed),
		ONCE(each_status_has_a_name),
		ONCE(access_flags_that_mean_nothing_to_a_qp_grant_nothing),
		ONCE(a_query_returns_what_was_set),
		ON_TWO_WAY(posting_waits_for_its_state),
		ON_ALL(the_first_packet_in_rtr_establishes_communication),
		ON_TWO_WAY(err_flushes_old_and_new_work_in_order),
		ON_CONNECTED(requests_before_a_failure_complete_first),
		ON_TWO_WAY(reset_discards_work_and_completions_and_the_qp_lives_again),
		ON_ALL(sqd_holds_new_work_until_rts),
		ON_RELIABLE(sqd_finishes_what_was_begun),
		ON_TWO_WAY(sqd_still_receives),
		ON(UC, sqe_still_receives_and_can_send_again),
		ON(UD, sqe_still_receives_and_can_send_again),
		ON_RELIABLE(rights_change_in_rts),
		ON_RELIABLE(a_responder_without_resources_refuses_reads),
	};

	return cmocka_run_group_tests(states, NULL, NULL);
}
