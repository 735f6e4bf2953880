/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "respond.h"
#include "transport/access.h"
#include "transport/fault.h"
#include "transport/responder.h"

static inline struct lbv_due_response *
response_at(struct lbv_wire_qp *connection, uint32_t position)
{
	return &connection->responses[(connection->first_response + position) % LBV_RESPONSE_SLOTS];
}

/* A requester that goes back to @p psn will ask again for all that follows it. */
static void
forget_from(struct lbv_qp *qp, uint32_t psn)
{
	struct lbv_wire_qp *connection = qp->wire;

	for (; connection->nb_responses != 0; connection->nb_responses--) {
		const struct lbv_due_response *last =
			response_at(connection, connection->nb_responses - 1);

		if (lbv_psn_compare(last->psn + lbv_packets_for(qp->mtu_shift, last->length),
				    psn) <= 0)
			break;
	}
}

void
lbv_responses_add(struct lbv_qp *qp, const struct lbv_segment *segment, uint32_t read_length,
		  const struct lbv_response *response)
{
	struct lbv_wire_qp *connection = qp->wire;

	forget_from(qp, response->psn);
	*response_at(connection, connection->nb_responses++) = (struct lbv_due_response){
		.syndrome = response->syndrome,
		.psn = response->psn,
		.msn = response->msn,
		.length = read_length,
		.key = segment->remote_key,
		.srq_num = segment->remote_queue,
		.value = response->syndrome == LBV_ATOMIC_ACK ? response->original
							      : segment->remote_addr,
	};
	/* The answer acknowledges all before it. */
	if (lbv_psn_compare(connection->ack.psn, response->psn) <= 0)
		connection->ack.syndrome = LBV_SILENCE;
}

static uint8_t
syndrome_of(const struct lbv_due_response *due)
{
	if (due->syndrome == LBV_RNR_NAK)
		return LBV_ROCE_SYNDROME_RNR_NAK | (due->rnr_timer & LBV_ROCE_SYNDROME_VALUE_MASK);
	if (due->syndrome >= LBV_NAK_SEQUENCE)
		return LBV_ROCE_SYNDROME_NAK | (due->syndrome - LBV_NAK_SEQUENCE);
	return LBV_ROCE_SYNDROME_ACK | LBV_ROCE_CREDITS_UNLIMITED;
}

static inline struct lbv_roce_packet
describe_response(const struct lbv_qp *qp, const struct lbv_due_response *due,
		  enum lbv_operation operation, unsigned int place)
{
	return (struct lbv_roce_packet){
		.opcode = lbv_roce_opcode(qp->service, operation, place),
		.syndrome = syndrome_of(due),
		.dest_qpn = qp->attr.dest_qp_num,
		.psn = due->psn,
		.msn = due->msn,
		.original = due->value,
	};
}

static void
build_frame(const struct lbv_roce_template *headers, const struct lbv_roce_packet *packet,
	    struct rte_mbuf *frame)
{
	lbv_tx_set_length(frame, lbv_roce_build(headers, packet, rte_pktmbuf_mtod(frame, void *)));
}

/* Returns false if the QP must wait for a descriptor. */
static bool
send_signal(struct lbv_wire_worker *worker, struct lbv_qp *qp, const struct lbv_due_response *due,
	    enum lbv_operation operation)
{
	const struct lbv_roce_packet packet = describe_response(qp, due, operation, LBV_ROCE_ONLY);
	struct rte_mbuf *frame;

	if (unlikely(!lbv_descriptors_take(&worker->signals, &frame, 1))) {
		lbv_tx_wait(worker, qp);
		return false;
	}
	build_frame(&qp->wire->path.headers, &packet, frame);
	lbv_tx_send(worker, &qp->wire->path, &frame, 1);
	return true;
}

static inline void
drop_first_response(struct lbv_wire_qp *connection)
{
	connection->first_response++;
	connection->nb_responses--;
}

/* Build the frames of a read's next @p length bytes, and note the places for their payloads. */
static void
build_read_data(const struct lbv_qp *qp, const struct lbv_due_response *due, uint32_t length,
		struct rte_mbuf **frames, struct lbv_span *payloads)
{
	const struct lbv_roce_template *headers = &qp->wire->path.headers;
	uint32_t done = 0;

	for (uint32_t i = 0; i == 0 || done < length; i++) {
		const uint32_t piece = RTE_MIN(length - done, 1U << qp->mtu_shift);
		struct lbv_roce_packet packet = describe_response(
			qp, due, LBV_OP_READ_RESPONSE,
			(due->begun || i != 0 ? 0 : LBV_ROCE_FIRST) |
				(done + piece == due->length ? LBV_ROCE_LAST : 0));
		const uint32_t offset = lbv_roce_payload_offset(headers, packet.opcode);

		packet.psn += i;
		packet.payload_length = piece;
		payloads[i] = lbv_span_at(lbv_tx_place(frames[i], offset, piece) + offset, piece);
		build_frame(headers, &packet, frames[i]);
		done += piece;
	}
}

/* The read's key is checked anew. */
static enum lbv_syndrome
fetch_data(struct lbv_transport *transport, struct lbv_qp *qp, const struct lbv_due_response *due,
	   uint32_t length, struct rte_mbuf **frames, const struct lbv_span *payloads)
{
	const struct lbv_segment piece = {length, 0, due->value, due->key, due->srq_num};
	const struct lbv_copy_fault *fault;
	enum lbv_syndrome syndrome;
	struct lbv_span data;

	if (length == 0)
		return LBV_READ_DATA;
	syndrome = lbv_responder_resolve(transport, qp, &piece, IBV_ACCESS_REMOTE_READ, &data);
	if (unlikely(syndrome != LBV_ACK))
		return syndrome;
	lbv_tx_fill(&transport->copier, frames, payloads, &data, length, 0);
	fault = lbv_copy_flush(&transport->copier);
	rte_smp_rmb();
	lbv_access_end(transport);
	return fault == NULL ? LBV_READ_DATA
			     : lbv_responder_fail_memory(transport, qp, fault, LBV_FAULT_KEY);
}

/* Send a read's next packets, @p most at most. Returns how many: 0 if the QP must wait. */
static uint32_t
send_read_data(struct lbv_wire_worker *worker, struct lbv_qp *qp, struct lbv_due_response *due,
	       uint32_t most)
{
	const uint32_t wanted = RTE_MIN(most, lbv_packets_for(qp->mtu_shift, due->length));
	const uint32_t count = RTE_MAX(lbv_tx_room(worker, qp, wanted), 1U);
	const uint32_t length = RTE_MIN(due->length, count << qp->mtu_shift);
	struct lbv_wire_qp *connection = qp->wire;
	struct lbv_span payloads[LBV_BURST];
	struct rte_mbuf *frames[LBV_BURST];

	if (!lbv_tx_take(worker, qp, frames, count))
		return 0;
	build_read_data(qp, due, length, frames, payloads);
	due->syndrome = fetch_data(worker->transport, qp, due, length, frames, payloads);
	if (unlikely(due->syndrome != LBV_READ_DATA)) {
		/* The memory has gone since the request was checked. */
		lbv_tx_free(worker, frames, count);
		connection->ack = *due;
		connection->nb_responses = 0;
		return count;
	}
	lbv_tx_send(worker, &connection->path, frames, count);
	worker->transport->byte_budget -= length;
	due->begun = true;
	due->psn = lbv_psn_add(due->psn, count);
	due->value += length;
	due->length -= length;
	if (due->length == 0)
		drop_first_response(connection);
	return count;
}

unsigned int
lbv_responses_send(struct lbv_wire_worker *worker, struct lbv_qp *qp)
{
	struct lbv_wire_qp *connection = qp->wire;
	unsigned int work, sent;

	for (work = 0; connection->nb_responses != 0; work += sent) {
		struct lbv_due_response *due = response_at(connection, 0);

		sent = 0;
		if (due->syndrome == LBV_READ_DATA) {
			if (work < LBV_BURST && worker->transport->byte_budget > 0)
				sent = send_read_data(worker, qp, due, LBV_BURST - work);
		} else if (send_signal(worker, qp, due, LBV_OP_ATOMIC_ACK)) {
			drop_first_response(connection);
			sent = 1;
		}
		if (sent == 0)
			return work;
	}
	if (connection->ack.syndrome == LBV_SILENCE ||
	    !send_signal(worker, qp, &connection->ack, LBV_OP_ACK))
		return work;
	connection->ack.syndrome = LBV_SILENCE;
	return work + 1;
}
