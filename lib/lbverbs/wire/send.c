/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Requests on their way out: each segment of the requester becomes one frame. */

#include "names.h"
#include "respond.h"
#include "streak.h"
#include "transport/completer.h"

/*
 * At 6% loss each way, eight tries in a row would fail once in some twenty million requests. So on
 * a link that is known to lose frames, the last tries send their first packet twice.
 */
#define RETRIES_BEFORE_DOUBLING 3

static __rte_always_inline void
describe_request(const struct lbv_segment *segment, uint32_t dest_qpn,
		 struct lbv_roce_packet *packet)
{
	enum lbv_operation operation = segment->operation;

	packet->opcode = lbv_roce_opcode(lbv_transport_of(segment->service),
					 (enum lbv_roce_operation)operation, segment->flags);
	packet->solicited = (segment->flags & LBV_SEGMENT_SOLICITED) != 0;
	/* However small the window is, one of its packets asks. */
	packet->ack_request = lbv_service_is_reliable(segment->service) &&
			      ((segment->flags & LBV_SEGMENT_LAST) != 0 ||
			       (segment->psn + 1) % LBV_MIN_WINDOW == 0);
	packet->dest_qpn = dest_qpn;
	packet->psn = segment->psn;
	packet->payload_length = segment->payload.count != 0 ? segment->length : 0;
	packet->address = segment->remote_addr;
	packet->rkey = segment->remote_key;
	packet->dma_length = segment->remote_length;
	packet->immediate = segment->immediate;
	packet->invalidate_rkey = segment->immediate;
	packet->srqn = segment->srq_num;
	if (unlikely(operation == LBV_OP_COMPARE_SWAP)) {
		packet->swap_add = segment->atomic.swap;
		packet->compare = segment->atomic.compare_add;
	} else if (unlikely(operation == LBV_OP_FETCH_ADD)) {
		packet->swap_add = segment->atomic.compare_add;
		packet->compare = 0;
	}
}

/* Returns as lbv_wire_send_datagram() does. */
static __rte_always_inline int
send_request(struct lbv_worker *worker, const struct lbv_qp *qp, const struct lbv_path *path,
	     const struct lbv_roce_packet *packet, const struct lbv_spans *payload)
{
	struct rte_mbuf *frame = lbv_tx_take(worker, qp);

	if (unlikely(frame == NULL))
		return -EAGAIN;
	if (unlikely(!lbv_tx_fill(worker, path, packet, payload, frame))) {
		lbv_tx_free(worker->wire, frame);
		return -EFAULT;
	}
	lbv_tx_send(worker, path, packet, frame);
	return 0;
}

/* The first packet of a retry: there was too much in flight, or the peer has moved. */
static __rte_cold void
back_off(struct lbv_worker *worker, const struct lbv_qp *qp, const struct lbv_roce_packet *packet,
	 const struct lbv_spans *payload)
{
	struct lbv_wire_qp *connection = qp->wire;

	if (connection->is_lossy && qp->requester.retries_used >= RETRIES_BEFORE_DOUBLING)
		send_request(worker, qp, &connection->path, packet, payload);
	connection->window = RTE_MAX(connection->window / 2, LBV_MIN_WINDOW);
	connection->path_is_known = false;
}

static inline uint32_t
window_room(const struct lbv_qp *qp)
{
	uint32_t in_flight = lbv_psn_distance(qp->requester.acked_psn, qp->requester.psn);

	return in_flight < qp->wire->window ? qp->wire->window - in_flight : 0;
}

static unsigned int
send_requests(struct lbv_worker *worker, struct lbv_qp *qp)
{
	bool reliable = lbv_service_is_reliable(qp->service);
	struct lbv_requester *requester = &qp->requester;
	struct lbv_roce_packet packet;
	struct lbv_send_request request;
	struct lbv_segment segment;
	unsigned int work;

	for (work = 0; work < LBV_BURST && worker->byte_budget > 0 && window_room(qp) != 0;
	     work++) {
		enum lbv_next next = lbv_requester_next(worker, qp, 1U << qp->mtu_shift,
							LBV_MAX_MESSAGE, &request, &segment);
		int ret;

		if (next == LBV_NEXT_NOTHING)
			break;
		if (unlikely(next == LBV_NEXT_COMPLETED))
			continue;
		describe_request(&segment, qp->attr.dest_qp_num, &packet);
		ret = send_request(worker, qp, &qp->wire->path, &packet, &segment.payload);
		if (unlikely(ret < 0)) {
			if (ret == -EFAULT)
				work += lbv_requester_fail_unreadable(worker, qp) ==
					LBV_NEXT_COMPLETED;
			break;
		}
		worker->byte_budget -= packet.payload_length;
		if (unlikely(segment.psn != requester->sent_psn) &&
		    segment.psn == requester->acked_psn)
			back_off(worker, qp, &packet, &segment.payload);
		if (unlikely(!reliable)) {
			lbv_completer_delivered(worker, qp, &request, &segment);
			continue;
		}
		lbv_requester_sent(qp, &segment);
		if (requester->offset == 0 && lbv_requester_has_work(qp))
			work += lbv_wire_streak_send(
				worker, qp, &packet,
				RTE_MIN(LBV_BURST - 1 - work, window_room(qp)));
	}
	if (work != 0 && lbv_qp_state(qp) != IBV_QPS_ERR)
		lbv_completer_await(worker, qp);
	return work;
}

unsigned int
lbv_wire_serve(struct lbv_worker *worker, struct lbv_qp *qp)
{
	unsigned int work = 0;

	if (unlikely(!lbv_connection_has_path(worker, qp)))
		return 0;
	if (lbv_answers_are_due(qp->wire)) {
		lbv_responder_enter(worker, qp);
		work = lbv_answers_send(worker, qp);
		lbv_responder_leave(worker);
	}
	if (qp->send_cq != NULL && lbv_requester_has_work(qp))
		work += send_requests(worker, qp);
	return work;
}

int
lbv_wire_send_datagram(struct lbv_worker *worker, struct lbv_qp *qp,
		       const struct lbv_segment *segment)
{
	const struct lbv_datagram *datagram = &segment->datagram;
	struct lbv_roce_packet packet = {.qkey = datagram->qkey, .src_qpn = datagram->source_qp};
	struct lbv_path path;

	if (!lbv_path_find(worker, qp, &datagram->destination, datagram->destination_qp, &path))
		return -EAGAIN;
	describe_request(segment, datagram->destination_qp, &packet);
	return send_request(worker, qp, &path, &packet, &segment->payload);
}
