/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * Completion channels and asynchronous events. Each descriptor is a pipe that only the device
 * writes to, so read(2) gives blocking, signals and cancellation their usual meaning.
 */

#include <stdlib.h>
#include <unistd.h>

#include "user.h"

static void
put_link(void *link)
{
	lbv_link_put(link);
}

/*
 * Read an event and count it for its object, which the count keeps alive. Returns 0, -EPIPE at
 * the end of the file or on a link that is down, or the error of read(2). The caller holds a
 * reference to the link.
 */
static __rte_noinline int
read_event(struct lbv_link *link, int fd, struct lbv_event *event)
{
	ssize_t length = read(fd, event, sizeof(*event));
	bool down;

	if (length != sizeof(*event))
		return length < 0 ? -errno : -EPIPE;
	pthread_mutex_lock(&lbv_objects_lock);
	/* Nobody removes a dead device's events, so their objects may be gone. */
	down = link->down;
	if (!down && event->cookie != 0)
		((struct lbv_object *)(uintptr_t)event->cookie)->events_read++;
	pthread_mutex_unlock(&lbv_objects_lock);
	return down ? -EPIPE : 0;
}

/* The end of a file means a dead device, unless the program has just destroyed the channel. */
static bool
device_answers(struct lbv_link *link)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_QUERY_DEVICE, LBV_NO_HANDLE);
	struct lbv_reply reply;

	return lbv_link_call(link, &request, &reply) == 0;
}

struct ibv_comp_channel *
ibv_create_comp_channel(struct ibv_context *context)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_CREATE_CHANNEL, LBV_NO_HANDLE);
	struct lbv_user_channel *channel = lbv_object_alloc(sizeof(*channel));
	struct lbv_message_fds fds;
	struct lbv_reply reply;
	struct lbv_link *link;
	int ret = channel == NULL ? -ENOMEM : lbv_context_link(context, &link);

	if (ret == 0)
		ret = lbv_object_create_fds(&channel->object, link, LBV_OBJECT_CHANNEL, &request,
					    NULL, &reply, &fds);
	if (ret == 0 && fds.count == 0) {
		lbv_object_destroy(&channel->object);
		ret = lbv_refuse(
			link, EMFILE,
			"create completion channel: no descriptor is free; raise ulimit -n");
	}
	if (ret < 0) {
		free(channel);
		return lbv_as_null(ret);
	}
	channel->verbs = (struct ibv_comp_channel){.context = context, .fd = fds.fd[0]};
	return &channel->verbs;
}

int
ibv_destroy_comp_channel(struct ibv_comp_channel *verbs)
{
	struct lbv_user_channel *channel = LBV_USER(channel, verbs);
	int ret = lbv_object_destroy(&channel->object);

	if (ret < 0)
		return lbv_as_errno(ret);
	close(verbs->fd);
	free(channel);
	return 0;
}

/* After the device's death each CQ gets one last event, so that its flushes are polled. */
static int
make_flush_event(struct lbv_link *link, const struct ibv_comp_channel *channel,
		 struct lbv_event *event)
{
	struct lbv_object *object;

	pthread_mutex_lock(&lbv_objects_lock);
	LIST_FOREACH(object, &link->objects, in_link) {
		struct lbv_user_cq *cq;

		if (object->kind != LBV_OBJECT_CQ || link->closed)
			continue;
		cq = container_of(object, struct lbv_user_cq, object);
		if (cq->verbs.channel == channel && !cq->woken_for_flush && !object->retired) {
			cq->woken_for_flush = true;
			object->events_read++;
			event->cookie = (uintptr_t)object;
			break;
		}
	}
	pthread_mutex_unlock(&lbv_objects_lock);
	return object != NULL ? 0 : -EIO;
}

static __rte_noinline int
get_cq_event(struct lbv_link *link, struct ibv_comp_channel *channel, struct lbv_event *event)
{
	int ret = read_event(link, channel->fd, event);

	if (ret != -EPIPE)
		return ret;
	if (!device_answers(link))
		return make_flush_event(link, channel, event);
	/* With a kernel device too, a thread goes on waiting on a channel that was destroyed. */
	pause();
	return -EINTR;
}

int
ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **verbs, void **cq_context)
{
	struct lbv_link *link = LBV_USER(channel, channel)->object.link;
	struct lbv_object *object;
	struct lbv_event event;
	int ret;

	if (link->inherited)
		return lbv_as_minus_one(lbv_refuse_inherited(link));
	lbv_link_get(link);
	pthread_cleanup_push(put_link, link);
	ret = get_cq_event(link, channel, &event);
	pthread_cleanup_pop(true);
	if (ret < 0)
		return lbv_as_minus_one(ret);
	object = (struct lbv_object *)(uintptr_t)event.cookie;
	*verbs = &container_of(object, struct lbv_user_cq, object)->verbs;
	*cq_context = (*verbs)->cq_context;
	__atomic_store_n(&LBV_USER(cq, *verbs)->queue.seen_empty, false, __ATOMIC_RELAXED);
	return 0;
}

void
ibv_ack_cq_events(struct ibv_cq *cq, unsigned int count)
{
	lbv_object_ack_events(&LBV_USER(cq, cq)->object, count);
}

static __rte_noinline int
get_async_event(struct lbv_link *link, struct lbv_event *event)
{
	int ret = read_event(link, link->events_fd, event);
	bool delivered;

	if (ret != -EPIPE)
		return ret;
	lbv_link_lose_device(link);
	pthread_mutex_lock(&lbv_objects_lock);
	delivered = link->fatal_delivered || link->closed;
	link->fatal_delivered = true;
	pthread_mutex_unlock(&lbv_objects_lock);
	*event = (struct lbv_event){.type = IBV_EVENT_DEVICE_FATAL};
	return delivered ? -EIO : 0;
}

int
ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *result)
{
	struct lbv_object *object;
	struct lbv_event event;
	struct lbv_link *link;
	int ret = lbv_context_link(context, &link);

	if (ret < 0)
		return lbv_as_minus_one(ret);
	lbv_link_get(link);
	pthread_cleanup_push(put_link, link);
	ret = get_async_event(link, &event);
	pthread_cleanup_pop(true);
	if (ret < 0)
		return lbv_as_minus_one(ret);
	*result = (struct ibv_async_event){.event_type = event.type};
	object = (struct lbv_object *)(uintptr_t)event.cookie;
	if (object == NULL)
		result->element.port_num = LBV_USER_PORT;
	else if (object->kind == LBV_OBJECT_CQ)
		result->element.cq = &container_of(object, struct lbv_user_cq, object)->verbs;
	else if (object->kind == LBV_OBJECT_SRQ)
		result->element.srq = &container_of(object, struct lbv_user_srq, object)->verbs;
	else
		result->element.qp = &container_of(object, struct lbv_user_qp, object)->verbs;
	return 0;
}

void
ibv_ack_async_event(struct ibv_async_event *event)
{
	switch (event->event_type) {
	case IBV_EVENT_CQ_ERR:
		lbv_object_ack_events(&LBV_USER(cq, event->element.cq)->object, 1);
		break;
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		lbv_object_ack_events(&LBV_USER(srq, event->element.srq)->object, 1);
		break;
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_COMM_EST:
	case IBV_EVENT_SQ_DRAINED:
	case IBV_EVENT_PATH_MIG:
	case IBV_EVENT_PATH_MIG_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		lbv_object_ack_events(&LBV_USER(qp, event->element.qp)->object, 1);
		break;
	default:
		break;
	}
}
