/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Queue pairs, apart from posting. */

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/capability.h>
#include <rte_bitops.h>

#include <abi/names.h>
#include <ipc/attr.h>

#include "strict.h"

#define KNOWN_MASK                                                                     \
	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD | IBV_QP_INIT_ATTR_CREATE_FLAGS | \
	 IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
#define CONTROLLED_QKEY RTE_BIT32(31)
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
check_support(struct ibv_context *context, const struct ibv_qp_init_attr_ex *attr)
{
	enum ibv_qp_type type = attr->qp_type;

	if ((attr->comp_mask & ~KNOWN_MASK) != 0)
		return lbv_user_refuse(context, EOPNOTSUPP,
				       "create QP: comp_mask bits %#x are not supported",
				       attr->comp_mask & ~KNOWN_MASK);
	if ((attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS) != 0 && attr->create_flags != 0)
		return lbv_user_refuse(context, EOPNOTSUPP,
				       "create QP: create_flags %#x are not supported",
				       attr->create_flags);
	if ((attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) != 0 && type < IBV_QPT_XRC_RECV &&
	    (attr->send_ops_flags & ~send_ops_of(type)) != 0)
		return lbv_user_refuse(context, EOPNOTSUPP,
				       "create QP: type %s does not take send_ops_flags %#" PRIx64,
				       lbv_qp_type_name(type),
				       attr->send_ops_flags & ~send_ops_of(type));
	return 0;
}

static struct ibv_qp *
create(struct ibv_context *context, struct lbv_user_creation *creation, enum ibv_qp_type type,
       void *qp_context)
{
	struct lbv_user_qp *qp = LBV_USER_CREATE(qp, context, creation);

	if (qp == NULL)
		return NULL;
	qp->verbs.context = context;
	qp->verbs.qp_type = type;
	qp->verbs.qp_context = qp_context;
	qp->verbs.handle = qp->object.handle;
	qp->verbs.qp_num = creation->reply.created.qp.layout.qp_num;
	return &qp->verbs;
}

static struct ibv_qp *
create_xrc_target(struct ibv_context *context, struct ibv_xrcd *xrcd, enum lbv_request_code code,
		  uint32_t qp_num, void *qp_context)
{
	struct lbv_user_creation creation = {
		LBV_USER_QP, {LBV_USER_OBJECT(xrcd, xrcd)}, LBV_REQUEST(code, LBV_NO_HANDLE)};

	if (xrcd == NULL)
		return lbv_as_null(lbv_user_refuse(
			context, EINVAL, "create QP: an XRC_RECV QP needs an XRC domain"));
	creation.request.xrc_target.qp_num = qp_num;
	return create(context, &creation, IBV_QPT_XRC_RECV, qp_context);
}

static struct lbv_provider_cq *
queue_of(struct ibv_cq *cq)
{
	return cq != NULL ? &LBV_USER(cq, cq)->queue : NULL;
}

static int
attach_queues(struct lbv_user_qp *qp, const struct lbv_qp_layout *layout,
	      const struct ibv_qp_init_attr_ex *attr)
{
	if ((attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) != 0) {
		uint32_t inline_size = RTE_MAX(layout->send.max_inline, sizeof(uint64_t));

		qp->batch = calloc(1, sizeof(*qp->batch) + inline_size);
		if (qp->batch == NULL)
			return -ENOMEM;
		qp->batch->inline_size = inline_size;
		lbv_user_wr_ops(&qp->ex);
	}
	return lbv_provider_qp_attach(&qp->queues, &qp->object.client->provider, layout,
				      queue_of(qp->verbs.send_cq), queue_of(qp->verbs.recv_cq),
				      attr->sq_sig_all != 0);
}

static struct ibv_qp *
create_with_queues(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_cq *recv_cq = attr->qp_type != IBV_QPT_XRC_SEND ? attr->recv_cq : NULL;
	struct ibv_srq *srq = attr->qp_type != IBV_QPT_XRC_SEND ? attr->srq : NULL;
	struct lbv_user_creation creation = {
		LBV_USER_QP,
		{LBV_USER_OBJECT(pd, attr->pd), LBV_USER_OBJECT(cq, attr->send_cq),
		 LBV_USER_OBJECT(cq, recv_cq), LBV_USER_OBJECT(srq, srq)},
		LBV_REQUEST(LBV_REQ_CREATE_QP, LBV_NO_HANDLE)};
	struct lbv_qp_request *request = &creation.request.qp;
	struct ibv_qp *qp;

	request->cap = attr->cap;
	request->type = attr->qp_type;
	request->send_cq = lbv_handle_of(creation.parents[1]);
	request->recv_cq = lbv_handle_of(creation.parents[2]);
	request->srq = lbv_handle_of(creation.parents[3]);
	request->signal_all = attr->sq_sig_all != 0;
	qp = create(context, &creation, attr->qp_type, attr->qp_context);
	if (qp == NULL)
		return NULL;
	qp->pd = attr->pd;
	qp->send_cq = attr->send_cq;
	qp->recv_cq = recv_cq;
	qp->srq = srq;
	if (attach_queues(LBV_USER(qp, qp), &creation.reply.created.qp.layout, attr) < 0) {
		free(LBV_USER(qp, qp)->batch);
		lbv_user_destroy(&LBV_USER(qp, qp)->object);
		return lbv_as_null(-ENOMEM);
	}
	attr->cap = creation.reply.created.qp.cap;
	return qp;
}

static struct ibv_qp *
create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_xrcd *xrcd = (attr->comp_mask & IBV_QP_INIT_ATTR_XRCD) != 0 ? attr->xrcd : NULL;
	int ret = check_support(context, attr);

	if (ret < 0)
		return lbv_as_null(ret);
	if (attr->qp_type == IBV_QPT_XRC_RECV)
		return create_xrc_target(context, xrcd, LBV_REQ_CREATE_XRC_TARGET, 0,
					 attr->qp_context);
	if ((attr->comp_mask & IBV_QP_INIT_ATTR_PD) == 0 || attr->pd == NULL ||
	    attr->pd->context != context)
		return lbv_as_null(lbv_user_refuse(context, EINVAL,
						   "create QP: it needs a PD of its context"));
	return create_with_queues(context, attr);
}

/* The extended attributes start with the plain ones. */
struct ibv_qp *
ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex extended = {.comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd};
	struct ibv_qp *qp;

	memcpy(&extended, attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	qp = create_qp_ex(pd->context, &extended);
	attr->cap = extended.cap;
	return qp;
}

static struct ibv_qp *
open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr)
{
	bool has_context = (attr->comp_mask & IBV_QP_OPEN_ATTR_CONTEXT) != 0;

	if ((attr->comp_mask & ~IBV_QP_OPEN_ATTR_CONTEXT) != OPEN_MASK ||
	    attr->qp_type != IBV_QPT_XRC_RECV)
		return lbv_as_null(lbv_user_refuse(
			context, EINVAL,
			"open QP: comp_mask %#x must name the number, the XRC domain and "
			"the type, which must be XRC_RECV",
			attr->comp_mask));
	return create_xrc_target(context, attr->xrcd, LBV_REQ_OPEN_XRC_TARGET, attr->qp_num,
				 has_context ? attr->qp_context : NULL);
}

struct ibv_qp_ex *
ibv_qp_to_qp_ex(struct ibv_qp *verbs)
{
	struct lbv_user_qp *qp = LBV_USER(qp, verbs);

	return qp->batch != NULL ? &qp->ex : NULL;
}

static bool
may_send_raw_packets(void)
{
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[CAP_TO_INDEX(CAP_NET_RAW)].effective & CAP_TO_MASK(CAP_NET_RAW)) != 0;
}

int
ibv_modify_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attr, int mask)
{
	struct lbv_user_qp *qp = LBV_USER(qp, verbs);
	struct lbv_request request = LBV_REQUEST(LBV_REQ_MODIFY_QP, qp->object.handle);
	int ret;

	if ((mask & IBV_QP_QKEY) != 0 && (attr->qkey & CONTROLLED_QKEY) != 0 &&
	    !may_send_raw_packets())
		return lbv_as_errno(lbv_user_refuse(
			verbs->context, EPERM,
			"modify QP %u: the qkey %#x needs CAP_NET_RAW; clear its top bit",
			verbs->qp_num, attr->qkey));
	lbv_copy_qp_attr(&request.modify_qp.attr, attr, mask);
	request.modify_qp.mask = mask;
	ret = lbv_client_call(qp->object.client, &request, NULL);
	if (ret < 0 || (mask & IBV_QP_STATE) == 0)
		return lbv_as_errno(ret);
	__atomic_store_n(&verbs->state, attr->qp_state, __ATOMIC_RELAXED);
	if (attr->qp_state == IBV_QPS_RESET && verbs->qp_type != IBV_QPT_XRC_RECV) {
		lbv_strict_forget_qp(qp);
		lbv_provider_qp_reset(&qp->queues);
	}
	return 0;
}

int
ibv_query_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attr, int mask,
	     struct ibv_qp_init_attr *init_attr)
{
	struct lbv_user_qp *qp = LBV_USER(qp, verbs);
	struct lbv_request request = LBV_REQUEST(LBV_REQ_QUERY_QP, qp->object.handle);
	struct lbv_reply reply;
	int ret = lbv_client_call(qp->object.client, &request, &reply);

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
		.sq_sig_all = qp->queues.forced_flags != 0,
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
	int ret;

	lbv_strict_forget_qp(qp);
	ret = lbv_user_retire(&qp->object);
	if (ret < 0)
		return lbv_as_errno(ret);
	if (qp->object.client->inherited) {
		lbv_user_forget_queue(&qp->queues.send);
		lbv_user_forget_queue(&qp->queues.recv);
	} else if (verbs->qp_type != IBV_QPT_XRC_RECV) {
		lbv_provider_qp_detach(&qp->queues);
	}
	free(qp->batch);
	lbv_user_remove(&qp->object);
	return 0;
}

static int
change_group(struct ibv_qp *verbs, enum lbv_request_code code, const union ibv_gid *gid)
{
	struct lbv_user_qp *qp = LBV_USER(qp, verbs);
	struct lbv_request request = LBV_REQUEST(code, qp->object.handle);

	request.gid = *gid;
	return lbv_client_call(qp->object.client, &request, NULL);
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
