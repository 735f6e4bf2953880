/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <string.h>

#include <ipc/doorbell.h>

#include "cq.h"
#include "inject.h"
#include "sized.h"
#include "trace.h"

#define CQES_PER_LINE (RTE_CACHE_LINE_SIZE / sizeof(struct lbv_cqe))

static void
cleanup_channel(struct lbv_object *object)
{
	lbv_event_pipe_close(&((struct lbv_channel *)object)->events);
}

const struct lbv_object_class lbv_channel_class = {
	.name = "completion channel",
	.users = "a CQ",
	.size = sizeof(struct lbv_channel),
	.limit = LBV_MAX_CHANNEL,
	.in_common = true,
	.cleanup = cleanup_channel,
};

int
lbv_channel_create(struct lbv_context *context, struct lbv_channel **result)
{
	LBV_AS_CONTROL(context->object.device);
	struct lbv_channel *channel = lbv_object_new_in(context, LBV_OBJECT_CHANNEL);
	int ret;

	if (channel == NULL)
		return -ENOMEM;
	ret = lbv_device_open_event_pipe(context->object.device, &channel->events);
	return lbv_object_finish(&channel->object, ret, result);
}

int
lbv_channel_destroy(struct lbv_channel *channel)
{
	return lbv_object_destroy(&channel->object);
}

int
lbv_channel_fd(const struct lbv_channel *channel)
{
	return channel->events.watch.fd;
}

int
lbv_channel_get_event(struct lbv_channel *channel, uint64_t *cookie)
{
	struct lbv_event event;
	int ret = lbv_event_pipe_take(&channel->events, &event);

	if (ret == 0)
		*cookie = event.cookie;
	return ret;
}

/* No timer may lead a worker to the CQ after the grace period. */
static void
unlink_cq(struct lbv_object *object)
{
	lbv_cq_moderate((struct lbv_cq *)object, 0, 0);
}

static void
cleanup_cq(struct lbv_object *object)
{
	struct lbv_cq *cq = (struct lbv_cq *)object;

	if (cq->events != 0 && !object->context->closing)
		cq->events -= lbv_event_pipe_purge(&cq->channel->events, lbv_object_source(object));
	if (object->event_counts != NULL)
		object->event_counts->completion = cq->events;
	lbv_block_free(&object->context->queue_memory, cq->block);
}

const struct lbv_object_class lbv_cq_class = {
	.name = "CQ",
	.users = "a QP or an SRQ",
	.size = sizeof(struct lbv_cq),
	.limit = LBV_MAX_CQ,
	.unlink = unlink_cq,
	.cleanup = cleanup_cq,
};

static int
check_entries(struct lbv_device *device, const char *verb, uint32_t entries)
{
	if (entries < 1 || entries > LBV_MAX_CQE)
		return lbv_refuse(device, EINVAL,
				  "%s CQ: %d entries are not within 1 to max_cqe, %d", verb,
				  (int)entries, LBV_MAX_CQE);
	return 0;
}

static uint32_t
capacity_for(uint32_t entries)
{
	return rte_align32pow2(entries + 1) - 1;
}

static uint32_t
stride_of(const struct lbv_cq *cq)
{
	if ((cq->flags & LBV_CQ_SCATTER) != 0)
		return sizeof(struct lbv_scatter_cqe);
	return (cq->flags & LBV_CQ_TIMESTAMPS) != 0 ? sizeof(struct lbv_timed_cqe)
						    : sizeof(struct lbv_cqe);
}

static int
alloc_block(struct lbv_cq *cq, const char *verb, uint32_t entries, uint32_t unmapped,
	    struct lbv_block **block)
{
	size_t size =
		sizeof(struct lbv_cq_status) + lbv_fifo_size(capacity_for(entries), stride_of(cq));

	return lbv_context_alloc_block(cq->object.context, verb, size, entries, unmapped, block);
}

static void
use_block(struct lbv_cq *cq, struct lbv_block *block, uint32_t entries, uint32_t first_index)
{
	cq->block = block;
	cq->status = block->memory;
	cq->layout.status = block->offset;
	cq->layout.ring.offset = block->offset + sizeof(*cq->status);
	lbv_fifo_init(&cq->fifo, &cq->status[1], capacity_for(entries), stride_of(cq), first_index,
		      &cq->layout.ring);
	lbv_fifo_set_name(&cq->fifo, "cq", lbv_object_handle(&cq->object));
}

int
lbv_cq_create_sized(struct lbv_context *context, const struct lbv_cq_init_attr *given,
		    struct lbv_cq **result, size_t size)
{
	struct lbv_device *device = context->object.device;
	LBV_AS_CONTROL(device);
	const struct lbv_cq_init_attr *attr = LBV_COPY_IN(lbv_cq_init_attr, given, size);
	int ret = attr != NULL ? check_entries(device, "create", attr->entries) : -EOPNOTSUPP;
	struct lbv_block *block;
	struct lbv_cq *cq;

	if (ret == 0)
		ret = lbv_inject_into_call(context, LBV_CALL_ibv_create_cq, 0);
	if (ret < 0)
		return ret;
	if ((attr->flags & ~(LBV_CQ_TIMESTAMPS | LBV_CQ_IGNORE_OVERRUN |
			     (context->staging_block != NULL ? LBV_CQ_SCATTER : 0))) != 0)
		return lbv_refuse(device, EINVAL, "create CQ: unknown flags %#x", attr->flags);
	if (attr->channel != NULL && attr->channel->object.context != context)
		return lbv_refuse(device, EINVAL,
				  "create CQ: the channel belongs to another context");
	cq = lbv_object_new_in(context, LBV_OBJECT_CQ);
	if (cq == NULL)
		return -ENOMEM;
	cq->object.cookie = attr->cookie;
	cq->flags = attr->flags;
	cq->is_traced = lbv_trace_wants_completions();
	cq->channel = lbv_object_hold(&cq->object, attr->channel);
	ret = alloc_block(cq, "create CQ", attr->entries, 0, &block);
	if (ret < 0)
		return lbv_object_finish(&cq->object, ret, result);
	use_block(cq, block, attr->entries, device->config.first_ring_index);
	if (lbv_context_is_native(context))
		lbv_provider_cq_attach(&cq->provider, &context->provider, &cq->layout);
	return lbv_object_finish(&cq->object, 0, result);
}

int
lbv_cq_destroy(struct lbv_cq *cq)
{
	return lbv_object_destroy(&cq->object);
}

/* The poller is held off, so the entries that it has not taken can move. */
int
lbv_cq_resize_mapped(struct lbv_cq *cq, uint32_t entries, uint32_t unmapped)
{
	struct lbv_device *device = cq->object.device;
	int ret = check_entries(device, "resize", entries);
	struct lbv_block *block;
	uint32_t count;

	if (ret == 0)
		ret = alloc_block(cq, "resize CQ", entries, unmapped, &block);
	if (ret < 0)
		return ret;
	lbv_lock(&cq->lock);
	count = lbv_fifo_count_unconsumed(&cq->fifo);
	if (count <= entries) {
		struct lbv_block *old_block = cq->block;
		const struct lbv_fifo old = cq->fifo;
		uint32_t arm = __atomic_load_n(&cq->status->arm, __ATOMIC_RELAXED);

		use_block(cq, block, entries, old.head);
		lbv_fifo_move(&cq->fifo, &old);
		cq->status->arm = arm;
		block = old_block;
	}
	lbv_unlock(&cq->lock);
	lbv_block_free(&cq->object.context->queue_memory, block);
	if (count > entries)
		return lbv_refuse(device, EINVAL,
				  "resize CQ to %u: it holds %u completions; poll them first",
				  entries, count);
	return 0;
}

int
lbv_cq_resize(struct lbv_cq *cq, uint32_t entries)
{
	LBV_AS_CONTROL(cq->object.device);
	int ret;

	lbv_provider_cq_suspend(&cq->provider);
	ret = lbv_cq_resize_mapped(cq, entries, 0);
	lbv_provider_cq_resume(&cq->provider, ret == 0 ? &cq->layout : NULL);
	return ret;
}

uint32_t
lbv_cq_capacity(const struct lbv_cq *cq)
{
	LBV_AS_CONTROL(cq->object.device);

	return cq->layout.ring.slots - 1;
}

/* The first slot goes last: the poller is reading its line, and would take it back meanwhile. */
static inline void
write_entries(struct lbv_cq *cq, const struct lbv_cqe *cqes, const struct lbv_scatter *scatters,
	      uint32_t count)
{
	bool timed = (cq->flags & LBV_CQ_TIMESTAMPS) != 0;
	uint64_t now = timed ? lbv_device_time_ns(cq->object.device) : 0;
	const size_t mark = sizeof(cqes->mark);
	const struct lbv_ring ring = cq->fifo.ring;
	const uint32_t per_line = ring.stride == sizeof(*cqes) ? CQES_PER_LINE : 1;
	uint32_t tail = cq->fifo.tail;

	for (uint32_t i = count; i-- > 0;) {
		struct lbv_cqe *slot = lbv_ring_slot(&ring, tail + i);

		lbv_ring_mark_unpublished(slot, tail + i);
		memcpy(RTE_PTR_ADD(slot, mark), RTE_PTR_ADD(&cqes[i], mark), sizeof(*slot) - mark);
		if (ring.stride == sizeof(*slot))
			continue;
		((struct lbv_timed_cqe *)slot)->time_ns = now;
		if ((cqes[i].flags & LBV_CQE_SCATTER) != 0)
			memcpy(&((struct lbv_scatter_cqe *)slot)->scatter, &scatters[i],
			       offsetof(struct lbv_scatter, bytes) + cqes[i].byte_len);
	}
	lbv_fifo_push(&cq->fifo, count);
	/* Room for a next batch like this one, but for the line that the poller will watch. */
	for (uint32_t i = per_line; i <= count + per_line; i += per_line)
		lbv_ring_prefetch_free(&ring, tail + count + i);
}

void
lbv_cq_post_event(struct lbv_cq *cq)
{
	const struct lbv_event event = {.cookie = cq->object.cookie,
					.source = lbv_object_source(&cq->object)};

	__atomic_store_n(&cq->status->arm, LBV_CQ_UNARMED, __ATOMIC_SEQ_CST);
	cq->events += lbv_event_pipe_post(&cq->channel->events, &event);
}

/* Of the latest @p count entries. */
static void
notify(struct lbv_cq *cq, uint32_t count, bool solicited)
{
	const struct lbv_cq_moderation *moderation = &cq->moderation;
	uint32_t arm;

	/* Pairs with the fence in lbv_provider_arm(). */
	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	arm = __atomic_load_n(&cq->status->arm, __ATOMIC_RELAXED);
	if (arm == LBV_CQ_UNARMED ||
	    (arm == LBV_CQ_ARMED_SOLICITED && !solicited && !moderation->holding))
		return;
	if (likely(moderation->count == 0 && moderation->period_us == 0))
		lbv_cq_post_event(cq);
	else
		lbv_cq_moderate_event(cq, count);
}

void
lbv_cq_notify_of_waiting(struct lbv_cq *cq)
{
	uint32_t waiting;

	lbv_lock(&cq->lock);
	waiting = lbv_fifo_count_unconsumed(&cq->fifo);
	if (cq->channel != NULL && waiting != 0)
		notify(cq, waiting, cq->fifo.tail - cq->solicited_end < waiting);
	lbv_unlock(&cq->lock);
}

static __rte_cold void
overrun(struct lbv_cq *cq)
{
	uint32_t handle = lbv_object_handle(&cq->object);

	if (cq->fifo.corrupt) {
		lbv_device_log(cq->object.device,
			       "CQ %u: the program overwrote its ring's index, and is cut off",
			       handle);
		lbv_space_cut_off(&cq->object.context->space);
	} else if ((cq->flags & LBV_CQ_IGNORE_OVERRUN) != 0) {
		return;
	} else {
		lbv_device_log(cq->object.device,
			       "CQ %u overran its %u entries; poll it sooner or make it larger",
			       handle, cq->fifo.capacity);
	}
	cq->overrun = true;
	lbv_object_raise(&cq->object, IBV_EVENT_CQ_ERR);
}

/* Returns whether the CQ takes entries. */
static __rte_noinline bool
admit_unusually(const struct lbv_cq *cq, const struct lbv_cqe *cqes, uint32_t count)
{
	for (uint32_t i = 0; i < count && !cq->overrun; i++)
		lbv_trace_completion(cq->object.device->index, lbv_object_handle(&cq->object),
				     &cqes[i]);
	return !cq->overrun;
}

bool
lbv_cq_push(struct lbv_cq *cq, const struct lbv_cqe *cqes, const struct lbv_scatter *scatters,
	    uint32_t count, bool solicited)
{
	bool healthy;

	lbv_lock(&cq->lock);
	if (likely(!cq->is_unusual) || admit_unusually(cq, cqes, count)) {
		uint32_t fitting = lbv_fifo_reserve(&cq->fifo, count);

		if (likely(fitting != 0))
			write_entries(cq, cqes, scatters, fitting);
		if (cq->channel != NULL && fitting != 0) {
			if (solicited)
				cq->solicited_end = cq->fifo.tail;
			notify(cq, fitting, solicited);
		}
		if (unlikely(fitting < count))
			overrun(cq);
	}
	healthy = !cq->overrun;
	lbv_unlock(&cq->lock);
	if (cq->object.context->nappers != NULL)
		lbv_wake_nappers(cq->object.context->nappers);
	return healthy;
}
