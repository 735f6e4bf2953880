/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Faults on an external port. */

#include <rte_arp.h>

#include <path/wire/state.h>

#include "groups.h"
#include "peer.h"

static void
set_faults(struct peer *peer, const char *spec)
{
	assert_ok(lbv_wire_set_faults(peer->rig->device, spec));
}

static void
take_drops(const char *name, uint64_t value, void *drops)
{
	if (strcmp(name, "fault_drops") == 0)
		*(uint64_t *)drops = value;
}

static void
frames_are_lost_both_ways_until_the_faults_end(void **state)
{
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);
	uint64_t drops = 0;

	set_faults(peer, "drop=1");
	end_post(end, IBV_WR_RDMA_WRITE, 1, 0, 8);
	peer_send(peer, RC_WRITE_ONLY, PSN(0), 0, 8);
	expect_silence(peer);
	expect_untouched(end, 0, 0);
	lbv_wire_visit_switch_counters(peer->rig->device, take_drops, &drops);
	assert_int_equal(drops, 2);

	set_faults(peer, "");
	rig_advance(peer->rig, USUAL_TIMEOUT_NS);
	expect_frame(peer, RC_WRITE_ONLY, PSN(0));
	peer_acknowledge(peer, PSN(0), SYNDROME_ACK);
	expect_send(end, 1, IBV_WC_SUCCESS);
}

static void
a_frame_is_damaged_after_it_is_sealed_and_arp_is_spared(void **state)
{
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);
	uint32_t length;

	set_faults(peer, "corrupt=1,dup=1");
	end_post(end, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_frame(peer, RC_WRITE_ONLY, PSN(0));
	length = peer_take(peer);
	assert_int_not_equal(length, 0);
	assert_int_not_equal(lbv_roce_parse(peer->bytes, length, &peer->frame), LBV_ROCE_GOOD);

	set_faults(peer, "drop=1");
	peer_send_arp(peer, RTE_ARP_OP_REQUEST, OTHER_HOST, host_mac(OTHER_HOST));
	assert_int_equal(peer_drain(peer), 1);
}

static void
a_held_frame_goes_out_though_no_other_follows(void **state)
{
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);
	const struct lbv_wire_worker *worker = peer->rig->device->workers[end->qp->worker].wire;
	uint64_t since_ns = 0;

	set_faults(peer, "reorder=1");
	end_post(end, IBV_WR_RDMA_WRITE, 1, 0, 8);
	rig_step(peer->rig);
	assert_true(lbv_faults_hold_frames(worker));
	while (peer_take(peer) == 0)
		keep_waiting(&since_ns);
	assert_false(lbv_faults_hold_frames(worker));

	/* This is still held when the device is destroyed. */
	set_faults(peer, "delay_us=10000000");
	end_post(end, IBV_WR_RDMA_WRITE, 2, 0, 8);
	expect_silence(peer);
}

int
run_fault_tests(void)
{
	const struct CMUnitTest tests[] = {
		PEER_TEST(frames_are_lost_both_ways_until_the_faults_end),
		PEER_TEST(a_frame_is_damaged_after_it_is_sealed_and_arp_is_spared),
		PEER_TEST(a_held_frame_goes_out_though_no_other_follows),
	};

	return cmocka_run_group_tests_name("faults", tests, NULL, NULL);
}
