/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "check.h"
#include "maps.h"
#include "raw.h"

/*
 * Faulting a range in, as a NIC's driver does, costs the same however many mappings the process
 * has. A larger range than this is judged by its mappings instead, so that it stays sparse.
 */
#define FAULT_IN_MAX ((size_t)4 << 20)

struct coverage {
	uintptr_t reached;
	bool write;
};

/* Gives -ENOTSUP before Linux 5.14. */
static int
fault_in(struct lbv_extent pages, bool write)
{
	int advice = write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;

	if (LBV_RAW(madvise, pages.start, lbv_extent_size(pages), advice) == 0)
		return 0;
	/* EINVAL stands both for a protected page and for unknown advice. */
	return LBV_RAW(madvise, pages.start, 0L, advice) == 0 ? -EFAULT : -ENOTSUP;
}

static int
cover(const struct lbv_mapping *mapping, struct lbv_extent part, void *arg)
{
	struct lbv_extent last_page = {part.end - getpagesize(), part.end};
	struct coverage *coverage = arg;

	if (part.start != coverage->reached ||
	    (mapping->prot & (coverage->write ? PROT_WRITE : PROT_READ)) == 0)
		return -EFAULT;
	/* A mapping may reach past the end of its file. */
	if (mapping->inode != 0 && fault_in(last_page, coverage->write) == -EFAULT)
		return -EFAULT;
	coverage->reached = part.end;
	return 0;
}

/* Gives -ENOTSUP without /proc. */
static int
check_mappings(struct lbv_extent pages, bool write)
{
	struct coverage coverage = {.reached = pages.start, .write = write};
	int ret = lbv_maps_walk(pages, cover, &coverage);

	return ret == 0 && coverage.reached != pages.end ? -EFAULT : ret;
}

int
lbv_check_pages(struct lbv_extent pages, bool write)
{
	bool small = lbv_extent_size(pages) <= FAULT_IN_MAX;
	int ret = small ? fault_in(pages, write) : check_mappings(pages, write);

	if (ret == -ENOTSUP)
		ret = small ? check_mappings(pages, write) : fault_in(pages, write);
	/* All that can still be learnt is whether the range has a hole. */
	if (ret == -ENOTSUP)
		ret = LBV_RAW(msync, pages.start, lbv_extent_size(pages), MS_ASYNC) == 0 ? 0
											 : -EFAULT;
	return ret;
}
