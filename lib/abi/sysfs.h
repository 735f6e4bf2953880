/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ABI_SYSFS_H
#define LBV_ABI_SYSFS_H

/**
 * @file
 * The tree of files that stands in for the devices' entries in /sys and /dev.
 *
 * The device writes it beside its socket when it gets LBV_REQ_UPDATE_SYSFS, and removes it with
 * the socket. lib/preload leads a program's paths there.
 */

/** The request's index is that of the one device whose files must be fresh, or this. */
#define LBV_SYSFS_ALL_DEVICES UINT32_MAX

/** The tree's root is the socket's path with this added. */
#define LBV_SYSFS_SUFFIX ".sysfs"

/** The directories under the root, and their entries, to which a device's index is added. */
#define LBV_SYSFS_CLASS "/sys/class/infiniband"
#define LBV_SYSFS_CLASS_ENTRY "lbv"
#define LBV_SYSFS_MLX5_ENTRY "mlx5_" /**< In its place with --like mlx5. */
#define LBV_SYSFS_VERBS "/sys/class/infiniband_verbs"
#define LBV_SYSFS_NODES "/dev/infiniband"
#define LBV_SYSFS_VERBS_ENTRY "uverbs_lbv"

/** What an entry in LBV_SYSFS_NODES is: programs only check that it is a character device. */
#define LBV_SYSFS_NODE_TARGET "/dev/null"

#endif /* LBV_ABI_SYSFS_H */
