/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* What the device sends as requester, and what it makes of each answer. */

#include <path/wire/connection.h>

#include "groups.h"
#include "peer.h"

static void
post_writes(struct peer *peer, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		end_post(peer->end, IBV_WR_RDMA_WRITE, i, 0, 8);
	for (unsigned int i = 0; i < count; i++)
		expect_frame(peer, RC_WRITE_ONLY, PSN(i));
}

static void
one_ack_completes_all_before_it(void **state)
{
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);

	post_writes(peer, 6);
	peer_acknowledge(peer, PSN(6), SYNDROME_ACK);
	peer_acknowledge(peer, PSN(-1), SYNDROME_ACK);
	expect_nothing(end);
	peer_acknowledge(peer, PSN(4), SYNDROME_ACK);
	peer_acknowledge(peer, PSN(2), SYNDROME_NAK(REMOTE_ACCESS));
	for (unsigned int i = 0; i < 5; i++)
		expect_send(end, i, IBV_WC_SUCCESS);
	expect_nothing(end);
	expect_silence(peer);
}

static void
a_sequence_nak_resumes_within_a_message(void **state)
{
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);

	end_post(end, IBV_WR_RDMA_WRITE, 1, 0, 2 * PEER_MTU + 5);
	end_post(end, IBV_WR_SEND, 2, 0, 8);
	assert_int_equal(expect_frame(peer, RC_WRITE_FIRST, PSN(0))->dma_length, 2 * PEER_MTU + 5);
	assert_int_equal(peer_drain(peer), 3);
	peer_acknowledge(peer, PSN(1), SYNDROME_NAK(PSN_SEQUENCE));
	expect_frame(peer, RC_WRITE_MIDDLE, PSN(1));
	assert_memory_equal(peer->frame.payload, &end->buffer[PEER_MTU], PEER_MTU);
	assert_int_equal(expect_frame(peer, RC_WRITE_LAST, PSN(2))->payload_length, 5);
	expect_frame(peer, RC_SEND_ONLY, PSN(3));
	peer_acknowledge(peer, PSN(1), SYNDROME_NAK(PSN_SEQUENCE));
	expect_silence(peer);
	assert_int_equal(rig_stats(peer->rig).retransmits, 1);
}

static void
silence_costs_each_try_one_timeout(void **state)
{
	struct peer *peer = *state;

	peer->end->attr.retry_cnt = 2;
	end_post(peer_connect(peer), IBV_WR_RDMA_WRITE, 1, 0, 8);
	for (int tries = 0; tries < 3; tries++) {
		expect_frame(peer, RC_WRITE_ONLY, PSN(0));
		rig_advance(peer->rig, USUAL_TIMEOUT_NS - 1);
		expect_silence(peer);
		expect_nothing(peer->end);
		rig_advance(peer->rig, 1);
	}
	expect_send(peer->end, 1, IBV_WC_RETRY_EXC_ERR);
	expect_silence(peer);
}

static void
the_window_limits_what_is_in_flight(void **state)
{
	struct peer *peer = *state;

	peer->rig->device->wire->recovery = LBV_RECOVERY_TIMEOUT;
	end_post(peer_connect(peer), IBV_WR_RDMA_WRITE, 1, 0, 3 * LBV_MAX_WINDOW * PEER_MTU);
	assert_int_equal(peer_drain(peer), LBV_MAX_WINDOW);
	peer_acknowledge(peer, PSN(9), SYNDROME_ACK);
	assert_int_equal(peer_drain(peer), 10);
	rig_advance(peer->rig, USUAL_TIMEOUT_NS);
	assert_int_equal(peer_drain(peer), LBV_MAX_WINDOW / 2);
	/* An answer to the first try overtakes the second. */
	peer_acknowledge(peer, PSN(LBV_MAX_WINDOW), SYNDROME_ACK);
	expect_frame(peer, RC_WRITE_MIDDLE, PSN(LBV_MAX_WINDOW + 1));
	assert_memory_equal(peer->frame.payload,
			    &peer->end->buffer[(size_t)(LBV_MAX_WINDOW + 1) * PEER_MTU], PEER_MTU);
}

static void
an_rnr_nak_waits_for_the_peers_timer(void **state)
{
	const uint64_t code_14_ns = 1280000;
	struct peer *peer = *state;

	peer->end->attr.rnr_retry = 1;
	end_post(peer_connect(peer), IBV_WR_SEND, 1, 0, 8);
	expect_frame(peer, RC_SEND_ONLY, PSN(0));
	peer_acknowledge(peer, PSN(0), LBV_ROCE_SYNDROME_RNR_NAK | 14);
	peer_acknowledge(peer, PSN(0), LBV_ROCE_SYNDROME_RNR_NAK | 14);
	rig_advance(peer->rig, code_14_ns - 1);
	expect_silence(peer);
	rig_advance(peer->rig, 1);
	expect_frame(peer, RC_SEND_ONLY, PSN(0));
	peer_acknowledge(peer, PSN(0), LBV_ROCE_SYNDROME_RNR_NAK | 14);
	expect_send(peer->end, 1, IBV_WC_RNR_RETRY_EXC_ERR);
}

static void
each_nak_fails_its_own_request(void **state)
{
	static const struct {
		uint8_t syndrome;
		enum ibv_wc_status status;
	} naks[] = {{SYNDROME_NAK(INVALID_REQUEST), IBV_WC_REM_INV_REQ_ERR},
		    {SYNDROME_NAK(REMOTE_ACCESS), IBV_WC_REM_ACCESS_ERR},
		    {SYNDROME_NAK(REMOTE_OPERATION), IBV_WC_REM_OP_ERR}};
	struct peer *peer = *state;

	for (size_t i = 0; i < RTE_DIM(naks); i++) {
		struct end *end = peer_connect(peer);

		post_writes(peer, 3);
		peer_acknowledge(peer, PSN(1), naks[i].syndrome);
		expect_send(end, 0, IBV_WC_SUCCESS);
		expect_send(end, 1, naks[i].status);
		expect_send(end, 2, IBV_WC_WR_FLUSH_ERR);
		end_move(end, IBV_QPS_RESET);
	}
}

static void
a_gap_in_read_data_asks_for_the_rest(void **state)
{
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);
	const struct lbv_roce_packet *packet;

	end_post(end, IBV_WR_RDMA_READ, 1, 0, 3 * PEER_MTU);
	end_post(end, IBV_WR_RDMA_WRITE, 2, 0, 0);
	expect_frame(peer, RC_READ, PSN(0));
	expect_frame(peer, RC_WRITE_ONLY, PSN(3));
	peer_send(peer, RC_DATA_FIRST, PSN(0), 0, PEER_MTU);
	peer_send(peer, RC_DATA_LAST, PSN(2), 0, PEER_MTU);
	peer_acknowledge(peer, PSN(3), SYNDROME_ACK);
	packet = expect_frame(peer, RC_READ, PSN(1));
	assert_int_equal(packet->address, (uintptr_t)&end->buffer[PEER_MTU]);
	assert_int_equal(packet->dma_length, 2 * PEER_MTU);
	expect_frame(peer, RC_WRITE_ONLY, PSN(3));
	expect_silence(peer);
	expect_nothing(end);
	peer_send(peer, RC_DATA_FIRST, PSN(1), 0, PEER_MTU);
	peer_send(peer, RC_DATA_LAST, PSN(2), 0, PEER_MTU);
	expect_send(end, 1, IBV_WC_SUCCESS);
	for (size_t i = 0; i < 3; i++)
		assert_memory_equal(&end->buffer[i * PEER_MTU], peer->payload, PEER_MTU);
}

static void
reads_wait_for_max_rd_atomic_and_a_fence_for_reads(void **state)
{
	struct peer *peer = *state;
	struct request fenced;
	struct end *end;

	peer->end->attr.max_rd_atomic = 2;
	end = peer_connect(peer);
	for (unsigned int i = 0; i < 3; i++)
		end_post(end, IBV_WR_RDMA_READ, i, 0, 8);
	end_request(end, &fenced, IBV_WR_SEND, 3, 0, 8)->send_flags |= IBV_SEND_FENCE;
	assert_ok(lbv_post_send(end->qp, &fenced.wr, NULL));
	assert_int_equal(peer_drain(peer), 2);
	peer_send(peer, RC_DATA_ONLY, PSN(0), 0, 8);
	expect_frame(peer, RC_READ, PSN(2));
	peer_send(peer, RC_DATA_ONLY, PSN(1), 0, 8);
	expect_silence(peer);
	peer_send(peer, RC_DATA_ONLY, PSN(2), 0, 8);
	expect_frame(peer, RC_SEND_ONLY, PSN(3));
	assert_memory_equal(peer->frame.payload, peer->payload, 8);
}

static void
data_of_the_wrong_length_is_a_bad_response(void **state)
{
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);

	memset(end->buffer, 0, 16);
	end_post(end, IBV_WR_RDMA_READ, 1, 0, 8);
	expect_frame(peer, RC_READ, PSN(0));
	peer_send(peer, RC_DATA_ONLY, PSN(0), 0, 16);
	expect_send(end, 1, IBV_WC_BAD_RESP_ERR);
	assert_memory_equal(end->buffer, (uint8_t[16]){0}, 16);
}

static void
draining_finishes_what_was_begun(void **state)
{
	const struct ibv_qp_attr drain = {.qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1};
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);

	post_writes(peer, 1);
	assert_ok(lbv_qp_modify(end->qp, &drain, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	end_post(end, IBV_WR_SEND, 1, 0, 8);
	rig_advance(peer->rig, USUAL_TIMEOUT_NS);
	expect_frame(peer, RC_WRITE_ONLY, PSN(0));
	expect_silence(peer);
	expect_nothing(end);
	peer_acknowledge(peer, PSN(0), SYNDROME_ACK);
	expect_send(end, 0, IBV_WC_SUCCESS);
	expect_event(end, IBV_EVENT_SQ_DRAINED, END_QP);
	end_move(end, IBV_QPS_RTS);
	expect_frame(peer, RC_SEND_ONLY, PSN(1));
}

static void
a_local_fault_waits_for_the_requests_before_it(void **state)
{
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);
	struct request bad;

	post_writes(peer, 1);
	end_request(end, &bad, IBV_WR_SEND, 1, 0, 8)->sg_list->lkey++;
	assert_ok(lbv_post_send(end->qp, &bad.wr, NULL));
	expect_nothing(end);
	peer_acknowledge(peer, PSN(0), SYNDROME_ACK);
	expect_send(end, 0, IBV_WC_SUCCESS);
	expect_send(end, 1, IBV_WC_LOC_PROT_ERR);
	expect_silence(peer);
}

int
run_requester_tests(void)
{
	const struct CMUnitTest tests[] = {
		PEER_TEST(one_ack_completes_all_before_it),
		PEER_TEST(a_sequence_nak_resumes_within_a_message),
		PEER_TEST(silence_costs_each_try_one_timeout),
		PEER_TEST(the_window_limits_what_is_in_flight),
		PEER_TEST(an_rnr_nak_waits_for_the_peers_timer),
		PEER_TEST(each_nak_fails_its_own_request),
		PEER_TEST(a_gap_in_read_data_asks_for_the_rest),
		PEER_TEST(reads_wait_for_max_rd_atomic_and_a_fence_for_reads),
		PEER_TEST(data_of_the_wrong_length_is_a_bad_response),
		PEER_TEST(draining_finishes_what_was_begun),
		PEER_TEST(a_local_fault_waits_for_the_requests_before_it),
	};

	return cmocka_run_group_tests_name("requester", tests, NULL, NULL);
}
