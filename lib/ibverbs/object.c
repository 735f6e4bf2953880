/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Creating and destroying objects: their handles, parents and events. */

#include <stdlib.h>
#include <string.h>

#include "user.h"

static const char *const kind_names[] = {
	[LBV_USER_PD] = "PD",
	[LBV_USER_TD] = "thread domain",
	[LBV_USER_MR] = "MR",
	[LBV_USER_MW] = "MW",
	[LBV_USER_DM] = "device memory",
	[LBV_USER_CHANNEL] = "completion channel",
	[LBV_USER_CQ] = "CQ",
	[LBV_USER_XRCD] = "XRC domain",
	[LBV_USER_SRQ] = "SRQ",
	[LBV_USER_QP] = "QP",
	[LBV_USER_AH] = "AH",
};

uint32_t
lbv_handle_of(const struct lbv_user_object *object)
{
	return object != NULL ? object->handle : LBV_NO_HANDLE;
}

static int
create_in_device(struct lbv_user_object *object, struct lbv_user_creation *creation)
{
	struct lbv_user_object *first = creation->parents[0];
	struct lbv_request *request = &creation->request;
	int ret = 0;

	if (first != NULL && first->kind == LBV_USER_PD)
		ret = lbv_pd_client(first->owner, &object->client, &request->handle);
	else
		request->handle = lbv_handle_of(first);
	if (ret < 0)
		return ret;
	for (unsigned int i = 0; i < LBV_USER_PARENTS; i++) {
		const struct lbv_user_object *parent = creation->parents[i];

		if (lbv_handle_of(parent) != LBV_NO_HANDLE && parent->client != object->client)
			return lbv_client_refuse(object->client, EINVAL,
						 "create %s: the %s belongs to %s",
						 kind_names[object->kind], kind_names[parent->kind],
						 parent->client->inherited ? "the parent process"
									   : "another context");
	}
	if (object->kind == LBV_USER_CQ || object->kind == LBV_USER_SRQ ||
	    object->kind == LBV_USER_QP)
		request->cookie = (uintptr_t)object;
	ret = lbv_client_call_fds(object->client, request, &creation->sent, &creation->reply,
				  &creation->received);
	object->handle = creation->reply.created.handle;
	return ret;
}

void *
lbv_user_create(struct ibv_context *context, struct lbv_user_creation *creation, size_t size,
		size_t object_offset)
{
	void *owner = aligned_alloc(RTE_CACHE_LINE_SIZE, RTE_CACHE_LINE_ROUNDUP(size));
	struct lbv_user_object *object;
	int ret;

	if (owner == NULL)
		return lbv_as_null(-ENOMEM);
	object = RTE_PTR_ADD(memset(owner, 0, size), object_offset);
	*object = (struct lbv_user_object){.owner = owner, .kind = creation->kind};
	ret = lbv_context_client(context, &object->client);
	if (ret == 0 && creation->request.head.version != 0)
		ret = create_in_device(object, creation);
	if (ret < 0) {
		free(owner);
		return lbv_as_null(ret);
	}
	pthread_mutex_lock(&lbv_objects_lock);
	object->client->references++;
	LIST_INSERT_HEAD(&object->client->objects, object, in_client);
	for (unsigned int i = 0; i < LBV_USER_PARENTS; i++) {
		object->parents[i] = creation->parents[i];
		if (object->parents[i] != NULL)
			object->parents[i]->users++;
	}
	pthread_mutex_unlock(&lbv_objects_lock);
	return owner;
}

void
lbv_user_move(struct lbv_user_object *object, struct lbv_client *client, uint32_t handle)
{
	struct lbv_client *old = object->client;

	pthread_mutex_lock(&lbv_objects_lock);
	LIST_REMOVE(object, in_client);
	LIST_INSERT_HEAD(&client->objects, object, in_client);
	client->references++;
	object->client = client;
	object->handle = handle;
	pthread_mutex_unlock(&lbv_objects_lock);
	lbv_client_put(old);
}

void
lbv_user_reparent(struct lbv_user_object *object, struct lbv_user_object *parent)
{
	pthread_mutex_lock(&lbv_objects_lock);
	object->parents[0]->users--;
	object->parents[0] = parent;
	parent->users++;
	pthread_mutex_unlock(&lbv_objects_lock);
}

/* On a client that is down, an event that a reader has not yet counted is dropped. */
static bool
acks_are_owed(const struct lbv_user_object *object, uint32_t delivered)
{
	uint32_t due = object->client->down ? object->events_read : delivered;

	return (int32_t)(due - object->events_acked) > 0;
}

static void
wait_for_acks(struct lbv_user_object *object, uint32_t delivered)
{
	LBV_UNCANCELLABLE;
	uint32_t acked;
	bool owed;

	pthread_mutex_lock(&lbv_objects_lock);
	object->retired = true;
	owed = acks_are_owed(object, delivered);
	acked = object->events_acked;
	pthread_mutex_unlock(&lbv_objects_lock);
	if (!owed)
		return;
	if (object->client->explain)
		lbv_say("destroy %s: waiting, as only %u of the events that were read are "
			"acknowledged",
			kind_names[object->kind], acked);

	pthread_mutex_lock(&lbv_objects_lock);
	while (acks_are_owed(object, delivered))
		pthread_cond_wait(&lbv_objects_changed, &lbv_objects_lock);
	pthread_mutex_unlock(&lbv_objects_lock);
}

int
lbv_user_retire(struct lbv_user_object *object)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_DESTROY, object->handle);
	struct lbv_reply reply;
	uint32_t users;
	int ret;

	pthread_mutex_lock(&lbv_objects_lock);
	users = object->users;
	pthread_mutex_unlock(&lbv_objects_lock);
	if (users != 0)
		return lbv_client_refuse(
			object->client, EBUSY,
			"destroy %s: it still has %u user%s; destroy what uses it first",
			kind_names[object->kind], users, users == 1 ? "" : "s");
	if (object->handle == LBV_NO_HANDLE || object->client->inherited)
		return 0;
	ret = lbv_client_call(object->client, &request, &reply);
	if (ret < 0 && ret != -EIO)
		return ret;
	wait_for_acks(object, ret == 0 ? reply.events_delivered : 0);
	return 0;
}

void
lbv_user_remove(struct lbv_user_object *object)
{
	pthread_mutex_lock(&lbv_objects_lock);
	LIST_REMOVE(object, in_client);
	for (unsigned int i = 0; i < LBV_USER_PARENTS; i++)
		if (object->parents[i] != NULL)
			object->parents[i]->users--;
	pthread_mutex_unlock(&lbv_objects_lock);
	lbv_client_put(object->client);
	free(object->owner);
}

int
lbv_user_destroy(struct lbv_user_object *object)
{
	int ret = lbv_user_retire(object);

	if (ret == 0)
		lbv_user_remove(object);
	return lbv_as_errno(ret);
}

void
lbv_user_ack_events(struct lbv_user_object *object, unsigned int count)
{
	pthread_mutex_lock(&lbv_objects_lock);
	object->events_acked += count;
	pthread_cond_broadcast(&lbv_objects_changed);
	pthread_mutex_unlock(&lbv_objects_lock);
}
