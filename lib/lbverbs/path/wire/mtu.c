/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The RoCE MTU of an external link. Two things limit it: the frames that the driver can handle,
 * and the network's MTU, which is known only where the kernel has an interface for the port.
 */

#include <stdio.h>
#include <stdlib.h>

#include <rte_bus_vdev.h>
#include <rte_devargs.h>
#include <rte_kvargs.h>

#include <netif/interface.h>
#include <roce/headers.h>

#include "link.h"
#include "object/device.h"

#define MAX_DEVARGS 512
#define TAGGED_HEADER (RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)
#define IP_OVERHEAD (LBV_ROCE_MAX_OVERHEAD - TAGGED_HEADER)
/* What the kernel puts before a frame in af_packet's ring. */
#define TPACKET_HEADER 66

/*
 * These carry longer frames than they advertise, but only in buffers that hold them: af_packet
 * cuts a longer frame short, and memif's chains of buffers run frames together.
 */
static const struct buffers {
	const char *driver;
	const char *key; /* Of the devarg that sets their size. */
	uint32_t overhead;
	const char *enough;
} adjustable[] = {
	{LBV_AF_PACKET_DRIVER, "framesz", TPACKET_HEADER + TAGGED_HEADER,
	 "framesz=8192,blocksz=16384"},
	{"net_memif", "bsize", TAGGED_HEADER, "bsize=4352"},
};

uint32_t
lbv_link_ip_packet_for(enum ibv_mtu mtu)
{
	return (1U << lbv_mtu_shift(mtu)) + IP_OVERHEAD;
}

static enum ibv_mtu
largest_mtu_in(uint32_t ip_packet)
{
	enum ibv_mtu mtu = IBV_MTU_4096;

	while (mtu > IBV_MTU_256 && lbv_link_ip_packet_for(mtu) > ip_packet)
		mtu--;
	return mtu;
}

static uint32_t
advertised_ip_packet(const struct rte_eth_dev_info *info)
{
	return RTE_MIN((uint32_t)info->max_mtu,
		       info->max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN);
}

/* Some ports carry more than they advertise, but none may be asked to. */
uint32_t
lbv_link_port_mtu(const struct rte_eth_dev_info *info, enum ibv_mtu mtu)
{
	return RTE_MIN(RTE_MAX(lbv_link_ip_packet_for(mtu), (uint32_t)RTE_ETHER_MTU),
		       advertised_ip_packet(info));
}

static const char *
devargs_of(const struct rte_eth_dev_info *info)
{
	const struct rte_devargs *given = rte_dev_devargs(info->device);

	return given != NULL && given->args != NULL ? given->args : "";
}

static const struct buffers *
buffers_of(const struct rte_eth_dev_info *info)
{
	for (size_t i = 0; i < RTE_DIM(adjustable); i++)
		if (strcmp(info->driver_name, adjustable[i].driver) == 0)
			return &adjustable[i];
	return NULL;
}

/* 0 if the user has left it open. */
static uint32_t
given_size(const struct rte_eth_dev_info *info, const struct buffers *buffers)
{
	struct rte_kvargs *devargs = rte_kvargs_parse(devargs_of(info), NULL);
	const char *value = rte_kvargs_get(devargs, buffers->key);
	uint32_t size = value != NULL ? strtoul(value, NULL, 10) : 0;

	rte_kvargs_free(devargs);
	return size;
}

static uint32_t
driver_limit(const struct rte_eth_dev_info *info)
{
	const struct buffers *buffers = buffers_of(info);

	if (buffers == NULL)
		return advertised_ip_packet(info);
	return RTE_MAX(given_size(info, buffers) ?: UINT16_MAX, buffers->overhead) -
	       buffers->overhead;
}

/* A NIC that can take jumbo frames is still on a network of 1500 bytes, unless the user says. */
static uint32_t
network_mtu(const struct lbv_link *link, const struct rte_eth_dev_info *info)
{
	int known = link->interface != 0 ? lbv_interface_mtu(link->interface) : -ENODEV;
	uint16_t mtu = RTE_ETHER_MTU;

	if (known >= 0)
		return known;
	/* Only a port that hands mbufs over has no longest frame, and it has no network. */
	if (info->max_rx_pktlen == UINT32_MAX)
		return UINT16_MAX;
	rte_eth_dev_get_mtu(link->port, &mtu);
	return mtu;
}

static int
enlarge_buffers(struct lbv_link *link, const struct rte_eth_dev_info *info, enum ibv_mtu mtu)
{
	const struct buffers *buffers = buffers_of(info);
	const char *devargs = devargs_of(info);
	char name[RTE_ETH_NAME_MAX_LEN], longer[MAX_DEVARGS];
	int length;

	if (lbv_link_ip_packet_for(mtu) <= advertised_ip_packet(info) ||
	    given_size(info, buffers) != 0)
		return 0;
	length = snprintf(longer, sizeof(longer), "%s%s%s", devargs, devargs[0] != '\0' ? "," : "",
			  buffers->enough);
	if (length < MAX_DEVARGS && rte_eth_dev_get_name_by_port(link->port, name) == 0 &&
	    rte_vdev_uninit(name) == 0 && rte_vdev_init(name, longer) == 0 &&
	    rte_eth_dev_get_port_by_name(name, &link->port) == 0)
		return 0;
	return lbv_fail(ENODEV, "cannot enlarge the port's buffers; add %s to its --vdev",
			buffers->enough);
}

/* Several drivers learn the MTU only from this call, which needs a configured port. */
static bool
raise_port_mtu(const struct lbv_link *link, uint32_t ip_packet)
{
	int ret = rte_eth_dev_configure(link->port, 1, 1, &(struct rte_eth_conf){0});

	if (ret == 0)
		ret = rte_eth_dev_set_mtu(link->port, ip_packet);
	return ret == 0 || ret == -ENOTSUP;
}

static int
refuse_interface(const struct lbv_link *link, enum ibv_mtu mtu, uint32_t present)
{
	return lbv_fail(EMSGSIZE,
			"a RoCE MTU of %u needs an interface MTU of %u, but %s has %u; raise that "
			"with ip link%s",
			1U << lbv_mtu_shift(mtu), lbv_link_ip_packet_for(mtu),
			lbv_interface_name(link->interface).text, present,
			mtu > IBV_MTU_256 ? ", or lower --mtu" : "");
}

int
lbv_link_fit_mtu(struct lbv_link *link, enum ibv_mtu wanted, enum ibv_mtu *mtu)
{
	struct lbv_device *device = link->device;
	struct rte_eth_dev_info info;
	uint32_t network, most;
	int ret = 0;

	if (rte_eth_dev_info_get(link->port, &info) < 0)
		return lbv_fail(ENODEV, "the port's driver does not describe it; is it unplugged?");
	network = network_mtu(link, &info);
	most = driver_limit(&info);
	*mtu = wanted ?: RTE_MIN(device->config.mtu, largest_mtu_in(RTE_MIN(network, most)));
	/* These two use an interface that is the host's, so its MTU is not the device's to set. */
	if (lbv_link_ip_packet_for(*mtu) > network && (link->udp != NULL || link->is_af_packet))
		return refuse_interface(link, *mtu, network);
	*mtu = RTE_MIN(*mtu, largest_mtu_in(most));
	if (buffers_of(&info) != NULL) {
		ret = enlarge_buffers(link, &info, *mtu);
	} else if (lbv_link_ip_packet_for(*mtu) > network &&
		   !raise_port_mtu(link, lbv_link_ip_packet_for(*mtu))) {
		most = network;
		*mtu = largest_mtu_in(most);
	}
	if (*mtu < wanted)
		lbv_link_warn(device,
			      "the port refuses a RoCE MTU of %u, since it carries IP packets of "
			      "%u bytes, so the MTU is %u; lower --mtu",
			      1U << lbv_mtu_shift(wanted), most, 1U << lbv_mtu_shift(*mtu));
	return ret;
}
