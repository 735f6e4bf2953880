/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* What net_loopback_roce adds to the switch: ethdev's control calls, and its own. */

#include <errno.h>

#include <rte_dev.h>

#include <loopback_roce/faults.h>

#include "port.h"

static bool
link_is_up(void)
{
	struct rte_eth_link link;

	assert_int_equal(rte_eth_link_get_nowait(port_id, &link), 0);
	return link.link_status == RTE_ETH_LINK_UP;
}

static void
jumbo_frames_need_the_mtu(void **state __rte_unused)
{
	struct rte_mbuf *frames[3];

	port_open("", 1);
	frames[0] = port_frame(0, 0, 1024);
	frames[1] = port_frame(0, 1, 4096);
	frames[2] = port_frame(0, 2, 1024);
	assert_int_equal(rte_eth_tx_burst(port_id, 0, frames, 3), 3);
	assert_int_equal(port_receive(0), 0);
	assert_int_equal(port_receive(0), 2);
	assert_int_equal(port_xstat("tx_oversize_drops"), 1);
	assert_int_equal(port_stats().oerrors, 1);

	assert_int_equal(rte_eth_dev_set_mtu(port_id, 9601), -EINVAL);
	assert_int_equal(rte_eth_dev_set_mtu(port_id, 9600), 0);
	port_send(0, port_frame(0, 3, 4096));
	port_send(0, port_split(port_frame(0, 4, 4096), 2048));
	assert_int_equal(port_receive(0), 3);
	assert_int_equal(port_receive(0), 4);
	assert_int_equal(port_xstat("rx_rc_send_only_packets"), 4);
}

static void
a_link_that_is_down_loses_frames(void **state __rte_unused)
{
	port_open("", 1);
	assert_true(link_is_up());
	assert_int_equal(rte_eth_dev_set_link_down(port_id), 0);
	assert_false(link_is_up());
	port_send(0, port_frame(0, 1, 8));
	assert_null(port_poll(0));
	assert_int_equal(port_xstat("tx_link_down_drops"), 1);

	assert_int_equal(rte_eth_dev_set_link_up(port_id), 0);
	assert_true(link_is_up());
	port_send(0, port_frame(0, 2, 8));
	assert_int_equal(port_receive(0), 2);
}

static void
stopping_frees_frames_under_way(void **state __rte_unused)
{
	port_open("", 2);
	port_send(1, port_frame(1, 1, 8));
	assert_int_equal(rte_eth_dev_stop(port_id), 0);
	assert_false(link_is_up());
	assert_int_equal(rte_mempool_in_use_count(port_pool), 0);

	assert_int_equal(rte_eth_dev_start(port_id), 0);
	port_send(1, port_frame(1, 2, 8));
	assert_int_equal(port_receive(1), 2);
	assert_int_equal(rte_eth_dev_stop(port_id), 0);
	assert_int_equal(rte_eth_dev_close(port_id), 0);
}

static void
starting_needs_every_queue(void **state __rte_unused)
{
	const struct rte_eth_conf conf = {0};

	port_open("", 1);
	assert_int_equal(rte_eth_dev_stop(port_id), 0);
	assert_int_equal(rte_eth_dev_configure(port_id, 2, 1, &conf), 0);
	assert_int_equal(rte_eth_dev_start(port_id), -EINVAL);
	assert_int_equal(port_stats().ipackets, 0);

	assert_int_equal(rte_eth_rx_queue_setup(port_id, 1, 0, 0, NULL, port_pool), 0);
	assert_int_equal(rte_eth_dev_start(port_id), 0);
	port_send(0, port_frame(1, 7, 8));
	assert_int_equal(port_receive(1), 7);
}

static void
ethdev_has_the_counters(void **state __rte_unused)
{
	struct rte_mbuf *frame;
	uint32_t length;

	port_open("", 3);
	frame = port_frame(1, 7, 8);
	length = frame->pkt_len;
	port_send(2, frame);
	assert_int_equal(port_receive(1), 7);
	assert_int_equal(port_xstat("rx_q1_packets"), 1);
	assert_int_equal(port_xstat("rx_q1_bytes"), length);
	assert_int_equal(port_xstat("tx_q2_packets"), 1);
	assert_int_equal(port_xstat("tx_q2_bytes"), length);
	assert_int_equal(port_xstat("rx_q2_packets"), 0);

	assert_int_equal(rte_eth_xstats_reset(port_id), 0);
	assert_int_equal(port_xstat("rx_rc_send_only_packets"), 0);
	assert_int_equal(port_stats().opackets, 0);
}

static void
the_exported_calls_change_faults(void **state __rte_unused)
{
	const struct lbv_loopback_faults all = {0.5, 0.25, 1, 0.125, 50, 9};
	struct lbv_loopback_faults faults;

	port_open("drop=0.5,dup=0.25,reorder=1,corrupt=0.125,delay_us=50,seed=9", 1);
	assert_int_equal(lbv_loopback_get_faults(port_id, &faults), 0);
	assert_memory_equal(&faults, &all, sizeof(all));
	assert_int_equal(lbv_loopback_parse_faults("drop=2", &faults, NULL, 0), -EINVAL);
	assert_memory_equal(&faults, &all, sizeof(all));

	assert_int_equal(lbv_loopback_parse_faults("drop=1", &faults, NULL, 0), 0);
	assert_int_equal(lbv_loopback_set_faults(port_id, &faults), 0);
	port_send(0, port_frame(0, 1, 8));
	assert_null(port_poll(0));
	assert_int_equal(port_xstat("fault_drops"), 1);

	assert_int_equal(lbv_loopback_get_faults(port_id + 1, &faults), -ENODEV);
	assert_int_equal(lbv_loopback_set_faults(port_id + 1, &faults), -ENODEV);
	faults.corrupt = 2;
	assert_int_equal(lbv_loopback_set_faults(port_id, &faults), -EINVAL);
}

static void
bad_devargs_make_no_port(void **state __rte_unused)
{
	assert_true(rte_eal_hotplug_add("vdev", PORT_DEVICE, "check_icrc=maybe") < 0);
	assert_int_equal(rte_eth_dev_count_total(), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		port_test(jumbo_frames_need_the_mtu),
		port_test(a_link_that_is_down_loses_frames),
		port_test(stopping_frees_frames_under_way),
		port_test(starting_needs_every_queue),
		port_test(ethdev_has_the_counters),
		port_test(the_exported_calls_change_faults),
		cmocka_unit_test(bad_devargs_make_no_port),
	};

	return cmocka_run_group_tests_name("driver", tests, port_start_eal, port_stop_eal);
}
