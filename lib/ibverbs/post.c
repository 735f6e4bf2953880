/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Posting lists of work requests. */

#include "user.h"

static inline bool
has_queues(const struct lbv_user_qp *qp)
{
	return !qp->object.client->inherited && qp->verbs.qp_type != IBV_QPT_XRC_RECV;
}

static __rte_cold int
refuse_qp(const struct lbv_user_qp *qp)
{
	struct lbv_client *client = qp->object.client;

	if (client->inherited)
		return lbv_as_errno(lbv_refuse_inherited(client));
	return lbv_as_errno(lbv_client_refuse(
		client, EINVAL, "post to QP %u: an XRC_RECV QP has no queues; post to its SRQ",
		qp->verbs.qp_num));
}

static int
post_send(struct ibv_qp *verbs, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct lbv_user_qp *qp = LBV_USER(qp, verbs);
	int ret;

	if (unlikely(!has_queues(qp))) {
		if (bad_wr != NULL)
			*bad_wr = wr;
		return refuse_qp(qp);
	}
	ret = lbv_provider_send(&qp->queues, wr, bad_wr);
	return likely(ret == 0) ? 0 : lbv_post_refused(qp->object.client, ret);
}

static int
post_recv(struct ibv_qp *verbs, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct lbv_user_qp *qp = LBV_USER(qp, verbs);
	int ret;

	if (unlikely(!has_queues(qp))) {
		if (bad_wr != NULL)
			*bad_wr = wr;
		return refuse_qp(qp);
	}
	ret = lbv_provider_recv(&qp->queues, wr, bad_wr);
	return likely(ret == 0) ? 0 : lbv_post_refused(qp->object.client, ret);
}

static int
post_srq_recv(struct ibv_srq *verbs, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct lbv_user_srq *srq = LBV_USER(srq, verbs);
	int ret;

	if (unlikely(srq->object.client->inherited)) {
		if (bad_wr != NULL)
			*bad_wr = wr;
		return lbv_as_errno(lbv_refuse_inherited(srq->object.client));
	}
	ret = lbv_provider_srq_recv(&srq->queue, wr, bad_wr);
	return likely(ret == 0) ? 0 : lbv_post_refused(srq->object.client, ret);
}

static int
bind_mw(struct ibv_qp *verbs, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct lbv_user_qp *qp = LBV_USER(qp, verbs);
	int ret;

	if (!has_queues(qp))
		return refuse_qp(qp);
	ret = lbv_provider_bind(&qp->queues, mw, bind);
	return ret == 0 ? 0 : lbv_post_refused(qp->object.client, ret);
}

void
lbv_user_post_ops(struct verbs_context *ops)
{
	ops->context.ops.post_send = post_send;
	ops->context.ops.post_recv = post_recv;
	ops->context.ops.post_srq_recv = post_srq_recv;
	ops->context.ops.bind_mw = bind_mw;
}
