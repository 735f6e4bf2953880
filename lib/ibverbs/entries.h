/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_ENTRIES_H
#define LBV_IBVERBS_ENTRIES_H

/**
 * @file
 * The exported calls that can fail. entries.c defines each symbol, with the check for --fail; the
 * other files' definitions stand behind it. provider/testing.h explains the columns.
 */

#include <provider/testing.h>

/* clang-format off */
#define LBV_IBVERBS_ENTRIES(X) \
	X(ibv_get_device_list, ibv_get_device_list, struct ibv_device **, (int *count), (count), \
	  NULL, 0, LBV_AS_NO_LIST(count)) \
	X(ibv_open_device, ibv_open_device, struct ibv_context *, (struct ibv_device *device), \
	  (device), naming(device), 0, lbv_as_null) \
	X(ibv_import_device, ibv_import_device, struct ibv_context *, (int fd), (fd), NULL, 0, \
	  lbv_as_null) \
	X(ibv_close_device, ibv_close_device, int, (struct ibv_context *context), (context), \
	  context, 0, lbv_as_minus_one) \
	X(ibv_fork_init, ibv_fork_init, int, (void), (), NULL, 0, lbv_as_errno) \
	X(ibv_query_device, ibv_query_device, int, (struct ibv_context *context, \
	  struct ibv_device_attr *attr), (context, attr), context, 0, lbv_as_errno) \
	X(ibv_query_port, ibv_query_port, int, (struct ibv_context *context, uint8_t port, \
	  struct _compat_ibv_port_attr *attr), (context, port, attr), context, 0, lbv_as_errno) \
	X(ibv_query_gid, ibv_query_gid, int, (struct ibv_context *context, uint8_t port, \
	  int index, union ibv_gid *gid), (context, port, index, gid), context, 0, \
	  lbv_as_minus_one) \
	X(_ibv_query_gid_ex, ibv_query_gid_ex, int, (struct ibv_context *context, uint32_t port, \
	  uint32_t index, struct ibv_gid_entry *entry, uint32_t flags, size_t size), (context, \
	  port, index, entry, flags, size), context, 0, lbv_as_errno) \
	X(_ibv_query_gid_table, ibv_query_gid_table, ssize_t, (struct ibv_context *context, \
	  struct ibv_gid_entry *entries, size_t count, uint32_t flags, size_t size), (context, \
	  entries, count, flags, size), context, 0, -lbv_as_errno) \
	X(ibv_query_pkey, ibv_query_pkey, int, (struct ibv_context *context, uint8_t port, \
	  int index, __be16 *pkey), (context, port, index, pkey), context, 0, lbv_as_minus_one) \
	X(ibv_get_pkey_index, ibv_get_pkey_index, int, (struct ibv_context *context, \
	  uint8_t port, __be16 pkey), (context, port, pkey), context, 0, lbv_as_minus_one) \
	X(ibv_get_async_event, ibv_get_async_event, int, (struct ibv_context *context, \
	  struct ibv_async_event *event), (context, event), context, 0, lbv_as_minus_one) \
	X(ibv_alloc_pd, ibv_alloc_pd, struct ibv_pd *, (struct ibv_context *context), (context), \
	  context, 0, lbv_as_null) \
	X(ibv_import_pd, ibv_import_pd, struct ibv_pd *, (struct ibv_context *context, \
	  uint32_t handle), (context, handle), context, 0, lbv_as_null) \
	X(ibv_dealloc_pd, ibv_dealloc_pd, int, (struct ibv_pd *pd), (pd), LBV_OF(pd, context), \
	  0, lbv_as_errno) \
	X(ibv_reg_mr, ibv_reg_mr, struct ibv_mr *, (struct ibv_pd *pd, void *addr, \
	  size_t length, int access), (pd, addr, length, access), LBV_OF(pd, context), 0, \
	  lbv_as_null) \
	X(ibv_reg_mr_iova, ibv_reg_mr, struct ibv_mr *, (struct ibv_pd *pd, void *addr, \
	  size_t length, uint64_t iova, int access), (pd, addr, length, iova, access), \
	  LBV_OF(pd, context), 0, lbv_as_null) \
	X(ibv_reg_mr_iova2, ibv_reg_mr, struct ibv_mr *, (struct ibv_pd *pd, void *addr, \
	  size_t length, uint64_t iova, unsigned int access), (pd, addr, length, iova, access), \
	  LBV_OF(pd, context), 0, lbv_as_null) \
	X(ibv_reg_dmabuf_mr, ibv_reg_dmabuf_mr, struct ibv_mr *, (struct ibv_pd *pd, \
	  uint64_t offset, size_t length, uint64_t iova, int fd, int access), (pd, offset, \
	  length, iova, fd, access), LBV_OF(pd, context), 0, lbv_as_null) \
	X(ibv_import_mr, ibv_import_mr, struct ibv_mr *, (struct ibv_pd *pd, uint32_t handle), \
	  (pd, handle), LBV_OF(pd, context), 0, lbv_as_null) \
	X(ibv_import_dm, ibv_import_dm, struct ibv_dm *, (struct ibv_context *context, \
	  uint32_t handle), (context, handle), context, 0, lbv_as_null) \
	X(ibv_rereg_mr, ibv_rereg_mr, int, (struct ibv_mr *mr, int flags, struct ibv_pd *pd, \
	  void *addr, size_t length, int access), (mr, flags, pd, addr, length, access), \
	  LBV_OF(mr, context), 0, as_failed_command) \
	X(ibv_dereg_mr, ibv_dereg_mr, int, (struct ibv_mr *mr), (mr), LBV_OF(mr, context), 0, \
	  lbv_as_errno) \
	X(ibv_create_comp_channel, ibv_create_comp_channel, struct ibv_comp_channel *, \
	  (struct ibv_context *context), (context), context, 0, lbv_as_null) \
	X(ibv_destroy_comp_channel, ibv_destroy_comp_channel, int, \
	  (struct ibv_comp_channel *channel), (channel), LBV_OF(channel, context), 0, \
	  lbv_as_errno) \
	X(ibv_get_cq_event, ibv_get_cq_event, int, (struct ibv_comp_channel *channel, \
	  struct ibv_cq **cq, void **cq_context), (channel, cq, cq_context), LBV_OF(channel, \
	  context), 0, lbv_as_minus_one) \
	X(ibv_create_cq, ibv_create_cq, struct ibv_cq *, (struct ibv_context *context, \
	  int entries, void *cq_context, struct ibv_comp_channel *channel, int vector), \
	  (context, entries, cq_context, channel, vector), context, 0, lbv_as_null) \
	X(ibv_resize_cq, ibv_resize_cq, int, (struct ibv_cq *cq, int entries), (cq, entries), \
	  LBV_OF(cq, context), 0, lbv_as_errno) \
	X(ibv_destroy_cq, ibv_destroy_cq, int, (struct ibv_cq *cq), (cq), LBV_OF(cq, context), \
	  0, lbv_as_errno) \
	X(ibv_create_srq, ibv_create_srq, struct ibv_srq *, (struct ibv_pd *pd, \
	  struct ibv_srq_init_attr *attr), (pd, attr), LBV_OF(pd, context), 0, lbv_as_null) \
	X(ibv_modify_srq, ibv_modify_srq, int, (struct ibv_srq *srq, struct ibv_srq_attr *attr, \
	  int mask), (srq, attr, mask), LBV_OF(srq, context), 0, lbv_as_errno) \
	X(ibv_query_srq, ibv_query_srq, int, (struct ibv_srq *srq, struct ibv_srq_attr *attr), \
	  (srq, attr), LBV_OF(srq, context), 0, lbv_as_errno) \
	X(ibv_destroy_srq, ibv_destroy_srq, int, (struct ibv_srq *srq), (srq), LBV_OF(srq, \
	  context), 0, lbv_as_errno) \
	X(ibv_create_qp, ibv_create_qp, struct ibv_qp *, (struct ibv_pd *pd, \
	  struct ibv_qp_init_attr *attr), (pd, attr), LBV_OF(pd, context), 0, lbv_as_null) \
	X(ibv_qp_to_qp_ex, ibv_qp_to_qp_ex, struct ibv_qp_ex *, (struct ibv_qp *qp), (qp), \
	  LBV_OF(qp, context), LBV_OF(qp, qp_num), lbv_as_null) \
	X(ibv_modify_qp, ibv_modify_qp, int, (struct ibv_qp *qp, struct ibv_qp_attr *attr, \
	  int mask), (qp, attr, mask), LBV_OF(qp, context), LBV_OF(qp, qp_num), lbv_as_errno) \
	X(ibv_query_qp, ibv_query_qp, int, (struct ibv_qp *qp, struct ibv_qp_attr *attr, \
	  int mask, struct ibv_qp_init_attr *init_attr), (qp, attr, mask, init_attr), LBV_OF(qp, \
	  context), LBV_OF(qp, qp_num), lbv_as_errno) \
	X(ibv_query_ece, ibv_query_ece, int, (struct ibv_qp *qp, struct ibv_ece *ece), (qp, \
	  ece), LBV_OF(qp, context), LBV_OF(qp, qp_num), lbv_as_errno) \
	X(ibv_set_ece, ibv_set_ece, int, (struct ibv_qp *qp, struct ibv_ece *ece), (qp, ece), \
	  LBV_OF(qp, context), LBV_OF(qp, qp_num), lbv_as_errno) \
	X(ibv_attach_mcast, ibv_attach_mcast, int, (struct ibv_qp *qp, const union ibv_gid *gid, \
	  uint16_t lid), (qp, gid, lid), LBV_OF(qp, context), LBV_OF(qp, qp_num), lbv_as_errno) \
	X(ibv_detach_mcast, ibv_detach_mcast, int, (struct ibv_qp *qp, const union ibv_gid *gid, \
	  uint16_t lid), (qp, gid, lid), LBV_OF(qp, context), LBV_OF(qp, qp_num), lbv_as_errno) \
	X(ibv_destroy_qp, ibv_destroy_qp, int, (struct ibv_qp *qp), (qp), LBV_OF(qp, context), \
	  LBV_OF(qp, qp_num), lbv_as_errno) \
	X(ibv_create_ah, ibv_create_ah, struct ibv_ah *, (struct ibv_pd *pd, \
	  struct ibv_ah_attr *attr), (pd, attr), LBV_OF(pd, context), 0, lbv_as_null) \
	X(ibv_create_ah_from_wc, ibv_create_ah_from_wc, struct ibv_ah *, (struct ibv_pd *pd, \
	  struct ibv_wc *wc, struct ibv_grh *grh, uint8_t port), (pd, wc, grh, port), LBV_OF(pd, \
	  context), 0, lbv_as_null) \
	X(ibv_init_ah_from_wc, ibv_init_ah_from_wc, int, (struct ibv_context *context, \
	  uint8_t port, struct ibv_wc *wc, struct ibv_grh *grh, struct ibv_ah_attr *attr), \
	  (context, port, wc, grh, attr), context, 0, lbv_as_minus_one) \
	X(ibv_resolve_eth_l2_from_gid, ibv_resolve_eth_l2_from_gid, int, \
	  (struct ibv_context *context, struct ibv_ah_attr *attr, uint8_t mac[ETHERNET_LL_SIZE], \
	  uint16_t *vlan), (context, attr, mac, vlan), context, 0, -lbv_as_errno) \
	X(ibv_destroy_ah, ibv_destroy_ah, int, (struct ibv_ah *ah), (ah), LBV_OF(ah, context), \
	  0, lbv_as_errno)
/* clang-format on */

LBV_IBVERBS_ENTRIES(LBV_RENAME_ENTRY)

#endif /* LBV_IBVERBS_ENTRIES_H */
