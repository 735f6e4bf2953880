/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SERVER_SYSFS_H
#define LBV_SERVER_SYSFS_H

/**
 * @file
 * Writing the tree that abi/sysfs.h describes. Control only.
 */

struct lbv_server;
struct lbv_sysfs;

/** Create the server's tree, or bring it up to date. Returns 0 or a refusal. */
int lbv_sysfs_update(struct lbv_server *server);

/** After an update, a new descriptor of the root, which any user may then read; or -1. */
int lbv_sysfs_open_for_guest(const struct lbv_server *server);

/** Remove the tree, also one that a killed device left. Call it before closing the endpoint. */
void lbv_sysfs_remove(struct lbv_server *server);

#endif /* LBV_SERVER_SYSFS_H */
