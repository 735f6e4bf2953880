/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Verbs that the device lacks. The system's versions would follow private pointers in our objects.
 */

#include "user.h"

static int
refuse(struct ibv_context *context, const char *verb)
{
	return LBV_CONTEXT_REFUSE(context, EOPNOTSUPP, "%s() is not supported", verb);
}

struct ibv_mr *
ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset __rte_unused, size_t length __rte_unused,
		  uint64_t iova __rte_unused, int fd __rte_unused, int access __rte_unused)
{
	return lbv_as_null(refuse(pd->context, __func__));
}

struct ibv_context *
ibv_import_device(int cmd_fd __rte_unused)
{
	return lbv_as_null(-EOPNOTSUPP);
}

struct ibv_pd *
ibv_import_pd(struct ibv_context *context, uint32_t handle __rte_unused)
{
	return lbv_as_null(refuse(context, __func__));
}

struct ibv_mr *
ibv_import_mr(struct ibv_pd *pd, uint32_t handle __rte_unused)
{
	return lbv_as_null(refuse(pd->context, __func__));
}

struct ibv_dm *
ibv_import_dm(struct ibv_context *context, uint32_t handle __rte_unused)
{
	return lbv_as_null(refuse(context, __func__));
}

void
ibv_unimport_pd(struct ibv_pd *pd)
{
	refuse(pd->context, __func__);
}

void
ibv_unimport_mr(struct ibv_mr *mr)
{
	refuse(mr->context, __func__);
}

void
ibv_unimport_dm(struct ibv_dm *dm)
{
	refuse(dm->context, __func__);
}

int
ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece __rte_unused)
{
	return lbv_as_errno(refuse(qp->context, __func__));
}

int
ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece __rte_unused)
{
	return lbv_as_errno(refuse(qp->context, __func__));
}

int
ibv_resolve_eth_l2_from_gid(struct ibv_context *context, struct ibv_ah_attr *attr __rte_unused,
			    uint8_t mac[ETHERNET_LL_SIZE] __rte_unused, uint16_t *vlan __rte_unused)
{
	return -lbv_as_errno(refuse(context, __func__));
}
