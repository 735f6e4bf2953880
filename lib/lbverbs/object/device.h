/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_DEVICE_H
#define LBV_OBJECT_DEVICE_H

/**
 * @file
 * The device's private state. Control writes it, under the control lock, unless a field says
 * otherwise; what workers read without a note is fixed before they start.
 */

#include <errno.h>
#include <pthread.h>

#include <abi/shared.h>

#include "control/control.h"
#include "error_log.h"
#include "lbverbs.h"
#include "multicast.h"
#include "object.h"
#include "port.h"
#include "table.h"

#define LBV_MAX_CONTEXT 1024
#define LBV_MAX_PD 65536
#define LBV_MAX_AH 65536
#define LBV_MAX_CQ 32768
#define LBV_MAX_MR 327680
#define LBV_MAX_MW 65536
#define LBV_MAX_CHANNEL 8192
#define LBV_MAX_XRCD 8192
#define LBV_MAX_XRC_TARGET 65536
#define LBV_MAX_RD_ATOMIC 16

#define LBV_CONTEXT_WORDS ((LBV_MAX_CONTEXT + LBV_OWN_SLOTS + 63) / 64)
#define LBV_ATOMIC_LOCKS 16

/** An rkey's low byte is a tag. */
#define LBV_KEY_TAG_MASK UINT32_C(0xff)

struct lbv_atomic_lock {
	struct lbv_lock lock;
} __rte_cache_aligned;

struct lbv_device {
	struct lbv_device_config config;
	struct rte_rcu_qsbr *qsbr; /**< Worker N is reader N. */
	struct lbv_worker *workers;
	struct lbv_wake_board *board;
	int board_fd;
	bool can_fence_clients; /**< Whether membarrier(2) works here. */
	bool stopping;		/**< Anyone; sequentially consistent. */
	struct lbv_wire *wire;	/**< NULL without an ethdev port. */
	bool wire_only;		/**< Local traffic takes the wire too. */
	struct lbv_port port;
	/** A bit for each published context's index. Control; release store, acquire load. */
	uint64_t live_contexts[LBV_CONTEXT_WORDS];

	struct lbv_table qp_table __rte_cache_aligned;
	struct lbv_table key_table; /**< Regions and windows. */
	struct lbv_pool pools[LBV_OBJECT_TYPES];

	pthread_mutex_t control_lock __rte_cache_aligned; /**< Recursive. */
	struct lbv_control control;
	struct lbv_context *own_context; /**< For the device's own objects, and XRC receive QPs. */
	struct lbv_server *server;
	struct lbv_cm *cm; /**< NULL until the connection manager is needed. */
	struct rte_mempool *bounce_pool;
	uint32_t nb_mappings; /**< Of clients' moved pages. */
	uint8_t next_tag;
	LIST_HEAD(, lbv_xrc_domain) xrc_domains;

	struct lbv_multicast multicast;
	struct lbv_error_log error_log;
	struct lbv_atomic_lock atomic_locks[LBV_ATOMIC_LOCKS];
};

static inline struct lbv_device *
lbv_control_lock(struct lbv_device *device)
{
	pthread_mutex_lock(&device->control_lock);
	return device;
}

static inline void
lbv_control_unlock(struct lbv_device *const *device)
{
	pthread_mutex_unlock(&(*device)->control_lock);
}

/** Hold the control lock to the end of the block. */
#define LBV_AS_CONTROL(device)                       \
	struct lbv_device *const control_lock_holder \
		__attribute__((cleanup(lbv_control_unlock), unused)) = lbv_control_lock(device)

static inline bool
lbv_device_is_stopping(const struct lbv_device *device)
{
	return __atomic_load_n(&device->stopping, __ATOMIC_SEQ_CST);
}

/** Name the counts of each type of object. */
void lbv_resources_from_counts(struct lbv_resources *resources,
			       const uint32_t counts[LBV_OBJECT_TYPES]);

/** Close the socket and begin closing every client's context. Does nothing without a server. */
void lbv_server_destroy(struct lbv_device *device);

#endif /* LBV_OBJECT_DEVICE_H */
