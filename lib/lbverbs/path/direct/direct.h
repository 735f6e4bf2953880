/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_DIRECT_DIRECT_H
#define LBV_PATH_DIRECT_DIRECT_H

/**
 * @file
 * The direct path: a requester's bursts go straight to a responder of the same engine, and its
 * responses straight to the completer. The requester must be locked.
 */

#include "transport/burst.h"

/** The most bytes in one burst. A longer message takes several. */
#define LBV_DIRECT_BURST_BYTES (256U * 1024)

/** Send a burst of the QP's requests, of which there must be one. Returns the work done. */
unsigned int lbv_direct_send(struct lbv_transport *transport, struct lbv_qp *qp);

/** Deliver a UD QP's burst, or drop it. Returns false if its payload cannot be read. */
bool lbv_direct_send_datagram(struct lbv_transport *transport, struct lbv_burst *burst);

#endif /* LBV_PATH_DIRECT_DIRECT_H */
