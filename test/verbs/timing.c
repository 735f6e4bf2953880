/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Receiver-not-ready waits, timeouts and retries, to the nanosecond. */

#include "suite.h"

/* The specification's delay for each min_rnr_timer, in microseconds. */
static const uint64_t rnr_delays_us[32] = {
	655360, 10,    20,    30,    40,    60,	    80,	    120,    160,    240,   320,
	480,	640,   960,   1280,  1920,  2560,   3840,   5120,   7680,   10240, 15360,
	20480,	30720, 40960, 61440, 81920, 122880, 163840, 245760, 327680, 491520};

#define RNR_DELAY_NS (rnr_delays_us[12] * 1000)

static void
connect_with_rnr_retry(uint8_t rnr_retry)
{
	open_pair(&(struct end_options){.size = 2 * SEGMENT});
	requester->attr.rnr_retry = rnr_retry;
	start_pair();
}

/* The next send completes after exactly @p ns. */
static void
expect_send_after(uint64_t ns, uint64_t id, enum ibv_wc_status status)
{
	rig_advance(rig, ns - 1);
	expect_nothing(requester);
	rig_advance(rig, 1);
	expect_send(requester, id, status);
}

TEST(each_rnr_delay_is_waited_in_full)
{
	open_pair(NULL);
	requester->attr.rnr_retry = 1;
	/* The retransmit timer is shorter than most delays, and must not cut them short. */
	requester->attr.timeout = 4;
	requester->attr.retry_cnt = 0;
	start_pair();
	for (uint8_t code = 0; code < RTE_DIM(rnr_delays_us); code++) {
		responder->attr.min_rnr_timer = code;
		assert_ok(lbv_qp_modify(responder->qp, &responder->attr, IBV_QP_MIN_RNR_TIMER));
		end_post(requester, IBV_WR_SEND, code, AT, 3 * MTU);
		rig_settle(rig);
		end_receive(responder, code, AT, 3 * MTU);
		expect_send_after(rnr_delays_us[code] * 1000, code, IBV_WC_SUCCESS);
		expect_recv(responder, code, IBV_WC_SUCCESS);
	}
	assert_int_equal(rig_stats(rig).rnr_naks, RTE_DIM(rnr_delays_us));
}

TEST(rnr_retries_run_out)
{
	for (uint8_t retries = 1; retries < 7; retries++) {
		connect_with_rnr_retry(retries);
		lbv_stats_reset(rig->device);
		end_post(requester, IBV_WR_SEND, 1, AT, 8);
		expect_send_after(retries * RNR_DELAY_NS, 1, IBV_WC_RNR_RETRY_EXC_ERR);
		assert_int_equal(rig_stats(rig).rnr_naks, retries + 1);
		assert_logged(rig, "no receive posted in %d tries", retries + 1);
	}
}

TEST(rnr_retry_7_waits_for_ever_and_blocks_no_one)
{
	struct end *waiting;

	connect_with_rnr_retry(7);
	waiting = requester;
	end_post(waiting, IBV_WR_SEND, 1, AT, 8);
	end_post(waiting, IBV_WR_RDMA_WRITE, 2, 0, 8);
	rig_advance(rig, 1000 * RNR_DELAY_NS);
	expect_nothing(waiting);
	expect_untouched(waiting->peer, 0, 0);
	assert_int_equal(rig_stats(rig).rnr_naks, 1001);
	connect_pair(NULL);
	exchange(3, 8);
	end_receive(waiting->peer, 1, AT, 8);
	rig_advance(rig, RNR_DELAY_NS);
	expect_send(waiting, 1, IBV_WC_SUCCESS);
	expect_send(waiting, 2, IBV_WC_SUCCESS);
}

TEST(a_write_with_immediate_waits_for_its_receive)
{
	const uint32_t length = SEGMENT + 3 * MTU;

	connect_with_rnr_retry(3);
	end_post(requester, IBV_WR_RDMA_WRITE_WITH_IMM, 1, AT, length);
	rig_advance(rig, RNR_DELAY_NS);
	end_receive(responder, 1, 0, 0);
	expect_send_after(RNR_DELAY_NS, 1, IBV_WC_SUCCESS);
	assert_int_equal(expect_recv(responder, 1, IBV_WC_SUCCESS).byte_len, length);
	assert_true(memcmp(&responder->buffer[AT], &requester->buffer[AT], length) == 0);
	expect_untouched(responder, AT, length);
}

TEST(a_fetch_add_around_an_rnr_wait_runs_once)
{
	connect_with_rnr_retry(7);
	*word_in(responder, 0) = 0;
	end_post(requester, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0, 8);
	end_post(requester, IBV_WR_SEND, 2, AT, 8);
	end_post(requester, IBV_WR_ATOMIC_FETCH_AND_ADD, 4, 0, 8);
	rig_advance(rig, 3 * RNR_DELAY_NS);
	expect_send(requester, 1, IBV_WC_SUCCESS);
	end_receive(responder, 2, AT, 8);
	expect_send_after(RNR_DELAY_NS, 2, IBV_WC_SUCCESS);
	expect_send(requester, 4, IBV_WC_SUCCESS);
	assert_int_equal(*word_in(responder, 0), 5);
}

TEST(retries_run_out_when_the_attributes_say)
{
	for (uint8_t retries = 0; retries <= 7; retries++) {
		uint8_t timeout = 31 - 4 * retries;

		open_pair(NULL);
		requester->attr.retry_cnt = retries;
		requester->attr.timeout = timeout;
		end_move(requester, IBV_QPS_RTS);
		lbv_stats_reset(rig->device);
		end_post(requester, IBV_WR_RDMA_WRITE, 1, AT, 8);
		expect_send_after((retries + 1) * (UINT64_C(4096) << timeout), 1,
				  IBV_WC_RETRY_EXC_ERR);
		assert_int_equal(rig_stats(rig).retransmits, retries);
		assert_logged(rig, "no answer from QP %u at ::ffff:127.0.0.1 in %d tries",
			      responder->qp_num, retries + 1);
	}
}

TEST(timeout_0_waits_for_ever)
{
	open_pair(NULL);
	requester->attr.timeout = 0;
	end_move(requester, IBV_QPS_RTS);
	end_post(requester, IBV_WR_RDMA_WRITE, 1, AT, 8);
	rig_advance(rig, UINT64_C(1) << 50);
	expect_nothing(requester);
	end_move(requester, IBV_QPS_ERR);
	expect_send(requester, 1, IBV_WC_WR_FLUSH_ERR);
}

TEST(a_peer_that_gets_ready_late_is_reached_by_a_retry)
{
	open_pair(NULL);
	end_move(requester, IBV_QPS_RTS);
	end_move(responder, IBV_QPS_INIT);
	end_receive(responder, 1, AT, 3 * MTU);
	end_post(requester, IBV_WR_SEND, 1, AT, 3 * MTU);
	rig_advance(rig, 6 * USUAL_TIMEOUT_NS);
	end_move(responder, IBV_QPS_RTS);
	expect_send_after(USUAL_TIMEOUT_NS, 1, IBV_WC_SUCCESS);
	expect_recv(responder, 1, IBV_WC_SUCCESS);
	assert_memory_equal(&responder->buffer[AT], &requester->buffer[AT], 3 * MTU);
}

TEST(progress_renews_the_retries_across_a_port_that_goes_down)
{
	connect_pair(NULL);
	for (int outage = 0; outage < 3; outage++) {
		lbv_port_set_up(rig->device, false);
		expect_event(requester, IBV_EVENT_PORT_ERR, 0);
		end_post(requester, IBV_WR_RDMA_READ, outage, AT, 3 * MTU);
		rig_advance(rig, 5 * USUAL_TIMEOUT_NS);
		lbv_port_set_up(rig->device, true);
		expect_event(requester, IBV_EVENT_PORT_ACTIVE, 0);
		expect_send_after(USUAL_TIMEOUT_NS, outage, IBV_WC_SUCCESS);
	}
	assert_memory_equal(&requester->buffer[AT], &responder->buffer[AT], 3 * MTU);
}

static void
expect_no_answer(void)
{
	start_pair();
	end_post(requester, IBV_WR_RDMA_WRITE, 1, AT, 8);
	rig_advance(rig, ALL_RETRIES_NS);
	expect_send(requester, 1, IBV_WC_RETRY_EXC_ERR);
	assert_int_equal(end_state(responder), IBV_QPS_RTS);
}

TEST(a_peer_that_expects_an_earlier_psn_takes_nothing)
{
	open_pair(NULL);
	responder->attr.rq_psn -= 100;
	expect_no_answer();
	expect_untouched(responder, 0, 0);
}

TEST(a_peer_that_expects_a_later_psn_takes_nothing)
{
	open_pair(NULL);
	responder->attr.rq_psn = 100;
	expect_no_answer();
	expect_untouched(responder, 0, 0);
}

TEST(a_peer_that_answers_another_qp_is_not_heard)
{
	open_pair(NULL);
	responder->attr.dest_qp_num = 0xabcdef;
	expect_no_answer();
}

TEST(an_address_without_a_route_is_refused_before_any_request)
{
	struct ibv_port_attr port;
	struct ibv_qp_attr far;
	struct lbv_ah *ah;

	open_pair(NULL);
	end_move(requester, IBV_QPS_INIT);
	far = requester->attr;
	far.qp_state = IBV_QPS_RTR;
	memcpy(&far.ah_attr.grh.dgid.raw[12], (uint8_t[]){192, 0, 2, 1}, 4);
	assert_refused(lbv_qp_modify(requester->qp, &far, qp_mask(transport, IBV_QPS_RTR)),
		       ENETUNREACH, "no route to ::ffff:192.0.2.1");
	assert_int_equal(end_state(requester), IBV_QPS_INIT);
	assert_refused(lbv_ah_create(requester->pd, &far.ah_attr, &ah), ENETUNREACH, "--port");
	assert_ok(lbv_query_port(rig->device, LBV_PORT, &port));
	far.ah_attr.grh.sgid_index = port.gid_tbl_len - 1;
	assert_refused(lbv_ah_create(requester->pd, &far.ah_attr, &ah), ENODATA, "is empty");
	start_pair();
	exchange(1, 8);
}

TEST(a_peer_of_another_type_takes_nothing)
{
	requester = end_open(rig, NULL);
	responder = end_open(rig, &(struct end_options){.type = UC});
	end_aim(requester, responder);
	end_aim(responder, requester);
	expect_no_answer();
	assert_logged(rig, "it has type UC, and takes no RC requests");
}

TEST(a_peer_with_a_smaller_mtu_refuses_only_what_exceeds_it)
{
	open_pair(NULL);
	responder->attr.path_mtu = IBV_MTU_512;
	start_pair();
	exchange(1, 512);
	end_post(requester, IBV_WR_RDMA_WRITE, 2, AT, 513);
	expect_send(requester, 2, IBV_WC_REM_INV_REQ_ERR);
	assert_logged(rig, "give both QPs the same path_mtu");
}

TEST(uc_takes_any_psn_at_the_start_of_a_message)
{
	open_pair(NULL);
	responder->attr.rq_psn = 100;
	start_pair();
	exchange(1, 3 * MTU);
}

int
test_timing(void)
{
	const struct CMUnitTest timing[] = {
		ON_RELIABLE(each_rnr_delay_is_waited_in_full),
		ON_RELIABLE(rnr_retries_run_out),
		ON_RELIABLE(rnr_retry_7_waits_for_ever_and_blocks_no_one),
		ON_RELIABLE(a_write_with_immediate_waits_for_its_receive),
		ON_RELIABLE(a_fetch_add_around_an_rnr_wait_runs_once),
		ON_RELIABLE(retries_run_out_when_the_attributes_say),
		ONCE(timeout_0_waits_for_ever),
		ON_RELIABLE(a_peer_that_gets_ready_late_is_reached_by_a_retry),
		ONCE(progress_renews_the_retries_across_a_port_that_goes_down),
		ONCE(a_peer_that_expects_an_earlier_psn_takes_nothing),
		ONCE(a_peer_that_expects_a_later_psn_takes_nothing),
		ONCE(a_peer_that_answers_another_qp_is_not_heard),
		ON_CONNECTED(an_address_without_a_route_is_refused_before_any_request),
		ONCE(a_peer_of_another_type_takes_nothing),
		ONCE(a_peer_with_a_smaller_mtu_refuses_only_what_exceeds_it),
		ON(UC, uc_takes_any_psn_at_the_start_of_a_message),
	};

	return cmocka_run_group_tests(timing, NULL, NULL);
}
