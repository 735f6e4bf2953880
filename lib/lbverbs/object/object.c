/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdlib.h>
#include <string.h>

#include <rte_debug.h>

#include "context.h"
#include "log_types.h"

static const struct lbv_object_class *const classes[LBV_OBJECT_TYPES] = {
	[LBV_OBJECT_MW] = &lbv_mw_class,	   [LBV_OBJECT_XRC_TARGET] = &lbv_xrc_target_class,
	[LBV_OBJECT_QP] = &lbv_qp_class,	   [LBV_OBJECT_SRQ] = &lbv_srq_class,
	[LBV_OBJECT_AH] = &lbv_ah_class,	   [LBV_OBJECT_MR] = &lbv_mr_class,
	[LBV_OBJECT_CQ] = &lbv_cq_class,	   [LBV_OBJECT_CHANNEL] = &lbv_channel_class,
	[LBV_OBJECT_PD] = &lbv_pd_class,	   [LBV_OBJECT_XRCD] = &lbv_xrcd_class,
	[LBV_OBJECT_CONTEXT] = &lbv_context_class, [LBV_OBJECT_DM] = &lbv_dm_class,
};

static void
cleanup_entry(struct lbv_pool_entry *entry)
{
	struct lbv_object *object = container_of(entry, struct lbv_object, entry);
	uint32_t events = object->async_events;

	if (events != 0 && !object->context->closing)
		events -= lbv_event_pipe_purge(&object->context->events, lbv_object_source(object));
	if (object->event_counts != NULL)
		object->event_counts->async = events;
	if (classes[object->type]->cleanup != NULL)
		classes[object->type]->cleanup(object);
	for (size_t i = 0; i < RTE_DIM(object->uses); i++)
		lbv_object_unuse(object->uses[i]);
	object->device->nb_objects[object->type] -= !entry->is_own;
	free(object);
}

int
lbv_object_pools_init(struct lbv_engine *engine)
{
	for (int type = 0; type < LBV_OBJECT_TYPES; type++)
		if (lbv_pool_init(&engine->pools[type], classes[type]->limit, LBV_OWN_SLOTS,
				  cleanup_entry) < 0)
			return lbv_fail(ENOMEM, "out of memory for the %s pool",
					classes[type]->name);
	return 0;
}

void
lbv_object_pools_fini(struct lbv_engine *engine)
{
	for (int type = 0; type < LBV_OBJECT_TYPES; type++)
		lbv_pool_fini(&engine->pools[type]);
}

void *
lbv_object_new(struct lbv_device *device, struct lbv_context *context, enum lbv_object_type type,
	       bool is_own)
{
	const struct lbv_object_class *class = classes[type];
	uint32_t limit = class->in_common ? class->limit : lbv_device_share(device, class->limit);
	struct lbv_object *object = lbv_alloc_zeroed(class->size);

	if (object == NULL) {
		(void)lbv_refuse(device, ENOMEM, "create %s: the device is out of memory",
				 class->name);
		return NULL;
	}
	if ((!is_own && device->nb_objects[type] == limit) ||
	    lbv_pool_add(&device->engine->pools[type], &object->entry, is_own) < 0) {
		(void)lbv_refuse(
			device, ENOMEM,
			"create %s: the device's limit of %u is reached; destroy some first",
			class->name, limit);
		free(object);
		return NULL;
	}
	device->nb_objects[type] += !is_own;
	object->type = type;
	object->device = device;
	object->context = context;
	return object;
}

void *
lbv_object_new_in(struct lbv_context *context, enum lbv_object_type type)
{
	return lbv_object_new(context->object.device, context, type, context->object.entry.is_own);
}

void *
lbv_object_hold(struct lbv_object *object, void *other)
{
	size_t i = 0;

	while (object->uses[i] != NULL)
		RTE_VERIFY(++i < RTE_DIM(object->uses));
	lbv_object_use(other);
	return object->uses[i] = other;
}

static struct lbv_pool *
pool_of(const struct lbv_object *object)
{
	return &object->device->engine->pools[object->type];
}

static void
log_object(const struct lbv_object *object, const char *event)
{
	if (!object->entry.is_own)
		LBV_LOG(DEBUG, core, "%s: %s with handle %u is %s", object->device->name,
			classes[object->type]->name, lbv_object_handle(object), event);
}

int
lbv_object_finish(struct lbv_object *object, int ret, void *result)
{
	if (ret < 0) {
		lbv_pool_free(pool_of(object), &object->entry);
		return ret;
	}
	if (object->context != NULL) {
		LIST_INSERT_HEAD(&object->context->objects[object->type], object, link);
		object->context->nb_objects[object->type]++;
	}
	lbv_pool_publish(pool_of(object), &object->entry);
	log_object(object, "created");
	memcpy(result, &object, sizeof(void *));
	return 0;
}

void *
lbv_object_find(const struct lbv_context *context, enum lbv_object_type type, uint32_t handle)
{
	struct lbv_object *object = (struct lbv_object *)lbv_pool_lookup(
		&context->object.device->engine->pools[type], handle);

	return object != NULL && object->context == context ? object : NULL;
}

void *
lbv_object_next(const struct lbv_device *device, enum lbv_object_type type, uint32_t *from)
{
	const struct lbv_pool *pool = &device->engine->pools[type];

	while (lbv_id_set_next_taken(&pool->indices, *from, from)) {
		struct lbv_object *object = (struct lbv_object *)lbv_pool_lookup(pool, (*from)++);

		if (object != NULL && object->device == device && !object->entry.is_own)
			return object;
	}
	return NULL;
}

static void
finish_retirement(struct lbv_retirement *retirement)
{
	struct lbv_object *object = container_of(retirement, struct lbv_object, retirement);

	lbv_pool_free(pool_of(object), &object->entry);
}

void
lbv_object_retire(struct lbv_object *object)
{
	log_object(object, "destroyed");
	lbv_pool_withdraw(pool_of(object), &object->entry);
	if (object->context != NULL) {
		LIST_REMOVE(object, link);
		object->context->nb_objects[object->type]--;
	}
	if (classes[object->type]->unlink != NULL)
		classes[object->type]->unlink(object);
	lbv_retire(lbv_control_of(object->device), &object->retirement, finish_retirement);
}

int
lbv_object_destroy_begin(struct lbv_object *object, struct lbv_event_counts *event_counts)
{
	const struct lbv_object_class *class = classes[object->type];

	if (lbv_pool_entry_close(&object->entry) < 0)
		return lbv_refuse(object->device, EBUSY,
				  "destroy %s with handle %u: it is still in use by %s",
				  class->name, lbv_object_handle(object), class->users);
	if (event_counts != NULL)
		*event_counts = (struct lbv_event_counts){0};
	object->event_counts = event_counts;
	lbv_object_retire(object);
	return 0;
}

int
lbv_object_destroy(struct lbv_object *object)
{
	struct lbv_device *device = object->device;
	LBV_AS_CONTROL(device);
	int ret = lbv_object_destroy_begin(object, NULL);

	if (ret == 0)
		lbv_retire_wait(lbv_control_of(device));
	return ret;
}

void
lbv_object_raise(struct lbv_object *object, enum ibv_event_type type)
{
	const struct lbv_event event = {
		.cookie = object->cookie, .type = type, .source = lbv_object_source(object)};

	if (lbv_event_pipe_post(&object->context->events, &event))
		__atomic_fetch_add(&object->async_events, 1, __ATOMIC_RELAXED);
}

void
lbv_object_use(void *object)
{
	if (object != NULL)
		RTE_VERIFY(lbv_pool_entry_get(object));
}

void
lbv_object_unuse(void *object)
{
	if (object != NULL)
		lbv_pool_entry_put(object);
}
