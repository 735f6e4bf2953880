/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_WIRE_DESCRIPTORS_H
#define LBV_WIRE_DESCRIPTORS_H

/**
 * @file
 * Transmit descriptors, and the list on which QPs wait for one. Each belongs to one worker.
 *
 * A descriptor is an mbuf from the worker's pool. It is free again when the port, or on a loopback
 * the receiver, is done with its frame; any thread may free it.
 */

#include <rte_mbuf.h>

struct lbv_descriptors {
	struct rte_mempool *pool;
	struct rte_mempool_cache *cache; /**< Not the lcore's: any thread may step a worker. */
};

/** QPs by pool index, oldest first. The index of a destroyed QP just leads nowhere. */
struct lbv_wait_list {
	uint32_t *queue;
	bool *member; /**< By QP index. */
	uint32_t head;
	uint32_t count;
};

/** These return 0 or -ENOMEM. After a failure, or on zeros, they can still be undone. */
int lbv_descriptors_init(struct lbv_descriptors *descriptors, uint32_t count, uint16_t frame_size);
void lbv_descriptors_fini(struct lbv_descriptors *descriptors);
int lbv_wait_list_init(struct lbv_wait_list *list);
void lbv_wait_list_fini(struct lbv_wait_list *list);

/** Join the end of the list. Returns false if the QP is on it already. */
bool lbv_wait_list_add(struct lbv_wait_list *list, uint32_t qp_index);

/** Remove the first waiter. There must be one. */
uint32_t lbv_wait_list_take(struct lbv_wait_list *list);

static inline bool
lbv_descriptors_available(const struct lbv_descriptors *descriptors)
{
	return descriptors->cache->len != 0 || !rte_mempool_empty(descriptors->pool);
}

/** An mbuf, whose lengths are still to be set; or NULL if all are in use. */
static __rte_always_inline struct rte_mbuf *
lbv_descriptor_take(struct lbv_descriptors *descriptors)
{
	struct rte_mbuf *frame;
	void *object;

	if (unlikely(rte_mempool_generic_get(descriptors->pool, &object, 1, descriptors->cache) <
		     0))
		return NULL;
	frame = object;
	/* Without offloads, no port reads the rest of what rte_pktmbuf_reset() clears. */
	frame->data_off = RTE_PKTMBUF_HEADROOM;
	frame->ol_flags = 0;
	return frame;
}

/** Free an mbuf of one segment if it is from this pool. Returns whether it was. */
static __rte_always_inline bool
lbv_descriptor_return(struct lbv_descriptors *descriptors, struct rte_mbuf *frame)
{
	void *object = frame;

	if (frame->pool != descriptors->pool)
		return false;
	if (likely(rte_pktmbuf_prefree_seg(frame) != NULL))
		rte_mempool_generic_put(descriptors->pool, &object, 1, descriptors->cache);
	return true;
}

#endif /* LBV_WIRE_DESCRIPTORS_H */
