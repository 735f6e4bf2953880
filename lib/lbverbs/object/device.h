/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_DEVICE_H
#define LBV_OBJECT_DEVICE_H

/**
 * @file
 * A device: what a NIC has. Control writes it, under the control lock, unless a field says
 * otherwise; what workers read without a note is fixed before they start.
 */

#include <errno.h>

#include "control/event_pipe.h"
#include "engine.h"
#include "error_log.h"
#include "lbverbs.h"
#include "model.h"
#include "multicast.h"
#include "port.h"
#include "port_counters.h"
#include "table.h"

#define LBV_ATOMIC_LOCKS 16

/** An rkey's low byte is a tag. */
#define LBV_KEY_TAG_MASK UINT32_C(0xff)

struct lbv_atomic_lock {
	struct lbv_lock lock;
} __rte_cache_aligned;

/** What a change of a QP needs of the wire path. Control only, with the QP locked or retired. */
struct lbv_wire_ops {
	/** Set qp->wire up for qp->address and qp->attr, afresh or again. */
	int (*connect)(struct lbv_qp *qp);
	/** Clear qp->wire, which is set. */
	void (*disconnect)(struct lbv_qp *qp);
	/** As lbv_wire_resolve(), from an address's source. It needs no QP. */
	int (*find_peer)(struct lbv_device *device, const struct lbv_address *address);
};

/** What one worker has of a device. */
struct lbv_device_worker {
	struct lbv_wire_worker *wire; /**< NULL without an ethdev port. */
	struct lbv_stats counters;    /**< The worker; relaxed. */
	struct lbv_port_counters port;
	struct lbv_stats counters_at_reset __rte_cache_aligned;
	struct lbv_port_counters port_at_reset;
};

struct lbv_device {
	struct lbv_engine *engine;
	struct lbv_device_config config; /**< With the engine's part too. */
	struct lbv_wire *wire;		 /**< NULL without an ethdev port. */
	const struct lbv_wire_ops *wire_ops;
	bool wire_only; /**< Local traffic takes the wire too. */
	uint8_t index;	/**< In engine->devices. */
	struct lbv_port port;

	struct lbv_table qp_table __rte_cache_aligned;
	struct lbv_table key_table; /**< Regions and windows. */

	/** Holds the XRC receive QPs. */
	struct lbv_context *own_context __rte_cache_aligned;
	const struct lbv_model *model;
	char name[LBV_NAME_SIZE];
	uint32_t nb_objects[LBV_OBJECT_TYPES]; /**< Without its own. */
	uint32_t dm_taken;		       /**< Bytes of device memory. */
	uint8_t next_tag;
	LIST_HEAD(, lbv_xrc_domain) xrc_domains;

	struct lbv_multicast multicast;
	struct lbv_error_log error_log;
	struct lbv_atomic_lock atomic_locks[LBV_ATOMIC_LOCKS];
	struct lbv_device_worker workers[LBV_MAX_WORKERS];
};

static inline struct lbv_control *
lbv_control_of(const struct lbv_device *device)
{
	return &device->engine->control;
}

/** Hold the control lock to the end of the block. */
#define LBV_AS_CONTROL(device) LBV_HOLD_CONTROL(lbv_control_of(device))

/** Add a line to the device's error log. */
#define lbv_device_log(device, ...) lbv_error_log_add(&(device)->error_log, NULL, __VA_ARGS__)

/** As lbv_fail() for a refused verb, which is also logged. */
#define lbv_refuse(device, error, ...) \
	(lbv_set_last_error(__VA_ARGS__), lbv_device_log(device, "%s", lbv_last_error()), -(error))

/** Whether packets to a unicast GID go through an ethdev port. */
static inline bool
lbv_takes_wire(const struct lbv_device *device, const union ibv_gid *gid)
{
	return device->wire != NULL &&
	       (device->wire_only || lbv_device_of(device->engine, gid) == NULL);
}

/** What one device has of an engine's limit. */
static inline uint32_t
lbv_device_share(const struct lbv_device *device, uint32_t limit)
{
	return limit / device->config.devices;
}

/** Give a zeroed device its tables, port and own context. It can be undone after a failure too. */
int lbv_device_init(struct lbv_device *device, struct lbv_engine *engine,
		    const struct lbv_device_config *config);

/** Close all its contexts, and wait until they are gone. */
void lbv_device_close_contexts(struct lbv_device *device);
void lbv_device_fini(struct lbv_device *device);

/** Its node GUID. */
__be64 lbv_device_guid(const struct lbv_device *device);

/** lbv_event_pipe_open(), with a failure logged. */
int lbv_device_open_event_pipe(struct lbv_device *device, struct lbv_event_pipe *pipe);

/** Name the counts of each type of object. */
void lbv_resources_from_counts(struct lbv_resources *resources,
			       const uint32_t counts[LBV_OBJECT_TYPES]);

#endif /* LBV_OBJECT_DEVICE_H */
