/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* From received frames to the responder and the completer. */

#include <abi/gid.h>
#include <roce/ecn.h>
#include <roce/repeat.h>

#include "respond.h"
#include "transport/completer.h"
#include "transport/fault.h"
#include "transport/responder.h"

#define PKEY_BASE_MASK 0x7fff
/* The MTU of a peer that has sent more in one packet than the QP's allows. */
#define ANY_MTU_SHIFT 30

/* Frames in a row for the requester or the responder of one QP share a lock and an ACK. */
struct run {
	struct lbv_wire_worker *worker;
	enum lbv_link_kind link;
	struct lbv_qp *qp; /* A connected QP that is locked, or NULL. */
	bool of_requests;
	/* What is gathered for it: requests, or a read's data. A further one must match. */
	struct lbv_burst burst;
	const struct lbv_roce_opcode_info *info; /* NULL if none can join them. */
	bool solicited;
};

static void
send_responses(struct lbv_wire_worker *worker, struct lbv_qp *qp)
{
	if (lbv_connection_has_path(worker, qp))
		lbv_responses_send(worker, qp);
}

/* Give the responder the next of the gathered requests, and make its response due. */
static void
execute_next(struct lbv_wire_worker *worker, struct lbv_qp *qp, struct lbv_burst *burst)
{
	const uint32_t first = burst->done, psn = burst->psn;
	const bool is_read = burst->operation == LBV_OP_READ;
	struct lbv_wire_qp *connection = qp->wire;
	struct lbv_response response;
	enum lbv_syndrome syndrome;

	/*
	 * If it can, an earlier read takes its data before this request changes any.
	 * A request that was sent twice to be sure gets two answers.
	 */
	if (unlikely((connection->nb_responses != 0 && !is_read) || psn == connection->last_psn))
		send_responses(worker, qp);
	/* A peer that asks for too much at once will have to ask again. */
	if (unlikely(connection->nb_responses == LBV_RESPONSE_SLOTS) &&
	    lbv_operation_returns_data(burst->operation)) {
		LBV_COUNT(worker, dropped_requests, 1);
		lbv_burst_advance(burst, 1);
		connection->last_psn = psn;
		return;
	}
	syndrome = lbv_responder_take(worker->transport, qp, burst, &response);
	connection->last_psn = lbv_psn_add(psn, burst->done - first - 1);
	/* An ACK is due even unasked: a requester that pauses in mid-message must not time out. */
	if (syndrome >= LBV_SILENCE || !lbv_service_is_reliable(qp->service))
		return;
	if (syndrome == LBV_READ_DATA || syndrome == LBV_ATOMIC_ACK) {
		const struct lbv_segment *segment = &burst->segments[first];

		lbv_responses_add(qp, segment, is_read ? segment->length : 0, &response);
		return;
	}
	lbv_responses_set_ack(connection, &response);
	/* A later ACK must not take the place of a NAK. */
	if (unlikely(syndrome != LBV_ACK))
		send_responses(worker, qp);
}

static void
complete(struct lbv_wire_worker *worker, struct lbv_qp *qp, const struct lbv_response *response)
{
	uint32_t acked_psn = qp->requester.acked_psn;

	lbv_completer_take(worker->transport, qp, response);
	if (qp->requester.acked_psn != acked_psn)
		lbv_recovery_note_progress(&qp->wire->recovery, qp->requester.acked_psn,
					   response->packets, lbv_transport_now(worker->transport));
}

static inline void
execute_gathered(struct run *run)
{
	struct lbv_burst *burst = &run->burst;

	if (lbv_burst_left(burst) != 0 && !run->of_requests) {
		complete(run->worker, run->qp,
			 &(struct lbv_response){LBV_READ_DATA, burst->psn,
						.packets = burst->packets, .length = burst->bytes,
						.data = burst->spans});
		burst->done = burst->count;
	}
	while (lbv_burst_left(burst) != 0)
		execute_next(run->worker, run->qp, burst);
	run->info = NULL;
}

static void
end_run(struct run *run)
{
	struct lbv_wire_worker *worker = run->worker;
	struct lbv_qp *qp = run->qp;

	execute_gathered(run);
	run->qp = NULL;
	if (qp != NULL && !run->of_requests) {
		lbv_requester_unlock(worker->transport, qp);
		lbv_wait_list_add(worker->ready, lbv_object_handle(&qp->object));
		return;
	}
	/* The ACK goes first: a program that sees the receive complete may destroy the QP. */
	if (qp != NULL && qp->wire != NULL && lbv_responses_are_due(qp->wire)) {
		send_responses(worker, qp);
		if (lbv_responses_are_due(qp->wire))
			lbv_wait_list_add(worker->ready, lbv_object_handle(&qp->object));
	}
	lbv_responder_unlock(worker->transport);
}

/* The QP, with its responder or else its requester locked; or NULL. */
static __rte_always_inline struct lbv_qp *
enter(struct run *run, uint32_t qp_num, bool of_requests)
{
	struct lbv_qp *qp = run->qp;

	if (likely(qp != NULL && qp->num == qp_num && run->of_requests == of_requests))
		return qp;
	if (qp != NULL || run->worker->transport->received.qp != NULL)
		end_run(run);
	qp = lbv_transport_find_qp(run->worker->transport, qp_num, of_requests);
	if (qp == NULL || qp->worker != run->worker->id)
		return NULL;
	if (of_requests)
		lbv_responder_lock(run->worker->transport, qp);
	else
		lbv_requester_lock(run->worker->transport, qp);
	run->qp = qp;
	run->of_requests = of_requests;
	return qp;
}

static bool
is_for_device(const struct run *run, const union ibv_gid *gid)
{
	return lbv_port_is_local(&run->worker->device->port, gid) &&
	       (run->link == LBV_LINK_LOOPBACK || !lbv_gid_is_loopback(gid));
}

static bool
is_one_device(const struct lbv_engine *engine, const union ibv_gid *a, const union ibv_gid *b)
{
	const struct lbv_device *owner = lbv_device_of(engine, a);

	return owner != NULL && owner == lbv_device_of(engine, b);
}

/* What this device sent itself deserves an explanation; what others send could flood the log. */
static __rte_cold void
drop_for_other_host(const struct run *run, const struct lbv_roce_frame *frame,
		    const union ibv_gid *gid)
{
	LBV_COUNT(run->worker, rx_misaddressed, 1);
	if (run->link != LBV_LINK_LOOPBACK)
		return;
	lbv_because(run->worker->transport,
		    "%s is not this device's address, and it has no --port to reach others",
		    lbv_gid_text(gid).text);
	lbv_responder_drop(run->worker->transport, frame->packet.dest_qpn);
}

/*
 * Judge a frame whose addresses are not exactly those of a connection. As on the direct path,
 * any of a local device's addresses stands for any other.
 */
static __rte_noinline bool
admit_stranger(const struct run *run, struct lbv_qp *qp, const struct lbv_roce_frame *frame)
{
	struct lbv_wire_worker *worker = run->worker;
	union ibv_gid source, destination;

	lbv_roce_source_gid(frame, source.raw);
	lbv_roce_dest_gid(frame, destination.raw);
	if (!is_for_device(run, &destination)) {
		drop_for_other_host(run, frame, &destination);
		return false;
	}
	if (qp != NULL && qp->wire != NULL && run->link == LBV_LINK_LOOPBACK &&
	    is_one_device(worker->device->engine, &source, &qp->address.gid))
		return true;
	if ((qp != NULL && !lbv_gid_is_zero(&qp->attr.ah_attr.grh.dgid)) ||
	    (frame->info->flags & LBV_ROCE_REQUEST) == 0) {
		LBV_COUNT(worker, rx_misaddressed, 1);
	} else if (qp == NULL) {
		lbv_because(worker->transport, "there is no such QP");
		lbv_responder_drop(worker->transport, frame->packet.dest_qpn);
	} else {
		/* It has no peer, so its type or state is wrong, and this says which. */
		lbv_responder_check_state(worker->transport, qp, frame->info->service);
	}
	return false;
}

static __rte_always_inline bool
admit(const struct run *run, struct lbv_qp *qp, const struct lbv_roce_frame *frame)
{
	const struct lbv_port *port = &run->worker->device->port;

	return likely(qp != NULL && qp->wire != NULL && qp->wire->link == run->link &&
		      lbv_roce_is_between(frame, qp->address.gid.raw,
					  port->gids[qp->address.source_gid_index].raw)) ||
	       admit_stranger(run, qp, frame);
}

/* Fields of headers that the frame lacks hold what an earlier frame left, and go unused. */
static __rte_always_inline void
add_segment(struct lbv_burst *burst, const struct lbv_roce_frame *frame)
{
	const struct lbv_roce_packet *packet = &frame->packet;

	burst->spans[burst->count] = lbv_span_at(frame->payload, packet->payload_length);
	burst->segments[burst->count++] = (struct lbv_segment){
		.length = packet->payload_length,
		.immediate = (burst->flags & LBV_SEGMENT_INVALIDATE) != 0 ? packet->invalidate_rkey
									  : packet->immediate,
		.remote_addr = packet->address,
		.remote_key = packet->rkey,
		.remote_queue = packet->srqn,
	};
	burst->packets++;
	burst->bytes += packet->payload_length;
}

/* Make a burst of a frame's one segment. */
static void
start_burst(struct lbv_burst *burst, const struct lbv_roce_frame *frame, unsigned int mtu_shift)
{
	const struct lbv_roce_packet *packet = &frame->packet;
	const unsigned int flags = frame->info->flags;

	memset(burst, 0, offsetof(struct lbv_burst, operands));
	burst->service = frame->info->service;
	burst->operation = frame->info->operation;
	burst->flags = (flags & LBV_ROCE_VARIANT_MASK) |
		       (packet->solicited && (flags & LBV_ROCE_LAST) ? LBV_SEGMENT_SOLICITED : 0);
	burst->mtu_shift = packet->payload_length <= 1U << mtu_shift ? mtu_shift : ANY_MTU_SHIFT;
	burst->uniform = true;
	burst->psn = packet->psn;
	burst->nb_spans = 1;
	add_segment(burst, frame);
	if (burst->operation == LBV_OP_READ) {
		burst->segments[0].length = packet->dma_length;
		burst->bytes = packet->dma_length;
		burst->packets = lbv_packets_for(mtu_shift, packet->dma_length);
	} else if (lbv_operation_is_atomic(burst->operation)) {
		burst->operands.atomic = (struct lbv_atomic_operands){
			burst->operation == LBV_OP_FETCH_ADD ? packet->swap_add : packet->compare,
			packet->swap_add};
	} else if ((flags & LBV_ROCE_HAS_RETH) != 0) {
		burst->rest = packet->dma_length - packet->payload_length;
	}
}

/*
 * The packets of one message make one segment, and so share a copy, if they are full and come in
 * the expected order. One that also needs a receive request or a window stands alone.
 */
static inline bool
extend_segment(struct run *run, const struct lbv_roce_frame *frame)
{
	const unsigned int flags = frame->info->flags & LBV_ROCE_VARIANT_MASK;
	const uint32_t length = frame->packet.payload_length, mtu = 1U << run->qp->mtu_shift;
	const struct lbv_qp *qp = run->qp;
	struct lbv_burst *burst = &run->burst;

	if (lbv_burst_left(burst) == 0 || (burst->flags & LBV_SEGMENT_LAST) != 0 ||
	    frame->info->operation != burst->operation || frame->info->service != burst->service ||
	    burst->psn != (run->of_requests ? qp->responder.psn : qp->requester.acked_psn) ||
	    frame->packet.psn != lbv_psn_add(burst->psn, burst->packets) ||
	    burst->bytes != burst->packets * mtu || frame->packet.solicited ||
	    (flags == LBV_ROCE_LAST ? length - 1 >= mtu : flags != 0 || length != mtu))
		return false;
	burst->spans[burst->nb_spans++] = lbv_span_at(frame->payload, length);
	burst->flags |= flags;
	burst->uniform = false;
	burst->packets++;
	burst->bytes += length;
	burst->segments[0].length += length;
	if ((burst->flags & LBV_SEGMENT_FIRST) != 0 && burst->operation == LBV_OP_WRITE)
		burst->rest -= length;
	return true;
}

static __rte_noinline void
gather(struct run *run, const struct lbv_roce_frame *frame)
{
	struct lbv_burst *burst = &run->burst;

	if (extend_segment(run, frame))
		return;
	execute_gathered(run);
	start_burst(burst, frame, run->qp->mtu_shift);
	run->solicited = frame->packet.solicited;
	if ((burst->flags & LBV_SEGMENT_ONLY) == LBV_SEGMENT_ONLY && burst->rest == 0 &&
	    !lbv_operation_returns_data(burst->operation) && burst->mtu_shift != ANY_MTU_SHIFT)
		run->info = frame->info;
}

/* Whole messages with one opcode, in sequence, share a burst. */
static __rte_always_inline void
take_request(struct run *run, const struct lbv_roce_frame *frame, const bool is_repeat)
{
	const struct lbv_roce_packet *packet = &frame->packet;
	struct lbv_burst *burst = &run->burst;

	if (unlikely(frame->info != run->info ||
		     packet->psn != lbv_psn_add(burst->psn, burst->count) ||
		     (burst->operation != LBV_OP_SEND &&
		      packet->dma_length != packet->payload_length) ||
		     (!is_repeat && (packet->solicited != run->solicited ||
				     packet->payload_length > 1U << burst->mtu_shift)))) {
		gather(run, frame);
		return;
	}
	if (!is_repeat && packet->payload_length != burst->segments[0].length)
		burst->uniform = false;
	add_segment(burst, frame);
}

/* LBV_SILENCE for a reserved syndrome. */
static enum lbv_syndrome
syndrome_of(const struct lbv_roce_frame *frame)
{
	unsigned int value = frame->packet.syndrome & LBV_ROCE_SYNDROME_VALUE_MASK;
	unsigned int kind = frame->packet.syndrome & LBV_ROCE_SYNDROME_KIND_MASK;

	if (frame->info->operation == LBV_OP_READ_RESPONSE)
		return LBV_READ_DATA;
	if (kind == LBV_ROCE_SYNDROME_ACK)
		return frame->info->operation == LBV_OP_ACK ? LBV_ACK : LBV_ATOMIC_ACK;
	if (kind == LBV_ROCE_SYNDROME_RNR_NAK)
		return LBV_RNR_NAK;
	if (kind == LBV_ROCE_SYNDROME_NAK && value <= LBV_ROCE_NAK_REMOTE_OPERATION)
		return LBV_NAK_SEQUENCE + value;
	return LBV_SILENCE;
}

static void
take_response(struct run *run, const struct lbv_roce_frame *frame)
{
	const struct lbv_roce_packet *packet = &frame->packet;
	const struct lbv_response response = {
		.syndrome = syndrome_of(frame),
		.psn = packet->psn,
		.rnr_timer = packet->syndrome & LBV_ROCE_SYNDROME_VALUE_MASK,
		.original = packet->original,
		.packets = 1,
	};

	if (unlikely(response.syndrome == LBV_SILENCE ||
		     frame->info->service != run->qp->service)) {
		if (frame->info->service == LBV_SERVICE_CNP)
			lbv_congestion_take_cnp(run->worker, run->qp);
		else
			LBV_COUNT(run->worker, rx_malformed, 1);
	} else if (response.syndrome == LBV_READ_DATA) {
		gather(run, frame);
	} else {
		execute_gathered(run);
		complete(run->worker, run->qp, &response);
	}
}

static void
read_ip_fields(const struct lbv_roce_frame *frame, struct lbv_address *address)
{
	const void *ip = frame->data + frame->layout.ip_offset;
	const struct rte_ipv6_hdr *ipv6 = ip;
	const struct rte_ipv4_hdr *ipv4 = ip;

	if (frame->layout.ipv6) {
		address->flow_label = rte_be_to_cpu_32(ipv6->vtc_flow) & RTE_IPV6_HDR_FL_MASK;
		address->traffic_class = rte_be_to_cpu_32(ipv6->vtc_flow) >> RTE_IPV6_HDR_TC_SHIFT;
		address->hop_limit = ipv6->hop_limits;
	} else {
		address->traffic_class = ipv4->type_of_service;
		address->hop_limit = ipv4->time_to_live;
	}
}

static __rte_noinline void
take_datagram(struct run *run, const struct lbv_roce_frame *frame)
{
	struct lbv_wire_worker *worker = run->worker;
	struct lbv_burst burst;
	struct lbv_datagram *datagram = &burst.datagram;
	union ibv_gid *destination = &datagram->destination.gid;

	*datagram = (struct lbv_datagram){.source_qp = frame->packet.src_qpn};
	lbv_roce_source_gid(frame, datagram->source.raw);
	lbv_roce_dest_gid(frame, destination->raw);
	if (lbv_gid_is_multicast(destination)) {
		LBV_COUNT_PORT(worker, multicast_rx_packets, 1);
		/* The sender has served the local members already. */
		if (lbv_device_of(worker->device->engine, &datagram->source) != NULL)
			return;
	} else if (!is_for_device(run, destination)) {
		drop_for_other_host(run, frame, destination);
		return;
	}
	read_ip_fields(frame, &datagram->destination);
	if (unlikely(lbv_roce_is_marked(frame)))
		LBV_COUNT(worker, np_ecn_marked_roce_packets, 1);
	start_burst(&burst, frame, ANY_MTU_SHIFT);
	burst.segments[0].remote_key = frame->packet.qkey;
	burst.segments[0].remote_queue = frame->packet.dest_qpn;
	/* Datagrams in a row keep their responder locked, until the next end_run(). */
	if (run->qp != NULL)
		end_run(run);
	lbv_datagram_deliver(worker->transport, &burst);
}

/* Returns whether it is a request for the run's QP, which the caller then takes. */
static inline bool
sort_frame(struct run *run, const struct lbv_roce_frame *frame)
{
	const struct lbv_roce_opcode_info *info = frame->info;
	bool is_request = (info->flags & LBV_ROCE_REQUEST) != 0;
	struct lbv_qp *qp;

	/* There is one partition, and no flushing. */
	if (unlikely((frame->pkey & PKEY_BASE_MASK) != PKEY_BASE_MASK ||
		     info->operation == LBV_OP_FLUSH ||
		     (info->service == LBV_SERVICE_CNP &&
		      run->worker->device->wire->congestion.control == LBV_CC_NONE))) {
		LBV_COUNT(run->worker, rx_misaddressed, 1);
		return false;
	}
	if (info->service == LBV_SERVICE_UD) {
		take_datagram(run, frame);
		return false;
	}
	qp = enter(run, frame->packet.dest_qpn, is_request);
	if (unlikely(!admit(run, qp, frame)))
		return false;
	if (unlikely(lbv_roce_is_marked(frame))) {
		lbv_congestion_take_mark(run->worker, qp, info->operation);
		/* Taken here, so that no repeat of it goes uncounted. */
		if (is_request) {
			gather(run, frame);
			return false;
		}
	}
	if (!is_request)
		take_response(run, frame);
	return is_request;
}

static __rte_cold void
count_bad_frame(struct lbv_wire_worker *worker, enum lbv_roce_result result)
{
	if (result == LBV_ROCE_NOT_ROCE)
		LBV_COUNT(worker, rx_misaddressed, 1);
	else if (result == LBV_ROCE_SHORT)
		LBV_COUNT(worker, rx_short, 1);
	else if (result == LBV_ROCE_BAD_ICRC)
		LBV_COUNT(worker, icrc_errors, 1);
	else
		LBV_COUNT(worker, rx_malformed, 1);
}

void
lbv_deliver_burst(struct lbv_wire_worker *worker, struct lbv_link_end *end,
		  struct rte_mbuf **frames, unsigned int count)
{
	struct lbv_roce_frame parsed = {0};
	bool is_request = false;
	struct run run;

	run.worker = worker;
	run.link = end->link->kind;
	run.qp = NULL;
	run.info = NULL;
	run.burst.count = 0;
	run.burst.done = 0;
	for (unsigned int i = 0; i < count; i++) {
		struct rte_mbuf *frame = frames[i];
		const uint8_t *data = rte_pktmbuf_mtod(frame, const uint8_t *);
		enum lbv_roce_result result;

		/* A repeat of a request has its addresses, and so needs no sorting either. */
		if (likely(is_request && lbv_roce_parse_repeat(data, frame->data_len, &parsed))) {
			take_request(&run, &parsed, true);
			continue;
		}
		result = lbv_roce_parse(data, frame->data_len, &parsed);
		is_request = likely(result == LBV_ROCE_GOOD) && sort_frame(&run, &parsed);
		if (likely(is_request))
			take_request(&run, &parsed, false);
		else if (result == LBV_ROCE_NOT_ROCE && run.link == LBV_LINK_EXTERNAL &&
			 lbv_host_take(worker, frame))
			frames[i] = NULL;
		else if (result != LBV_ROCE_GOOD)
			count_bad_frame(worker, result);
	}
	end_run(&run);
	lbv_tx_free(worker, frames, count);
}
