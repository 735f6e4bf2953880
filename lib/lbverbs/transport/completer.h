/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_COMPLETER_H
#define LBV_TRANSPORT_COMPLETER_H

/**
 * @file
 * The completer: turns responses and timeouts into completions and retries, and follows up on a
 * QP that has failed or is draining. The requester must be locked.
 */

#include "burst.h"

/** Take a response to a reliable QP. One that is stale or out of place changes nothing. */
void lbv_completer_take(struct lbv_transport *transport, struct lbv_qp *qp,
			const struct lbv_response *response);

/** Start the acknowledgement timer, unless a timer runs or nothing awaits an answer. */
void lbv_completer_await(struct lbv_transport *transport, struct lbv_qp *qp);

/** Start it afresh. No RNR delay may be running. */
void lbv_completer_restart_timer(struct lbv_transport *transport, struct lbv_qp *qp);

/** Send again all that is not acknowledged. This spends no retry, and leaves the timer running. @p
 * cause is for the trace. */
void lbv_completer_go_back(struct lbv_transport *transport, struct lbv_qp *qp, const char *cause);

/** Act on the requester's deadline, which is set, if it has come. Returns the work done. */
unsigned int lbv_completer_check_deadline(struct lbv_transport *transport, struct lbv_qp *qp);

/** For a QP that is not in RTS, or has a corrupt ring: flush, and raise events. Likewise. */
unsigned int lbv_completer_check_state(struct lbv_transport *transport, struct lbv_qp *qp);

#endif /* LBV_TRANSPORT_COMPLETER_H */
