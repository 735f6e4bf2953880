/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The responder's rules for UD. */

#include <rte_ip.h>
#include <rte_udp.h>

#include <abi/gid.h>

#include "fault.h"
#include "receive.h"
#include "responder.h"
#include "testing.h"

/* BTH, DETH and ICRC. */
#define TRANSPORT_OVERHEAD 24
/* ConnectX reports the packet's IP version in the service level, and UCX relies on it. */
#define LEVEL_IPV6 1
#define LEVEL_IPV4 2

static uint16_t
udp_length(const struct lbv_burst *burst)
{
	uint32_t immediate = (burst->flags & LBV_SEGMENT_IMMEDIATE) != 0 ? sizeof(uint32_t) : 0;

	return sizeof(struct rte_udp_hdr) + TRANSPORT_OVERHEAD + immediate +
	       RTE_ALIGN_CEIL(burst->bytes, 4);
}

/* The packet's IP header. Returns the service level to report. */
static uint8_t
build_grh(const struct lbv_burst *burst, struct ibv_grh *grh)
{
	const struct lbv_datagram *datagram = &burst->datagram;
	const struct lbv_address *to = &datagram->destination;
	struct rte_ipv4_hdr ipv4;

	if (!lbv_gid_is_ipv4(&to->gid)) {
		*grh = (struct ibv_grh){
			.version_tclass_flow = htobe32(6U << 28 | to->traffic_class << 20 |
						       (to->flow_label & IB_GRH_FLOWLABEL_MASK)),
			.paylen = htobe16(udp_length(burst)),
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
		.total_length = htobe16(sizeof(ipv4) + udp_length(burst)),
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

static enum lbv_syndrome
check_datagram(struct lbv_transport *transport, struct lbv_qp *qp, const struct lbv_burst *burst)
{
	const struct lbv_datagram *datagram = &burst->datagram;
	const uint32_t qkey = burst->segments[0].remote_key;
	enum lbv_syndrome syndrome = lbv_responder_check_state(transport, qp, LBV_SERVICE_UD);

	if (syndrome != LBV_ACK)
		return syndrome;
	if (qkey != qp->attr.qkey) {
		__atomic_fetch_add(&transport->device->port.qkey_violations, 1, __ATOMIC_RELAXED);
		lbv_because(transport, "its qkey is %#x, but QP %u sent %#x", qp->attr.qkey,
			    datagram->source_qp, qkey);
		return lbv_responder_drop(transport, qp->num);
	}
	if (burst->bytes > 1U << qp->mtu_shift) {
		lbv_because(transport, "QP %u sent %u bytes, more than the MTU",
			    datagram->source_qp, burst->bytes);
		return lbv_responder_drop(transport, qp->num);
	}
	return unlikely(qp->is_tested) ? lbv_testing_admit_segment(transport, qp, burst) : LBV_ACK;
}

static bool
deliver_to(struct lbv_transport *transport, uint32_t qp_num, const struct lbv_burst *burst)
{
	struct lbv_qp *qp = lbv_transport_find_qp(transport, qp_num, true);
	uint32_t count = 1;

	if (qp == NULL) {
		lbv_because(transport, "there is no such QP");
		lbv_responder_drop(transport, qp_num);
		return true;
	}
	lbv_responder_lock(transport, qp);
	return check_datagram(transport, qp, burst) != LBV_ACK ||
	       lbv_receive_sends(transport, qp, burst, 0, &count) != LBV_REQUESTER_FAULT;
}

static bool
deliver_to_group(struct lbv_transport *transport, const struct lbv_burst *burst)
{
	uint32_t members[LBV_MAX_GROUP_MEMBERS];
	uint32_t count;

	if (burst->segments[0].remote_queue != LBV_MULTICAST_QPN) {
		lbv_because(transport, "a multicast datagram needs remote_qpn 0xffffff");
		lbv_responder_drop(transport, burst->segments[0].remote_queue);
		return true;
	}
	count = lbv_multicast_members(&transport->device->multicast,
				      &burst->datagram.destination.gid, members);
	for (uint32_t i = 0; i < count; i++)
		if (!deliver_to(transport, members[i], burst))
			return false;
	return true;
}

/* To its receiver, a datagram is a send that starts with the GRH. */
bool
lbv_datagram_deliver(struct lbv_transport *transport, struct lbv_burst *burst)
{
	struct lbv_segment *segment = burst->segments;
	struct ibv_grh grh;

	if (segment->remote_queue != LBV_GSI_QPN)
		LBV_COUNT_PORT(transport, served[LBV_OP_SEND].bytes, segment->length);
	burst->datagram.service_level = build_grh(burst, &grh);
	memmove(&burst->spans[1], burst->spans, burst->nb_spans * sizeof(*burst->spans));
	burst->spans[0] = lbv_span_at(&grh, sizeof(grh));
	segment->length += sizeof(grh);
	if (lbv_gid_is_multicast(&burst->datagram.destination.gid))
		return deliver_to_group(transport, burst);
	return deliver_to(transport, segment->remote_queue, burst);
}
