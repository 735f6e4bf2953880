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
	return port->name != NULL && strcmp(port->name, "udp") == 0;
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
		lbv_run_fail(LBV_RUN_EXIT_USAGE, "--ip cannot be '%.200s': " LBV_IP_ADVICE,
			     port->ip);
	port->gid = wanted;
	if (is_udp(port) && lbv_ip_find_own(&wanted, prefix_length, &port->gid, reason) < 0)
		lbv_run_fail(EXIT_FAILURE, "%s", reason);
	port->address = lbv_ip_text(&port->gid);
	return is_udp(port) ? port->address.text : NULL;
}
