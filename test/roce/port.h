/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_ROCE_PORT_H
#define TEST_ROCE_PORT_H

/* One port with a switch behind it. Frames are told apart by their PSN. */

#include <rte_ethdev.h>

#include <switch/switch.h>

#include "frames.h"

#define PORT_DEVICE "net_loopback_roce0"
#define PORT_RING 64

extern uint16_t port_id;
extern struct lbv_switch *port_switch;
extern struct rte_mempool *port_pool;

/* What differs between the ports. A program links port_driver.c or port_ring.c. */
void port_add(const char *devargs); /* Sets port_id and port_switch. */
void port_prepare_start(void);
void port_remove(void);
uint32_t port_count(uint16_t queue); /* The frames under way to a receive queue. */
uint64_t port_xstat(const char *name);

/* Group fixtures: the EAL and the pool. */
int port_start_eal(void **state);
int port_stop_eal(void **state);

/* Make and start the port, with this many queues each way. */
void port_open(const char *devargs, uint16_t queues);

/* Remove the port, and check that every mbuf is back. It serves as a teardown too. */
int port_close(void **state);

#define port_test(function) cmocka_unit_test_teardown(function, port_close)

struct rte_eth_stats port_stats(void);

/* An RC send. */
struct rte_mbuf *port_frame(uint32_t dest_qpn, uint32_t psn, uint32_t payload_length);

/* Cut a frame into a chain whose first segment has @p first_length bytes. */
struct rte_mbuf *port_split(struct rte_mbuf *frame, uint16_t first_length);

/* Send one frame, which the port must take. */
void port_send(uint16_t queue, struct rte_mbuf *frame);

/* Poll once for one frame; NULL if there is none. */
struct rte_mbuf *port_poll(uint16_t queue);

/* Parse and free a frame. @p psn is set if it is good. */
enum lbv_roce_result port_consume(struct rte_mbuf *frame, uint32_t *psn);

/* Poll until a frame comes, which must be good, and return its PSN. */
uint32_t port_receive(uint16_t queue);

#endif /* TEST_ROCE_PORT_H */
