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
#include <udp/udp.h>

#include "control/control.h"
#include "frame_pool.h"
#include "lbv_wire.h"
#include "waker.h"

#define LBV_AF_PACKET_DRIVER "net_af_packet"

/** Of unicast packets to other hosts: Linux's default for a route. */
#define LBV_HOP_LIMIT 64

/** A tag holds a priority, a bit that the device leaves 0, and the VLAN's id. */
#define LBV_VLAN_ID_MASK 0xfff
#define LBV_VLAN_PRIORITY_SHIFT 13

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

	/* An external link alone has these. */
	struct lbv_device *device;
	struct lbv_udp_port *udp; /**< NULL unless the port is a UDP socket. */
	unsigned int interface;	  /**< The kernel's index for it, or 0. */
	uint16_t vlan;		  /**< The only one that it is on, or 0. */
	uint16_t held;		  /**< How many sent mbufs a transmit queue may keep. */
	bool is_af_packet;
	bool is_watched;
	struct lbv_watch carrier_timer;
	struct lbv_waker waker; /**< Of the worker that polls the socket. */

	/** By transmit queue. Taken only if there are fewer queues than workers. */
	struct lbv_lock tx_locks[LBV_MAX_WORKERS];
};

static inline bool
lbv_link_exists(const struct lbv_link *link)
{
	return link->port != LBV_WIRE_NO_PORT;
}

/** The 802.1Q tag with which a received frame came, even if the port has removed it; or 0. */
static inline uint16_t
lbv_frame_tag(const struct rte_mbuf *frame)
{
	const struct rte_ether_hdr *header = rte_pktmbuf_mtod(frame, const struct rte_ether_hdr *);

	if (frame->data_len >= sizeof(*header) + sizeof(struct rte_vlan_hdr) &&
	    header->ether_type == RTE_BE16(RTE_ETHER_TYPE_VLAN))
		return rte_be_to_cpu_16(((const struct rte_vlan_hdr *)&header[1])->vlan_tci);
	return (frame->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED) != 0 ? frame->vlan_tci : 0;
}

/** Find a port by name, and give it to the link of its kind. */
int lbv_link_find(const char *name, struct lbv_link links[LBV_LINKS]);

/** Likewise, for a port that must be one of net_loopback_roce. */
int lbv_link_find_loopback(const char *name, struct lbv_link links[LBV_LINKS]);

/** Create a loopback port: net_loopback_roce, or net_ring in a build without that driver. */
int lbv_link_create_loopback(struct lbv_link *link);

/** Whether a loopback may have frames for a receive queue that no wake-up will announce. */
bool lbv_link_holds_frames(const struct lbv_link *link, uint16_t queue);

/** Configure and start link->port. After a failure the link can still be closed. */
int lbv_link_start(struct lbv_link *link, unsigned int workers, enum ibv_mtu mtu);

/** Stop the port. It may still hold mbufs. */
void lbv_link_stop(struct lbv_link *link);

/** Free what a stopped link has. */
void lbv_link_close(struct lbv_link *link);

/** Free a pool, or NULL, whose mbufs a stopped link may have sent. The link need not exist. */
void lbv_link_free_pool(const struct lbv_link *link, struct rte_mempool *pool);

/* external.c */

/** Find or create the port that @p config names, if it names one, for the link of its kind. */
int lbv_link_open(struct lbv_device *device, const struct lbv_wire_config *config,
		  struct lbv_link links[LBV_LINKS]);

/** The name by which it was opened; nothing if it does not exist. */
void lbv_link_get_name(const struct lbv_link *link, char name[RTE_ETH_NAME_MAX_LEN]);

/** Make the device's port state follow a started link's carrier, or stop that. */
int lbv_link_watch_carrier(struct lbv_link *link);
void lbv_link_unwatch_carrier(struct lbv_link *link);

/** Say something in the EAL's log and in the device's. */
void lbv_link_warn(struct lbv_device *device, const char *format, ...) __rte_format_printf(2, 3);

/* mtu.c */

/** The longest IP packet at a RoCE MTU. */
uint32_t lbv_link_ip_packet_for(enum ibv_mtu mtu);

/** The MTU to configure a port with, for a RoCE MTU. */
uint32_t lbv_link_port_mtu(const struct rte_eth_dev_info *info, enum ibv_mtu mtu);

/**
 * Choose an external link's RoCE MTU, and prepare the port for it. A software port may be probed
 * anew, under another id.
 *
 * @param wanted
 *   0 for the largest that the link carries, up to the device's.
 */
int lbv_link_fit_mtu(struct lbv_link *link, enum ibv_mtu wanted, enum ibv_mtu *mtu);

#endif /* LBV_PATH_WIRE_LINK_H */
