/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SWITCH_SWITCH_H
#define LBV_SWITCH_SWITCH_H

/**
 * @file
 * The emulated network behind a loopback port. What is sent comes back, steered by destination QP,
 * counted, and damaged on request. doc/driver.md describes how it behaves.
 *
 * The calls follow ethdev's, and so do the rules: one control thread sets up, starts and stops,
 * and between start and stop each queue is used by one thread at a time.
 *
 * A switch lies in the EAL's memory and holds no function pointer, so a secondary process can read
 * its counters and use its queues. Links are the exception: see links.h.
 */

#include <rte_ether.h>
#include <rte_mbuf.h>

#include "args.h"
#include "counters.h"

#define LBV_SWITCH_MAX_QUEUES 128
#define LBV_SWITCH_MAX_MTU 9600

/** What a frame may have beyond the MTU: the Ethernet header and a VLAN tag. */
#define LBV_SWITCH_FRAME_OVERHEAD (RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)

/**
 * Make a stopped switch for an ethdev port, with no queues, its link down and the largest MTU.
 * Returns NULL if the EAL is out of memory.
 */
struct lbv_switch *lbv_switch_create(uint16_t port_id, const struct lbv_switch_args *args);

/** Stop and free a switch and its queues. NULL is ignored. */
void lbv_switch_destroy(struct lbv_switch *sw);

/** The port's address: locally administered, and the same in every run. */
struct rte_ether_addr lbv_switch_mac(const struct lbv_switch *sw);

/** Devices share a port. Each has a link, whose number is this byte of its address. */
#define LBV_SWITCH_LINK_BYTE 4

/** The address on a link, given the port's. */
static inline struct rte_ether_addr
lbv_switch_link_mac(struct rte_ether_addr port_mac, unsigned int link)
{
	port_mac.addr_bytes[LBV_SWITCH_LINK_BYTE] = link;
	return port_mac;
}

/** The link that has an address, of @p nb_links. Any stray address is link 0's. */
static inline unsigned int
lbv_switch_link_of(const struct rte_ether_addr *mac, unsigned int nb_links)
{
	unsigned int link = mac->addr_bytes[LBV_SWITCH_LINK_BYTE];

	return link < nb_links ? link : 0;
}

/**
 * Give a stopped switch a queue under a number that is free.
 *
 * @param descriptors
 *   The frames that may be under way to the queue from each transmit queue.
 * @param pool
 *   For the copies that faults need.
 * @return
 *   The queue, for the burst calls; or NULL if the EAL is out of memory.
 */
void *lbv_switch_rx_setup(struct lbv_switch *sw, uint16_t index, uint16_t descriptors, int socket,
			  struct rte_mempool *pool);
void *lbv_switch_tx_setup(struct lbv_switch *sw, uint16_t index, int socket);

/** The queue that was set up under a number. */
void *lbv_switch_tx_queue(const struct lbv_switch *sw, uint16_t index);
void *lbv_switch_rx_queue(const struct lbv_switch *sw, uint16_t index);

/** What a receive queue was set up with. Returns its pool. */
struct rte_mempool *lbv_switch_rx_describe(const void *rx_queue, uint16_t *descriptors);

/** Free a stopped switch's queue, if it has one of this number. */
void lbv_switch_rx_release(struct lbv_switch *sw, uint16_t index);
void lbv_switch_tx_release(struct lbv_switch *sw, uint16_t index);

/** Connect the first queues of each side. Returns 0, -EINVAL if one is missing, or -ENOMEM. */
int lbv_switch_start(struct lbv_switch *sw, uint16_t nb_rx_queues, uint16_t nb_tx_queues);

/**
 * Start a switch that has no queue yet as a stage in another port's way. It gets @p nb_queues
 * each way, and what is sent on one comes back on the one of its number. Faults spare all that is
 * not RoCEv2, since a damaged ARP frame would mislead hosts that take no part.
 * The other arguments are as for lbv_switch_rx_setup(). Returns 0 or -ENOMEM.
 */
int lbv_switch_start_inline(struct lbv_switch *sw, uint16_t nb_queues, uint16_t descriptors,
			    struct rte_mempool *pool);

/** Take the link down, and free the frames that are under way. */
void lbv_switch_stop(struct lbv_switch *sw);

/** While the link is down, frames are taken and lost. Only a started switch's may be up. */
void lbv_switch_set_link(struct lbv_switch *sw, bool up);

/** Longer frames are taken and lost. It may be called while frames flow. */
void lbv_switch_set_mtu(struct lbv_switch *sw, uint16_t mtu);

/**
 * Replace the faults with valid ones, and start their sequence again from the seed. Any thread may
 * call it at any time: each queue changes over at its next receive burst.
 */
void lbv_switch_set_faults(struct lbv_switch *sw, const struct lbv_switch_faults *faults);

/** Any thread may call it. */
struct lbv_switch_faults lbv_switch_get_faults(struct lbv_switch *sw);

/** As rte_eth_tx_burst() and rte_eth_rx_burst(), in the form that a driver's have. */
uint16_t lbv_switch_tx_burst(void *tx_queue, struct rte_mbuf **frames, uint16_t count);
uint16_t lbv_switch_rx_burst(void *rx_queue, struct rte_mbuf **frames, uint16_t count);

/**
 * The frames under way to a receive queue: held and delayed ones too, and all that are on links.
 * For the queue's thread.
 */
uint32_t lbv_switch_rx_count(const void *rx_queue);

#endif /* LBV_SWITCH_SWITCH_H */
