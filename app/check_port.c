/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* What the host does to a port's frames. */

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_kvargs.h>

#include <abi/gid.h>
#include <netif/address.h>
#include <netif/interface.h>

#include "check_pvt.h"
#include "host.h"
#include "text.h"

#define AF_PACKET_PREFIX "net_af_packet"
#define ENOUGH_SOCKET_BYTES (4 * MIB)

void
check_address(struct finding *finding, const struct check_input *input)
{
	char reason[LBV_NETIF_REASON_SIZE];
	union ibv_gid wanted, own;
	int prefix_length, interface;

	if (!settings_want_udp(input->settings))
		return;
	lbv_ip_parse_subnet(input->settings->ip, &wanted, &prefix_length);
	interface = lbv_ip_find_own(&wanted, prefix_length, &own, reason);
	if (interface >= 0) {
		STATE(finding, "%s on %s, whose MTU is %d", lbv_ip_text(&own).text,
		      lbv_interface_name(interface).text, lbv_interface_mtu(interface));
		return;
	}
	STATE(finding, "%.*s", (int)strcspn(reason, ";"), reason);
	ADVISE(finding, "%s",
	       strchr(reason, ';') != NULL ? strchr(reason, ';') + 2 : "allow netlink");
	finding->fatal = true;
}

static uint64_t
socket_limit(const char *name)
{
	struct text value;

	host_read_line(value.s, sizeof(value.s), "/proc/sys/net/core/%s", name);
	return strtoull(value.s, NULL, 10);
}

void
check_socket_buffers(struct finding *finding, const struct check_input *input)
{
	const uint64_t limit = RTE_MIN(socket_limit("rmem_max"), socket_limit("wmem_max"));

	if (!settings_want_udp(input->settings) || limit == 0)
		return;
	STATE(finding, "a UDP socket may ask for %ju KiB", (uintmax_t)(limit / KIB));
	if (limit < ENOUGH_SOCKET_BYTES)
		finding->fix = "to lose fewer frames, sudo sysctl net.core.rmem_max=4194304 "
			       "net.core.wmem_max=4194304";
}

/* The interface of the af_packet port that an EAL argument describes, or 0. */
static unsigned int
interface_in(const char *argument)
{
	const char *devargs = strchr(argument, ',');
	struct rte_kvargs *list;
	unsigned int index;

	if (strstr(argument, AF_PACKET_PREFIX) == NULL || devargs == NULL)
		return 0;
	list = rte_kvargs_parse(devargs + 1, NULL);
	index = if_nametoindex(rte_kvargs_get(list, "iface") ?: "");
	rte_kvargs_free(list);
	return index;
}

/* The port has the interface's MAC address, so the kernel takes its frames for its own to route. */
void
check_forwarding(struct finding *finding, const struct check_input *input)
{
	const bool ipv6 = input->settings->ip != NULL && strchr(input->settings->ip, ':') != NULL;

	for (int i = 0; i < input->eal->count && finding->fix == NULL; i++) {
		const unsigned int index = interface_in(input->eal->arguments[i]);
		struct lbv_interface_name name = lbv_interface_name(index);

		if (index == 0)
			continue;
		STATE(finding, "the kernel does not forward IP from %s", name.text);
		if (!lbv_interface_forwards(index, ipv6))
			continue;
		STATE(finding, "the kernel forwards IP from %s, so the device's frames loop",
		      name.text);
		/* sysctl writes a dot in a name as a slash. */
		for (char *dot; (dot = strchr(name.text, '.')) != NULL;)
			*dot = '/';
		ADVISE(finding,
		       "sudo sysctl net.ipv%d.conf.%s.forwarding=0, or add a blackhole route for "
		       "the device's address",
		       ipv6 ? 6 : 4, ipv6 ? "all" : name.text);
	}
}

/* The last part of a link's target, or "". */
static struct text
link_target(const char *directory, const char *name)
{
	char path[PATH_MAX], target[PATH_MAX] = "";
	struct text last = {""};

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	if (readlink(path, target, sizeof(target) - 1) > 0)
		snprintf(last.s, sizeof(last.s), "%s", basename(target));
	return last;
}

/* With RoCE disabled, the NIC's RDMA device has no GIDs. */
static bool
is_mlx5_with_roce(const char *directory)
{
	struct text line;

	return strcmp(link_target(directory, "device/driver").s, "mlx5_core") == 0 &&
	       host_read_line(line.s, sizeof(line.s), "%s/ports/1/link_layer", directory) == 0 &&
	       strcmp(line.s, "Ethernet") == 0 &&
	       host_read_line(line.s, sizeof(line.s), "%s/ports/1/gid_attrs/types/0", directory) ==
		       0;
}

void
check_mlx5(struct finding *finding, const struct check_input *input __rte_unused)
{
	glob_t devices;

	if (glob("/sys/class/infiniband/*", 0, NULL, &devices) != 0)
		return;
	for (size_t i = 0; i < devices.gl_pathc && finding->fix == NULL; i++) {
		const struct text slot = link_target(devices.gl_pathv[i], "device");

		if (!is_mlx5_with_roce(devices.gl_pathv[i]))
			continue;
		STATE(finding, "%s has RoCE enabled, so it takes the frames for UDP port 4791",
		      basename(devices.gl_pathv[i]));
		ADVISE(finding,
		       "to reach other hosts through it, sudo devlink dev param set pci/%s name "
		       "enable_roce value false cmode driverinit; sudo devlink dev reload pci/%s",
		       slot.s, slot.s);
	}
	globfree(&devices);
}
