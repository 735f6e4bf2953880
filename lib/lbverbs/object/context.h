/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_CONTEXT_H
#define LBV_OBJECT_CONTEXT_H

/**
 * @file
 * A context: the owner of objects, of their queue memory and of an address space.
 * Control only, unless noted.
 */

#include <provider/provider.h>

#include "control/event_pipe.h"
#include "device.h"
#include "mem/queue_memory.h"
#include "mem/space.h"

struct lbv_context {
	struct lbv_object object;
	struct lbv_doorbell *doorbells; /**< By worker. Fixed. */
	struct lbv_wake_word *nappers;	/**< As in the layout, or NULL. */
	struct lbv_space space;
	struct lbv_context_layout layout;
	struct lbv_queue_memory queue_memory;
	struct lbv_block *doorbell_block;
	struct lbv_block *staging_block; /**< Only a client has one. Fixed. */
	struct lbv_event_pipe events;
	struct lbv_provider provider; /**< Only in a native context: a client has its own. */
	LIST_HEAD(, lbv_object) objects[LBV_OBJECT_TYPES];
	uint32_t nb_objects[LBV_OBJECT_TYPES];
	/** Control, before it unlinks anything; workers read it after a failed lookup. */
	bool closing;
	bool is_strict; /**< Control. It has had a watched region. */
};

struct lbv_pd {
	struct lbv_object object;
};

/** A request copies the address, so workers never see one. */
struct lbv_ah {
	struct lbv_object object;
	struct lbv_provider_ah provider; /**< A client needs its address. */
};

/**
 * Open a context on a client's address space. The context takes over the space's owned
 * descriptors, on failure too. The client needs context->layout, context->queue_memory.arena.fd,
 * device->engine->board_fd and a reader of context->events.
 */
int lbv_context_open_client(struct lbv_device *device, const struct lbv_space *space,
			    struct lbv_context **context);

/** Open a context for the device's own objects, which control alone uses. */
int lbv_context_open_own(struct lbv_device *device, struct lbv_context **context);

/**
 * Get queue memory for a ring of so many @p entries. @p verb starts the explanation of a refusal.
 * -EAGAIN if the block would lie in one of the segments that a client has left @p unmapped.
 */
int lbv_context_alloc_block(struct lbv_context *context, const char *verb, size_t size,
			    uint32_t entries, uint32_t unmapped, struct lbv_block **block);

/** Retire all that the context owns, then the context. Keep its socket open until then. */
void lbv_context_close_begin(struct lbv_context *context);

static inline bool
lbv_context_is_native(const struct lbv_context *context)
{
	return !context->space.is_client;
}

/** A context by index, or NULL. Safe from online workers. */
static inline struct lbv_context *
lbv_context_at(const struct lbv_engine *engine, uint32_t index)
{
	return (struct lbv_context *)lbv_pool_lookup(&engine->pools[LBV_OBJECT_CONTEXT], index);
}

#endif /* LBV_OBJECT_CONTEXT_H */
