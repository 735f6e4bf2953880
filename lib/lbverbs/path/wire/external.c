/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Opening the link to other hosts, and watching its carrier. */

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <abi/gid.h>
#include <netif/address.h>
#include <netif/interface.h>
#include <roce/headers.h>

#include "frame_pool.h"
#include "link.h"
#include "log_types.h"
#include "object/device.h"

/* Few drivers have an interrupt for it. Programs wait for a link to come up, so that is faster. */
#define CARRIER_PERIOD_NS (100 * 1000 * 1000)
#define NO_CARRIER_PERIOD_NS (10 * 1000 * 1000)
/* An engine that is leaving has its socket a moment longer than its clients. */
#define BIND_TRIES 15
#define BIND_PAUSE_US 20000

void
lbv_link_warn(struct lbv_device *device, const char *format, ...)
{
	char text[LBV_REASON_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	LBV_LOG(WARNING, wire, "%s", text);
	lbv_device_log(device, "%s", text);
}

int
lbv_wire_find_address(const char *text, union ibv_gid *gid)
{
	char reason[LBV_NETIF_REASON_SIZE];
	union ibv_gid wanted;
	int prefix_length, ret;

	if (lbv_ip_parse_subnet(text, &wanted, &prefix_length) < 0)
		return lbv_fail(EINVAL, "'%.64s' is no address; " LBV_IP_ADVICE, text);
	ret = lbv_ip_find_own(&wanted, prefix_length, gid, reason);
	return ret < 0 ? lbv_fail(-ret, "%s", reason) : 0;
}

static int
explain_socket(const union ibv_gid *own, int error)
{
	const char *advice = "check that 'ip address' shows it, and not as tentative";

	if (error == EADDRINUSE)
		return lbv_fail(error,
				"UDP port %d at %s is in use, by another lbverbs or by Soft-RoCE; "
				"end that, or give --ip another address of this host",
				LBV_ROCE_UDP_PORT, lbv_ip_text(own).text);
	if (error == ENOMEM)
		advice = "it needs a free port id and some EAL memory";
	else if (error != EADDRNOTAVAIL)
		advice = "check the limits and the security policy of this process";
	return lbv_fail(error, "cannot open UDP port %d at %s: %s; %s", LBV_ROCE_UDP_PORT,
			lbv_ip_text(own).text, strerror(error), advice);
}

static int
open_udp(struct lbv_link *link, const union ibv_gid *wanted, const struct lbv_wire_config *config)
{
	char reason[LBV_NETIF_REASON_SIZE], name[RTE_ETH_NAME_MAX_LEN];
	union ibv_gid own;
	int ret;

	if (!lbv_gid_is_zero(&config->gateway) || config->vlan != 0)
		return lbv_fail(EINVAL, "the kernel routes and tags for the udp port; give it no "
					"gateway and no VLAN");
	ret = lbv_ip_find_own(wanted, LBV_NO_PREFIX, &own, reason);
	if (ret < 0)
		return lbv_fail(-ret, "%s", reason);
	link->interface = ret;
	snprintf(name, sizeof(name), "lbv_udp%u", lbv_next_serial());
	for (int tries = 1;; tries++) {
		ret = lbv_udp_port_create(name, &own, link->interface, &link->udp);
		if (ret != -EADDRINUSE || tries == BIND_TRIES)
			break;
		usleep(BIND_PAUSE_US);
	}
	if (ret < 0)
		return explain_socket(&own, -ret);
	link->port = lbv_udp_port_id(link->udp);
	return 0;
}

static void
learn_interface(struct lbv_link *link)
{
	struct rte_eth_dev_info info;

	if (rte_eth_dev_info_get(link->port, &info) < 0)
		return;
	link->interface = info.if_index;
	link->is_af_packet = strcmp(info.driver_name, LBV_AF_PACKET_DRIVER) == 0;
	if (link->is_af_packet &&
	    lbv_interface_forwards(link->interface, !lbv_gid_is_ipv4(&link->device->config.gid)))
		lbv_link_warn(link->device,
			      "the kernel forwards IP from %s, so it sends the device's frames out "
			      "again; dpdk-lbverbs --check has the fix",
			      lbv_interface_name(link->interface).text);
}

int
lbv_link_open(struct lbv_device *device, const struct lbv_wire_config *config,
	      struct lbv_link links[LBV_LINKS])
{
	struct lbv_link *link = &links[LBV_LINK_EXTERNAL];
	int ret = 0;

	if (config->vlan > LBV_WIRE_MAX_VLAN)
		return lbv_fail(EINVAL, "VLAN %u does not exist; give 1 to %d", config->vlan,
				LBV_WIRE_MAX_VLAN);
	if (config->loopback != NULL)
		ret = lbv_link_find_loopback(config->loopback, links);
	if (ret < 0)
		return ret;
	link->device = device;
	link->vlan = config->vlan;
	if (config->port != NULL && strcasecmp(config->port, LBV_WIRE_UDP) == 0)
		return open_udp(link, &device->config.gid, config);
	if (config->port != NULL)
		ret = lbv_link_find(config->port, links);
	if (lbv_link_exists(link))
		learn_interface(link);
	else if (ret == 0 && config->vlan != 0)
		ret = lbv_fail(EINVAL, "a VLAN needs a port to other hosts; give --port");
	return ret;
}

void
lbv_link_get_name(const struct lbv_link *link, char name[RTE_ETH_NAME_MAX_LEN])
{
	if (link->udp != NULL)
		snprintf(name, RTE_ETH_NAME_MAX_LEN, LBV_WIRE_UDP);
	else if (lbv_link_exists(link))
		rte_eth_dev_get_name_by_port(link->port, name);
}

static bool
driver_has_link(const struct lbv_link *link)
{
	struct rte_eth_link status;
	int ret = rte_eth_link_get_nowait(link->port, &status);

	return ret == -ENOTSUP || (ret == 0 && status.link_status == RTE_ETH_LINK_UP);
}

/*
 * af_xdp and older releases of af_packet say that their link is up whatever becomes of their
 * interface. Newer ones of af_packet say that it is down for up to a second after it came up.
 */
static bool
has_carrier(const struct lbv_link *link)
{
	if (!link->is_af_packet && !driver_has_link(link))
		return false;
	return link->interface == 0 || lbv_interface_has_carrier(link->interface) != 0;
}

static void
check_carrier(struct lbv_watch *watch)
{
	struct lbv_link *link = container_of(watch, struct lbv_link, carrier_timer);
	const bool carrier = has_carrier(link);

	lbv_port_set_carrier(link->device, carrier);
	lbv_watch_ring_in(watch, carrier ? CARRIER_PERIOD_NS : NO_CARRIER_PERIOD_NS);
}

int
lbv_link_watch_carrier(struct lbv_link *link)
{
	link->is_watched = true;
	if (lbv_control_watch_timer(lbv_control_of(link->device), &link->carrier_timer,
				    check_carrier) < 0)
		return lbv_fail(EMFILE, "cannot open the port's timer; raise ulimit -n");
	check_carrier(&link->carrier_timer);
	return 0;
}

void
lbv_link_unwatch_carrier(struct lbv_link *link)
{
	if (!link->is_watched)
		return;
	link->is_watched = false;
	lbv_control_close(lbv_control_of(link->device), &link->carrier_timer);
	lbv_port_set_carrier(link->device, true);
}
