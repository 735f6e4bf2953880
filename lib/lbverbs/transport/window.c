/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <inttypes.h>

#include "window.h"

#define DENY(transport, ...) (lbv_because(transport, __VA_ARGS__), false)

static struct lbv_mw *
find_window(struct lbv_transport *transport, const struct lbv_qp *qp, uint32_t key)
{
	struct lbv_mkey *mkey = lbv_mkey_find(transport->device, key);

	if (mkey == NULL || !mkey->is_window)
		lbv_because(transport, "key %#x names no window", key);
	else if (mkey->pd != qp->pd)
		lbv_because(transport, "window %#x belongs to another PD than QP %u", key, qp->num);
	else
		return container_of(mkey, struct lbv_mw, mkey);
	return NULL;
}

static bool
check_region(struct lbv_transport *transport, const struct lbv_qp *qp,
	     const struct lbv_mkey *region, const struct lbv_bind_operands *bind)
{
	uint32_t key = bind->region_key;

	if (region == NULL || region->is_window || !lbv_table_entry_matches(&region->entry, key))
		return DENY(transport, "lkey %#x names no region", key);
	if (region->pd != qp->pd)
		return DENY(transport, "region %#x belongs to another PD than the QP", key);
	if ((region->access & IBV_ACCESS_MW_BIND) == 0)
		return DENY(transport, "region %#x has access %#x, without IBV_ACCESS_MW_BIND", key,
			    region->access);
	if ((bind->access & LBV_REMOTE_CHANGE) != 0 &&
	    (region->access & IBV_ACCESS_LOCAL_WRITE) == 0)
		return DENY(transport,
			    "region %#x lacks IBV_ACCESS_LOCAL_WRITE, so no window may let peers "
			    "change it",
			    key);
	if (!lbv_range_covers(region->iova, region->length, bind->addr, bind->length))
		return DENY(transport,
			    "region %#x covers %#" PRIx64 "..%#" PRIx64 ", the window %#" PRIx64
			    "..%#" PRIx64,
			    key, region->iova, region->iova + region->length, bind->addr,
			    bind->addr + bind->length);
	return true;
}

/* The region, with a reference to its MR; NULL if it does not suit or control is changing it. */
static const struct lbv_region *
hold_region(struct lbv_transport *transport, const struct lbv_qp *qp,
	    const struct lbv_bind_operands *bind)
{
	const struct lbv_mkey *mkey = lbv_mkey_find(transport->device, bind->region_key);
	const struct lbv_region *region;

	if (!check_region(transport, qp, mkey, bind))
		return NULL;
	region = container_of(mkey, const struct lbv_region, mkey);
	if (lbv_pool_entry_get(&region->mr->object.entry)) {
		if (region->mr->region == region)
			return region;
		lbv_object_unuse(region->mr);
	}
	lbv_because(transport, "region %#x was deregistered or changed during the bind",
		    bind->region_key);
	return NULL;
}

static void
unbind(struct lbv_mw *mw, uint32_t key)
{
	lbv_table_entry_set(&mw->mkey.entry, key, false);
	lbv_object_unuse(mw->mr);
	mw->mr = NULL;
}

static bool
check_bind(struct lbv_transport *transport, const struct lbv_mw *mw,
	   const struct lbv_bind_operands *bind)
{
	if (mw->type != bind->window_type)
		return DENY(transport, "window %#x has type %d, not %u", bind->window_key, mw->type,
			    bind->window_type);
	if (mw->type == IBV_MW_TYPE_1 && (bind->access & IBV_ACCESS_ZERO_BASED) != 0)
		return DENY(transport, "a type 1 window cannot be zero-based");
	if (mw->type == IBV_MW_TYPE_2 && mw->mr != NULL)
		return DENY(transport, "window %#x is still bound; invalidate it first",
			    bind->window_key);
	if (mw->type == IBV_MW_TYPE_2 && bind->length == 0)
		return DENY(transport,
			    "a type 2 window cannot be bound to 0 bytes; invalidate it instead");
	return true;
}

static bool
bind_locked(struct lbv_transport *transport, const struct lbv_qp *qp, struct lbv_mw *mw,
	    const struct lbv_bind_operands *bind, uint32_t key)
{
	const struct lbv_region *region = NULL;

	if (!check_bind(transport, mw, bind))
		return false;
	if (bind->length != 0) {
		region = hold_region(transport, qp, bind);
		if (region == NULL)
			return false;
	}
	key = (bind->window_key & ~LBV_KEY_TAG_MASK) | (key & LBV_KEY_TAG_MASK);
	unbind(mw, key);
	if (region == NULL)
		return true;
	mw->mr = region->mr;
	mw->qp_num = qp->num;
	mw->mkey.access = bind->access & LBV_REMOTE_ACCESS;
	mw->mkey.iova = (bind->access & IBV_ACCESS_ZERO_BASED) != 0 ? 0 : bind->addr;
	mw->mkey.length = bind->length;
	mw->mkey.addr = region->mkey.addr + (bind->addr - region->mkey.iova);
	mw->mkey.memory = region->mkey.memory;
	lbv_table_entry_set(&mw->mkey.entry, key, true);
	return true;
}

bool
lbv_window_bind(struct lbv_transport *transport, const struct lbv_qp *qp,
		const struct lbv_bind_operands *bind, uint32_t key)
{
	struct lbv_mw *mw = find_window(transport, qp, bind->window_key);
	bool bound;

	if (mw == NULL)
		return false;
	lbv_lock(&mw->lock);
	bound = bind_locked(transport, qp, mw, bind, key);
	lbv_unlock(&mw->lock);
	return bound;
}

static bool
check_invalidate(struct lbv_transport *transport, const struct lbv_qp *qp, const struct lbv_mw *mw,
		 uint32_t key, bool by_peer)
{
	if (mw->type != IBV_MW_TYPE_2)
		return DENY(transport,
			    "window %#x has type 1; bind it to 0 bytes instead of invalidating it",
			    key);
	if (lbv_table_entry_key(&mw->mkey.entry) != key)
		return DENY(transport, "%#x is not the window's present key", key);
	if (by_peer && mw->mr != NULL && mw->qp_num != qp->num)
		return DENY(transport, "window %#x is bound to QP %u", key, mw->qp_num);
	return true;
}

bool
lbv_window_invalidate(struct lbv_transport *transport, const struct lbv_qp *qp, uint32_t key,
		      bool by_peer)
{
	struct lbv_mw *mw = find_window(transport, qp, key);
	bool allowed;

	if (mw == NULL)
		return false;
	lbv_lock(&mw->lock);
	allowed = check_invalidate(transport, qp, mw, key, by_peer);
	if (allowed)
		unbind(mw, key);
	lbv_unlock(&mw->lock);
	return allowed;
}
