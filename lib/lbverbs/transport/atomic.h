/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_ATOMIC_H
#define LBV_TRANSPORT_ATOMIC_H

/**
 * @file
 * The responder's atomics, and their saved results. It must be locked.
 */

#include "burst.h"

/** Carry out the burst's atomic or atomic write on @p word, which is resolved and aligned. */
enum lbv_syndrome lbv_atomic_execute(struct lbv_transport *transport, struct lbv_qp *qp,
				     const struct lbv_burst *burst, const struct lbv_span *word,
				     struct lbv_response *response);

/** Answer a duplicate of the atomic at @p psn; LBV_SILENCE if its result is no longer kept. */
enum lbv_syndrome lbv_atomic_repeat(const struct lbv_qp *qp, uint32_t psn,
				    struct lbv_response *response);

#endif /* LBV_TRANSPORT_ATOMIC_H */
