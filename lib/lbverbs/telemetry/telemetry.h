/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TELEMETRY_TELEMETRY_H
#define LBV_TELEMETRY_TELEMETRY_H

/**
 * @file
 * The topics of describe.h as DPDK telemetry commands, for every engine of the process.
 * Thread-safe. The caller must hold no control lock.
 */

#include "describe.h"

struct lbv_engine;

/** Start answering for an engine that is complete. */
void lbv_telemetry_add(struct lbv_engine *engine);

/** Returns when no command touches the engine any more. */
void lbv_telemetry_remove(struct lbv_engine *engine);

/** Say on which lcore a worker runs, where lbv_worker_run() cannot tell. */
void lbv_telemetry_set_lcore(struct lbv_device *first, unsigned int worker, unsigned int lcore);

/** Answer a command's parameter, "[engineN/][DEVICE/][NUMBER]"; or give NULL. */
json_t *lbv_telemetry_ask(const struct lbv_topic *topic, const char *parameter);

#endif /* LBV_TELEMETRY_TELEMETRY_H */
