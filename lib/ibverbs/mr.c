/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Memory regions and windows. */

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include <ibverbs/memory/registration.h>
#include <provider/prefetch.h>
#include <provider/staging.h>

#include "strict.h"

struct lbv_user_mr {
	struct ibv_mr verbs;
	struct lbv_user_object object;
	struct lbv_registration registration;
	unsigned int access;
	uint64_t iova;
};

struct lbv_user_mw {
	struct ibv_mw verbs;
	struct lbv_user_object object;
};

/* Check the range and describe it in the request. On success the caller must end it. */
static int
begin_registration(struct ibv_context *context, struct lbv_registration *registration, void *addr,
		   size_t length, unsigned int access, struct lbv_mr_request *request)
{
	int ret = lbv_registration_begin(registration, addr, length, access);

	if (ret == -EFAULT)
		return lbv_user_refuse(
			context, EFAULT,
			"register MR: not all of the %zu bytes at %p are mapped and %s", length,
			addr, (access & LBV_WRITING_ACCESS) != 0 ? "writable" : "readable");
	if (ret < 0)
		return lbv_user_refuse(context, -ret, "register MR of %zu bytes at %p: %s", length,
				       addr,
				       ret == -EINVAL ? "the range wraps around" : strerror(-ret));
	request->addr = (uintptr_t)addr;
	request->length = length;
	request->access = access;
	request->mapped_addr = registration->mapped_addr;
	request->mapped_length = registration->mapped_length;
	return 0;
}

static bool
map_shared_part(const struct lbv_shared_part *part, int fd, void *arg)
{
	const struct lbv_user_mr *mr = arg;
	struct lbv_request request = LBV_REQUEST(LBV_REQ_MAP_SHARED, mr->object.handle);
	const struct lbv_message_fds file = {fd >= 0, {fd}};

	if (fd >= 0 || part->ipc_namespace != 0) {
		request.shared = *part;
		return lbv_client_call_fds(mr->object.client, &request, &file, NULL, NULL) == 0;
	}
	if (mr->object.client->explain)
		lbv_say("shared memory is copied by system calls: %s",
			fd == -ENOTSUP ? "it is not of a regular file on a local file system"
				       : "its file cannot be found; keep a descriptor open, as of "
					 "memfd_create(), until it is registered");
	return false;
}

/* Returns whether the device has mapped any of the region. */
static bool
map_shared(struct lbv_user_mr *mr)
{
	const int saved_errno = errno;
	const size_t shared = lbv_registration_offer_shared(&mr->registration, map_shared_part, mr);

	errno = saved_errno;
	return shared != 0;
}

/*
 * Mapped pages need no staging, a staged copy is taken from the request's own address, and an
 * on-demand region's pages are those that are there when the request runs.
 */
static void
offer_for_staging(const struct lbv_user_mr *mr, uint64_t iova)
{
	if (mr->registration.mapped_length == 0 && iova == (uintptr_t)mr->verbs.addr &&
	    (mr->access & (IBV_ACCESS_ZERO_BASED | IBV_ACCESS_ON_DEMAND)) == 0)
		lbv_staging_add_region(&mr->object.client->provider, mr->verbs.lkey, mr->verbs.addr,
				       mr->verbs.length);
}

/* A NIC translates whole pages, so Linux lets an iova differ only by those. */
static int
check_iova(struct ibv_context *context, const void *addr, uint64_t iova)
{
	if ((iova - (uintptr_t)addr) % getpagesize() == 0)
		return 0;
	return lbv_user_refuse(context, EINVAL,
			       "register MR: the iova %#" PRIx64
			       " must have the same offset in its page as the address %p",
			       iova, addr);
}

static struct lbv_user_mr *
create_mr(struct ibv_pd *pd, struct lbv_user_creation *creation, void *addr, size_t length,
	  unsigned int access)
{
	struct lbv_user_mr *mr = LBV_USER_CREATE(mr, pd->context, creation);

	if (mr == NULL)
		return NULL;
	mr->access = access;
	mr->verbs = (struct ibv_mr){
		.context = pd->context,
		.pd = pd,
		.addr = addr,
		.length = length,
		.handle = mr->object.handle,
		.lkey = creation->reply.created.key,
		.rkey = creation->reply.created.key,
	};
	return mr;
}

struct ibv_mr *
ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, unsigned int access)
{
	struct lbv_user_creation creation = {
		LBV_USER_MR, {LBV_USER_OBJECT(pd, pd)}, LBV_REQUEST(LBV_REQ_REG_MR, LBV_NO_HANDLE)};
	struct lbv_registration registration;
	struct lbv_user_mr *mr;
	int ret = check_iova(pd->context, addr, iova);

	if (ret == 0)
		ret = begin_registration(pd->context, &registration, addr, length, access,
					 &creation.request.mr);
	if (ret < 0)
		return lbv_as_null(ret);
	creation.request.mr.iova = iova;
	mr = create_mr(pd, &creation, addr, length, access);
	if (mr == NULL) {
		ret = -errno;
		lbv_registration_end(&registration);
		return lbv_as_null(ret);
	}
	mr->registration = registration;
	if (!map_shared(mr))
		offer_for_staging(mr, iova);
	mr->iova = iova;
	lbv_strict_add_region(mr->object.client, &mr->verbs, iova, access);
	return &mr->verbs;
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
		return lbv_user_refuse(pd->context, EINVAL,
				       "register MR: comp_mask %#" PRIx64
				       " must name either an address or a dma-buf",
				       mask);
	if ((mask & ~known) != 0)
		return lbv_user_refuse(pd->context, EOPNOTSUPP,
				       "register MR: comp_mask bits %#" PRIx64 " are not supported",
				       mask & ~known);
	return (mask & LBV_REG_MR_MASK_BUF) != 0 ? lbv_user_check_buffer(pd, attr) : 0;
}

struct ibv_mr *
lbv_reg_mr_ex(struct ibv_pd *pd, struct lbv_mr_init_attr *attr)
{
	LBV_CHECK_CALL(ibv_reg_mr, LBV_OF(pd, context), 0, lbv_as_null);
	bool has_iova = (attr->comp_mask & LBV_REG_MR_MASK_IOVA) != 0;
	int ret = check_init_attr(pd, attr);

	if (ret < 0)
		return lbv_as_null(ret);
	return ibv_reg_mr_iova2(pd, attr->addr, attr->length,
				has_iova ? attr->iova : (uintptr_t)attr->addr, attr->access);
}

static struct ibv_mr *
reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset, size_t length, unsigned int access)
{
	struct lbv_user_creation creation = {LBV_USER_MR,
					     {LBV_USER_OBJECT(pd, pd), LBV_USER_OBJECT(dm, dm)},
					     LBV_REQUEST(LBV_REQ_REG_DM_MR, LBV_NO_HANDLE)};
	struct lbv_user_mr *mr;

	creation.request.dm_mr.offset = offset;
	creation.request.dm_mr.length = length;
	creation.request.dm_mr.access = access;
	creation.request.dm_mr.dm = lbv_handle_of(creation.parents[1]);
	mr = create_mr(pd, &creation, NULL, length, access);
	return mr != NULL ? &mr->verbs : NULL;
}

static int
locate_advised(void *pd, uint32_t advice, const struct ibv_sge *sge, uint64_t *addr)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_ADVISE_MR, LBV_NO_HANDLE);
	struct lbv_client *client;
	struct lbv_reply reply;
	int ret = lbv_pd_client(pd, &client, &request.handle);

	request.advise.sge = *sge;
	request.advise.advice = advice;
	if (ret == 0)
		ret = lbv_client_call(client, &request, &reply);
	if (ret == 0)
		*addr = reply.address;
	return ret;
}

static int
advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags, struct ibv_sge *sges,
	  uint32_t count)
{
	struct lbv_client *client;
	int ret = lbv_context_client(pd->context, &client);

	if (ret < 0)
		return lbv_as_errno(ret);
	ret = lbv_provider_prefetch(&client->provider, locate_advised, pd, advice, flags, sges,
				    count);
	return ret == 0 ? 0 : lbv_post_refused(client, ret);
}

static int
check_reregistration(const struct lbv_user_mr *mr, int flags, const struct ibv_pd *pd,
		     const void *addr, size_t length, int access)
{
	const char *fault = NULL;

	if (mr->object.client->inherited)
		return lbv_refuse_inherited(mr->object.client);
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
	return lbv_client_refuse(mr->object.client, EINVAL, "reregister MR %#x with flags %#x: %s",
				 mr->verbs.lkey, flags, fault);
}

static int
reregister(struct lbv_user_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
	   unsigned int access)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_REREG_MR, mr->object.handle);
	struct lbv_registration registration;
	struct lbv_client *client;
	int ret = lbv_pd_client(pd, &client, &request.mr.rereg_pd);

	if (ret == 0 && mr->object.parents[1] != NULL)
		ret = lbv_client_refuse(client, EINVAL, "reregister MR %#x: it is of device memory",
					mr->verbs.lkey);
	if (ret == 0)
		ret = begin_registration(pd->context, &registration, addr, length, access,
					 &request.mr);
	if (ret < 0)
		return ret;
	request.mr.iova = (uintptr_t)addr;
	request.mr.rereg_flags = flags;
	lbv_staging_remove_region(&client->provider, mr->verbs.lkey);
	ret = lbv_client_call(client, &request, NULL);
	lbv_provider_scatter_all(&client->provider);
	lbv_registration_end(ret == 0 ? &mr->registration : &registration);
	if (ret < 0)
		return ret;
	lbv_user_reparent(&mr->object, &LBV_USER(pd, pd)->object);
	mr->registration = registration;
	mr->access = access;
	if ((flags & IBV_REREG_MR_CHANGE_TRANSLATION) != 0)
		mr->iova = (uintptr_t)addr;
	mr->verbs.pd = pd;
	mr->verbs.addr = addr;
	mr->verbs.length = length;
	map_shared(mr);
	lbv_strict_add_region(client, &mr->verbs, mr->iova, access);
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
	const struct lbv_registration registration = mr->registration;
	struct lbv_client *client = mr->object.client;
	int error;

	if (!client->inherited)
		lbv_staging_remove_region(&client->provider, verbs->lkey);
	error = lbv_user_retire(&mr->object);
	if (error < 0)
		return lbv_as_errno(error);
	if (!client->inherited)
		lbv_provider_scatter_all(&client->provider);
	lbv_strict_remove_region(client, verbs->lkey);
	lbv_user_remove(&mr->object);
	lbv_registration_end(&registration);
	return 0;
}

void
lbv_user_end_registrations(struct lbv_client *client)
{
	LBV_LOCKED(&lbv_objects_lock);
	struct lbv_user_object *object;

	LIST_FOREACH(object, &client->objects, in_client) {
		struct lbv_user_mr *mr = object->owner;

		if (object->kind != LBV_USER_MR)
			continue;
		lbv_strict_remove_region(client, mr->verbs.lkey);
		lbv_registration_end(&mr->registration);
		mr->registration = (struct lbv_registration){0};
	}
}

static struct ibv_mw *
alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct lbv_user_creation creation = {LBV_USER_MW,
					     {LBV_USER_OBJECT(pd, pd)},
					     LBV_REQUEST(LBV_REQ_ALLOC_MW, LBV_NO_HANDLE)};
	struct lbv_user_mw *mw;

	creation.request.mw_type = type;
	mw = LBV_USER_CREATE(mw, pd->context, &creation);
	if (mw == NULL)
		return NULL;
	mw->verbs = (struct ibv_mw){
		.context = pd->context,
		.pd = pd,
		.rkey = creation.reply.created.key,
		.handle = mw->object.handle,
		.type = type,
	};
	return &mw->verbs;
}

static int
dealloc_mw(struct ibv_mw *verbs)
{
	return lbv_user_destroy(&LBV_USER(mw, verbs)->object);
}

void
lbv_user_mr_ops(struct verbs_context *ops)
{
	ops->reg_dm_mr = reg_dm_mr;
	ops->advise_mr = advise_mr;
	ops->context.ops.alloc_mw = alloc_mw;
	ops->context.ops.dealloc_mw = dealloc_mw;
}
