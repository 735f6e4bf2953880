/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The rig on net_loopback_roce. */

#include <rte_dev.h>

#include <loopback_roce/port.h>

#include "rig.h"

void
rig_add_port(const char *devargs)
{
	assert_int_equal(rte_eal_hotplug_add("vdev", RIG_DEVICE, devargs), 0);
	assert_int_equal(rte_eth_dev_get_port_by_name(RIG_DEVICE, &rig_port), 0);
	rig_switch = lbv_loopback_switch(rig_port);
}

void
rig_prepare_start(void)
{
}

void
rig_remove_port(void)
{
	assert_int_equal(rte_eal_hotplug_remove("vdev", RIG_DEVICE), 0);
}

uint32_t
rig_count(uint16_t queue)
{
	return rte_eth_rx_queue_count(rig_port, queue);
}

uint64_t
rig_xstat(const char *name)
{
	uint64_t id, value;

	assert_int_equal(rte_eth_xstats_get_id_by_name(rig_port, name, &id), 0);
	assert_int_equal(rte_eth_xstats_get_by_id(rig_port, &id, &value, 1), 1);
	return value;
}
