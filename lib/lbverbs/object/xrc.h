/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_XRC_H
#define LBV_OBJECT_XRC_H

/**
 * @file
 * XRC domains and receive QPs, which several contexts can share.
 */

#include <sys/types.h>

#include "context.h"

/** Shared by all who opened the same file. Control only; workers compare its address. */
struct lbv_xrc_domain {
	LIST_ENTRY(lbv_xrc_domain) link;
	int fd; /**< Keeps the inode from being reused; -1 for a private domain. */
	dev_t file_system;
	ino_t inode;
	uint32_t openers;
};

struct lbv_xrcd {
	struct lbv_object object;
	struct lbv_xrc_domain *domain;
};

/** One context's handle on a receive QP, which itself belongs to the device's own context. */
struct lbv_xrc_target {
	struct lbv_object object;
	struct lbv_qp *qp;
	LIST_ENTRY(lbv_xrc_target) qp_link; /**< Control, under the QP's handles_lock. */
};

#endif /* LBV_OBJECT_XRC_H */
