/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Where a program's calls come in. */

#include <rdma/rdma_verbs.h>

#include "id.h"

/* Only for calls that use the QP. Others may come after ibv_destroy_qp() has left it dangling. */
#define LBV_CMA_QP(id) LBV_OF(LBV_OF(id, qp), qp_num)

LBV_RDMACM_ENTRIES(LBV_DEFINE_ENTRY)
