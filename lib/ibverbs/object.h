/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_OBJECT_H
#define LBV_IBVERBS_OBJECT_H

/**
 * @file
 * What all of the library's objects have in common: a handle, parents and events.
 * Thread-safe, and no call is a cancellation point. Errors are negative errno.
 */

#include "explain.h"

enum lbv_object_kind {
	LBV_OBJECT_PD,
	LBV_OBJECT_TD,
	LBV_OBJECT_MR,
	LBV_OBJECT_MW,
	LBV_OBJECT_CHANNEL,
	LBV_OBJECT_CQ,
	LBV_OBJECT_XRCD,
	LBV_OBJECT_SRQ,
	LBV_OBJECT_QP,
	LBV_OBJECT_AH,
};

#define LBV_OBJECT_PARENTS 4

/** Its address is the cookie of the object's events. */
struct lbv_object {
	struct lbv_link *link;
	enum lbv_object_kind kind;
	uint32_t handle; /**< LBV_NO_HANDLE if the device knows nothing of the object. */
	/** The objects that this one uses; any may be NULL. Set before it is added. */
	struct lbv_object *parents[LBV_OBJECT_PARENTS];

	/* Under lbv_objects_lock. */
	LIST_ENTRY(lbv_object) in_link;
	uint32_t users;
	bool retired; /**< No more events may be made up for it. */
	uint32_t events_read;
	uint32_t events_acked;
};

/** Zeroed, cache-aligned memory, for free(). NULL if there is none. */
void *lbv_object_alloc(size_t size);

static inline uint32_t
lbv_handle_of(const struct lbv_object *object)
{
	return object != NULL ? object->handle : LBV_NO_HANDLE;
}

/** Add an object that only this process knows. */
void lbv_object_add(struct lbv_object *object, struct lbv_link *link, enum lbv_object_kind kind);

/** Have the device create an object, and add it. -EINVAL if a parent is on another link. */
int lbv_object_create_fds(struct lbv_object *object, struct lbv_link *link,
			  enum lbv_object_kind kind, struct lbv_request *request,
			  const struct lbv_message_fds *sent, struct lbv_reply *reply,
			  struct lbv_message_fds *received);

static inline int
lbv_object_create(struct lbv_object *object, struct lbv_link *link, enum lbv_object_kind kind,
		  struct lbv_request *request, struct lbv_reply *reply)
{
	return lbv_object_create_fds(object, link, kind, request, NULL, reply, NULL);
}

/** Make an object that was inherited through fork stand for a new one on @p link. */
void lbv_object_move(struct lbv_object *object, struct lbv_link *link, uint32_t handle);

/** Replace the first parent. */
void lbv_object_reparent(struct lbv_object *object, struct lbv_object *parent);

/**
 * Have the device destroy the object, and wait until the events that were read are acknowledged.
 * -EBUSY while it has users. It succeeds on a link that is down or inherited.
 */
int lbv_object_retire(struct lbv_object *object);

/** Let go of a retired object's parents and link. */
void lbv_object_remove(struct lbv_object *object);

/** Retire and remove. */
int lbv_object_destroy(struct lbv_object *object);

void lbv_object_ack_events(struct lbv_object *object, unsigned int count);

#endif /* LBV_IBVERBS_OBJECT_H */
