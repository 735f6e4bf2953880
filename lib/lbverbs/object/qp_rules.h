/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_QP_RULES_H
#define LBV_OBJECT_QP_RULES_H

/**
 * @file
 * The QP state table, and the values that each attribute may take.
 */

#include "qp.h"

/**
 * Check a modification of a QP that is in state @p from. Control only.
 * @param mask In and out: the bits that mean nothing to the QP's type are cleared.
 * @param address Receives the path, if the mask has IBV_QP_AV.
 */
int lbv_qp_check_modify(const struct lbv_qp *qp, enum ibv_qp_state from,
			const struct ibv_qp_attr *attr, unsigned int *mask,
			struct lbv_address *address);

#endif /* LBV_OBJECT_QP_RULES_H */
