/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "parcels.h"
#include "completer.h"
#include "direct_streak.h"
#include "receive.h"

/* An SRQ stays locked during the call, and holds up its other QPs. */
#define MOST_SRQ_BYTES (16 * 1024)

struct batch {
	struct lbv_worker *worker;
	struct lbv_qp *qp;
	struct lbv_qp *peer;
	enum ibv_wr_opcode opcode;
	struct lbv_receiver receiver; /* For sends. */
	struct lbv_fifo *receives;
	uint32_t count;
	struct lbv_parcel remote[LBV_MAX_PARCELS];
	struct lbv_parcel local[LBV_MAX_PARCELS]; /* For reads. */
	uint32_t tags[LBV_MAX_PARCELS];		  /* For sends. */
	uint8_t flags[LBV_MAX_PARCELS];
};

/* The owner's address of what is claimed, if the grant allows it. */
static bool
locate(const struct lbv_grant *grant, const struct lbv_claim claim, uint64_t *addr)
{
	*addr = lbv_grant_addr(grant, claim.iova);
	return lbv_grant_allows(grant, &claim);
}

static bool
locate_local(const struct batch *batch, const struct lbv_send_request *request, unsigned int access,
	     uint64_t *addr)
{
	const struct ibv_sge *sge = request->sge;

	return request->wqe.num_sge == 1 &&
	       locate(batch->worker->requester_grant,
		      (struct lbv_claim){batch->qp->pd, sge->addr, request->wqe.length, sge->lkey,
					 access},
		      addr);
}

static bool
locate_remote(const struct batch *batch, const struct lbv_wqe *wqe, unsigned int access,
	      uint64_t *addr)
{
	return locate(batch->worker->responder_grant,
		      (struct lbv_claim){batch->peer->pd, wqe->remote_addr, wqe->length,
					 wqe->remote_key, access},
		      addr);
}

/* The receive stays in its queue until its bytes have arrived. */
static bool
locate_receive(struct batch *batch, uint32_t length, uint64_t *addr)
{
	const uint32_t index = batch->receives->head + batch->count;
	const struct lbv_recv_wqe *wqe = lbv_fifo_entry(batch->receives, index);
	struct ibv_sge sge;

	if (!lbv_fifo_has(batch->receives, index))
		return false;
	sge = lbv_sge_read(wqe->sge);
	batch->tags[batch->count] = wqe->tag;
	return wqe->num_sge == 1 && sge.length >= length &&
	       locate(batch->worker->responder_grant,
		      (struct lbv_claim){batch->receiver.pd, sge.addr, length, sge.lkey,
					 IBV_ACCESS_LOCAL_WRITE},
		      addr);
}

/* A payload that can be read without a system call, or NULL. */
static const void *
payload_of(const struct batch *batch, const struct lbv_send_request *request)
{
	uint64_t addr;

	if ((request->wqe.flags & IBV_SEND_INLINE) != 0)
		return request->payload;
	if (!locate_local(batch, request, 0, &addr))
		return NULL;
	if ((request->wqe.flags & LBV_WQE_STAGED) != 0)
		return request->payload;
	return lbv_memory_direct(batch->worker->requester_grant->memory, addr, request->wqe.length);
}

/* Make a request the batch's next parcel. A read lands at @p offset of the bounce buffer. */
static bool
wrap(struct batch *batch, const struct lbv_send_request *request, size_t offset)
{
	struct lbv_parcel *remote = &batch->remote[batch->count],
			  *local = &batch->local[batch->count];
	const struct lbv_wqe *wqe = &request->wqe;

	batch->flags[batch->count] = wqe->flags;
	remote->length = wqe->length;
	if (batch->opcode == IBV_WR_RDMA_READ) {
		remote->bytes = RTE_PTR_ADD(batch->worker->copier.bounce, offset);
		*local = *remote;
		return (wqe->flags & (IBV_SEND_FENCE | IBV_SEND_INLINE)) == 0 &&
		       locate_remote(batch, wqe, IBV_ACCESS_REMOTE_READ, &remote->addr) &&
		       locate_local(batch, request, IBV_ACCESS_LOCAL_WRITE, &local->addr);
	}
	remote->bytes = (void *)(uintptr_t)payload_of(batch, request);
	if (remote->bytes == NULL)
		return false;
	return batch->opcode == IBV_WR_SEND
		       ? locate_receive(batch, wqe->length, &remote->addr)
		       : locate_remote(batch, wqe, IBV_ACCESS_REMOTE_WRITE, &remote->addr);
}

static void
gather(struct batch *batch, unsigned int most, int64_t most_bytes)
{
	struct lbv_fifo *fifo = &batch->qp->requester.fifo;
	struct lbv_worker *worker = batch->worker;
	struct lbv_send_request request = {0};
	const struct lbv_wqe *wqe = &request.wqe;
	int64_t bytes = 0;

	most = RTE_MIN(most, (unsigned int)LBV_MAX_PARCELS);
	for (; batch->count < most && bytes < worker->byte_budget; batch->count++) {
		const uint32_t index = fifo->head + batch->count;

		if (!lbv_fifo_has(fifo, index) ||
		    lbv_request_load(worker, batch->qp, index, &request) != IBV_WC_SUCCESS ||
		    wqe->opcode != batch->opcode || wqe->length - 1 >= LBV_SLICE_BYTES ||
		    bytes + wqe->length > most_bytes || !wrap(batch, &request, bytes))
			break;
		bytes += wqe->length;
	}
}

/* These two keep in the batch the parcels that were copied whole. */
static void
write_to(struct batch *batch, const struct lbv_grant *grant, const struct lbv_parcel *parcels,
	 size_t tail)
{
	if (batch->count == 0)
		return;
	LBV_COUNT(batch->worker, process_copies, 1);
	batch->count = lbv_space_write_parcels(grant->memory->space, parcels, batch->count, tail);
}

static void
read_from(struct batch *batch, const struct lbv_grant *grant, const struct lbv_parcel *parcels)
{
	if (batch->count == 0)
		return;
	LBV_COUNT(batch->worker, process_copies, 1);
	batch->count = lbv_space_read_parcels(grant->memory->space, parcels, batch->count);
}

static void
carry_out_reads(struct batch *batch, unsigned int most)
{
	struct lbv_worker *worker = batch->worker;

	/* They are all in flight at once: none sees what another brings. */
	gather(batch, RTE_MIN(most, batch->qp->attr.max_rd_atomic), LBV_BOUNCE_SIZE);
	read_from(batch, worker->responder_grant, batch->remote);
	write_to(batch, worker->requester_grant, batch->local, LBV_TAIL_SIZE);
}

static void
carry_out_sends(struct batch *batch, unsigned int most)
{
	struct lbv_worker *worker = batch->worker;
	struct lbv_qp *peer = batch->peer;
	struct lbv_srq *srq = peer->srq;
	struct lbv_segment segment;

	lbv_receiver_of(peer, 0, &batch->receiver);
	batch->receives = srq != NULL ? &srq->fifo : &peer->responder.fifo;
	if (srq != NULL)
		lbv_lock(&srq->lock);
	/* The rulebook raises the limit's event. */
	if (srq == NULL || srq->limit == 0)
		gather(batch, RTE_MIN(most, LBV_BURST - worker->received.count),
		       srq != NULL ? MOST_SRQ_BYTES : INT64_MAX);
	write_to(batch, worker->responder_grant, batch->remote, 0);
	batch->receives->head += batch->count;
	if (srq != NULL)
		lbv_unlock(&srq->lock);
	segment.operation = LBV_OP_SEND;
	for (uint32_t i = 0; i < batch->count; i++) {
		segment.flags =
			(batch->flags[i] & IBV_SEND_SOLICITED) != 0 ? LBV_SEGMENT_SOLICITED : 0;
		peer->responder.receive.tag = batch->tags[i];
		lbv_receive_deliver(worker, peer, &batch->receiver, &segment,
				    batch->remote[i].length);
	}
}

struct lbv_tally
lbv_parcels_run(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_qp *peer,
		enum ibv_wr_opcode opcode, unsigned int most)
{
	struct batch batch = {.worker = worker, .qp = qp, .peer = peer, .opcode = opcode};
	struct lbv_tally tally = {0};

	if (opcode == IBV_WR_RDMA_READ) {
		carry_out_reads(&batch, most);
	} else if (opcode == IBV_WR_SEND) {
		carry_out_sends(&batch, most);
	} else {
		gather(&batch, most, INT64_MAX);
		write_to(&batch, worker->responder_grant, batch.remote, LBV_TAIL_SIZE);
	}
	for (; tally.requests < batch.count; tally.requests++) {
		const uint32_t length = batch.remote[tally.requests].length;

		if ((batch.flags[tally.requests] & IBV_SEND_SIGNALED) != 0)
			lbv_completer_signal(worker, qp, qp->requester.fifo.head + tally.requests,
					     opcode, length);
		tally.packets += lbv_packets_for(qp, length);
		tally.bytes += length;
	}
	return tally;
}
