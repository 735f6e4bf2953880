/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Memory regions and windows. */

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <ibverbs/memory/registration.h>
#include <provider/staging.h>

#include "user.h"

struct lbv_user_mr {
	struct ibv_mr verbs;
	struct lbv_object object;
	struct lbv_registration registration;
	unsigned int access;
};

struct lbv_user_mw {
	struct ibv_mw verbs;
	struct lbv_object object;
};

/* Check the range and describe it in the request. On success the caller must end it. */
static int
begin_registration(struct lbv_link *link, struct lbv_registration *registration, void *addr,
		   size_t length, unsigned int access, struct lbv_mr_request *request)
{
	int ret;

	if ((access & IBV_ACCESS_ON_DEMAND) != 0)
		return lbv_refuse(link, EOPNOTSUPP, "register MR: there is no on-demand paging");
	ret = lbv_registration_begin(registration, addr, length, access);
	if (ret == -EFAULT)
		return lbv_refuse(link, EFAULT,
				  "register MR: not all of the %zu bytes at %p are mapped and %s",
				  length, addr,
				  (access & LBV_WRITING_ACCESS) != 0 ? "writable" : "readable");
	if (ret < 0)
		return lbv_refuse(link, -ret, "register MR of %zu bytes at %p: %s", length, addr,
				  ret == -EINVAL ? "the range wraps around" : strerror(-ret));
	request->addr = (uintptr_t)addr;
	request->length = length;
	request->access = access;
	request->mapped_addr = registration->mapped_addr;
	request->mapped_length = registration->mapped_length;
	return 0;
}

/* Moved pages need no staging, and a staged copy is taken from the request's own address. */
static void
offer_for_staging(const struct lbv_user_mr *mr, uint64_t iova)
{
	if (mr->registration.mapped_length == 0 && iova == (uintptr_t)mr->verbs.addr &&
	    (mr->access & IBV_ACCESS_ZERO_BASED) == 0)
		lbv_staging_add_region(&mr->object.link->provider, mr->verbs.lkey, mr->verbs.addr,
				       mr->verbs.length);
}

struct ibv_mr *
ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, unsigned int access)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_REG_MR, LBV_NO_HANDLE);
	struct lbv_user_mr *mr = lbv_object_alloc(sizeof(*mr));
	struct lbv_reply reply;
	struct lbv_link *link;
	int ret = mr == NULL ? -ENOMEM : lbv_pd_link(pd, &link, &request.handle);

	if (ret == 0)
		ret = begin_registration(link, &mr->registration, addr, length, access,
					 &request.mr);
	if (ret < 0)
		goto free_mr;
	request.mr.iova = iova;
	mr->object.parents[0] = &LBV_USER(pd, pd)->object;
	ret = lbv_object_create(&mr->object, link, LBV_OBJECT_MR, &request, &reply);
	if (ret < 0)
		goto end_registration;
	mr->access = access;
	mr->verbs = (struct ibv_mr){
		.context = pd->context,
		.pd = pd,
		.addr = addr,
		.length = length,
		.handle = mr->object.handle,
		.lkey = reply.created.key,
		.rkey = reply.created.key,
	};
	offer_for_staging(mr, iova);
	return &mr->verbs;

end_registration:
	lbv_registration_end(&mr->registration);
free_mr:
	free(mr);
	return lbv_as_null(ret);
}

struct ibv_mr *
ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

struct ibv_mr *
ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

static int
check_init_attr(struct ibv_pd *pd, const struct lbv_mr_init_attr *attr)
{
	const uint64_t known = LBV_REG_MR_MASK_IOVA | LBV_REG_MR_MASK_ADDR | LBV_REG_MR_MASK_BUF;
	uint64_t mask = attr->comp_mask;
	bool has_address = (mask & LBV_REG_MR_MASK_ADDR) != 0;

	if (has_address ? (mask & (LBV_REG_MR_MASK_FD | LBV_REG_MR_MASK_FD_OFFSET)) != 0
			: (mask & (LBV_REG_MR_MASK_FD | LBV_REG_MR_MASK_BUF)) != LBV_REG_MR_MASK_FD)
		return LBV_CONTEXT_REFUSE(pd->context, EINVAL,
					  "register MR: comp_mask %#" PRIx64
					  " must name either an address or a dma-buf",
					  mask);
	if ((mask & ~known) != 0)
		return LBV_CONTEXT_REFUSE(pd->context, EOPNOTSUPP,
					  "register MR: comp_mask bits %#" PRIx64
					  " are not supported",
					  mask & ~known);
	return (mask & LBV_REG_MR_MASK_BUF) != 0 ? lbv_user_check_buffer(pd, attr) : 0;
}

struct ibv_mr *
lbv_reg_mr_ex(struct ibv_pd *pd, struct lbv_mr_init_attr *attr)
{
	bool has_iova = (attr->comp_mask & LBV_REG_MR_MASK_IOVA) != 0;
	int ret = check_init_attr(pd, attr);

	if (ret < 0)
		return lbv_as_null(ret);
	return ibv_reg_mr_iova2(pd, attr->addr, attr->length,
				has_iova ? attr->iova : (uintptr_t)attr->addr, attr->access);
}

static int
check_reregistration(const struct lbv_user_mr *mr, int flags, const struct ibv_pd *pd,
		     const void *addr, size_t length, int access)
{
	const char *fault = NULL;

	if (mr->object.link->inherited)
		return lbv_refuse_inherited(mr->object.link);
	if ((flags & ~IBV_REREG_MR_FLAGS_SUPPORTED) != 0)
		fault = "a flag is unknown";
	else if ((flags & IBV_REREG_MR_CHANGE_TRANSLATION) != 0 && (addr == NULL || length == 0))
		fault = "the new range is empty";
	else if ((flags & IBV_REREG_MR_CHANGE_ACCESS) == 0 && access != 0)
		fault = "access is given without IBV_REREG_MR_CHANGE_ACCESS";
	else if ((flags & IBV_REREG_MR_CHANGE_PD) != 0 &&
		 (pd == NULL || pd->context != mr->verbs.context))
		fault = "the new PD is NULL or belongs to another context";
	if (fault == NULL)
		return 0;
	return lbv_refuse(mr->object.link, EINVAL, "reregister MR %#x with flags %#x: %s",
			  mr->verbs.lkey, flags, fault);
}

static int
reregister(struct lbv_user_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
	   unsigned int access)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_REREG_MR, mr->object.handle);
	struct lbv_registration registration;
	struct lbv_reply reply;
	struct lbv_link *link;
	int ret = lbv_pd_link(pd, &link, &request.mr.rereg_pd);

	if (ret == 0)
		ret = begin_registration(link, &registration, addr, length, access, &request.mr);
	if (ret < 0)
		return ret;
	request.mr.iova = (uintptr_t)addr;
	request.mr.rereg_flags = flags;
	lbv_staging_remove_region(&link->provider, mr->verbs.lkey);
	ret = lbv_link_call(link, &request, &reply);
	lbv_registration_end(ret == 0 ? &mr->registration : &registration);
	if (ret < 0)
		return ret;
	lbv_object_reparent(&mr->object, &LBV_USER(pd, pd)->object);
	mr->registration = registration;
	mr->access = access;
	mr->verbs.pd = pd;
	mr->verbs.addr = addr;
	mr->verbs.length = length;
	return 0;
}

int
ibv_rereg_mr(struct ibv_mr *verbs, int flags, struct ibv_pd *pd, void *addr, size_t length,
	     int access)
{
	struct lbv_user_mr *mr = LBV_USER(mr, verbs);

	if (lbv_as_errno(check_reregistration(mr, flags, pd, addr, length, access)) != 0)
		return IBV_REREG_MR_ERR_INPUT;
	if ((flags & IBV_REREG_MR_CHANGE_PD) == 0)
		pd = verbs->pd;
	if ((flags & IBV_REREG_MR_CHANGE_ACCESS) == 0)
		access = (int)mr->access;
	if ((flags & IBV_REREG_MR_CHANGE_TRANSLATION) == 0) {
		addr = verbs->addr;
		length = verbs->length;
	}
	if (lbv_as_errno(reregister(mr, flags, pd, addr, length, access)) != 0)
		return IBV_REREG_MR_ERR_CMD;
	return 0;
}

int
ibv_dereg_mr(struct ibv_mr *verbs)
{
	struct lbv_user_mr *mr = LBV_USER(mr, verbs);
	int ret;

	if (!mr->object.link->inherited)
		lbv_staging_remove_region(&mr->object.link->provider, verbs->lkey);
	ret = lbv_object_destroy(&mr->object);
	if (ret < 0)
		return lbv_as_errno(ret);
	lbv_registration_end(&mr->registration);
	free(mr);
	return 0;
}

void
lbv_user_end_registrations(struct lbv_link *link)
{
	struct lbv_object *object;

	pthread_mutex_lock(&lbv_objects_lock);
	LIST_FOREACH(object, &link->objects, in_link) {
		struct lbv_user_mr *mr;

		if (object->kind != LBV_OBJECT_MR)
			continue;
		mr = container_of(object, struct lbv_user_mr, object);
		lbv_registration_end(&mr->registration);
		mr->registration = (struct lbv_registration){0};
	}
	pthread_mutex_unlock(&lbv_objects_lock);
}

static struct ibv_mw *
alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_ALLOC_MW, LBV_NO_HANDLE);
	struct lbv_user_mw *mw = lbv_object_alloc(sizeof(*mw));
	struct lbv_reply reply;
	struct lbv_link *link;
	int ret = mw == NULL ? -ENOMEM : lbv_pd_link(pd, &link, &request.handle);

	if (ret == 0) {
		request.mw_type = type;
		mw->object.parents[0] = &LBV_USER(pd, pd)->object;
		ret = lbv_object_create(&mw->object, link, LBV_OBJECT_MW, &request, &reply);
	}
	if (ret < 0) {
		free(mw);
		return lbv_as_null(ret);
	}
	mw->verbs = (struct ibv_mw){
		.context = pd->context,
		.pd = pd,
		.rkey = reply.created.key,
		.handle = mw->object.handle,
		.type = type,
	};
	return &mw->verbs;
}

static int
dealloc_mw(struct ibv_mw *verbs)
{
	struct lbv_user_mw *mw = LBV_USER(mw, verbs);
	int ret = lbv_object_destroy(&mw->object);

	if (ret == 0)
		free(mw);
	return lbv_as_errno(ret);
}

void
lbv_user_mw_ops(struct verbs_context *ops)
{
	ops->context.ops.alloc_mw = alloc_mw;
	ops->context.ops.dealloc_mw = dealloc_mw;
}
