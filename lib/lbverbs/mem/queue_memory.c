/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_bitops.h>
#include <rte_common.h>

#include "queue_memory.h"

/* Held while the limit is lifted: the process may have several devices. */
static pthread_mutex_t file_limit_lock = PTHREAD_MUTEX_INITIALIZER;

struct rlimit
lbv_file_limit_lift(void)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

	pthread_mutex_lock(&file_limit_lock);
	getrlimit(RLIMIT_FSIZE, &limit);
	if (limit.rlim_cur != limit.rlim_max)
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
	return limit;
}

void
lbv_file_limit_restore(const struct rlimit *limit)
{
	if (limit->rlim_cur != limit->rlim_max)
		setrlimit(RLIMIT_FSIZE, limit);
	pthread_mutex_unlock(&file_limit_lock);
}

/* To try a size past the limit would raise SIGXFSZ. */
static int
set_size(int fd, uint64_t size)
{
	struct rlimit limit = lbv_file_limit_lift();
	int ret = -EFBIG;

	if (size <= limit.rlim_max)
		ret = ftruncate(fd, (off_t)size) == 0 ? 0 : -errno;
	lbv_file_limit_restore(&limit);
	return ret;
}

int
lbv_sealed_memfd(const char *name, uint64_t size)
{
	int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	int ret;

	if (fd < 0)
		return -errno;
	ret = set_size(fd, size);
	if (ret == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
		return fd;
	ret = ret ?: -errno;
	close(fd);
	return ret;
}

int
lbv_queue_memory_init(struct lbv_queue_memory *memory, bool for_client)
{
	struct rlimit limit;

	*memory = (struct lbv_queue_memory){
		.arena.fd = -1,
		.size = lbv_arena_segment_start(LBV_ARENA_SEGMENTS),
	};
	if (!for_client)
		return 0;
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_max < memory->size)
		memory->size = limit.rlim_max;
	memory->arena.fd = lbv_sealed_memfd("lbverbs-queues", memory->size);
	return memory->arena.fd < 0 ? memory->arena.fd : 0;
}

void
lbv_queue_memory_fini(struct lbv_queue_memory *memory)
{
	for (unsigned int order = 0; order < LBV_BLOCK_ORDERS; order++) {
		struct lbv_block *block;

		while ((block = SLIST_FIRST(&memory->free_blocks[order])) != NULL) {
			SLIST_REMOVE_HEAD(&memory->free_blocks[order], link);
			free(block);
		}
	}
	lbv_arena_close(&memory->arena);
}

static struct lbv_block *
carve(struct lbv_queue_memory *memory, unsigned int order)
{
	unsigned int segment = 0;
	struct lbv_block *block;
	uint64_t offset;

	while (RTE_BIT64(order) >
	       (LBV_ARENA_FIRST_SEGMENT << segment) - memory->segment_used[segment])
		if (++segment == LBV_ARENA_SEGMENTS)
			return NULL;
	offset = lbv_arena_segment_start(segment) + memory->segment_used[segment];
	if (offset + RTE_BIT64(order) > memory->size) {
		memory->error = EFBIG;
		return NULL;
	}
	block = malloc(sizeof(*block));
	if (block == NULL)
		return NULL;
	block->order = order;
	block->offset = offset;
	block->memory = lbv_arena_at(&memory->arena, block->offset);
	if (block->memory == NULL) {
		memory->error = ENOMEM;
		free(block);
		return NULL;
	}
	memory->segment_used[segment] += RTE_BIT64(order);
	return block;
}

struct lbv_block *
lbv_block_alloc(struct lbv_queue_memory *memory, size_t size)
{
	unsigned int order = rte_log2_u64(RTE_MAX(size, (size_t)getpagesize()));
	struct lbv_block *block;

	if (order >= LBV_BLOCK_ORDERS)
		return NULL;
	block = SLIST_FIRST(&memory->free_blocks[order]);
	if (block == NULL)
		return carve(memory, order);
	SLIST_REMOVE_HEAD(&memory->free_blocks[order], link);
	return block;
}

void
lbv_block_free(struct lbv_queue_memory *memory, struct lbv_block *block)
{
	if (block == NULL)
		return;
	if (madvise(block->memory, RTE_BIT64(block->order), MADV_REMOVE) < 0)
		memset(block->memory, 0, RTE_BIT64(block->order));
	SLIST_INSERT_HEAD(&memory->free_blocks[block->order], block, link);
}
