/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_ROCE_RIG_H
#define TEST_ROCE_RIG_H

/* One port with a switch behind it. Frames are told apart by their PSN. */

#include <rte_ethdev.h>

#include <switch/switch.h>

#include "frames.h"

#define RIG_DEVICE "net_loopback_roce0"
#define RIG_RING 64

extern uint16_t rig_port;
extern struct lbv_switch *rig_switch;
extern struct rte_mempool *rig_pool;

/* What differs between the ports. A program links rig_driver.c or rig_ring.c. */
void rig_add_port(const char *devargs); /* Sets rig_port and rig_switch. */
void rig_prepare_start(void);
void rig_remove_port(void);
uint32_t rig_count(uint16_t queue); /* The frames under way to a receive queue. */
uint64_t rig_xstat(const char *name);

/* Group fixtures: the EAL and the pool. */
int rig_start_eal(void **state);
int rig_stop_eal(void **state);

/* Make and start the port, with this many queues each way. */
void rig_open(const char *devargs, uint16_t queues);

/* Remove the port, and check that every mbuf is back. It serves as a teardown too. */
int rig_close(void **state);

#define rig_test(function) cmocka_unit_test_teardown(function, rig_close)

struct rte_eth_stats rig_stats(void);

/* An RC send. */
struct rte_mbuf *rig_frame(uint32_t dest_qpn, uint32_t psn, uint32_t payload_length);

/* Cut a frame into a chain whose first segment has @p first_length bytes. */
struct rte_mbuf *rig_split(struct rte_mbuf *frame, uint16_t first_length);

/* Send one frame, which the port must take. */
void rig_send(uint16_t queue, struct rte_mbuf *frame);

/* Poll once for one frame; NULL if there is none. */
struct rte_mbuf *rig_poll(uint16_t queue);

/* Parse and free a frame. @p psn is set if it is good. */
enum lbv_roce_result rig_consume(struct rte_mbuf *frame, uint32_t *psn);

/* Poll until a frame comes, which must be good, and return its PSN. */
uint32_t rig_receive(uint16_t queue);

#endif /* TEST_ROCE_RIG_H */
