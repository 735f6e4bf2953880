/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "id.h"

struct lbv_cm_channel *
lbv_cm_channel_find(const struct lbv_cm_client *client, uint32_t handle)
{
	struct lbv_cm_channel *channel;

	LIST_FOREACH(channel, &client->cm->channels[handle % LBV_CM_BUCKETS], by_handle)
		if (channel->handle == handle && channel->client == client)
			break;
	return channel;
}

int
lbv_cm_channel_create(struct lbv_cm_client *client, struct lbv_cm_channel **result)
{
	struct lbv_cm_channel *channel = malloc(sizeof(*channel));
	struct lbv_cm *cm = client->cm;
	int ends[2];

	if (channel == NULL)
		return lbv_refuse(cm->first, ENOMEM, "create event channel: out of memory");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
		free(channel);
		return lbv_refuse(cm->first, EMFILE,
				  "create event channel: the device has no descriptor left; raise "
				  "its ulimit -n");
	}
	while (++cm->last_handle == LBV_NO_HANDLE ||
	       lbv_cm_channel_find(client, cm->last_handle) != NULL)
		;
	*channel = (struct lbv_cm_channel){client, cm->last_handle, ends[0], ends[1]};
	TAILQ_INIT(&channel->events);
	LIST_INSERT_HEAD(&client->channels, channel, in_client);
	LIST_INSERT_HEAD(&cm->channels[channel->handle % LBV_CM_BUCKETS], channel, by_handle);
	*result = channel;
	return 0;
}

void
lbv_cm_channel_destroy(struct lbv_cm_channel *channel)
{
	while (!LIST_EMPTY(&channel->ids))
		lbv_cm_id_destroy(LIST_FIRST(&channel->ids));
	LIST_REMOVE(channel, in_client);
	LIST_REMOVE(channel, by_handle);
	close(channel->signal_fd);
	close(channel->client_fd);
	free(channel);
}

/*
 * As with the kernel's channels, every event wakes an edge-triggered poller. The new byte goes in
 * before the old one comes out, so the descriptor stays readable.
 */
static void
signal_channel(const struct lbv_cm_channel *channel, bool had_events, bool has_events)
{
	char byte = 0;

	if (has_events)
		send(channel->signal_fd, &byte, sizeof(byte), MSG_DONTWAIT | MSG_NOSIGNAL);
	if (had_events)
		recv(channel->client_fd, &byte, sizeof(byte), MSG_DONTWAIT);
}

static void
enqueue(struct lbv_cm_channel *channel, struct lbv_cm_pending *pending)
{
	signal_channel(channel, !TAILQ_EMPTY(&channel->events), true);
	TAILQ_INSERT_TAIL(&channel->events, pending, in_channel);
}

static void
dequeue(struct lbv_cm_channel *channel, struct lbv_cm_pending *pending)
{
	TAILQ_REMOVE(&channel->events, pending, in_channel);
	if (TAILQ_EMPTY(&channel->events))
		signal_channel(channel, true, false);
}

static void
discard(struct lbv_cm_pending *pending)
{
	dequeue(pending->id->channel, pending);
	TAILQ_REMOVE(&pending->id->events, pending, in_id);
	pending->id->nb_events--;
	free(pending);
}

int
lbv_cm_channel_take(struct lbv_cm_channel *channel, struct lbv_cm_event *event)
{
	struct lbv_cm_pending *oldest = TAILQ_FIRST(&channel->events);

	if (oldest == NULL)
		return lbv_fail(EAGAIN, "there is no event");
	*event = oldest->event;
	lbv_cm_id_leave_listener(oldest->id);
	discard(oldest);
	return 0;
}

int
lbv_cm_id_raise(struct lbv_cm_id *id, const struct lbv_cm_event *event)
{
	struct lbv_cm_pending *pending = malloc(sizeof(*pending));

	if (pending == NULL)
		return lbv_refuse(lbv_cm_id_device(id), ENOMEM,
				  "connection manager: out of memory for an event");
	pending->id = id;
	pending->event = *event;
	pending->event.id = id->handle;
	pending->event.route = id->route;
	TAILQ_INSERT_TAIL(&id->events, pending, in_id);
	id->nb_events++;
	enqueue(id->channel, pending);
	return 0;
}

void
lbv_cm_id_move_events(struct lbv_cm_id *id, struct lbv_cm_channel *channel)
{
	struct lbv_cm_pending *pending, *next;

	for (pending = TAILQ_FIRST(&id->events); pending != NULL; pending = next) {
		next = TAILQ_NEXT(pending, in_id);
		if (channel == NULL) {
			discard(pending);
		} else {
			dequeue(id->channel, pending);
			enqueue(channel, pending);
		}
	}
}
