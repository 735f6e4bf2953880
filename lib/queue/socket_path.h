/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_QUEUE_SOCKET_PATH_H
#define LBV_QUEUE_SOCKET_PATH_H

/**
 * @file
 * Where clients find the device.
 */

#include <stddef.h>

/**
 * Store the user's default socket in @p path, whatever $LBVERBS_SOCKET says.
 * Returns 0 or -ENAMETOOLONG. Thread-safe.
 */
int lbv_default_socket_path(char *path, size_t size);

/** Likewise for the socket to use: $LBVERBS_SOCKET if it is set, else the default. */
int lbv_socket_path(char *path, size_t size);

#endif /* LBV_QUEUE_SOCKET_PATH_H */
