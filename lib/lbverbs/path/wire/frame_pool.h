/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_FRAME_POOL_H
#define LBV_PATH_WIRE_FRAME_POOL_H

/**
 * @file
 * Pools of mbufs, each under a name of its own, and how long they must last. Thread-safe.
 */

#include <rte_mempool.h>

/** A number for the name of a pool or a port, which all devices in the process share. */
unsigned int lbv_next_serial(void);

/** Returns NULL for want of memory. @p cache_size is that of each lcore, or 0. */
struct rte_mempool *lbv_frame_pool_create_cached(uint32_t count, uint16_t frame_size,
						 unsigned int cache_size);

static inline struct rte_mempool *
lbv_frame_pool_create(uint32_t count, uint16_t frame_size)
{
	return lbv_frame_pool_create_cached(count, frame_size, 0);
}

/** Likewise, but the mbufs are consecutive, each lies within a page, and they have no IOVA. */
struct rte_mempool *lbv_frame_pool_create_paged(uint32_t count);

/**
 * Free a pool that a stopped port has used, once the port is closed or lbv_frame_pools_release()
 * is called. Many drivers keep mbufs until their queues are released. NULL is ignored.
 */
void lbv_frame_pool_free_after(struct rte_mempool *pool, uint16_t port);

/** Free the pools that wait for a port, whose queues are gone or were all set up anew. */
void lbv_frame_pools_release(uint16_t port);

#endif /* LBV_PATH_WIRE_FRAME_POOL_H */
