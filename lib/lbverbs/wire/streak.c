/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <roce/repeat.h>

#include "streak.h"
#include "transport/streak.h"

/* Whether the opcode is a whole RC send or write, with nothing more to say. */
static bool
can_be_repeated(const struct lbv_roce_packet *packet)
{
	const struct lbv_roce_opcode_info *info = &lbv_roce_opcodes[packet->opcode];

	return info->transport == LBV_ROCE_RC && !packet->solicited &&
	       (info->flags & LBV_ROCE_VARIANT_MASK) == LBV_ROCE_ONLY &&
	       (info->operation == LBV_ROCE_OP_SEND || info->operation == LBV_ROCE_OP_WRITE);
}

static bool
is_write(const struct lbv_roce_packet *packet)
{
	return lbv_roce_opcodes[packet->opcode].operation == LBV_ROCE_OP_WRITE;
}

/* Returns where the streak ended in the send queue. */
static __rte_always_inline uint32_t
send_repeats(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_roce_packet *model,
	     const enum ibv_wr_opcode opcode, uint32_t end)
{
	const struct lbv_path *path = &qp->wire->path;
	const struct rte_mbuf *first = path->end->outbox[path->end->nb_outgoing - 1];
	const uint32_t payload_offset = lbv_roce_payload_offset(&path->headers, model->opcode);
	const uint32_t length = model->payload_length, frame_length = first->data_len;
	const uint8_t *headers = rte_pktmbuf_mtod(first, const uint8_t *);
	struct lbv_view view = lbv_view_of(worker->requester_grant, qp->pd, 0);
	struct lbv_roce_packet packet = *model;
	uint32_t next;

	lbv_view_fit(&view, length);
	for (next = qp->requester.next; next != end; next++) {
		const struct lbv_wqe *slot = lbv_fifo_entry(&qp->requester.fifo, next);
		struct rte_mbuf *frame;
		uint8_t *data;
		char *payload;

		if (!lbv_streak_takes(slot, opcode, length, &view, &payload))
			break;
		frame = lbv_tx_take(worker, qp);
		if (unlikely(frame == NULL))
			break;
		data = rte_pktmbuf_mtod(frame, uint8_t *);
		packet.psn++;
		packet.address = slot->remote_addr;
		packet.rkey = slot->remote_key;
		lbv_roce_build_repeat(&path->headers, &packet, headers, frame_length, data);
		lbv_move_bytes((char *)data + payload_offset, payload, length);
		lbv_tx_enqueue(path->end, frame, frame_length, true);
	}
	return next;
}

unsigned int
lbv_wire_streak_send(struct lbv_worker *worker, struct lbv_qp *qp,
		     const struct lbv_roce_packet *model, unsigned int most)
{
	struct lbv_requester *requester = &qp->requester;
	uint32_t count, end;

	/* Retries, a draining QP and fences are left to the rulebook. */
	if (!can_be_repeated(model) || model->payload_length == 0 || worker->byte_budget <= 0 ||
	    qp->wire->path.end == NULL || requester->next != requester->started ||
	    requester->psn != requester->sent_psn || lbv_qp_state(qp) != IBV_QPS_RTS ||
	    requester->reads_in_flight != 0)
		return 0;
	most = lbv_streak_affords(most, model->payload_length, worker->byte_budget);
	end = lbv_streak_end(&requester->fifo, requester->next, most);
	end = is_write(model) ? send_repeats(worker, qp, model, IBV_WR_RDMA_WRITE, end)
			      : send_repeats(worker, qp, model, IBV_WR_SEND, end);
	count = end - requester->next;
	requester->next = end;
	requester->started = end;
	requester->psn = lbv_psn_add(requester->psn, count);
	requester->sent_psn = requester->psn;
	worker->byte_budget -= (int64_t)count * model->payload_length;
	return count;
}

/* Returns false, with nothing changed, unless the write lies in the view. */
static __rte_always_inline bool
write_payload(const struct lbv_view *view, const struct lbv_roce_reth *reth, uint32_t length)
{
	const uint64_t address = rte_be_to_cpu_64(reth->address);

	if (unlikely(rte_be_to_cpu_32(reth->dma_length) != length ||
		     !lbv_view_holds(view, rte_be_to_cpu_32(reth->rkey), address)))
		return false;
	lbv_move_tail_last(lbv_view_at(view, address), (const char *)&reth[1], length);
	return true;
}

unsigned int
lbv_wire_streak_take(struct lbv_worker *worker, struct lbv_qp *qp,
		     const struct lbv_roce_frame *model, struct rte_mbuf **frames,
		     unsigned int count)
{
	const struct lbv_roce_layout layout = model->layout;
	const uint32_t length = model->packet.payload_length;
	const bool writes = is_write(&model->packet);
	struct lbv_responder *responder = &qp->responder;
	uint32_t psn = responder->psn;
	struct lbv_view view;
	unsigned int taken;

	if (!can_be_repeated(&model->packet) || lbv_qp_state(qp) == IBV_QPS_ERR ||
	    (!writes && qp->srq != NULL))
		return 0;
	view = lbv_view_of(worker->responder_grant, qp->pd,
			   writes ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_LOCAL_WRITE);
	lbv_view_fit(&view, length);
	for (taken = 0; taken < count; taken++, psn = lbv_psn_add(psn, 1)) {
		const uint8_t *data = rte_pktmbuf_mtod(frames[taken], const uint8_t *);
		const struct lbv_roce_bth *bth = (const void *)(data + layout.bth_offset);

		if (!lbv_roce_repeats(data, frames[taken]->data_len, model->data, &layout) ||
		    (rte_be_to_cpu_32(bth->psn) & LBV_PSN_MASK) != psn ||
		    !lbv_roce_icrc_is_good(data, &layout))
			break;
		if (writes ? !write_payload(&view, (const void *)&bth[1], length)
			   : !lbv_streak_receive(worker, qp, &view, (const char *)&bth[1], length))
			break;
		lbv_tx_free(worker->wire, frames[taken]);
	}
	if (!writes)
		LBV_COUNT(worker, receives, taken);
	responder->psn = psn;
	responder->msn += taken;
	return taken;
}
