/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_TELEMETRY_H
#define APP_TELEMETRY_H

/**
 * @file
 * The topics of describe.h as DPDK telemetry commands.
 */

#include "node.h"

/** Start answering, and log how to reach a device that is not the default one. */
void telemetry_start(const struct node *node);

/** Returns when no command touches the node any more. */
void telemetry_stop(void);

#endif /* APP_TELEMETRY_H */
