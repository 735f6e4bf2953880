/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_WINDOW_H
#define LBV_TRANSPORT_WINDOW_H

/**
 * @file
 * Binding and invalidating windows, which workers do. A failure leaves its reason in
 * transport->reason. Success means that no copy is under way through the window's old key.
 */

#include "transport.h"

/** @param key The tag of the window's new key is taken from it. */
bool lbv_window_bind(struct lbv_transport *transport, const struct lbv_qp *qp,
		     const struct lbv_bind_operands *bind, uint32_t key);

/** @param by_peer Whether a send with invalidate asks, which must come through the bound QP. */
bool lbv_window_invalidate(struct lbv_transport *transport, const struct lbv_qp *qp, uint32_t key,
			   bool by_peer);

#endif /* LBV_TRANSPORT_WINDOW_H */
