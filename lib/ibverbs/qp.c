/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Queue pairs, apart from posting. */

#include <inttypes.h>
#include <stdlib.h>

#include <rte_bitops.h>

#include <abi/names.h>
#include <ipc/attr.h>

#include "user.h"

#define KNOWN_MASK                                                                     \
	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD | IBV_QP_INIT_ATTR_CREATE_FLAGS | \
	 IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
#define OPEN_MASK (IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE)

/* The flag of each opcode is the bit with its number, but for atomic write. */
static uint64_t
send_ops_of(enum ibv_qp_type type)
{
	uint64_t flags = 0;

	for (unsigned int opcode = 0; opcode < LBV_OPCODE_COUNT; opcode++)
		if (lbv_opcode_is_allowed(opcode, type))
			flags |= opcode == IBV_WR_ATOMIC_WRITE ? IBV_QP_EX_WITH_ATOMIC_WRITE
							       : RTE_BIT64(opcode);
	return flags;
}

static int
check_support(struct lbv_link *link, const struct ibv_qp_init_attr_ex *attr)
{
	enum ibv_qp_type type = attr->qp_type;

	if ((attr->comp_mask & ~KNOWN_MASK) != 0)
		return lbv_refuse(link, EOPNOTSUPP,
				  "create QP: comp_mask bits %#x are not supported",
				  attr->comp_mask & ~KNOWN_MASK);
	if ((attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS) != 0 && attr->create_flags != 0)
		return lbv_refuse(link, EOPNOTSUPP, "create QP: create_flags %#x are not supported",
				  attr->create_flags);
	if ((attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) != 0 && type < IBV_QPT_XRC_RECV &&
	    (attr->send_ops_flags & ~send_ops_of(type)) != 0)
		return lbv_refuse(link, EOPNOTSUPP,
				  "create QP: type %s does not take send_ops_flags %#" PRIx64,
				  lbv_qp_type_name(type),
				  attr->send_ops_flags & ~send_ops_of(type));
	return 0;
}

static int
create_xrc_target(struct lbv_user_qp *qp, struct lbv_link *link, struct ibv_xrcd *xrcd,
		  enum lbv_request_code code, uint32_t qp_num)
{
	struct lbv_object *domain = LBV_OBJECT_OF(xrcd, xrcd);
	struct lbv_request request = LBV_REQUEST(code, lbv_handle_of(domain));
	struct lbv_reply reply;
	int ret;

	if (domain == NULL)
		return lbv_refuse(link, EINVAL, "create QP: an XRC_RECV QP needs an XRC domain");
	request.xrc_target.cookie = (uintptr_t)&qp->object;
	request.xrc_target.qp_num = qp_num;
	qp->object.parents[0] = domain;
	ret = lbv_object_create(&qp->object, link, LBV_OBJECT_QP, &request, &reply);
	if (ret == 0)
		qp->verbs.qp_num = reply.created.qp.layout.qp_num;
	return ret;
}

static struct lbv_provider_cq *
queue_of(struct ibv_cq *cq)
{
	return cq != NULL ? &LBV_USER(cq, cq)->queue : NULL;
}

static int
attach_queues(struct lbv_user_qp *qp, const struct lbv_qp_layout *layout, bool extended)
{
	if (extended) {
		uint32_t inline_size = RTE_MAX(layout->send.max_inline, sizeof(uint64_t));

		qp->batch = lbv_object_alloc(sizeof(*qp->batch) + inline_size);
		if (qp->batch == NULL)
			return -ENOMEM;
		qp->batch->inline_size = inline_size;
		lbv_user_wr_ops(&qp->ex);
	}
	return lbv_provider_qp_attach(&qp->queues, &qp->object.link->provider, layout,
				      queue_of(qp->verbs.send_cq), queue_of(qp->verbs.recv_cq),
				      qp->signal_all);
}

static int
request_queues(struct lbv_user_qp *qp, const struct ibv_qp_cap *cap, struct lbv_reply *reply)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_CREATE_QP, LBV_NO_HANDLE);
	struct lbv_object **parents = qp->object.parents;
	struct lbv_link *link;
	int ret = lbv_pd_link(qp->verbs.pd, &link, &request.handle);

	if (ret < 0)
		return ret;
	parents[0] = LBV_OBJECT_OF(pd, qp->verbs.pd);
	parents[1] = LBV_OBJECT_OF(cq, qp->verbs.send_cq);
	parents[2] = LBV_OBJECT_OF(cq, qp->verbs.recv_cq);
	parents[3] = LBV_OBJECT_OF(srq, qp->verbs.srq);
	request.qp.cookie = (uintptr_t)&qp->object;
	request.qp.cap = *cap;
	request.qp.type = qp->verbs.qp_type;
	request.qp.send_cq = lbv_handle_of(parents[1]);
	request.qp.recv_cq = lbv_handle_of(parents[2]);
	request.qp.srq = lbv_handle_of(parents[3]);
	request.qp.signal_all = qp->signal_all;
	return lbv_object_create(&qp->object, link, LBV_OBJECT_QP, &request, reply);
}

static int
create_with_queues(struct lbv_user_qp *qp, struct lbv_link *link, struct ibv_qp_init_attr_ex *attr)
{
	struct lbv_reply reply;
	int ret;

	if ((attr->comp_mask & IBV_QP_INIT_ATTR_PD) == 0 || attr->pd == NULL ||
	    attr->pd->context != qp->verbs.context)
		return lbv_refuse(link, EINVAL, "create QP: it needs a PD of its context");
	qp->verbs.pd = attr->pd;
	qp->verbs.send_cq = attr->send_cq;
	if (attr->qp_type != IBV_QPT_XRC_SEND) {
		qp->verbs.recv_cq = attr->recv_cq;
		qp->verbs.srq = attr->srq;
	}
	qp->signal_all = attr->sq_sig_all != 0;
	ret = request_queues(qp, &attr->cap, &reply);
	if (ret < 0)
		return ret;
	ret = attach_queues(qp, &reply.created.qp.layout,
			    (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) != 0);
	if (ret < 0) {
		lbv_object_destroy(&qp->object);
		return ret;
	}
	qp->verbs.qp_num = reply.created.qp.layout.qp_num;
	attr->cap = reply.created.qp.cap;
	return 0;
}

static struct lbv_user_qp *
alloc_qp(struct ibv_context *context, enum ibv_qp_type type, void *qp_context)
{
	struct lbv_user_qp *qp = lbv_object_alloc(sizeof(*qp));

	if (qp != NULL) {
		qp->verbs.context = context;
		qp->verbs.qp_type = type;
		qp->verbs.qp_context = qp_context;
	}
	return qp;
}

static void
free_qp(struct lbv_user_qp *qp)
{
	if (qp != NULL)
		free(qp->batch);
	free(qp);
}

static struct ibv_qp *
finish_creation(struct lbv_user_qp *qp, int ret)
{
	if (ret < 0) {
		free_qp(qp);
		return lbv_as_null(ret);
	}
	qp->verbs.handle = qp->object.handle;
	return &qp->verbs;
}

static struct ibv_qp *
create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct lbv_user_qp *qp = alloc_qp(context, attr->qp_type, attr->qp_context);
	struct ibv_xrcd *xrcd = (attr->comp_mask & IBV_QP_INIT_ATTR_XRCD) != 0 ? attr->xrcd : NULL;
	struct lbv_link *link;
	int ret = qp == NULL ? -ENOMEM : lbv_context_link(context, &link);

	if (ret == 0)
		ret = check_support(link, attr);
	if (ret == 0 && attr->qp_type == IBV_QPT_XRC_RECV)
		ret = create_xrc_target(qp, link, xrcd, LBV_REQ_CREATE_XRC_TARGET, 0);
	else if (ret == 0)
		ret = create_with_queues(qp, link, attr);
	return finish_creation(qp, ret);
}

struct ibv_qp *
ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex extended = {
		.qp_context = attr->qp_context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.qp_type = attr->qp_type,
		.sq_sig_all = attr->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *qp = create_qp_ex(pd->context, &extended);

	attr->cap = extended.cap;
	return qp;
}

static struct ibv_qp *
open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr)
{
	void *qp_context =
		(attr->comp_mask & IBV_QP_OPEN_ATTR_CONTEXT) != 0 ? attr->qp_context : NULL;
	struct lbv_user_qp *qp = alloc_qp(context, IBV_QPT_XRC_RECV, qp_context);
	struct lbv_link *link;
	int ret = qp == NULL ? -ENOMEM : lbv_context_link(context, &link);

	if (ret == 0 && ((attr->comp_mask & ~IBV_QP_OPEN_ATTR_CONTEXT) != OPEN_MASK ||
			 attr->qp_type != IBV_QPT_XRC_RECV))
		ret = lbv_refuse(link, EINVAL,
				 "open QP: comp_mask %#x must name the number, the XRC domain and "
				 "the type, which must be XRC_RECV",
				 attr->comp_mask);
	if (ret == 0)
		ret = create_xrc_target(qp, link, attr->xrcd, LBV_REQ_OPEN_XRC_TARGET,
					attr->qp_num);
	return finish_creation(qp, ret);
}

struct ibv_qp_ex *
ibv_qp_to_qp_ex(struct ibv_qp *verbs)
{
	struct lbv_user_qp *qp = LBV_USER(qp, verbs);

	return qp->batch != NULL ? &qp->ex : NULL;
}

int
ibv_modify_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attr, int mask)
{
	struct lbv_user_qp *qp = LBV_USER(qp, verbs);
	struct lbv_request request = LBV_REQUEST(LBV_REQ_MODIFY_QP, qp->object.handle);
	struct lbv_reply reply;
	int ret;

	lbv_copy_qp_attr(&request.modify_qp.attr, attr, mask);
	request.modify_qp.mask = mask;
	ret = lbv_link_call(qp->object.link, &request, &reply);
	if (ret < 0 || (mask & IBV_QP_STATE) == 0)
		return lbv_as_errno(ret);
	__atomic_store_n(&verbs->state, attr->qp_state, __ATOMIC_RELAXED);
	if (attr->qp_state == IBV_QPS_RESET && verbs->qp_type != IBV_QPT_XRC_RECV)
		lbv_provider_qp_reset(&qp->queues);
	return 0;
}

int
ibv_query_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attr, int mask,
	     struct ibv_qp_init_attr *init_attr)
{
	struct lbv_user_qp *qp = LBV_USER(qp, verbs);
	struct lbv_request request = LBV_REQUEST(LBV_REQ_QUERY_QP, qp->object.handle);
	struct lbv_reply reply;
	int ret = lbv_link_call(qp->object.link, &request, &reply);

	if (ret < 0)
		return lbv_as_errno(ret);
	*attr = reply.qp_attr;
	if ((mask & IBV_QP_STATE) != 0)
		__atomic_store_n(&verbs->state, attr->qp_state, __ATOMIC_RELAXED);
	*init_attr = (struct ibv_qp_init_attr){
		.qp_context = verbs->qp_context,
		.send_cq = verbs->send_cq,
		.recv_cq = verbs->recv_cq,
		.srq = verbs->srq,
		.cap = attr->cap,
		.qp_type = verbs->qp_type,
		.sq_sig_all = qp->signal_all,
	};
	return 0;
}

/* Only a write's last bytes are sure to land after the rest. */
int
ibv_query_qp_data_in_order(struct ibv_qp *qp __rte_unused, enum ibv_wr_opcode op __rte_unused,
			   uint32_t flags __rte_unused)
{
	return 0;
}

int
ibv_destroy_qp(struct ibv_qp *verbs)
{
	struct lbv_user_qp *qp = LBV_USER(qp, verbs);
	int ret = lbv_object_retire(&qp->object);

	if (ret < 0)
		return lbv_as_errno(ret);
	if (qp->object.link->inherited) {
		lbv_user_forget_queue(&qp->queues.send);
		lbv_user_forget_queue(&qp->queues.recv);
	} else if (verbs->qp_type != IBV_QPT_XRC_RECV) {
		lbv_provider_qp_detach(&qp->queues);
	}
	lbv_object_remove(&qp->object);
	free_qp(qp);
	return 0;
}

static int
change_group(struct ibv_qp *verbs, enum lbv_request_code code, const union ibv_gid *gid)
{
	struct lbv_user_qp *qp = LBV_USER(qp, verbs);
	struct lbv_request request = LBV_REQUEST(code, qp->object.handle);
	struct lbv_reply reply;

	request.gid = *gid;
	return lbv_link_call(qp->object.link, &request, &reply);
}

int
ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid __rte_unused)
{
	return lbv_as_errno(change_group(qp, LBV_REQ_ATTACH_MCAST, gid));
}

/* Leaving is part of tearing down, so it succeeds on a dead device. */
int
ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid __rte_unused)
{
	int ret = change_group(qp, LBV_REQ_DETACH_MCAST, gid);

	return ret == -EIO ? 0 : lbv_as_errno(ret);
}

void
lbv_user_qp_ops(struct verbs_context *ops)
{
	ops->create_qp_ex = create_qp_ex;
	ops->open_qp = open_qp;
}
