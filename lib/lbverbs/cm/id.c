/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdlib.h>

#include "id.h"

struct lbv_cm_id *
lbv_cm_id_find(const struct lbv_cm_client *client, uint32_t handle)
{
	struct lbv_cm_id *id;

	LIST_FOREACH(id, &client->cm->by_handle[handle % LBV_CM_BUCKETS], by_handle)
		if (id->handle == handle && id->channel->client == client)
			break;
	return id;
}

bool
lbv_cm_port_space_takes(enum rdma_port_space port_space, uint32_t qp_type)
{
	bool is_connected =
		qp_type == IBV_QPT_RC || qp_type == IBV_QPT_UC || qp_type == IBV_QPT_XRC_SEND;

	switch (port_space) {
	case RDMA_PS_TCP:
		return is_connected;
	case RDMA_PS_UDP:
	case RDMA_PS_IPOIB:
		return qp_type == IBV_QPT_UD;
	case RDMA_PS_IB:
		return is_connected || qp_type == IBV_QPT_UD;
	default:
		return false;
	}
}

int
lbv_cm_id_create(struct lbv_cm_channel *channel, uint32_t port_space, struct lbv_cm_id **result)
{
	struct lbv_cm *cm = channel->client->cm;
	struct lbv_cm_id *id;

	if (!lbv_cm_port_space_takes(port_space, IBV_QPT_RC) &&
	    !lbv_cm_port_space_takes(port_space, IBV_QPT_UD))
		return lbv_refuse(cm->first, EINVAL,
				  "create id: %#x is no port space; use RDMA_PS_TCP or RDMA_PS_UDP",
				  port_space);
	id = cm->nb_ids < LBV_CM_MAX_IDS ? malloc(sizeof(*id)) : NULL;
	if (id == NULL)
		return lbv_refuse(cm->first, ENOMEM,
				  "create id: the device has %u ids, and the limit is %d",
				  cm->nb_ids, LBV_CM_MAX_IDS);
	while (++cm->last_handle == LBV_NO_HANDLE ||
	       lbv_cm_id_find(channel->client, cm->last_handle) != NULL)
		;
	*id = (struct lbv_cm_id){cm, channel, cm->last_handle, port_space};
	TAILQ_INIT(&id->events);
	TAILQ_INIT(&id->untaken);
	LIST_INSERT_HEAD(&channel->ids, id, in_channel);
	LIST_INSERT_HEAD(&cm->by_handle[id->handle % LBV_CM_BUCKETS], id, by_handle);
	cm->nb_ids++;
	cm->devices[0].nb_ids++;
	*result = id;
	return 0;
}

void
lbv_cm_id_set_path(struct lbv_cm_id *id, const struct lbv_cm_path *path)
{
	id->cm->devices[id->route.path.device].nb_ids--;
	id->cm->devices[path->device].nb_ids++;
	id->route.path = *path;
}

void
lbv_cm_id_leave_listener(struct lbv_cm_id *id)
{
	if (id->listener == NULL)
		return;
	TAILQ_REMOVE(&id->listener->untaken, id, in_listener);
	id->listener->nb_untaken--;
	id->listener = NULL;
}

static void
free_id(struct lbv_cm_id *id)
{
	lbv_cm_id_leave_listener(id);
	if (id->connection != NULL)
		lbv_cm_connection_release(id->connection);
	lbv_cm_unbind(id);
	lbv_cm_id_move_events(id, NULL);
	LIST_REMOVE(id, in_channel);
	LIST_REMOVE(id, by_handle);
	id->cm->nb_ids--;
	id->cm->devices[id->route.path.device].nb_ids--;
	free(id);
}

void
lbv_cm_id_destroy(struct lbv_cm_id *id)
{
	struct lbv_cm_id *child, *next;

	for (child = TAILQ_FIRST(&id->untaken); child != NULL; child = next) {
		next = TAILQ_NEXT(child, in_listener);
		free_id(child);
	}
	free_id(id);
}

static void
move_id(struct lbv_cm_id *id, struct lbv_cm_channel *channel)
{
	lbv_cm_id_move_events(id, channel);
	LIST_REMOVE(id, in_channel);
	LIST_INSERT_HEAD(&channel->ids, id, in_channel);
	id->channel = channel;
}

void
lbv_cm_id_migrate(struct lbv_cm_id *id, struct lbv_cm_channel *channel)
{
	struct lbv_cm_id *child;

	move_id(id, channel);
	TAILQ_FOREACH(child, &id->untaken, in_listener)
		move_id(child, channel);
}

int
lbv_cm_id_adopt(struct lbv_cm_id *listener, struct lbv_cm_connection *connection,
		const struct lbv_cm_route *route, const struct lbv_cm_terms *terms)
{
	const struct lbv_cm_event event = {RDMA_CM_EVENT_CONNECT_REQUEST,
					   .listener = listener->handle, .terms = *terms};
	struct lbv_cm_id *id;
	int ret = lbv_cm_id_create(listener->channel, listener->port_space, &id);

	if (ret < 0)
		return ret;
	lbv_cm_id_set_path(id, &route->path);
	id->route = *route;
	ret = lbv_cm_id_raise(id, &event);
	if (ret < 0) {
		free_id(id);
		return ret;
	}
	id->stage = LBV_CM_CONNECTING;
	id->connection = connection;
	connection->owner = id;
	id->listener = listener;
	TAILQ_INSERT_TAIL(&listener->untaken, id, in_listener);
	listener->nb_untaken++;
	return 0;
}

int
lbv_cm_id_expect(const struct lbv_cm_id *id, enum lbv_cm_stage stage, const char *verb)
{
	static const char *const texts[] = {
		[LBV_CM_UNBOUND] = "new",
		[LBV_CM_BOUND] = "just bound",
		[LBV_CM_LISTENING] = "listening",
		[LBV_CM_RESOLVING] = "resolving an address",
		[LBV_CM_ADDRESS_RESOLVED] = "just past rdma_resolve_addr",
		[LBV_CM_ROUTE_RESOLVED] = "just past rdma_resolve_route",
		[LBV_CM_CONNECTING] = "past a connection request",
	};

	if (id->stage == stage)
		return 0;
	return lbv_refuse(lbv_cm_id_device(id), EINVAL, "%s: the id must be %s, but is %s", verb,
			  texts[stage], texts[id->stage]);
}
