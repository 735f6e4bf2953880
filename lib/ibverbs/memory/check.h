/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_MEMORY_CHECK_H
#define LBV_IBVERBS_MEMORY_CHECK_H

/**
 * @file
 * The range check of a registration. Thread-safe.
 */

#include "extent.h"

/** Give 0 if the program could read, or write, all of @p pages, and -EFAULT if not. */
int lbv_check_pages(struct lbv_extent pages, bool write);

#endif /* LBV_IBVERBS_MEMORY_CHECK_H */
