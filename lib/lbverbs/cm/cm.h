/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_CM_CM_H
#define LBV_CM_CM_H

/**
 * @file
 * The connection manager. Control only.
 *
 * An engine has one, as a host has, so a port is one on all its devices. Each device has a QP1.
 *
 * From the bottom: gsi carries datagrams, mad reads and writes them, a connection runs the
 * protocol with one peer, an id gives a connection addresses and an owner, a channel holds ids'
 * events, and the server's cm_service.c answers librdmacm. Local peers take the same way as remote
 * ones.
 */

#include "gsi.h"

#define LBV_CM_BUCKETS 4096
#define LBV_CM_VACATED_PORTS 256

struct lbv_cm_timer {
	struct lbv_timer timer;
	void (*expired)(struct lbv_cm_timer *timer);
};

struct lbv_cm {
	struct lbv_device *first; /**< It stands for the engine, and reaches other hosts. */
	struct {
		struct lbv_gsi *gsi;
		uint32_t nb_ids; /**< The first device's include those that have none yet. */
		uint32_t nb_listeners;
	} devices[LBV_MAX_DEVICES];
	struct lbv_watch alarm; /**< A timerfd, which rings no later than the first timer. */
	uint64_t alarm_ns;	/**< When it rings, or UINT64_MAX. */
	struct lbv_timers timers;

	/* These three go round, so a stale number does not hit a fresh object. */
	uint32_t last_comm_id;
	uint32_t last_handle;
	uint32_t last_port;

	uint32_t nb_connections;
	uint32_t nb_ids;
	/** The last listener to end in each bucket of ports. */
	struct {
		uint64_t until_ns;
		uint16_t port;
	} vacated[LBV_CM_VACATED_PORTS];
	LIST_HEAD(, lbv_cm_connection) by_local_id[LBV_CM_BUCKETS];
	LIST_HEAD(, lbv_cm_connection) by_remote_id[LBV_CM_BUCKETS]; /**< Passive ones. */
	LIST_HEAD(, lbv_cm_connection) by_remote_qp[LBV_CM_BUCKETS];
	LIST_HEAD(, lbv_cm_id) by_handle[LBV_CM_BUCKETS];
	LIST_HEAD(, lbv_cm_id) by_port[LBV_CM_BUCKETS];
	LIST_HEAD(, lbv_cm_channel) channels[LBV_CM_BUCKETS];
};

/** The device that a path starts from. */
static inline struct lbv_device *
lbv_cm_device(const struct lbv_cm *cm, const struct lbv_cm_path *path)
{
	return cm->first->engine->devices[path->device];
}

/** Create the cm of the device's engine, and with it each QP1, unless that is done. */
int lbv_cm_start(struct lbv_device *device);

/**
 * Send other hosts the last messages, and free the connection manager, if there is one.
 * Every client's connection has ended, and no worker runs.
 */
void lbv_cm_destroy(struct lbv_engine *engine);

/** Send a datagram from the QP1 of the path's device. */
void lbv_cm_send(struct lbv_cm *cm, const struct lbv_cm_path *path, uint32_t qp_num,
		 const uint8_t mad[LBV_MAD_SIZE]);

/** Start a timer, or start it again. The delay is not 0. */
void lbv_cm_timer_start(struct lbv_cm *cm, struct lbv_cm_timer *timer, uint64_t delay_ns);

/** Run the timers that are due. Control's turns do; so may a test that moves the clock. */
void lbv_cm_run_timers(struct lbv_cm *cm);

#endif /* LBV_CM_CM_H */
