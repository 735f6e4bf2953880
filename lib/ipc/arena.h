/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IPC_ARENA_H
#define LBV_IPC_ARENA_H

/**
 * @file
 * A context's queue memory: one sparse, sealed memfd, mapped in segments that double in size.
 * A process maps a segment when it first needs it, so queues cost no mapping of their own.
 * Mappings are not inherited by fork. Under a limit on file size, the memfd ends before the arena.
 */

#include <stdint.h>

#define LBV_ARENA_SEGMENTS 14
#define LBV_ARENA_FIRST_SEGMENT (UINT64_C(4) << 20)

struct lbv_arena {
	int fd; /**< -1 if no other process needs the memory. */
	/** Whoever first needs one; compare-and-swap. */
	void *segments[LBV_ARENA_SEGMENTS];
};

/** The offset at which a segment starts. Segment LBV_ARENA_SEGMENTS starts at the arena's end. */
static inline uint64_t
lbv_arena_segment_start(unsigned int segment)
{
	return (LBV_ARENA_FIRST_SEGMENT << segment) - LBV_ARENA_FIRST_SEGMENT;
}

/** The segment that holds @p offset; LBV_ARENA_SEGMENTS or more past the end. */
unsigned int lbv_arena_segment_of(uint64_t offset);

/** A bit for each segment that is not mapped yet. Thread-safe. */
uint32_t lbv_arena_unmapped(const struct lbv_arena *arena);

/** The address of @p offset, or NULL if its segment cannot be mapped. Thread-safe. */
void *lbv_arena_at(struct lbv_arena *arena, uint64_t offset);

/** Unmap all segments and close the descriptor. */
void lbv_arena_close(struct lbv_arena *arena);

/**
 * Map part of a shared descriptor for reading and writing, hidden from fork; with -1, map new
 * memory that belongs to no file. NULL on failure.
 */
void *lbv_map_shared(int fd, uint64_t offset, uint64_t length);

#endif /* LBV_IPC_ARENA_H */
