/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The device on ports that behave as DPDK's drivers do. The figures are from DPDK 22.11. */

#include <poll.h>
#include <unistd.h>

#include <path/wire/state.h>

#include "../wire/peer.h"
#include "groups.h"
#include "test_port.h"

#define JUMBO_FRAME 9728
#define STREAM_PACKETS 4096

static const struct behaviour ixgbe = {"net_ixgbe", JUMBO_FRAME, 256, .rx_rings = 1};
static const struct behaviour tap = {"net_tap", RTE_ETHER_MAX_VLAN_FRAME_LEN, .rx_rings = 1};
static const struct behaviour vmxnet3 = {"net_vmxnet3", 9018, .least_tx_ring = 512,
					 .only_power_of_two_queues = true, .rx_rings = 2};
static const struct behaviour af_xdp = {"net_af_xdp", 3520, 2048, .umem_fill = 2048};

static struct test_port *port;

static struct rig *
start(const struct behaviour *behaviour, unsigned int workers, enum ibv_mtu mtu)
{
	const struct lbv_link_address peer = {host_mac(PEER_HOST)};
	const union ibv_gid gid = host_gid(PEER_HOST);
	struct rig *rig;

	port = test_port_create(behaviour);
	rig = rig_create(
		&(struct lbv_device_config){.workers = workers, .gid = host_gid(DEVICE_HOST)});
	assert_ok(lbv_wire_attach(rig->device,
				  &(struct lbv_wire_config){.port = TEST_PORT, .mtu = mtu}));
	lbv_neighbours_learn(&rig->device->wire->neighbours, &gid, &peer, rig->now_ns, true);
	return rig;
}

static void
finish(struct rig *rig)
{
	rig_destroy(rig);
	test_port_close();
}

static struct ibv_port_attr
query(struct rig *rig)
{
	struct ibv_port_attr attr;

	assert_ok(lbv_query_port(rig->device, LBV_PORT, &attr));
	return attr;
}

/* An unreliable write completes once all its frames are built. */
static void
stream(struct rig *rig)
{
	const uint32_t length = STREAM_PACKETS * PEER_MTU;
	struct end *end = end_open(rig, &(struct end_options){.type = IBV_QPT_UC, .size = length});

	end->peer = end;
	end->attr.dest_qp_num = PEER_QPN;
	end->attr.path_mtu = IBV_MTU_256;
	end->attr.ah_attr.grh.dgid = host_gid(PEER_HOST);
	end_move(end, IBV_QPS_RTS);
	end_post(end, IBV_WR_RDMA_WRITE, 1, 0, length);
	expect_send(end, 1, IBV_WC_SUCCESS);
	rig_settle(rig);
	assert_int_equal(rig_stats(rig).tx_packets, STREAM_PACKETS);
}

static void
vmxnet3_starts_with_three_workers_and_keeps_sending(void **state __rte_unused)
{
	struct rig *rig = start(&vmxnet3, 3, 0);

	assert_int_equal(port->nb_queues, 2);
	stream(rig);
	finish(rig);
}

static void
af_xdp_starts_with_its_largest_mtu(void **state __rte_unused)
{
	struct rig *rig = start(&af_xdp, 1, IBV_MTU_2048);

	assert_true(port->rx_room >= lbv_link_ip_packet_for(IBV_MTU_2048) + RTE_ETHER_HDR_LEN);
	stream(rig);
	finish(rig);
}

static void
a_port_that_keeps_more_than_its_ring_is_asked_to_clean_up(void **state __rte_unused)
{
	struct behaviour hoarder = ixgbe;
	struct rig *rig;

	hoarder.tx_kept = 2048;
	hoarder.has_tx_cleanup = true;
	rig = start(&hoarder, 1, 0);
	stream(rig);
	assert_true(port->cleanups > 0);
	finish(rig);
}

static void
a_nic_is_on_a_network_of_1500_bytes_unless_told(void **state __rte_unused)
{
	struct rig *rig = start(&ixgbe, 2, 0);

	assert_int_equal(query(rig).active_mtu, IBV_MTU_1024);
	assert_int_equal(port->configured_mtu, RTE_ETHER_MTU);
	assert_int_equal(port->set_mtu, 0);
	assert_int_equal(port->nb_queues, 2);
	finish(rig);

	rig = start(&ixgbe, 2, IBV_MTU_4096);
	assert_int_equal(query(rig).active_mtu, IBV_MTU_4096);
	assert_int_equal(port->configured_mtu, 4192);
	assert_int_equal(port->set_mtu, 4192);
	/* ixgbe takes whole KiB of a buffer, and wants room for two tags. */
	assert_true(RTE_ALIGN_FLOOR(port->rx_room, 1024) >= 4192 + 26);
	finish(rig);
}

static void
an_mtu_that_the_port_refuses_is_lowered_aloud(void **state __rte_unused)
{
	struct behaviour virtual_function = ixgbe;

	virtual_function.refuses_jumbo_frames = true;
	for (int i = 0; i < 2; i++) {
		struct rig *rig = start(i == 0 ? &tap : &virtual_function, 1, IBV_MTU_4096);

		assert_int_equal(query(rig).active_mtu, IBV_MTU_1024);
		assert_int_equal(port->configured_mtu, RTE_ETHER_MTU);
		assert_logged(rig, "refuses a RoCE MTU of 4096");
		finish(rig);
	}
}

/* Control's timer is the kernel's, so this takes real time. */
static void
await_carrier(struct rig *rig, bool carrier)
{
	struct pollfd control = {lbv_control_fd(rig->device), POLLIN};

	assert_int_equal((carrier ? rte_eth_dev_set_link_up : rte_eth_dev_set_link_down)(port->id),
			 0);
	for (int turns = 0; rig->device->port.lacks_carrier == carrier; turns++) {
		assert_true(turns < 100 && poll(&control, 1, DEADLINE_MS) == 1);
		lbv_control_step(rig->device);
	}
}

static void
the_port_follows_the_link(void **state __rte_unused)
{
	struct rig *rig = start(&ixgbe, 1, 0);
	struct end *end = end_open(rig, NULL);

	await_carrier(rig, false);
	expect_event(end, IBV_EVENT_PORT_ERR, 0);
	assert_int_equal(query(rig).state, IBV_PORT_DOWN);
	await_carrier(rig, true);
	expect_event(end, IBV_EVENT_PORT_ACTIVE, 0);
	assert_int_equal(query(rig).state, IBV_PORT_ACTIVE);

	/* A link that returns does not undo "port down", nor "port up" a cut. */
	lbv_port_set_up(rig->device, false);
	expect_event(end, IBV_EVENT_PORT_ERR, 0);
	await_carrier(rig, false);
	await_carrier(rig, true);
	await_carrier(rig, false);
	lbv_port_set_up(rig->device, true);
	assert_int_equal(query(rig).state, IBV_PORT_DOWN);
	expect_nothing(end);
	finish(rig);
}

int
run_driver_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(vmxnet3_starts_with_three_workers_and_keeps_sending),
		cmocka_unit_test(af_xdp_starts_with_its_largest_mtu),
		cmocka_unit_test(a_port_that_keeps_more_than_its_ring_is_asked_to_clean_up),
		cmocka_unit_test(a_nic_is_on_a_network_of_1500_bytes_unless_told),
		cmocka_unit_test(an_mtu_that_the_port_refuses_is_lowered_aloud),
		cmocka_unit_test(the_port_follows_the_link),
	};

	return cmocka_run_group_tests_name("drivers", tests, NULL, NULL);
}
