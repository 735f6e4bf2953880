/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <abi/gid.h>

#include "direct.h"
#include "transport/completer.h"
#include "transport/fault.h"
#include "transport/requester.h"
#include "transport/responder.h"

static bool
is_reachable(struct lbv_transport *transport, const union ibv_gid *gid)
{
	const struct lbv_port *port = &transport->device->port;

	if (unlikely(!lbv_port_is_up(port)))
		lbv_because(transport, "the port is down");
	else if (unlikely(!lbv_port_is_local(port, gid)) && !lbv_gid_is_multicast(gid))
		lbv_because(transport,
			    "%s is not this device's address, and it has no --port to reach others",
			    lbv_gid_text(gid).text);
	else
		return true;
	return false;
}

/* The peer, with its responder locked; or NULL, with the reason. */
static inline struct lbv_qp *
lock_peer(struct lbv_transport *transport, const struct lbv_qp *qp)
{
	struct lbv_qp *peer;

	if (unlikely(qp->answers_to == UINT32_MAX || !lbv_port_is_up(&transport->device->port)) &&
	    !is_reachable(transport, &qp->address.gid))
		return NULL;
	peer = lbv_transport_find_qp(transport, qp->attr.dest_qp_num, true);
	if (likely(peer != NULL))
		lbv_responder_lock(transport, peer);
	else
		lbv_because(transport, "there is no such QP");
	return peer;
}

/* A response that the completer ignores leaves no trace, so say here what is wrong. */
static __rte_cold void
explain_silence(struct lbv_transport *transport, const struct lbv_qp *qp, const struct lbv_qp *peer)
{
	if (peer->answers_to == UINT32_MAX)
		lbv_because(transport, "its dgid is %s, so its answers go there",
			    lbv_gid_text(&peer->address.gid).text);
	else if (peer->answers_to != qp->num)
		lbv_because(transport, "it is connected to QP %u, so its answers go there",
			    peer->attr.dest_qp_num);
	else
		lbv_because(transport,
			    "it expects PSN %#x, but QP %u sent %#x; its rq_psn must be the peer's "
			    "sq_psn",
			    peer->responder.psn, qp->num, qp->requester.acked_psn);
	lbv_responder_drop(transport, peer->num);
}

/* All that can follow a reliable segment, other than its plain success. */
static __rte_noinline void
carry_response(struct lbv_transport *transport, struct lbv_qp *qp, const struct lbv_qp *peer,
	       const struct lbv_burst *burst, struct lbv_response *response)
{
	struct lbv_requester *requester = &qp->requester;

	lbv_requester_sent(qp, burst);
	if (response->syndrome != LBV_SILENCE && burst->takes_data) {
		response->reason = transport->reason;
		lbv_completer_take(transport, qp, response);
	}
	if (likely(requester->psn == requester->acked_psn) || lbv_qp_state(qp) == IBV_QPS_ERR)
		return;
	if (peer != NULL && transport->drop_topic == 0)
		explain_silence(transport, qp, peer);
	requester->silence_topic = transport->drop_topic;
	lbv_completer_await(transport, qp);
}

/* Hand a burst to the peer, which may be NULL, for as long as it takes the segments. */
static inline void
carry(struct lbv_transport *transport, struct lbv_qp *qp, struct lbv_qp *peer,
      struct lbv_burst *burst)
{
	struct lbv_response response;

	burst->takes_data = peer != NULL && peer->answers_to == qp->num;
	do {
		const uint32_t bytes = burst->bytes;

		transport->drop_topic = 0;
		if (likely(peer != NULL)) {
			lbv_responder_take(transport, peer, burst, &response);
		} else {
			response.syndrome = lbv_responder_drop(transport, qp->attr.dest_qp_num);
			lbv_burst_advance(burst, 1);
		}
		if (unlikely(response.syndrome == LBV_REQUESTER_FAULT)) {
			lbv_requester_fail_memory(transport, qp, qp->requester.next,
						  burst->operation);
			return;
		}
		if (lbv_service_is_reliable(qp->service) &&
		    unlikely(!burst->takes_data ||
			     (response.syndrome == LBV_ACK ? peer->responder.psn != burst->psn
							   : response.syndrome != LBV_READ_DATA))) {
			carry_response(transport, qp, peer, burst, &response);
			return;
		}
		lbv_requester_delivered(transport, qp, burst, bytes - burst->bytes);
	} while (lbv_burst_left(burst) != 0 && likely(lbv_qp_state(qp) != IBV_QPS_ERR));
}

bool
lbv_direct_send_datagram(struct lbv_transport *transport, struct lbv_burst *burst)
{
	if (is_reachable(transport, &burst->datagram.destination.gid))
		return lbv_datagram_deliver(transport, burst);
	lbv_responder_drop(transport, burst->segments[0].remote_queue);
	return true;
}

static __rte_noinline void
carry_datagram(struct lbv_transport *transport, struct lbv_qp *qp, struct lbv_burst *burst)
{
	const uint32_t bytes = burst->bytes;

	if (!lbv_direct_send_datagram(transport, burst)) {
		lbv_requester_fail_memory(transport, qp, burst->position, burst->operation);
		return;
	}
	lbv_burst_advance(burst, 1);
	lbv_requester_delivered(transport, qp, burst, bytes);
}

unsigned int
lbv_direct_send(struct lbv_transport *transport, struct lbv_qp *qp)
{
	const struct lbv_requester *requester = &qp->requester;
	struct lbv_fetch_limits limits = {.packets = LBV_DIRECT_BURST_BYTES >> qp->mtu_shift};
	struct lbv_qp *peer = NULL;
	struct lbv_burst burst;
	unsigned int work = 0;

	/* Nothing follows a segment that is unanswered, until its timeout. */
	while (likely(requester->psn == requester->acked_psn)) {
		enum lbv_fetch fetched;

		if (peer == NULL && qp->service != LBV_SERVICE_UD)
			peer = lock_peer(transport, qp);
		limits.segments =
			likely(peer != NULL && peer->answers_to == qp->num) ? LBV_BURST - work : 1;
		fetched = lbv_requester_fetch(transport, qp, limits, &burst);
		if (fetched == LBV_FETCH_NOTHING)
			break;
		if (likely(fetched == LBV_FETCH_BURST)) {
			transport->byte_budget -= burst.bytes;
			if (likely(qp->service != LBV_SERVICE_UD))
				carry(transport, qp, peer, &burst);
			else
				carry_datagram(transport, qp, &burst);
		}
		work += RTE_MAX(burst.done, 1U);
		if (work >= LBV_BURST || transport->byte_budget <= 0 || !lbv_requester_has_work(qp))
			break;
	}
	return work;
}
