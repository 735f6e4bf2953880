/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Ports, listeners and the way to a peer. */

#include <rte_cycles.h>

#include <abi/gid.h>

#include "id.h"
#include "path/wire/wire.h"

#define FIRST_EPHEMERAL_PORT 32768
#define EPHEMERAL_PORTS 28232
#define ID_FLAGS (LBV_CM_REUSE_ADDRESS | LBV_CM_IPV6_ONLY)
#define NS_PER_MS (NS_PER_S / MS_PER_S)
#define RESOLVE_PERIOD_NS (2 * NS_PER_MS)
/* 268 ms. */
#define ACK_TIMEOUT 16

static bool
is_wildcard(const union ibv_gid *ip)
{
	const union ibv_gid any_ipv4 = lbv_gid_from_ipv4(&(in_addr_t){INADDR_ANY});

	return lbv_gid_is_zero(ip) || lbv_gid_equal(ip, &any_ipv4);
}

static union ibv_gid
loopback_like(const union ibv_gid *ip)
{
	return lbv_loopback_gid(0, lbv_gid_is_ipv4(ip));
}

/* The device of a local address. Those of the host that no device has yet are the first's. */
static struct lbv_device *
owner_of(const struct lbv_cm *cm, const union ibv_gid *ip)
{
	return lbv_device_of(cm->first->engine, ip) ?: cm->first;
}

/* All that a device has of 127.0.0.0/8 shares one entry of its short GID table. */
static union ibv_gid
gid_of(const struct lbv_cm *cm, const union ibv_gid *ip)
{
	if (lbv_gid_is_ipv4(ip) && ip->raw[12] == IN_LOOPBACKNET)
		return lbv_loopback_gid(owner_of(cm, ip)->index, true);
	return *ip;
}

static bool
is_local(const struct lbv_cm *cm, const union ibv_gid *ip, uint32_t flags)
{
	return ((flags & LBV_CM_ADDRESS_IS_LOCAL) != 0 && !lbv_gid_is_multicast(ip)) ||
	       lbv_device_of(cm->first->engine, ip) != NULL;
}

/* Whether what a bound id has includes @p ip, which may be a wildcard itself. */
static bool
covers(const struct lbv_cm_id *id, const union ibv_gid *ip)
{
	const union ibv_gid *own = &id->route.source.ip;

	if (!is_wildcard(own))
		return lbv_gid_equal(own, ip);
	return lbv_gid_is_ipv4(own) == lbv_gid_is_ipv4(ip) ||
	       (lbv_gid_is_zero(own) && (id->flags & LBV_CM_IPV6_ONLY) == 0);
}

/* Until when a listener may be late: the peer asks twice more meanwhile. */
static uint64_t
grace_from_now(const struct lbv_cm *cm)
{
	return lbv_device_time_ns(cm->first) + 2 * lbv_cm_timeout_ns(LBV_CM_RESPONSE_TIMEOUT);
}

static void
vacate(struct lbv_cm *cm, uint16_t port)
{
	cm->vacated[port % LBV_CM_VACATED_PORTS].port = port;
	cm->vacated[port % LBV_CM_VACATED_PORTS].until_ns = grace_from_now(cm);
}

/*
 * perftest -R ends a listener and starts another, and qperf tells its client the port before it
 * listens. Nothing makes either client wait.
 */
bool
lbv_cm_port_awaits_listener(const struct lbv_cm *cm, uint16_t port)
{
	const uint64_t now_ns = lbv_device_time_ns(cm->first);
	const struct lbv_cm_id *id;

	LIST_FOREACH(id, &cm->by_port[port % LBV_CM_BUCKETS], by_port)
		if (id->stage == LBV_CM_BOUND && id->route.source.port == port &&
		    now_ns < id->listen_by_ns)
			return true;
	return cm->vacated[port % LBV_CM_VACATED_PORTS].port == port &&
	       now_ns < cm->vacated[port % LBV_CM_VACATED_PORTS].until_ns;
}

static bool
keeps_to_its_version(const struct lbv_cm_id *id)
{
	return lbv_gid_is_ipv4(&id->route.source.ip) || (id->flags & LBV_CM_IPV6_ONLY) != 0;
}

/*
 * The errno for a port that another id has, or 0. Ids that both allow it may share a port, until
 * one of them listens. As on Linux, a wildcard on either side makes it EADDRNOTAVAIL.
 */
static int
port_conflict(const struct lbv_cm_id *id, bool may_share)
{
	const struct lbv_cm_endpoint *source = &id->route.source;
	const struct lbv_cm_id *other;

	LIST_FOREACH(other, &id->cm->by_port[source->port % LBV_CM_BUCKETS], by_port) {
		const union ibv_gid *ip = &other->route.source.ip;

		if (other == id || other->port_space != id->port_space ||
		    other->route.source.port != source->port)
			continue;
		if (may_share && (id->flags & other->flags & LBV_CM_REUSE_ADDRESS) != 0 &&
		    other->stage != LBV_CM_LISTENING)
			continue;
		if (lbv_gid_is_ipv4(ip) != lbv_gid_is_ipv4(&source->ip) &&
		    keeps_to_its_version(id) && keeps_to_its_version(other))
			continue;
		if (is_wildcard(ip) || is_wildcard(&source->ip))
			return EADDRNOTAVAIL;
		if (lbv_gid_equal(ip, &source->ip))
			return EADDRINUSE;
	}
	return 0;
}

static int
check_port(const struct lbv_cm_id *id, const char *verb, bool may_share)
{
	const int error = port_conflict(id, may_share);

	if (error == 0)
		return 0;
	return lbv_refuse(lbv_cm_id_device(id), error,
			  "%s: another id has port %u at %s; choose another port", verb,
			  id->route.source.port, lbv_gid_text(&id->route.source.ip).text);
}

static int
choose_port(struct lbv_cm_id *id)
{
	if (id->route.source.port != 0)
		return check_port(id, "bind", true);
	for (int i = 0; i < EPHEMERAL_PORTS; i++) {
		id->route.source.port =
			FIRST_EPHEMERAL_PORT + ++id->cm->last_port % EPHEMERAL_PORTS;
		if (port_conflict(id, false) == 0)
			return 0;
	}
	return lbv_refuse(lbv_cm_id_device(id), EADDRNOTAVAIL,
			  "bind: all %d ephemeral ports are taken", EPHEMERAL_PORTS);
}

/* Make a local address its device's, and both the id's. */
static int
set_source(struct lbv_cm_id *id, const union ibv_gid *ip)
{
	struct lbv_device *device = owner_of(id->cm, ip);
	const union ibv_gid gid = gid_of(id->cm, ip);
	const int index = lbv_port_add_gid(device, &gid);
	const struct lbv_cm_path path = {
		.local_gid = gid,
		.gid_index = index,
		.hop_limit = LBV_CM_HOP_LIMIT,
		.mtu = device->config.mtu,
		.ack_timeout = ACK_TIMEOUT,
		.device = device->index,
	};

	if (index < 0)
		return index;
	id->route.source.ip = *ip;
	lbv_cm_id_set_path(id, &path);
	return 0;
}

int
lbv_cm_bind(struct lbv_cm_id *id, const struct lbv_cm_endpoint *source, uint32_t flags)
{
	int ret = lbv_cm_id_expect(id, LBV_CM_UNBOUND, "bind");

	if (ret < 0)
		return ret;
	if (!is_wildcard(&source->ip) && !is_local(id->cm, &source->ip, flags))
		return lbv_refuse(lbv_cm_id_device(id), EADDRNOTAVAIL,
				  "bind: %s is an address of neither this host nor the device",
				  lbv_gid_text(&source->ip).text);
	id->flags = flags & ID_FLAGS;
	id->route = (struct lbv_cm_route){.source = {source->ip, (uint16_t)source->port}};
	ret = choose_port(id);
	if (ret == 0 && !is_wildcard(&source->ip) &&
	    !lbv_wire_hides(owner_of(id->cm, &source->ip), &source->ip))
		ret = set_source(id, &source->ip);
	if (ret < 0)
		return ret;
	LIST_INSERT_HEAD(&id->cm->by_port[id->route.source.port % LBV_CM_BUCKETS], id, by_port);
	id->holds_port = true;
	id->listen_by_ns = grace_from_now(id->cm);
	id->stage = LBV_CM_BOUND;
	return 0;
}

void
lbv_cm_unbind(struct lbv_cm_id *id)
{
	lbv_timers_cancel(&id->cm->timers, &id->resolve_timer.timer);
	if (id->stage == LBV_CM_LISTENING) {
		id->cm->devices[id->route.path.device].nb_listeners--;
		vacate(id->cm, id->route.source.port);
	}
	if (id->holds_port)
		LIST_REMOVE(id, by_port);
}

int
lbv_cm_listen(struct lbv_cm_id *id, uint32_t flags)
{
	int ret = lbv_cm_id_expect(id, LBV_CM_BOUND, "listen");

	if (ret < 0)
		return ret;
	id->flags = flags & ID_FLAGS;
	ret = check_port(id, "listen", false);
	if (ret < 0)
		return ret;
	id->stage = LBV_CM_LISTENING;
	id->cm->devices[id->route.path.device].nb_listeners++;
	return 0;
}

/* The address in the IP header counts only if the datagram was sent to it. */
struct lbv_cm_id *
lbv_cm_find_listener(const struct lbv_cm *cm, uint64_t service, const struct lbv_cm_route *route)
{
	const union ibv_gid gid = gid_of(cm, &route->source.ip);
	struct lbv_cm_id *id;

	if (!lbv_gid_equal(&gid, &route->path.local_gid))
		return NULL;
	LIST_FOREACH(id, &cm->by_port[route->source.port % LBV_CM_BUCKETS], by_port)
		if (id->stage == LBV_CM_LISTENING && id->port_space == service >> 16 &&
		    id->route.source.port == route->source.port && covers(id, &route->source.ip))
			break;
	return id;
}

static void
finish_resolving(struct lbv_cm_id *id, int status)
{
	const struct lbv_cm_event event = {
		status == 0 ? RDMA_CM_EVENT_ADDR_RESOLVED : RDMA_CM_EVENT_ADDR_ERROR, status};

	if (status < 0)
		lbv_device_log(lbv_cm_id_device(id), "resolve %s: %s",
			       lbv_gid_text(&id->route.destination.ip).text, lbv_last_error());
	id->stage = status == 0 ? LBV_CM_ADDRESS_RESOLVED : LBV_CM_BOUND;
	lbv_cm_id_raise(id, &event);
}

static void
seek_neighbour(struct lbv_cm_timer *timer)
{
	struct lbv_cm_id *id = container_of(timer, struct lbv_cm_id, resolve_timer);
	int ret = lbv_wire_resolve(lbv_cm_id_device(id), &id->route.path.remote_gid);

	if (ret == 0)
		finish_resolving(id, 0);
	else if (ret != -EINPROGRESS)
		finish_resolving(id, lbv_fail(-ret, "the port has no way there; check --ip, and "
						    "--gateway or the kernel's routes"));
	else if (lbv_device_time_ns(id->cm->first) + RESOLVE_PERIOD_NS >= id->resolve_deadline_ns)
		finish_resolving(id, lbv_fail(ETIMEDOUT, "no neighbour answered in time"));
	else
		lbv_cm_timer_start(id->cm, timer, RESOLVE_PERIOD_NS);
}

/* An id at a wildcard takes a local peer's own address and device, or else the port's. */
static int
choose_source(struct lbv_cm_id *id, bool peer_is_local)
{
	const struct lbv_device *device = id->cm->first;
	const union ibv_gid *peer = &id->route.destination.ip;
	union ibv_gid source = id->route.source.ip;
	bool is_remote = !peer_is_local && !lbv_gid_is_multicast(peer);

	if (is_remote && device->wire == NULL)
		return lbv_fail(EHOSTUNREACH, "it is not an address of this host, and the device "
					      "has no --port to reach others");
	if (is_wildcard(&source) && peer_is_local)
		source = gid_of(id->cm, peer);
	else if (is_wildcard(&source))
		source = lbv_gid_is_ipv4(&device->config.gid) == lbv_gid_is_ipv4(peer)
				 ? device->config.gid
				 : loopback_like(peer);
	if (is_remote && !lbv_gid_equal(&source, &device->config.gid))
		return lbv_fail(ENETUNREACH,
				"other hosts are reached only from the device's --ip, %s",
				lbv_gid_text(&device->config.gid).text);
	return set_source(id, &source);
}

static int
choose_path(struct lbv_cm_id *id, bool peer_is_local)
{
	struct lbv_cm_route *route = &id->route;
	const union ibv_gid peer = gid_of(id->cm, &route->destination.ip);
	int ret = choose_source(id, peer_is_local);

	if (ret == 0 && peer_is_local)
		ret = lbv_port_add_gid(owner_of(id->cm, &peer), &peer);
	if (ret < 0)
		return ret;
	route->path.remote_gid = peer;
	route->path.flow_label =
		(route->source.port * 31 + route->destination.port) & IB_GRH_FLOWLABEL_MASK;
	return 0;
}

int
lbv_cm_resolve(struct lbv_cm_id *id, const struct lbv_cm_endpoint *destination, uint32_t flags,
	       uint32_t timeout_ms)
{
	const union ibv_gid *source = &id->route.source.ip;
	union ibv_gid peer = destination->ip;
	int ret = lbv_cm_id_expect(id, LBV_CM_BOUND, "resolve address");
	bool peer_is_local;

	if (ret < 0)
		return ret;
	if (!lbv_gid_is_zero(source) && lbv_gid_is_ipv4(source) != lbv_gid_is_ipv4(&peer))
		return lbv_refuse(lbv_cm_id_device(id), EINVAL,
				  "resolve %s: the id is bound to %s, of another IP version",
				  lbv_gid_text(&peer).text, lbv_gid_text(source).text);
	if (is_wildcard(&peer))
		peer = is_wildcard(source) ? loopback_like(&peer) : *source;
	peer_is_local = is_local(id->cm, &peer, flags);
	id->route.destination = (struct lbv_cm_endpoint){peer, (uint16_t)destination->port};
	ret = choose_path(id, peer_is_local);
	if (ret < 0 || peer_is_local || lbv_gid_is_multicast(&peer)) {
		finish_resolving(id, ret);
		return 0;
	}
	id->stage = LBV_CM_RESOLVING;
	id->resolve_deadline_ns =
		lbv_device_time_ns(id->cm->first) + (uint64_t)timeout_ms * NS_PER_MS;
	id->resolve_timer.expired = seek_neighbour;
	seek_neighbour(&id->resolve_timer);
	return 0;
}
