/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The rig on net_loopback_roce. */

#include <rte_dev.h>

#include <loopback_roce/port.h>

#include "port.h"

void
port_add(const char *devargs)
{
	assert_int_equal(rte_eal_hotplug_add("vdev", PORT_DEVICE, devargs), 0);
	assert_int_equal(rte_eth_dev_get_port_by_name(PORT_DEVICE, &port_id), 0);
	port_switch = lbv_loopback_switch(port_id);
}

void
port_prepare_start(void)
{
}

void
port_remove(void)
{
	assert_int_equal(rte_eal_hotplug_remove("vdev", PORT_DEVICE), 0);
}

uint32_t
port_count(uint16_t queue)
{
	return rte_eth_rx_queue_count(port_id, queue);
}

uint64_t
port_xstat(const char *name)
{
	uint64_t id, value;

	assert_int_equal(rte_eth_xstats_get_id_by_name(port_id, name, &id), 0);
	assert_int_equal(rte_eth_xstats_get_by_id(port_id, &id, &value, 1), 1);
	return value;
}
