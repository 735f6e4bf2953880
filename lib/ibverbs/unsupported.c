/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Verbs that the device lacks. The system's would follow private pointers in our objects. */

#include "user.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static int
refuse(struct ibv_context *context, const char *verb)
{
	return lbv_user_refuse(context, EOPNOTSUPP, "%s() is not supported", verb);
}

/* Define @p name, whose @p parameters lead to a @p context, and which fails as @p result does. */
#define REFUSED_AS(verb, type, name, parameters, context, result) \
	type name parameters                                      \
	{                                                         \
		return result(refuse(context, verb));             \
	}
#define REFUSED(type, name, ...) REFUSED_AS(#name, type, name, __VA_ARGS__)
/* One that is newer than the headers may be. */
#define NEWER(type, name, ...) REFUSED_AS("ibv_" #name, type, lbv_##name, __VA_ARGS__)
/* An empty slot of the table of operations would give the same errno, but no explanation. */
#define OPERATION(type, name, ...) REFUSED_AS("ibv_" #name, static type, name, __VA_ARGS__)
#define CONTEXT struct ibv_context *context

/* clang-format off */
REFUSED(struct ibv_mr *, ibv_reg_dmabuf_mr,
	(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova, int fd, int access),
	pd->context, lbv_as_null)
REFUSED(struct ibv_pd *, ibv_import_pd, (CONTEXT, uint32_t handle), context, lbv_as_null)
REFUSED(struct ibv_mr *, ibv_import_mr, (struct ibv_pd *pd, uint32_t handle), pd->context,
	lbv_as_null)
REFUSED(struct ibv_dm *, ibv_import_dm, (CONTEXT, uint32_t handle), context, lbv_as_null)
REFUSED(void, ibv_unimport_pd, (struct ibv_pd *pd), pd->context, (void))
REFUSED(void, ibv_unimport_mr, (struct ibv_mr *mr), mr->context, (void))
REFUSED(void, ibv_unimport_dm, (struct ibv_dm *dm), dm->context, (void))
REFUSED(int, ibv_query_ece, (struct ibv_qp *qp, struct ibv_ece *ece), qp->context, lbv_as_errno)
REFUSED(int, ibv_set_ece, (struct ibv_qp *qp, struct ibv_ece *ece), qp->context, lbv_as_errno)
REFUSED(int, ibv_resolve_eth_l2_from_gid,
	(CONTEXT, struct ibv_ah_attr *attr, uint8_t mac[ETHERNET_LL_SIZE], uint16_t *vlan),
	context, -lbv_as_errno)

NEWER(int, dm_export_dmabuf_fd, (struct ibv_dm *dm), dm->context, lbv_as_minus_one)
NEWER(struct lbv_dmah *, alloc_dmah, (CONTEXT, void *attr), context, lbv_as_null)
NEWER(int, query_comp_cntr_caps, (CONTEXT, void *caps, size_t size), context, lbv_as_errno)
NEWER(struct lbv_comp_cntr *, create_comp_cntr, (CONTEXT, void *attr), context, lbv_as_null)
NEWER(int, qp_attach_comp_cntr, (struct ibv_qp *qp, struct lbv_comp_cntr *counter, void *attr),
      qp->context, lbv_as_errno)

OPERATION(struct ibv_mr *, alloc_null_mr, (struct ibv_pd *pd), pd->context, lbv_as_null)
OPERATION(int, modify_qp_rate_limit, (struct ibv_qp *qp, struct ibv_qp_rate_limit_attr *attr),
	  qp->context, lbv_as_errno)
OPERATION(struct ibv_flow *, create_flow, (struct ibv_qp *qp, struct ibv_flow_attr *attr),
	  qp->context, lbv_as_null)
OPERATION(struct ibv_wq *, create_wq, (CONTEXT, struct ibv_wq_init_attr *attr), context,
	  lbv_as_null)
OPERATION(struct ibv_counters *, create_counters, (CONTEXT, struct ibv_counters_init_attr *attr),
	  context, lbv_as_null)
/* clang-format on */

struct ibv_context *
ibv_import_device(int cmd_fd)
{
	return lbv_as_null(-EOPNOTSUPP);
}

/* These take an object that cannot be made. */

#define ON_NO_OBJECT(name, ...)                   \
	int name(__VA_ARGS__)                     \
	{                                         \
		return lbv_as_errno(-EOPNOTSUPP); \
	}
#define COUNTER struct lbv_comp_cntr *counter

/* clang-format off */
ON_NO_OBJECT(lbv_dealloc_dmah, struct lbv_dmah *dmah)
ON_NO_OBJECT(lbv_destroy_comp_cntr, COUNTER)
ON_NO_OBJECT(lbv_set_comp_cntr, COUNTER, uint64_t value)
ON_NO_OBJECT(lbv_inc_comp_cntr, COUNTER, uint64_t value)
ON_NO_OBJECT(lbv_read_comp_cntr, COUNTER, uint64_t *value)
ON_NO_OBJECT(lbv_set_err_comp_cntr, COUNTER, uint64_t value)
ON_NO_OBJECT(lbv_inc_err_comp_cntr, COUNTER, uint64_t value)
ON_NO_OBJECT(lbv_read_err_comp_cntr, COUNTER, uint64_t *value)
/* clang-format on */

void
lbv_user_unsupported_ops(struct verbs_context *ops)
{
	ops->alloc_null_mr = alloc_null_mr;
	ops->modify_qp_rate_limit = modify_qp_rate_limit;
	ops->ibv_create_flow = create_flow;
	ops->create_wq = create_wq;
	ops->create_counters = create_counters;
}
