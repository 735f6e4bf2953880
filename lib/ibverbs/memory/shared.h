/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_MEMORY_SHARED_H
#define LBV_IBVERBS_MEMORY_SHARED_H

/**
 * @file
 * Finding the file or System V segment behind memory that is already shared. Thread-safe.
 *
 * A file is only ever opened with O_PATH. To close any other descriptor of it would drop the
 * program's fcntl() locks.
 */

#include "file.h"
#include "registration.h"

/** lbv_registration_offer_shared() of @p range. The mappings of @p own, if any, are left out. */
size_t lbv_shared_offer(struct lbv_extent range, const struct lbv_page_file *own,
			lbv_shared_taker *take, void *arg);

#endif /* LBV_IBVERBS_MEMORY_SHARED_H */
