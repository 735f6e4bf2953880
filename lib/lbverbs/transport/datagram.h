/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_DATAGRAM_H
#define LBV_TRANSPORT_DATAGRAM_H

/**
 * @file
 * The responder's rules for UD.
 */

#include "burst.h"

/**
 * Hand a burst's one datagram to its QP, or to each member of its multicast group, locking their
 * responders in turn. This uses up the burst's spans. Returns false if they faulted.
 */
bool lbv_datagram_deliver(struct lbv_transport *transport, struct lbv_burst *burst);

#endif /* LBV_TRANSPORT_DATAGRAM_H */
