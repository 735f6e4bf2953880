/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * af_packet and memif carry longer frames than they advertise, but only in buffers that hold them:
 * af_packet cuts a longer frame short, and memif's chains of buffers run frames together.
 */

#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <rte_bus_vdev.h>
#include <rte_devargs.h>

#include "error_log.h"
#include "link.h"
#include "object/port.h"

#define AF_PACKET_DRIVER "net_af_packet"
#define MAX_DEVARGS 512

static const struct {
	const char *driver;
	const char *key;
	const char *devargs;
} buffer_sizes[] = {
	{AF_PACKET_DRIVER, "framesz=", "framesz=8192,blocksz=16384"},
	{"net_memif", "bsize=", "bsize=4352"},
};

static int
check_interface(unsigned int index, enum ibv_mtu mtu)
{
	int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	uint32_t needed = lbv_link_ip_packet_for(mtu);
	struct ifreq request;
	bool known = probe >= 0 && if_indextoname(index, request.ifr_name) != NULL &&
		     ioctl(probe, SIOCGIFMTU, &request) == 0;

	if (probe >= 0)
		close(probe);
	if (!known || (uint32_t)request.ifr_mtu >= needed)
		return 0;
	return lbv_fail(EMSGSIZE,
			"a RoCE MTU of %u needs an interface MTU of %u, but %s has %d; raise that "
			"with ip link, or lower --mtu",
			1U << lbv_mtu_shift(mtu), needed, request.ifr_name, request.ifr_mtu);
}

static int
probe_again(struct lbv_link *link, const char *devargs, const char *addition)
{
	char name[RTE_ETH_NAME_MAX_LEN], longer[MAX_DEVARGS];
	int length = snprintf(longer, sizeof(longer), "%s%s%s", devargs,
			      devargs[0] != '\0' ? "," : "", addition);

	if (length < MAX_DEVARGS && rte_eth_dev_get_name_by_port(link->port, name) == 0 &&
	    rte_vdev_uninit(name) == 0 && rte_vdev_init(name, longer) == 0 &&
	    rte_eth_dev_get_port_by_name(name, &link->port) == 0)
		return 0;
	return lbv_fail(ENODEV, "cannot enlarge the port's buffers; add %s to its --vdev",
			addition);
}

int
lbv_link_allow_long_frames(struct lbv_link *link, enum ibv_mtu mtu)
{
	const struct rte_devargs *given;
	struct rte_eth_dev_info info;
	const char *devargs;
	int ret = 0;

	if (rte_eth_dev_info_get(link->port, &info) < 0)
		return 0;
	if (strcmp(info.driver_name, AF_PACKET_DRIVER) == 0)
		ret = check_interface(info.if_index, mtu);
	if (ret < 0 || mtu <= lbv_link_advertised_mtu(link))
		return ret;
	given = rte_dev_devargs(info.device);
	devargs = given != NULL && given->args != NULL ? given->args : "";
	for (size_t i = 0; i < RTE_DIM(buffer_sizes); i++)
		if (strcmp(info.driver_name, buffer_sizes[i].driver) == 0 &&
		    strstr(devargs, buffer_sizes[i].key) == NULL)
			return probe_again(link, devargs, buffer_sizes[i].devargs);
	return 0;
}
