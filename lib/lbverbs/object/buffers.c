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
	struct lbv_mr *mr;
	void *memory;
};

static void
free_buffers(struct lbv_buffers *buffers)
{
	rte_mempool_free(buffers->mempool);
	rte_free(buffers->memory);
	free(buffers);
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
	buffers = calloc(1, sizeof(*buffers));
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
		ret = lbv_mr_register(pd, buffers->memory, length, access, &buffers->mr);
	if (ret < 0) {
		free_buffers(buffers);
		return ret;
	}
	*result = buffers;
	return 0;
}

int
lbv_buffers_free(struct lbv_buffers *buffers)
{
	int ret = lbv_mr_deregister(buffers->mr);

	if (ret == 0)
		free_buffers(buffers);
	return ret;
}

struct rte_mempool *
lbv_buffers_mempool(const struct lbv_buffers *buffers)
{
	return buffers->mempool;
}

struct lbv_mr *
lbv_buffers_mr(const struct lbv_buffers *buffers)
{
	return buffers->mr;
}
