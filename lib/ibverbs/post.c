/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Posting lists of work requests. */

#include "strict.h"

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

/* As lbv_provider_send(), with --strict seeing each request before the device can. */
static __rte_noinline int
send_while_testing(struct lbv_user_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	int ret = lbv_injected(LBV_CALL_ibv_post_send, qp->verbs.context, qp->verbs.qp_num);

	lbv_provider_batch_begin(&qp->queues);
	for (; ret == 0 && wr != NULL && (ret = lbv_provider_batch_add(&qp->queues, wr)) == 0;
	     wr = wr->next)
		lbv_strict_posted(qp, wr);
	lbv_provider_batch_commit(&qp->queues);
	if (ret < 0 && bad_wr != NULL)
		*bad_wr = wr;
	return ret;
}

static inline int
inject_into_receive(enum lbv_call call, const struct ibv_context *context, uint32_t qp_num,
		    struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	int ret = lbv_is_testing() ? lbv_injected(call, context, qp_num) : 0;

	if (ret < 0 && bad_wr != NULL)
		*bad_wr = wr;
	return ret;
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
	ret = lbv_is_testing() ? send_while_testing(qp, wr, bad_wr)
			       : lbv_provider_send(&qp->queues, wr, bad_wr);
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
	ret = inject_into_receive(LBV_CALL_ibv_post_recv, verbs->context, verbs->qp_num, wr, bad_wr)
		      ?: lbv_provider_recv(&qp->queues, wr, bad_wr);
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
	ret = inject_into_receive(LBV_CALL_ibv_post_srq_recv, verbs->context, 0, wr, bad_wr)
		      ?: lbv_provider_srq_recv(&srq->queue, wr, bad_wr);
	return likely(ret == 0) ? 0 : lbv_post_refused(srq->object.client, ret);
}

static int
bind_mw(struct ibv_qp *verbs, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct lbv_user_qp *qp = LBV_USER(qp, verbs);
	int ret;

	if (!has_queues(qp))
		return refuse_qp(qp);
	ret = lbv_injected(LBV_CALL_ibv_bind_mw, verbs->context, verbs->qp_num)
		      ?: lbv_provider_bind(&qp->queues, mw, bind);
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
