/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The one call of libmlx5 that perftest makes on any ConnectX, and cannot do without. */

#include <errno.h>
#include <string.h>

#include <infiniband/verbs.h>

#include "replace.h"

/* What every release's struct mlx5dv_context starts with. The mask says which others are valid. */
struct capabilities {
	uint8_t version;
	uint64_t flags;
	uint64_t comp_mask;
};

EXPORT(int, mlx5dv_query_device, (struct ibv_context * context, struct capabilities *capabilities))
{
	if (strncmp(context->device->name, "mlx5_", strlen("mlx5_")) != 0)
		return EOPNOTSUPP;
	*capabilities = (struct capabilities){0};
	return 0;
}
