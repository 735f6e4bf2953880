/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_MEMORY_TOUCHED_H
#define LBV_IBVERBS_MEMORY_TOUCHED_H

/**
 * @file
 * The runs of pages that may hold anything but zeros, so that a move can leave the others out.
 * Where the kernel does not tell, all pages count as touched. Thread-safe.
 */

#include "extent.h"

/** Look at one run. Returns 0 to go on, or a negative errno to end the walk with it. */
typedef int(lbv_run_visitor)(struct lbv_extent run, void *arg);

/** Visit the touched runs among private, anonymous @p pages, in rising order. */
int lbv_touched_walk_private(struct lbv_extent pages, lbv_run_visitor *visit, void *arg);

/** Likewise among the @p offsets of a memfd. */
int lbv_touched_walk_file(int fd, struct lbv_extent offsets, lbv_run_visitor *visit, void *arg);

/** Whether the page at @p addr is known to be touched, and to be the process's own. */
bool lbv_touched_is_private(uintptr_t addr);

#endif /* LBV_IBVERBS_MEMORY_TOUCHED_H */
