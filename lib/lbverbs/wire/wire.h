/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_WIRE_WIRE_H
#define LBV_WIRE_WIRE_H

/**
 * @file
 * What the rest of the device asks of the wire path.
 */

#include "transport/segment.h"

/** Whether packets to a unicast GID go through the port. */
static inline bool
lbv_takes_wire(const struct lbv_device *device, const union ibv_gid *gid)
{
	return device->wire != NULL &&
	       (device->wire_only || !lbv_port_is_local(&device->port, gid));
}

/** Release the port, if there is one. Control only; every QP is gone. */
void lbv_wire_destroy(struct lbv_device *device);

/** Set qp->wire up for qp->address and qp->attr, afresh or again. Control, with the QP parked. */
int lbv_wire_connect(struct lbv_qp *qp);

/** Clear qp->wire, if it is set. Control, with the QP parked or retired. */
void lbv_wire_disconnect(struct lbv_qp *qp);

/**
 * Start or go on finding the way to a peer that is not local. Control only; it never blocks.
 * Returns 0 once frames can be sent there, -EINPROGRESS until then, or -ENETUNREACH.
 */
int lbv_wire_resolve(struct lbv_device *device, const union ibv_gid *peer);

/** Start a turn: take frames from the port. Returns the work done. */
unsigned int lbv_wire_receive(struct lbv_worker *worker);

/**
 * Send what a connected QP has to send, requests and responses, in any state.
 * Its send side is locked. Returns the work done.
 */
unsigned int lbv_wire_serve(struct lbv_worker *worker, struct lbv_qp *qp);

/**
 * Send a UD QP's datagram, to a unicast or multicast address. Its send side is locked.
 * Returns 0 once it is on its way or lost, -EAGAIN if the QP must wait and will be activated,
 * or -EFAULT if the payload cannot be read.
 */
int lbv_wire_send_datagram(struct lbv_worker *worker, struct lbv_qp *qp,
			   const struct lbv_segment *segment);

/** End a turn: give the frames built in it to the port. Returns the work done. */
unsigned int lbv_wire_transmit(struct lbv_worker *worker);

/** How long an idle worker may sleep before it polls the port; UINT64_MAX for ever. */
uint64_t lbv_wire_longest_sleep_ns(struct lbv_worker *worker);

#endif /* LBV_WIRE_WIRE_H */
