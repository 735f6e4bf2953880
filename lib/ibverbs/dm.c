/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Device memory. Its regions are in mr.c. */

#include "user.h"

static int
memcpy_to_dm(struct ibv_dm *verbs, uint64_t offset, const void *from, size_t length)
{
	LBV_CHECK_CALL(ibv_memcpy_to_dm, verbs->context, 0, lbv_as_errno);
	const struct lbv_user_dm *dm = LBV_USER(dm, verbs);
	int ret;

	if (dm->object.client->inherited)
		return lbv_as_errno(lbv_refuse_inherited(dm->object.client));
	ret = lbv_provider_copy_to_dm(&dm->memory, offset, from, length);
	return ret == 0 ? 0 : lbv_post_refused(dm->object.client, ret);
}

static int
memcpy_from_dm(void *to, struct ibv_dm *verbs, uint64_t offset, size_t length)
{
	LBV_CHECK_CALL(ibv_memcpy_from_dm, verbs->context, 0, lbv_as_errno);
	const struct lbv_user_dm *dm = LBV_USER(dm, verbs);
	int ret;

	if (dm->object.client->inherited)
		return lbv_as_errno(lbv_refuse_inherited(dm->object.client));
	ret = lbv_provider_copy_from_dm(&dm->memory, offset, to, length);
	return ret == 0 ? 0 : lbv_post_refused(dm->object.client, ret);
}

static struct ibv_dm *
alloc_dm(struct ibv_context *context, struct ibv_alloc_dm_attr *attr)
{
	struct lbv_user_creation creation = {
		LBV_USER_DM, .request = LBV_REQUEST(LBV_REQ_ALLOC_DM, LBV_NO_HANDLE)};
	struct lbv_client *client;
	struct lbv_user_dm *dm;

	if (attr->comp_mask != 0)
		return lbv_as_null(lbv_user_refuse(context, EINVAL,
						   "create device memory: comp_mask %#x is not 0",
						   attr->comp_mask));
	creation.request.dm.length = attr->length;
	creation.request.dm.log_align = attr->log_align_req;
	dm = LBV_USER_CREATE(dm, context, &creation);
	if (dm == NULL)
		return NULL;
	client = dm->object.client;
	dm->memory = (struct lbv_provider_dm){
		&client->provider, lbv_arena_at(&client->arena, creation.reply.created.offset),
		attr->length};
	if (dm->memory.bytes == NULL) {
		lbv_user_destroy(&dm->object);
		return lbv_as_null(lbv_user_refuse(
			context, ENOMEM, "create device memory: cannot map it; check 'ulimit -v'"));
	}
	dm->verbs = (struct ibv_dm){
		.context = context,
		.memcpy_to_dm = memcpy_to_dm,
		.memcpy_from_dm = memcpy_from_dm,
		.comp_mask = IBV_DM_MASK_HANDLE,
		.handle = dm->object.handle,
	};
	return &dm->verbs;
}

static int
free_dm(struct ibv_dm *verbs)
{
	return lbv_user_destroy(&LBV_USER(dm, verbs)->object);
}

void
lbv_user_dm_ops(struct verbs_context *ops)
{
	ops->alloc_dm = alloc_dm;
	ops->free_dm = free_dm;
}
