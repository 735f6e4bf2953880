/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The rig on net_ring. */

#include <string.h>

#include <switch/ring_port.h>

#include "port.h"

static struct lbv_ring_port *port;

void
port_add(const char *devargs)
{
	struct lbv_switch_args args;

	assert_int_equal(lbv_switch_parse_devargs(devargs, &args, NULL, 0), 0);
	port = lbv_ring_port_create("rig", &args);
	assert_non_null(port);
	port_id = port->id;
	port_switch = port->sw;
}

void
port_prepare_start(void)
{
	assert_int_equal(lbv_ring_port_connect(port, PORT_RING, port_pool), 0);
}

void
port_remove(void)
{
	assert_int_equal(rte_eth_dev_stop(port_id), 0);
	lbv_ring_port_destroy(port);
	assert_int_equal(rte_eth_dev_count_total(), 0);
}

uint32_t
port_count(uint16_t queue)
{
	return lbv_switch_rx_count(lbv_switch_rx_queue(port_switch, queue));
}

uint64_t
port_xstat(const char *name)
{
	for (unsigned int counter = 0; counter < LBV_SWITCH_COUNTERS; counter++) {
		char known[RTE_ETH_XSTATS_NAME_SIZE] = "";

		if (lbv_switch_counter_exists(counter))
			lbv_switch_counter_name(counter, known, sizeof(known));
		if (strcmp(known, name) == 0)
			return lbv_switch_counter(port_switch, counter);
	}
	fail_msg("the switch has no counter %s", name);
	return 0;
}
