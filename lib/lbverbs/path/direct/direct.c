/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <abi/gid.h>

#include "direct.h"
#include "transport/completer.h"
#include "transport/fault.h"
#include "transport/requester.h"
#include "transport/responder.h"

/*
 * A responder's look-ups, counters and errors are its own device's. Where a function takes
 * @p crosses, that may be another than the requester's; it is a constant, so that traffic within a
 * device pays nothing for the change.
 */

/* Go back to the requester's device. What a responder has gathered counts on its own. */
static void
return_to(struct lbv_transport *transport, struct lbv_device *device)
{
	if (transport->device == device)
		return;
	lbv_responder_unlock(transport);
	lbv_transport_use(transport, device);
}

/* The device that takes packets for a GID; or NULL, with the reason. */
static struct lbv_device *
reach(struct lbv_transport *transport, const union ibv_gid *gid)
{
	struct lbv_device *own = transport->device;
	struct lbv_device *device =
		lbv_gid_is_multicast(gid) ? own : lbv_device_of(own->engine, gid);

	if (unlikely(!lbv_port_is_up(&own->port)))
		lbv_because(transport, "the port is down");
	else if (unlikely(device == NULL))
		lbv_because(transport,
			    "%s is not this device's address, and it has no --port to reach others",
			    lbv_gid_text(gid).text);
	else if (unlikely(!lbv_port_is_up(&device->port)))
		lbv_because(transport, "the port of %s is down", device->name);
	else
		return device;
	return NULL;
}

/* The peer, with its responder locked; or NULL, with the reason. */
static __rte_always_inline struct lbv_qp *
lock_peer(struct lbv_transport *transport, const struct lbv_qp *qp, const bool crosses)
{
	struct lbv_qp *peer;

	if (crosses) {
		struct lbv_device *device = reach(transport, &qp->address.gid);

		if (device == NULL)
			return NULL;
		lbv_transport_use(transport, device);
	}
	peer = lbv_transport_find_qp(transport, qp->attr.dest_qp_num, true);
	if (likely(peer != NULL))
		lbv_responder_lock(transport, peer);
	else
		lbv_because(transport, "there is no such QP");
	if (crosses)
		lbv_transport_use(transport, qp->object.device);
	return peer;
}

/* A response that the completer ignores leaves no trace, so say here what is wrong. */
static __rte_cold void
explain_silence(struct lbv_transport *transport, const struct lbv_qp *qp, const struct lbv_qp *peer)
{
	if (peer->peer_device != qp->object.device)
		lbv_because(transport, "its dgid is %s, so its answers go there",
			    lbv_gid_text(&peer->address.gid).text);
	else if (peer->answers_to != qp->engine_num)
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
	requester->silence_log = &transport->device->error_log;
	if (peer != NULL && transport->drop_topic == 0)
		explain_silence(transport, qp, peer);
	else if (peer != NULL)
		requester->silence_log = &peer->object.device->error_log;
	requester->silence_topic = transport->drop_topic;
	lbv_completer_await(transport, qp);
}

/* Hand a burst to the peer, which may be NULL, for as long as it takes the segments. */
static __rte_always_inline void
carry(struct lbv_transport *transport, struct lbv_qp *qp, struct lbv_qp *peer,
      struct lbv_burst *burst, const bool crosses)
{
	struct lbv_response response;

	do {
		const uint32_t bytes = burst->bytes;

		transport->drop_topic = 0;
		if (likely(peer != NULL)) {
			if (crosses)
				lbv_transport_use(transport, peer->object.device);
			lbv_responder_take(transport, peer, burst, &response);
			if (crosses)
				lbv_transport_use(transport, qp->object.device);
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

static bool
deliver_on(struct lbv_transport *transport, struct lbv_device *device, struct lbv_burst *burst)
{
	struct lbv_device *own = transport->device;
	bool is_read;

	if (device != own)
		lbv_responder_unlock(transport);
	lbv_transport_use(transport, device);
	is_read = lbv_datagram_deliver(transport, burst);
	return_to(transport, own);
	return is_read;
}

/* A delivery uses a burst up, so each other device that has members gets a copy. */
static __rte_noinline bool
deliver_to_other_groups(struct lbv_transport *transport, const struct lbv_burst *burst)
{
	const struct lbv_engine *engine = transport->device->engine;
	uint32_t members[LBV_MAX_GROUP_MEMBERS];

	for (unsigned int i = 0; i < engine->nb_devices; i++) {
		struct lbv_device *device = engine->devices[i];
		struct lbv_burst copy;

		if (device == transport->device || !lbv_port_is_up(&device->port) ||
		    lbv_multicast_members(&device->multicast, &burst->datagram.destination.gid,
					  members) == 0)
			continue;
		copy = *burst;
		if (!deliver_on(transport, device, &copy))
			return false;
	}
	return true;
}

bool
lbv_direct_send_datagram(struct lbv_transport *transport, struct lbv_burst *burst)
{
	const union ibv_gid *gid = &burst->datagram.destination.gid;
	struct lbv_device *device = reach(transport, gid);

	if (unlikely(device == NULL)) {
		lbv_responder_drop(transport, burst->segments[0].remote_queue);
		return true;
	}
	if (unlikely(lbv_gid_is_multicast(gid)) && !deliver_to_other_groups(transport, burst))
		return false;
	return deliver_on(transport, device, burst);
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

static __rte_always_inline unsigned int
send_bursts(struct lbv_transport *transport, struct lbv_qp *qp, const bool crosses)
{
	const struct lbv_requester *requester = &qp->requester;
	struct lbv_fetch_limits limits = {.packets = LBV_DIRECT_BURST_BYTES >> qp->mtu_shift};
	/* A UD QP has no peer_device, since each of its datagrams may go elsewhere. */
	const bool connected = !crosses || qp->service != LBV_SERVICE_UD;
	struct lbv_qp *peer = NULL;
	struct lbv_burst burst;
	unsigned int work = 0;

	/* Nothing follows a segment that is unanswered, until its timeout. */
	while (likely(requester->psn == requester->acked_psn)) {
		enum lbv_fetch fetched;
		bool answers;

		if (peer == NULL && connected)
			peer = lock_peer(transport, qp, crosses);
		answers = peer != NULL && peer->answers_to == qp->engine_num;
		limits.segments = likely(answers) ? LBV_BURST - work : 1;
		fetched = lbv_requester_fetch(transport, qp, limits, &burst);
		if (fetched == LBV_FETCH_NOTHING)
			break;
		if (likely(fetched == LBV_FETCH_BURST)) {
			transport->byte_budget -= burst.bytes;
			burst.takes_data = answers;
			if (likely(connected))
				carry(transport, qp, peer, &burst, crosses);
			else
				carry_datagram(transport, qp, &burst);
		}
		work += RTE_MAX(burst.done, 1U);
		if (work >= LBV_BURST || transport->byte_budget <= 0 || !lbv_requester_has_work(qp))
			break;
	}
	if (crosses && peer != NULL) {
		lbv_transport_use(transport, peer->object.device);
		return_to(transport, qp->object.device);
	}
	return work;
}

static __rte_noinline unsigned int
send_across(struct lbv_transport *transport, struct lbv_qp *qp)
{
	return send_bursts(transport, qp, true);
}

unsigned int
lbv_direct_send(struct lbv_transport *transport, struct lbv_qp *qp)
{
	if (likely(qp->peer_device == transport->device &&
		   lbv_port_is_up(&transport->device->port)))
		return send_bursts(transport, qp, false);
	return send_across(transport, qp);
}
