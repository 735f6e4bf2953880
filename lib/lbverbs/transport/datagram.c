/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The responder's rules for UD. */

#include <rte_ip.h>
#include <rte_udp.h>

#include <queue/gid.h>

#include "responder.h"

/* BTH, DETH and ICRC. */
#define TRANSPORT_OVERHEAD 24
/* ConnectX reports the packet's IP version in the service level, and UCX relies on it. */
#define LEVEL_IPV6 1
#define LEVEL_IPV4 2

static uint16_t
udp_length(const struct lbv_segment *segment)
{
	uint32_t immediate =
		(segment->flags & LBV_SEGMENT_IMMEDIATE) != 0 ? sizeof(segment->immediate) : 0;

	return sizeof(struct rte_udp_hdr) + TRANSPORT_OVERHEAD + immediate +
	       RTE_ALIGN_CEIL(segment->length, 4);
}

/* The packet's IP header. Returns the service level to report. */
static uint8_t
build_grh(const struct lbv_segment *segment, struct ibv_grh *grh)
{
	const struct lbv_datagram *datagram = &segment->datagram;
	const struct lbv_address *to = &datagram->destination;
	struct rte_ipv4_hdr ipv4;

	if (!lbv_gid_is_ipv4(&to->gid)) {
		*grh = (struct ibv_grh){
			.version_tclass_flow = htobe32(6U << 28 | to->traffic_class << 20 |
						       (to->flow_label & IB_GRH_FLOWLABEL_MASK)),
			.paylen = htobe16(udp_length(segment)),
			.next_hdr = IPPROTO_UDP,
			.hop_limit = to->hop_limit,
			.sgid = datagram->source,
			.dgid = to->gid,
		};
		return LEVEL_IPV6;
	}
	ipv4 = (struct rte_ipv4_hdr){
		.version_ihl = RTE_IPV4_VHL_DEF,
		.type_of_service = to->traffic_class,
		.total_length = htobe16(sizeof(ipv4) + udp_length(segment)),
		.fragment_offset = htobe16(RTE_IPV4_HDR_DF_FLAG),
		.time_to_live = to->hop_limit,
		.next_proto_id = IPPROTO_UDP,
	};
	memcpy(&ipv4.src_addr, &datagram->source.raw[12], sizeof(ipv4.src_addr));
	memcpy(&ipv4.dst_addr, &to->gid.raw[12], sizeof(ipv4.dst_addr));
	ipv4.hdr_checksum = rte_ipv4_cksum(&ipv4);
	memset(grh, 0, LBV_GRH_IPV4_OFFSET);
	memcpy(RTE_PTR_ADD(grh, LBV_GRH_IPV4_OFFSET), &ipv4, sizeof(ipv4));
	return LEVEL_IPV4;
}

static enum lbv_verdict
check_datagram(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_segment *segment)
{
	const struct lbv_datagram *datagram = &segment->datagram;
	enum lbv_verdict verdict = lbv_responder_check_state(worker, qp, LBV_SERVICE_UD);

	if (verdict != LBV_ACK)
		return verdict;
	if (datagram->qkey != qp->attr.qkey) {
		__atomic_fetch_add(&worker->device->port.qkey_violations, 1, __ATOMIC_RELAXED);
		lbv_because(worker, "its qkey is %#x, but QP %u sent %#x", qp->attr.qkey,
			    datagram->source_qp, datagram->qkey);
		return lbv_responder_drop(worker, qp->num);
	}
	if (segment->length > 1U << qp->mtu_shift) {
		lbv_because(worker, "QP %u sent %u bytes, more than the MTU", datagram->source_qp,
			    segment->length);
		return lbv_responder_drop(worker, qp->num);
	}
	return LBV_ACK;
}

static enum lbv_verdict
take_datagram(struct lbv_worker *worker, struct lbv_qp *qp, const struct lbv_segment *segment)
{
	enum lbv_verdict verdict = check_datagram(worker, qp, segment);
	struct lbv_receiver receiver = {0};
	struct lbv_spans header;
	struct ibv_grh grh;
	struct lbv_cqe *cqe;
	uint8_t level = build_grh(segment, &grh);

	lbv_spans_set_direct(&header, &grh, LBV_GRH_SIZE);
	if (verdict == LBV_ACK)
		verdict = lbv_responder_hold_receive(worker, qp, segment, &receiver);
	/* The payload goes first, so that a short buffer stays untouched. */
	if (verdict == LBV_ACK)
		verdict = lbv_responder_scatter(worker, qp, &receiver, LBV_GRH_SIZE,
						&segment->payload, segment->length);
	if (verdict == LBV_ACK)
		verdict = lbv_responder_scatter(worker, qp, &receiver, 0, &header, LBV_GRH_SIZE);
	if (verdict != LBV_ACK)
		return verdict;
	cqe = lbv_receive_deliver(worker, qp, &receiver, segment, LBV_GRH_SIZE + segment->length);
	cqe->source_qp = segment->datagram.source_qp;
	cqe->flags |= IBV_WC_GRH;
	cqe->service_level = level;
	return LBV_ACK;
}

static bool
deliver_to(struct lbv_worker *worker, uint32_t qp_num, const struct lbv_segment *segment)
{
	struct lbv_qp *qp = worker->received.qp;

	if (qp == NULL || qp->num != qp_num)
		qp = lbv_qp_find(worker->device, qp_num);
	if (qp == NULL) {
		lbv_because(worker, "there is no such QP");
		lbv_responder_drop(worker, qp_num);
		return true;
	}
	lbv_responder_enter(worker, qp);
	return take_datagram(worker, qp, segment) != LBV_UNREADABLE;
}

bool
lbv_responder_deliver_datagram(struct lbv_worker *worker, const struct lbv_segment *segment)
{
	const struct lbv_datagram *datagram = &segment->datagram;
	uint32_t members[LBV_MAX_GROUP_MEMBERS];
	uint32_t count;

	if (!lbv_gid_is_multicast(&datagram->destination.gid))
		return deliver_to(worker, datagram->destination_qp, segment);
	if (datagram->destination_qp != LBV_MULTICAST_QPN) {
		lbv_because(worker, "a multicast datagram needs remote_qpn 0xffffff");
		lbv_responder_drop(worker, datagram->destination_qp);
		return true;
	}
	count = lbv_multicast_members(&worker->device->multicast, &datagram->destination.gid,
				      members);
	for (uint32_t i = 0; i < count; i++)
		if (!deliver_to(worker, members[i], segment))
			return false;
	return true;
}
