/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* When silence counts as loss, and when it does not. */

#include <path/wire/connection.h>

#include "groups.h"
#include "peer.h"

#define MS UINT64_C(1000000)
#define ROUND_TRIP_NS (2 * MS)

/* Lose a packet, so that the link is known to, and show the QP its round trip. */
static uint32_t
learn_the_link(struct peer *peer)
{
	struct end *end = peer_connect(peer);

	end_post(end, IBV_WR_RDMA_WRITE, 0, 0, 8);
	expect_frame(peer, RC_WRITE_ONLY, PSN(0));
	peer_acknowledge(peer, PSN(0), SYNDROME_NAK(PSN_SEQUENCE));
	expect_frame(peer, RC_WRITE_ONLY, PSN(0));
	peer_acknowledge(peer, PSN(0), SYNDROME_ACK);
	expect_send(end, 0, IBV_WC_SUCCESS);
	end_post(end, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_frame(peer, RC_WRITE_ONLY, PSN(1));
	rig_advance(peer->rig, ROUND_TRIP_NS);
	peer_acknowledge(peer, PSN(1), SYNDROME_ACK);
	expect_send(end, 1, IBV_WC_SUCCESS);
	return PSN(2);
}

static void
expect_frame_after(struct peer *peer, uint64_t ns, uint32_t psn)
{
	rig_advance(peer->rig, ns - MS / 100);
	expect_silence(peer);
	rig_advance(peer->rig, MS / 50);
	expect_frame(peer, RC_WRITE_ONLY, psn);
}

static void
a_lost_tail_is_sent_again_after_round_trips_that_double(void **state)
{
	struct peer *peer = *state;
	uint32_t psn;

	peer->end->attr.retry_cnt = 1;
	psn = learn_the_link(peer);
	end_post(peer->end, IBV_WR_RDMA_WRITE, 2, 0, 8);
	expect_frame(peer, RC_WRITE_ONLY, psn);
	expect_frame_after(peer, 2 * ROUND_TRIP_NS, psn);
	expect_frame_after(peer, 4 * ROUND_TRIP_NS - MS / 100, psn);
	peer_acknowledge(peer, psn, SYNDROME_ACK);
	expect_send(peer->end, 2, IBV_WC_SUCCESS);
	assert_int_equal(rig_stats(peer->rig).retransmits, 3);

	/* The round trip may have grown, and that answer did not say. */
	end_post(peer->end, IBV_WR_RDMA_WRITE, 3, 0, 8);
	expect_frame(peer, RC_WRITE_ONLY, PSN(3));
	expect_frame_after(peer, 8 * ROUND_TRIP_NS, PSN(3));
}

static void
probes_leave_the_time_of_failure_as_it_is(void **state)
{
	struct peer *peer = *state;

	peer->end->attr.retry_cnt = 2;
	learn_the_link(peer);
	end_post(peer->end, IBV_WR_RDMA_WRITE, 2, 0, 8);
	rig_advance(peer->rig, 3 * USUAL_TIMEOUT_NS - 1);
	expect_nothing(peer->end);
	assert_true(peer_drain(peer) > 3);
	rig_advance(peer->rig, 1);
	expect_send(peer->end, 2, IBV_WC_RETRY_EXC_ERR);
}

static void
a_link_that_has_lost_nothing_is_given_time(void **state)
{
	struct peer *peer = *state;
	struct end *end = peer_connect(peer);

	end_post(end, IBV_WR_RDMA_WRITE, 0, 0, 8);
	expect_frame(peer, RC_WRITE_ONLY, PSN(0));
	peer_acknowledge(peer, PSN(0), SYNDROME_ACK);
	expect_send(end, 0, IBV_WC_SUCCESS);
	end_post(end, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_frame(peer, RC_WRITE_ONLY, PSN(1));
	expect_frame_after(peer, 20 * MS, PSN(1));
}

/* Two ends, one on each worker, that have exchanged a message over the loopback. */
static struct end *
open_pair(struct rig *rig, const struct end_options *options, uint8_t retries)
{
	struct end *a = end_open(rig, options), *b = end_open(rig, options);

	a->attr.retry_cnt = retries;
	end_connect(a, b);
	end_post(a, IBV_WR_RDMA_WRITE, 0, 0, 8);
	expect_send(a, 0, IBV_WC_SUCCESS);
	return a;
}

static struct rig *
open_loopback(const struct lbv_wire_config *config)
{
	struct rig *rig = rig_create(NULL);

	assert_ok(lbv_wire_attach(rig->device, config));
	return rig;
}

/* How long a write takes whose one packet is lost. */
static uint64_t
time_to_recover(enum lbv_recovery_policy policy)
{
	struct rig *rig = open_loopback(&(struct lbv_wire_config){.recovery = policy});
	struct end *end = open_pair(rig, NULL, 7);
	uint64_t waited = 0;

	assert_ok(lbv_wire_set_faults(rig->device, "drop=1"));
	end_post(end, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_nothing(end);
	assert_ok(lbv_wire_set_faults(rig->device, "seed=1"));
	for (; rig_stats(rig).messages == 1 && waited < 2 * USUAL_TIMEOUT_NS; waited += 4096)
		rig_advance(rig, 4096);
	expect_send(end, 1, IBV_WC_SUCCESS);
	rig_destroy(rig);
	return waited;
}

static void
the_policy_decides_what_a_lost_tail_costs(void **state __rte_unused)
{
	assert_in_range(time_to_recover(LBV_RECOVERY_ADAPTIVE), 1, MS / 50);
	assert_int_equal(time_to_recover(LBV_RECOVERY_TIMEOUT), USUAL_TIMEOUT_NS);
}

static void
a_worker_that_is_held_up_loses_nothing(void **state __rte_unused)
{
	struct rig *rig = open_loopback(NULL);
	struct end *end = open_pair(rig, NULL, 0);

	end_post(end, IBV_WR_RDMA_WRITE, 1, 0, 8);
	for (int timeouts = 0; timeouts < 20; timeouts++) {
		while (lbv_worker_step(rig->device, end->qp->worker) != 0)
			;
		rig->now_ns += USUAL_TIMEOUT_NS;
	}
	expect_send(end, 1, IBV_WC_SUCCESS);
	assert_int_equal(rig_stats(rig).retransmits, 0);
	rig_destroy(rig);
}

/* Each turn takes a timeout, so most QPs are overdue before their first byte comes. */
static void
reads_that_wait_for_their_turn_lose_nothing(void **state __rte_unused)
{
	struct rig *rig = open_loopback(&(struct lbv_wire_config){.tx_descriptors = 8});
	struct end *ends[32];

	for (size_t i = 0; i < RTE_DIM(ends); i++)
		ends[i] = open_pair(rig, NULL, 0);
	for (size_t i = 0; i < RTE_DIM(ends); i++)
		end_post(ends[i], IBV_WR_RDMA_READ, 1, 0, ends[i]->size);
	while (rig_step(rig) != 0)
		rig->now_ns += USUAL_TIMEOUT_NS;
	for (size_t i = 0; i < RTE_DIM(ends); i++)
		expect_send(ends[i], 1, IBV_WC_SUCCESS);
	assert_int_equal(rig_stats(rig).retransmits, 0);
	rig_destroy(rig);
}

/* What it takes to move a thousand messages of 16 packets, sixteen at a time. */
static struct lbv_stats
stream_through(const char *faults, enum ibv_wr_opcode opcode, uint64_t *waited_ns)
{
	struct rig *rig = open_loopback(&(struct lbv_wire_config){.faults = faults});
	struct end *end = open_pair(rig, NULL, 7);
	const uint32_t length = 16 * (128U << end->attr.path_mtu);
	const uint64_t start_ns = rig->now_ns;
	uint32_t posted = 0, completed = 0;
	struct lbv_stats stats;
	struct ibv_wc wc;

	while (completed < 1000) {
		for (; posted < 1000 && posted - completed < 16; posted++)
			end_post(end, opcode, posted, 0, length);
		if (rig_step(rig) == 0)
			rig->now_ns += 1000;
		for (; lbv_cq_poll(end->send_cq, 1, &wc) == 1; completed++)
			assert_int_equal(wc.status, IBV_WC_SUCCESS);
		assert_true(rig->now_ns - start_ns < 10 * USUAL_TIMEOUT_NS);
	}
	assert_memory_equal(end->buffer, end->peer->buffer, length);
	*waited_ns = rig->now_ns - start_ns;
	stats = rig_stats(rig);
	rig_destroy(rig);
	return stats;
}

static void
loss_and_reordering_cost_a_stream_no_timeout(void **state __rte_unused)
{
	struct lbv_stats writes, reads;
	uint64_t waited_ns;

	assert_true(stream_through("drop=0.01,seed=3", IBV_WR_RDMA_WRITE, &waited_ns).retransmits >
		    0);
	assert_true(waited_ns < USUAL_TIMEOUT_NS / 10);
	writes = stream_through("reorder=0.05,seed=3", IBV_WR_RDMA_WRITE, &waited_ns);
	reads = stream_through("reorder=0.05,seed=3", IBV_WR_RDMA_READ, &waited_ns);
	assert_true(waited_ns < USUAL_TIMEOUT_NS / 2);
	assert_in_range(reads.tx_packets, 16 * 1000, 2 * writes.tx_packets);
}

int
run_recovery_tests(void)
{
	const struct CMUnitTest tests[] = {
		PEER_TEST(a_lost_tail_is_sent_again_after_round_trips_that_double),
		PEER_TEST(probes_leave_the_time_of_failure_as_it_is),
		PEER_TEST(a_link_that_has_lost_nothing_is_given_time),
		cmocka_unit_test(the_policy_decides_what_a_lost_tail_costs),
		cmocka_unit_test(a_worker_that_is_held_up_loses_nothing),
		cmocka_unit_test(reads_that_wait_for_their_turn_lose_nothing),
		cmocka_unit_test(loss_and_reordering_cost_a_stream_no_timeout),
	};

	return cmocka_run_group_tests_name("recovery", tests, NULL, NULL);
}
