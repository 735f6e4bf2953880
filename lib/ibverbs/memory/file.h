/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_MEMORY_FILE_H
#define LBV_IBVERBS_MEMORY_FILE_H

/**
 * @file
 * The memfd that registered pages move onto, each at the offset that equals its address.
 * Spans are page-aligned, and errors are negative errno. The caller serialises all calls.
 */

#include "maps.h"

struct lbv_page_file {
	int fd;
	/** A second descriptor, which a forked child gives up if it needs a free one. */
	int spare_fd;
	dev_t device;
	ino_t inode;
};

/** Gives -EFBIG under a limit on the size of files. */
int lbv_page_file_create(struct lbv_page_file *file);

/** Whether the program has left the descriptor alone; some close all that they do not know. */
bool lbv_page_file_is_open(const struct lbv_page_file *file);

void lbv_page_file_close_spare(struct lbv_page_file *file);
void lbv_page_file_close(struct lbv_page_file *file);

bool lbv_page_file_backs(const struct lbv_page_file *file, const struct lbv_mapping *mapping);

/**
 * Replace private, writable @p pages with the file's, keeping their contents. In this call and the
 * next, untouched pages stay so, and other threads' stores are kept where freeze.h can hold them.
 */
int lbv_page_file_share(const struct lbv_page_file *file, struct lbv_extent pages);

/** Replace @p part of a mapping of the file with private pages, keeping contents and protection. */
int lbv_page_file_unshare(const struct lbv_page_file *file, const struct lbv_mapping *mapping,
			  struct lbv_extent part);

/** Give the file's memory for @p pages back to the kernel. */
void lbv_page_file_discard(const struct lbv_page_file *file, struct lbv_extent pages);

#endif /* LBV_IBVERBS_MEMORY_FILE_H */
