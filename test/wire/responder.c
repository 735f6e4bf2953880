/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* What the device answers as responder. */

#include <path/wire/connection.h>

#include "groups.h"
#include "peer.h"

/* More than a worker sends in one turn. */
#define LONG_READ_PACKETS 600

static void
a_burst_gets_one_ack(void **state)
{
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);

	for (size_t i = 0; i < 10; i++)
		peer_send(peer, RC_WRITE_ONLY, PSN(i), 8 * i, 8);
	expect_answer(peer, PSN(9), SYNDROME_ACK);
	assert_int_equal(peer->frame.packet.msn, 10);
	expect_silence(peer);
	assert_memory_equal(&end->buffer[72], peer->payload, 8);
}

static void
a_gap_gets_one_nak(void **state)
{
	struct peer *peer = *state;

	peer_connect(peer);
	peer_send(peer, RC_WRITE_ONLY, PSN(1), 0, 8);
	peer_send(peer, RC_WRITE_ONLY, PSN(2), 0, 8);
	peer_send(peer, RC_WRITE_ONLY, PSN(0), 8, 8);
	expect_answer(peer, PSN(0), SYNDROME_NAK(PSN_SEQUENCE));
	expect_answer(peer, PSN(0), SYNDROME_ACK);
	expect_silence(peer);
	assert_memory_not_equal(peer->end->buffer, peer->payload, 8);
}

static void
duplicates_are_answered_and_do_not_run(void **state)
{
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);
	uint64_t *words = (uint64_t *)end->buffer;

	words[0] = 41;
	end_receive(end, 1, 64, 8);
	end_receive(end, 2, 64, 8);
	for (int round = 0; round < 2; round++) {
		words[1] = 0;
		peer_send(peer, RC_FETCH_ADD, PSN(0), 0, 8);
		peer_send(peer, RC_SEND_ONLY, PSN(1), 0, 8);
		peer_send(peer, RC_WRITE_ONLY, PSN(2), 8, 8);
		assert_int_equal(expect_frame(peer, RC_ATOMIC_ACK, PSN(0))->original, 41);
		expect_answer(peer, PSN(2), SYNDROME_ACK);
		assert_int_equal(words[0], 42);
		assert_int_equal(words[1] != 0, round == 0);
	}
	expect_recv(end, 1, IBV_WC_SUCCESS);
	expect_nothing(end);
}

static void
expect_read_data(struct peer *peer, uint32_t from, uint32_t to)
{
	for (size_t i = from; i < to; i++) {
		uint8_t later = i == to - 1 ? RC_DATA_LAST : RC_DATA_MIDDLE;

		expect_frame(peer, i == from ? RC_DATA_FIRST : later, PSN(i));
		assert_memory_equal(peer->frame.payload, &peer->end->buffer[i * PEER_MTU],
				    PEER_MTU);
	}
}

static void
a_nak_follows_the_read_data_though_the_qp_has_failed(void **state)
{
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);

	peer_send(peer, RC_READ, PSN(0), 0, LONG_READ_PACKETS * PEER_MTU);
	peer_send(peer, RC_WRITE_ONLY, PSN(LONG_READ_PACKETS), end->size - 4, 8);
	rig_step(peer->rig);
	assert_int_equal(end_state(end), IBV_QPS_ERR);
	assert_true(rte_ring_count(peer->from_device) < LONG_READ_PACKETS);
	expect_read_data(peer, 0, LONG_READ_PACKETS);
	expect_answer(peer, PSN(LONG_READ_PACKETS), SYNDROME_NAK(REMOTE_ACCESS));
	expect_event(end, IBV_EVENT_QP_ACCESS_ERR, END_QP);
}

static void
a_repeated_read_replaces_what_was_queued(void **state)
{
	struct peer *peer = *state;

	peer_connect(peer);
	peer_send(peer, RC_READ, PSN(0), 0, 5 * PEER_MTU);
	peer_send(peer, RC_READ, PSN(5), 0, 8);
	peer_send(peer, RC_READ, PSN(2), (size_t)2 * PEER_MTU, 3 * PEER_MTU);
	expect_read_data(peer, 2, 5);
	expect_silence(peer);
}

static void
deregistering_ends_a_read_with_a_nak(void **state)
{
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);
	uint32_t sent;

	peer_send(peer, RC_READ, PSN(0), 0, LONG_READ_PACKETS * PEER_MTU);
	rig_step(peer->rig);
	sent = rte_ring_count(peer->from_device);
	assert_in_range(sent, 1, LONG_READ_PACKETS - 1);
	assert_ok(lbv_mr_deregister(end->mr));
	for (uint32_t i = 0; i < sent; i++)
		peer_take(peer);
	expect_answer(peer, PSN(sent), SYNDROME_NAK(REMOTE_ACCESS));
	expect_silence(peer);
}

static void
reads_beyond_the_queue_must_be_asked_for_again(void **state)
{
	struct peer *peer = *state;

	peer_connect(peer);
	for (unsigned int i = 0; i <= LBV_RESPONSE_SLOTS; i++)
		peer_send(peer, RC_READ, PSN(i), 0, 8);
	assert_int_equal(peer_drain(peer), LBV_RESPONSE_SLOTS);
	peer_send(peer, RC_READ, PSN(LBV_RESPONSE_SLOTS), 0, 8);
	expect_frame(peer, RC_DATA_ONLY, PSN(LBV_RESPONSE_SLOTS));
}

static void
a_send_without_a_receive_gets_an_rnr_nak(void **state)
{
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);

	peer_send(peer, RC_SEND_ONLY, PSN(0), 0, 8);
	peer_send(peer, RC_SEND_ONLY, PSN(1), 0, 8);
	expect_answer(peer, PSN(0), LBV_ROCE_SYNDROME_RNR_NAK | end->attr.min_rnr_timer);
	expect_silence(peer);
}

static void
a_packet_out_of_place_is_an_invalid_request(void **state)
{
	static const struct {
		uint8_t opcode;
		uint32_t length;
	} packets[] = {{RC_WRITE_MIDDLE, PEER_MTU},
		       {RC_SEND_FIRST, PEER_MTU - 4},
		       {RC_WRITE_ONLY, PEER_MTU + 1},
		       {RC_READ, UINT32_MAX}};
	struct peer *peer = *state;

	for (size_t i = 0; i < RTE_DIM(packets); i++) {
		end_receive(peer_connect(peer), 1, 0, 4096);
		peer_send(peer, packets[i].opcode, PSN(0), 0, packets[i].length);
		expect_answer(peer, PSN(0), SYNDROME_NAK(INVALID_REQUEST));
		assert_int_equal(end_state(peer->end), IBV_QPS_ERR);
		assert_memory_not_equal(peer->end->buffer, peer->payload, 8);
		end_move(peer->end, IBV_QPS_RESET);
	}
}

static void
the_ack_outlives_a_qp_that_is_destroyed_on_receipt(void **state)
{
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);
	struct ibv_wc wc;

	end_receive(end, 1, 0, 8);
	peer_send(peer, RC_SEND_ONLY, PSN(0), 0, 8);
	rig_step(peer->rig);
	assert_int_equal(lbv_cq_poll(end->recv_cq, 1, &wc), 1);
	end_close(end);
	expect_answer(peer, PSN(0), SYNDROME_ACK);
}

int
run_responder_tests(void)
{
	const struct CMUnitTest tests[] = {
		PEER_TEST(a_burst_gets_one_ack),
		PEER_TEST(a_gap_gets_one_nak),
		PEER_TEST(duplicates_are_answered_and_do_not_run),
		PEER_TEST(a_nak_follows_the_read_data_though_the_qp_has_failed),
		PEER_TEST(a_repeated_read_replaces_what_was_queued),
		PEER_TEST(deregistering_ends_a_read_with_a_nak),
		PEER_TEST(reads_beyond_the_queue_must_be_asked_for_again),
		PEER_TEST(a_send_without_a_receive_gets_an_rnr_nak),
		PEER_TEST(a_packet_out_of_place_is_an_invalid_request),
		PEER_TEST(the_ack_outlives_a_qp_that_is_destroyed_on_receipt),
	};

	return cmocka_run_group_tests_name("responder", tests, NULL, NULL);
}
