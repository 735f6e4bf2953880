/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The native API's posting and polling, which are those of any provider. */

#include "mr.h"
#include "qp.h"

int
lbv_post_send(struct lbv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	return lbv_provider_send(&qp->provider, wr, bad_wr);
}

int
lbv_post_recv(struct lbv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return lbv_provider_recv(&qp->provider, wr, bad_wr);
}

int
lbv_post_srq_recv(struct lbv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return lbv_provider_srq_recv(&srq->provider, wr, bad_wr);
}

int
lbv_post_bind(struct lbv_qp *qp, struct lbv_mw *mw, const struct ibv_mw_bind *bind)
{
	return lbv_provider_bind(&qp->provider, &mw->verbs, bind);
}

void
lbv_wr_start(struct lbv_qp *qp)
{
	lbv_provider_batch_begin(&qp->provider);
}

int
lbv_wr_add(struct lbv_qp *qp, const struct ibv_send_wr *wr)
{
	return lbv_provider_batch_add(&qp->provider, wr);
}

void
lbv_wr_complete(struct lbv_qp *qp)
{
	lbv_provider_batch_commit(&qp->provider);
}

void
lbv_wr_abort(struct lbv_qp *qp)
{
	lbv_provider_batch_abort(&qp->provider);
}

int
lbv_cq_poll(struct lbv_cq *cq, int max, struct ibv_wc *wc)
{
	return lbv_provider_poll(&cq->provider, max, wc, NULL);
}

int
lbv_cq_poll_timed(struct lbv_cq *cq, int max, struct ibv_wc *wc, uint64_t *times_ns)
{
	return lbv_provider_poll(&cq->provider, max, wc, times_ns);
}

void
lbv_cq_notify(struct lbv_cq *cq, bool solicited_only)
{
	if (lbv_provider_arm(&cq->provider, solicited_only))
		lbv_cq_notify_of_waiting(cq);
}
