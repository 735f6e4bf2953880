/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_RESPONDER_H
#define LBV_TRANSPORT_RESPONDER_H

/**
 * @file
 * The responder: checks a burst's segments, carries them out and says what to answer.
 * It must be locked.
 */

#include "burst.h"

/**
 * Take the next segments of a connected service's burst, and advance the burst over them: one at
 * least, and more only if all are carried out. So a failure ends a run before the faulty segment,
 * and the next call judges it.
 *
 * @param response The answer to all that were taken, which a UC QP does not send.
 * @return Its syndrome.
 */
enum lbv_syndrome lbv_responder_take(struct lbv_transport *transport, struct lbv_qp *qp,
				     struct lbv_burst *burst, struct lbv_response *response);

/** LBV_ACK if the QP's type and state let it take requests of @p service; else it drops one. */
enum lbv_syndrome lbv_responder_check_state(struct lbv_transport *transport, struct lbv_qp *qp,
					    enum lbv_service service);

/**
 * Check the key and range of a segment for @p rights, and resolve it. Returns LBV_ACK, and then the
 * caller copies and calls lbv_access_end(); or what else to answer.
 */
enum lbv_syndrome lbv_responder_resolve(struct lbv_transport *transport, struct lbv_qp *qp,
					const struct lbv_segment *segment, unsigned int rights,
					struct lbv_span *span);

/**
 * Hand a burst's one datagram to its QP, or to each member of its multicast group, locking their
 * responders in turn. This uses up the burst's spans. Returns false if they faulted.
 */
bool lbv_datagram_deliver(struct lbv_transport *transport, struct lbv_burst *burst);

/* The steps that are in atomic.c. */

/** Carry out the burst's atomic or atomic write on @p word, which is resolved and aligned. */
enum lbv_syndrome lbv_atomic_execute(struct lbv_transport *transport, struct lbv_qp *qp,
				     const struct lbv_burst *burst, const struct lbv_span *word,
				     struct lbv_response *response);

/** Answer a duplicate of the atomic at @p psn; LBV_SILENCE if its result is no longer kept. */
enum lbv_syndrome lbv_atomic_repeat(const struct lbv_qp *qp, uint32_t psn,
				    struct lbv_response *response);

#endif /* LBV_TRANSPORT_RESPONDER_H */
