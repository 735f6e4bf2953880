/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Protection, parent, thread and XRC domains. */

#include <fcntl.h>
#include <stdlib.h>

#include "user.h"

#define PARENT_DOMAIN_MASK \
	(IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
#define XRCD_MASK (IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS)

struct lbv_user_td {
	struct ibv_td verbs;
	struct lbv_object object;
};

struct ibv_pd *
ibv_alloc_pd(struct ibv_context *context)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_ALLOC_PD, LBV_NO_HANDLE);
	struct lbv_user_pd *pd = lbv_object_alloc(sizeof(*pd));
	struct lbv_reply reply;
	struct lbv_link *link;
	int ret = pd == NULL ? -ENOMEM : lbv_context_link(context, &link);

	if (ret == 0)
		ret = lbv_object_create(&pd->object, link, LBV_OBJECT_PD, &request, &reply);
	if (ret < 0) {
		free(pd);
		return lbv_as_null(ret);
	}
	pd->base = pd;
	pd->verbs = (struct ibv_pd){.context = context, .handle = pd->object.handle};
	return &pd->verbs;
}

int
ibv_dealloc_pd(struct ibv_pd *verbs)
{
	struct lbv_user_pd *pd = LBV_USER(pd, verbs);
	int ret = lbv_object_destroy(&pd->object);

	if (ret == 0)
		free(pd);
	return lbv_as_errno(ret);
}

static int
renew_in_child(struct lbv_user_pd *pd, struct lbv_link *link)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_ALLOC_PD, LBV_NO_HANDLE);
	struct lbv_reply reply;
	int ret = lbv_link_call(link, &request, &reply);

	if (ret < 0)
		return ret;
	lbv_object_move(&pd->object, link, reply.created.handle);
	pd->verbs.handle = reply.created.handle;
	return 0;
}

int
lbv_pd_link(struct ibv_pd *verbs, struct lbv_link **link, uint32_t *handle)
{
	struct lbv_user_pd *pd = LBV_USER(pd, verbs)->base;
	int ret = lbv_context_link(verbs->context, link);
	int cancel_state;

	if (ret < 0)
		return ret;
	cancel_state = lbv_links_lock();
	if (pd->object.link->inherited)
		ret = renew_in_child(pd, *link);
	*handle = pd->object.handle;
	lbv_links_unlock(cancel_state);
	return ret;
}

static struct ibv_td *
alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	struct lbv_user_td *td;
	struct lbv_link *link;
	int ret = lbv_context_link(context, &link);

	if (ret == 0 && attr->comp_mask != 0)
		ret = lbv_refuse(link, EINVAL, "create thread domain: comp_mask %#x is not 0",
				 attr->comp_mask);
	if (ret < 0)
		return lbv_as_null(ret);
	td = lbv_object_alloc(sizeof(*td));
	if (td == NULL)
		return lbv_as_null(-ENOMEM);
	td->verbs.context = context;
	lbv_object_add(&td->object, link, LBV_OBJECT_TD);
	return &td->verbs;
}

static int
dealloc_td(struct ibv_td *verbs)
{
	struct lbv_user_td *td = LBV_USER(td, verbs);
	int ret = lbv_object_destroy(&td->object);

	if (ret == 0)
		free(td);
	return lbv_as_errno(ret);
}

static int
check_parent_domain(struct ibv_context *context, struct lbv_link *link,
		    const struct ibv_parent_domain_init_attr *attr)
{
	if ((attr->comp_mask & ~PARENT_DOMAIN_MASK) != 0)
		return lbv_refuse(link, EOPNOTSUPP,
				  "create parent domain: comp_mask bits %#x are not supported",
				  attr->comp_mask & ~PARENT_DOMAIN_MASK);
	if (attr->pd == NULL || attr->pd->context != context ||
	    (attr->td != NULL && attr->td->context != context))
		return lbv_refuse(link, EINVAL,
				  "create parent domain: the PD is NULL, or it or the thread "
				  "domain belongs to another context");
	return 0;
}

/* Queues lie in the device's memory, so the program's allocators are never called. */
static struct ibv_pd *
alloc_parent_domain(struct ibv_context *context, struct ibv_parent_domain_init_attr *attr)
{
	struct lbv_user_pd *pd;
	struct lbv_link *link;
	int ret = lbv_context_link(context, &link);

	if (ret == 0)
		ret = check_parent_domain(context, link, attr);
	if (ret < 0)
		return lbv_as_null(ret);
	pd = lbv_object_alloc(sizeof(*pd));
	if (pd == NULL)
		return lbv_as_null(-ENOMEM);
	pd->verbs = *attr->pd;
	pd->base = LBV_USER(pd, attr->pd)->base;
	pd->object.parents[0] = LBV_OBJECT_OF(pd, attr->pd);
	pd->object.parents[1] = LBV_OBJECT_OF(td, attr->td);
	lbv_object_add(&pd->object, link, LBV_OBJECT_PD);
	return &pd->verbs;
}

static int
create_xrcd(struct lbv_user_xrcd *xrcd, struct lbv_link *link,
	    const struct ibv_xrcd_init_attr *attr)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_OPEN_XRCD, LBV_NO_HANDLE);
	struct lbv_message_fds file = {0};
	struct lbv_reply reply;

	if (attr->comp_mask != XRCD_MASK)
		return lbv_refuse(link, (attr->comp_mask & ~XRCD_MASK) != 0 ? EOPNOTSUPP : EINVAL,
				  "open XRC domain: comp_mask %#x must name just fd and oflags",
				  attr->comp_mask);
	if (attr->fd != -1) {
		if (fcntl(attr->fd, F_GETFD) < 0)
			return lbv_refuse(link, EBADF, "open XRC domain: descriptor %d is not open",
					  attr->fd);
		file.fd[file.count++] = attr->fd;
	}
	request.xrcd.oflags = attr->oflags;
	request.xrcd.with_file = file.count;
	return lbv_object_create_fds(&xrcd->object, link, LBV_OBJECT_XRCD, &request, &file, &reply,
				     NULL);
}

static struct ibv_xrcd *
open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
	struct lbv_user_xrcd *xrcd = lbv_object_alloc(sizeof(*xrcd));
	struct lbv_link *link;
	int ret = xrcd == NULL ? -ENOMEM : lbv_context_link(context, &link);

	if (ret == 0)
		ret = create_xrcd(xrcd, link, attr);
	if (ret < 0) {
		free(xrcd);
		return lbv_as_null(ret);
	}
	xrcd->verbs.context = context;
	return &xrcd->verbs;
}

static int
close_xrcd(struct ibv_xrcd *verbs)
{
	struct lbv_user_xrcd *xrcd = LBV_USER(xrcd, verbs);
	int ret = lbv_object_destroy(&xrcd->object);

	if (ret == 0)
		free(xrcd);
	return lbv_as_errno(ret);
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
