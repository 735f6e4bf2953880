/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_INJECT_H
#define LBV_OBJECT_INJECT_H

/**
 * @file
 * The engine's rules of --fail. It counts work requests itself; each client counts its own calls,
 * by the copy of the rules on the board. Control only, unless noted.
 */

#include <abi/testing.h>

#include "qp.h"

struct lbv_injector {
	/** Guards the rest, and injected_failures. Comes after a QP's locks. */
	struct lbv_lock lock;
	unsigned int count;
	struct lbv_armed_rule {
		struct lbv_rule rule;
		uint64_t serial;
		uint64_t seen; /**< Work requests, or native calls. */
		uint64_t fired;
	} rules[LBV_MAX_RULES];
	uint64_t last_serial;
	uint64_t traced[LBV_NB_SET_UP_CALLS];
	struct lbv_rule_board *board;
	int board_fd;
};

/** After a failure it can still be undone. */
int lbv_injector_create(struct lbv_engine *engine);
void lbv_injector_destroy(struct lbv_engine *engine);

/** The engine's device with that name, or NULL. */
struct lbv_device *lbv_device_named(const struct lbv_engine *engine, const char *name);

/** Choose a locked QP's routes, for the rules, watches and trace points in force. */
void lbv_qp_choose_route(struct lbv_qp *qp);

/** Likewise for every QP, none of which is locked. */
void lbv_qps_choose_routes(struct lbv_engine *engine);

/**
 * Count a QP's work request, once. Returns the status that a rule gives it, and then the rule's
 * @p text; or IBV_WC_SUCCESS. Safe from workers.
 */
enum ibv_wc_status lbv_inject_into_request(const struct lbv_qp *qp, enum lbv_rule_target target,
					   char text[LBV_RULE_TEXT_SIZE]);

/** Count a call on a context, if that is native. Returns 0, or a rule's refusal. */
int lbv_inject_into_call(const struct lbv_context *context, enum lbv_call call, uint32_t qp_num);

/** A client's call has failed by the rule with this serial. */
void lbv_inject_note_fired(struct lbv_device *device, uint64_t serial);

/** Start or end the tracing of set-up calls; note that a process has made its @p nth such call. */
void lbv_inject_trace(struct lbv_engine *engine, bool on);
void lbv_inject_note_traced(struct lbv_engine *engine, enum lbv_call call, uint64_t nth);

#endif /* LBV_OBJECT_INJECT_H */
