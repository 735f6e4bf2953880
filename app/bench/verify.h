/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_VERIFY_H
#define APP_BENCH_VERIFY_H

/**
 * @file
 * What each message must hold, as a function of its QP and its number on that QP.
 *
 * Every byte of a payload differs from the byte that its slot held before, so a byte that the
 * device fails to copy is noticed too; in a pooled receive, all but one in 256 do. The responder's
 * memory is passed as NULL when it is on another host. Checks that fail say where, and give
 * -EBADMSG.
 */

#include "endpoint.h"

/** Give a new responder's memory its first contents. */
void verify_prime(const struct endpoint *responder);

/** Set up the memory, and the operands in @p wr, of a message that is about to be posted. */
void verify_prepare(const struct endpoint *requester, const struct endpoint *responder,
		    unsigned int qp, uint64_t number, struct ibv_send_wr *wr);

/** Check a message that has completed at the requester. */
int verify_completed(const struct endpoint *requester, const struct endpoint *responder,
		     unsigned int qp, uint64_t number);

/** Check a message that has brought @p length bytes to @p data or, if that is NULL, to its slot. */
int verify_received(const struct endpoint *responder, unsigned int qp, uint64_t number,
		    const char *data, uint32_t length);

/** Check what the atomics among @p count completed requests left in the responder's memory. */
int verify_atomic_targets(const struct endpoint *responder, unsigned int qp, uint64_t count);

#endif /* APP_BENCH_VERIFY_H */
