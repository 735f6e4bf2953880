/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "single.h"
#include "window.h"

/* A request with this bit in its qkey uses the QP's own. */
#define QKEY_OF_QP (UINT32_C(1) << 31)

/* Keep of a single segment what follows @p offset, and fits in @p room packets. */
static enum lbv_fetch
cut(struct lbv_transport *transport, struct lbv_qp *qp, uint32_t offset, uint32_t room,
    struct lbv_burst *burst)
{
	struct lbv_segment *segment = burst->segments;
	const uint32_t left = segment->length - offset;

	if (offset >= segment->length) {
		lbv_because(transport,
			    "its slot in the send queue was overwritten while it was being sent");
		return lbv_requester_fail(transport, qp, burst->position, IBV_WC_LOC_QP_OP_ERR);
	}
	segment->length = RTE_MIN((uint64_t)left, (uint64_t)room << qp->mtu_shift);
	segment->remote_addr += offset;
	lbv_spans_skip(burst->spans, burst->nb_spans, offset);
	burst->offset = offset;
	burst->rest = left - segment->length;
	burst->bytes = segment->length;
	burst->packets = lbv_packets_for(qp->mtu_shift, segment->length);
	if (burst->operation != LBV_OP_READ && burst->rest != 0)
		burst->flags &= LBV_SEGMENT_FIRST;
	if (burst->operation != LBV_OP_READ && offset != 0)
		burst->flags &= ~LBV_SEGMENT_FIRST;
	return LBV_FETCH_BURST;
}

/* A bind or a local invalidate waits until all before it have completed. */
static enum lbv_fetch
run_local(struct lbv_transport *transport, struct lbv_qp *qp, unsigned int opcode,
	  struct lbv_burst *burst)
{
	const uint32_t key = burst->segments[0].immediate;

	if (burst->position != qp->requester.fifo.head)
		return LBV_FETCH_NOTHING;
	if (opcode == IBV_WR_BIND_MW ? !lbv_window_bind(transport, qp, &burst->operands.bind, key)
				     : !lbv_window_invalidate(transport, qp, key, false))
		return lbv_requester_fail(transport, qp, burst->position, IBV_WC_MW_BIND_ERR);
	burst->packets = 0;
	lbv_burst_advance(burst, 1);
	lbv_requester_delivered(transport, qp, burst, 0);
	return LBV_FETCH_COMPLETED;
}

static enum lbv_fetch
address_datagram(struct lbv_transport *transport, struct lbv_qp *qp, struct lbv_burst *burst)
{
	const struct lbv_address *address = &burst->operands.address;
	const struct lbv_port *port = &transport->device->port;
	struct lbv_segment *segment = burst->segments;

	if (address->source_gid_index >= lbv_port_gid_count(port)) {
		lbv_because(transport,
			    "its address handle was overwritten or destroyed before the post");
		return lbv_requester_fail(transport, qp, burst->position, IBV_WC_LOC_QP_OP_ERR);
	}
	burst->datagram = (struct lbv_datagram){.source = port->gids[address->source_gid_index],
						.destination = *address,
						.source_qp = qp->num};
	segment->remote_queue &= LBV_QPN_MASK;
	if ((segment->remote_key & QKEY_OF_QP) != 0)
		segment->remote_key = qp->attr.qkey;
	return LBV_FETCH_BURST;
}

enum lbv_fetch
lbv_single_finish(struct lbv_transport *transport, struct lbv_qp *qp, unsigned int opcode,
		  uint32_t room, struct lbv_burst *burst)
{
	const uint32_t offset = qp->requester.offset;

	if (offset != 0 || burst->packets > room)
		return cut(transport, qp, offset, room, burst);
	if (lbv_opcode_is_local(opcode))
		return run_local(transport, qp, opcode, burst);
	return qp->service == LBV_SERVICE_UD ? address_datagram(transport, qp, burst)
					     : LBV_FETCH_BURST;
}
