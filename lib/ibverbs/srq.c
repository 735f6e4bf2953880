/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Shared receive queues. */

#include <stdlib.h>

#include "user.h"

#define XRC_MASK (IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ)
#define KNOWN_MASK (IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | XRC_MASK)

static enum ibv_srq_type
type_of(const struct ibv_srq_init_attr_ex *attr)
{
	return (attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE) != 0 ? attr->srq_type : IBV_SRQT_BASIC;
}

static int
check_attr(struct ibv_context *context, const struct ibv_srq_init_attr_ex *attr)
{
	enum ibv_srq_type type = type_of(attr);

	if ((attr->comp_mask & ~KNOWN_MASK) != 0 ||
	    (type != IBV_SRQT_BASIC && type != IBV_SRQT_XRC))
		return LBV_CONTEXT_REFUSE(context, EOPNOTSUPP,
					  "create SRQ of type %u with comp_mask %#x: there are "
					  "only basic and XRC SRQs",
					  type, attr->comp_mask);
	if ((attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) == 0 || attr->pd == NULL ||
	    attr->pd->context != context)
		return LBV_CONTEXT_REFUSE(context, EINVAL,
					  "create SRQ: it needs a PD of its context");
	if (type == IBV_SRQT_XRC &&
	    ((attr->comp_mask & XRC_MASK) != XRC_MASK || attr->xrcd == NULL || attr->cq == NULL))
		return LBV_CONTEXT_REFUSE(context, EINVAL,
					  "create SRQ: an XRC SRQ needs an XRC domain and a CQ");
	return 0;
}

static int
create(struct lbv_user_srq *srq, struct ibv_srq_init_attr_ex *attr)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_CREATE_SRQ, LBV_NO_HANDLE);
	struct lbv_object **parents = srq->object.parents;
	struct lbv_reply reply;
	struct lbv_link *link;
	int ret = lbv_pd_link(attr->pd, &link, &request.handle);

	if (ret < 0)
		return ret;
	parents[0] = &LBV_USER(pd, attr->pd)->object;
	if (type_of(attr) == IBV_SRQT_XRC) {
		srq->xrc_cq = LBV_USER(cq, attr->cq);
		parents[1] = &LBV_USER(xrcd, attr->xrcd)->object;
		parents[2] = &srq->xrc_cq->object;
	}
	request.srq.cookie = (uintptr_t)&srq->object;
	request.srq.attr.max_wr = attr->attr.max_wr;
	request.srq.attr.max_sge = attr->attr.max_sge;
	request.srq.xrcd = lbv_handle_of(parents[1]);
	request.srq.cq = lbv_handle_of(parents[2]);
	ret = lbv_object_create(&srq->object, link, LBV_OBJECT_SRQ, &request, &reply);
	if (ret < 0)
		return ret;
	ret = lbv_provider_srq_attach(&srq->queue, &link->provider, &reply.created.srq.layout);
	if (ret < 0) {
		lbv_object_destroy(&srq->object);
		return ret;
	}
	srq->num = reply.created.srq.num;
	attr->attr.max_wr = reply.created.srq.layout.depth;
	attr->attr.max_sge = reply.created.srq.layout.max_sge;
	return 0;
}

static struct ibv_srq *
create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	struct lbv_user_srq *srq = lbv_object_alloc(sizeof(*srq));
	int ret = srq == NULL ? -ENOMEM : check_attr(context, attr);

	if (ret == 0)
		ret = create(srq, attr);
	if (ret < 0) {
		free(srq);
		return lbv_as_null(ret);
	}
	srq->verbs.context = context;
	srq->verbs.srq_context = attr->srq_context;
	srq->verbs.pd = attr->pd;
	srq->verbs.handle = srq->object.handle;
	return &srq->verbs;
}

struct ibv_srq *
ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct ibv_srq_init_attr_ex extended = {
		.srq_context = attr->srq_context,
		.attr = attr->attr,
		.comp_mask = IBV_SRQ_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_srq *srq = create_srq_ex(pd->context, &extended);

	attr->attr = extended.attr;
	return srq;
}

int
ibv_modify_srq(struct ibv_srq *verbs, struct ibv_srq_attr *attr, int mask)
{
	struct lbv_user_srq *srq = LBV_USER(srq, verbs);
	struct lbv_request request = LBV_REQUEST(LBV_REQ_MODIFY_SRQ, srq->object.handle);
	struct lbv_link *link = srq->object.link;
	struct lbv_reply reply;
	int ret;

	request.modify_srq.mask = mask;
	if ((mask & IBV_SRQ_LIMIT) != 0)
		request.modify_srq.attr.srq_limit = attr->srq_limit;
	if ((mask & IBV_SRQ_MAX_WR) == 0 || link->inherited)
		return lbv_as_errno(lbv_link_call(link, &request, &reply));
	request.modify_srq.attr.max_wr = attr->max_wr;
	ret = lbv_provider_srq_suspend(&srq->queue, attr->max_wr);
	if (ret == 0)
		ret = lbv_link_resize(link, &request, &reply);
	if (ret == 0)
		attr->max_wr = reply.created.srq.layout.depth;
	lbv_provider_srq_resume(&srq->queue, ret == 0 ? &reply.created.srq.layout : NULL);
	return ret == 0 ? 0 : lbv_post_refused(link, ret);
}

int
ibv_query_srq(struct ibv_srq *verbs, struct ibv_srq_attr *attr)
{
	struct lbv_user_srq *srq = LBV_USER(srq, verbs);
	struct lbv_request request = LBV_REQUEST(LBV_REQ_QUERY_SRQ, srq->object.handle);
	struct lbv_reply reply;
	int ret = lbv_link_call(srq->object.link, &request, &reply);

	if (ret == 0)
		*attr = reply.srq_attr;
	return lbv_as_errno(ret);
}

void
lbv_user_forget_queue(struct lbv_work_queue *queue)
{
	free(queue->wr_ids);
	free(queue->free_tags);
}

int
ibv_destroy_srq(struct ibv_srq *verbs)
{
	struct lbv_user_srq *srq = LBV_USER(srq, verbs);
	int ret = lbv_object_retire(&srq->object);

	if (ret < 0)
		return lbv_as_errno(ret);
	if (srq->object.link->inherited)
		lbv_user_forget_queue(&srq->queue);
	else
		lbv_provider_srq_detach(&srq->queue,
					srq->xrc_cq != NULL ? &srq->xrc_cq->queue : NULL);
	lbv_object_remove(&srq->object);
	free(srq);
	return 0;
}

static int
get_srq_num(struct ibv_srq *srq, uint32_t *num)
{
	*num = LBV_USER(srq, srq)->num;
	return 0;
}

void
lbv_user_srq_ops(struct verbs_context *ops)
{
	ops->create_srq_ex = create_srq_ex;
	ops->get_srq_num = get_srq_num;
}
