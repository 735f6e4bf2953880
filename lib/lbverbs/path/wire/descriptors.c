/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>

#include "descriptors.h"
#include "link.h"

int
lbv_descriptors_init(struct lbv_descriptors *descriptors, uint32_t count, uint16_t frame_size)
{
	descriptors->pool = lbv_frame_pool_create(count, frame_size);
	descriptors->cache = rte_mempool_cache_create(
		RTE_MIN(count, (uint32_t)RTE_MEMPOOL_CACHE_MAX_SIZE), SOCKET_ID_ANY);
	return descriptors->pool != NULL && descriptors->cache != NULL ? 0 : -ENOMEM;
}

void
lbv_descriptors_fini(struct lbv_descriptors *descriptors)
{
	rte_mempool_cache_free(descriptors->cache);
	rte_mempool_free(descriptors->pool);
}

uint32_t
lbv_descriptors_return(struct lbv_descriptors *descriptors, struct rte_mbuf **frames,
		       uint32_t count)
{
	struct rte_mempool *pool = descriptors->pool;
	uint32_t leading, unused = 0;

	for (leading = 0;
	     leading < count && frames[leading] != NULL && frames[leading]->pool == pool; leading++)
		if (likely(rte_pktmbuf_prefree_seg(frames[leading]) != NULL))
			frames[unused++] = frames[leading];
	if (unused != 0)
		rte_mempool_generic_put(pool, (void **)frames, unused, descriptors->cache);
	return leading;
}
