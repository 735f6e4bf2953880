/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_bitops.h>
#include <rte_common.h>

#include "arena.h"

void *
lbv_map_shared(int fd, uint64_t offset, uint64_t length)
{
	int flags = MAP_SHARED | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0);
	void *memory =
		mmap(NULL, length, PROT_READ | PROT_WRITE, flags, fd, fd < 0 ? 0 : (off_t)offset);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, length, MADV_DONTFORK);
	/* A core dump would fill every hole. */
	madvise(memory, length, MADV_DONTDUMP);
	return memory;
}

static void *
map_segment(struct lbv_arena *arena, unsigned int segment)
{
	uint64_t size = LBV_ARENA_FIRST_SEGMENT << segment;
	void *theirs = __atomic_load_n(&arena->segments[segment], __ATOMIC_ACQUIRE);
	void *ours;

	if (theirs != NULL)
		return theirs;
	ours = lbv_map_shared(arena->fd, lbv_arena_segment_start(segment), size);
	if (ours == NULL || __atomic_compare_exchange_n(&arena->segments[segment], &theirs, ours,
							false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		return ours;
	munmap(ours, size);
	return theirs;
}

unsigned int
lbv_arena_segment_of(uint64_t offset)
{
	return rte_fls_u64(offset / LBV_ARENA_FIRST_SEGMENT + 1) - 1;
}

uint32_t
lbv_arena_unmapped(const struct lbv_arena *arena)
{
	uint32_t unmapped = 0;

	for (unsigned int segment = 0; segment < LBV_ARENA_SEGMENTS; segment++)
		if (__atomic_load_n(&arena->segments[segment], __ATOMIC_ACQUIRE) == NULL)
			unmapped |= RTE_BIT32(segment);
	return unmapped;
}

void *
lbv_arena_at(struct lbv_arena *arena, uint64_t offset)
{
	unsigned int segment = lbv_arena_segment_of(offset);
	char *base = segment < LBV_ARENA_SEGMENTS ? map_segment(arena, segment) : NULL;

	return base == NULL ? NULL : base + (offset - lbv_arena_segment_start(segment));
}

void
lbv_arena_close(struct lbv_arena *arena)
{
	for (unsigned int segment = 0; segment < LBV_ARENA_SEGMENTS; segment++) {
		if (arena->segments[segment] != NULL)
			munmap(arena->segments[segment], LBV_ARENA_FIRST_SEGMENT << segment);
		arena->segments[segment] = NULL;
	}
	if (arena->fd >= 0)
		close(arena->fd);
	arena->fd = -1;
}
