/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * An end's buffer, and the ways in which the device reaches it. The device takes the end's context
 * for a client's only while it registers memory, so the context keeps its native provider.
 */

#include "end.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <object/mr.h>
#include <provider/staging.h>

const char *const memory_names[MEMORY_KINDS] = {
	[MEMORY_NATIVE] = "native",	  [MEMORY_STAGED] = "staged",
	[MEMORY_UNSTAGED] = "unstaged",	  [MEMORY_PROC_MEM] = "proc-mem",
	[MEMORY_MOVED] = "moved",	  [MEMORY_PARTLY_MOVED] = "partly-moved",
	[MEMORY_ON_DEMAND] = "on-demand",
};

/* What a client and the device would share. */
struct client_memory {
	struct lbv_space space;
	struct lbv_range moved;
	char guard;
};

static void
start_staging(struct lbv_context *context)
{
	context->staging_block = lbv_block_alloc(&context->queue_memory, LBV_STAGING_SIZE);
	assert_non_null(context->staging_block);
	context->layout.staging = context->staging_block->offset;
	lbv_staging_start(&context->provider, &context->layout);
}

/* Put the buffer, but for @p margin bytes at each end, on a memfd at offset = address. */
static void
move_pages(struct end *end, size_t margin)
{
	const size_t size = RTE_ALIGN_CEIL(end->size, PAGE);
	struct client_memory *client = end->client;
	uint8_t *start = &end->buffer[margin];

	if (size <= 2 * margin)
		return;
	client->moved = (struct lbv_range){(uintptr_t)start, size - 2 * margin};
	client->space.moved_fd = lbv_sealed_memfd("moved", (uintptr_t)end->buffer + size);
	assert_ptr_equal(mmap(start, client->moved.length, PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_FIXED, client->space.moved_fd,
			      (off_t)client->moved.addr),
			 start);
}

static void
become_client(struct end *end)
{
	struct client_memory *client = calloc(1, sizeof(*client));

	assert_non_null(client);
	client->space = (struct lbv_space){.is_client = true,
					   .pid = getpid(),
					   .guard = (uintptr_t)&client->guard,
					   .mem_fd = -1,
					   .moved_fd = -1,
					   .socket_fd = -1};
	end->client = client;
	end->buffer = map_pages(RTE_ALIGN_CEIL(end->size, PAGE) / PAGE);
	if (end->memory == MEMORY_STAGED)
		start_staging(end->context);
	if (end->memory == MEMORY_PROC_MEM) {
		client->space.mem_fd = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
		client->space.use_mem_fd = true;
		assert_true(client->space.mem_fd >= 0);
	}
	if (end->memory >= MEMORY_MOVED)
		move_pages(end, end->memory == MEMORY_MOVED ? 0 : PAGE);
}

void
end_create_buffer(struct end *end, size_t size)
{
	end->size = size;
	if (end->memory == MEMORY_NATIVE)
		end->buffer = aligned_alloc(PAGE, RTE_ALIGN_CEIL(size, PAGE));
	else if (end->memory == MEMORY_ON_DEMAND)
		end->buffer = map_pages(RTE_ALIGN_CEIL(size, PAGE) / PAGE);
	else
		become_client(end);
	end->original = malloc(size);
	assert_non_null(end->buffer);
	assert_non_null(end->original);
	rig_fill(end->buffer, size, end->rig->ends_opened);
	memcpy(end->original, end->buffer, size);
	end->mr = end_register(end, end->pd, 0, size, END_ACCESS);
	end->key = lbv_mr_verbs(end->mr)->lkey;
}

void
end_free_buffer(struct end *end)
{
	free(end->original);
	if (end->memory == MEMORY_NATIVE) {
		free(end->buffer);
		return;
	}
	unmap_pages(end->buffer, RTE_ALIGN_CEIL(end->size, PAGE) / PAGE);
	if (end->client != NULL)
		lbv_space_close(&end->client->space);
	free(end->client);
}

/* The moved bytes of a region, from its first whole page on. */
static struct lbv_range
moved_part(const struct client_memory *client, const struct lbv_mr_attr *attr)
{
	const uint64_t addr = (uintptr_t)attr->addr;
	const uint64_t start = RTE_MAX(RTE_ALIGN_CEIL(addr, PAGE), client->moved.addr);
	const uint64_t stop =
		RTE_MIN(addr + attr->length, client->moved.addr + client->moved.length);

	return (struct lbv_range){start, start < stop ? stop - start : 0};
}

struct lbv_mr *
end_register_iova(struct end *end, struct lbv_pd *pd, const struct lbv_mr_attr *attr)
{
	struct lbv_context *context = end->context;
	const struct lbv_space own = context->space;
	struct lbv_range moved;
	struct lbv_mr *mr;
	int ret;

	if (end->client == NULL) {
		struct lbv_mr_attr native = *attr;

		native.access |= end->memory == MEMORY_ON_DEMAND ? IBV_ACCESS_ON_DEMAND : 0;
		assert_ok(lbv_mr_register_iova(pd, &native, &mr));
		return mr;
	}
	moved = moved_part(end->client, attr);
	context->space = end->client->space;
	ret = lbv_mr_register_moved(pd, attr, &moved, &mr);
	context->space = own;
	assert_ok(ret);
	assert_int_equal(mr->region->memory.mapped.length, moved.length);
	mr->region->memory.space = &end->client->space;
	if (mr->region->mkey.iova == (uintptr_t)attr->addr)
		lbv_staging_add_region(&context->provider, mr->verbs.lkey, attr->addr,
				       attr->length);
	return mr;
}

struct lbv_mr *
end_register(struct end *end, struct lbv_pd *pd, size_t offset, size_t length, unsigned int access)
{
	uint8_t *start = &end->buffer[offset];

	return end_register_iova(end, pd,
				 &(struct lbv_mr_attr){start, length, (uintptr_t)start, access});
}
