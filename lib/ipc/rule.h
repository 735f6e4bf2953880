/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IPC_RULE_H
#define LBV_IPC_RULE_H

/**
 * @file
 * When a rule of --fail fires, and how a process without a context asks the engine about rules
 * and findings. Thread-safe.
 */

#include <stdbool.h>

#include "message.h"

/**
 * Add to @p seen if the rule counts something of a device, which may be NULL, and of a QP, which
 * may be 0. Returns whether it fires.
 */
bool lbv_rule_count(const struct lbv_rule *rule, const char *device, uint32_t qp_num,
		    uint64_t *seen);

/**
 * Make a LBV_REQ_TESTING on a connection of its own to the socket at @p path.
 * Returns 0 or a negative errno, and then leaves @p answer zeroed. @p answer may be NULL.
 */
int lbv_testing_call(const char *path, const struct lbv_testing_request *question,
		     struct lbv_testing_reply *answer);

/** Map the engine's board, or return NULL. That is @p known if it has the same @p inode. */
const struct lbv_rule_board *lbv_rule_board_map(const char *path,
						const struct lbv_rule_board *known, ino_t *inode);

#endif /* LBV_IPC_RULE_H */
