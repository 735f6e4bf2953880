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

#endif /* LBV_TRANSPORT_RESPONDER_H */
