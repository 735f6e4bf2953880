/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_NAMES_H
#define LBV_PATH_WIRE_NAMES_H

/**
 * @file
 * Between the transport's names for services, operations and flags, and RoCEv2's. No state.
 */

#include <roce/headers.h>
#include <roce/opcode.h>

#include "transport/burst.h"

static inline enum lbv_roce_transport
lbv_roce_transport_of(enum lbv_service service)
{
	static const uint8_t transports[] = {[LBV_SERVICE_RC] = LBV_ROCE_RC,
					     [LBV_SERVICE_XRC] = LBV_ROCE_XRC,
					     [LBV_SERVICE_UC] = LBV_ROCE_UC,
					     [LBV_SERVICE_UD] = LBV_ROCE_UD};

	return transports[service];
}

/** Not for congestion notifications. */
static inline enum lbv_service
lbv_service_of(enum lbv_roce_transport transport)
{
	static const uint8_t services[] = {[LBV_ROCE_RC] = LBV_SERVICE_RC,
					   [LBV_ROCE_XRC] = LBV_SERVICE_XRC,
					   [LBV_ROCE_UC] = LBV_SERVICE_UC,
					   [LBV_ROCE_UD] = LBV_SERVICE_UD};

	return services[transport];
}

#define LBV_SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours " is " #theirs)

/* Operations and these flags pass from one to the other as they are. */
LBV_SAME(LBV_OP_SEND, LBV_ROCE_OP_SEND);
LBV_SAME(LBV_OP_WRITE, LBV_ROCE_OP_WRITE);
LBV_SAME(LBV_OP_READ, LBV_ROCE_OP_READ);
LBV_SAME(LBV_OP_COMPARE_SWAP, LBV_ROCE_OP_COMPARE_SWAP);
LBV_SAME(LBV_OP_FETCH_ADD, LBV_ROCE_OP_FETCH_ADD);
LBV_SAME(LBV_OP_ATOMIC_WRITE, LBV_ROCE_OP_ATOMIC_WRITE);
LBV_SAME(LBV_SEGMENT_FIRST, LBV_ROCE_FIRST);
LBV_SAME(LBV_SEGMENT_LAST, LBV_ROCE_LAST);
LBV_SAME(LBV_SEGMENT_IMMEDIATE, LBV_ROCE_HAS_IMMDT);
LBV_SAME(LBV_SEGMENT_INVALIDATE, LBV_ROCE_HAS_IETH);

/* NAK codes and the syndromes that they stand for are in the same order. */
LBV_SAME(LBV_NAK_INVALID - LBV_NAK_SEQUENCE, LBV_ROCE_NAK_INVALID_REQUEST);
LBV_SAME(LBV_NAK_ACCESS - LBV_NAK_SEQUENCE, LBV_ROCE_NAK_REMOTE_ACCESS);
LBV_SAME(LBV_NAK_OPERATION - LBV_NAK_SEQUENCE, LBV_ROCE_NAK_REMOTE_OPERATION);

#endif /* LBV_PATH_WIRE_NAMES_H */
