/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_MULTICAST_H
#define LBV_OBJECT_MULTICAST_H

/**
 * @file
 * Multicast groups. They hold QP numbers, which a sender copies and looks up.
 */

#include <infiniband/verbs.h>

#include <ipc/lock.h>

#define LBV_MAX_GROUPS 256
#define LBV_MAX_GROUP_MEMBERS 64

struct lbv_qp;

struct lbv_group {
	union ibv_gid gid;
	uint32_t nb_members;
	uint32_t members[LBV_MAX_GROUP_MEMBERS];
};

struct lbv_multicast {
	struct lbv_lock lock; /**< Control writes the groups under it; workers read under it. */
	uint32_t nb_groups;
	struct lbv_group groups[LBV_MAX_GROUPS];
};

/** Copy the numbers of a group's QPs, and return how many there are. Thread-safe. */
uint32_t lbv_multicast_members(struct lbv_multicast *multicast, const union ibv_gid *gid,
			       uint32_t members[LBV_MAX_GROUP_MEMBERS]);

/** Take a QP out of all its groups. Control only. */
void lbv_multicast_leave_all(struct lbv_qp *qp);

#endif /* LBV_OBJECT_MULTICAST_H */
