/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_CQ_H
#define LBV_OBJECT_CQ_H

/**
 * @file
 * Completion queues and channels.
 */

#include "context.h"
#include "fifo.h"

struct lbv_channel {
	struct lbv_object object;
	struct lbv_event_pipe events;
};

struct lbv_cq {
	struct lbv_object object;
	struct lbv_channel *channel;
	unsigned int flags;
	struct lbv_cq_layout layout; /**< Control. */
	struct lbv_block *block;     /**< Control. */

	struct lbv_lock lock __rte_cache_aligned; /**< Guards the rest, up to the provider. */
	struct lbv_fifo fifo;
	struct lbv_cq_status *status;
	uint32_t events;	/**< Posted to the channel. */
	uint32_t solicited_end; /**< The tail after the latest solicited entry. */
	bool overrun;

	struct lbv_provider_cq provider; /**< Only in a native context. */
};

/** In lbv_cq_init_attr's flags, for a context that stages: entries are struct lbv_scatter_cqe. */
#define LBV_CQ_SCATTER (1U << 31)

/**
 * Add completions, and notify the channel if it was asked for. Safe from any thread.
 * @param scatters By entry, for those that have LBV_CQE_SCATTER.
 * @param solicited Whether any of them is solicited or failed.
 * @return false if the CQ has overrun, now or earlier, so that some are lost.
 */
bool lbv_cq_push(struct lbv_cq *cq, const struct lbv_cqe *cqes, const struct lbv_scatter *scatters,
		 uint32_t count, bool solicited);

/** As lbv_cq_resize(), but -EAGAIN if the ring would go to one of the @p unmapped segments. */
int lbv_cq_resize_mapped(struct lbv_cq *cq, uint32_t entries, uint32_t unmapped);

/** Notify an armed CQ's channel as if the unpolled entries came now. Safe from any thread. */
void lbv_cq_notify_of_waiting(struct lbv_cq *cq);

#endif /* LBV_OBJECT_CQ_H */
