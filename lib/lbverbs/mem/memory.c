/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <ipc/arena.h>

#include "memory.h"

/* A quarter of the kernel's default limit on a process's mappings. */
#define MAPPING_BUDGET 16384

/* A file that is short, or could shrink, would let a client fault the device. */
static bool
is_safe_to_map(int fd, struct lbv_range range, const struct lbv_range *moved)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat file;

	return lbv_range_covers(range.addr, range.length, moved->addr, moved->length) &&
	       seals >= 0 && (seals & F_SEAL_SHRINK) != 0 && fstat(fd, &file) == 0 &&
	       moved->addr + moved->length <= (uint64_t)file.st_size;
}

void
lbv_memory_init(struct lbv_memory *memory, uint32_t *nb_mappings, struct lbv_space *space,
		struct lbv_range range, const struct lbv_range *moved)
{
	*memory = (struct lbv_memory){.space = space};
	if (!space->is_client) {
		memory->mapped = range;
		memory->mapped_base = (char *)(uintptr_t)range.addr;
		return;
	}
	if (moved == NULL || moved->length == 0 || *nb_mappings == MAPPING_BUDGET ||
	    !is_safe_to_map(space->moved_fd, range, moved))
		return;
	memory->mapped_base = lbv_map_shared(space->moved_fd, moved->addr, moved->length);
	if (memory->mapped_base == NULL)
		return;
	memory->mapped = *moved;
	++*nb_mappings;
}

void
lbv_memory_fini(struct lbv_memory *memory, uint32_t *nb_mappings)
{
	if (!memory->space->is_client || memory->mapped_base == NULL)
		return;
	munmap(memory->mapped_base, memory->mapped.length);
	--*nb_mappings;
}
