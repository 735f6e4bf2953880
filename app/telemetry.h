/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_TELEMETRY_H
#define APP_TELEMETRY_H

#include "node.h"

/** Log how to reach the telemetry of a device that is not the default one. */
void telemetry_say_where(const struct node *node);

#endif /* APP_TELEMETRY_H */
