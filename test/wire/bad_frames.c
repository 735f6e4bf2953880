/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* A bad frame is counted by its cause, and changes nothing. */

#include "groups.h"
#include "peer.h"

/* In a frame of the peer's. */
#define IP_OFFSET 14
#define BTH_OFFSET 42

#define expect_dropped(peer, length, counter)                                        \
	do {                                                                         \
		uint64_t before = rig_stats((peer)->rig).counter, all = drops(peer); \
                                                                                     \
		peer_inject(peer, (peer)->bytes, length);                            \
		expect_silence(peer);                                                \
		assert_int_equal(rig_stats((peer)->rig).counter, before + 1);        \
		assert_int_equal(drops(peer), all + 1);                              \
	} while (0)

static uint64_t
drops(struct peer *peer)
{
	struct lbv_stats stats = rig_stats(peer->rig);

	return stats.rx_short + stats.rx_malformed + stats.rx_misaddressed + stats.icrc_errors +
	       stats.dropped_requests;
}

static uint32_t
build_write(struct peer *peer)
{
	return peer_build(peer, peer_packet(peer, RC_WRITE_ONLY, PSN(0), 0, 64));
}

/* The write that was damaged has not happened, and still can. */
static void
expect_unchanged(struct peer *peer)
{
	assert_memory_not_equal(peer->end->buffer, peer->payload, 8);
	expect_nothing(peer->end);
	peer_inject(peer, peer->bytes, build_write(peer));
	expect_answer(peer, PSN(0), SYNDROME_ACK);
	assert_memory_equal(peer->end->buffer, peer->payload, 64);
}

static void
short_frames(void **state)
{
	struct peer *peer = *state;

	peer_connect(peer);
	for (uint32_t length = build_write(peer); length-- != 0;)
		expect_dropped(peer, length, rx_short);
	expect_unchanged(peer);
}

static void
corrupt_frames(void **state)
{
	const uint32_t congestion_byte = BTH_OFFSET + 4;
	struct peer *peer = *state;

	peer_connect(peer);
	for (uint32_t at = BTH_OFFSET, length; at < (length = build_write(peer)); at++) {
		peer->bytes[at] ^= 1 << at % 8;
		if (at != congestion_byte)
			expect_dropped(peer, length, icrc_errors);
	}
	expect_unchanged(peer);
}

static void
malformed_frames(void **state)
{
	static const struct {
		uint32_t offset;
		uint8_t value;
	} changes[] = {
		{IP_OFFSET, 0x46},	/* options */
		{IP_OFFSET + 6, 0x20},	/* a fragment */
		{IP_OFFSET + 8, 200},	/* a TTL that the checksum does not match */
		{BTH_OFFSET - 3, 24},	/* UDP's length */
		{BTH_OFFSET, 0x15},	/* a reserved opcode */
		{BTH_OFFSET, RC_READ},	/* a payload that it cannot have */
		{BTH_OFFSET + 1, 0x41}, /* the transport version */
	};
	struct peer *peer = *state;
	struct lbv_roce_packet nak = peer_packet(peer, RC_ACK, PSN(0), 0, 0);

	peer_connect(peer);
	for (size_t i = 0; i < RTE_DIM(changes); i++) {
		uint32_t length = build_write(peer);

		peer->bytes[changes[i].offset] = changes[i].value;
		lbv_roce_seal(peer->bytes, length);
		expect_dropped(peer, length, rx_malformed);
	}
	nak.syndrome = LBV_ROCE_SYNDROME_NAK | 9;
	expect_dropped(peer, peer_build(peer, nak), rx_malformed);
	expect_unchanged(peer);
}

static void
misaddressed_frames(void **state)
{
	struct peer *peer = *state;
	const struct lbv_roce_route good = peer->route;
	struct lbv_roce_route routes[] = {good, good, good, good, good};
	uint32_t length;

	routes[0].dest_mac = host_mac(OTHER_HOST);
	routes[1].dest_gid[15] = OTHER_HOST;
	routes[2].source_gid[15] = OTHER_HOST;
	routes[3].dest_gid[12] = 127;
	routes[4].pkey = 0x8001;
	peer_connect(peer);
	for (size_t i = 0; i < RTE_DIM(routes); i++) {
		peer->route = routes[i];
		expect_dropped(peer, build_write(peer), rx_misaddressed);
	}
	peer->route = good;
	length = build_write(peer);
	peer->bytes[BTH_OFFSET - 5]++; /* UDP's port */
	expect_dropped(peer, length, rx_misaddressed);
	expect_dropped(peer, peer_build(peer, peer_packet(peer, RC_FLUSH, PSN(0), 0, 8)),
		       rx_misaddressed);
	expect_unchanged(peer);
}

static void
frames_for_a_qp_that_cannot_take_them(void **state)
{
	struct peer *peer = *state;
	struct lbv_roce_packet packet = peer_packet(peer, RC_WRITE_ONLY, PSN(0), 0, 64);

	expect_dropped(peer, build_write(peer), dropped_requests);
	assert_logged(peer->rig, "it is in RESET");
	peer_connect(peer);
	packet.dest_qpn += 1000;
	expect_dropped(peer, peer_build(peer, packet), dropped_requests);
	assert_logged(peer->rig, "no such QP");
	expect_dropped(peer, peer_build(peer, peer_packet(peer, UD_SEND_ONLY, PSN(0), 0, 8)),
		       dropped_requests);
	expect_unchanged(peer);
}

static void
the_port_cannot_reach_a_local_connection(void **state)
{
	struct peer *peer = *state;

	end_connect(peer->end, end_open(peer->rig, NULL));
	peer->route.source_gid[15] = DEVICE_HOST;
	expect_dropped(peer, build_write(peer), rx_misaddressed);
	assert_memory_not_equal(peer->end->buffer, peer->payload, 8);
}

/* Valid frames with random headers may fail the QP, but must stay within their key's memory. */
static void
random_frames_stay_within_the_region(void **state)
{
	const size_t guard = 4096, size = 1024;
	struct peer *peer = *state;
	struct end *end = peer->end;
	uint8_t before[3 * guard];
	uint64_t seed = 1;

	assert_ok(lbv_mr_deregister(end->mr));
	assert_ok(lbv_mr_register(end->pd, &end->buffer[guard], size, END_ACCESS, &end->mr));
	end->key = lbv_mr_verbs(end->mr)->lkey;
	memcpy(before, end->buffer, sizeof(before));
	for (int round = 0; round < 2000; round++) {
		end_receive(peer_connect(peer), 1, guard, size);
		end_post(end, IBV_WR_RDMA_READ, 2, guard + size - 300, 300);
		for (uint32_t i = 0; i < 6; i++) {
			uint32_t length = rig_random(&seed, 2) * 4 * rig_random(&seed, 200);
			uint8_t opcode = rig_random(&seed, 0x15);

			peer_send(peer, opcode, PSN(rig_random(&seed, i + 1)),
				  guard - 64 + (size_t)8 * rig_random(&seed, 150),
				  length != 0 ? length : PEER_MTU);
		}
		peer_drain(peer);
		end_move(end, IBV_QPS_RESET);
	}
	assert_memory_equal(end->buffer, before, guard);
	assert_memory_not_equal(&end->buffer[guard], &before[guard], size);
	assert_memory_equal(&end->buffer[guard + size], &before[guard + size], guard);
}

int
run_bad_frame_tests(void)
{
	const struct CMUnitTest tests[] = {
		PEER_TEST(short_frames),
		PEER_TEST(corrupt_frames),
		PEER_TEST(malformed_frames),
		PEER_TEST(misaddressed_frames),
		PEER_TEST(frames_for_a_qp_that_cannot_take_them),
		PEER_TEST(the_port_cannot_reach_a_local_connection),
		PEER_TEST(random_frames_stay_within_the_region),
	};

	return cmocka_run_group_tests_name("bad frames", tests, NULL, NULL);
}
