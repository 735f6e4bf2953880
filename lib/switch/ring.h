/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SWITCH_RING_H
#define LBV_SWITCH_RING_H

#include <rte_malloc.h>
#include <rte_ring.h>

/*
 * A ring of exactly @p size frames with one producer and one consumer, for rte_free(); or NULL.
 * Not rte_ring_create(), which would use up a memzone for each.
 */
static inline struct rte_ring *
ring_create(unsigned int size, int socket)
{
	ssize_t bytes = rte_ring_get_memsize(rte_align32pow2(size + 1));
	struct rte_ring *ring = rte_malloc_socket("lbv_switch_ring", bytes, 0, socket);

	if (ring != NULL && rte_ring_init(ring, "lbv_switch_ring", size,
					  RING_F_SP_ENQ | RING_F_SC_DEQ | RING_F_EXACT_SZ) < 0) {
		rte_free(ring);
		return NULL;
	}
	return ring;
}

#endif /* LBV_SWITCH_RING_H */
