/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The requests of librdmacm. Any bytes are safe. */

#include <sys/socket.h>

#include <rte_string_fns.h>

#include <abi/gid.h>

#include "session.h"

/* A program that reads no events cannot make the device hold more than this for an id. */
#define MAX_UNREAD_EVENTS 1024

struct call {
	struct lbv_cm_client *client;
	const struct lbv_cm_request *request;
	struct lbv_cm_channel *channel; /* What the handle names: this */
	struct lbv_cm_id *id;		/* or this. */
	struct lbv_cm_reply reply;
	struct lbv_message_fds fds;
};

static int
refuse_handle(const struct call *call, uint32_t handle)
{
	return lbv_fail(EBADF, "request %#x: the id or event channel %u has been destroyed",
			call->request->head.code, handle);
}

static int
create_channel(struct call *call)
{
	int ret = lbv_cm_channel_create(call->client, &call->channel);

	if (ret < 0)
		return ret;
	call->reply.handle = call->channel->handle;
	call->fds = (struct lbv_message_fds){1, {call->channel->client_fd}};
	return 0;
}

static int
create_id(struct call *call)
{
	int ret = lbv_cm_id_create(call->channel, call->request->port_space, &call->id);

	if (ret == 0)
		call->reply.handle = call->id->handle;
	return ret;
}

static int
migrate(struct call *call)
{
	struct lbv_cm_channel *channel = lbv_cm_channel_find(call->client, call->request->channel);

	if (channel == NULL)
		return refuse_handle(call, call->request->channel);
	lbv_cm_id_migrate(call->id, channel);
	return 0;
}

static int
bind_id(struct call *call)
{
	int ret = lbv_cm_bind(call->id, &call->request->source, call->request->flags);

	call->reply.route = call->id->route;
	return ret;
}

/* RoCE has no path to look up. */
static int
resolve_route(struct call *call)
{
	const struct lbv_cm_event event = {RDMA_CM_EVENT_ROUTE_RESOLVED};
	int ret = lbv_cm_id_expect(call->id, LBV_CM_ADDRESS_RESOLVED, "resolve route");

	if (ret < 0)
		return ret;
	call->id->route.path.traffic_class = (uint8_t)call->request->traffic_class;
	call->id->stage = LBV_CM_ROUTE_RESOLVED;
	return lbv_cm_id_raise(call->id, &event);
}

static int
connect_id(struct call *call)
{
	const struct lbv_cm_terms *terms = &call->request->terms;
	struct lbv_cm_id *id = call->id;
	uint64_t service = (uint64_t)id->port_space << 16 | id->route.destination.port;
	int ret = lbv_cm_id_expect(id, LBV_CM_ROUTE_RESOLVED, "connect");

	if (ret < 0)
		return ret;
	if (!lbv_cm_port_space_takes(id->port_space, terms->qp_type))
		return lbv_refuse(lbv_cm_id_device(id), EINVAL,
				  "connect: port space %#x does not take a QP of type %u",
				  id->port_space, terms->qp_type);
	if (lbv_gid_is_multicast(&id->route.path.remote_gid))
		return lbv_refuse(lbv_cm_id_device(id), EINVAL,
				  "connect: %s is a multicast address; use rdma_join_multicast",
				  lbv_gid_text(&id->route.path.remote_gid).text);
	id->route.path.ack_timeout = call->request->ack_timeout;
	ret = lbv_cm_connection_connect(id->cm, service, &id->route, terms, &id->connection);
	if (ret < 0)
		return ret;
	id->connection->owner = id;
	id->stage = LBV_CM_CONNECTING;
	return 0;
}

/* The library attaches the QP. This only puts the event in its place among the others. */
static int
join(struct call *call)
{
	const struct lbv_cm_event event = {RDMA_CM_EVENT_MULTICAST_JOIN,
					   .group = call->request->group};
	struct lbv_cm_id *id = call->id;
	int ret = id->stage == LBV_CM_BOUND ? 0
					    : lbv_cm_id_expect(id, LBV_CM_ADDRESS_RESOLVED, "join");

	return ret ?: lbv_cm_id_raise(id, &event);
}

static int
write_event(struct call *call)
{
	struct lbv_cm_event event = {call->request->written.type, call->request->written.status};

	if (event.type < LBV_CM_EVENT_ADDRINFO_RESOLVED || event.type > LBV_CM_EVENT_USER)
		return lbv_fail(EINVAL, "write event: only the device raises type %u", event.type);
	memcpy(event.argument, call->request->written.argument, sizeof(event.argument));
	return lbv_cm_id_raise(call->id, &event);
}

/* The calls that need a connection, by the name that a refusal gives them. */
static const char *const connection_verbs[LBV_CM_REQUEST_END] = {
	[LBV_CM_ACCEPT] = "accept",	    [LBV_CM_REJECT] = "reject",
	[LBV_CM_ESTABLISH] = "establish",   [LBV_CM_NOTIFY] = "notify",
	[LBV_CM_DISCONNECT] = "disconnect",
};

static int
serve_id(struct call *call)
{
	const struct lbv_cm_request *request = call->request;
	struct lbv_cm_id *id = call->id;

	if (id->nb_events >= MAX_UNREAD_EVENTS && request->head.code != LBV_CM_DESTROY_ID)
		return lbv_refuse(lbv_cm_id_device(id), ENOBUFS,
				  "the id has %d unread events; call rdma_get_cm_event",
				  MAX_UNREAD_EVENTS);
	if (connection_verbs[request->head.code] != NULL && id->connection == NULL)
		return lbv_cm_id_expect(id, LBV_CM_CONNECTING,
					connection_verbs[request->head.code]);
	switch (request->head.code) {
	case LBV_CM_DESTROY_ID:
		lbv_cm_id_destroy(id);
		return 0;
	case LBV_CM_MIGRATE:
		return migrate(call);
	case LBV_CM_BIND:
		return bind_id(call);
	case LBV_CM_LISTEN:
		return lbv_cm_listen(id, request->flags);
	case LBV_CM_RESOLVE_ADDRESS:
		return lbv_cm_resolve(id, &request->destination, request->flags,
				      request->timeout_ms);
	case LBV_CM_RESOLVE_ROUTE:
		return resolve_route(call);
	case LBV_CM_CONNECT:
		return connect_id(call);
	case LBV_CM_ACCEPT:
		return lbv_cm_connection_accept(id->connection, &request->terms);
	case LBV_CM_REJECT:
		return lbv_cm_connection_reject(id->connection, request->reason, &request->terms);
	case LBV_CM_ESTABLISH:
		return lbv_cm_connection_establish(id->connection);
	case LBV_CM_NOTIFY:
		return lbv_cm_connection_confirm(id->connection);
	case LBV_CM_DISCONNECT:
		call->reply.event_is_due = lbv_cm_connection_disconnect(id->connection);
		return 0;
	case LBV_CM_JOIN:
		return join(call);
	default:
		return write_event(call);
	}
}

static int
dispatch(struct call *call)
{
	const uint32_t code = call->request->head.code, handle = call->request->handle;

	if (code == LBV_CM_CREATE_CHANNEL)
		return create_channel(call);
	if (code != LBV_CM_DESTROY_CHANNEL && code != LBV_CM_GET_EVENT &&
	    code != LBV_CM_CREATE_ID) {
		call->id = lbv_cm_id_find(call->client, handle);
		return call->id != NULL ? serve_id(call) : refuse_handle(call, handle);
	}
	call->channel = lbv_cm_channel_find(call->client, handle);
	if (call->channel == NULL)
		return refuse_handle(call, handle);
	if (code == LBV_CM_GET_EVENT)
		return lbv_cm_channel_take(call->channel, &call->reply.event);
	if (code == LBV_CM_CREATE_ID)
		return create_id(call);
	lbv_cm_channel_destroy(call->channel);
	return 0;
}

bool
lbv_cm_serve(struct lbv_session *session, const void *message, size_t size)
{
	struct lbv_cm_request request;
	struct call call = {&session->cm_client, &request};
	int ret;

	if (size != sizeof(request))
		return false;
	memcpy(&request, message, size);
	if (request.head.code >= LBV_CM_REQUEST_END)
		return false;
	ret = lbv_cm_start(session->device);
	call.client->cm = session->device->engine->cm;
	if (ret == 0)
		ret = dispatch(&call);
	call.reply.head = (struct lbv_reply_head){LBV_PROTOCOL_VERSION, ret};
	if (ret < 0)
		rte_strscpy(call.reply.reason, lbv_last_error(), sizeof(call.reply.reason));
	ret = lbv_message_send(session->socket, &call.reply, sizeof(call.reply), &call.fds,
			       MSG_DONTWAIT);
	/* A program may end while one of its threads asks. Its socket's next event says so. */
	return ret == 0 || ret == -EPIPE || ret == -ECONNRESET;
}
