/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdlib.h>

#include <abi/gid.h>
#include <ipc/doorbell.h>

#include "connection.h"

static int
connect_qp(struct lbv_qp *qp)
{
	struct lbv_device *device = qp->object.device;

	if (qp->wire == NULL) {
		qp->wire = calloc(1, sizeof(*qp->wire));
		if (qp->wire == NULL)
			return lbv_refuse(device, ENOMEM, "modify QP %u: out of memory", qp->num);
		qp->wire->recovery.window = LBV_MAX_WINDOW;
		qp->wire->ack.syndrome = LBV_SILENCE;
	}
	qp->wire->link = lbv_link_to(device, &qp->address.gid);
	qp->wire->path_is_known = false;
	/* Its worker asks for the peer's MAC address before the first request needs it. */
	if (qp->wire->link == LBV_LINK_EXTERNAL)
		lbv_qp_wake(qp);
	return 0;
}

static void
disconnect_qp(struct lbv_qp *qp)
{
	free(qp->wire);
	qp->wire = NULL;
}

static int
find_peer(struct lbv_device *device, const struct lbv_address *address)
{
	if (lbv_wire_hides(device, &device->port.gids[address->source_gid_index]))
		return -ENETUNREACH;
	return lbv_wire_resolve(device, &address->gid);
}

const struct lbv_wire_ops lbv_wire_ops = {connect_qp, disconnect_qp, find_peer};

static enum lbv_neighbour_state
resolve(struct lbv_wire_worker *worker, const union ibv_gid *gid, struct lbv_link_address *address)
{
	struct lbv_neighbours *neighbours = &worker->device->wire->neighbours;
	const union ibv_gid *next_hop = lbv_neighbours_next_hop(neighbours, gid);
	const uint16_t vlan = worker->ends[LBV_LINK_EXTERNAL].link->vlan;
	enum lbv_neighbour_state state;
	bool must_ask;

	if (lbv_gid_is_multicast(gid)) {
		*address = (struct lbv_link_address){lbv_multicast_mac(gid), vlan};
		return LBV_NEIGHBOUR_KNOWN;
	}
	state = lbv_neighbours_look_up(neighbours, next_hop, lbv_transport_now(worker->transport),
				       address, &must_ask);
	if (must_ask)
		lbv_host_ask(worker, next_hop, vlan ?: address->vlan);
	return state;
}

/* Fill in what the external link decides of a route, and say whether its frames can go. */
static enum lbv_neighbour_state
route_outside(struct lbv_wire_worker *worker, const struct lbv_address *address,
	      struct lbv_roce_route *route)
{
	const union ibv_gid *source = &worker->device->port.gids[address->source_gid_index];
	const union ibv_gid *own = &worker->device->config.gid;
	const bool is_group = lbv_gid_is_multicast(&address->gid);
	enum lbv_neighbour_state state;
	struct lbv_link_address next_hop;

	/* As on Linux, where the route's replaces it. Many programs ask for 1. */
	if (!is_group)
		route->hop_limit = LBV_HOP_LIMIT;
	/* A socket has one address and one port, and the kernel finds the way. */
	if (worker->ends[LBV_LINK_EXTERNAL].link->udp != NULL) {
		route->udp_source_port = LBV_ROCE_UDP_PORT;
		return is_group || !lbv_gid_equal(source, own) ? LBV_NEIGHBOUR_SILENT
							       : LBV_NEIGHBOUR_KNOWN;
	}
	if (lbv_gid_is_loopback(source) || lbv_gid_is_ipv4(source) != lbv_gid_is_ipv4(own))
		return LBV_NEIGHBOUR_SILENT;
	state = resolve(worker, &address->gid, &next_hop);
	route->dest_mac = next_hop.mac;
	route->has_vlan = next_hop.vlan != 0;
	route->vlan_tci = address->service_level << LBV_VLAN_PRIORITY_SHIFT | next_hop.vlan;
	return state;
}

static void
await_neighbour(struct lbv_wire_worker *worker, const struct lbv_qp *qp, uint32_t generation)
{
	if (worker->resolving.count == 0) {
		worker->resolving_generation = generation;
		worker->resolving_due_ns =
			lbv_transport_now(worker->transport) + LBV_NEIGHBOUR_ASK_NS;
	}
	lbv_wait_list_add(&worker->resolving, lbv_object_handle(&qp->object));
}

int
lbv_wire_resolve(struct lbv_device *device, const union ibv_gid *peer)
{
	const struct lbv_udp_port *udp;
	struct lbv_neighbours *neighbours;

	if (device->wire == NULL || lbv_link_to(device, peer) != LBV_LINK_EXTERNAL ||
	    lbv_gid_is_ipv4(peer) != lbv_gid_is_ipv4(&device->config.gid))
		return -ENETUNREACH;
	if (lbv_gid_is_multicast(peer))
		return 0;
	udp = device->wire->links[LBV_LINK_EXTERNAL].udp;
	if (udp != NULL)
		return lbv_udp_port_check_route(udp, peer) < 0 ? -ENETUNREACH : 0;
	neighbours = &device->wire->neighbours;
	if (lbv_neighbours_want(neighbours, lbv_neighbours_next_hop(neighbours, peer)))
		return 0;
	lbv_wake_worker(device->engine->board, 0);
	return -EINPROGRESS;
}

/* An ethdev port's address is not the kernel's, so programs on this host use the kernel's. */
bool
lbv_wire_hides(const struct lbv_device *device, const union ibv_gid *ip)
{
	const struct lbv_wire *wire = device->wire;

	if (wire == NULL || device->index != 0 || !lbv_link_exists(&wire->links[LBV_LINK_EXTERNAL]))
		return false;
	return wire->links[LBV_LINK_EXTERNAL].udp != NULL ? !lbv_gid_equal(ip, &device->config.gid)
							  : lbv_gid_is_loopback(ip);
}

void
lbv_paths_tend(struct lbv_wire_worker *worker)
{
	struct lbv_neighbours *neighbours = &worker->device->wire->neighbours;
	struct lbv_link_address address;
	union ibv_gid wanted;

	if (lbv_neighbours_take_wanted(neighbours, &wanted))
		resolve(worker, &wanted, &address);
	if (worker->resolving.count == 0 ||
	    (lbv_neighbours_generation(neighbours) == worker->resolving_generation &&
	     lbv_transport_now(worker->transport) < worker->resolving_due_ns))
		return;
	while (worker->resolving.count != 0)
		lbv_wait_list_add(worker->ready, lbv_wait_list_take(&worker->resolving));
}

bool
lbv_path_find(struct lbv_wire_worker *worker, const struct lbv_qp *qp,
	      const struct lbv_address *address, uint32_t peer_qp_num, struct lbv_path *path)
{
	struct lbv_device *device = worker->device;
	uint32_t generation = lbv_neighbours_generation(&device->wire->neighbours);
	const union ibv_gid *source = &device->port.gids[address->source_gid_index];
	struct lbv_link_end *end = &worker->ends[lbv_link_to(device, &address->gid)];
	const struct lbv_device *peer = lbv_device_of(device->engine, &address->gid);
	enum lbv_neighbour_state state = LBV_NEIGHBOUR_KNOWN;
	struct lbv_roce_route route = {
		.flow_label = address->flow_label,
		.udp_source_port = lbv_roce_source_port(address->flow_label, qp->num, peer_qp_num),
		.pkey = LBV_DEFAULT_PKEY,
		.traffic_class = address->traffic_class,
		.hop_limit = address->hop_limit,
	};

	/* The peer's address has since become the device's own, and there is no loopback. */
	if (end->link == NULL) {
		*path = (struct lbv_path){0};
		return true;
	}
	route.source_mac = end->mac;
	route.dest_mac = end->mac;
	if (end->link->kind == LBV_LINK_LOOPBACK && peer != NULL)
		route.dest_mac = lbv_switch_link_mac(end->mac, peer->index);
	path->receiver = 0;
	if (end->link->kind == LBV_LINK_EXTERNAL)
		state = route_outside(worker, address, &route);
	else if (end->link->steered)
		path->receiver = RTE_BIT32(lbv_worker_of(device->engine, peer_qp_num)) &
				 ~RTE_BIT32(worker->id);
	/* QP 1 serves every peer, so it waits for none. */
	if (state == LBV_NEIGHBOUR_ASKED && qp->num != LBV_GSI_QPN) {
		await_neighbour(worker, qp, generation);
		return false;
	}
	path->end = state == LBV_NEIGHBOUR_KNOWN ? end : NULL;
	path->flow = lbv_congestion_join(worker, qp, &route);
	memcpy(route.source_gid, source->raw, sizeof(route.source_gid));
	memcpy(route.dest_gid, address->gid.raw, sizeof(route.dest_gid));
	/* A group of the other IP version has only local members. */
	if (lbv_roce_template_init(&path->headers, &route) < 0)
		*path = (struct lbv_path){0};
	return true;
}
