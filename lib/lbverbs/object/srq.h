/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_SRQ_H
#define LBV_OBJECT_SRQ_H

/**
 * @file
 * Shared receive queues, and the receive queue geometry that QPs share with them.
 */

#include "cq.h"

struct lbv_srq {
	struct lbv_object object;
	struct lbv_pd *pd;
	struct lbv_xrcd *xrcd; /**< With the CQ, only for XRC. */
	struct lbv_cq *cq;
	uint32_t queue_id;
	uint32_t max_sge;
	struct lbv_work_queue_layout layout; /**< Control. */
	struct lbv_block *block;	     /**< Control. */

	struct lbv_lock lock __rte_cache_aligned; /**< Guards the rest, up to the provider. */
	struct lbv_fifo fifo;
	uint32_t limit; /**< 0 unless the limit event is armed. */
	bool failed;

	struct lbv_work_queue provider; /**< Only in a native context. */
};

static inline uint32_t
lbv_recv_stride(uint32_t max_sge)
{
	return RTE_ALIGN_CEIL(sizeof(struct lbv_recv_wqe) + max_sge * sizeof(struct ibv_sge), 32);
}

/** As lbv_srq_modify(), but -EAGAIN if the ring would go to one of the @p unmapped segments. */
int lbv_srq_modify_mapped(struct lbv_srq *srq, const struct ibv_srq_attr *attr, unsigned int mask,
			  uint32_t unmapped);

/** An SRQ by number, or NULL. Any number is safe, for control and online workers. */
static inline struct lbv_srq *
lbv_srq_find(const struct lbv_device *device, uint32_t srq_num)
{
	return (struct lbv_srq *)lbv_pool_lookup(&device->engine->pools[LBV_OBJECT_SRQ],
						 srq_num - 1);
}

#endif /* LBV_OBJECT_SRQ_H */
