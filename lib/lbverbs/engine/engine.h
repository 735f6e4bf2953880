/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ENGINE_ENGINE_H
#define LBV_ENGINE_ENGINE_H

/**
 * @file
 * Putting an engine and its devices together. No worker or control turn may be running.
 * Each returns 0 or a negative errno, and sets lbv_last_error().
 */

#include "object/device.h"

/** An engine without devices. Of @p config, which may be NULL, it takes workers, idle and clock. */
int lbv_engine_create(const struct lbv_device_config *config, struct lbv_engine **engine);

/** Add a device, which takes the other fields of @p config. */
int lbv_engine_add_device(struct lbv_engine *engine, const struct lbv_device_config *config,
			  struct lbv_device **device);

/** Destroy an engine with its devices. */
void lbv_engine_destroy(struct lbv_engine *engine);

#endif /* LBV_ENGINE_ENGINE_H */
