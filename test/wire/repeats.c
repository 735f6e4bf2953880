/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Frames that repeat the one before them take a shorter way, with the same results. */

#include <path/wire/connection.h>
#include <support/bursts.h>

#include "groups.h"
#include "peer.h"

#define LENGTH 40
#define GOOD 3 /* The frames before the odd one. */

static struct lbv_roce_packet
begin_run(struct peer *peer)
{
	end_move(peer->end, IBV_QPS_RESET);
	peer_connect(peer);
	longest_bursts.taken = 0;
	for (size_t i = 0; i < GOOD; i++)
		peer_send(peer, RC_WRITE_ONLY, PSN(i), i * LENGTH, LENGTH);
	return peer_packet(peer, RC_WRITE_ONLY, PSN(GOOD), (size_t)GOOD * LENGTH, LENGTH);
}

static void
end_run(struct peer *peer, uint32_t psn, uint8_t syndrome)
{
	expect_answer(peer, psn, syndrome);
	assert_int_equal(peer->frame.packet.msn, GOOD);
	assert_int_equal(longest_bursts.taken, GOOD);
	expect_silence(peer);
	for (size_t i = 0; i < GOOD; i++)
		assert_memory_equal(&peer->end->buffer[i * LENGTH], peer->payload, LENGTH);
	expect_untouched(peer->end, 0, (size_t)GOOD * LENGTH);
}

static void
a_damaged_repeat_is_dropped(void **state)
{
	struct peer *peer = *state;
	uint32_t length = peer_build(peer, begin_run(peer));

	peer->bytes[length - 8] ^= 1;
	peer_inject(peer, peer->bytes, length);
	end_run(peer, PSN(GOOD - 1), SYNDROME_ACK);
	assert_int_equal(rig_stats(peer->rig).icrc_errors, 1);
}

/* The buffer still holds the bytes that were cut off. */
static void
a_repeat_that_is_cut_short_is_dropped(void **state)
{
	struct peer *peer = *state;
	uint32_t length = peer_build(peer, begin_run(peer));
	struct rte_mbuf *frame = rte_pktmbuf_alloc(peer->pool);

	memcpy(rte_pktmbuf_append(frame, length - 1), peer->bytes, length);
	assert_int_equal(rte_ring_enqueue(peer->to_device, frame), 0);
	end_run(peer, PSN(GOOD - 1), SYNDROME_ACK);
	assert_int_equal(rig_stats(peer->rig).rx_short, 1);
}

static void
another_host_cannot_join_a_run(void **state)
{
	struct peer *peer = *state;
	struct lbv_roce_packet odd = begin_run(peer);

	memcpy(peer->route.source_gid, host_gid(OTHER_HOST).raw, LBV_ROCE_GID_LENGTH);
	peer_inject(peer, peer->bytes, peer_build(peer, odd));
	end_run(peer, PSN(GOOD - 1), SYNDROME_ACK);
	assert_int_equal(rig_stats(peer->rig).rx_misaddressed, 1);
}

static void
a_repeat_with_a_wrong_field_gets_its_nak(void **state)
{
	struct peer *peer = *state;
	struct lbv_roce_packet odd = begin_run(peer);

	odd.psn = PSN(GOOD + 1);
	peer_inject(peer, peer->bytes, peer_build(peer, odd));
	end_run(peer, PSN(GOOD), SYNDROME_NAK(PSN_SEQUENCE));

	odd = begin_run(peer);
	odd.dma_length++;
	peer_inject(peer, peer->bytes, peer_build(peer, odd));
	end_run(peer, PSN(GOOD), SYNDROME_NAK(INVALID_REQUEST));
}

/* A duplicate is acknowledged unchecked, so it vouches for nothing. */
static void
a_duplicate_starts_no_run(void **state)
{
	const struct ibv_qp_attr closed = {.qp_access_flags = IBV_ACCESS_REMOTE_READ};
	struct peer *peer = *state;

	begin_run(peer);
	end_run(peer, PSN(GOOD - 1), SYNDROME_ACK);
	assert_ok(lbv_qp_modify(peer->end->qp, &closed, IBV_QP_ACCESS_FLAGS));
	/* The receive makes the worker remember the region. */
	end_receive(peer->end, 1, 0, LENGTH);
	peer_send(peer, RC_SEND_ONLY, PSN(GOOD), 0, LENGTH);
	peer_send(peer, RC_WRITE_ONLY, PSN(GOOD), 0, LENGTH);
	peer_send(peer, RC_WRITE_ONLY, PSN(GOOD + 1), (size_t)GOOD * LENGTH, LENGTH);
	assert_int_not_equal(peer_drain(peer), 0);
	assert_int_equal(end_state(peer->end), IBV_QPS_ERR);
	expect_untouched(peer->end, 0, (size_t)GOOD * LENGTH);
}

static void
post_writes(struct end *end, size_t count)
{
	longest_bursts.fetched = 0;
	for (size_t i = 0; i < count; i++)
		end_post(end, IBV_WR_RDMA_WRITE, i, i * LENGTH, LENGTH);
}

static void
each_frame_of_a_run_is_its_own_request(void **state)
{
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);

	post_writes(end, 10);
	for (size_t i = 0; i < 10; i++) {
		const struct lbv_roce_packet *packet = expect_frame(peer, RC_WRITE_ONLY, PSN(i));

		assert_true(packet->ack_request);
		assert_int_equal(packet->address, (uintptr_t)&end->buffer[i * LENGTH]);
		assert_memory_equal(peer->frame.payload, &end->buffer[i * LENGTH], LENGTH);
	}
	assert_int_equal(longest_bursts.fetched, 10);
	peer_acknowledge(peer, PSN(4), SYNDROME_NAK(PSN_SEQUENCE));
	for (size_t i = 4; i < 10; i++)
		assert_int_equal(expect_frame(peer, RC_WRITE_ONLY, PSN(i))->address,
				 (uintptr_t)&end->buffer[i * LENGTH]);
	expect_silence(peer);
}

static void
a_run_stops_at_the_window_and_at_a_fence(void **state)
{
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);
	struct request fenced;

	end_post(end, IBV_WR_RDMA_READ, 0, 0, 8);
	post_writes(end, 2);
	end_request(end, &fenced, IBV_WR_RDMA_WRITE, 0, 0, LENGTH)->send_flags |= IBV_SEND_FENCE;
	assert_ok(lbv_post_send(end->qp, &fenced.wr, NULL));
	assert_int_equal(peer_drain(peer), 3);
	assert_int_equal(longest_bursts.fetched, 2);

	end_move(end, IBV_QPS_RESET);
	peer_connect(peer);
	end_post(end, IBV_WR_RDMA_WRITE, 0, 0, (LBV_MAX_WINDOW - 5) * PEER_MTU);
	post_writes(end, 10);
	assert_int_equal(peer_drain(peer), LBV_MAX_WINDOW);
	assert_int_equal(longest_bursts.fetched, 5);
	peer_acknowledge(peer, PSN(2), SYNDROME_ACK);
	assert_int_equal(peer_drain(peer), 3);
}

int
run_repeat_tests(void)
{
	const struct CMUnitTest tests[] = {
		PEER_TEST(a_damaged_repeat_is_dropped),
		PEER_TEST(a_repeat_that_is_cut_short_is_dropped),
		PEER_TEST(another_host_cannot_join_a_run),
		PEER_TEST(a_repeat_with_a_wrong_field_gets_its_nak),
		PEER_TEST(a_duplicate_starts_no_run),
		PEER_TEST(each_frame_of_a_run_is_its_own_request),
		PEER_TEST(a_run_stops_at_the_window_and_at_a_fence),
	};

	return cmocka_run_group_tests_name("repeats", tests, NULL, NULL);
}
