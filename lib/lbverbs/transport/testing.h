/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_TESTING_H
#define LBV_TRANSPORT_TESTING_H

/**
 * @file
 * The further checks of a QP that is_tested: the rules of --fail, and the stale regions of
 * --strict. Such a QP takes one request at a time. What fails here goes on as a real fault does.
 */

#include "requester.h"

/**
 * For the locked requester, on each fetch of a request that has passed its own checks.
 * Returns LBV_FETCH_BURST if it is to be sent. @p sges are in its slot.
 */
enum lbv_fetch lbv_testing_admit_request(struct lbv_transport *transport, struct lbv_qp *qp,
					 unsigned int opcode, const struct ibv_sge *sges,
					 uint32_t num_sge, const struct lbv_burst *burst);

/** For the locked responder, on a burst's next segment. Returns LBV_ACK if it is to be taken. */
enum lbv_syndrome lbv_testing_admit_segment(struct lbv_transport *transport, struct lbv_qp *qp,
					    const struct lbv_burst *burst);

#endif /* LBV_TRANSPORT_TESTING_H */
