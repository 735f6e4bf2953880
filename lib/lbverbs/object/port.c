/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <net/if.h>

#include <rte_string_fns.h>

#include <abi/gid.h>
#include <netif/address.h>

#include "context.h"

#define WIDTH_4X 2
#define SPEED_25_GBPS 32
#define PHYSICAL_DISABLED 3
#define PHYSICAL_LINK_UP 5

/* Programs scan the whole GID table, so it is only as many times this long as it has to be. */
#define TABLE_STEP 32
/* The least room for addresses that the host gets later. */
#define SPARE_GIDS 16
/* Of an address that no interface of the host has. */
#define USUAL_NETDEV "lo"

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

	for (int i = port->entries_per_address - 1; i < count; i += port->entries_per_address)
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
	    lbv_port_find_gid(&engine->devices[index]->port, gid) >= 0)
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

/* The table has room. */
static void
append_gid(struct lbv_port *port, const union ibv_gid *gid, const char *netdev)
{
	const uint32_t end = port->nb_gids + port->entries_per_address;

	if (lbv_port_find_gid(port, gid) >= 0)
		return;
	for (uint32_t i = port->nb_gids; i < end; i++) {
		port->gids[i] = *gid;
		rte_strlcpy(port->netdevs[i], netdev, sizeof(port->netdevs[i]));
	}
	__atomic_store_n(&port->nb_gids, end, __ATOMIC_RELEASE);
}

struct netdev_search {
	const union ibv_gid *gid;
	char name[LBV_NAME_SIZE];
};

static bool
match_netdev(const union ibv_gid *gid, const char *interface, void *arg)
{
	struct netdev_search *search = arg;

	if (!lbv_gid_equal(gid, search->gid))
		return true;
	rte_strlcpy(search->name, interface, sizeof(search->name));
	return false;
}

static struct netdev_search
find_netdev(const union ibv_gid *gid)
{
	struct netdev_search search = {gid, USUAL_NETDEV};

	if (!lbv_gid_is_loopback(gid))
		lbv_ip_visit_own(match_netdev, &search);
	return search;
}

int
lbv_port_add_gid(struct lbv_device *device, const union ibv_gid *gid)
{
	struct lbv_port *port = &device->port;
	int index = lbv_port_find_gid(port, gid);

	if (index >= 0)
		return index;
	if (port->nb_gids == port->table_length)
		return lbv_fail(ENOSPC, "the GID table's %u entries are all in use",
				port->table_length);
	append_gid(port, gid, find_netdev(gid).name);
	raise_on_all_contexts(device, IBV_EVENT_GID_CHANGE);
	return (int)port->nb_gids - 1;
}

static uint32_t
own_gid_index(const struct lbv_device *device)
{
	return lbv_port_find_gid(&device->port, &device->config.gid);
}

const char *
lbv_port_netdev(const struct lbv_device *device)
{
	return device->port.netdevs[own_gid_index(device)];
}

/* It differs between hosts as the first devices' addresses do, and ends as a loopback address. */
static union ibv_gid
link_local_gid(const struct lbv_device *device)
{
	const struct lbv_device *first = device->index == 0 ? device : device->engine->devices[0];
	union ibv_gid gid = {.raw = {0xfe, 0x80, [8] = 'l', 'b', 'v', [15] = device->index + 1}};

	memcpy(&gid.raw[11], &first->config.gid.raw[12], 4);
	return gid;
}

static bool
append_host_address(const union ibv_gid *gid, const char *interface, void *arg)
{
	struct lbv_port *port = arg;

	if (!lbv_gid_is_loopback(gid))
		append_gid(port, gid, interface);
	return port->nb_gids < LBV_MAX_GIDS - SPARE_GIDS;
}

void
lbv_port_init(struct lbv_device *device)
{
	const union ibv_gid ipv6_loopback = lbv_loopback_gid(device->index, false);
	const union ibv_gid link_local = link_local_gid(device);
	const union ibv_gid *own = &device->config.gid;
	const bool like_mlx5 = device->config.like == LBV_LIKE_MLX5;
	struct lbv_port *port = &device->port;

	port->up = true;
	port->entries_per_address = like_mlx5 ? 2 : 1;
	if (like_mlx5)
		append_gid(port, &link_local, find_netdev(own).name);
	append_gid(port, own, find_netdev(own).name);
	append_gid(port, &ipv6_loopback, USUAL_NETDEV);
	/* With an address on a network, it may have another of the host's as its peer. */
	if (device->index == 0 && lbv_gid_is_loopback(own))
		lbv_ip_visit_own(append_host_address, port);
	port->table_length = RTE_ALIGN_CEIL(port->nb_gids + SPARE_GIDS, TABLE_STEP);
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
	if (is_active(&device->port) == was_active)
		return;
	device->port.times_down += was_active;
	raise_on_all_contexts(device, was_active ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE);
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
		.gid_tbl_len = (int)device->port.table_length,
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
	if (index >= device->port.table_length)
		return lbv_refuse(device, EINVAL, "query GID %u: the table has %u entries", index,
				  device->port.table_length);
	if (index >= lbv_port_gid_count(&device->port))
		return lbv_fail(ENODATA, "GID %u is empty", index);
	*gid = device->port.gids[index];
	return 0;
}

int
lbv_query_gid_entry(struct lbv_device *device, uint32_t index, struct ibv_gid_entry *entry)
{
	const struct lbv_port *port = &device->port;
	int ret = lbv_query_gid(device, index, &entry->gid);

	if (ret < 0)
		return ret;
	entry->gid_index = index;
	entry->port_num = LBV_PORT;
	entry->gid_type =
		lbv_port_says_v1(port, index) ? IBV_GID_TYPE_ROCE_V1 : IBV_GID_TYPE_ROCE_V2;
	entry->ndev_ifindex = if_nametoindex(port->netdevs[index]);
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
		return lbv_refuse(device,
				  route->sgid_index < device->port.table_length ? ENODATA : EINVAL,
				  "%s: GID %u is empty; use sgid_index %u", verb, route->sgid_index,
				  own_gid_index(device));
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
