/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* What net_loopback_roce adds to the switch: ethdev's control calls, and its own. */

#include <errno.h>

#include <rte_dev.h>

#include <loopback_roce/faults.h>

#include "rig.h"

static bool
link_is_up(void)
{
	struct rte_eth_link link;

	assert_int_equal(rte_eth_link_get_nowait(rig_port, &link), 0);
	return link.link_status == RTE_ETH_LINK_UP;
}

static void
jumbo_frames_need_the_mtu(void **state __rte_unused)
{
	struct rte_mbuf *frames[3];

	rig_open("", 1);
	frames[0] = rig_frame(0, 0, 1024);
	frames[1] = rig_frame(0, 1, 4096);
	frames[2] = rig_frame(0, 2, 1024);
	assert_int_equal(rte_eth_tx_burst(rig_port, 0, frames, 3), 3);
	assert_int_equal(rig_receive(0), 0);
	assert_int_equal(rig_receive(0), 2);
	assert_int_equal(rig_xstat("tx_oversize_drops"), 1);
	assert_int_equal(rig_stats().oerrors, 1);

	assert_int_equal(rte_eth_dev_set_mtu(rig_port, 9601), -EINVAL);
	assert_int_equal(rte_eth_dev_set_mtu(rig_port, 9600), 0);
	rig_send(0, rig_frame(0, 3, 4096));
	rig_send(0, rig_split(rig_frame(0, 4, 4096), 2048));
	assert_int_equal(rig_receive(0), 3);
	assert_int_equal(rig_receive(0), 4);
	assert_int_equal(rig_xstat("rx_rc_send_only_packets"), 4);
}

static void
a_link_that_is_down_loses_frames(void **state __rte_unused)
{
	rig_open("", 1);
	assert_true(link_is_up());
	assert_int_equal(rte_eth_dev_set_link_down(rig_port), 0);
	assert_false(link_is_up());
	rig_send(0, rig_frame(0, 1, 8));
	assert_null(rig_poll(0));
	assert_int_equal(rig_xstat("tx_link_down_drops"), 1);

	assert_int_equal(rte_eth_dev_set_link_up(rig_port), 0);
	assert_true(link_is_up());
	rig_send(0, rig_frame(0, 2, 8));
	assert_int_equal(rig_receive(0), 2);
}

static void
stopping_frees_frames_under_way(void **state __rte_unused)
{
	rig_open("", 2);
	rig_send(1, rig_frame(1, 1, 8));
	assert_int_equal(rte_eth_dev_stop(rig_port), 0);
	assert_false(link_is_up());
	assert_int_equal(rte_mempool_in_use_count(rig_pool), 0);

	assert_int_equal(rte_eth_dev_start(rig_port), 0);
	rig_send(1, rig_frame(1, 2, 8));
	assert_int_equal(rig_receive(1), 2);
	assert_int_equal(rte_eth_dev_stop(rig_port), 0);
	assert_int_equal(rte_eth_dev_close(rig_port), 0);
}

static void
starting_needs_every_queue(void **state __rte_unused)
{
	const struct rte_eth_conf conf = {0};

	rig_open("", 1);
	assert_int_equal(rte_eth_dev_stop(rig_port), 0);
	assert_int_equal(rte_eth_dev_configure(rig_port, 2, 1, &conf), 0);
	assert_int_equal(rte_eth_dev_start(rig_port), -EINVAL);
	assert_int_equal(rig_stats().ipackets, 0);

	assert_int_equal(rte_eth_rx_queue_setup(rig_port, 1, 0, 0, NULL, rig_pool), 0);
	assert_int_equal(rte_eth_dev_start(rig_port), 0);
	rig_send(0, rig_frame(1, 7, 8));
	assert_int_equal(rig_receive(1), 7);
}

static void
ethdev_has_the_counters(void **state __rte_unused)
{
	struct rte_mbuf *frame;
	uint32_t length;

	rig_open("", 3);
	frame = rig_frame(1, 7, 8);
	length = frame->pkt_len;
	rig_send(2, frame);
	assert_int_equal(rig_receive(1), 7);
	assert_int_equal(rig_xstat("rx_q1_packets"), 1);
	assert_int_equal(rig_xstat("rx_q1_bytes"), length);
	assert_int_equal(rig_xstat("tx_q2_packets"), 1);
	assert_int_equal(rig_xstat("tx_q2_bytes"), length);
	assert_int_equal(rig_xstat("rx_q2_packets"), 0);

	assert_int_equal(rte_eth_xstats_reset(rig_port), 0);
	assert_int_equal(rig_xstat("rx_rc_send_only_packets"), 0);
	assert_int_equal(rig_stats().opackets, 0);
}

static void
the_exported_calls_change_faults(void **state __rte_unused)
{
	const struct lbv_loopback_faults all = {0.5, 0.25, 1, 0.125, 50, 9};
	struct lbv_loopback_faults faults;

	rig_open("drop=0.5,dup=0.25,reorder=1,corrupt=0.125,delay_us=50,seed=9", 1);
	assert_int_equal(lbv_loopback_get_faults(rig_port, &faults), 0);
	assert_memory_equal(&faults, &all, sizeof(all));
	assert_int_equal(lbv_loopback_parse_faults("drop=2", &faults, NULL, 0), -EINVAL);
	assert_memory_equal(&faults, &all, sizeof(all));

	assert_int_equal(lbv_loopback_parse_faults("drop=1", &faults, NULL, 0), 0);
	assert_int_equal(lbv_loopback_set_faults(rig_port, &faults), 0);
	rig_send(0, rig_frame(0, 1, 8));
	assert_null(rig_poll(0));
	assert_int_equal(rig_xstat("fault_drops"), 1);

	assert_int_equal(lbv_loopback_get_faults(rig_port + 1, &faults), -ENODEV);
	assert_int_equal(lbv_loopback_set_faults(rig_port + 1, &faults), -ENODEV);
	faults.corrupt = 2;
	assert_int_equal(lbv_loopback_set_faults(rig_port, &faults), -EINVAL);
}

static void
bad_devargs_make_no_port(void **state __rte_unused)
{
	assert_true(rte_eal_hotplug_add("vdev", RIG_DEVICE, "check_icrc=yes") < 0);
	assert_int_equal(rte_eth_dev_count_total(), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(jumbo_frames_need_the_mtu),
		rig_test(a_link_that_is_down_loses_frames),
		rig_test(stopping_frees_frames_under_way),
		rig_test(starting_needs_every_queue),
		rig_test(ethdev_has_the_counters),
		rig_test(the_exported_calls_change_faults),
		cmocka_unit_test(bad_devargs_make_no_port),
	};

	return cmocka_run_group_tests_name("driver", tests, rig_start_eal, rig_stop_eal);
}
