/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_MEMORY_MOVE_H
#define LBV_IBVERBS_MEMORY_MOVE_H

/**
 * @file
 * Which pages move onto the file, and when they move back. The caller serialises all calls.
 */

#include "file.h"

/** No page moves once the process has this many mappings, of the 65,530 that it may have. */
#define LBV_MAPPING_BUDGET 4096

/**
 * Move those of @p pages, which have just been held, that may move.
 *
 * @return
 *   The longest run of them that is on the file now.
 */
struct lbv_extent lbv_move_in(const struct lbv_page_file *file, struct lbv_extent pages);

/**
 * Move back those of @p pages that no registration holds. A page that cannot move, for want of
 * memory or of a descriptor, stays on the file with its contents.
 */
void lbv_move_back(const struct lbv_page_file *file, struct lbv_extent pages);

/** Replace every mapping of the file with a private copy. Gives 0 or a negative errno. */
int lbv_move_all_back(const struct lbv_page_file *file);

#endif /* LBV_IBVERBS_MEMORY_MOVE_H */
