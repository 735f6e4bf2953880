/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* A registered mempool. */

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_malloc.h>
#include <rte_mempool.h>

#include "context.h"

struct lbv_buffers {
	struct rte_mempool *mempool;
	void *memory; /* Of a mempool that was created here; otherwise NULL. */
	unsigned int nb_mrs;
	struct lbv_mr *mrs[];
};

static struct lbv_buffers *
new_buffers(unsigned int most_mrs)
{
	return calloc(1, sizeof(struct lbv_buffers) + most_mrs * sizeof(struct lbv_mr *));
}

static int
add_region(struct lbv_buffers *buffers, struct lbv_pd *pd, void *addr, size_t length,
	   unsigned int access)
{
	int ret = lbv_mr_register(pd, addr, length, access, &buffers->mrs[buffers->nb_mrs]);

	buffers->nb_mrs += ret == 0;
	return ret;
}

/* One piece of memory, so that one region covers it; a mempool's own pieces can lie apart. */
static size_t
fill_pool(struct lbv_buffers *buffers, int socket_id)
{
	struct rte_mempool *mempool = buffers->mempool;
	size_t length = (size_t)mempool->size *
			(mempool->header_size + mempool->elt_size + mempool->trailer_size);

	length += RTE_CACHE_LINE_SIZE;
	buffers->memory = rte_zmalloc_socket("lbv_buffers", length, getpagesize(), socket_id);
	if (buffers->memory == NULL ||
	    rte_mempool_populate_iova(mempool, buffers->memory, RTE_BAD_IOVA, length, NULL, NULL) !=
		    (int)mempool->size)
		return 0;
	return length;
}

int
lbv_buffers_create(struct lbv_pd *pd, unsigned int count, size_t size, unsigned int access,
		   int socket_id, struct lbv_buffers **result)
{
	static unsigned int serial;
	char name[RTE_MEMPOOL_NAMESIZE];
	struct lbv_buffers *buffers;
	size_t length = 0;
	int ret;

	if (count == 0 || size == 0 || size > INT32_MAX)
		return lbv_fail(
			EINVAL,
			"%u buffers of %zu bytes: there must be at least one, of 1 byte to 2 GiB",
			count, size);
	buffers = new_buffers(1);
	if (buffers == NULL)
		return lbv_fail(ENOMEM, "out of memory");
	snprintf(name, sizeof(name), "lbv_buffers%u",
		 __atomic_fetch_add(&serial, 1, __ATOMIC_RELAXED));
	buffers->mempool =
		rte_mempool_create_empty(name, count, size, 0, 0, socket_id,
					 RTE_MEMPOOL_F_NO_IOVA_CONTIG | RTE_MEMPOOL_F_NO_SPREAD);
	if (buffers->mempool != NULL &&
	    rte_mempool_set_ops_byname(buffers->mempool, "ring_mp_mc", NULL) == 0)
		length = fill_pool(buffers, socket_id);
	if (length == 0)
		ret = lbv_fail(ENOMEM,
			       "the EAL has no room for %u buffers of %zu bytes; give more "
			       "hugepages, or a larger -m",
			       count, size);
	else
		ret = add_region(buffers, pd, buffers->memory, length, access);
	if (ret < 0) {
		rte_mempool_free(buffers->mempool);
		rte_free(buffers->memory);
		free(buffers);
		return ret;
	}
	*result = buffers;
	return 0;
}

int
lbv_buffers_register(struct lbv_pd *pd, struct rte_mempool *mempool, unsigned int access,
		     struct lbv_buffers **result)
{
	const struct rte_mempool_memhdr *chunk;
	struct lbv_buffers *buffers;
	size_t length = 0;
	int ret = 0;

	if (mempool->nb_mem_chunks == 0)
		return lbv_fail(EINVAL, "mempool %s has no memory yet; populate it first",
				mempool->name);
	buffers = new_buffers(mempool->nb_mem_chunks);
	if (buffers == NULL)
		return lbv_fail(ENOMEM, "out of memory");
	buffers->mempool = mempool;
	/* A mempool has a chunk for each run of IOVAs, so adjacent chunks are usual. */
	for (chunk = STAILQ_FIRST(&mempool->mem_list); chunk != NULL && ret == 0;
	     chunk = STAILQ_NEXT(chunk, next)) {
		const struct rte_mempool_memhdr *following = STAILQ_NEXT(chunk, next);
		void *end = RTE_PTR_ADD(chunk->addr, chunk->len);

		length += chunk->len;
		if (following != NULL && following->addr == end)
			continue;
		ret = add_region(buffers, pd, RTE_PTR_SUB(end, length), length, access);
		length = 0;
	}
	if (ret < 0)
		lbv_buffers_free(buffers);
	else
		*result = buffers;
	return ret;
}

int
lbv_buffers_free(struct lbv_buffers *buffers)
{
	for (; buffers->nb_mrs != 0; buffers->nb_mrs--) {
		int ret = lbv_mr_deregister(buffers->mrs[buffers->nb_mrs - 1]);

		if (ret < 0)
			return ret;
	}
	if (buffers->memory != NULL)
		rte_mempool_free(buffers->mempool);
	rte_free(buffers->memory);
	free(buffers);
	return 0;
}

struct rte_mempool *
lbv_buffers_mempool(const struct lbv_buffers *buffers)
{
	return buffers->mempool;
}

struct lbv_mr *
lbv_buffers_mr(const struct lbv_buffers *buffers)
{
	return buffers->nb_mrs == 1 ? buffers->mrs[0] : NULL;
}

struct lbv_mr *
lbv_buffers_mr_at(const struct lbv_buffers *buffers, const void *address)
{
	for (unsigned int i = 0; i < buffers->nb_mrs; i++) {
		const struct ibv_mr *region = lbv_mr_verbs(buffers->mrs[i]);

		if (RTE_PTR_DIFF(address, region->addr) < region->length)
			return buffers->mrs[i];
	}
	return NULL;
}
