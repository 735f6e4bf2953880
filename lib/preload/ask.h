/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PRELOAD_ASK_H
#define LBV_PRELOAD_ASK_H

/**
 * @file
 * One request to the device, for a function of the C library. Thread-safe, and allocates nothing.
 */

#include <ipc/message.h>

/**
 * As lbv_call(), on a connection of its own. Unless there is just no device, a failure is reported
 * on standard error, as the reason why there are no @p things.
 */
int lbv_ask_device(const char *socket, const char *things, struct lbv_request *request,
		   struct lbv_message_fds *received);

#endif /* LBV_PRELOAD_ASK_H */
