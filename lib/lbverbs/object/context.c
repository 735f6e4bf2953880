/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <string.h>

#include <rte_bitops.h>

#include "context.h"
#include "inject.h"
#include "sized.h"

static void
set_live(struct lbv_context *context, bool live)
{
	uint32_t index = lbv_object_handle(&context->object);
	uint64_t *word = &context->object.device->engine->live_contexts[index / 64];
	uint64_t bit = RTE_BIT64(index % 64);

	__atomic_store_n(word, live ? *word | bit : *word & ~bit, __ATOMIC_RELEASE);
}

static void
unlink_context(struct lbv_object *object)
{
	set_live((struct lbv_context *)object, false);
}

static void
cleanup_context(struct lbv_object *object)
{
	struct lbv_context *context = (struct lbv_context *)object;

	lbv_provider_detach(&context->provider);
	lbv_event_pipe_close(&context->events);
	lbv_block_free(&context->queue_memory, context->doorbell_block);
	lbv_block_free(&context->queue_memory, context->staging_block);
	lbv_queue_memory_fini(&context->queue_memory);
	lbv_space_close(&context->space);
}

const struct lbv_object_class lbv_context_class = {
	.name = "context",
	.size = sizeof(struct lbv_context),
	.limit = LBV_MAX_CONTEXT,
	.in_common = true,
	.unlink = unlink_context,
	.cleanup = cleanup_context,
};

const struct lbv_object_class lbv_pd_class = {
	.name = "PD",
	.users = "a QP, SRQ, MR, window or address handle",
	.size = sizeof(struct lbv_pd),
	.limit = LBV_MAX_PD,
};

static void
log_provider_line(struct lbv_provider *provider, uint64_t serial, const char *line)
{
	const struct lbv_context *context = container_of(provider, struct lbv_context, provider);

	lbv_set_last_error("%s", line);
	lbv_error_log_amend(&context->object.device->error_log, context, serial, line);
}

static int
build_context(struct lbv_context *context, unsigned int flags)
{
	struct lbv_device *device = context->object.device;
	const size_t doorbells_size = device->engine->nb_workers * sizeof(struct lbv_doorbell);
	int ret = lbv_queue_memory_init(&context->queue_memory, !lbv_context_is_native(context));

	if (ret < 0)
		return lbv_refuse(device, -ret,
				  "open a context: the device cannot create its queue memory: %s; "
				  "raise ulimit -n",
				  strerror(-ret));
	ret = lbv_device_open_event_pipe(device, &context->events);
	if (ret < 0)
		return ret;
	context->doorbell_block =
		lbv_block_alloc(&context->queue_memory, doorbells_size + sizeof(*context->nappers));
	if (context->doorbell_block == NULL)
		return lbv_refuse(device, ENOMEM,
				  "open a context: the device cannot map its queue memory");
	context->doorbells = context->doorbell_block->memory;
	context->layout = (struct lbv_context_layout){
		.version = LBV_SHARED_VERSION,
		.doorbells = context->doorbell_block->offset,
		.device_fences = device->engine->can_fence_clients,
		.like_mlx5 = device->config.like == LBV_LIKE_MLX5,
	};
	if (device->engine->idle == LBV_IDLE_SLEEP) {
		context->nappers = RTE_PTR_ADD(context->doorbells, doorbells_size);
		context->layout.nappers = context->layout.doorbells + doorbells_size;
	}
	if (!lbv_context_is_native(context)) {
		context->staging_block = lbv_block_alloc(&context->queue_memory, LBV_STAGING_SIZE);
		if (context->staging_block != NULL)
			context->layout.staging = context->staging_block->offset;
		return 0;
	}
	context->provider.explain = log_provider_line;
	context->provider.single_threaded = (flags & LBV_CONTEXT_SINGLE_THREADED) != 0;
	if (lbv_provider_attach(&context->provider, &context->queue_memory.arena,
				device->engine->board, &context->layout) < 0)
		return lbv_refuse(device, ENOMEM, "open a context: out of memory");
	return 0;
}

static int
open_context(struct lbv_device *device, struct lbv_space space, unsigned int flags, bool is_own,
	     struct lbv_context **result)
{
	LBV_AS_CONTROL(device);
	struct lbv_context *context = lbv_object_new(device, NULL, LBV_OBJECT_CONTEXT, is_own);
	int ret;

	if (context == NULL) {
		lbv_space_close(&space);
		return -ENOMEM;
	}
	context->space = space;
	ret = lbv_object_finish(&context->object, build_context(context, flags), result);
	if (ret == 0)
		set_live(context, true);
	return ret;
}

int
lbv_context_open(struct lbv_device *device, unsigned int flags, struct lbv_context **context)
{
	if ((flags & ~LBV_CONTEXT_SINGLE_THREADED) != 0)
		return lbv_refuse(device, EINVAL, "open a context: unknown flags %#x", flags);
	return open_context(device, LBV_OWN_SPACE, flags, false, context);
}

int
lbv_context_open_client(struct lbv_device *device, const struct lbv_space *space,
			struct lbv_context **context)
{
	struct lbv_space client = *space;

	client.is_client = true;
	return open_context(device, client, 0, false, context);
}

int
lbv_context_open_own(struct lbv_device *device, struct lbv_context **context)
{
	return open_context(device, LBV_OWN_SPACE, LBV_CONTEXT_SINGLE_THREADED, true, context);
}

/*
 * Everything is unlinked before anything is freed, and retirements finish in order. A worker that
 * can still reach a later object reaches through it only objects that are later still.
 */
void
lbv_context_close_begin(struct lbv_context *context)
{
	__atomic_store_n(&context->closing, true, __ATOMIC_SEQ_CST);
	for (int type = 0; type < LBV_OBJECT_CONTEXT; type++)
		while (!LIST_EMPTY(&context->objects[type]))
			lbv_object_retire(LIST_FIRST(&context->objects[type]));
	lbv_object_retire(&context->object);
}

void
lbv_context_close(struct lbv_context *context)
{
	struct lbv_device *device = context->object.device;
	LBV_AS_CONTROL(device);

	lbv_context_close_begin(context);
	lbv_retire_wait(lbv_control_of(device));
}

int
lbv_context_alloc_block(struct lbv_context *context, const char *verb, size_t size,
			uint32_t entries, uint32_t unmapped, struct lbv_block **block)
{
	*block = lbv_block_alloc(&context->queue_memory, size);
	if (*block == NULL)
		return lbv_refuse(context->object.device, ENOMEM,
				  "%s: no queue memory is left for %u entries", verb, entries);
	if ((unmapped >> lbv_arena_segment_of((*block)->offset) & 1) == 0)
		return 0;
	lbv_block_free(&context->queue_memory, *block);
	return lbv_fail(EAGAIN, "%s: the client must map more memory first", verb);
}

int
lbv_context_event_fd(const struct lbv_context *context)
{
	return context->events.watch.fd;
}

int
lbv_context_get_event_sized(struct lbv_context *context, struct lbv_async_event *event, size_t size)
{
	struct lbv_event record;
	int ret = lbv_event_pipe_take(&context->events, &record);

	if (ret == 0)
		LBV_COPY_OUT(
			event, 0, size,
			((struct lbv_async_event){.type = record.type, .cookie = record.cookie}));
	return ret;
}

int
lbv_pd_alloc(struct lbv_context *context, struct lbv_pd **pd)
{
	LBV_AS_CONTROL(context->object.device);
	const int ret = lbv_inject_into_call(context, LBV_CALL_ibv_alloc_pd, 0);
	struct lbv_object *object;

	if (ret < 0)
		return ret;
	object = lbv_object_new_in(context, LBV_OBJECT_PD);
	return object != NULL ? lbv_object_finish(object, 0, pd) : -ENOMEM;
}

int
lbv_pd_dealloc(struct lbv_pd *pd)
{
	return lbv_object_destroy(&pd->object);
}
