/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_OBJECT_H
#define LBV_OBJECT_OBJECT_H

/**
 * @file
 * What all objects have in common: a pool, an owner, events and a way to die.
 * Control only, unless noted.
 *
 * Every object's struct starts with its struct lbv_object. Its handle is its pool index.
 */

#include <infiniband/verbs.h>

#include <rte_common.h>

#include "control/control.h"
#include "pool.h"

struct lbv_context;
struct lbv_device;
struct lbv_engine;

/** An object uses only objects of later types, so this is the order in which a context dies. */
enum lbv_object_type {
	LBV_OBJECT_MW,
	LBV_OBJECT_XRC_TARGET,
	LBV_OBJECT_QP,
	LBV_OBJECT_SRQ,
	LBV_OBJECT_AH,
	LBV_OBJECT_MR,
	LBV_OBJECT_DM,
	LBV_OBJECT_CQ,
	LBV_OBJECT_CHANNEL,
	LBV_OBJECT_PD,
	LBV_OBJECT_XRCD,
	LBV_OBJECT_CONTEXT,
	LBV_OBJECT_TYPES,
};

/** The events of a destroyed object that its owner has read, and so must acknowledge. */
struct lbv_event_counts {
	uint32_t async;
	uint32_t completion;
};

struct lbv_object {
	struct lbv_pool_entry entry;
	enum lbv_object_type type;
	struct lbv_device *device;
	struct lbv_context *context;
	uint64_t cookie;
	struct lbv_object *uses[4]; /**< It holds a reference to each, to its end. Or NULL. */
	uint32_t async_events;	    /**< Any thread; relaxed increment. */
	struct lbv_event_counts *event_counts;
	LIST_ENTRY(lbv_object) link;
	struct lbv_retirement retirement;
};

struct lbv_object_class {
	const char *name;
	const char *users; /**< What can keep it busy. */
	size_t size;
	uint32_t limit;
	bool in_common; /**< The devices draw on the limit together, and have no shares of it. */
	/** Make a published object unreachable for workers. May be NULL. */
	void (*unlink)(struct lbv_object *object);
	/** Release what the object holds, even if it was only half built. May be NULL. */
	void (*cleanup)(struct lbv_object *object);
};

extern const struct lbv_object_class lbv_mw_class, lbv_xrc_target_class, lbv_qp_class,
	lbv_srq_class, lbv_ah_class, lbv_mr_class, lbv_dm_class, lbv_cq_class, lbv_channel_class,
	lbv_pd_class, lbv_xrcd_class, lbv_context_class;

int lbv_object_pools_init(struct lbv_engine *engine);
void lbv_object_pools_fini(struct lbv_engine *engine);

/**
 * A zeroed object that is counted but cannot be found yet, or NULL with the refusal (ENOMEM)
 * explained. Finish it. @p context is NULL for a context.
 */
void *lbv_object_new(struct lbv_device *device, struct lbv_context *context,
		     enum lbv_object_type type, bool is_own);

/** Likewise, counted as the device's own if the context is. */
void *lbv_object_new_in(struct lbv_context *context, enum lbv_object_type type);

/** Let @p object use another, or NULL, for as long as it lives. Returns the other. */
void *lbv_object_hold(struct lbv_object *object, void *other);

/** Discard a new object if @p ret is an error; else publish it, and set *result. Returns @p ret. */
int lbv_object_finish(struct lbv_object *object, int ret, void *result);

/** The object with that handle, if @p context owns it; else NULL. Any handle is safe. */
void *lbv_object_find(const struct lbv_context *context, enum lbv_object_type type,
		      uint32_t handle);

/** The first of a type that a device has, other than its own, at or after *from; which moves on. */
void *lbv_object_next(const struct lbv_device *device, enum lbv_object_type type, uint32_t *from);

/**
 * Make the object unreachable, and retire it; -EBUSY while another object uses it.
 * @param event_counts NULL, or filled in by the time the retirement finishes.
 */
int lbv_object_destroy_begin(struct lbv_object *object, struct lbv_event_counts *event_counts);

/** Likewise, in use or not, for an owner that retires the users first. */
void lbv_object_retire(struct lbv_object *object);

/** Begin, then wait. Takes the control lock. */
int lbv_object_destroy(struct lbv_object *object);

/** Raise an asynchronous event on the object's context. Safe from workers. */
void lbv_object_raise(struct lbv_object *object, enum ibv_event_type type) __rte_cold;

/** Use another object, which control knows to be alive; or stop using it. Both accept NULL. */
void lbv_object_use(void *object);
void lbv_object_unuse(void *object);

static inline uint32_t
lbv_object_handle(const struct lbv_object *object)
{
	return object->entry.index;
}

/** What the object's events carry as their source; never 0. */
static inline uint32_t
lbv_object_source(const struct lbv_object *object)
{
	return (object->type + 1) << 24 | object->entry.index;
}

#endif /* LBV_OBJECT_OBJECT_H */
