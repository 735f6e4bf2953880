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
#include "object/port.h"

#define LOOPBACK_DRIVER "net_loopback_roce"
#define RING_DRIVER "net_ring"
#define DRIVER_VARIABLE "LBVERBS_LOOPBACK"

#define RX_DESCRIPTORS 512
#define TX_DESCRIPTORS 128
/* Received frames that are outside a port's rings; on a loopback, the duplicates. */
#define SPARE_RX_FRAMES 255
/* af_packet insists on mbufs as large as its own buffers. */
#define JUMBO_FRAME 9216
#define IP_OVERHEAD (LBV_ROCE_MAX_OVERHEAD - RTE_ETHER_HDR_LEN - RTE_VLAN_HLEN)

/* Names of pools and ports are shared by all devices in the process. */
static unsigned int
next_serial(void)
{
	static unsigned int serial;

	return __atomic_fetch_add(&serial, 1, __ATOMIC_RELAXED);
}

struct rte_mempool *
lbv_frame_pool_create(uint32_t count, uint16_t frame_size)
{
	char name[RTE_MEMPOOL_NAMESIZE];

	snprintf(name, sizeof(name), "lbv_frames%u", next_serial());
	return rte_pktmbuf_pool_create(name, count, 0, 0, RTE_PKTMBUF_HEADROOM + frame_size,
				       SOCKET_ID_ANY);
}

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
			"(ports:%s)",
			name, names[0] != '\0' ? names : " none");
}

/* The device checks ICRCs itself, so neither port's switch does. */
static __rte_unused bool
create_driver_port(struct lbv_link *link)
{
	char name[RTE_ETH_NAME_MAX_LEN];
	uint16_t port;

	do
		snprintf(name, sizeof(name), LOOPBACK_DRIVER "%u", next_serial());
	while (rte_eth_dev_get_port_by_name(name, &port) == 0);
	if (rte_vdev_init(name, "check_icrc=0") != 0 ||
	    rte_eth_dev_get_port_by_name(name, &port) != 0)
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

	snprintf(name, sizeof(name), "lbv%u", next_serial());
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

static uint32_t
largest_ip_packet(const struct rte_eth_dev_info *info)
{
	return RTE_MIN((uint32_t)info->max_mtu,
		       info->max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN);
}

uint32_t
lbv_link_ip_packet_for(enum ibv_mtu mtu)
{
	return (1U << lbv_mtu_shift(mtu)) + IP_OVERHEAD;
}

enum ibv_mtu
lbv_link_advertised_mtu(const struct lbv_link *link)
{
	enum ibv_mtu mtu = IBV_MTU_4096;
	struct rte_eth_dev_info info;

	if (rte_eth_dev_info_get(link->port, &info) == 0)
		while (mtu > IBV_MTU_256 && lbv_link_ip_packet_for(mtu) > largest_ip_packet(&info))
			mtu--;
	return mtu;
}

/* An external port gets several queues only if it can spread RoCEv2's flows over them. */
static int
configure(struct lbv_link *link, unsigned int workers, enum ibv_mtu mtu)
{
	struct rte_eth_conf conf = {0};
	struct rte_eth_dev_info info;
	int ret = rte_eth_dev_info_get(link->port, &info);
	uint64_t spread;

	if (ret < 0)
		return ret;
	spread = info.flow_type_rss_offloads & RTE_ETH_RSS_UDP;
	link->nb_queues = RTE_MIN(info.max_rx_queues, info.max_tx_queues);
	link->nb_queues = RTE_MIN(link->nb_queues, (uint16_t)workers);
	if (link->kind == LBV_LINK_EXTERNAL && spread == 0)
		link->nb_queues = 1;
	if (link->nb_queues > 1 && spread != 0) {
		conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		conf.rx_adv_conf.rss_conf.rss_hf = spread;
	}
	link->steered =
		workers == 1 || (link->kind == LBV_LINK_LOOPBACK && link->nb_queues == workers);
	/* Some ports carry more than they advertise, but none may be asked to. */
	conf.rxmode.mtu = RTE_MIN(RTE_MAX(lbv_link_ip_packet_for(mtu), (uint32_t)RTE_ETHER_MTU),
				  largest_ip_packet(&info));
	return rte_eth_dev_configure(link->port, link->nb_queues, link->nb_queues, &conf);
}

static int
set_up_queues(struct lbv_link *link)
{
	uint16_t rx = RX_DESCRIPTORS, tx = TX_DESCRIPTORS;
	int ret = rte_eth_dev_adjust_nb_rx_tx_desc(link->port, &rx, &tx);
	bool external = link->kind == LBV_LINK_EXTERNAL;

	if (ret < 0)
		return ret;
	link->rx_pool =
		lbv_frame_pool_create((external ? link->nb_queues * rx : 0) + SPARE_RX_FRAMES,
				      external ? JUMBO_FRAME : LBV_ROCE_MAX_FRAME);
	if (link->rx_pool == NULL)
		return -ENOMEM;
	for (uint16_t queue = 0; ret == 0 && queue < link->nb_queues; queue++) {
		ret = rte_eth_rx_queue_setup(link->port, queue, rx, SOCKET_ID_ANY, NULL,
					     link->rx_pool);
		if (ret == 0)
			ret = rte_eth_tx_queue_setup(link->port, queue, tx, SOCKET_ID_ANY, NULL);
	}
	if (ret == 0 && link->ring_port != NULL)
		ret = lbv_ring_port_connect(link->ring_port, rx, link->rx_pool);
	return ret;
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
	int ret = configure(link, workers, mtu);

	if (ret == 0)
		ret = set_up_queues(link);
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
	/* A port that cannot do this filters nothing. */
	rte_eth_allmulticast_enable(link->port);
	return 0;
}

void
lbv_link_stop(struct lbv_link *link)
{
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
	rte_mempool_free(link->rx_pool);
}
