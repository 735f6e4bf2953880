/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PROVIDER_YIELD_H
#define LBV_PROVIDER_YIELD_H

/**
 * @file
 * A thread that only polls empty CQs gives up its CPU, which the worker or the peer that it waits
 * for may need. All state is the calling thread's own.
 */

#include <abi/shared.h>

/**
 * The thread has found a CQ empty. It yields once it has gone round all its CQs several times.
 * Where yields prove dear, it naps on @p nappers, the word of the CQ's context, instead.
 */
void lbv_yield_if_waiting(const void *cq, struct lbv_wake_word *nappers);

/** The thread has found a completion, or is about to sleep until one comes. */
void lbv_yield_reset(void);

#endif /* LBV_PROVIDER_YIELD_H */
