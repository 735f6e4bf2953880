/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_COUNTS_H
#define APP_BENCH_COUNTS_H

/**
 * @file
 * What became of one stream's requests in one run. The requester starts it, and the responder,
 * which may be on another host, corrects it.
 */

#include <stdint.h>

struct run_counts {
	uint64_t messages;   /**< Completed and, as far as is known, arrived. */
	uint64_t bytes;	     /**< Of those, if the load is numbered. */
	uint64_t lost;	     /**< Completed, and did not arrive. */
	uint64_t unfinished; /**< Still on their way when the run was cut off. */
	uint64_t unsent;     /**< Due at a fixed rate, and never posted. */
	uint64_t due;	     /**< The receives that should have completed, in all runs so far. */
};

#endif /* APP_BENCH_COUNTS_H */
