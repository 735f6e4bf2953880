/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdlib.h>
#include <string.h>

#include "object.h"

static const char *const kind_names[] = {
	[LBV_OBJECT_PD] = "PD",
	[LBV_OBJECT_TD] = "thread domain",
	[LBV_OBJECT_MR] = "MR",
	[LBV_OBJECT_MW] = "MW",
	[LBV_OBJECT_CHANNEL] = "completion channel",
	[LBV_OBJECT_CQ] = "CQ",
	[LBV_OBJECT_XRCD] = "XRC domain",
	[LBV_OBJECT_SRQ] = "SRQ",
	[LBV_OBJECT_QP] = "QP",
	[LBV_OBJECT_AH] = "AH",
};

void *
lbv_object_alloc(size_t size)
{
	void *memory = aligned_alloc(RTE_CACHE_LINE_SIZE, RTE_CACHE_LINE_ROUNDUP(size));

	return memory != NULL ? memset(memory, 0, size) : NULL;
}

void
lbv_object_add(struct lbv_object *object, struct lbv_link *link, enum lbv_object_kind kind)
{
	object->link = link;
	object->kind = kind;
	pthread_mutex_lock(&lbv_objects_lock);
	link->references++;
	LIST_INSERT_HEAD(&link->objects, object, in_link);
	for (unsigned int i = 0; i < LBV_OBJECT_PARENTS; i++)
		if (object->parents[i] != NULL)
			object->parents[i]->users++;
	pthread_mutex_unlock(&lbv_objects_lock);
}

int
lbv_object_create_fds(struct lbv_object *object, struct lbv_link *link, enum lbv_object_kind kind,
		      struct lbv_request *request, const struct lbv_message_fds *sent,
		      struct lbv_reply *reply, struct lbv_message_fds *received)
{
	int ret;

	for (unsigned int i = 0; i < LBV_OBJECT_PARENTS; i++) {
		const struct lbv_object *parent = object->parents[i];

		if (lbv_handle_of(parent) != LBV_NO_HANDLE && parent->link != link)
			return lbv_refuse(link, EINVAL, "create %s: the %s belongs to %s",
					  kind_names[kind], kind_names[parent->kind],
					  parent->link->inherited ? "the parent process"
								  : "another context");
	}
	ret = lbv_link_call_fds(link, request, sent, reply, received);
	if (ret < 0)
		return ret;
	object->handle = reply->created.handle;
	lbv_object_add(object, link, kind);
	return 0;
}

void
lbv_object_move(struct lbv_object *object, struct lbv_link *link, uint32_t handle)
{
	struct lbv_link *old = object->link;

	pthread_mutex_lock(&lbv_objects_lock);
	LIST_REMOVE(object, in_link);
	LIST_INSERT_HEAD(&link->objects, object, in_link);
	link->references++;
	object->link = link;
	object->handle = handle;
	pthread_mutex_unlock(&lbv_objects_lock);
	lbv_link_put(old);
}

void
lbv_object_reparent(struct lbv_object *object, struct lbv_object *parent)
{
	pthread_mutex_lock(&lbv_objects_lock);
	object->parents[0]->users--;
	object->parents[0] = parent;
	parent->users++;
	pthread_mutex_unlock(&lbv_objects_lock);
}

/* On a link that is down, an event that a reader has not yet counted is dropped. */
static bool
acks_are_owed(const struct lbv_object *object, uint32_t delivered)
{
	uint32_t due = object->link->down ? object->events_read : delivered;

	return (int32_t)(due - object->events_acked) > 0;
}

static void
wait_for_acks(struct lbv_object *object, uint32_t delivered)
{
	uint32_t acked;
	int cancel_state;
	bool owed;

	pthread_mutex_lock(&lbv_objects_lock);
	object->retired = true;
	owed = acks_are_owed(object, delivered);
	acked = object->events_acked;
	pthread_mutex_unlock(&lbv_objects_lock);
	if (!owed)
		return;
	if (object->link->explain)
		lbv_say("destroy %s: waiting, as only %u of the events that were read are "
			"acknowledged",
			kind_names[object->kind], acked);

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&lbv_objects_lock);
	while (acks_are_owed(object, delivered))
		pthread_cond_wait(&lbv_objects_changed, &lbv_objects_lock);
	pthread_mutex_unlock(&lbv_objects_lock);
	pthread_setcancelstate(cancel_state, NULL);
}

int
lbv_object_retire(struct lbv_object *object)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_DESTROY, object->handle);
	struct lbv_reply reply;
	uint32_t users;
	int ret;

	pthread_mutex_lock(&lbv_objects_lock);
	users = object->users;
	pthread_mutex_unlock(&lbv_objects_lock);
	if (users != 0)
		return lbv_refuse(object->link, EBUSY,
				  "destroy %s: it still has %u user%s; destroy what uses it first",
				  kind_names[object->kind], users, users == 1 ? "" : "s");
	if (object->handle == LBV_NO_HANDLE || object->link->inherited)
		return 0;
	ret = lbv_link_call(object->link, &request, &reply);
	if (ret < 0 && ret != -EIO)
		return ret;
	wait_for_acks(object, ret == 0 ? reply.events_delivered : 0);
	return 0;
}

void
lbv_object_remove(struct lbv_object *object)
{
	pthread_mutex_lock(&lbv_objects_lock);
	LIST_REMOVE(object, in_link);
	for (unsigned int i = 0; i < LBV_OBJECT_PARENTS; i++)
		if (object->parents[i] != NULL)
			object->parents[i]->users--;
	pthread_mutex_unlock(&lbv_objects_lock);
	lbv_link_put(object->link);
}

int
lbv_object_destroy(struct lbv_object *object)
{
	int ret = lbv_object_retire(object);

	if (ret == 0)
		lbv_object_remove(object);
	return ret;
}

void
lbv_object_ack_events(struct lbv_object *object, unsigned int count)
{
	pthread_mutex_lock(&lbv_objects_lock);
	object->events_acked += count;
	pthread_cond_broadcast(&lbv_objects_changed);
	pthread_mutex_unlock(&lbv_objects_lock);
}
