/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <rte_common.h>

#include <abi/caps.h>
#include <abi/sysfs.h>

#include "model.h"

static const struct lbv_model own = {
	.name_prefix = LBV_SYSFS_CLASS_ENTRY,
	.hca_type = "lbverbs",
	.part_id = 1,
	.max_sge = LBV_MAX_SGE,
	.max_srq_sge = LBV_MAX_SGE,
	.max_srq_wr = LBV_MAX_WR,
	.max_inline = LBV_MAX_INLINE,
	.max_ud_inline = LBV_MAX_INLINE,
	.max_dm_size = 1 << 20,
	.max_cq_period = UINT16_MAX,
};

/* Its other limits are no lower than ours. Inline data is what headers leave of a 1 KiB WQE. */
static const struct lbv_model connectx_5 = {
	.name_prefix = LBV_SYSFS_MLX5_ENTRY,
	.hca_type = "MT4119",
	.driver = "mlx5_core",
	.part_id = 4119,
	.max_sge = 30,
	.max_srq_sge = 31,
	.max_srq_wr = 32767,
	.max_inline = 828,
	.max_ud_inline = 956,
	.max_dm_size = 128 << 10,
	.max_cq_period = 4095,
};

const struct lbv_model *
lbv_model_like(enum lbv_like like)
{
	if (like == LBV_LIKE_MLX5)
		return &connectx_5;
	return like == LBV_LIKE_NONE ? &own : NULL;
}
