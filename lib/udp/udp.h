/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_UDP_UDP_H
#define LBV_UDP_UDP_H

/**
 * @file
 * An ethdev port on a UDP socket of the kernel, which needs no privilege and no driver of our own.
 * It has one queue each way, and carries only RoCEv2 frames, without tags, each in one mbuf.
 *
 * A frame leaves as the datagram that it holds. The kernel writes its own IP header and hides the
 * one that arrives, so a received datagram gets the headers that lbv_roce_build() would give it.
 * Its ICRC is right if the sender computed it over the same: an IP id of 0, and the socket's port.
 *
 * The calls are for one control thread, unless noted.
 */

#include <infiniband/verbs.h>
#include <rte_mempool.h>

struct lbv_udp_port;

/**
 * Bind port 4791 at an address, and make a port that ethdev knows as "net_ring_" and @p name.
 * It is then configured and started through ethdev.
 *
 * @param interface
 *   The index of the interface that has the address.
 * @return
 *   0, the negated errno of socket(2) or bind(2), or -ENOMEM.
 */
int lbv_udp_port_create(const char *name, const union ibv_gid *address, unsigned int interface,
			struct lbv_udp_port **port);

/** Remove a stopped port. NULL is ignored. */
void lbv_udp_port_destroy(struct lbv_udp_port *port);

/**
 * Connect the socket to the port's queues, once, before rte_eth_dev_start(). Received frames come
 * from @p pool, and are cut to the size of its mbufs. Returns 0 or a negative errno.
 */
int lbv_udp_port_connect(struct lbv_udp_port *port, struct rte_mempool *pool);

uint16_t lbv_udp_port_id(const struct lbv_udp_port *port);

/** A descriptor that is readable while the kernel has frames for the port. Thread-safe. */
int lbv_udp_port_fd(const struct lbv_udp_port *port);

/** Whether it has frames that the descriptor no longer tells of. For the receiving thread. */
bool lbv_udp_port_holds_frames(const struct lbv_udp_port *port);

/**
 * How many frames the kernel refused since the last call, and the errno of the last. Thread-safe.
 */
uint32_t lbv_udp_port_take_refusals(struct lbv_udp_port *port, int *error);

/** 0 if the kernel has a route to a peer, else a negative errno. It sends nothing. */
int lbv_udp_port_check_route(const struct lbv_udp_port *port, const union ibv_gid *peer);

#endif /* LBV_UDP_UDP_H */
