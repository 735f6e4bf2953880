/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "streak.h"
#include "completer.h"
#include "receive.h"

/* The directly reachable part of a region, under one key. */
struct view {
	uint64_t iova;
	uint64_t length;
	char *base;
	uint32_t key;
};

struct streak {
	struct view local;
	struct view remote;
	uint32_t packets;
	uint64_t bytes;
};

/* Empty, unless the grant gives that PD that access. */
static inline struct view
view_of(const struct lbv_grant *grant, const struct lbv_pd *pd, unsigned int access)
{
	const struct lbv_claim claim = {pd, grant->iova, 0, grant->entry.key, access};

	if (!lbv_grant_allows(grant, &claim))
		return (struct view){0};
	return (struct view){
		.iova = grant->iova + (grant->memory->direct.addr - grant->addr),
		.length = grant->memory->direct.length,
		.base = grant->memory->direct_base,
		.key = claim.key,
	};
}

static __rte_always_inline bool
view_holds(const struct view *view, uint32_t key, uint64_t iova, uint32_t length)
{
	return key == view->key && lbv_range_covers(view->iova, view->length, iova, length);
}

static __rte_always_inline char *
view_at(const struct view *view, uint64_t iova)
{
	return view->base + (iova - view->iova);
}

/* Returns false, with nothing changed, unless the peer's next receive is a plain one that fits. */
static __rte_always_inline bool
deliver(struct lbv_worker *worker, struct lbv_qp *peer, const struct view *view, const char *from,
	uint32_t length, struct lbv_cqe *cqe)
{
	struct lbv_fifo *fifo = &peer->responder.fifo;
	const struct lbv_recv_wqe *wqe;
	struct ibv_sge sge;

	if (unlikely(!lbv_fifo_has(fifo, fifo->head)))
		return false;
	wqe = lbv_fifo_entry(fifo, fifo->head);
	sge = lbv_sge_read(wqe->sge);
	if (unlikely(wqe->num_sge != 1 || sge.length < length ||
		     !view_holds(view, sge.lkey, sge.addr, length)))
		return false;
	cqe->slot = wqe->tag;
	cqe->byte_len = length;
	lbv_fifo_pop(fifo);
	lbv_move_bytes(view_at(view, sge.addr), from, length);
	LBV_COUNT(worker, receives, 1);
	*lbv_completions_add(worker, &worker->received, peer->recv_cq) = *cqe;
	return true;
}

/* The opcode is a constant in each caller, so each gets a loop of its own. */
static __rte_always_inline unsigned int
run(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_qp *peer,
    const enum ibv_wr_opcode opcode, struct streak *streak, unsigned int most)
{
	struct lbv_cqe received = {.queue = peer->layout.recv.id,
				   .qp_num = peer->num,
				   .source_qp = qp->num,
				   .opcode = IBV_WC_RECV};
	struct lbv_fifo *fifo = &qp->requester.fifo;
	const uint64_t budget = worker->byte_budget;
	const struct lbv_ring ring = fifo->ring;
	const uint8_t mtu_shift = qp->mtu_shift;
	unsigned int count;

	for (count = 0; count < most && streak->bytes < budget && lbv_fifo_has(fifo, fifo->head);
	     count++) {
		const struct lbv_wqe *slot = lbv_ring_slot(&ring, fifo->head);
		const struct lbv_wqe wqe = lbv_wqe_read(slot);
		const struct ibv_sge sge = lbv_sge_read((const struct ibv_sge *)&slot[1]);
		char *local;

		if (unlikely(wqe.opcode != opcode || wqe.num_sge != 1 ||
			     (wqe.flags & (IBV_SEND_INLINE | IBV_SEND_SOLICITED)) != 0 ||
			     wqe.length != sge.length || sge.length - 1 >= LBV_SLICE_BYTES ||
			     !view_holds(&streak->local, sge.lkey, sge.addr, sge.length)))
			break;
		local = view_at(&streak->local, sge.addr);
		if (opcode == IBV_WR_SEND) {
			if (!deliver(worker, peer, &streak->remote, local, sge.length, &received))
				break;
		} else if (unlikely(!view_holds(&streak->remote, wqe.remote_key, wqe.remote_addr,
						sge.length))) {
			break;
		} else if (opcode == IBV_WR_RDMA_WRITE) {
			lbv_move_tail_last(view_at(&streak->remote, wqe.remote_addr), local,
					   sge.length);
		} else {
			lbv_move_tail_last(local, view_at(&streak->remote, wqe.remote_addr),
					   sge.length);
		}
		streak->packets += ((sge.length - 1) >> mtu_shift) + 1;
		streak->bytes += sge.length;
		lbv_completer_succeed(worker, qp, &wqe);
	}
	return count;
}

static void
advance(struct lbv_qp *qp, struct lbv_qp *peer, uint32_t packets, unsigned int count)
{
	struct lbv_requester *requester = &qp->requester;
	uint32_t psn = lbv_psn_add(requester->psn, packets);

	requester->next = requester->fifo.head;
	requester->started = requester->fifo.head;
	requester->psn = psn;
	requester->sent_psn = psn;
	requester->acked_psn = psn;
	requester->oldest_psn = psn;
	peer->responder.psn = psn;
	peer->responder.msn += count;
}

unsigned int
lbv_streak_run(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_qp *peer,
	       const struct lbv_wqe *model, unsigned int most)
{
	const struct lbv_grant *local = worker->requester_grant;
	const struct lbv_grant *remote = worker->responder_grant;
	struct streak streak = {0};
	unsigned int count = 0;

	if (worker->byte_budget <= 0 || lbv_qp_state(qp) != IBV_QPS_RTS ||
	    lbv_qp_state(peer) == IBV_QPS_ERR || peer->pd == NULL ||
	    peer->mtu_shift != qp->mtu_shift || peer->responder.in_message ||
	    peer->responder.receive.held)
		return 0;
	if (model->opcode == IBV_WR_RDMA_WRITE &&
	    (peer->attr.qp_access_flags & IBV_ACCESS_REMOTE_WRITE) != 0) {
		streak.local = view_of(local, qp->pd, 0);
		streak.remote = view_of(remote, peer->pd, IBV_ACCESS_REMOTE_WRITE);
		count = run(worker, qp, peer, IBV_WR_RDMA_WRITE, &streak, most);
	} else if (model->opcode == IBV_WR_RDMA_READ) {
		streak.local = view_of(local, qp->pd, IBV_ACCESS_LOCAL_WRITE);
		streak.remote = view_of(remote, peer->pd, IBV_ACCESS_REMOTE_READ);
		count = run(worker, qp, peer, IBV_WR_RDMA_READ, &streak, most);
	} else if (model->opcode == IBV_WR_SEND && peer->srq == NULL &&
		   peer->attr.dest_qp_num == qp->num) {
		streak.local = view_of(local, qp->pd, 0);
		streak.remote = view_of(remote, peer->pd, IBV_ACCESS_LOCAL_WRITE);
		count = run(worker, qp, peer, IBV_WR_SEND, &streak, most);
	}
	if (count != 0)
		advance(qp, peer, streak.packets, count);
	worker->byte_budget -= (int64_t)streak.bytes;
	return count;
}
