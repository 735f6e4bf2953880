/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* --port and --ip, which choose a device to share instead of asking for a private one. */

#include <stdlib.h>
#include <string.h>

#include <abi/gid.h>
#include <netif/address.h>
#include <netif/interface.h>

#include "run.h"

static bool
is_udp(const struct lbv_run_port *port)
{
	return port->name != NULL && strcasecmp(port->name, LBV_UDP_PORT_NAME) == 0;
}

const char *
lbv_run_port_resolve(struct lbv_run_port *port)
{
	char reason[LBV_NETIF_REASON_SIZE];
	union ibv_gid wanted;
	int prefix_length;

	if (port->name != NULL && port->ip == NULL)
		lbv_run_fail(LBV_RUN_EXIT_USAGE, "--port needs an address: add --ip ADDR/LEN");
	if (port->ip == NULL)
		return NULL;
	if (lbv_ip_parse_subnet(port->ip, &wanted, &prefix_length) < 0)
		lbv_run_fail(LBV_RUN_EXIT_USAGE, "--ip cannot be '%.*s': " LBV_IP_ADVICE,
			     (int)strcspn(port->ip, "\r\n"), port->ip);
	port->gid = wanted;
	if (is_udp(port) && lbv_ip_find_own(&wanted, prefix_length, &port->gid, reason) < 0)
		lbv_run_fail(EXIT_FAILURE, "%s", reason);
	port->address = lbv_ip_text(&port->gid);
	return is_udp(port) ? port->address.text : NULL;
}

static char *
as_options(const char *name, const union ibv_gid *gid)
{
	if (name == NULL || name[0] == '\0')
		return lbv_run_format("no --port and the address %s", lbv_ip_text(gid).text);
	return lbv_run_format("--port %.*s --ip %s", LBV_PORT_NAME_SIZE - 1, name,
			      lbv_ip_text(gid).text);
}

void
lbv_run_port_compare(const struct lbv_run_port *port, const struct lbv_run_device *device)
{
	const struct lbv_hold_reply *has = &device->facts;
	const uint64_t network = lbv_network_namespace();

	if (port->ip == NULL)
		return;
	if (!lbv_gid_equal(&port->gid, &has->gid) ||
	    (port->name != NULL && strncasecmp(port->name, has->port, sizeof(has->port)) != 0))
		lbv_run_fail(EXIT_FAILURE,
			     "the device at %s has %s, not %s: end it, or choose another socket "
			     "with LBVERBS_SOCKET",
			     device->socket, as_options(has->port, &has->gid),
			     as_options(port->name, &port->gid));
	if (is_udp(port) && network != 0 && has->network != 0 && network != has->network)
		lbv_run_fail(EXIT_FAILURE,
			     "the device at %s is in another network namespace: choose another "
			     "socket with LBVERBS_SOCKET",
			     device->socket);
}
