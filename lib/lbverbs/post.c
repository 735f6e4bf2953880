/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The native API's posting and polling, which are those of any poster. */

#include "object/mr.h"
#include "object/qp.h"

int
lbv_post_send(struct lbv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	return lbv_poster_send(&qp->poster, wr, bad_wr);
}

int
lbv_post_recv(struct lbv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return lbv_poster_recv(&qp->poster, wr, bad_wr);
}

int
lbv_post_srq_recv(struct lbv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return lbv_poster_srq_recv(&srq->poster, wr, bad_wr);
}

int
lbv_post_bind(struct lbv_qp *qp, struct lbv_mw *mw, const struct ibv_mw_bind *bind)
{
	return lbv_poster_bind(&qp->poster, &mw->verbs, bind);
}

void
lbv_wr_start(struct lbv_qp *qp)
{
	lbv_poster_batch_begin(&qp->poster);
}

int
lbv_wr_add(struct lbv_qp *qp, const struct ibv_send_wr *wr)
{
	return lbv_poster_batch_add(&qp->poster, wr);
}

void
lbv_wr_complete(struct lbv_qp *qp)
{
	lbv_poster_batch_commit(&qp->poster);
}

void
lbv_wr_abort(struct lbv_qp *qp)
{
	lbv_poster_batch_abort(&qp->poster);
}

int
lbv_cq_poll(struct lbv_cq *cq, int max, struct ibv_wc *wc)
{
	return lbv_poster_poll(&cq->poster, max, wc, NULL);
}

int
lbv_cq_poll_timed(struct lbv_cq *cq, int max, struct ibv_wc *wc, uint64_t *times_ns)
{
	return lbv_poster_poll(&cq->poster, max, wc, times_ns);
}

void
lbv_cq_notify(struct lbv_cq *cq, bool solicited_only)
{
	if (lbv_poster_arm(&cq->poster, solicited_only))
		lbv_cq_notify_of_waiting(cq);
}
