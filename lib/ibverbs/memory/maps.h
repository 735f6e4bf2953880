/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_MEMORY_MAPS_H
#define LBV_IBVERBS_MEMORY_MAPS_H

/**
 * @file
 * The process's mappings, as the kernel lists them. Linux 6.11 and later look a mapping up by its
 * address; on older kernels a walk reads the list from its beginning. Thread-safe.
 */

#include <sys/types.h>

#include "extent.h"

#define LBV_ALL_ADDRESSES ((struct lbv_extent){0, UINTPTR_MAX})

struct lbv_mapping {
	struct lbv_extent extent;
	int prot; /**< PROT_READ, PROT_WRITE and PROT_EXEC. */
	bool shared;
	/** Directly above a small inaccessible mapping, as a thread's stack is. */
	bool guarded;
	dev_t device;
	ino_t inode;	 /**< 0 for anonymous memory. */
	uint64_t offset; /**< In the file, of extent.start. */
};

/**
 * Look at @p part, which is what @p mapping has of the extent that is being walked. The visitor may
 * replace that part. It returns 0 to go on, or a negative errno to end the walk.
 */
typedef int(lbv_mapping_visitor)(const struct lbv_mapping *mapping, struct lbv_extent part,
				 void *arg);

/**
 * Visit the mappings in @p extent in rising order.
 *
 * @return
 *   0, the visitor's error, or -ENOTSUP if the list cannot be read: there is no /proc, or no free
 *   descriptor.
 */
int lbv_maps_walk(struct lbv_extent extent, lbv_mapping_visitor *visit, void *arg);

/** The link that leads to a mapping's file, in /proc. Only the privileged can follow it. */
struct lbv_mapping_link {
	char path[sizeof("/proc/self/map_files/-") + 4 * sizeof(uintptr_t)];
} lbv_mapping_link(const struct lbv_mapping *mapping);

/** Whether it is of a System V segment, whose id is then its inode. */
bool lbv_mapping_is_system_v(const struct lbv_mapping *mapping);

#endif /* LBV_IBVERBS_MEMORY_MAPS_H */
