/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/ethtool.h>
#include <linux/sockios.h>

#include "interface.h"

/* Fill in the name, and make a request under it. Any socket will do. */
static int
ask(unsigned int index, unsigned long code, struct ifreq *request)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), ret = 0;
	struct ifreq name = {.ifr_ifindex = (int)index};

	if (fd < 0)
		return -errno;
	if (ioctl(fd, SIOCGIFNAME, &name) < 0)
		ret = -errno;
	request->ifr_ifrn = name.ifr_ifrn;
	if (ret == 0 && ioctl(fd, code, request) < 0)
		ret = -errno;
	close(fd);
	return ret;
}

struct lbv_interface_name
lbv_interface_name(unsigned int index)
{
	struct lbv_interface_name name = {""};

	if_indextoname(index, name.text);
	return name;
}

int
lbv_interface_mtu(unsigned int index)
{
	struct ifreq request = {0};

	return ask(index, SIOCGIFMTU, &request) ?: request.ifr_mtu;
}

int
lbv_interface_has_carrier(unsigned int index)
{
	struct ethtool_value link = {.cmd = ETHTOOL_GLINK};
	struct ifreq request = {0};
	int ret = ask(index, SIOCGIFFLAGS, &request);

	if (ret < 0)
		return ret == -ENODEV ? 0 : ret;
	if ((request.ifr_flags & IFF_UP) == 0 || (request.ifr_flags & IFF_RUNNING) != 0)
		return (request.ifr_flags & IFF_UP) != 0;
	/* The flag follows the carrier by up to a second, and a program may start within that. */
	request.ifr_data = (char *)&link;
	return ask(index, SIOCETHTOOL, &request) == 0 && link.data != 0;
}

/* For IPv6 it is the host's switch that counts, not the interface's. */
bool
lbv_interface_forwards(unsigned int index, bool ipv6)
{
	char path[PATH_MAX];
	bool forwards;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/sys/net/ipv%d/conf/%s/forwarding", ipv6 ? 6 : 4,
		 ipv6 ? "all" : lbv_interface_name(index).text);
	file = fopen(path, "re");
	if (file == NULL)
		return false;
	forwards = fgetc(file) > '0';
	fclose(file);
	return forwards;
}

uint64_t
lbv_network_namespace(void)
{
	struct stat status;

	return stat("/proc/thread-self/ns/net", &status) == 0 ? status.st_ino : 0;
}
