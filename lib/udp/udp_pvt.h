/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_UDP_UDP_PVT_H
#define LBV_UDP_UDP_PVT_H

#include <netinet/udp.h>

#include <netif/address.h>
#include <roce/build.h>
#include <switch/ring_port.h>

#include "udp.h"

/** The most that a burst takes or gives. */
#define LBV_UDP_BURST 255

/** A message is one datagram, or several of one size that GRO has joined. */
#define LBV_UDP_RX_MESSAGES 8
#define LBV_UDP_MESSAGE_SIZE 65536

/** Room for a message's segment size, traffic class and hop limit. */
union lbv_udp_control {
	char bytes[3 * CMSG_SPACE(sizeof(int))];
	size_t alignment;
};

/** Only the receiving thread touches it. */
struct lbv_udp_rx {
	struct rte_mempool *pool;
	unsigned int count; /**< The messages that the last system call gave. */
	unsigned int next;  /**< The first of them that is not yet begun. */

	/* What is left of the message that is begun. */
	struct lbv_roce_template headers;
	const uint8_t *data;
	uint32_t bytes;
	uint32_t segment_size;
	uint32_t segments;

	struct mmsghdr messages[LBV_UDP_RX_MESSAGES];
	struct {
		struct iovec vector;
		union lbv_sockaddr source;
		union lbv_udp_control control;
		uint8_t data[LBV_UDP_MESSAGE_SIZE] __rte_cache_aligned;
	} slots[LBV_UDP_RX_MESSAGES];
};

struct lbv_udp_port {
	/* Fixed while the port runs. */
	int fd;
	union ibv_gid address;
	unsigned int interface;
	struct lbv_ring_port *ethdev;
	struct rte_ether_addr mac;

	bool segments;	   /**< The kernel does GSO. The sending thread. */
	uint32_t refusals; /**< The sending thread adds, anyone takes; relaxed. */
	int refusal_error; /**< The sending thread; relaxed. */

	struct lbv_udp_rx rx;
};

/** Open port->fd at port->address. After a failure it is -1, or is still to be closed. */
int lbv_udp_socket_open(struct lbv_udp_port *port);

void lbv_udp_rx_init(struct lbv_udp_rx *rx, struct rte_mempool *pool);

/** As rte_eth_rx_burst() and rte_eth_tx_burst(), for at most LBV_UDP_BURST frames. */
uint16_t lbv_udp_rx_burst(struct lbv_udp_port *port, struct rte_mbuf **frames, uint16_t room);
uint16_t lbv_udp_tx_burst(struct lbv_udp_port *port, struct rte_mbuf **frames, uint16_t count);

#endif /* LBV_UDP_UDP_PVT_H */
