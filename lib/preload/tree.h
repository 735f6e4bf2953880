/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PRELOAD_TREE_H
#define LBV_PRELOAD_TREE_H

/**
 * @file
 * Leading paths into the device's tree (queue/sysfs.h).
 *
 * Everything here is thread-safe, allocates nothing and leaves errno alone. Until a process has
 * used the tree, no call about another path makes a system call.
 */

#include <stdbool.h>

/** Room for a path in the tree. It is small, because callers may be on a signal stack. */
struct lbv_tree_path {
	char text[320];
};

enum lbv_place {
	LBV_PLACE_ELSEWHERE,
	LBV_PLACE_TREE, /**< Read-only. */
	LBV_PLACE_NODE,
};

/**
 * Find out where a path leads, taken from @p directory as openat(2) does. If it is one of the
 * device's, and the device answers, its files are then up to date and @p path may point to @p room.
 */
enum lbv_place lbv_tree_lead(int directory, const char **path, struct lbv_tree_path *room);

/** Whether a path or a pattern starts with one of the tree's directories. */
bool lbv_tree_may_hold(const char *pattern);

/** Turn a resolved path in the tree, in place, into the one that programs know. */
void lbv_tree_restore(char *path);

/** Bring a file up to date if it is in the tree: sysfs does that for a read from the start. */
void lbv_tree_reread(int fd);

#endif /* LBV_PRELOAD_TREE_H */
