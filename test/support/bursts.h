/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_SUPPORT_BURSTS_H
#define TEST_SUPPORT_BURSTS_H

/**
 * @file
 * How many requests shared a burst. The linker puts this between the paths and the transport, in
 * programs that depend on test_bursts.
 */

#include <stdint.h>

/** The most segments at once, since the calling thread last cleared this. */
extern __thread struct longest_bursts {
	uint32_t fetched; /**< By a requester. */
	uint32_t taken;	  /**< By a responder. */
} longest_bursts;

#endif /* TEST_SUPPORT_BURSTS_H */
