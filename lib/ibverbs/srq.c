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
		return lbv_user_refuse(context, EOPNOTSUPP,
				       "create SRQ of type %u with comp_mask %#x: there are "
				       "only basic and XRC SRQs",
				       type, attr->comp_mask);
	if ((attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) == 0 || attr->pd == NULL ||
	    attr->pd->context != context)
		return lbv_user_refuse(context, EINVAL, "create SRQ: it needs a PD of its context");
	if (type == IBV_SRQT_XRC &&
	    ((attr->comp_mask & XRC_MASK) != XRC_MASK || attr->xrcd == NULL || attr->cq == NULL))
		return lbv_user_refuse(context, EINVAL,
				       "create SRQ: an XRC SRQ needs an XRC domain and a CQ");
	return 0;
}

static struct ibv_srq *
create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	struct lbv_user_creation creation = {
		LBV_USER_SRQ, .request = LBV_REQUEST(LBV_REQ_CREATE_SRQ, LBV_NO_HANDLE)};
	const struct lbv_work_queue_layout *layout = &creation.reply.created.srq.layout;
	struct lbv_srq_request *request = &creation.request.srq;
	struct lbv_user_srq *srq;
	int ret = check_attr(context, attr);

	if (ret < 0)
		return lbv_as_null(ret);
	creation.parents[0] = LBV_USER_OBJECT(pd, attr->pd);
	if (type_of(attr) == IBV_SRQT_XRC) {
		creation.parents[1] = LBV_USER_OBJECT(xrcd, attr->xrcd);
		creation.parents[2] = LBV_USER_OBJECT(cq, attr->cq);
	}
	request->attr = (struct ibv_srq_attr){attr->attr.max_wr, attr->attr.max_sge};
	request->xrcd = lbv_handle_of(creation.parents[1]);
	request->cq = lbv_handle_of(creation.parents[2]);
	srq = LBV_USER_CREATE(srq, context, &creation);
	if (srq == NULL)
		return NULL;
	ret = lbv_provider_srq_attach(&srq->queue, &srq->object.client->provider, layout);
	if (ret < 0) {
		lbv_user_destroy(&srq->object);
		return lbv_as_null(ret);
	}
	attr->attr.max_wr = layout->depth;
	attr->attr.max_sge = layout->max_sge;
	srq->num = creation.reply.created.srq.num;
	srq->xrc_cq = type_of(attr) == IBV_SRQT_XRC ? &LBV_USER(cq, attr->cq)->queue : NULL;
	srq->verbs = (struct ibv_srq){context, attr->srq_context, attr->pd, srq->object.handle};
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
	struct lbv_client *client = srq->object.client;
	struct lbv_reply reply;
	int ret;

	request.modify_srq.mask = mask;
	if ((mask & IBV_SRQ_LIMIT) != 0)
		request.modify_srq.attr.srq_limit = attr->srq_limit;
	if ((mask & IBV_SRQ_MAX_WR) == 0 || client->inherited)
		return lbv_as_errno(lbv_client_call(client, &request, &reply));
	request.modify_srq.attr.max_wr = attr->max_wr;
	ret = lbv_provider_srq_suspend(&srq->queue, attr->max_wr);
	if (ret == 0)
		ret = lbv_client_resize(client, &request, &reply);
	if (ret == 0)
		attr->max_wr = reply.created.srq.layout.depth;
	lbv_provider_srq_resume(&srq->queue, ret == 0 ? &reply.created.srq.layout : NULL);
	return ret == 0 ? 0 : lbv_post_refused(client, ret);
}

int
ibv_query_srq(struct ibv_srq *verbs, struct ibv_srq_attr *attr)
{
	struct lbv_user_srq *srq = LBV_USER(srq, verbs);
	struct lbv_request request = LBV_REQUEST(LBV_REQ_QUERY_SRQ, srq->object.handle);
	struct lbv_reply reply;
	int ret = lbv_client_call(srq->object.client, &request, &reply);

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
	int ret = lbv_user_retire(&srq->object);

	if (ret < 0)
		return lbv_as_errno(ret);
	if (srq->object.client->inherited)
		lbv_user_forget_queue(&srq->queue);
	else
		lbv_provider_srq_detach(&srq->queue, srq->xrc_cq);
	lbv_user_remove(&srq->object);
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
