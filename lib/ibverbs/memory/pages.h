/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_MEMORY_PAGES_H
#define LBV_IBVERBS_MEMORY_PAGES_H

/**
 * @file
 * What --map-memory remembers of each page. The cost of a call follows the size of its extent,
 * not the number of registrations. Spans are page-aligned. The caller serialises all calls.
 */

#include "extent.h"

/** What the registration that is beginning, or has just ended, may do with a page. */
enum lbv_page_state {
	LBV_PAGE_MOVABLE,   /**< One registration touches it, so no other lets the device write. */
	LBV_PAGE_MOVED,	    /**< It has been put on the file. */
	LBV_PAGE_ABANDONED, /**< It has been put on the file, and no registration touches it. */
};

/** Count one more registration on each page. Gives 0 or -ENOMEM. */
int lbv_pages_hold(struct lbv_extent extent);

/** Count one fewer. This and the calls below take only pages that have been held. */
void lbv_pages_release(struct lbv_extent extent);

void lbv_pages_set_moved(struct lbv_extent extent, bool moved);

/** The first run of pages in @p extent that are in @p state; empty if there is none. */
struct lbv_extent lbv_pages_find(struct lbv_extent extent, enum lbv_page_state state);

/** The first extent from @p addr on that holds pages which have been held; or an empty one. */
struct lbv_extent lbv_pages_next_known(uintptr_t addr);

/** Forget every page. */
void lbv_pages_reset(void);

#endif /* LBV_IBVERBS_MEMORY_PAGES_H */
