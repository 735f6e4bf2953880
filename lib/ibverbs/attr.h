/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_ATTR_H
#define LBV_IBVERBS_ATTR_H

/**
 * @file
 * Copying attributes into a zeroed request. Programs rightly leave padding and the fields outside
 * the mask unset, and valgrind would report those bytes if they were sent.
 */

#include <infiniband/verbs.h>

void lbv_copy_ah_attr(struct ibv_ah_attr *to, const struct ibv_ah_attr *from);
void lbv_copy_qp_attr(struct ibv_qp_attr *to, const struct ibv_qp_attr *from, int mask);

#endif /* LBV_IBVERBS_ATTR_H */
