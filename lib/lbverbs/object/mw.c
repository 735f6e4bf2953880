/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "mr.h"

static void
unlink_mw(struct lbv_object *object)
{
	lbv_table_detach(&object->device->key_table, &((struct lbv_mw *)object)->mkey.entry);
}

static void
cleanup_mw(struct lbv_object *object)
{
	struct lbv_mw *mw = (struct lbv_mw *)object;

	if (mw->verbs.rkey != 0)
		lbv_table_release(&object->device->key_table, &mw->mkey.entry);
	lbv_object_unuse(mw->mr);
}

const struct lbv_object_class lbv_mw_class = {
	.name = "window",
	.size = sizeof(struct lbv_mw),
	.limit = LBV_MAX_MW,
	.unlink = unlink_mw,
	.cleanup = cleanup_mw,
};

int
lbv_mw_alloc(struct lbv_pd *pd, enum ibv_mw_type type, struct lbv_mw **result)
{
	struct lbv_device *device = pd->object.device;
	LBV_AS_CONTROL(device);
	struct lbv_mw *mw;

	if (type != IBV_MW_TYPE_1 && type != IBV_MW_TYPE_2)
		return lbv_refuse(device, EINVAL, "allocate window: type %d is neither 1 nor 2",
				  type);
	mw = lbv_object_new_in(pd->object.context, LBV_OBJECT_MW);
	if (mw == NULL)
		return -ENOMEM;
	mw->type = type;
	mw->mkey.is_window = true;
	mw->mkey.pd = lbv_object_hold(&mw->object, pd);
	if (lbv_table_attach(&device->key_table, &mw->mkey.entry, device->next_tag++, false) < 0)
		return lbv_object_finish(
			&mw->object,
			lbv_refuse(device, ENOMEM, "allocate window: the device is out of memory"),
			result);
	mw->verbs = (struct ibv_mw){
		.rkey = lbv_table_entry_key(&mw->mkey.entry),
		.handle = lbv_object_handle(&mw->object),
		.type = type,
	};
	return lbv_object_finish(&mw->object, 0, result);
}

int
lbv_mw_dealloc(struct lbv_mw *mw)
{
	return lbv_object_destroy(&mw->object);
}

struct ibv_mw *
lbv_mw_verbs(struct lbv_mw *mw)
{
	return &mw->verbs;
}
