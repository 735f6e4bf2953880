/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Protection, parent, thread and XRC domains. */

#include <fcntl.h>

#include "user.h"

#define PARENT_DOMAIN_MASK \
	(IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
#define XRCD_MASK (IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS)

struct lbv_user_td {
	struct ibv_td verbs;
	struct lbv_user_object object;
};

struct ibv_pd *
ibv_alloc_pd(struct ibv_context *context)
{
	struct lbv_user_creation creation = {
		LBV_USER_PD, .request = LBV_REQUEST(LBV_REQ_ALLOC_PD, LBV_NO_HANDLE)};
	struct lbv_user_pd *pd = LBV_USER_CREATE(pd, context, &creation);

	if (pd == NULL)
		return NULL;
	pd->base = pd;
	pd->verbs = (struct ibv_pd){.context = context, .handle = pd->object.handle};
	return &pd->verbs;
}

int
ibv_dealloc_pd(struct ibv_pd *verbs)
{
	return lbv_user_destroy(&LBV_USER(pd, verbs)->object);
}

static int
renew_in_child(struct lbv_user_pd *pd, struct lbv_client *client)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_ALLOC_PD, LBV_NO_HANDLE);
	struct lbv_reply reply;
	int ret = lbv_client_call(client, &request, &reply);

	if (ret < 0)
		return ret;
	lbv_user_move(&pd->object, client, reply.created.handle);
	pd->verbs.handle = reply.created.handle;
	return 0;
}

int
lbv_pd_client(struct ibv_pd *verbs, struct lbv_client **client, uint32_t *handle)
{
	struct lbv_user_pd *pd = LBV_USER(pd, verbs)->base;
	int ret = lbv_context_client(verbs->context, client);

	if (ret < 0)
		return ret;
	LBV_LOCKED(&lbv_clients_lock);
	if (pd->object.client->inherited)
		ret = renew_in_child(pd, *client);
	*handle = pd->object.handle;
	return ret;
}

static struct ibv_td *
alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	struct lbv_user_td *td;

	if (attr->comp_mask != 0)
		return lbv_as_null(lbv_user_refuse(context, EINVAL,
						   "create thread domain: comp_mask %#x is not 0",
						   attr->comp_mask));
	td = LBV_USER_CREATE(td, context, &(struct lbv_user_creation){LBV_USER_TD});
	if (td == NULL)
		return NULL;
	td->verbs.context = context;
	return &td->verbs;
}

static int
dealloc_td(struct ibv_td *verbs)
{
	return lbv_user_destroy(&LBV_USER(td, verbs)->object);
}

static int
check_parent_domain(struct ibv_context *context, const struct ibv_parent_domain_init_attr *attr)
{
	if ((attr->comp_mask & ~PARENT_DOMAIN_MASK) != 0)
		return lbv_user_refuse(context, EOPNOTSUPP,
				       "create parent domain: comp_mask bits %#x are not supported",
				       attr->comp_mask & ~PARENT_DOMAIN_MASK);
	if (attr->pd == NULL || attr->pd->context != context ||
	    (attr->td != NULL && attr->td->context != context))
		return lbv_user_refuse(context, EINVAL,
				       "create parent domain: the PD is NULL, or it or the thread "
				       "domain belongs to another context");
	return 0;
}

/* Queues lie in the device's memory, so the program's allocators are never called. */
static struct ibv_pd *
alloc_parent_domain(struct ibv_context *context, struct ibv_parent_domain_init_attr *attr)
{
	struct lbv_user_creation creation = {
		LBV_USER_PD, {LBV_USER_OBJECT(pd, attr->pd), LBV_USER_OBJECT(td, attr->td)}};
	int ret = check_parent_domain(context, attr);
	struct lbv_user_pd *pd =
		ret < 0 ? lbv_as_null(ret) : LBV_USER_CREATE(pd, context, &creation);

	if (pd == NULL)
		return NULL;
	pd->verbs = *attr->pd;
	pd->base = LBV_USER(pd, attr->pd)->base;
	return &pd->verbs;
}

static struct ibv_xrcd *
open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
	struct lbv_user_creation creation = {
		LBV_USER_XRCD, .request = LBV_REQUEST(LBV_REQ_OPEN_XRCD, LBV_NO_HANDLE)};
	struct lbv_user_xrcd *xrcd;

	if (attr->comp_mask != XRCD_MASK)
		return lbv_as_null(lbv_user_refuse(
			context, (attr->comp_mask & ~XRCD_MASK) != 0 ? EOPNOTSUPP : EINVAL,
			"open XRC domain: comp_mask %#x must name just fd and oflags",
			attr->comp_mask));
	if (attr->fd != -1 && fcntl(attr->fd, F_GETFD) < 0)
		return lbv_as_null(lbv_user_refuse(
			context, EBADF, "open XRC domain: descriptor %d is not open", attr->fd));
	creation.sent = (struct lbv_message_fds){attr->fd != -1, {attr->fd}};
	creation.request.xrcd.oflags = attr->fd != -1 ? attr->oflags : O_CREAT;
	creation.request.xrcd.with_file = creation.sent.count;
	xrcd = LBV_USER_CREATE(xrcd, context, &creation);
	/* The device answers as open(2) does, and Linux does not. */
	if (xrcd == NULL && (errno == ENOENT || errno == EEXIST))
		return lbv_as_null(errno == ENOENT ? -EAGAIN : -EINVAL);
	if (xrcd == NULL)
		return NULL;
	xrcd->verbs.context = context;
	return &xrcd->verbs;
}

static int
close_xrcd(struct ibv_xrcd *verbs)
{
	return lbv_user_destroy(&LBV_USER(xrcd, verbs)->object);
}

void
lbv_user_domain_ops(struct verbs_context *ops)
{
	ops->alloc_td = alloc_td;
	ops->dealloc_td = dealloc_td;
	ops->alloc_parent_domain = alloc_parent_domain;
	ops->open_xrcd = open_xrcd;
	ops->close_xrcd = close_xrcd;
}
