/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "direct_streak.h"
#include "completer.h"
#include "streak.h"

/* The loops keep this in registers, and store it in the QPs when they end. */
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

static void
store(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_qp *peer, uint32_t count,
      uint32_t packets, uint64_t bytes)
{
	struct lbv_requester *requester = &qp->requester;
	uint32_t psn = lbv_psn_add(requester->psn, packets);

	requester->fifo.head += count;
	requester->next = requester->fifo.head;
	requester->started = requester->fifo.head;
	requester->psn = psn;
	requester->sent_psn = psn;
	requester->acked_psn = psn;
	requester->oldest_psn = psn;
	requester->messages += count;
	requester->bytes += bytes;
	peer->responder.psn = psn;
	peer->responder.msn += count;
	worker->byte_budget -= (int64_t)bytes;
}

/* The opcode and the rights are constants in each caller, so each gets a loop of its own. */
static __rte_always_inline unsigned int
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
		const int64_t budget = worker->byte_budget - bytes;
		uint32_t first = streak.head, stop = end;

		streak.length = LBV_READ_ONCE(slot->length);
		if (streak.length > LBV_SLICE_BYTES)
			break;
		if ((int64_t)streak.length * (end - first) > budget)
			stop = first + (budget - 1) / streak.length + 1;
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
	store(worker, qp, peer, count, packets, bytes);
	return count;
}

/* Whether the request is a write under the same keys, whose payload is directly readable. */
static bool
wrap_parcel(struct lbv_worker *worker, const struct lbv_qp *qp, const struct lbv_qp *peer,
	    const struct lbv_send_request *request, struct lbv_parcel *parcel)
{
	const struct lbv_grant *local = worker->requester_grant, *remote = worker->responder_grant;
	const struct lbv_wqe *wqe = &request->wqe;
	const struct lbv_claim source = {qp->pd, request->sge[0].addr, wqe->length,
					 request->sge[0].lkey, 0};
	const struct lbv_claim target = {peer->pd, wqe->remote_addr, wqe->length, wqe->remote_key,
					 IBV_ACCESS_REMOTE_WRITE};
	bool is_inline = (wqe->flags & IBV_SEND_INLINE) != 0;

	if (wqe->opcode != IBV_WR_RDMA_WRITE || wqe->length - 1 >= LBV_SLICE_BYTES ||
	    !lbv_grant_allows(remote, &target) ||
	    (!is_inline && (wqe->num_sge != 1 || !lbv_grant_allows(local, &source))))
		return false;
	*parcel = (struct lbv_parcel){request->payload, lbv_grant_addr(remote, target.iova),
				      wqe->length};
	if ((wqe->flags & (IBV_SEND_INLINE | LBV_WQE_STAGED)) == 0)
		parcel->from = lbv_memory_direct(local->memory, lbv_grant_addr(local, source.iova),
						 wqe->length);
	return parcel->from != NULL;
}

/* Writes to memory that takes a system call share one. */
static unsigned int
run_parcels(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_qp *peer, unsigned int most)
{
	struct lbv_fifo *fifo = &qp->requester.fifo;
	struct lbv_parcel parcels[LBV_MAX_PARCELS];
	struct lbv_send_request request = {0};
	uint32_t count, packets = 0;
	uint64_t signalled = 0;
	int64_t bytes = 0;

	most = RTE_MIN(most, (unsigned int)LBV_MAX_PARCELS);
	for (count = 0;
	     count < most && bytes < worker->byte_budget && lbv_fifo_has(fifo, fifo->head + count);
	     count++) {
		if (lbv_request_load(worker, qp, fifo->head + count, &request) != IBV_WC_SUCCESS ||
		    !wrap_parcel(worker, qp, peer, &request, &parcels[count]))
			break;
		signalled |= (uint64_t)((request.wqe.flags & IBV_SEND_SIGNALED) != 0) << count;
		bytes += request.wqe.length;
	}
	if (count == 0)
		return 0;
	LBV_COUNT(worker, process_copies, 1);
	count = lbv_space_write_parcels(worker->responder_grant->memory->space, parcels, count,
					LBV_TAIL_SIZE);
	bytes = 0;
	for (uint32_t i = 0; i < count; i++) {
		if ((signalled >> i & 1) != 0)
			lbv_completer_signal(worker, qp, fifo->head + i, IBV_WR_RDMA_WRITE,
					     parcels[i].length);
		packets += lbv_packets_for(qp, parcels[i].length);
		bytes += parcels[i].length;
	}
	store(worker, qp, peer, count, packets, bytes);
	return count;
}

static unsigned int
run_writes(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_qp *peer, unsigned int most)
{
	const struct lbv_memory *target = worker->responder_grant->memory;

	if (target != NULL && target->direct.length == 0)
		return run_parcels(worker, qp, peer, most);
	return run(worker, qp, peer, IBV_WR_RDMA_WRITE, 0, IBV_ACCESS_REMOTE_WRITE, most);
}

unsigned int
lbv_direct_streak(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_qp *peer,
		  const struct lbv_wqe *model, unsigned int most)
{
	const struct lbv_responder *responder = &peer->responder;

	if (worker->byte_budget <= 0 || lbv_qp_state(qp) != IBV_QPS_RTS ||
	    lbv_qp_state(peer) == IBV_QPS_ERR || peer->pd == NULL ||
	    peer->mtu_shift != qp->mtu_shift || responder->in_message || responder->receive.held)
		return 0;
	/* No completion may be pushed before it is counted. */
	most = RTE_MIN(most, LBV_BURST - worker->sent.count);
	if (model->opcode == IBV_WR_RDMA_WRITE &&
	    (peer->attr.qp_access_flags & IBV_ACCESS_REMOTE_WRITE) != 0)
		return run_writes(worker, qp, peer, most);
	if (model->opcode == IBV_WR_RDMA_READ)
		return run(worker, qp, peer, IBV_WR_RDMA_READ, IBV_ACCESS_LOCAL_WRITE,
			   IBV_ACCESS_REMOTE_READ, most);
	if (model->opcode == IBV_WR_SEND && peer->srq == NULL)
		return run(worker, qp, peer, IBV_WR_SEND, 0, IBV_ACCESS_LOCAL_WRITE, most);
	return 0;
}
