/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * Completion channels and asynchronous events. Each descriptor is a pipe that only the device
 * writes to, so read(2) gives blocking, signals and cancellation their usual meaning.
 */

#include <unistd.h>

#include "user.h"

static void
put_client(void *client)
{
	lbv_client_put(client);
}

/*
 * Read an event and count it for its object, which the count keeps alive. Returns 0, -EPIPE at
 * the end of the file or on a client that is down, or the error of read(2). The caller holds a
 * reference to the client.
 */
static __rte_noinline int
read_event(struct lbv_client *client, int fd, struct lbv_event *event)
{
	ssize_t length = read(fd, event, sizeof(*event));
	bool down;

	if (length != sizeof(*event))
		return length < 0 ? -errno : -EPIPE;
	pthread_mutex_lock(&lbv_objects_lock);
	/* Nobody removes a dead device's events, so their objects may be gone. */
	down = client->down;
	if (!down && event->cookie != 0)
		((struct lbv_user_object *)(uintptr_t)event->cookie)->events_read++;
	pthread_mutex_unlock(&lbv_objects_lock);
	return down ? -EPIPE : 0;
}

/* The end of a file means a dead device, unless the program has just destroyed the channel. */
static bool
device_replies(struct lbv_client *client)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_QUERY_DEVICE, LBV_NO_HANDLE);

	return lbv_client_call(client, &request, NULL) == 0;
}

struct ibv_comp_channel *
ibv_create_comp_channel(struct ibv_context *context)
{
	struct lbv_user_creation creation = {
		LBV_USER_CHANNEL, .request = LBV_REQUEST(LBV_REQ_CREATE_CHANNEL, LBV_NO_HANDLE)};
	struct lbv_user_channel *channel = LBV_USER_CREATE(channel, context, &creation);

	if (channel == NULL)
		return NULL;
	if (creation.received.count == 0) {
		lbv_user_destroy(&channel->object);
		return lbv_as_null(lbv_user_refuse(
			context, EMFILE,
			"create completion channel: no descriptor is free; raise ulimit -n"));
	}
	channel->verbs =
		(struct ibv_comp_channel){.context = context, .fd = creation.received.fd[0]};
	return &channel->verbs;
}

int
ibv_destroy_comp_channel(struct ibv_comp_channel *verbs)
{
	int fd = verbs->fd;
	int error = lbv_user_destroy(&LBV_USER(channel, verbs)->object);

	if (error == 0)
		close(fd);
	return error;
}

/* After the device's death each CQ gets one last event, so that its flushes are polled. */
static int
make_flush_event(struct lbv_client *client, const struct lbv_user_object *channel,
		 struct lbv_event *event)
{
	LBV_LOCKED(&lbv_objects_lock);
	struct lbv_user_object *object;

	LIST_FOREACH(object, &client->objects, in_client) {
		struct lbv_user_cq *cq = object->owner;

		if (object->kind == LBV_USER_CQ && object->parents[0] == channel &&
		    !client->closed && !cq->woken_for_flush && !object->retired) {
			cq->woken_for_flush = true;
			object->events_read++;
			event->cookie = (uintptr_t)object;
			return 0;
		}
	}
	return -EIO;
}

static __rte_noinline int
get_cq_event(struct lbv_client *client, struct ibv_comp_channel *channel, struct lbv_event *event)
{
	int ret = read_event(client, channel->fd, event);

	if (ret != -EPIPE)
		return ret;
	if (!device_replies(client))
		return make_flush_event(client, LBV_USER_OBJECT(channel, channel), event);
	/* With a kernel device too, a thread goes on waiting on a channel that was destroyed. */
	pause();
	return -EINTR;
}

int
ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **verbs, void **cq_context)
{
	struct lbv_client *client = LBV_USER(channel, channel)->object.client;
	struct lbv_user_object *object;
	struct lbv_event event;
	int ret;

	if (client->inherited)
		return lbv_as_minus_one(lbv_refuse_inherited(client));
	lbv_client_get(client);
	pthread_cleanup_push(put_client, client);
	ret = get_cq_event(client, channel, &event);
	pthread_cleanup_pop(true);
	if (ret < 0)
		return lbv_as_minus_one(ret);
	object = (struct lbv_user_object *)(uintptr_t)event.cookie;
	*verbs = object->owner;
	*cq_context = (*verbs)->cq_context;
	__atomic_store_n(&LBV_USER(cq, *verbs)->queue.seen_empty, false, __ATOMIC_RELAXED);
	return 0;
}

void
ibv_ack_cq_events(struct ibv_cq *cq, unsigned int count)
{
	lbv_user_ack_events(&LBV_USER(cq, cq)->object, count);
}

static __rte_noinline int
get_async_event(struct lbv_client *client, struct lbv_event *event)
{
	int ret = read_event(client, client->events_fd, event);
	bool delivered;

	if (ret != -EPIPE)
		return ret;
	lbv_client_lose_device(client);
	pthread_mutex_lock(&lbv_objects_lock);
	delivered = client->fatal_delivered || client->closed;
	client->fatal_delivered = true;
	pthread_mutex_unlock(&lbv_objects_lock);
	*event = (struct lbv_event){.type = IBV_EVENT_DEVICE_FATAL};
	return delivered ? -EIO : 0;
}

int
ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *result)
{
	struct lbv_user_object *object;
	struct lbv_event event;
	struct lbv_client *client;
	int ret = lbv_context_client(context, &client);

	if (ret < 0)
		return lbv_as_minus_one(ret);
	lbv_client_get(client);
	pthread_cleanup_push(put_client, client);
	ret = get_async_event(client, &event);
	pthread_cleanup_pop(true);
	if (ret < 0)
		return lbv_as_minus_one(ret);
	*result = (struct ibv_async_event){.event_type = event.type};
	object = (struct lbv_user_object *)(uintptr_t)event.cookie;
	if (object == NULL)
		result->element.port_num = LBV_PORT;
	else if (object->kind == LBV_USER_CQ)
		result->element.cq = object->owner;
	else if (object->kind == LBV_USER_SRQ)
		result->element.srq = object->owner;
	else
		result->element.qp = object->owner;
	return 0;
}

void
ibv_ack_async_event(struct ibv_async_event *event)
{
	switch (event->event_type) {
	case IBV_EVENT_CQ_ERR:
		lbv_user_ack_events(&LBV_USER(cq, event->element.cq)->object, 1);
		break;
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		lbv_user_ack_events(&LBV_USER(srq, event->element.srq)->object, 1);
		break;
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_COMM_EST:
	case IBV_EVENT_SQ_DRAINED:
	case IBV_EVENT_PATH_MIG:
	case IBV_EVENT_PATH_MIG_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		lbv_user_ack_events(&LBV_USER(qp, event->element.qp)->object, 1);
		break;
	default:
		break;
	}
}
