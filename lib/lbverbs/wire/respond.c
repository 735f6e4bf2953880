/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "respond.h"
#include "names.h"
#include "transport/responder.h"

static inline struct lbv_answer *
answer_at(struct lbv_wire_qp *connection, uint32_t position)
{
	return &connection->answers[(connection->first_answer + position) % LBV_ANSWER_SLOTS];
}

/* A requester that goes back to @p psn will ask again for all that follows it. */
static void
forget_from(struct lbv_qp *qp, uint32_t psn)
{
	struct lbv_wire_qp *connection = qp->wire;

	for (; connection->nb_answers != 0; connection->nb_answers--) {
		const struct lbv_answer *last = answer_at(connection, connection->nb_answers - 1);

		if (lbv_psn_compare(last->psn + lbv_packets_for(qp, last->length), psn) <= 0)
			break;
	}
}

void
lbv_answers_add(struct lbv_qp *qp, const struct lbv_segment *segment,
		const struct lbv_response *response)
{
	struct lbv_wire_qp *connection = qp->wire;

	forget_from(qp, response->psn);
	*answer_at(connection, connection->nb_answers++) = (struct lbv_answer){
		.verdict = response->verdict,
		.psn = response->psn,
		.msn = response->msn,
		.length = response->length,
		.key = segment->remote_key,
		.srq_num = segment->srq_num,
		.value = response->verdict == LBV_ATOMIC_ACK ? response->original
							     : segment->remote_addr,
	};
	/* The answer acknowledges all before it. */
	if (lbv_psn_compare(connection->notice.psn, response->psn) <= 0)
		connection->notice.verdict = LBV_SILENCE;
}

static uint8_t
syndrome_of(const struct lbv_answer *answer)
{
	if (answer->verdict == LBV_RNR_NAK)
		return LBV_ROCE_SYNDROME_RNR_NAK |
		       (answer->rnr_timer & LBV_ROCE_SYNDROME_VALUE_MASK);
	if (answer->verdict >= LBV_NAK_SEQUENCE)
		return LBV_ROCE_SYNDROME_NAK | (answer->verdict - LBV_NAK_SEQUENCE);
	return LBV_ROCE_SYNDROME_ACK | LBV_ROCE_CREDITS_UNLIMITED;
}

static inline struct lbv_roce_packet
describe_answer(const struct lbv_qp *qp, const struct lbv_answer *answer,
		enum lbv_roce_operation operation, unsigned int place)
{
	return (struct lbv_roce_packet){
		.opcode = lbv_roce_opcode(lbv_transport_of(qp->service), operation, place),
		.syndrome = syndrome_of(answer),
		.dest_qpn = qp->attr.dest_qp_num,
		.psn = answer->psn,
		.msn = answer->msn,
		.original = answer->value,
	};
}

/* Returns false if the QP must wait for a descriptor. */
static bool
send_signal(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_answer *answer,
	    enum lbv_roce_operation operation)
{
	const struct lbv_roce_packet packet = describe_answer(qp, answer, operation, LBV_ROCE_ONLY);
	struct rte_mbuf *frame = lbv_descriptor_take(&worker->wire->signals);

	if (unlikely(frame == NULL)) {
		lbv_tx_wait(worker, qp);
		return false;
	}
	lbv_tx_send(worker, &qp->wire->path, &packet, frame);
	return true;
}

static inline void
drop_first_answer(struct lbv_wire_qp *connection)
{
	connection->first_answer++;
	connection->nb_answers--;
}

static enum lbv_verdict
fetch_data(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_answer *answer,
	   const struct lbv_roce_packet *packet, struct rte_mbuf *frame)
{
	struct lbv_spans data;
	enum lbv_verdict verdict;
	bool copied;

	if (packet->payload_length == 0)
		return LBV_READ_DATA;
	verdict = lbv_responder_read(worker, qp, answer->srq_num, answer->key, answer->value,
				     packet->payload_length, &data);
	if (unlikely(verdict != LBV_READ_DATA))
		return verdict;
	copied = lbv_tx_fill(worker, &qp->wire->path, packet, &data, frame);
	lbv_access_end(worker);
	return copied ? verdict : lbv_responder_fail_memory(worker, qp, &data, LBV_FAULT_KEY);
}

/* Send the next packet of a read. Returns false if the QP must wait for a descriptor. */
static bool
send_read_data(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_answer *answer)
{
	uint32_t length = RTE_MIN(answer->length, 1U << qp->mtu_shift);
	unsigned int place = (answer->begun ? 0 : LBV_ROCE_FIRST) |
			     (length == answer->length ? LBV_ROCE_LAST : 0);
	struct lbv_roce_packet packet =
		describe_answer(qp, answer, LBV_ROCE_OP_READ_RESPONSE, place);
	struct rte_mbuf *frame = lbv_tx_take(worker, qp);
	struct lbv_wire_qp *connection = qp->wire;

	if (frame == NULL)
		return false;
	packet.payload_length = length;
	answer->verdict = fetch_data(worker, qp, answer, &packet, frame);
	if (unlikely(answer->verdict != LBV_READ_DATA)) {
		/* The memory has gone since the request was checked. */
		lbv_tx_free(worker->wire, frame);
		connection->notice = *answer;
		connection->nb_answers = 0;
		return true;
	}
	lbv_tx_send(worker, &connection->path, &packet, frame);
	worker->byte_budget -= length;
	answer->begun = true;
	answer->psn = lbv_psn_add(answer->psn, 1);
	answer->value += length;
	answer->length -= length;
	if (answer->length == 0)
		drop_first_answer(connection);
	return true;
}

unsigned int
lbv_answers_send(struct lbv_worker *worker, struct lbv_qp *qp)
{
	struct lbv_wire_qp *connection = qp->wire;
	unsigned int work;

	for (work = 0; connection->nb_answers != 0; work++) {
		struct lbv_answer *answer = answer_at(connection, 0);

		if (answer->verdict == LBV_READ_DATA) {
			if (work >= LBV_BURST || worker->byte_budget <= 0 ||
			    !send_read_data(worker, qp, answer))
				return work;
		} else if (send_signal(worker, qp, answer, LBV_ROCE_OP_ATOMIC_ACK)) {
			drop_first_answer(connection);
		} else {
			return work;
		}
	}
	if (connection->notice.verdict == LBV_SILENCE ||
	    !send_signal(worker, qp, &connection->notice, LBV_ROCE_OP_ACK))
		return work;
	connection->notice.verdict = LBV_SILENCE;
	return work + 1;
}
