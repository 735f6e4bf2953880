/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Binding, listening and resolving. */

#include <ifaddrs.h>

#include <abi/gid.h>

#include "id.h"

#define SELECTOR_EXACTLY 2

int
lbv_cma_endpoint_from(const struct sockaddr *address, struct lbv_cm_endpoint *endpoint)
{
	const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)address;
	const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)address;

	if (address == NULL)
		return lbv_cma_refuse(EINVAL, "the address is NULL");
	if (address->sa_family == AF_INET) {
		endpoint->ip = lbv_gid_from_ipv4(&ipv4->sin_addr);
		endpoint->port = ntohs(ipv4->sin_port);
	} else if (address->sa_family == AF_INET6) {
		memcpy(&endpoint->ip, &ipv6->sin6_addr, sizeof(endpoint->ip));
		endpoint->port = ntohs(ipv6->sin6_port);
	} else {
		return lbv_cma_refuse(address->sa_family == AF_IB ? EAFNOSUPPORT : EINVAL,
				      "address family %u is neither AF_INET nor AF_INET6",
				      address->sa_family);
	}
	return 0;
}

static void
copy_address(struct sockaddr_storage *to, const struct sockaddr *from)
{
	memmove(to, from,
		from->sa_family == AF_INET ? sizeof(struct sockaddr_in)
					   : sizeof(struct sockaddr_in6));
}

/* An address that the program gave keeps its family and its scope. */
static void
show_endpoint(const struct lbv_cm_endpoint *endpoint, struct sockaddr_storage *address)
{
	struct sockaddr_in6 *ipv6 = (struct sockaddr_in6 *)address;
	struct sockaddr_in *ipv4 = (struct sockaddr_in *)address;

	if (address->ss_family == AF_INET6 || !lbv_gid_is_ipv4(&endpoint->ip)) {
		ipv6->sin6_family = AF_INET6;
		ipv6->sin6_port = htons(endpoint->port);
		memcpy(&ipv6->sin6_addr, &endpoint->ip, sizeof(ipv6->sin6_addr));
	} else {
		ipv4->sin_family = AF_INET;
		ipv4->sin_port = htons(endpoint->port);
		memcpy(&ipv4->sin_addr, &endpoint->ip.raw[12], sizeof(ipv4->sin_addr));
	}
}

int
lbv_cma_set_route(struct lbv_cma_id *id, const struct lbv_cm_route *route)
{
	struct rdma_addr *addr = &id->base.route.addr;
	int ret;

	id->path = route->path;
	show_endpoint(&route->source, &addr->src_storage);
	if (!lbv_gid_is_zero(&route->destination.ip))
		show_endpoint(&route->destination, &addr->dst_storage);
	if (lbv_gid_is_zero(&route->path.local_gid))
		return 0;
	ret = lbv_cma_open_device(route->path.device);
	if (ret != 0)
		return ret;
	addr->addr.ibaddr = (struct rdma_ib_addr){route->path.local_gid, route->path.remote_gid,
						  LBV_DEFAULT_PKEY};
	id->base.verbs = lbv_cma.devices[route->path.device].verbs;
	id->base.port_num = LBV_PORT;
	if (id->base.pd == NULL)
		id->base.pd = lbv_cma.devices[route->path.device].pd;
	return 0;
}

void
lbv_cma_publish_path(struct lbv_cma_id *id)
{
	const struct lbv_cm_path *path = &id->path;

	id->path_record = (struct ibv_sa_path_rec){
		.dgid = path->remote_gid,
		.sgid = path->local_gid,
		.flow_label = htobe32(path->flow_label),
		.hop_limit = path->hop_limit,
		.traffic_class = path->traffic_class,
		.reversible = 1,
		.numb_path = 1,
		.pkey = LBV_DEFAULT_PKEY,
		.mtu_selector = SELECTOR_EXACTLY,
		.mtu = path->mtu,
		.rate_selector = SELECTOR_EXACTLY,
		.rate = IBV_RATE_100_GBPS,
		.packet_life_time_selector = SELECTOR_EXACTLY,
		/* An acknowledgement takes two lifetimes. */
		.packet_life_time = RTE_MAX(path->ack_timeout, 1U) - 1,
	};
	id->base.route.path_rec = &id->path_record;
	id->base.route.num_paths = 1;
}

struct ibv_ah_attr
lbv_cma_peer_address(const struct lbv_cma_id *id)
{
	const struct lbv_cm_path *path = &id->path;

	return (struct ibv_ah_attr){
		.grh = {path->remote_gid, path->flow_label, path->gid_index, path->hop_limit,
			path->traffic_class},
		.is_global = 1,
		.port_num = LBV_PORT,
	};
}

/* The device may be in another network namespace, so it cannot tell. */
static uint32_t
locality_of(const union ibv_gid *ip)
{
	struct ifaddrs *list;
	uint32_t flag = 0;

	if ((lbv_gid_is_ipv4(ip) && ip->raw[12] == IN_LOOPBACKNET) || getifaddrs(&list) < 0)
		return 0;
	for (const struct ifaddrs *entry = list; entry != NULL; entry = entry->ifa_next) {
		const struct sockaddr *address = entry->ifa_addr;
		struct lbv_cm_endpoint own;

		if (address != NULL &&
		    (address->sa_family == AF_INET || address->sa_family == AF_INET6) &&
		    lbv_cma_endpoint_from(address, &own) == 0 && lbv_gid_equal(&own.ip, ip))
			flag = LBV_CM_ADDRESS_IS_LOCAL;
	}
	freeifaddrs(list);
	return flag;
}

static bool
lacks_scope(const struct sockaddr *address)
{
	const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)address;

	return address->sa_family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&ipv6->sin6_addr) &&
	       ipv6->sin6_scope_id == 0;
}

static int
bind_id(struct lbv_cma_id *id, const struct sockaddr *address)
{
	struct lbv_cm_request request = {.head.code = LBV_CM_BIND};
	struct lbv_cm_reply reply;
	int ret = lbv_cma_endpoint_from(address, &request.source);

	if (ret != 0)
		return ret;
	if (lacks_scope(address))
		return lbv_cma_refuse(EINVAL, "bind: a link-local address needs a sin6_scope_id");
	request.flags = id->flags | locality_of(&request.source.ip);
	ret = lbv_cma_id_call(id, &request, &reply);
	if (ret != 0)
		return ret;
	id->is_bound = true;
	copy_address(&id->base.route.addr.src_storage, address);
	return lbv_cma_set_route(id, &reply.route);
}

static int
bind_to_wildcard(struct lbv_cma_id *id, sa_family_t family)
{
	const struct sockaddr_storage any = {.ss_family = family};

	return bind_id(id, (const struct sockaddr *)&any);
}

int
rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr)
{
	LBV_CMA_LOCKED;

	return lbv_as_minus_one(bind_id(lbv_cma_id(id), addr));
}

/* The backlog is a hint, and the device holds more requests than programs ask for. */
int
rdma_listen(struct rdma_cm_id *base, int backlog __rte_unused)
{
	LBV_CMA_LOCKED;
	struct lbv_cma_id *id = lbv_cma_id(base);
	struct lbv_cm_request request = {.head.code = LBV_CM_LISTEN, .flags = id->flags};
	int ret = id->is_bound ? 0 : bind_to_wildcard(id, AF_INET);

	if (ret == 0)
		ret = lbv_cma_id_call(id, &request, NULL);
	id->is_listening |= ret == 0;
	return lbv_as_minus_one(ret);
}

static int
resolve_address(struct lbv_cma_id *id, const struct sockaddr *source,
		const struct sockaddr *destination, int timeout_ms)
{
	LBV_CMA_LOCKED;
	struct lbv_cm_request request = {.head.code = LBV_CM_RESOLVE_ADDRESS,
					 .timeout_ms = RTE_MAX(timeout_ms, 0)};
	int ret = lbv_cma_endpoint_from(destination, &request.destination);
	struct lbv_cm_endpoint own;

	if (ret == 0 && source != NULL)
		ret = lbv_cma_endpoint_from(source, &own);
	if (ret == 0 && !id->is_bound)
		ret = source != NULL ? bind_id(id, source)
				     : bind_to_wildcard(id, destination->sa_family);
	if (ret != 0)
		return ret;
	if (id->base.route.addr.src_addr.sa_family != destination->sa_family)
		return lbv_cma_refuse(EINVAL, "resolve address: the id is bound to an address of "
					      "another family");
	request.flags = locality_of(&request.destination.ip);
	ret = lbv_cma_id_call(id, &request, NULL);
	if (ret == 0)
		copy_address(&id->base.route.addr.dst_storage, destination);
	return ret;
}

int
rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr,
		  int timeout_ms)
{
	return lbv_cma_complete(id,
				resolve_address(lbv_cma_id(id), src_addr, dst_addr, timeout_ms));
}

static int
resolve_route(struct lbv_cma_id *id)
{
	LBV_CMA_LOCKED;
	struct lbv_cm_request request = {.head.code = LBV_CM_RESOLVE_ROUTE,
					 .traffic_class = id->traffic_class};

	return lbv_cma_id_call(id, &request, NULL);
}

int
rdma_resolve_route(struct rdma_cm_id *id, int timeout_ms)
{
	if (timeout_ms == 0)
		return lbv_cma_fail(EINVAL, "resolve route: the timeout must not be 0");
	return lbv_cma_complete(id, resolve_route(lbv_cma_id(id)));
}

/* Both families keep the port in the same place, and it is 0 in an unset address. */
__be16
rdma_get_src_port(struct rdma_cm_id *id)
{
	return id->route.addr.src_sin.sin_port;
}

__be16
rdma_get_dst_port(struct rdma_cm_id *id)
{
	return id->route.addr.dst_sin.sin_port;
}
