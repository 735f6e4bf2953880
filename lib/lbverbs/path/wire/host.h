/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_HOST_H
#define LBV_PATH_WIRE_HOST_H

/**
 * @file
 * What any IP host does on the external link: ARP, neighbour discovery and answering ping.
 * For the worker's own thread.
 */

#include "state.h"

/** Others' questions are answered only while the outbox holds fewer frames than this. */
#define LBV_HOST_BACKLOG 1024

/** Ask for a neighbour's MAC address, if a descriptor is free. */
void lbv_host_ask(struct lbv_wire_worker *worker, const union ibv_gid *gid);

/**
 * Take an untrusted frame, in one piece, that is not RoCEv2.
 * Returns false if it is of no use to the device, and then the caller still owns it.
 */
bool lbv_host_take(struct lbv_wire_worker *worker, struct rte_mbuf *frame);

#endif /* LBV_PATH_WIRE_HOST_H */
