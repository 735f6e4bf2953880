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

struct ibv_mr *
ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova, int fd,
		  int access)
{
	return lbv_as_null(refuse(pd->context, __func__));
}

struct ibv_context *
ibv_import_device(int cmd_fd)
{
	return lbv_as_null(-EOPNOTSUPP);
}

struct ibv_pd *
ibv_import_pd(struct ibv_context *context, uint32_t handle)
{
	return lbv_as_null(refuse(context, __func__));
}

struct ibv_mr *
ibv_import_mr(struct ibv_pd *pd, uint32_t handle)
{
	return lbv_as_null(refuse(pd->context, __func__));
}

struct ibv_dm *
ibv_import_dm(struct ibv_context *context, uint32_t handle)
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
ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	return lbv_as_errno(refuse(qp->context, __func__));
}

int
ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	return lbv_as_errno(refuse(qp->context, __func__));
}

int
ibv_resolve_eth_l2_from_gid(struct ibv_context *context, struct ibv_ah_attr *attr,
			    uint8_t mac[ETHERNET_LL_SIZE], uint16_t *vlan)
{
	return -lbv_as_errno(refuse(context, __func__));
}

struct lbv_dmah *
lbv_alloc_dmah(struct ibv_context *context, void *attr)
{
	return lbv_as_null(refuse(context, "ibv_alloc_dmah"));
}

int
lbv_query_comp_cntr_caps(struct ibv_context *context, void *caps, size_t size)
{
	return lbv_as_errno(refuse(context, "ibv_query_comp_cntr_caps"));
}

struct lbv_comp_cntr *
lbv_create_comp_cntr(struct ibv_context *context, void *attr)
{
	return lbv_as_null(refuse(context, "ibv_create_comp_cntr"));
}

int
lbv_qp_attach_comp_cntr(struct ibv_qp *qp, struct lbv_comp_cntr *counter, void *attr)
{
	return lbv_as_errno(refuse(qp->context, "ibv_qp_attach_comp_cntr"));
}

/* These take an object that cannot be made. */

int
lbv_dm_export_dmabuf_fd(struct ibv_dm *dm)
{
	return lbv_as_minus_one(-EOPNOTSUPP);
}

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

/* An empty slot of the table would give the same errno, but no explanation. */

static struct ibv_dm *
alloc_dm(struct ibv_context *context, struct ibv_alloc_dm_attr *attr)
{
	return lbv_as_null(refuse(context, "ibv_alloc_dm"));
}

static struct ibv_mr *
alloc_null_mr(struct ibv_pd *pd)
{
	return lbv_as_null(refuse(pd->context, "ibv_alloc_null_mr"));
}

static int
advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags, struct ibv_sge *list,
	  uint32_t count)
{
	return lbv_as_errno(refuse(pd->context, "ibv_advise_mr"));
}

static int
modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr)
{
	return lbv_as_errno(refuse(cq->context, "ibv_modify_cq"));
}

static int
modify_qp_rate_limit(struct ibv_qp *qp, struct ibv_qp_rate_limit_attr *attr)
{
	return lbv_as_errno(refuse(qp->context, "ibv_modify_qp_rate_limit"));
}

static struct ibv_flow *
create_flow(struct ibv_qp *qp, struct ibv_flow_attr *attr)
{
	return lbv_as_null(refuse(qp->context, "ibv_create_flow"));
}

static struct ibv_wq *
create_wq(struct ibv_context *context, struct ibv_wq_init_attr *attr)
{
	return lbv_as_null(refuse(context, "ibv_create_wq"));
}

static struct ibv_counters *
create_counters(struct ibv_context *context, struct ibv_counters_init_attr *attr)
{
	return lbv_as_null(refuse(context, "ibv_create_counters"));
}

void
lbv_user_unsupported_ops(struct verbs_context *ops)
{
	ops->alloc_dm = alloc_dm;
	ops->alloc_null_mr = alloc_null_mr;
	ops->advise_mr = advise_mr;
	ops->modify_cq = modify_cq;
	ops->modify_qp_rate_limit = modify_qp_rate_limit;
	ops->ibv_create_flow = create_flow;
	ops->create_wq = create_wq;
	ops->create_counters = create_counters;
}
