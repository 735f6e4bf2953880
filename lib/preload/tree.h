/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PRELOAD_TREE_H
#define LBV_PRELOAD_TREE_H

/**
 * @file
 * Leading paths into the device's tree (abi/sysfs.h).
 *
 * Everything here is thread-safe, allocates nothing and leaves errno alone. Until a process has
 * used the tree, no call about another path makes a system call.
 */

#include <stdbool.h>
#include <sys/types.h>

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

/** As realpath(3), for a user who may not search the directories above the tree. */
char *lbv_tree_resolve(const char *path, char *resolved);

/** Note a descriptor that was opened in the tree, for lbv_tree_before_read(). */
void lbv_tree_watch(int fd);

/** For a descriptor's own position. */
#define LBV_CURRENT_OFFSET (-1)

/** Bring a watched file up to date if it is about to be read from its start, as sysfs does. */
void lbv_tree_before_read(int fd, off_t offset);

#endif /* LBV_PRELOAD_TREE_H */
