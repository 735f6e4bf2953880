/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The requests of librdmacm. Any bytes are safe. */

#include <stdlib.h>
#include <sys/socket.h>

#include <rte_string_fns.h>

#include <abi/gid.h>

#include "cm/id.h"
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
destroy_channel(struct call *call)
{
	lbv_cm_channel_destroy(call->channel);
	return 0;
}

static int
get_event(struct call *call)
{
	return lbv_cm_channel_take(call->channel, &call->reply.event);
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
destroy_id(struct call *call)
{
	lbv_cm_id_destroy(call->id);
	return 0;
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

static int
listen_on_id(struct call *call)
{
	return lbv_cm_listen(call->id, call->request->flags);
}

static int
resolve_address(struct call *call)
{
	const struct lbv_cm_request *request = call->request;

	return lbv_cm_resolve(call->id, &request->destination, request->flags, request->timeout_ms);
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
		return lbv_refuse(id->cm->device, EINVAL,
				  "connect: port space %#x does not take a QP of type %u",
				  id->port_space, terms->qp_type);
	if (lbv_gid_is_multicast(&id->route.path.remote_gid))
		return lbv_refuse(id->cm->device, EINVAL,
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

static int
accept_request(struct call *call)
{
	return lbv_cm_connection_accept(call->id->connection, &call->request->terms);
}

static int
reject(struct call *call)
{
	return lbv_cm_connection_reject(call->id->connection, call->request->reason,
					&call->request->terms);
}

static int
establish(struct call *call)
{
	return lbv_cm_connection_establish(call->id->connection);
}

static int
notify(struct call *call)
{
	return lbv_cm_connection_confirm(call->id->connection);
}

static int
disconnect(struct call *call)
{
	call->reply.event_is_due = lbv_cm_connection_disconnect(call->id->connection);
	return 0;
}

/* The library attaches the QP. This only puts the event in its place among the others. */
static int
join(struct call *call)
{
	const struct lbv_cm_event event = {RDMA_CM_EVENT_MULTICAST_JOIN,
					   .group = call->request->group};

	return lbv_cm_id_raise(call->id, &event);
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

enum operand {
	NOTHING,
	CHANNEL,
	ID
};

static const struct rule {
	int (*serve)(struct call *call);
	enum operand operand;
	const char *connection_verb; /* Set if the id must have a connection. */
} rules[LBV_CM_REQUEST_END - LBV_REQ_SERVICE_FIRST] = {
#define RULE(code) [LBV_CM_##code - LBV_REQ_SERVICE_FIRST]
	RULE(CREATE_CHANNEL) = {create_channel, NOTHING},
	RULE(DESTROY_CHANNEL) = {destroy_channel, CHANNEL},
	RULE(GET_EVENT) = {get_event, CHANNEL},
	RULE(CREATE_ID) = {create_id, CHANNEL},
	RULE(DESTROY_ID) = {destroy_id, ID},
	RULE(MIGRATE) = {migrate, ID},
	RULE(BIND) = {bind_id, ID},
	RULE(LISTEN) = {listen_on_id, ID},
	RULE(RESOLVE_ADDRESS) = {resolve_address, ID},
	RULE(RESOLVE_ROUTE) = {resolve_route, ID},
	RULE(CONNECT) = {connect_id, ID},
	RULE(ACCEPT) = {accept_request, ID, "accept"},
	RULE(REJECT) = {reject, ID, "reject"},
	RULE(ESTABLISH) = {establish, ID, "establish"},
	RULE(NOTIFY) = {notify, ID, "notify"},
	RULE(DISCONNECT) = {disconnect, ID, "disconnect"},
	RULE(JOIN) = {join, ID},
	RULE(WRITE_EVENT) = {write_event, ID},
};

static int
dispatch(struct call *call)
{
	const struct rule *rule = &rules[call->request->head.code - LBV_REQ_SERVICE_FIRST];
	uint32_t handle = call->request->handle;

	if (rule->operand == CHANNEL)
		call->channel = lbv_cm_channel_find(call->client, handle);
	if (rule->operand == ID)
		call->id = lbv_cm_id_find(call->client, handle);
	if (rule->operand != NOTHING && call->channel == NULL && call->id == NULL)
		return refuse_handle(call, handle);
	if (call->id == NULL || rule->serve == destroy_id)
		return rule->serve(call);
	if (call->id->nb_events >= MAX_UNREAD_EVENTS)
		return lbv_refuse(call->client->cm->device, ENOBUFS,
				  "the id has %d unread events; call rdma_get_cm_event",
				  MAX_UNREAD_EVENTS);
	if (rule->connection_verb != NULL && call->id->connection == NULL)
		return lbv_cm_id_expect(call->id, LBV_CM_CONNECTING, rule->connection_verb);
	return rule->serve(call);
}

static int
admit(struct lbv_session *session)
{
	int ret = lbv_cm_start(session->device);
	struct lbv_cm_client *client;

	if (ret < 0)
		return ret;
	client = calloc(1, sizeof(*client));
	if (client == NULL)
		return lbv_fail(ENOMEM, "the device has no memory for another client");
	client->cm = session->device->cm;
	session->extension_state = client;
	return 0;
}

static bool
serve(struct lbv_session *session, const void *message, size_t size)
{
	struct lbv_cm_request request;
	struct call call = {.request = &request};
	int ret;

	if (size != sizeof(request))
		return false;
	memcpy(&request, message, size);
	if (request.head.code >= LBV_CM_REQUEST_END)
		return false;
	ret = session->extension_state != NULL ? 0 : admit(session);
	call.client = session->extension_state;
	if (ret == 0)
		ret = dispatch(&call);
	call.reply.head = (struct lbv_reply_head){LBV_PROTOCOL_VERSION, ret};
	if (ret < 0)
		rte_strscpy(call.reply.reason, lbv_last_error(), sizeof(call.reply.reason));
	return lbv_message_send(session->socket, &call.reply, sizeof(call.reply), &call.fds,
				MSG_DONTWAIT) == 0;
}

static void
end(struct lbv_session *session)
{
	struct lbv_cm_client *client = session->extension_state;

	while (client != NULL && !LIST_EMPTY(&client->channels))
		lbv_cm_channel_destroy(LIST_FIRST(&client->channels));
	free(client);
	session->extension_state = NULL;
}

const struct lbv_extension lbv_cm_extension = {serve, end};
