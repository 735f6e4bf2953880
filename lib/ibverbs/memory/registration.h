/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_MEMORY_REGISTRATION_H
#define LBV_IBVERBS_MEMORY_REGISTRATION_H

/**
 * @file
 * What registering memory does inside the program: the range check, the search for memory that is
 * already shared, and under --map-memory the move of private pages onto a file that the device can
 * map. See doc/memory.md.
 *
 * Every function is thread-safe, is no cancellation point, and calls neither malloc() nor libc's
 * mmap() family, which UCX and libfabric hook. Fork handlers are installed at load time, so a
 * caller may hold a lock of its own that it also takes in a fork handler.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <infiniband/verbs.h>

#include <abi/mapping.h>

/** The flags that need writable memory. A window that is bound to the region may allow writes. */
#define LBV_WRITING_ACCESS                                                             \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC | \
	 IBV_ACCESS_MW_BIND)

/** One registered range. The caller keeps it, or a copy, from begin to end and only reads it. */
struct lbv_registration {
	uintptr_t addr;
	size_t length;
	/** The longest run of whole pages of the range that lies on the file; length 0 if none. */
	uintptr_t mapped_addr;
	size_t mapped_length;
	/** Which file counts this range; 0 if none does. A forked child has a new file. */
	unsigned int generation;
	bool on_demand;
};

/**
 * The process's file of registered pages: a sparse memfd, sealed against shrinking, in which a
 * page's offset is its virtual address. The first call creates it, also in a forked child.
 *
 * @return
 *   A descriptor that stays this module's, or a negative errno: -ENOENT if LBVERBS_MAP_MEMORY is
 *   not 1. Any other failure has been reported on standard error. Without the file, registration
 *   works and moves nothing.
 */
int lbv_registration_file(void);

/**
 * Prepare a range, before the device hears of it.
 *
 * @param access
 *   The region's enum ibv_access_flags.
 * @return
 *   0, -EINVAL if the range wraps, -EFAULT if the program itself could not do what @p access
 *   allows, or -ENOMEM. An empty range always succeeds, and so does any with
 *   IBV_ACCESS_ON_DEMAND, which the device is left to judge.
 */
int lbv_registration_begin(struct lbv_registration *reg, void *addr, size_t length,
			   unsigned int access);

/**
 * Have the device map a part that is shared, and return whether it has.
 *
 * @param fd
 *   The part's file, for the length of the call. Negative for a segment, and for a file that is
 *   not to be found (-ENOENT) or is not on a local file system (-ENOTSUP).
 */
typedef bool(lbv_shared_taker)(const struct lbv_shared_part *part, int fd, void *arg);

/**
 * Offer the shared parts of a range in which no page has moved, in rising order, until a run of
 * parts that were taken ends. No lock is held meanwhile. Returns the bytes of that run.
 */
size_t lbv_registration_offer_shared(const struct lbv_registration *reg, lbv_shared_taker *take,
				     void *arg);

/**
 * Undo lbv_registration_begin(), once the device has refused the range, has let go of it, or is
 * dead. A forked child may end a registration that it inherited.
 */
void lbv_registration_end(const struct lbv_registration *reg);

#endif /* LBV_IBVERBS_MEMORY_REGISTRATION_H */
