/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_WIRE_H
#define LBV_PATH_WIRE_WIRE_H

/**
 * @file
 * What the rest of the engine asks of the wire path. A worker's turn covers all devices in one
 * call, which takes what the worker has of the first.
 */

#include "transport/burst.h"
#include "wait_list.h"

/** Whether lbv_wire_send() is for this QP, of a device that has a wire. */
static inline bool
lbv_wire_carries(const struct lbv_qp *qp)
{
	return qp->wire != NULL || qp->service == LBV_SERVICE_UD;
}

/** lbv_wire_attach(), but each lbv_wire_worker still needs its transport and ready list. */
int lbv_wire_create(struct lbv_device *device, const struct lbv_wire_config *config);

/** Release the wire of a device's engine, if it has one. Control only; every QP is gone. */
void lbv_wire_destroy(struct lbv_device *any);

/**
 * Start or go on finding the way to a peer that is not local. Control only; it never blocks.
 * Returns 0 once frames can be sent there, -EINPROGRESS until then, or -ENETUNREACH.
 */
int lbv_wire_resolve(struct lbv_device *device, const union ibv_gid *peer);

/**
 * Whether the device reaches other hosts, and they cannot reach it at this address of the host.
 * Binding an id to it then gives the id no device, as on Linux, so that libfabric does not hand
 * the address to its peers. Thread-safe.
 */
bool lbv_wire_hides(const struct lbv_device *device, const union ibv_gid *ip);

/** Start a turn: take frames from the port. Returns the work done. */
unsigned int lbv_wire_receive(struct lbv_wire_worker *first);

/**
 * Send what a QP has to send, requests and responses, in any state. It must be connected by the
 * wire, or be a UD QP. Its requester is locked. Returns the work done.
 */
unsigned int lbv_wire_send(struct lbv_wire_worker *worker, struct lbv_qp *qp);

/**
 * In place of lbv_completer_check_deadline(), for a QP that is connected by the wire and has a
 * deadline. Its requester is locked. Returns the work done.
 */
unsigned int lbv_wire_check_deadline(struct lbv_wire_worker *worker, struct lbv_qp *qp);

/** When such a QP next needs that call; 0 if the wire will make the QP ready itself. */
uint64_t lbv_wire_deadline(const struct lbv_qp *qp);

/** End a turn: give the frames built in it to the port. Returns the work done. */
unsigned int lbv_wire_transmit(struct lbv_wire_worker *first);

/** How long an idle worker may sleep before it polls the port; UINT64_MAX for ever. */
uint64_t lbv_wire_longest_sleep_ns(struct lbv_wire_worker *first);

#endif /* LBV_PATH_WIRE_WIRE_H */
