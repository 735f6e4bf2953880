/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IPC_SOCKET_PATH_H
#define LBV_IPC_SOCKET_PATH_H

/**
 * @file
 * Where clients find the device.
 */

#include <stdbool.h>
#include <stddef.h>

/**
 * Whether files can be made in the directory @p path, once that is made in @p parent if need be.
 */
bool lbv_can_write_directory(const char *path, const char *parent);

/**
 * Store in @p path where a new device of this user's belongs: under the first of /tmp,
 * $XDG_RUNTIME_DIR and $TMPDIR that can be written. Returns 0 or -ENAMETOOLONG. Thread-safe.
 */
int lbv_new_socket_path(char *path, size_t size);

/** Likewise, but a device that listens under one of the three comes first. */
int lbv_default_socket_path(char *path, size_t size);

/** Likewise for the socket to use: $LBVERBS_SOCKET if it is set, else the default. */
int lbv_socket_path(char *path, size_t size);

/** Likewise, but the default is NAME.sock unless @p name is NULL. */
int lbv_named_socket_path(const char *name, char *path, size_t size);

/** Call @p visit with each socket in those places at which a device of this user's listens. */
void lbv_visit_sockets(void (*visit)(const char *path, void *arg), void *arg);

#endif /* LBV_IPC_SOCKET_PATH_H */
