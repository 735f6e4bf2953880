/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Several devices on the switch: its rates, queues, pauses and marks, on the rig's clock. */

#include <rte_eth_ring.h>
#include <rte_malloc.h>

#include <path/wire/connection.h>
#include <sched/worker.h>

#include "flows.h"
#include "groups.h"

#define GIGABIT 1e9
#define LOOPBACK_VARIABLE "LBVERBS_LOOPBACK"
#define WIRE(...) ((struct lbv_wire_config){__VA_ARGS__})

#define assert_between(value, low, high)                                               \
	do {                                                                           \
		const double value_ = (value);                                         \
		if (!(value_ >= (low) && value_ <= (high)))                            \
			fail_msg(#value " is %g, not %g to %g", value_, (double)(low), \
				 (double)(high));                                      \
	} while (0)

/* The payload's share of a link, for 64 KiB writes over IPv4. */
static double
format_allows(uint32_t mtu)
{
	const uint32_t ethernet = 8 + 14 + 4 + 12, roce = 20 + 8 + 12 + 4, reth = 16;
	const uint32_t packets = 65536 / mtu;

	return 65536.0 / (65536 + packets * (ethernet + roce) + reth);
}

static void
take_marks(const char *name, uint64_t value, void *marks)
{
	if (strcmp(name, "switch_ecn_marks") == 0)
		*(uint64_t *)marks = value;
}

static void
check_rate(const char *link, double rate, enum ibv_mtu mtu, enum ibv_wr_opcode opcode)
{
	const double allowed = rate * format_allows(1U << lbv_mtu_shift(mtu));
	struct flows *flows = flows_create(2, RIG_WORKERS, WIRE(.link = link, .mtu = mtu));

	flows->opcode = opcode;
	flows_add(flows, 1, 0);
	flows_run(flows, (uint64_t)(200 * MS * GIGABIT / rate));
	assert_between(flows_rate(flows, NULL), 0.99 * allowed, allowed);
	assert_int_equal(flows_total(flows, switch_drops) + flows_total(flows, retransmits), 0);
	flows_destroy(flows);
}

static void
a_link_carries_what_the_frame_format_allows(void **state __rte_unused)
{
	check_rate("rate=1g", GIGABIT, IBV_MTU_4096, IBV_WR_RDMA_WRITE);
	check_rate("rate=1g,queue=16k", GIGABIT, IBV_MTU_4096, IBV_WR_RDMA_READ);
	check_rate("rate=25g", 25 * GIGABIT, IBV_MTU_1024, IBV_WR_RDMA_WRITE);
	setenv(LOOPBACK_VARIABLE, "net_ring", 1);
	check_rate("rate=1g", GIGABIT, IBV_MTU_4096, IBV_WR_RDMA_WRITE);
	unsetenv(LOOPBACK_VARIABLE);
}

static void
a_devices_qps_share_its_link_whichever_worker_runs_them(void **state __rte_unused)
{
	struct flows *flows = flows_create(5, 2, WIRE(.link = "rate=1g"));

	for (unsigned int to = 1; to <= 4; to++)
		flows_add(flows, 0, to);
	assert_int_not_equal(flows->flows[0].end->qp->worker, flows->flows[1].end->qp->worker);
	flows_run(flows, 100 * MS);
	assert_between(flows_rate(flows, NULL), 0.95 * GIGABIT, GIGABIT);
	assert_between(flows_fairness(flows), 0.99, 1);
	flows_destroy(flows);
}

static void
pause_loses_nothing_and_fills_the_link(void **state __rte_unused)
{
	struct flows *flows = flows_incast(INCAST_SENDERS, INCAST_PFC);

	flows_run(flows, 500 * MS);
	assert_int_equal(flows_total(flows, switch_drops) + flows_total(flows, retransmits), 0);
	assert_between(flows_rate(flows, NULL), 0.9 * GIGABIT, GIGABIT);
	assert_between(flows_fairness(flows), 0.99, 1);
	assert_int_equal(flows_stats(flows, 0).switch_pauses, 0);
	for (unsigned int sender = 1; sender <= INCAST_SENDERS; sender++)
		assert_int_not_equal(flows_stats(flows, sender).switch_pauses, 0);
	flows_destroy(flows);
}

static void
dcqcn_avoids_most_drops_and_shares_the_link(void **state __rte_unused)
{
	struct flows *flows = flows_incast(INCAST_SENDERS, INCAST_PLAIN);
	uint64_t plain_drops;

	flows_run(flows, 2000 * MS);
	plain_drops = flows_stats(flows, 0).switch_drops;
	assert_int_not_equal(plain_drops, 0);
	/* Senders that took the queue's delay for loss would get half of the least. */
	assert_between(flows_rate(flows, NULL), 0.35 * GIGABIT, 0.9 * GIGABIT);
	assert_int_equal(flows_total(flows, switch_drops), plain_drops);
	assert_int_equal(flows_total(flows, switch_pauses), 0);
	assert_int_equal(flows_total(flows, np_ecn_marked_roce_packets), 0);
	flows_destroy(flows);

	flows = flows_incast(INCAST_SENDERS, INCAST_DCQCN);
	flows_run(flows, 1000 * MS);
	assert_between(flows_rate(flows, NULL), 0.8 * GIGABIT, GIGABIT);
	flows_run(flows, 1000 * MS);
	assert_between(flows_rate(flows, NULL), 0.9 * GIGABIT, GIGABIT);
	assert_between(flows_fairness(flows), 0.95, 1);
	assert_in_range(flows_total(flows, switch_drops), 0, plain_drops / 10);
	assert_in_range(flows_stats(flows, 0).np_cnp_sent, 1,
			flows_stats(flows, 0).np_ecn_marked_roce_packets);
	for (unsigned int sender = 1; sender <= INCAST_SENDERS; sender++)
		assert_int_not_equal(flows_stats(flows, sender).rp_cnp_handled, 0);
	flows_destroy(flows);
}

static void
dcqcn_slows_read_data_and_works_over_ipv6(void **state __rte_unused)
{
	struct flows *flows = flows_create(3, RIG_WORKERS, INCAST_DCQCN);
	uint64_t drops;

	flows->opcode = IBV_WR_RDMA_READ;
	flows->gid_index = 1;
	flows_add(flows, 1, 0);
	flows_add(flows, 2, 0);
	flows_run(flows, 100 * MS);
	drops = flows_total(flows, switch_drops);
	flows_run(flows, 900 * MS);
	assert_int_equal(flows_total(flows, switch_drops), drops);
	assert_between(flows_rate(flows, NULL), 0.8 * GIGABIT, GIGABIT);
	assert_int_not_equal(flows_stats(flows, 1).rp_cnp_handled, 0);
	assert_int_equal(flows_stats(flows, 0).rp_cnp_handled, 0);
	flows_destroy(flows);
}

static void
an_incast_repeats_exactly(void **state __rte_unused)
{
	struct lbv_stats stats[2][1 + INCAST_SENDERS];

	for (int run = 0; run < 2; run++) {
		struct flows *flows = flows_incast(INCAST_SENDERS, INCAST_DCQCN);

		flows_run(flows, 200 * MS);
		for (unsigned int device = 0; device <= INCAST_SENDERS; device++)
			stats[run][device] = flows_stats(flows, device);
		flows_destroy(flows);
	}
	assert_int_not_equal(stats[0][0].np_cnp_sent, 0);
	assert_memory_equal(stats[0], stats[1], sizeof(stats[0]));
}

/* Small messages follow each other as repeats, which the receiver does not parse in full. */
static void
without_dcqcn_each_mark_is_counted_and_none_answered(void **state __rte_unused)
{
	struct flows *flows = flows_create(3, 1, WIRE(.link = "rate=1g,ecn=1k,ecn_max=2k"));
	uint64_t marks = 0;

	flows->length = 64;
	flows->depth = 128;
	flows_add(flows, 1, 0);
	flows_add(flows, 2, 0);
	flows_run(flows, 5 * MS);
	for (int i = 0; i < 100; i++)
		rig_advance(flows->rig, MS / 10);
	lbv_wire_visit_switch_counters(flows->rig->device, take_marks, &marks);
	assert_in_range(marks, flows_total(flows, messages) * 9 / 10, flows_total(flows, messages));
	assert_int_equal(flows_total(flows, np_ecn_marked_roce_packets), marks);
	assert_int_equal(flows_total(flows, np_cnp_sent) + flows_total(flows, rx_malformed), 0);
	flows_destroy(flows);
}

/* Two senders have at most 2 x 4 x 16 frames of 4,178 bytes or so under way: 522 KiB. */
static void
a_queue_drops_only_what_does_not_fit(void **state __rte_unused)
{
	static const char *const links[] = {"rate=1g,queue=530k", "rate=1g,queue=256k"};

	for (int small = 0; small <= 1; small++) {
		struct flows *flows = flows_create(3, 1, WIRE(.link = links[small]));

		flows->depth = 4;
		flows_add(flows, 1, 0);
		flows_add(flows, 2, 0);
		flows_run(flows, 50 * MS);
		assert_int_equal(flows_total(flows, switch_drops) != 0, small);
		flows_destroy(flows);
	}
}

static void
a_pause_holds_up_all_of_its_link_and_no_other(void **state __rte_unused)
{
	struct flows *flows = flows_create(8, RIG_WORKERS, INCAST_PFC);
	struct flow *victim, *apart;

	for (unsigned int from = 1; from <= INCAST_SENDERS; from++)
		flows_add(flows, from, 0);
	victim = flows_add(flows, 1, 5);
	apart = flows_add(flows, 6, 7);
	flows_run(flows, 200 * MS);
	assert_between(flows_rate(flows, victim), 0.1 * GIGABIT, 0.4 * GIGABIT);
	assert_between(flows_rate(flows, apart), 0.97 * GIGABIT, GIGABIT);
	flows_destroy(flows);
}

static void
a_link_that_is_down_hurts_no_other(void **state __rte_unused)
{
	struct flows *flows = flows_create(4, RIG_WORKERS, INCAST_PFC);
	struct flow *to = flows_add(flows, 0, 1), *from = flows_add(flows, 1, 3);
	struct flow *other = flows_add(flows, 2, 3);
	struct lbv_device *cut = lbv_device_at(flows->rig->device, 1);

	flows_run(flows, 20 * MS);
	lbv_port_set_up(cut, false);
	flows_run(flows, 10 * MS);
	flows_run(flows, 200 * MS);
	assert_int_equal(to->bytes + from->bytes, 0);
	assert_between(flows_rate(flows, other), 0.97 * GIGABIT, GIGABIT);
	assert_int_equal(flows_stats(flows, 2).retransmits, 0);
	lbv_port_set_up(cut, true);
	flows_run(flows, 200 * MS);
	assert_true(to->bytes != 0 && from->bytes != 0);
	flows_destroy(flows);
}

static size_t
eal_bytes_in_use(void)
{
	struct rte_malloc_socket_stats heap;
	size_t bytes = 0;

	for (unsigned int i = 0; i < rte_socket_count(); i++)
		if (rte_malloc_get_socket_stats(rte_socket_id_by_idx(i), &heap) == 0)
			bytes += heap.heap_allocsz_bytes;
	return bytes;
}

static size_t
eal_bytes_of_wire(unsigned int devices)
{
	struct rig *rig = rig_create(&(struct lbv_device_config){.devices = devices});
	size_t bytes = eal_bytes_in_use();

	assert_ok(lbv_wire_attach(rig->device, &INCAST_DCQCN));
	bytes = eal_bytes_in_use() - bytes;
	rig_destroy(rig);
	return bytes;
}

static void
sixty_four_devices_need_hardly_more_frames_than_one(void **state __rte_unused)
{
	struct flows *flows = flows_create(LBV_MAX_DEVICES, RIG_WORKERS, INCAST_PFC);

	flows->depth = 2;
	for (unsigned int from = 0; from < LBV_MAX_DEVICES; from++)
		flows_add(flows, from, (from + 1) % LBV_MAX_DEVICES);
	flows_run(flows, 2 * MS);
	flows_run(flows, 15 * MS);
	assert_between(flows_rate(flows, NULL), 0.9 * LBV_MAX_DEVICES * GIGABIT,
		       LBV_MAX_DEVICES * GIGABIT);
	flows_destroy(flows);
	assert_in_range(eal_bytes_of_wire(LBV_MAX_DEVICES) - eal_bytes_of_wire(1), 0, 128 * 1024);
}

static void
devices_take_turns_at_scarce_descriptors(void **state __rte_unused)
{
	struct flows *flows = flows_create(4, 1, WIRE(.tx_descriptors = 4));
	uint64_t least = UINT64_MAX, most = 0;

	for (unsigned int from = 0; from < 4; from++)
		end_post(flows_add(flows, from, 0)->end, IBV_WR_RDMA_WRITE, 1, 0, 1 << 20);
	for (int step = 0; step < 100; step++)
		rig_step(flows->rig);
	for (unsigned int from = 1; from < 4; from++) {
		least = RTE_MIN(least, flows_stats(flows, from).tx_packets);
		most = RTE_MAX(most, flows_stats(flows, from).tx_packets);
	}
	assert_in_range(least, 90, most);
	assert_in_range(most, least, 110);
	for (unsigned int from = 0; from < 4; from++)
		expect_send(flows->flows[from].end, 1, IBV_WC_SUCCESS);
	flows_destroy(flows);
}

static void
net_ring_passes_frames_on_between_workers_and_devices(void **state __rte_unused)
{
	const unsigned int workers = RTE_PMD_RING_MAX_RX_RINGS + 1;
	struct flows *flows;

	setenv(LOOPBACK_VARIABLE, "net_ring", 1);
	flows = flows_create(3, workers,
			     WIRE(.link = "rate=10g,pfc=on", .faults = "drop=0.01,dup=0.01",
				  .tx_descriptors = 16));
	unsetenv(LOOPBACK_VARIABLE);
	flows->depth = 2;
	for (unsigned int i = 0; i < workers; i++)
		flows_add(flows, 1 + i % 2, 0);
	flows_run(flows, 5 * MS);
	assert_int_not_equal(flows_total(flows, retransmits), 0);
	assert_int_equal(flows_total(flows, rx_misaddressed), 0);
	flows_destroy(flows);
}

static void
a_parked_qp_has_a_timer_for_its_next_frame(void **state __rte_unused)
{
	struct flows *flows = flows_create(2, 1, WIRE(.cc = LBV_CC_DCQCN));
	const struct lbv_worker *worker = flows->rig->device->engine->workers;
	struct end *end = flows_add(flows, 1, 0)->end;
	struct lbv_dcqcn *flow = &end->qp->wire->flow;
	uint64_t since_ns = 0;

	lbv_dcqcn_take_cnp(flow, &flows->rig->device->wire->congestion.dcqcn, flows->rig->now_ns);
	end_post(end, IBV_WR_RDMA_WRITE, 1, 0, 8192);
	for (rig_settle(flows->rig); worker->ready.count != 0; rig_step(flows->rig))
		keep_waiting(&since_ns);
	assert_int_equal(flows_stats(flows, 1).tx_packets, 1);
	/* A write's first frame, at half of 40 Gb/s. */
	assert_in_range(flow->next_ns - flows->rig->now_ns, 4194 * 8 / 20, 4194 * 8 / 20 + 1);
	flows->rig->now_ns = flow->next_ns - 1;
	expect_nothing(end);
	flows->rig->now_ns++;
	expect_send(end, 1, IBV_WC_SUCCESS);
	flows_destroy(flows);
}

int
run_network_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_link_carries_what_the_frame_format_allows),
		cmocka_unit_test(a_devices_qps_share_its_link_whichever_worker_runs_them),
		cmocka_unit_test(pause_loses_nothing_and_fills_the_link),
		cmocka_unit_test(dcqcn_avoids_most_drops_and_shares_the_link),
		cmocka_unit_test(dcqcn_slows_read_data_and_works_over_ipv6),
		cmocka_unit_test(an_incast_repeats_exactly),
		cmocka_unit_test(without_dcqcn_each_mark_is_counted_and_none_answered),
		cmocka_unit_test(a_queue_drops_only_what_does_not_fit),
		cmocka_unit_test(a_pause_holds_up_all_of_its_link_and_no_other),
		cmocka_unit_test(a_link_that_is_down_hurts_no_other),
		cmocka_unit_test(sixty_four_devices_need_hardly_more_frames_than_one),
		cmocka_unit_test(devices_take_turns_at_scarce_descriptors),
		cmocka_unit_test(net_ring_passes_frames_on_between_workers_and_devices),
		cmocka_unit_test(a_parked_qp_has_a_timer_for_its_next_frame),
	};

	return cmocka_run_group_tests_name("network", tests, NULL, NULL);
}
