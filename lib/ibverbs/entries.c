/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Where a program's calls come in, but for those that move data, which check for themselves. */

#include "user.h"

/* Stands for a context that is yet to be opened on the device. */
#define naming(listed) ((listed) != NULL ? &(struct ibv_context){.device = (listed)} : NULL)

static int
as_failed_command(int ret)
{
	errno = -ret;
	return IBV_REREG_MR_ERR_CMD;
}

LBV_IBVERBS_ENTRIES(LBV_DEFINE_ENTRY)

/* The inline verbs go through these members of a context. */
/* clang-format off */
#define EXTENDED_OPERATIONS(X) \
	X(query_device_ex, ibv_query_device_ex, int, (struct ibv_context *context, \
	  const struct ibv_query_device_ex_input *input, struct ibv_device_attr_ex *attr, \
	  size_t size), (context, input, attr, size), context, 0, lbv_as_errno) \
	X(query_port, ibv_query_port, int, (struct ibv_context *context, uint8_t port, \
	  struct ibv_port_attr *attr, size_t size), (context, port, attr, size), context, 0, \
	  lbv_as_errno) \
	X(query_rt_values, ibv_query_rt_values_ex, int, (struct ibv_context *context, \
	  struct ibv_values_ex *values), (context, values), context, 0, lbv_as_errno) \
	X(alloc_td, ibv_alloc_td, struct ibv_td *, (struct ibv_context *context, \
	  struct ibv_td_init_attr *attr), (context, attr), context, 0, lbv_as_null) \
	X(dealloc_td, ibv_dealloc_td, int, (struct ibv_td *td), (td), LBV_OF(td, context), 0, \
	  lbv_as_errno) \
	X(alloc_parent_domain, ibv_alloc_parent_domain, struct ibv_pd *, \
	  (struct ibv_context *context, struct ibv_parent_domain_init_attr *attr), (context, \
	  attr), context, 0, lbv_as_null) \
	X(open_xrcd, ibv_open_xrcd, struct ibv_xrcd *, (struct ibv_context *context, \
	  struct ibv_xrcd_init_attr *attr), (context, attr), context, 0, lbv_as_null) \
	X(close_xrcd, ibv_close_xrcd, int, (struct ibv_xrcd *xrcd), (xrcd), LBV_OF(xrcd, \
	  context), 0, lbv_as_errno) \
	X(alloc_null_mr, ibv_alloc_null_mr, struct ibv_mr *, (struct ibv_pd *pd), (pd), \
	  LBV_OF(pd, context), 0, lbv_as_null) \
	X(advise_mr, ibv_advise_mr, int, (struct ibv_pd *pd, enum ibv_advise_mr_advice advice, \
	  uint32_t flags, struct ibv_sge *list, uint32_t count), (pd, advice, flags, list, \
	  count), LBV_OF(pd, context), 0, lbv_as_errno) \
	X(alloc_dm, ibv_alloc_dm, struct ibv_dm *, (struct ibv_context *context, \
	  struct ibv_alloc_dm_attr *attr), (context, attr), context, 0, lbv_as_null) \
	X(free_dm, ibv_free_dm, int, (struct ibv_dm *dm), (dm), LBV_OF(dm, context), 0, \
	  lbv_as_errno) \
	X(reg_dm_mr, ibv_reg_dm_mr, struct ibv_mr *, (struct ibv_pd *pd, struct ibv_dm *dm, \
	  uint64_t offset, size_t length, unsigned int access), (pd, dm, offset, length, \
	  access), LBV_OF(pd, context), 0, lbv_as_null) \
	X(create_cq_ex, ibv_create_cq_ex, struct ibv_cq_ex *, (struct ibv_context *context, \
	  struct ibv_cq_init_attr_ex *attr), (context, attr), context, 0, lbv_as_null) \
	X(modify_cq, ibv_modify_cq, int, (struct ibv_cq *cq, struct ibv_modify_cq_attr *attr), \
	  (cq, attr), LBV_OF(cq, context), 0, lbv_as_errno) \
	X(create_srq_ex, ibv_create_srq, struct ibv_srq *, (struct ibv_context *context, \
	  struct ibv_srq_init_attr_ex *attr), (context, attr), context, 0, lbv_as_null) \
	X(get_srq_num, ibv_get_srq_num, int, (struct ibv_srq *srq, uint32_t *number), (srq, \
	  number), LBV_OF(srq, context), 0, lbv_as_errno) \
	X(create_qp_ex, ibv_create_qp, struct ibv_qp *, (struct ibv_context *context, \
	  struct ibv_qp_init_attr_ex *attr), (context, attr), context, 0, lbv_as_null) \
	X(open_qp, ibv_open_qp, struct ibv_qp *, (struct ibv_context *context, \
	  struct ibv_qp_open_attr *attr), (context, attr), context, 0, lbv_as_null) \
	X(modify_qp_rate_limit, ibv_modify_qp_rate_limit, int, (struct ibv_qp *qp, \
	  struct ibv_qp_rate_limit_attr *attr), (qp, attr), LBV_OF(qp, context), LBV_OF(qp, \
	  qp_num), lbv_as_errno) \
	X(ibv_create_flow, ibv_create_flow, struct ibv_flow *, (struct ibv_qp *qp, \
	  struct ibv_flow_attr *attr), (qp, attr), LBV_OF(qp, context), LBV_OF(qp, qp_num), \
	  lbv_as_null) \
	X(create_wq, ibv_create_wq, struct ibv_wq *, (struct ibv_context *context, \
	  struct ibv_wq_init_attr *attr), (context, attr), context, 0, lbv_as_null) \
	X(create_counters, ibv_create_counters, struct ibv_counters *, \
	  (struct ibv_context *context, struct ibv_counters_init_attr *attr), (context, attr), \
	  context, 0, lbv_as_null)

#define PLAIN_OPERATIONS(X) \
	X(alloc_mw, ibv_alloc_mw, struct ibv_mw *, (struct ibv_pd *pd, enum ibv_mw_type type), \
	  (pd, type), LBV_OF(pd, context), 0, lbv_as_null) \
	X(dealloc_mw, ibv_dealloc_mw, int, (struct ibv_mw *mw), (mw), LBV_OF(mw, context), 0, \
	  lbv_as_errno)
/* clang-format on */

/* What the other files have put there. Set under lbv_clients_lock, before any context is open. */
static struct verbs_context inner;

#define DEFINE_EXTENDED(member, ...) \
	static LBV_DEFINE_CHECKED(checked_##member, inner.member, __VA_ARGS__)
#define DEFINE_PLAIN(member, ...) \
	static LBV_DEFINE_CHECKED(checked_##member, inner.context.ops.member, __VA_ARGS__)

EXTENDED_OPERATIONS(DEFINE_EXTENDED)
PLAIN_OPERATIONS(DEFINE_PLAIN)

#define REPLACE_EXTENDED(member, ...) ops->member = checked_##member;
#define REPLACE_PLAIN(member, ...) ops->context.ops.member = checked_##member;

void
lbv_user_check_ops(struct verbs_context *ops)
{
	if (inner.sz == 0)
		inner = *ops;
	EXTENDED_OPERATIONS(REPLACE_EXTENDED)
	PLAIN_OPERATIONS(REPLACE_PLAIN)
}
