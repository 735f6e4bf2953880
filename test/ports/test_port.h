/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_PORTS_TEST_PORT_H
#define TEST_PORTS_TEST_PORT_H

/**
 * @file
 * A port that behaves as a driver's source says. It is a net_ring port, whose ethdev calls the
 * linker sends through test_port.c, so it needs no driver headers. There is one at a time.
 */

#include <rte_ethdev.h>

#define TEST_PORT "net_ring_test"
#define TEST_PORT_QUEUES 4

struct behaviour {
	const char *driver;
	uint32_t longest_frame;
	uint16_t preferred_rx_ring;
	uint16_t least_tx_ring;
	bool only_power_of_two_queues;
	bool refuses_jumbo_frames; /**< Though it advertises them, as a VF whose PF has none. */
	/** Each receive queue takes this many mbufs for each descriptor, and keeps them. */
	unsigned int rx_rings;
	/** It takes this many instead, from a pool that is an array of objects within a page. */
	unsigned int umem_fill;
	/**
	 * It keeps this many sent mbufs, whatever the ring's size. 0: as many as the ring holds.
	 */
	unsigned int tx_kept;
	bool has_tx_cleanup;
};

/** What the device has done to the port. */
struct test_port {
	uint16_t id;
	struct behaviour behaviour;
	uint16_t nb_queues;
	uint32_t configured_mtu;
	uint32_t set_mtu; /**< 0 if it was not asked to. */
	uint32_t rx_room; /**< The bytes of a frame that a receive mbuf holds. */
	uint16_t tx_ring;
	unsigned int cleanups;
};

struct test_port *test_port_create(const struct behaviour *behaviour);

/** Give back the mbufs, as drivers do only now. Their pools must be there, and must then go. */
void test_port_close(void);

#endif /* TEST_PORTS_TEST_PORT_H */
