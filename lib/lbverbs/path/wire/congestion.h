/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_CONGESTION_H
#define LBV_PATH_WIRE_CONGESTION_H

/**
 * @file
 * What holds a sender back besides its window: its link's rate, and congestion control.
 * The calls with a worker are for its own thread, with either lock of the QP held.
 */

#include <roce/build.h>
#include <switch/links.h>

#include "dcqcn.h"
#include "lbv_wire.h"

struct lbv_qp;
struct lbv_wire_worker;

/** An engine's settings. Fixed before the workers start. */
struct lbv_congestion {
	struct lbv_switch_link link; /**< Zeros for links without a rate. */
	enum lbv_congestion_control control;
	struct lbv_dcqcn_config dcqcn;
	char link_spec[RTE_SIZEOF_FIELD(struct lbv_wire_info, link)];
};

/** Read and check a wire's settings. Thread-safe. */
int lbv_congestion_configure(struct lbv_congestion *congestion,
			     const struct lbv_wire_config *config);

/** Give the started loopback port its links, if any are wanted. Control only. */
int lbv_congestion_add_links(struct lbv_device *device);

/** Whether anything can hold a sender back. */
static inline bool
lbv_congestion_paces(const struct lbv_congestion *congestion)
{
	return congestion->link.rate != 0 || congestion->control != LBV_CC_NONE;
}

/** Let switches mark a connected QP's frames, if that is wanted. Returns its flow, or NULL. */
struct lbv_dcqcn *lbv_congestion_join(const struct lbv_wire_worker *worker, const struct lbv_qp *qp,
				      struct lbv_roce_route *route);

/** How many more frames the device's link wants from this worker. */
uint32_t lbv_congestion_link_room(const struct lbv_wire_worker *worker);

/** How many frames the link and the QP's rate allow now; @p most at most. */
uint32_t lbv_congestion_room(const struct lbv_wire_worker *worker, const struct lbv_qp *qp,
			     uint32_t most);

/** Whether it is the QP's rate that allows none. Its worker then visits it in time. */
bool lbv_congestion_hold(struct lbv_wire_worker *worker, const struct lbv_qp *qp);

/** Count frames against a flow's rate. */
void lbv_congestion_sent(const struct lbv_wire_worker *worker, struct lbv_dcqcn *flow,
			 struct rte_mbuf *const *frames, uint32_t count);

/** A switch has marked a frame from the QP's peer. */
void lbv_congestion_take_mark(struct lbv_wire_worker *worker, const struct lbv_qp *qp,
			      enum lbv_operation operation);

/** The QP's peer has sent a CNP. Congestion control is on. */
void lbv_congestion_take_cnp(struct lbv_wire_worker *worker, const struct lbv_qp *qp);

#endif /* LBV_PATH_WIRE_CONGESTION_H */
