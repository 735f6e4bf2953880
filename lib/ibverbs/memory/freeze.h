/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_MEMORY_FREEZE_H
#define LBV_IBVERBS_MEMORY_FREEZE_H

/**
 * @file
 * Holding other threads' stores back while pages are copied and replaced, with userfaultfd(2).
 * The calling thread would wait for itself, so it must neither write to the pages nor read an
 * untouched one, not even through a system call. Only /proc/self/mem never waits.
 */

#include "extent.h"

/** A new descriptor of userfaultfd(2), or a negative errno. */
int lbv_userfaultfd_open(void);

struct lbv_freeze {
	int fd; /**< Negative if nothing is held back; the calls below then do nothing. */
	struct lbv_extent pages;
};

/**
 * Keep the untouched ones among @p pages, which lie in one mapping, untouched: a thread that
 * comes to one waits. Returns false where the kernel does not allow that.
 */
bool lbv_freeze_begin(struct lbv_freeze *freeze, struct lbv_extent pages);

/** Make a thread wait that writes to @p part of the pages, too. */
void lbv_freeze_protect(const struct lbv_freeze *freeze, struct lbv_extent part);

/** Let the threads try again, on the pages that have @p replaced the old ones or else on those. */
void lbv_freeze_end(const struct lbv_freeze *freeze, bool replaced);

#endif /* LBV_IBVERBS_MEMORY_FREEZE_H */
