/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "direct_streak.h"
#include "completer.h"
#include "parcels.h"
#include "streak.h"

/* The loops keep this in registers. */
struct streak {
	struct lbv_view local;
	struct lbv_view remote;
	uint32_t head;
	uint32_t length;
};

/* Returns false, with nothing changed, unless the request is like those before it. */
static __rte_always_inline bool
carry_out(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_qp *peer,
	  const enum ibv_wr_opcode opcode, const struct lbv_wqe *slot, const struct streak *streak)
{
	const uint64_t remote_addr = LBV_READ_ONCE(slot->remote_addr);
	const uint32_t length = streak->length;
	char *local;

	if (!lbv_streak_takes(slot, opcode, length, &streak->local, &local))
		return false;
	if (opcode != IBV_WR_SEND &&
	    unlikely(!lbv_view_holds(&streak->remote, slot->remote_key, remote_addr)))
		return false;
	if (opcode == IBV_WR_RDMA_WRITE)
		lbv_move_tail_last(lbv_view_at(&streak->remote, remote_addr), local, length);
	else if (opcode == IBV_WR_RDMA_READ)
		lbv_move_tail_last(local, lbv_view_at(&streak->remote, remote_addr), length);
	else if (!lbv_streak_receive(worker, peer, &streak->remote, local, length))
		return false;
	if (unlikely((slot->flags & IBV_SEND_SIGNALED) != 0))
		lbv_completer_signal(worker, qp, streak->head, opcode, length);
	return true;
}

/* The opcode and the rights are constants in each caller, so each gets a loop of its own. */
static __rte_always_inline struct lbv_tally
run(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_qp *peer,
    const enum ibv_wr_opcode opcode, unsigned int local_access, unsigned int remote_access,
    unsigned int most)
{
	struct lbv_fifo *fifo = &qp->requester.fifo;
	const struct lbv_ring ring = fifo->ring;
	const uint32_t end = lbv_streak_end(fifo, fifo->head, most);
	struct streak streak = {
		.local = lbv_view_of(worker->requester_grant, qp->pd, local_access),
		.remote = lbv_view_of(worker->responder_grant, peer->pd, remote_access),
		.head = fifo->head,
	};
	uint32_t count, packets = 0;
	int64_t bytes = 0;

	/* Each pass takes the requests of one length. */
	while (streak.head != end && bytes < worker->byte_budget) {
		const struct lbv_wqe *slot = lbv_ring_slot(&ring, streak.head);
		const uint32_t first = streak.head;
		uint32_t stop;

		streak.length = LBV_READ_ONCE(slot->length);
		if (streak.length > LBV_SLICE_BYTES)
			break;
		stop = first +
		       lbv_streak_affords(end - first, streak.length, worker->byte_budget - bytes);
		lbv_view_fit(&streak.local, streak.length);
		lbv_view_fit(&streak.remote, streak.length);
		while (streak.head != stop && carry_out(worker, qp, peer, opcode,
							lbv_ring_slot(&ring, streak.head), &streak))
			streak.head++;
		if (streak.head == first)
			break;
		packets += (streak.head - first) * lbv_packets_for(qp, streak.length);
		bytes += (int64_t)(streak.head - first) * streak.length;
	}
	count = streak.head - fifo->head;
	if (opcode == IBV_WR_SEND)
		LBV_COUNT(worker, receives, count);
	return (struct lbv_tally){count, packets, bytes};
}

static bool
takes_parcels(const struct lbv_grant *grant)
{
	return grant->memory != NULL && grant->memory->direct.length == 0 &&
	       lbv_space_takes_parcels(grant->memory->space);
}

static __rte_always_inline struct lbv_tally
run_like(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_qp *peer,
	 enum ibv_wr_opcode opcode, unsigned int most)
{
	const bool writes = opcode == IBV_WR_RDMA_WRITE &&
			    (peer->attr.qp_access_flags & IBV_ACCESS_REMOTE_WRITE) != 0;
	const bool reads = opcode == IBV_WR_RDMA_READ, sends = opcode == IBV_WR_SEND;

	if (takes_parcels(worker->responder_grant)) {
		if (writes || sends || (reads && takes_parcels(worker->requester_grant)))
			return lbv_parcels_run(worker, qp, peer, opcode, most);
	} else if (writes) {
		return run(worker, qp, peer, IBV_WR_RDMA_WRITE, 0, IBV_ACCESS_REMOTE_WRITE, most);
	} else if (reads) {
		return run(worker, qp, peer, IBV_WR_RDMA_READ, IBV_ACCESS_LOCAL_WRITE,
			   IBV_ACCESS_REMOTE_READ, most);
	} else if (sends && peer->srq == NULL) {
		return run(worker, qp, peer, IBV_WR_SEND, 0, IBV_ACCESS_LOCAL_WRITE, most);
	}
	return (struct lbv_tally){0};
}

static __rte_always_inline void
store(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_qp *peer,
      const struct lbv_tally tally)
{
	struct lbv_requester *requester = &qp->requester;
	uint32_t psn = lbv_psn_add(requester->psn, tally.packets);

	requester->fifo.head += tally.requests;
	lbv_requester_start_at(requester, psn);
	requester->messages += tally.requests;
	requester->bytes += tally.bytes;
	peer->responder.psn = psn;
	peer->responder.msn += tally.requests;
	worker->byte_budget -= tally.bytes;
}

unsigned int
lbv_direct_streak(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_qp *peer,
		  const struct lbv_wqe *model, unsigned int most)
{
	const struct lbv_responder *responder = &peer->responder;
	struct lbv_tally tally;

	if (worker->byte_budget <= 0 || lbv_qp_state(qp) != IBV_QPS_RTS ||
	    lbv_qp_state(peer) == IBV_QPS_ERR || peer->pd == NULL ||
	    peer->mtu_shift != qp->mtu_shift || responder->in_message || responder->receive.held)
		return 0;
	/* No completion may be pushed before it is counted. */
	tally = run_like(worker, qp, peer, model->opcode,
			 RTE_MIN(most, LBV_BURST - worker->sent.count));
	store(worker, qp, peer, tally);
	return tally.requests;
}
