/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_SINGLE_H
#define LBV_TRANSPORT_SINGLE_H

/**
 * @file
 * The requests that share no burst: one that goes in several segments, a datagram, a bind and a
 * local invalidate. The requester must be locked.
 */

#include "requester.h"

/**
 * Finish lbv_requester_fetch() for a burst of one whole request, which is admitted and resolved.
 * @param room The packets that the path can take.
 */
enum lbv_fetch lbv_single_finish(struct lbv_transport *transport, struct lbv_qp *qp,
				 unsigned int opcode, uint32_t room, struct lbv_burst *burst);

#endif /* LBV_TRANSPORT_SINGLE_H */
