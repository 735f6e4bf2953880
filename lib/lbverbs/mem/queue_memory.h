/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_MEM_QUEUE_MEMORY_H
#define LBV_MEM_QUEUE_MEMORY_H

/**
 * @file
 * Hands out zeroed blocks of a context's arena. Sizes are rounded up to a power of two, which
 * costs nothing, since pages that are never touched stay holes. Control only.
 */

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>
#include <sys/resource.h>

#include <ipc/arena.h>

#define LBV_BLOCK_ORDERS 40

struct lbv_block {
	SLIST_ENTRY(lbv_block) link;
	void *memory;
	uint64_t offset;
	unsigned int order;
};

struct lbv_queue_memory {
	struct lbv_arena arena;
	uint64_t size; /**< Where the arena's file ends. */
	int error;     /**< EFBIG or ENOMEM if the host refused a block. Its reader clears it. */
	uint64_t segment_used[LBV_ARENA_SEGMENTS];
	SLIST_HEAD(, lbv_block) free_blocks[LBV_BLOCK_ORDERS];
};

/**
 * Raise the soft limit on file size to the hard one, until the result is given back. The soft limit
 * is meant for the user's files, not for those that stand in for a NIC. Thread-safe.
 */
struct rlimit lbv_file_limit_lift(void);
void lbv_file_limit_restore(const struct rlimit *limit);

/** A sealed memfd of that size, or a negative errno: -EFBIG if it is past the hard limit. */
int lbv_sealed_memfd(const char *name, uint64_t size);

/** Only memory that is @p for_client has a file. */
int lbv_queue_memory_init(struct lbv_queue_memory *memory, bool for_client);
/** Every block must have been freed. */
void lbv_queue_memory_fini(struct lbv_queue_memory *memory);

/** NULL if there is no room. */
struct lbv_block *lbv_block_alloc(struct lbv_queue_memory *memory, size_t size);
/** Gives the block's pages back to the system. @p block may be NULL. */
void lbv_block_free(struct lbv_queue_memory *memory, struct lbv_block *block);

#endif /* LBV_MEM_QUEUE_MEMORY_H */
