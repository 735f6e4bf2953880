/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_LINK_H
#define LBV_PATH_WIRE_LINK_H

/**
 * @file
 * A link is an ethdev port in the device's use. Control opens and closes it while no worker runs.
 */

#include <rte_ethdev.h>

#include <abi/caps.h>
#include <ipc/lock.h>
#include <switch/switch.h>

#include "lbv_wire.h"

enum lbv_link_kind {
	LBV_LINK_LOOPBACK, /**< Between the device's own QPs. */
	LBV_LINK_EXTERNAL,
	LBV_LINKS,
};

struct lbv_link {
	uint16_t port; /**< LBV_WIRE_NO_PORT if there is none. */
	uint16_t nb_queues;
	enum lbv_link_kind kind;
	bool owned;   /**< The device created the port, and removes it. */
	bool steered; /**< Each frame arrives at its QP's worker. */
	struct rte_ether_addr mac;
	struct lbv_switch *sw; /**< Behind a loopback port; NULL if a plugin drives that. */
	struct lbv_ring_port *ring_port; /**< NULL unless net_ring is the loopback port. */
	struct rte_mempool *rx_pool;	 /**< Set once the port is taken over. */
	/** By transmit queue. Taken only if there are fewer queues than workers. */
	struct lbv_lock tx_locks[LBV_MAX_WORKERS];
};

static inline bool
lbv_link_exists(const struct lbv_link *link)
{
	return link->port != LBV_WIRE_NO_PORT;
}

/** Find a port by name, and give it to the link of its kind. */
int lbv_link_find(const char *name, struct lbv_link links[LBV_LINKS]);

/** Create a loopback port: net_loopback_roce, or net_ring in a build without that driver. */
int lbv_link_create_loopback(struct lbv_link *link);

/** Whether a loopback may have frames for a receive queue that no wake-up will announce. */
bool lbv_link_holds_frames(const struct lbv_link *link, uint16_t queue);

/** The largest RoCE MTU whose frames the port says that it carries. */
enum ibv_mtu lbv_link_advertised_mtu(const struct lbv_link *link);

/** The longest IP packet at a RoCE MTU. */
uint32_t lbv_link_ip_packet_for(enum ibv_mtu mtu);

/** Prepare a software port for the frames of an MTU. It may be probed anew, under another id. */
int lbv_link_allow_long_frames(struct lbv_link *link, enum ibv_mtu mtu);

/** Configure and start link->port. After a failure the link can still be closed. */
int lbv_link_start(struct lbv_link *link, unsigned int workers, enum ibv_mtu mtu);

/** Stop the port, which gives up every mbuf that it holds. */
void lbv_link_stop(struct lbv_link *link);

/** Free what a stopped link has. */
void lbv_link_close(struct lbv_link *link);

/** A pool of mbufs under a name of its own, or NULL. It has no per-lcore caches. */
struct rte_mempool *lbv_frame_pool_create(uint32_t count, uint16_t frame_size);

#endif /* LBV_PATH_WIRE_LINK_H */
