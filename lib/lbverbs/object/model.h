/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_MODEL_H
#define LBV_OBJECT_MODEL_H

/**
 * @file
 * The names and limits that depend on which NIC a device looks like. Constant; thread-safe.
 */

#include "lbv_device.h"

struct lbv_model {
	const char *name_prefix; /**< A device's index is added. */
	const char *hca_type;
	const char *driver; /**< The kernel's for such a NIC, or NULL. */
	uint32_t part_id;
	uint32_t max_sge;
	uint32_t max_srq_sge;
	uint32_t max_srq_wr;
	uint32_t max_inline;
	uint32_t max_ud_inline;
	uint32_t max_dm_size; /**< The device memory that each device has. */
	uint16_t max_cq_period;
};

/** NULL if there is no such model. */
const struct lbv_model *lbv_model_like(enum lbv_like like);

static inline uint32_t
lbv_model_max_inline(const struct lbv_model *model, enum ibv_qp_type type)
{
	return type == IBV_QPT_UD ? model->max_ud_inline : model->max_inline;
}

#endif /* LBV_OBJECT_MODEL_H */
