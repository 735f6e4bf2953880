/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <queue/gid.h>
#include <roce/parse.h>

#include "deliver.h"
#include "host.h"
#include "names.h"
#include "respond.h"
#include "streak.h"
#include "transport/completer.h"
#include "transport/responder.h"

#define PKEY_BASE_MASK 0x7fff

/* Frames in a row for one side of one QP share a look-up, a lock and an ACK. */
struct run {
	struct lbv_worker *worker;
	enum lbv_link_kind link;
	struct lbv_qp *qp; /* A connected QP whose side is held, or NULL. */
	bool of_requests;
	struct rte_mbuf **next, **end; /* What is left of the burst. */
};

static void
send_answers(struct lbv_worker *worker, struct lbv_qp *qp)
{
	if (lbv_connection_has_path(worker, qp))
		lbv_answers_send(worker, qp);
}

static void
end_run(struct run *run)
{
	struct lbv_worker *worker = run->worker;
	struct lbv_qp *qp = run->qp;

	run->qp = NULL;
	if (qp != NULL && !run->of_requests) {
		lbv_requester_leave(worker, qp);
		lbv_worker_activate(worker, lbv_object_handle(&qp->object));
		return;
	}
	/* The ACK goes first: a program that sees the receive complete may destroy the QP. */
	if (qp != NULL && qp->wire != NULL && lbv_answers_are_due(qp->wire)) {
		send_answers(worker, qp);
		if (lbv_answers_are_due(qp->wire))
			lbv_worker_activate(worker, lbv_object_handle(&qp->object));
	}
	lbv_responder_leave(worker);
}

/* The QP, with the side for requests or the one for responses held; or NULL. */
static __rte_always_inline struct lbv_qp *
enter(struct run *run, uint32_t qp_num, bool of_requests)
{
	struct lbv_qp *qp = run->qp;

	if (likely(qp != NULL && qp->num == qp_num && run->of_requests == of_requests))
		return qp;
	end_run(run);
	qp = lbv_qp_find(run->worker->device, qp_num);
	if (qp == NULL || qp->worker != run->worker->id)
		return NULL;
	if (of_requests)
		lbv_responder_enter(run->worker, qp);
	else
		lbv_requester_enter(run->worker, qp);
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

/* What this device sent itself deserves an explanation; what others send could flood the log. */
static __rte_cold void
drop_for_other_host(const struct run *run, const struct lbv_roce_frame *frame,
		    const union ibv_gid *gid)
{
	LBV_COUNT(run->worker, rx_misaddressed, 1);
	if (run->link != LBV_LINK_LOOPBACK)
		return;
	lbv_because(run->worker,
		    "%s is not this device's address, and it has no --port to reach others",
		    lbv_gid_text(gid).text);
	lbv_responder_drop(run->worker, frame->packet.dest_qpn);
}

/*
 * Judge a frame whose addresses are not exactly those of a connection. As on the direct path,
 * any of the device's own addresses stands for any other.
 */
static __rte_noinline bool
admit_stranger(const struct run *run, struct lbv_qp *qp, const struct lbv_roce_frame *frame)
{
	struct lbv_worker *worker = run->worker;
	union ibv_gid source, destination;

	lbv_roce_source_gid(frame, source.raw);
	lbv_roce_dest_gid(frame, destination.raw);
	if (!is_for_device(run, &destination)) {
		drop_for_other_host(run, frame, &destination);
		return false;
	}
	if (qp != NULL && qp->wire != NULL && run->link == LBV_LINK_LOOPBACK &&
	    is_for_device(run, &source) && is_for_device(run, &qp->address.gid))
		return true;
	if ((qp != NULL && !lbv_gid_is_zero(&qp->attr.ah_attr.grh.dgid)) ||
	    (frame->info->flags & LBV_ROCE_REQUEST) == 0) {
		LBV_COUNT(worker, rx_misaddressed, 1);
	} else if (qp == NULL) {
		lbv_because(worker, "there is no such QP");
		lbv_responder_drop(worker, frame->packet.dest_qpn);
	} else {
		/* It has no peer, so its type or state is wrong, and this says which. */
		lbv_responder_check_state(worker, qp, lbv_service_of(frame->info->transport));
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
read_segment(const struct lbv_roce_frame *frame, struct lbv_segment *segment)
{
	const struct lbv_roce_packet *packet = &frame->packet;
	unsigned int flags = frame->info->flags;

	segment->service = lbv_service_of(frame->info->transport);
	segment->operation = frame->info->operation;
	segment->flags = (flags & LBV_ROCE_VARIANT_MASK) |
			 (packet->solicited && (flags & LBV_ROCE_LAST) ? LBV_SEGMENT_SOLICITED : 0);
	segment->psn = packet->psn;
	segment->packets = 1;
	segment->length = packet->payload_length;
	segment->remote_addr = packet->address;
	segment->remote_length = packet->dma_length;
	segment->remote_key = packet->rkey;
	segment->immediate =
		(flags & LBV_ROCE_HAS_IETH) ? packet->invalidate_rkey : packet->immediate;
	segment->srq_num = packet->srqn;
	lbv_spans_set_direct(&segment->payload, frame->payload, packet->payload_length);
}

static void
read_fetch_operands(const struct lbv_qp *qp, const struct lbv_roce_packet *packet,
		    struct lbv_segment *segment)
{
	if (segment->operation == LBV_OP_READ) {
		segment->length = packet->dma_length;
		segment->packets = lbv_packets_for(qp, packet->dma_length);
	} else if (segment->operation != LBV_OP_ATOMIC_WRITE) {
		segment->atomic.swap = packet->swap_add;
		segment->atomic.compare_add =
			segment->operation == LBV_OP_FETCH_ADD ? packet->swap_add : packet->compare;
	}
}

static __rte_always_inline void
take_request(struct run *run, struct lbv_qp *qp, const struct lbv_roce_frame *frame)
{
	const bool is_expected = frame->packet.psn == qp->responder.psn;
	struct lbv_worker *worker = run->worker;
	struct lbv_wire_qp *connection = qp->wire;
	struct lbv_response response;
	struct lbv_segment segment;
	enum lbv_verdict verdict;

	read_segment(frame, &segment);
	/*
	 * If it can, an earlier read takes its data before this request changes any.
	 * A request that was sent twice to be sure gets two answers.
	 */
	if (unlikely((connection->nb_answers != 0 && segment.operation != LBV_OP_READ) ||
		     segment.psn == connection->last_psn))
		send_answers(worker, qp);
	connection->last_psn = segment.psn;
	if (unlikely(lbv_operation_returns_data(segment.operation))) {
		/* A peer that asks for too much at once will have to ask again. */
		if (connection->nb_answers == LBV_ANSWER_SLOTS) {
			LBV_COUNT(worker, dropped_requests, 1);
			return;
		}
		read_fetch_operands(qp, &frame->packet, &segment);
	}
	verdict = lbv_responder_take(worker, qp, &segment, &response);
	/* An ACK is due even unasked: a requester that pauses in mid-message must not time out. */
	if (verdict >= LBV_SILENCE || !lbv_service_is_reliable(qp->service))
		return;
	if (verdict == LBV_ACK && is_expected && connection->nb_answers == 0 &&
	    run->next != run->end) {
		unsigned int taken =
			lbv_wire_streak_take(worker, qp, frame, run->next, run->end - run->next);

		run->next += taken;
		connection->last_psn = lbv_psn_add(segment.psn, taken);
	}
	lbv_responder_answer(qp, &segment, verdict, &response);
	if (verdict == LBV_READ_DATA || verdict == LBV_ATOMIC_ACK) {
		lbv_answers_add(qp, &segment, &response);
		return;
	}
	lbv_answers_set_notice(connection, &response);
	/* A later ACK must not take the place of a NAK. */
	if (unlikely(verdict != LBV_ACK))
		send_answers(worker, qp);
}

/* LBV_SILENCE for a reserved syndrome. */
static enum lbv_verdict
verdict_of(const struct lbv_roce_frame *frame)
{
	unsigned int value = frame->packet.syndrome & LBV_ROCE_SYNDROME_VALUE_MASK;
	unsigned int kind = frame->packet.syndrome & LBV_ROCE_SYNDROME_KIND_MASK;

	if (frame->info->operation == LBV_ROCE_OP_READ_RESPONSE)
		return LBV_READ_DATA;
	if (kind == LBV_ROCE_SYNDROME_ACK)
		return frame->info->operation == LBV_ROCE_OP_ACK ? LBV_ACK : LBV_ATOMIC_ACK;
	if (kind == LBV_ROCE_SYNDROME_RNR_NAK)
		return LBV_RNR_NAK;
	if (kind == LBV_ROCE_SYNDROME_NAK && value <= LBV_ROCE_NAK_REMOTE_OPERATION)
		return LBV_NAK_SEQUENCE + value;
	return LBV_SILENCE;
}

static void
take_response(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_roce_frame *frame)
{
	const struct lbv_roce_packet *packet = &frame->packet;
	uint32_t acked_psn = qp->requester.acked_psn;
	struct lbv_spans data;
	const struct lbv_response response = {
		.verdict = verdict_of(frame),
		.psn = packet->psn,
		.rnr_timer = packet->syndrome & LBV_ROCE_SYNDROME_VALUE_MASK,
		.original = packet->original,
		.packets = 1,
		.length = packet->payload_length,
		.data = &data,
	};

	if (unlikely(response.verdict == LBV_SILENCE ||
		     lbv_service_of(frame->info->transport) != qp->service)) {
		LBV_COUNT(worker, rx_malformed, 1);
		return;
	}
	lbv_spans_set_direct(&data, frame->payload, packet->payload_length);
	lbv_completer_take(worker, qp, &response);
	if (qp->requester.acked_psn != acked_psn && qp->wire->window < LBV_MAX_WINDOW) {
		qp->wire->window++;
		qp->wire->is_lossy = true;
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
	struct lbv_worker *worker = run->worker;
	struct lbv_segment segment;
	struct lbv_datagram *datagram = &segment.datagram;
	union ibv_gid *destination = &datagram->destination.gid;

	*datagram = (struct lbv_datagram){.source_qp = frame->packet.src_qpn,
					  .destination_qp = frame->packet.dest_qpn,
					  .qkey = frame->packet.qkey};
	lbv_roce_source_gid(frame, datagram->source.raw);
	lbv_roce_dest_gid(frame, destination->raw);
	if (lbv_gid_is_multicast(destination)) {
		/* The sender has served the local members already. */
		if (lbv_port_is_local(&worker->device->port, &datagram->source))
			return;
	} else if (!is_for_device(run, destination)) {
		drop_for_other_host(run, frame, destination);
		return;
	}
	read_ip_fields(frame, &datagram->destination);
	read_segment(frame, &segment);
	/* Datagrams in a row keep their receive side, which the next end_run() leaves. */
	if (run->qp != NULL)
		end_run(run);
	lbv_responder_deliver_datagram(worker, &segment);
}

static __rte_always_inline void
take_frame(struct run *run, const struct lbv_roce_frame *frame)
{
	const struct lbv_roce_opcode_info *info = frame->info;
	bool is_request = (info->flags & LBV_ROCE_REQUEST) != 0;
	struct lbv_qp *qp;

	/* There is one partition, and neither flushing nor congestion control. */
	if (unlikely((frame->pkey & PKEY_BASE_MASK) != PKEY_BASE_MASK ||
		     info->operation == LBV_ROCE_OP_FLUSH || info->transport == LBV_ROCE_CNP)) {
		LBV_COUNT(run->worker, rx_misaddressed, 1);
		return;
	}
	if (info->transport == LBV_ROCE_UD) {
		take_datagram(run, frame);
		return;
	}
	qp = enter(run, frame->packet.dest_qpn, is_request);
	if (unlikely(!admit(run, qp, frame)))
		return;
	if (is_request)
		take_request(run, qp, frame);
	else
		take_response(run->worker, qp, frame);
}

static __rte_cold void
count_bad_frame(struct lbv_worker *worker, enum lbv_roce_verdict verdict)
{
	if (verdict == LBV_ROCE_NOT_ROCE)
		LBV_COUNT(worker, rx_misaddressed, 1);
	else if (verdict == LBV_ROCE_SHORT)
		LBV_COUNT(worker, rx_short, 1);
	else if (verdict == LBV_ROCE_BAD_ICRC)
		LBV_COUNT(worker, icrc_errors, 1);
	else
		LBV_COUNT(worker, rx_malformed, 1);
}

void
lbv_deliver_burst(struct lbv_worker *worker, struct lbv_link_end *end, struct rte_mbuf **frames,
		  unsigned int count)
{
	struct run run = {
		.worker = worker, .link = end->link->kind, .next = frames, .end = frames + count};
	struct lbv_roce_frame parsed = {0};

	while (run.next != run.end) {
		struct rte_mbuf *frame = *run.next++;
		enum lbv_roce_verdict verdict =
			lbv_roce_parse(rte_pktmbuf_mtod(frame, void *), frame->data_len, &parsed);

		if (likely(verdict == LBV_ROCE_GOOD))
			take_frame(&run, &parsed);
		else if (verdict == LBV_ROCE_NOT_ROCE && run.link == LBV_LINK_EXTERNAL &&
			 lbv_host_take(worker, frame))
			continue;
		else
			count_bad_frame(worker, verdict);
		lbv_tx_free(worker->wire, frame);
	}
	end_run(&run);
}
