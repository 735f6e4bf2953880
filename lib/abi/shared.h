/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ABI_SHARED_H
#define LBV_ABI_SHARED_H

/**
 * @file
 * What provider and device share beside the rings, and the layouts that tell a provider where it
 * is. Offsets count from the start of the context's arena.
 */

#include <stdint.h>

#include <rte_common.h>

#include "caps.h"
#include "ring.h"

/** Changes with any format in this folder, and with the layout of rte_ring. */
#define LBV_SHARED_VERSION (3U << 16 | (uint32_t)sizeof(struct rte_ring))

/** What a provider must do after it publishes work. */
enum lbv_bell_mode {
	/** The worker is not looking: ring the doorbell. */
	LBV_BELL_PARKED,
	/** The worker looks but may park at any time: fence, then read the mode again. */
	LBV_BELL_WATCHED,
	/** Nothing. The worker fences all clients, by membarrier(2), before it leaves this mode. */
	LBV_BELL_POLLED,
};

/** Why a QP's send or receive side last failed. */
struct lbv_failure_note {
	/** The entry in the device's error log, 0 for none. Device; release after the text. */
	uint64_t serial;
	uint64_t opcode;	    /**< Device. The failed send's enum ibv_wr_opcode. */
	char text[LBV_REASON_SIZE]; /**< Device. */
};

struct lbv_qp_status {
	/** enum lbv_bell_mode. The worker; a provider turns PARKED into WATCHED as it rings. */
	uint32_t bell;
	/** enum ibv_qp_state. Device; relaxed. */
	uint32_t state;
	/**
	 * A payload in a CQE could not be put in place. The provider, which then rings; relaxed.
	 */
	uint32_t scatter_failed;
	struct lbv_failure_note send_failure __rte_cache_aligned;
	struct lbv_failure_note recv_failure;
};

enum lbv_cq_arm {
	LBV_CQ_UNARMED,
	LBV_CQ_ARMED_SOLICITED,
	LBV_CQ_ARMED,
};

struct lbv_cq_status {
	/** enum lbv_cq_arm. The poller raises it and the device clears it; both fence. */
	uint32_t arm;
} __rte_cache_aligned;

#define LBV_DOORBELL_WORDS ((LBV_QP_SLOTS + 63) / 64)
#define LBV_DOORBELL_SUMMARIES ((LBV_DOORBELL_WORDS + 63) / 64)

/**
 * A context's doorbell for one worker: a bit for each QP index, and a summary bit for each word.
 * Providers set bits and the worker takes them, all with sequentially consistent operations.
 */
struct lbv_doorbell {
	uint64_t summary[LBV_DOORBELL_SUMMARIES];
	uint64_t words[LBV_DOORBELL_WORDS];
} __rte_cache_aligned;

struct lbv_wake_word {
	uint32_t value;
} __rte_cache_aligned;

/**
 * The only memory that all clients share. They map the first half read-only, and any value in
 * the second costs at most a needless wake-up, so no client's bug can silence another's.
 */
struct lbv_wake_board {
	/** Whether each worker is in, or about to enter, its futex wait. The worker; fenced. */
	struct lbv_wake_word asleep[LBV_MAX_WORKERS];
	char to_next_page[65536 - LBV_MAX_WORKERS * sizeof(struct lbv_wake_word)];
	/** Each worker's futex word. Anyone adds 1 after ringing a doorbell. */
	struct lbv_wake_word rings[LBV_MAX_WORKERS];
};

/** A staged payload is written before its WQE's mark; its room is free once the WQE is released. */
#define LBV_STAGING_SIZE (8U << 20)

struct lbv_context_layout {
	uint32_t version;	/**< LBV_SHARED_VERSION */
	uint32_t device_fences; /**< Whether the device can fence clients by membarrier(2). */
	/**
	 * A struct lbv_wake_word, or 0 if the workers have CPUs of their own. A poller sets it
	 * before it naps on it, and the device clears it at a completion. A wake-up may be missed.
	 */
	uint64_t nappers;
	uint64_t doorbells; /**< One struct lbv_doorbell for each worker. */
	uint64_t staging;   /**< LBV_STAGING_SIZE bytes; 0 for none. */
	uint64_t like_mlx5; /**< Whether a post is to be refused as ConnectX's provider does. */
};

struct lbv_work_queue_layout {
	struct lbv_ring_layout ring;
	uint32_t id; /**< Names the queue in CQEs; below LBV_QUEUE_IDS. */
	uint32_t depth;
	uint32_t max_sge;
	uint32_t max_inline;
};

struct lbv_qp_layout {
	uint64_t status;
	struct lbv_work_queue_layout send;
	struct lbv_work_queue_layout recv;
	uint32_t qp_num;
	uint32_t qp_type; /**< enum ibv_qp_type */
	uint32_t index;	  /**< The QP's bit in the doorbell. */
	uint32_t worker;
};

struct lbv_cq_layout {
	uint64_t status;
	struct lbv_ring_layout ring; /**< The CQ holds one entry less than it has slots. */
};

/** What a read of a completion channel's or a context's event descriptor gives. */
struct lbv_event {
	uint64_t cookie; /**< The cookie of the object; 0 for port and device events. */
	uint16_t type;	 /**< enum ibv_event_type; 0 on a completion channel. */
	uint16_t port;
	uint32_t source; /**< The device's own name for the object. */
};

#endif /* LBV_ABI_SHARED_H */
