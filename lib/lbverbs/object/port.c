/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <abi/gid.h>

#include "context.h"

#define WIDTH_4X 2
#define SPEED_25_GBPS 32
#define PHYSICAL_DISABLED 3
#define PHYSICAL_LINK_UP 5

struct lbv_gid_text
lbv_gid_text(const union ibv_gid *gid)
{
	struct lbv_gid_text result;

	inet_ntop(AF_INET6, gid->raw, result.text, sizeof(result.text));
	return result;
}

int
lbv_port_find_gid(const struct lbv_port *port, const union ibv_gid *gid)
{
	int count = (int)lbv_port_gid_count(port);

	for (int i = 0; i < count; i++)
		if (lbv_gid_equal(&port->gids[i], gid))
			return i;
	return -ENOENT;
}

union ibv_gid
lbv_loopback_gid(unsigned int index, bool ipv4)
{
	if (ipv4)
		return lbv_gid_from_ipv4((const uint8_t[]){IN_LOOPBACKNET, 0, 0, index + 1});
	if (index == 0)
		return (union ibv_gid){.raw[15] = 1};
	/* A unique local address, whose prefix spells "lbv". */
	return (union ibv_gid){.raw = {0xfd, 'l', 'b', 'v', [15] = index + 1}};
}

struct lbv_device *
lbv_device_of(const struct lbv_engine *engine, const union ibv_gid *gid)
{
	const unsigned int index = gid->raw[15] - 1U;
	const bool ipv4 = lbv_gid_is_ipv4(gid);
	struct lbv_device *first = engine->devices[0];

	if (index != 0 && index < engine->nb_devices &&
	    lbv_gid_equal(gid, &engine->devices[index]->port.gids[!ipv4]))
		return engine->devices[index];
	if ((ipv4 && gid->raw[12] == IN_LOOPBACKNET) || lbv_port_find_gid(&first->port, gid) >= 0)
		return first;
	return NULL;
}

bool
lbv_port_is_local(const struct lbv_port *port, const union ibv_gid *gid)
{
	const struct lbv_device *device = container_of(port, const struct lbv_device, port);

	return lbv_device_of(device->engine, gid) == device;
}

static void
raise_on_all_contexts(struct lbv_device *device, enum ibv_event_type type)
{
	const struct lbv_event event = {.type = type, .port = LBV_PORT};
	struct lbv_context *context;
	uint32_t from = 0;

	while ((context = lbv_object_next(device, LBV_OBJECT_CONTEXT, &from)) != NULL)
		lbv_event_pipe_post(&context->events, &event);
}

int
lbv_port_add_gid(struct lbv_device *device, const union ibv_gid *gid)
{
	struct lbv_port *port = &device->port;
	int index = lbv_port_find_gid(port, gid);

	if (index >= 0)
		return index;
	if (port->nb_gids == LBV_GID_TABLE_SIZE)
		return lbv_fail(ENOSPC, "the GID table's %d entries are all in use",
				LBV_GID_TABLE_SIZE);
	index = (int)port->nb_gids;
	port->gids[index] = *gid;
	__atomic_store_n(&port->nb_gids, index + 1, __ATOMIC_RELEASE);
	raise_on_all_contexts(device, IBV_EVENT_GID_CHANGE);
	return index;
}

void
lbv_port_init(struct lbv_device *device)
{
	const union ibv_gid ipv6_loopback = lbv_loopback_gid(device->index, false);

	device->port.up = true;
	lbv_port_add_gid(device, &device->config.gid);
	lbv_port_add_gid(device, &ipv6_loopback);
}

static bool
is_active(const struct lbv_port *port)
{
	return lbv_port_is_up(port) && !__atomic_load_n(&port->lacks_carrier, __ATOMIC_RELAXED);
}

static void
change_state(struct lbv_device *device, bool *flag, bool value)
{
	const bool was_active = is_active(&device->port);

	if (*flag != value)
		__atomic_store_n(flag, value, __ATOMIC_RELAXED);
	if (is_active(&device->port) != was_active)
		raise_on_all_contexts(device,
				      was_active ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE);
}

void
lbv_port_set_up(struct lbv_device *device, bool up)
{
	LBV_AS_CONTROL(device);

	change_state(device, &device->port.up, up);
}

void
lbv_port_set_carrier(struct lbv_device *device, bool carrier)
{
	change_state(device, &device->port.lacks_carrier, !carrier);
}

int
lbv_query_port(struct lbv_device *device, uint8_t port, struct ibv_port_attr *attr)
{
	bool up = is_active(&device->port);

	if (port != LBV_PORT)
		return lbv_refuse(device, EINVAL, "query port %u: the only port is %d", port,
				  LBV_PORT);
	*attr = (struct ibv_port_attr){
		.state = up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = device->config.mtu,
		.gid_tbl_len = LBV_GID_TABLE_SIZE,
		.port_cap_flags = IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS,
		.max_msg_sz = LBV_MAX_MESSAGE,
		.qkey_viol_cntr = __atomic_load_n(&device->port.qkey_violations, __ATOMIC_RELAXED),
		.pkey_tbl_len = 1,
		.max_vl_num = 1,
		.active_width = WIDTH_4X,
		.active_speed = SPEED_25_GBPS,
		.phys_state = up ? PHYSICAL_LINK_UP : PHYSICAL_DISABLED,
		.link_layer = IBV_LINK_LAYER_ETHERNET,
		.flags = IBV_QPF_GRH_REQUIRED,
	};
	return 0;
}

int
lbv_query_gid(struct lbv_device *device, uint32_t index, union ibv_gid *gid)
{
	if (index >= LBV_GID_TABLE_SIZE)
		return lbv_refuse(device, EINVAL, "query GID %u: the table has %d entries", index,
				  LBV_GID_TABLE_SIZE);
	if (index >= lbv_port_gid_count(&device->port))
		return lbv_fail(ENODATA, "GID %u is empty", index);
	*gid = device->port.gids[index];
	return 0;
}

int
lbv_address_from_attr(struct lbv_device *device, const char *verb, const struct ibv_ah_attr *attr,
		      struct lbv_address *address)
{
	const struct ibv_global_route *route = &attr->grh;
	const union ibv_gid *source;

	if (attr->port_num != LBV_PORT)
		return lbv_refuse(device, EINVAL,
				  "%s: the address has port_num %u; the only port is %d", verb,
				  attr->port_num, LBV_PORT);
	if (!attr->is_global)
		return lbv_refuse(device, EINVAL,
				  "%s: RoCE needs is_global and a dgid; test programs take a GID "
				  "index, such as -g 0",
				  verb);
	if (route->sgid_index >= lbv_port_gid_count(&device->port))
		return lbv_refuse(device, route->sgid_index < LBV_GID_TABLE_SIZE ? ENODATA : EINVAL,
				  "%s: GID %u is empty; use sgid_index 0", verb, route->sgid_index);
	if (lbv_gid_is_zero(&route->dgid))
		return lbv_refuse(device, EINVAL, "%s: the dgid is all zeros", verb);
	source = &device->port.gids[route->sgid_index];
	if (lbv_gid_is_ipv4(source) != lbv_gid_is_ipv4(&route->dgid) &&
	    !lbv_gid_is_multicast(&route->dgid))
		return lbv_refuse(device, EINVAL,
				  "%s: GID %u, %s, is not of the same IP version as the dgid %s",
				  verb, route->sgid_index, lbv_gid_text(source).text,
				  lbv_gid_text(&route->dgid).text);
	*address = (struct lbv_address){
		.gid = route->dgid,
		.flow_label = route->flow_label & IB_GRH_FLOWLABEL_MASK,
		.source_gid_index = route->sgid_index,
		.traffic_class = route->traffic_class,
		.hop_limit = route->hop_limit,
		.service_level = attr->sl,
	};
	return 0;
}
