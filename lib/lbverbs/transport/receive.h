/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_RECEIVE_H
#define LBV_TRANSPORT_RECEIVE_H

/**
 * @file
 * Receive requests: taking, filling, completing and flushing them. The responder must be locked.
 */

#include "burst.h"

/** Make the QP hold a receive request for @p segment, if it does not yet. LBV_ACK if it does. */
enum lbv_syndrome lbv_receive_hold(struct lbv_transport *transport, struct lbv_qp *qp,
				   const struct lbv_segment *segment,
				   struct lbv_receiver *receiver);

/**
 * Deliver a burst's next sends, or its datagram, and complete the receives that they finish.
 *
 * @param offset The bytes of the message before the first.
 * @param count The most to deliver. After LBV_ACK, how many were, which is 1 or more.
 */
enum lbv_syndrome lbv_receive_sends(struct lbv_transport *transport, struct lbv_qp *qp,
				    const struct lbv_burst *burst, uint32_t offset,
				    uint32_t *count);

/** Complete the request that the QP holds for the burst's next segment, a write with immediate. */
void lbv_receive_deliver_write(struct lbv_transport *transport, struct lbv_qp *qp,
			       const struct lbv_receiver *receiver, const struct lbv_burst *burst,
			       uint32_t offset);

/** Complete it with an error. */
void lbv_receive_fail(struct lbv_transport *transport, struct lbv_qp *qp,
		      const struct lbv_receiver *receiver, enum ibv_wc_status status) __rte_cold;

/** Flush the receives of a QP in ERR. Returns how many there were. */
unsigned int lbv_receive_flush(struct lbv_transport *transport, struct lbv_qp *qp) __rte_cold;

#endif /* LBV_TRANSPORT_RECEIVE_H */
