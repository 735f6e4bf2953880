/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_DESCRIPTORS_H
#define LBV_PATH_WIRE_DESCRIPTORS_H

/**
 * @file
 * Transmit descriptors. Each set belongs to one worker.
 *
 * A descriptor is an mbuf from the worker's pool. It is free again when the port, or on a loopback
 * the receiver, is done with its frame; any thread may free it.
 */

#include <rte_mbuf.h>

struct lbv_descriptors {
	struct rte_mempool *pool;
	struct rte_mempool_cache *cache; /**< Not the lcore's: any thread may step a worker. */
};

/** Returns 0 or -ENOMEM. After a failure, or on zeros, it can still be undone. */
int lbv_descriptors_init(struct lbv_descriptors *descriptors, uint32_t count, uint16_t frame_size);
void lbv_descriptors_fini(struct lbv_descriptors *descriptors);

/** How many are free; @p most at most. */
static inline uint32_t
lbv_descriptors_available(const struct lbv_descriptors *descriptors, uint32_t most)
{
	uint32_t count = descriptors->cache->len;

	if (count < most)
		count += rte_mempool_avail_count(descriptors->pool);
	return RTE_MIN(count, most);
}

/** Take @p count mbufs, whose lengths are still to be set; or none if fewer are free. */
static inline bool
lbv_descriptors_take(struct lbv_descriptors *descriptors, struct rte_mbuf **frames, uint32_t count)
{
	if (unlikely(rte_mempool_generic_get(descriptors->pool, (void **)frames, count,
					     descriptors->cache) < 0))
		return false;
	/* Without offloads, no port reads the rest of what rte_pktmbuf_reset() clears. */
	for (uint32_t i = 0; i < count; i++) {
		frames[i]->data_off = RTE_PKTMBUF_HEADROOM;
		frames[i]->ol_flags = 0;
		frames[i]->packet_type = RTE_PTYPE_L4_UDP;
	}
	return true;
}

/** Free the leading mbufs, of one segment each, that are from this pool. Returns how many. */
uint32_t lbv_descriptors_return(struct lbv_descriptors *descriptors, struct rte_mbuf **frames,
				uint32_t count);

#endif /* LBV_PATH_WIRE_DESCRIPTORS_H */
