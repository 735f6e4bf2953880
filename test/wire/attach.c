/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Attaching ports, and the wait for transmit descriptors. */

#include <stdlib.h>

#include <rte_bus_vdev.h>
#include <rte_ethdev.h>

#include <path/wire/state.h>

#include "groups.h"
#include "peer.h"

#define NULL_PORT "net_null_wire"
#define LOOPBACK_VARIABLE "LBVERBS_LOOPBACK"

#define ATTACH(rig, ...) lbv_wire_attach((rig)->device, &(struct lbv_wire_config){__VA_ARGS__})

static void
a_refusal_says_why_and_leaves_no_port(void **state __rte_unused)
{
	const uint16_t ports = rte_eth_dev_count_avail();
	struct rig *rig = rig_create(NULL);
	struct lbv_wire_info info;

	assert_int_equal(rte_vdev_init(NULL_PORT, ""), 0);
	assert_refused(ATTACH(rig, .port = "eth9"), ENODEV, NULL_PORT);
	assert_refused(ATTACH(rig, .port = NULL_PORT), EINVAL, "--ip");
	assert_int_equal(rte_vdev_uninit(NULL_PORT), 0);
	assert_refused(ATTACH(rig, .prefix_length = 33), EINVAL, "33 bits");
	assert_refused(ATTACH(rig, .gateway.raw = {0xfd}), EINVAL, "IP version");
	assert_refused(ATTACH(rig, .mtu = 6), EINVAL, "MTU");
	assert_refused(ATTACH(rig, .tx_descriptors = UINT32_MAX), EINVAL, "too many");
	assert_refused(ATTACH(rig, .pcap = "/dev/null/x"), ENOTDIR, "/dev/null/x");
	assert_refused(ATTACH(rig, .pcap = "/dev/full"), ENOSPC, "/dev/full");
	assert_refused(ATTACH(rig, .faults = "drop=2"), EINVAL, "probability");
	setenv(LOOPBACK_VARIABLE, "net_null", 1);
	assert_refused(lbv_wire_attach(rig->device, NULL), EINVAL, LOOPBACK_VARIABLE);
	setenv(LOOPBACK_VARIABLE, "net_ring", 1);
	assert_refused(ATTACH(rig, .pcap = "/dev/full"), ENOSPC, "/dev/full");
	unsetenv(LOOPBACK_VARIABLE);
	lbv_wire_get_info(rig->device, &info);
	assert_int_equal(info.loopback_port, LBV_WIRE_NO_PORT);
	assert_refused(lbv_wire_set_faults(rig->device, "drop=0.5"), EOPNOTSUPP, "faults need");
	assert_ok(lbv_wire_attach(rig->device, NULL));
	assert_refused(lbv_wire_attach(rig->device, NULL), EBUSY, "already");
	rig_destroy(rig);
	assert_int_equal(rte_eth_dev_count_avail(), ports);
}

static void
local_peers_need_no_external_port(void **state __rte_unused)
{
	for (int wire_only = 0; wire_only <= 1; wire_only++) {
		struct rig *rig = rig_create(&(struct lbv_device_config){.gid = host_gid(1)});
		struct end *a, *b;

		assert_int_equal(rte_vdev_init(NULL_PORT, "no-rx=1"), 0);
		assert_ok(ATTACH(rig, .port = NULL_PORT, .wire_only = wire_only));
		a = end_open(rig, NULL);
		b = end_open(rig, NULL);
		end_connect(a, b);
		end_post(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
		expect_send(a, 1, IBV_WC_SUCCESS);
		assert_int_equal(rig_stats(rig).rx_packets, 2 * wire_only);
		rig_destroy(rig);
		assert_int_equal(rte_vdev_uninit(NULL_PORT), 0);
	}
}

static void
a_waiter_may_be_destroyed(void **state __rte_unused)
{
	struct rig *rig = rig_create(&(struct lbv_device_config){.workers = 1});
	struct end *senders[3];

	assert_ok(ATTACH(rig, .tx_descriptors = 1));
	for (size_t i = 0; i < RTE_DIM(senders); i++) {
		senders[i] = end_open(rig, NULL);
		end_connect(senders[i], end_open(rig, NULL));
		end_post(senders[i], IBV_WR_RDMA_WRITE, i, 0, 4096);
	}
	rig_step(rig);
	assert_int_equal(rig_stats(rig).tx_waits, RTE_DIM(senders));
	end_close(senders[1]);
	expect_send(senders[0], 0, IBV_WC_SUCCESS);
	expect_send(senders[2], 2, IBV_WC_SUCCESS);
	assert_memory_equal(senders[2]->buffer, senders[2]->peer->buffer, 4096);
	assert_int_equal(rig_stats(rig).retransmits, 0);
	rig_destroy(rig);
}

static struct rig *
rig_on_net_ring(unsigned int workers, const char *faults)
{
	struct rig *rig = rig_create(&(struct lbv_device_config){.workers = workers});
	struct rte_eth_dev_info port;
	struct lbv_wire_info wire;

	setenv(LOOPBACK_VARIABLE, "net_ring", 1);
	assert_ok(ATTACH(rig, .faults = faults, .tx_descriptors = 16));
	unsetenv(LOOPBACK_VARIABLE);
	lbv_wire_get_info(rig->device, &wire);
	assert_ok(rte_eth_dev_info_get(wire.loopback_port, &port));
	assert_string_equal(port.driver_name, "net_ring");
	return rig;
}

static bool
a_worker_stays_awake(struct rig *rig)
{
	for (unsigned int id = 0; id < rig->device->config.workers; id++)
		if (lbv_wire_longest_sleep_ns(rig->device->workers[id].wire) != UINT64_MAX)
			return true;
	return false;
}

/* Destroying the device must then free the frame before its pool. */
static void
a_frame_that_net_ring_delays_keeps_a_worker_awake(void **state __rte_unused)
{
	struct rig *rig = rig_on_net_ring(2, "delay_us=10000000");
	struct end *sender = end_open(rig, NULL);

	end_connect(sender, end_open(rig, NULL));
	assert_false(a_worker_stays_awake(rig));
	end_post(sender, IBV_WR_RDMA_WRITE, 1, 0, 8);
	rig_settle(rig);
	assert_int_equal(rig_stats(rig).tx_packets, 1);
	assert_int_equal(rig_stats(rig).rx_packets, 0);
	assert_true(a_worker_stays_awake(rig));
	rig_destroy(rig);
}

static void
net_ring_serves_more_workers_than_it_has_queues(void **state __rte_unused)
{
	const unsigned int workers = RTE_PMD_RING_MAX_RX_RINGS + 1;
	struct rig *rig = rig_on_net_ring(workers, "dup=0.5");

	for (unsigned int i = 0; i < workers; i++) {
		struct end *sender = end_open(rig, NULL);

		end_connect(sender, end_open(rig, NULL));
		end_post(sender, IBV_WR_RDMA_WRITE, i, 0, 4096);
		expect_send(sender, i, IBV_WC_SUCCESS);
		assert_memory_equal(sender->buffer, sender->peer->buffer, 4096);
	}
	assert_true(rig_stats(rig).rx_packets > rig_stats(rig).tx_packets);
	assert_true(a_worker_stays_awake(rig));
	rig_destroy(rig);
}

int
run_attach_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_refusal_says_why_and_leaves_no_port),
		cmocka_unit_test(local_peers_need_no_external_port),
		cmocka_unit_test(a_waiter_may_be_destroyed),
		cmocka_unit_test(a_frame_that_net_ring_delays_keeps_a_worker_awake),
		cmocka_unit_test(net_ring_serves_more_workers_than_it_has_queues),
	};

	return cmocka_run_group_tests_name("attach", tests, NULL, NULL);
}
