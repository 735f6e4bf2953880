/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Requests on their way out: the move step of the wire path turns a burst into frames. */

#include <abi/gid.h>
#include <roce/repeat.h>

#include "path/direct/direct.h"
#include "respond.h"
#include "transport/completer.h"
#include "transport/requester.h"

/*
 * At 6% loss each way, eight tries in a row would fail once in some twenty million requests. So on
 * a link that is known to lose frames, the last tries send their first packet twice.
 */
#define RETRIES_BEFORE_DOUBLING 3

/* The frames of a burst, as far as they are built. */
struct builder {
	const struct lbv_burst *burst;
	const struct lbv_roce_template *headers;
	struct lbv_roce_packet packet; /* The next. */
	struct rte_mbuf **next;
	bool reliable;
	/* The last that was built in full, and what a repeat of it must have too. */
	const uint8_t *model;
	uint32_t frame_length;
	uint32_t payload_offset;
	unsigned int flags;
};

static inline void
describe_burst(const struct lbv_burst *burst, uint32_t dest_qpn, struct lbv_roce_packet *packet)
{
	const struct lbv_atomic_operands *atomic = &burst->operands.atomic;

	packet->dest_qpn = dest_qpn;
	packet->psn = burst->psn;
	if (unlikely(burst->operation == LBV_OP_COMPARE_SWAP)) {
		packet->swap_add = atomic->swap;
		packet->compare = atomic->compare_add;
	} else if (unlikely(burst->operation == LBV_OP_FETCH_ADD)) {
		packet->swap_add = atomic->compare_add;
		packet->compare = 0;
	} else if (unlikely(burst->service == LBV_SERVICE_UD)) {
		packet->qkey = burst->segments[0].remote_key;
		packet->src_qpn = burst->datagram.source_qp;
	}
}

static __rte_noinline void
build_in_full(struct builder *builder, const struct lbv_segment *segment, unsigned int flags,
	      uint32_t length, struct rte_mbuf *mbuf)
{
	const struct lbv_burst *burst = builder->burst;
	struct lbv_roce_packet *packet = &builder->packet;
	uint8_t *frame;

	packet->opcode = lbv_roce_opcode(burst->service, burst->operation, flags);
	packet->solicited = (flags & LBV_SEGMENT_SOLICITED) != 0;
	packet->payload_length = length;
	packet->dma_length = segment->length + burst->rest;
	packet->immediate = segment->immediate;
	packet->invalidate_rkey = segment->immediate;
	packet->srqn = segment->remote_queue;
	builder->payload_offset = lbv_roce_payload_offset(builder->headers, packet->opcode);
	frame = lbv_tx_place(mbuf, builder->payload_offset, length);
	builder->frame_length = lbv_roce_build(builder->headers, packet, frame);
	builder->model = frame;
	builder->flags = lbv_roce_can_repeat(packet->opcode) ? flags : UINT_MAX;
	/* A read takes the PSNs of its responses, and the next has a length of its own. */
	if (burst->operation == LBV_OP_READ) {
		packet->psn += lbv_packets_for(burst->mtu_shift, segment->length) - 1;
		builder->flags = UINT_MAX;
	}
}

/*
 * Write the headers of a segment's next packet, which may be known to be a short repeat of the
 * model. Returns the place for its payload.
 */
static __rte_always_inline struct lbv_span
build_frame(struct builder *builder, const struct lbv_segment *segment, unsigned int flags,
	    uint32_t length, const bool is_repeat)
{
	struct lbv_roce_packet *packet = &builder->packet;
	struct rte_mbuf *frame = *builder->next++;
	const uint8_t *data;

	packet->address = segment->remote_addr;
	packet->rkey = segment->remote_key;
	/* However small the window is, one of its packets asks. */
	packet->ack_request = builder->reliable && ((flags & LBV_SEGMENT_LAST) != 0 ||
						    (packet->psn + 1) % LBV_MIN_WINDOW == 0);
	if (is_repeat || (flags == builder->flags && length == packet->payload_length)) {
		uint8_t *place =
			lbv_tx_place(frame, builder->payload_offset, is_repeat ? 0 : length);

		lbv_roce_build_repeat(builder->headers, packet, builder->model,
				      builder->frame_length, place);
		data = place;
	} else {
		build_in_full(builder, segment, flags, length, frame);
		data = builder->model;
	}
	lbv_tx_set_length(frame, builder->frame_length);
	packet->psn++;
	return lbv_span_at(data + builder->payload_offset, length);
}

/* Build the frames of a segment of several packets, and note the places for their payloads. */
static __rte_noinline void
build_packets(struct builder *builder, const struct lbv_segment *segment, struct lbv_span *payloads)
{
	const struct lbv_burst *burst = builder->burst;
	const uint32_t mtu = 1U << burst->mtu_shift;
	unsigned int first = burst->flags & LBV_SEGMENT_FIRST;
	uint32_t left;

	for (left = segment->length; left > mtu; left -= mtu, first = 0)
		*payloads++ = build_frame(builder, segment, first, mtu, false);
	*payloads = build_frame(builder, segment, burst->flags & ~LBV_SEGMENT_FIRST, left, false);
}

/* The segments that follow a uniform burst's first, if that was one short frame that can repeat. */
static __rte_noinline void
build_uniform(const struct builder *begun)
{
	struct builder builder = *begun;
	const struct lbv_burst *burst = builder.burst;
	const uint32_t length = builder.packet.payload_length;

	for (size_t i = 1, count = burst->count; i < count; i++) {
		const struct lbv_span payload =
			build_frame(&builder, &burst->segments[i], LBV_SEGMENT_ONLY, length, true);

		lbv_copy_mapped(payload.addr, burst->spans[i].addr, length, false);
	}
}

static inline void
build_burst(struct lbv_copier *copier, struct builder *builder)
{
	const struct lbv_burst *burst = builder->burst;
	const bool has_payload =
		burst->operation != LBV_OP_READ && !lbv_operation_is_atomic(burst->operation);

	for (uint32_t i = 0; i < burst->count; i++) {
		const struct lbv_segment *segment = &burst->segments[i];
		const uint32_t length = has_payload ? segment->length : 0;
		struct rte_mbuf **frames = builder->next;
		struct lbv_span payloads[LBV_BURST];

		if (likely(length <= 1U << burst->mtu_shift))
			payloads[0] = build_frame(builder, segment, burst->flags, length, false);
		else
			build_packets(builder, segment, payloads);
		lbv_tx_fill(copier, frames, payloads, &burst->spans[i], length, i);
		if (burst->count > 1 && burst->uniform && builder->flags == burst->flags &&
		    length < LBV_LONG_PAYLOAD) {
			build_uniform(builder);
			break;
		}
	}
}

/*
 * Send a burst, and advance it over the segments that went: all, unless a payload faults.
 * Returns false if the QP must wait for descriptors.
 */
static bool
send_burst(struct lbv_wire_worker *worker, const struct lbv_qp *qp, const struct lbv_path *path,
	   uint32_t dest_qpn, struct lbv_burst *burst)
{
	const uint32_t nb_frames = burst->operation == LBV_OP_READ ? burst->count : burst->packets;
	struct lbv_copier *copier = &worker->transport->copier;
	struct rte_mbuf *frames[LBV_BURST];
	const struct lbv_copy_fault *fault;
	struct builder builder;
	uint32_t nb_spoilt;

	if (unlikely(!lbv_tx_take(worker, qp, frames, nb_frames)))
		return false;
	builder.burst = burst;
	builder.headers = &path->headers;
	builder.next = frames;
	builder.reliable = lbv_service_is_reliable(burst->service);
	builder.flags = UINT_MAX;
	describe_burst(burst, dest_qpn, &builder.packet);
	build_burst(copier, &builder);
	fault = lbv_copy_flush(copier);
	lbv_burst_advance(burst, likely(fault == NULL) ? burst->count : fault->id);
	nb_spoilt = burst->packets;
	lbv_tx_send(worker, path, frames, nb_frames - nb_spoilt);
	if (unlikely(nb_spoilt != 0))
		lbv_tx_free(worker, &frames[nb_frames - nb_spoilt], nb_spoilt);
	return true;
}

/* The first packet of a retry went: there was too much in flight, or the peer has moved. */
static __rte_cold void
back_off(struct lbv_wire_worker *worker, const struct lbv_qp *qp, struct lbv_burst *again)
{
	struct lbv_wire_qp *connection = qp->wire;

	if (connection->recovery.is_lossy && qp->requester.retries_used >= RETRIES_BEFORE_DOUBLING)
		send_burst(worker, qp, &connection->path, qp->attr.dest_qp_num, again);
	lbv_recovery_note_retry(&connection->recovery);
	connection->path_is_known = false;
}

static inline bool
starts_retry(const struct lbv_requester *requester)
{
	return unlikely(requester->psn != requester->sent_psn) &&
	       requester->psn == requester->acked_psn;
}

static __rte_cold bool
send_first_of_retry(struct lbv_wire_worker *worker, const struct lbv_qp *qp,
		    struct lbv_burst *burst)
{
	struct lbv_burst again = *burst;

	if (!send_burst(worker, qp, &qp->wire->path, qp->attr.dest_qp_num, burst))
		return false;
	if (burst->done != 0)
		back_off(worker, qp, &again);
	return true;
}

/* Each datagram takes the path that its address needs. Returns as send_burst() does. */
static bool
send_datagram(struct lbv_wire_worker *worker, const struct lbv_qp *qp, struct lbv_burst *burst)
{
	const struct lbv_address *destination = &burst->datagram.destination;
	const uint32_t dest_qpn = burst->segments[0].remote_queue, length = burst->bytes;
	struct lbv_path path;

	if (!lbv_takes_wire(worker->device, &destination->gid)) {
		lbv_burst_advance(burst, lbv_direct_send_datagram(worker->transport, burst));
		return true;
	}
	if (!lbv_path_find(worker, qp, destination, dest_qpn, &path) ||
	    !send_burst(worker, qp, &path, dest_qpn, burst))
		return false;
	/* No cable brings multicast back to its sender, so local members get it here. */
	if (burst->done != 0 && lbv_gid_is_multicast(&destination->gid)) {
		struct lbv_burst local = *burst;

		LBV_COUNT_PORT(worker, multicast_tx_packets, path.end != NULL);
		local.done = 0;
		local.bytes = length;
		burst->done = lbv_direct_send_datagram(worker->transport, &local);
	}
	return true;
}

/* How many packets may go now. One is tried even without a descriptor, so that the QP waits. */
static inline uint32_t
room_for(const struct lbv_wire_worker *worker, const struct lbv_qp *qp, uint32_t most)
{
	const struct lbv_requester *requester = &qp->requester;
	const uint32_t in_flight = lbv_psn_distance(requester->acked_psn, requester->psn);

	if (qp->wire == NULL || starts_retry(requester))
		return 1;
	if (in_flight >= qp->wire->recovery.window)
		return 0;
	most = lbv_tx_room(worker, qp, RTE_MIN(most, qp->wire->recovery.window - in_flight));
	return RTE_MAX(most, 1U);
}

/* Returns the work done: 0 if there is no more to do for now. */
static inline unsigned int
send_next(struct lbv_wire_worker *worker, struct lbv_qp *qp, uint32_t room)
{
	struct lbv_transport *transport = worker->transport;
	struct lbv_burst burst;
	enum lbv_fetch fetched = lbv_requester_fetch(
		transport, qp, (struct lbv_fetch_limits){room, room, .whole_reads = true}, &burst);
	uint32_t bytes, packets;
	bool sent;

	if (unlikely(fetched != LBV_FETCH_BURST))
		return fetched == LBV_FETCH_COMPLETED;
	bytes = burst.bytes;
	packets = burst.packets;
	if (qp->wire == NULL)
		sent = send_datagram(worker, qp, &burst);
	else if (starts_retry(&qp->requester))
		sent = send_first_of_retry(worker, qp, &burst);
	else
		sent = send_burst(worker, qp, &qp->wire->path, qp->attr.dest_qp_num, &burst);
	if (unlikely(!sent))
		return 0;
	if (unlikely(burst.done == 0))
		return lbv_requester_fail_memory(transport, qp, burst.position, burst.operation) ==
		       LBV_FETCH_COMPLETED;
	bytes -= burst.bytes;
	if (lbv_service_is_reliable(qp->service))
		lbv_requester_sent(qp, &burst);
	else
		lbv_requester_delivered(transport, qp, &burst, bytes);
	if (burst.operation == LBV_OP_READ)
		return burst.done;
	transport->byte_budget -= bytes;
	return packets - burst.packets;
}

static unsigned int
send_requests(struct lbv_wire_worker *worker, struct lbv_qp *qp)
{
	const uint32_t psn = qp->requester.psn, sent_psn = qp->requester.sent_psn;
	unsigned int work = 0, more;
	uint32_t room;

	while (work < LBV_BURST && worker->transport->byte_budget > 0 &&
	       lbv_requester_has_work(qp) && (room = room_for(worker, qp, LBV_BURST - work)) != 0 &&
	       (more = send_next(worker, qp, room)) != 0)
		work += more;
	if (work == 0 || !lbv_service_is_reliable(qp->service) || lbv_qp_state(qp) == IBV_QPS_ERR)
		return work;
	lbv_completer_await(worker->transport, qp);
	lbv_recovery_note_sent(&qp->wire->recovery, &qp->requester, psn, sent_psn,
			       lbv_transport_now(worker->transport));
	return work;
}

unsigned int
lbv_wire_send(struct lbv_wire_worker *worker, struct lbv_qp *qp)
{
	unsigned int work = 0;

	if (qp->wire == NULL)
		return send_requests(worker, qp);
	if (unlikely(!lbv_connection_has_path(worker, qp)))
		return 0;
	if (lbv_responses_are_due(qp->wire)) {
		lbv_responder_lock(worker->transport, qp);
		work = lbv_responses_send(worker, qp);
		lbv_responder_unlock(worker->transport);
	}
	return work + send_requests(worker, qp);
}
