/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* What a peer's messages do. Any of them may be lost, late, doubled or false. */

#include <abi/gid.h>

#include "id.h"
#include "log_types.h"

/* What an MRA asks for while a program thinks: 17 s. */
#define SERVICE_TIMEOUT 22
/* The most that a peer is given for one answer: 69 s. */
#define LONGEST_TIMEOUT 24

struct arrival {
	struct lbv_cm *cm;
	struct lbv_device *device;
	const struct lbv_gsi_origin *origin;
	struct lbv_cm_message message;
	struct lbv_cm_connection *connection; /* NULL if the message belongs to none. */
};

/* Send an answer that is not sent again unless the peer asks again. */
static void
answer(const struct arrival *arrival, struct lbv_cm_message reply)
{
	uint8_t mad[LBV_MAD_SIZE];

	reply.transaction = arrival->message.transaction;
	reply.sender_id = arrival->connection != NULL ? arrival->connection->local_id
						      : arrival->message.receiver_id;
	reply.receiver_id = arrival->message.sender_id;
	reply.service = arrival->message.service;
	reply.subject = arrival->message.kind == LBV_CM_REP ? LBV_CM_ABOUT_REP : LBV_CM_ABOUT_REQ;
	lbv_cm_build(&reply, mad);
	lbv_cm_send(arrival->cm, &arrival->origin->path, arrival->origin->qp_num, mad);
}

static void
ask_for_patience(const struct arrival *arrival)
{
	answer(arrival, (struct lbv_cm_message){LBV_CM_MRA, .timeout = SERVICE_TIMEOUT});
}

static void
turn_down(const struct arrival *arrival, enum lbv_cm_reject_reason reason)
{
	uint32_t status = reason == LBV_CM_REJECT_NO_LISTENER ? LBV_CM_SIDR_NO_LISTENER
							      : LBV_CM_SIDR_REJECTED;

	if (arrival->message.kind == LBV_CM_SIDR_REQ)
		answer(arrival, (struct lbv_cm_message){LBV_CM_SIDR_REP, .status = status});
	else
		answer(arrival, (struct lbv_cm_message){LBV_CM_REJ, .status = reason});
}

static void
refuse_request(const struct arrival *arrival, enum lbv_cm_reject_reason reason, const char *why)
{
	lbv_device_log(arrival->device,
		       "connection manager: rejected a request from %s for port %u: %s",
		       lbv_gid_text(&arrival->origin->path.remote_gid).text,
		       (uint16_t)arrival->message.service, why);
	turn_down(arrival, reason);
}

/*
 * A QP has one peer. If the sender's is in a connection already, one of the two is stale, and
 * both end: the message is rejected, and the older one is disconnected.
 */
static bool
refuse_if_stale(const struct arrival *arrival, uint32_t qp_num)
{
	const union ibv_gid *peer = &arrival->origin->path.remote_gid;
	struct lbv_cm_connection *older;

	LIST_FOREACH(older, &arrival->cm->by_remote_qp[qp_num % LBV_CM_BUCKETS], by_remote_qp)
		if (older->remote_qp_num == qp_num && lbv_gid_equal(&older->path.remote_gid, peer))
			break;
	if (older == NULL)
		return false;
	lbv_device_log(arrival->device,
		       "connection manager: rejected QP %u of %s, which has a connection already",
		       qp_num, lbv_gid_text(peer).text);
	turn_down(arrival, LBV_CM_REJECT_STALE);
	if (older->state == LBV_CM_ESTABLISHED)
		lbv_cm_connection_disconnect(older);
	return true;
}

static void
repeated_request(const struct arrival *arrival)
{
	struct lbv_cm_connection *connection = arrival->connection;

	if (connection->state == LBV_CM_REQUEST_RECEIVED) {
		if (connection->qp_type != IBV_QPT_UD)
			ask_for_patience(arrival);
	} else if (connection->state == LBV_CM_REPLY_SENT || connection->last_kind == LBV_CM_REJ ||
		   connection->last_kind == LBV_CM_SIDR_REP) {
		lbv_cm_connection_send_again(connection);
	} else if (connection->state >= LBV_CM_TIME_WAIT) {
		turn_down(arrival, LBV_CM_REJECT_STALE);
	}
}

/* The GIDs are the datagram's own, whatever the request claims. */
static struct lbv_cm_route
route_back(const struct arrival *arrival)
{
	const struct lbv_cm_route *theirs = &arrival->message.route;
	struct lbv_cm_route route = {theirs->destination, theirs->source, arrival->origin->path};

	route.path.mtu = arrival->device->config.mtu;
	if (arrival->message.kind == LBV_CM_REQ) {
		route.path.flow_label = theirs->path.flow_label;
		route.path.traffic_class = theirs->path.traffic_class;
		route.path.mtu = theirs->path.mtu;
		route.path.ack_timeout = theirs->path.ack_timeout;
	}
	return route;
}

static bool
open_passive(const struct arrival *arrival, struct lbv_cm_id *listener,
	     const struct lbv_cm_route *route)
{
	const struct lbv_cm_message *request = &arrival->message;
	struct lbv_cm_connection *connection =
		lbv_cm_connection_new(arrival->cm, LBV_CM_REQUEST_RECEIVED);

	if (connection == NULL)
		return false;
	connection->qp_type = request->terms.qp_type;
	connection->is_passive = true;
	connection->remote_id = request->sender_id;
	lbv_cm_connection_meet_qp(connection, request->terms.qp_num);
	connection->transaction = request->transaction;
	connection->service = request->service;
	connection->path = route->path;
	connection->manager_qp_num = arrival->origin->qp_num;
	LIST_INSERT_HEAD(&arrival->cm->by_remote_id[connection->remote_id % LBV_CM_BUCKETS],
			 connection, by_remote_id);
	if (lbv_cm_id_adopt(listener, connection, route, &request->terms) == 0)
		return true;
	lbv_cm_connection_free(connection);
	return false;
}

static void
receive_request(const struct arrival *arrival)
{
	const struct lbv_cm_message *request = &arrival->message;
	struct lbv_cm_route route = route_back(arrival);
	struct lbv_cm_id *listener = NULL;

	if (arrival->connection != NULL) {
		repeated_request(arrival);
		return;
	}
	if (request->kind == LBV_CM_REQ && refuse_if_stale(arrival, request->terms.qp_num))
		return;
	if (request->has_ip_header)
		listener = lbv_cm_find_listener(arrival->cm, request->service, &route);
	if (listener == NULL &&
	    lbv_cm_port_awaits_listener(arrival->cm, (uint16_t)request->service))
		return; /* The peer will ask again. */
	if (listener == NULL)
		refuse_request(arrival, LBV_CM_REJECT_NO_LISTENER, "nothing listens there");
	else if (!lbv_cm_port_space_takes(listener->port_space, request->terms.qp_type))
		refuse_request(arrival, LBV_CM_REJECT_INVALID_TRANSPORT,
			       "the port space does not take its type of QP");
	else if (route.path.mtu < IBV_MTU_256 || route.path.mtu > arrival->device->config.mtu)
		refuse_request(arrival, LBV_CM_REJECT_INVALID_MTU,
			       "its MTU is beyond the port's; give both devices the same --mtu");
	else if (listener->nb_untaken >= LBV_CM_BACKLOG)
		return; /* The peer will ask again. */
	else if (!open_passive(arrival, listener, &route))
		refuse_request(arrival, LBV_CM_REJECT_NO_RESOURCES,
			       "the device has no room for another connection");
}

static void
receive_mra(const struct arrival *arrival)
{
	struct lbv_cm_connection *connection = arrival->connection;
	const struct lbv_cm_message *mra = &arrival->message;

	if ((connection->state == LBV_CM_REQUEST_SENT && mra->subject == LBV_CM_ABOUT_REQ) ||
	    (connection->state == LBV_CM_REPLY_SENT && mra->subject == LBV_CM_ABOUT_REP))
		lbv_cm_timer_start(
			connection->cm, &connection->timer,
			lbv_cm_timeout_ns(RTE_MIN(mra->timeout, (uint32_t)LONGEST_TIMEOUT)) +
				lbv_cm_timeout_ns(LBV_CM_RESPONSE_TIMEOUT));
}

/* To a program that has its connection, a peer that backs out has disconnected. */
static void
receive_rej(const struct arrival *arrival)
{
	struct lbv_cm_connection *connection = arrival->connection;

	if (connection->state == LBV_CM_ESTABLISHED || connection->state == LBV_CM_DREQ_SENT) {
		lbv_cm_connection_end(connection, 0);
	} else if (connection->state < LBV_CM_ESTABLISHED) {
		lbv_cm_connection_enter(connection, LBV_CM_TIME_WAIT);
		lbv_cm_connection_raise(connection, RDMA_CM_EVENT_REJECTED,
					(int)arrival->message.status, &arrival->message.terms);
	}
}

static void
receive_rep(const struct arrival *arrival)
{
	struct lbv_cm_connection *connection = arrival->connection;
	struct lbv_cm_terms terms = arrival->message.terms;

	if (connection == NULL || connection->is_passive) {
		turn_down(arrival, LBV_CM_REJECT_INVALID_COMM_ID);
	} else if (connection->state == LBV_CM_REQUEST_SENT) {
		if (connection->qp_type == IBV_QPT_XRC_SEND)
			terms.qp_num = arrival->message.xrc_qp_num;
		if (refuse_if_stale(arrival, terms.qp_num))
			return;
		connection->remote_id = arrival->message.sender_id;
		lbv_cm_connection_meet_qp(connection, terms.qp_num);
		lbv_cm_connection_enter(connection, LBV_CM_REPLY_RECEIVED);
		lbv_cm_connection_raise(connection, RDMA_CM_EVENT_CONNECT_RESPONSE, 0, &terms);
	} else if (connection->state == LBV_CM_REPLY_RECEIVED) {
		ask_for_patience(arrival);
	} else if (connection->state <= LBV_CM_DREQ_SENT) {
		answer(arrival, (struct lbv_cm_message){LBV_CM_RTU});
	} else {
		turn_down(arrival, LBV_CM_REJECT_STALE);
	}
}

static void
receive_rtu(const struct arrival *arrival)
{
	if (arrival->connection->state == LBV_CM_REPLY_SENT)
		lbv_cm_connection_confirm(arrival->connection);
}

/* The DREP does not wait for the program, and goes out for a forgotten connection too. */
static void
receive_dreq(const struct arrival *arrival)
{
	struct lbv_cm_connection *connection = arrival->connection;

	if (connection != NULL && connection->state >= LBV_CM_REPLY_SENT &&
	    connection->state <= LBV_CM_DREQ_SENT) {
		if (arrival->message.receiver_qp_num != connection->local_qp_num)
			return;
		/* It stands for an RTU that was lost. */
		if (connection->state == LBV_CM_REPLY_SENT) {
			lbv_cm_connection_enter(connection, LBV_CM_ESTABLISHED);
			lbv_cm_connection_raise(connection, RDMA_CM_EVENT_ESTABLISHED, 0, NULL);
		}
		lbv_cm_connection_end(connection, 0);
	}
	answer(arrival, (struct lbv_cm_message){LBV_CM_DREP});
}

static void
receive_drep(const struct arrival *arrival)
{
	if (arrival->connection->state == LBV_CM_DREQ_SENT)
		lbv_cm_connection_end(arrival->connection, 0);
}

static void
receive_sidr_rep(const struct arrival *arrival)
{
	const struct lbv_cm_message *reply = &arrival->message;

	if (arrival->connection->state != LBV_CM_REQUEST_SENT)
		return;
	lbv_cm_connection_enter(arrival->connection, LBV_CM_TIME_WAIT);
	lbv_cm_connection_raise(arrival->connection,
				reply->status == LBV_CM_SIDR_VALID ? RDMA_CM_EVENT_ESTABLISHED
								   : RDMA_CM_EVENT_UNREACHABLE,
				(int)reply->status, &reply->terms);
}

static bool
belongs_to(const struct arrival *arrival, const struct lbv_cm_connection *connection)
{
	const struct lbv_cm_message *message = &arrival->message;
	bool is_sidr = message->kind == LBV_CM_SIDR_REQ || message->kind == LBV_CM_SIDR_REP;
	bool peer_is_known = connection->is_passive || connection->remote_id != 0;

	return is_sidr == (connection->qp_type == IBV_QPT_UD) &&
	       connection->path.device == arrival->device->index &&
	       lbv_gid_equal(&connection->path.remote_gid, &arrival->origin->path.remote_gid) &&
	       (!peer_is_known || connection->remote_id == message->sender_id);
}

/* A request has no receiver's id yet, nor has the REJ that takes one back. */
static struct lbv_cm_connection *
find_connection(const struct arrival *arrival)
{
	const struct lbv_cm_message *message = &arrival->message;
	struct lbv_cm_connection *connection;

	if (message->receiver_id != 0) {
		connection = lbv_cm_connection_find(arrival->cm, message->receiver_id);
		return connection != NULL && belongs_to(arrival, connection) ? connection : NULL;
	}
	if (message->kind != LBV_CM_REQ && message->kind != LBV_CM_SIDR_REQ &&
	    message->kind != LBV_CM_REJ)
		return NULL;
	LIST_FOREACH(connection, &arrival->cm->by_remote_id[message->sender_id % LBV_CM_BUCKETS],
		     by_remote_id)
		if (belongs_to(arrival, connection))
			break;
	return connection;
}

static const struct {
	void (*receive)(const struct arrival *arrival);
	bool needs_connection;
} rules[] = {
	[LBV_CM_REQ] = {receive_request},
	[LBV_CM_MRA] = {receive_mra, true},
	[LBV_CM_REJ] = {receive_rej, true},
	[LBV_CM_REP] = {receive_rep},
	[LBV_CM_RTU] = {receive_rtu, true},
	[LBV_CM_DREQ] = {receive_dreq},
	[LBV_CM_DREP] = {receive_drep, true},
	[LBV_CM_SIDR_REQ] = {receive_request},
	[LBV_CM_SIDR_REP] = {receive_sidr_rep, true},
};

void
lbv_cm_receive(struct lbv_device *device, const struct lbv_gsi_origin *origin, const void *mad,
	       size_t size)
{
	struct arrival arrival = {device->engine->cm, device, origin};

	if (lbv_cm_parse(mad, size, &arrival.message) < 0) {
		lbv_device_log(device,
			       "QP1 dropped %zu bytes from %s: they are no connection manager "
			       "message that it knows",
			       size, lbv_gid_text(&origin->path.remote_gid).text);
		return;
	}
	LBV_LOG(DEBUG, cm, "%s: %s from %s, id %#x to id %#x, status %u", device->name,
		lbv_cm_kind_name(arrival.message.kind), lbv_gid_text(&origin->path.remote_gid).text,
		arrival.message.sender_id, arrival.message.receiver_id, arrival.message.status);
	arrival.connection = find_connection(&arrival);
	if (arrival.connection != NULL || !rules[arrival.message.kind].needs_connection)
		rules[arrival.message.kind].receive(&arrival);
}
