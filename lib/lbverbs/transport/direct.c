/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <queue/gid.h>

#include "completer.h"
#include "direct.h"
#include "direct_streak.h"
#include "responder.h"
#include "wire/wire.h"

static bool
is_reachable(struct lbv_worker *worker, const union ibv_gid *gid)
{
	const struct lbv_port *port = &worker->device->port;

	if (!lbv_port_is_up(port))
		lbv_because(worker, "the port is down");
	else if (!lbv_port_is_local(port, gid) && !lbv_gid_is_multicast(gid))
		lbv_because(worker,
			    "%s is not this device's address, and it has no --port to reach others",
			    lbv_gid_text(gid).text);
	else
		return true;
	return false;
}

/* The peer, with its receive side held; or NULL, with the reason. */
static struct lbv_qp *
enter_peer(struct lbv_worker *worker, const struct lbv_qp *qp)
{
	struct lbv_qp *peer;

	if (!is_reachable(worker, &qp->address.gid))
		return NULL;
	peer = lbv_qp_find(worker->device, qp->attr.dest_qp_num);
	if (peer != NULL)
		lbv_responder_enter(worker, peer);
	else
		lbv_because(worker, "there is no such QP");
	return peer;
}

static void
answer_read(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_qp *peer,
	    const struct lbv_segment *segment, struct lbv_response *response)
{
	struct lbv_spans data;

	response->verdict = lbv_responder_read(worker, peer, segment->srq_num, segment->remote_key,
					       segment->remote_addr, response->length, &data);
	if (response->verdict == LBV_READ_DATA) {
		bool copied;

		response->data = &data;
		copied = lbv_completer_take(worker, qp, response);
		response->data = NULL;
		lbv_access_end(worker);
		if (copied)
			return;
		response->verdict = lbv_responder_fail_memory(worker, peer, &data, LBV_FAULT_KEY);
	}
	if (response->verdict != LBV_SILENCE)
		lbv_completer_take(worker, qp, response);
}

/* An answer that the completer ignores leaves no trace, so say here what is wrong. */
static __rte_cold void
explain_no_answer(struct lbv_worker *worker, const struct lbv_qp *qp, const struct lbv_qp *peer,
		  const struct lbv_segment *segment)
{
	if (peer->answers_to == UINT32_MAX)
		lbv_because(worker, "its dgid is %s, so its answers go there",
			    lbv_gid_text(&peer->address.gid).text);
	else if (peer->answers_to != qp->num)
		lbv_because(worker, "it is connected to QP %u, so its answers go there",
			    peer->attr.dest_qp_num);
	else
		lbv_because(worker,
			    "it expects PSN %#x, but QP %u sent %#x; its rq_psn must be the peer's "
			    "sq_psn",
			    peer->responder.psn, qp->num, segment->psn);
	lbv_responder_drop(worker, peer->num);
}

/* All that can follow a reliable segment, other than the plain acknowledgement of it. */
static __rte_noinline void
carry_answer(struct lbv_worker *worker, struct lbv_qp *qp, struct lbv_qp *peer,
	     const struct lbv_segment *segment, enum lbv_verdict verdict,
	     struct lbv_response *response)
{
	struct lbv_requester *requester = &qp->requester;

	lbv_requester_sent(qp, segment);
	if (verdict != LBV_SILENCE && peer->answers_to == qp->num) {
		lbv_responder_answer(peer, segment, verdict, response);
		response->reason = worker->reason;
		if (verdict == LBV_READ_DATA)
			answer_read(worker, qp, peer, segment, response);
		else
			lbv_completer_take(worker, qp, response);
	}
	if (likely(requester->psn == requester->acked_psn) || lbv_qp_state(qp) == IBV_QPS_ERR)
		return;
	if (worker->drop_serial == 0)
		explain_no_answer(worker, qp, peer, segment);
	requester->silence_serial = worker->drop_serial;
	worker->drop_serial = 0;
	lbv_completer_await(worker, qp);
}

/* Whether all that was sent is complete, and the peer expects what comes next. */
static inline bool
is_in_step(const struct lbv_qp *qp, const struct lbv_qp *peer)
{
	return qp->requester.started == qp->requester.fifo.head &&
	       peer->responder.psn == qp->requester.psn;
}

unsigned int
lbv_direct_serve_connected(struct lbv_worker *worker, struct lbv_qp *qp)
{
	bool reliable = lbv_service_is_reliable(qp->service);
	struct lbv_requester *requester = &qp->requester;
	struct lbv_response response;
	struct lbv_send_request request;
	struct lbv_segment segment;
	struct lbv_qp *peer = NULL;
	unsigned int work;

	worker->drop_serial = 0;
	/* One slice is in flight at a time: an unanswered one waits for its timeout. */
	for (work = 0;
	     work < LBV_BURST && worker->byte_budget > 0 && requester->psn == requester->acked_psn;
	     work++) {
		enum lbv_next next = lbv_requester_next(worker, qp, LBV_SLICE_BYTES,
							LBV_SLICE_BYTES, &request, &segment);
		enum lbv_verdict verdict;

		if (next == LBV_NEXT_NOTHING)
			break;
		if (unlikely(next == LBV_NEXT_COMPLETED))
			continue;
		worker->byte_budget -= segment.length;
		if (unlikely(peer == NULL))
			peer = enter_peer(worker, qp);
		verdict = likely(peer != NULL)
				  ? lbv_responder_take(worker, peer, &segment, &response)
				  : lbv_responder_drop(worker, qp->attr.dest_qp_num);
		if (unlikely(verdict == LBV_UNREADABLE))
			lbv_requester_fail_unreadable(worker, qp);
		else if (!reliable ||
			 likely(verdict == LBV_ACK && peer->answers_to == qp->num &&
				peer->responder.psn == lbv_psn_add(segment.psn, segment.packets)))
			lbv_completer_delivered(worker, qp, &request, &segment);
		else
			carry_answer(worker, qp, peer, &segment, verdict, &response);
		if (verdict <= LBV_READ_DATA && segment.length == request.wqe.length &&
		    is_in_step(qp, peer) && lbv_requester_has_work(qp))
			work += lbv_direct_streak(worker, qp, peer, &request.wqe,
						  LBV_BURST - 1 - work);
	}
	return work;
}

/* Returns as lbv_wire_send_datagram() does. */
static int
send_datagram(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_segment *segment)
{
	const union ibv_gid *gid = &segment->datagram.destination.gid;

	if (lbv_takes_wire(worker->device, gid)) {
		int ret = lbv_wire_send_datagram(worker, qp, segment);

		/* No cable brings multicast back to its sender, so local members get it here. */
		if (ret < 0 || !lbv_gid_is_multicast(gid))
			return ret;
	}
	if (!is_reachable(worker, gid)) {
		lbv_responder_drop(worker, segment->datagram.destination_qp);
		return 0;
	}
	return lbv_responder_deliver_datagram(worker, segment) ? 0 : -EFAULT;
}

unsigned int
lbv_direct_serve_datagrams(struct lbv_worker *worker, struct lbv_qp *qp)
{
	struct lbv_send_request request;
	struct lbv_segment segment;
	unsigned int work;

	for (work = 0; work < LBV_BURST; work++) {
		enum lbv_next next =
			lbv_requester_next(worker, qp, LBV_SLICE_BYTES, 0, &request, &segment);
		int ret;

		if (next == LBV_NEXT_NOTHING)
			break;
		if (next == LBV_NEXT_COMPLETED)
			continue;
		ret = send_datagram(worker, qp, &segment);
		if (ret == -EAGAIN)
			break;
		worker->byte_budget -= segment.length;
		if (ret == 0)
			lbv_completer_delivered(worker, qp, &request, &segment);
		else
			lbv_requester_fail_unreadable(worker, qp);
	}
	return work;
}
