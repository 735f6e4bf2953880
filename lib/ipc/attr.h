/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IPC_ATTR_H
#define LBV_IPC_ATTR_H

/**
 * @file
 * The QP attribute table, and copying attributes field by field. Programs rightly leave padding and
 * the fields outside the mask unset, and valgrind would report those bytes if they were sent.
 */

#include <infiniband/verbs.h>

/** What one bit of enum ibv_qp_attr_mask stands for. */
struct lbv_qp_attribute {
	const char *name;
	const char *field; /**< In struct ibv_qp_attr, at the offset and of the size. */
	uint16_t offset;
	uint16_t size; /**< 0 for what the device does not support. */
	uint32_t least;
	uint32_t most; /**< UINT32_MAX if the field is no number within a range. */
};

#define LBV_QP_ATTRIBUTES 21

/** By bit number. */
extern const struct lbv_qp_attribute lbv_qp_attributes[LBV_QP_ATTRIBUTES];

void lbv_copy_ah_attr(struct ibv_ah_attr *to, const struct ibv_ah_attr *from);

/** Copy the supported attributes that are in @p mask, and leave the rest. */
void lbv_copy_qp_attr(struct ibv_qp_attr *to, const struct ibv_qp_attr *from, unsigned int mask);

#endif /* LBV_IPC_ATTR_H */
