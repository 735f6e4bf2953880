/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_bus_vdev.h>

#include <roce/headers.h>
#include <switch/ring_port.h>
#ifdef LBV_HAVE_LOOPBACK_ROCE
#include <loopback_roce/port.h>
#endif

#include "error_log.h"
#include "link.h"
#include "log_types.h"
#include "object/port.h"

#define LOOPBACK_DRIVER "net_loopback_roce"
#define AF_XDP_DRIVER "net_af_xdp"
#define RING_DRIVER "net_ring"
#define DRIVER_VARIABLE "LBVERBS_LOOPBACK"

#define RX_DESCRIPTORS 512
#define TX_DESCRIPTORS 128
/* Received frames that are outside a port's rings; on a loopback, the duplicates. */
#define SPARE_RX_FRAMES 255
/* With one worker, the frame that it freed last is the one that it receives next. */
#define RX_CACHE 128
/* af_packet insists on mbufs as large as its own buffers. */
#define JUMBO_FRAME 9216
/* NICs round their buffers down to a multiple of this. */
#define RX_BUFFER_UNIT 1024U

static bool
is_loopback_roce(uint16_t port)
{
	struct rte_eth_dev_info info;

	return rte_eth_dev_info_get(port, &info) == 0 &&
	       strcmp(info.driver_name, LOOPBACK_DRIVER) == 0;
}

static struct lbv_switch *
switch_of_driver(uint16_t port __rte_unused)
{
#ifdef LBV_HAVE_LOOPBACK_ROCE
	return lbv_loopback_switch(port);
#else
	return NULL;
#endif
}

int
lbv_link_find(const char *name, struct lbv_link links[LBV_LINKS])
{
	char names[LBV_REASON_SIZE] = "";
	uint16_t port, other;

	if (rte_eth_dev_get_port_by_name(name, &port) == 0) {
		struct lbv_link *link =
			&links[is_loopback_roce(port) ? LBV_LINK_LOOPBACK : LBV_LINK_EXTERNAL];

		link->port = port;
		link->sw = switch_of_driver(port);
		return 0;
	}
	RTE_ETH_FOREACH_DEV(other) {
		char other_name[RTE_ETH_NAME_MAX_LEN];
		size_t used = strlen(names);

		if (rte_eth_dev_get_name_by_port(other, other_name) == 0)
			snprintf(names + used, sizeof(names) - used, " %s", other_name);
	}
	return lbv_fail(ENODEV,
			"there is no ethdev port '%.64s'; give the EAL a --vdev or -a for it "
			"(ports:%s), or use --port udp",
			name, names[0] != '\0' ? names : " none");
}

int
lbv_link_find_loopback(const char *name, struct lbv_link links[LBV_LINKS])
{
	uint16_t port;

	if (rte_eth_dev_get_port_by_name(name, &port) == 0 && !is_loopback_roce(port))
		return lbv_fail(EINVAL, "the loopback port must be a " LOOPBACK_DRIVER ", not %s",
				name);
	return lbv_link_find(name, links);
}

/* The device checks ICRCs itself, so neither port's switch does. */
static __rte_unused bool
create_driver_port(struct lbv_link *link)
{
	char name[RTE_ETH_NAME_MAX_LEN];
	uint16_t port;
	int ret;

	do {
		snprintf(name, sizeof(name), LOOPBACK_DRIVER "%u", lbv_next_serial());
		ret = rte_vdev_init(name, "check_icrc=0");
	} while (ret == -EEXIST);
	if (ret != 0 || rte_eth_dev_get_port_by_name(name, &port) != 0)
		return false;
	link->port = port;
	link->owned = true;
	link->sw = switch_of_driver(port);
	return true;
}

static bool
create_ring_port(struct lbv_link *link)
{
	char name[RTE_ETH_NAME_MAX_LEN];

	snprintf(name, sizeof(name), "lbv%u", lbv_next_serial());
	link->ring_port = lbv_ring_port_create(name, &(struct lbv_switch_args){0});
	if (link->ring_port == NULL)
		return false;
	link->port = link->ring_port->id;
	link->sw = link->ring_port->sw;
	return true;
}

/* The first is the default. */
static const struct {
	const char *name;
	bool (*create)(struct lbv_link *link);
} loopback_drivers[] = {
#ifdef LBV_HAVE_LOOPBACK_ROCE
	{LOOPBACK_DRIVER, create_driver_port},
#endif
	{RING_DRIVER, create_ring_port},
};

int
lbv_link_create_loopback(struct lbv_link *link)
{
	const char *name = getenv(DRIVER_VARIABLE);

	if (name == NULL || name[0] == '\0')
		name = loopback_drivers[0].name;
	for (size_t i = 0; i < RTE_DIM(loopback_drivers); i++) {
		if (strcmp(name, loopback_drivers[i].name) != 0)
			continue;
		if (loopback_drivers[i].create(link))
			return 0;
		return lbv_fail(ENODEV,
				"cannot create a %s port; it needs a free port id and "
				"some EAL memory",
				name);
	}
	return lbv_fail(EINVAL, DRIVER_VARIABLE " names no loopback port of this build; unset it, "
						"or set it to " RING_DRIVER);
}

/* With fewer queues than workers, the worker that a sender wakes may not be the one that polls. */
bool
lbv_link_holds_frames(const struct lbv_link *link, uint16_t queue)
{
	if (link->ring_port == NULL)
		return rte_eth_rx_queue_count(link->port, queue) > 0;
	return !link->steered || lbv_switch_rx_count(lbv_switch_rx_queue(link->sw, queue)) > 0;
}

static int
configure_queues(struct lbv_link *link, const struct rte_eth_dev_info *info, enum ibv_mtu mtu)
{
	struct rte_eth_conf conf = {.rxmode.mtu = lbv_link_port_mtu(info, mtu)};

	if (link->nb_queues > 1) {
		conf.rx_adv_conf.rss_conf.rss_hf = info->flow_type_rss_offloads & RTE_ETH_RSS_UDP;
		if (conf.rx_adv_conf.rss_conf.rss_hf != 0)
			conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
	}
	return rte_eth_dev_configure(link->port, link->nb_queues, link->nb_queues, &conf);
}

/* An external port gets several queues only if it can spread RoCEv2's flows over them. */
static int
configure(struct lbv_link *link, const struct rte_eth_dev_info *info, unsigned int workers,
	  enum ibv_mtu mtu)
{
	int ret;

	link->nb_queues = RTE_MIN(info->max_rx_queues, info->max_tx_queues);
	link->nb_queues = RTE_MIN(link->nb_queues, (uint16_t)workers);
	if (link->kind == LBV_LINK_EXTERNAL &&
	    (info->flow_type_rss_offloads & RTE_ETH_RSS_UDP) == 0)
		link->nb_queues = 1;
	ret = configure_queues(link, info, mtu);
	/* vmxnet3 before its version 6 takes only a power of two, and has no way to say so. */
	if (ret == -EINVAL && link->nb_queues > 2 && !rte_is_power_of_2(link->nb_queues)) {
		link->nb_queues = rte_align32prevpow2(link->nb_queues);
		ret = configure_queues(link, info, mtu);
	}
	link->steered =
		workers == 1 || (link->kind == LBV_LINK_LOOPBACK && link->nb_queues == workers);
	return ret;
}

static struct rte_mempool *
create_rx_pool(const struct lbv_link *link, const struct rte_eth_dev_info *info,
	       uint16_t descriptors, enum ibv_mtu mtu)
{
	/* vmxnet3 fills two rings for each queue, and af_xdp sends from this pool too. */
	const uint32_t count = 2 * link->nb_queues * descriptors + SPARE_RX_FRAMES;
	uint32_t size = RTE_MAX(lbv_link_ip_packet_for(mtu), (uint32_t)RTE_ETHER_MTU) +
			RTE_ETHER_HDR_LEN + 2 * RTE_VLAN_HLEN + RTE_ETHER_CRC_LEN;

	if (link->kind == LBV_LINK_LOOPBACK)
		return lbv_frame_pool_create(SPARE_RX_FRAMES, LBV_ROCE_MAX_FRAME);
	/* The kernel takes its pool as an array, of mbufs that are no larger than a page. */
	if (strcmp(info->driver_name, AF_XDP_DRIVER) == 0)
		return lbv_frame_pool_create_paged(count);
	size = RTE_MAX(size, info->min_rx_bufsize);
	if (link->is_af_packet)
		size = JUMBO_FRAME;
	return lbv_frame_pool_create_cached(count, RTE_ALIGN_CEIL(size, RX_BUFFER_UNIT),
					    link->steered ? RX_CACHE : 0);
}

/* Most drivers free a sent mbuf only when a later burst needs its place in the ring. */
static uint16_t
count_held(const struct lbv_link *link, uint16_t descriptors)
{
	struct rte_eth_txq_info queue;

	if (link->kind == LBV_LINK_LOOPBACK || link->udp != NULL)
		return 0;
	if (rte_eth_tx_queue_info_get(link->port, 0, &queue) == 0)
		return RTE_MAX(descriptors, queue.nb_desc);
	return descriptors;
}

static int
set_up_queues(struct lbv_link *link, const struct rte_eth_dev_info *info, enum ibv_mtu mtu)
{
	/* af_xdp fills a ring of the size that it prefers, whatever it is asked for. */
	uint16_t rx = RTE_MAX((uint16_t)RX_DESCRIPTORS, info->default_rxportconf.ring_size);
	uint16_t tx = TX_DESCRIPTORS;
	int ret = rte_eth_dev_adjust_nb_rx_tx_desc(link->port, &rx, &tx);

	if (ret < 0)
		return ret;
	link->rx_pool = create_rx_pool(link, info, rx, mtu);
	if (link->rx_pool == NULL)
		return -ENOMEM;
	for (uint16_t queue = 0; ret == 0 && queue < link->nb_queues; queue++) {
		ret = rte_eth_rx_queue_setup(link->port, queue, rx, SOCKET_ID_ANY, NULL,
					     link->rx_pool);
		if (ret == 0)
			ret = rte_eth_tx_queue_setup(link->port, queue, tx, SOCKET_ID_ANY, NULL);
	}
	if (ret < 0)
		return ret;
	lbv_frame_pools_release(link->port);
	link->held = count_held(link, tx);
	if (link->udp != NULL)
		return lbv_udp_port_connect(link->udp, link->rx_pool);
	if (link->ring_port != NULL)
		return lbv_ring_port_connect(link->ring_port, rx, link->rx_pool);
	return 0;
}

static int
fail_step(const struct lbv_link *link, const char *step, int error, const char *advice)
{
	char name[RTE_ETH_NAME_MAX_LEN] = "";

	rte_eth_dev_get_name_by_port(link->port, name);
	if (error == -ENOMEM)
		advice = "give the EAL more hugepages, or a larger -m";
	/* Some drivers return a bare -1. */
	if (error == -1)
		return lbv_fail(EIO, "cannot %s the port %s; %s", step, name, advice);
	return lbv_fail(-error, "cannot %s the port %s: %s; %s", step, name, rte_strerror(-error),
			advice);
}

int
lbv_link_start(struct lbv_link *link, unsigned int workers, enum ibv_mtu mtu)
{
	struct rte_eth_dev_info info;
	int ret = rte_eth_dev_info_get(link->port, &info);

	if (ret == 0)
		ret = configure(link, &info, workers, mtu);
	if (ret == 0)
		ret = set_up_queues(link, &info, mtu);
	if (ret < 0)
		return fail_step(link, "configure", ret, "nothing else may be using it");
	ret = rte_eth_dev_start(link->port);
	if (ret < 0)
		return fail_step(link, "start", ret,
				 "check its devargs, and start a memif server before its client");
	if (link->ring_port != NULL)
		link->mac = lbv_switch_mac(link->sw);
	else
		rte_eth_macaddr_get(link->port, &link->mac);
	LBV_LOG(INFO, wire, "port %u (%s) leads to %s, with %u queues and RoCE MTU %u", link->port,
		rte_dev_name(info.device),
		link->kind == LBV_LINK_LOOPBACK ? "the engine's own QPs" : "other hosts",
		link->nb_queues, 1U << lbv_mtu_shift(mtu));
	/* A port that cannot do this filters nothing. */
	rte_eth_allmulticast_enable(link->port);
	return link->kind == LBV_LINK_EXTERNAL ? lbv_link_watch_carrier(link) : 0;
}

void
lbv_link_stop(struct lbv_link *link)
{
	lbv_link_unwatch_carrier(link);
	lbv_waker_stop(&link->waker);
	if (link->rx_pool != NULL)
		rte_eth_dev_stop(link->port);
	if (link->ring_port != NULL)
		lbv_switch_stop(link->sw);
}

void
lbv_link_close(struct lbv_link *link)
{
	char name[RTE_ETH_NAME_MAX_LEN];

	if (link->owned && rte_eth_dev_get_name_by_port(link->port, name) == 0)
		rte_vdev_uninit(name);
	lbv_ring_port_destroy(link->ring_port);
	lbv_udp_port_destroy(link->udp);
	lbv_link_free_pool(link, link->rx_pool);
}

void
lbv_link_free_pool(const struct lbv_link *link, struct rte_mempool *pool)
{
	if (link->kind == LBV_LINK_EXTERNAL && link->udp == NULL && link->rx_pool != NULL &&
	    rte_eth_dev_is_valid_port(link->port))
		lbv_frame_pool_free_after(pool, link->port);
	else
		rte_mempool_free(pool);
}
