/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_FAULTS_H
#define LBV_PATH_WIRE_FAULTS_H

/**
 * @file
 * Faults on the external port. From the first that is asked for, its frames pass through a switch
 * of their own, which has a queue for each worker and direction.
 */

#include <switch/switch.h>

struct lbv_wire;
struct lbv_wire_worker;

struct lbv_external_faults {
	struct lbv_switch *sw;	  /**< Or NULL. Set before any end's has_faults. */
	struct rte_mempool *pool; /**< For its copies. */
};

enum lbv_direction {
	LBV_INBOUND,
	LBV_OUTBOUND,
	LBV_DIRECTIONS
};

/**
 * Give an end's @p count frames to the switch, and put in their place up to @p room that have
 * passed it. Returns how many those are. For the worker's own thread, as is the next call.
 */
unsigned int lbv_faults_pass(struct lbv_wire_worker *worker, enum lbv_direction direction,
			     struct rte_mbuf **frames, uint16_t count, uint16_t room);

/** Whether there is a switch with frames of the worker's, which only further calls bring out. */
bool lbv_faults_hold_frames(const struct lbv_wire_worker *worker);

/** Take the loopback port's faults, such as those of its devargs, as the wire's. Control only. */
void lbv_faults_adopt(struct lbv_wire *wire);

/** Give the port those again, for whoever uses it next. Control only. */
void lbv_faults_restore(const struct lbv_wire *wire);

#endif /* LBV_PATH_WIRE_FAULTS_H */
