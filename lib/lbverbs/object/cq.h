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

/** As in lbv_cq_moderate(). */
struct lbv_cq_moderation {
	uint16_t count;
	uint16_t period_us;
	bool holding;		/**< An event is owed. The CQ stays armed meanwhile. */
	uint32_t first;		/**< The position of the first entry that it is for. */
	struct lbv_timer timer; /**< In the engine's cq_timers, so under that lock too. */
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
	union {
		struct {
			bool overrun;
			bool is_traced; /**< Fixed at creation. */
		};
		uint16_t is_unusual; /**< Either, in one test. */
	};
	struct lbv_cq_moderation moderation;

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

/**
 * Post the events whose period has ended, and move the engine's alarm on. For
 * LBV_CQ_TIMER_WORKER, while it is online.
 */
void lbv_cq_expire_timers(struct lbv_engine *engine, uint64_t now_ns);

/* Between cq.c and cq_moderation.c. The CQ is locked, and has a channel. */

/** Disarm the CQ, and post its event. */
void lbv_cq_post_event(struct lbv_cq *cq);

/** The latest @p count entries call for an event. Post it now or later. */
void lbv_cq_moderate_event(struct lbv_cq *cq, uint32_t count);

#endif /* LBV_OBJECT_CQ_H */
