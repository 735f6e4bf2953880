/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_RDMACM_ENTRIES_H
#define LBV_RDMACM_ENTRIES_H

/**
 * @file
 * The exported calls that can fail. entries.c defines each symbol, with the check for --fail; the
 * other files' definitions stand behind it. provider/testing.h explains the columns.
 */

#include <provider/testing.h>

/* clang-format off */
#define LBV_RDMACM_ENTRIES(X) \
	X(rdma_get_devices, rdma_get_devices, struct ibv_context **, (int *count), (count), \
	  NULL, 0, LBV_AS_NO_LIST(count)) \
	X(rdma_getaddrinfo, rdma_getaddrinfo, int, (const char *node, const char *service, \
	  const struct rdma_addrinfo *hints, struct rdma_addrinfo **info), (node, service, \
	  hints, info), NULL, 0, lbv_as_minus_one) \
	X(rdma_create_event_channel, rdma_create_event_channel, struct rdma_event_channel *, \
	  (void), (), NULL, 0, lbv_as_null) \
	X(rdma_get_cm_event, rdma_get_cm_event, int, (struct rdma_event_channel *channel, \
	  struct rdma_cm_event **event), (channel, event), NULL, 0, lbv_as_minus_one) \
	X(rdma_ack_cm_event, rdma_ack_cm_event, int, (struct rdma_cm_event *event), (event), \
	  NULL, 0, lbv_as_minus_one) \
	X(rdma_create_id, rdma_create_id, int, (struct rdma_event_channel *channel, \
	  struct rdma_cm_id **made, void *id_context, enum rdma_port_space space), (channel, \
	  made, id_context, space), NULL, 0, lbv_as_minus_one) \
	X(rdma_create_ep, rdma_create_ep, int, (struct rdma_cm_id **made, \
	  struct rdma_addrinfo *info, struct ibv_pd *pd, struct ibv_qp_init_attr *attr), (made, \
	  info, pd, attr), NULL, 0, lbv_as_minus_one) \
	X(rdma_destroy_id, rdma_destroy_id, int, (struct rdma_cm_id *id), (id), LBV_OF(id, \
	  verbs), 0, lbv_as_minus_one) \
	X(rdma_migrate_id, rdma_migrate_id, int, (struct rdma_cm_id *id, \
	  struct rdma_event_channel *channel), (id, channel), LBV_OF(id, verbs), 0, \
	  lbv_as_minus_one) \
	X(rdma_set_option, rdma_set_option, int, (struct rdma_cm_id *id, int level, int name, \
	  void *option, size_t size), (id, level, name, option, size), LBV_OF(id, verbs), \
	  0, lbv_as_minus_one) \
	X(rdma_bind_addr, rdma_bind_addr, int, (struct rdma_cm_id *id, struct sockaddr *addr), \
	  (id, addr), LBV_OF(id, verbs), 0, lbv_as_minus_one) \
	X(rdma_listen, rdma_listen, int, (struct rdma_cm_id *id, int backlog), (id, backlog), \
	  LBV_OF(id, verbs), 0, lbv_as_minus_one) \
	X(rdma_get_request, rdma_get_request, int, (struct rdma_cm_id *id, \
	  struct rdma_cm_id **made), (id, made), LBV_OF(id, verbs), 0, \
	  lbv_as_minus_one) \
	X(rdma_resolve_addr, rdma_resolve_addr, int, (struct rdma_cm_id *id, \
	  struct sockaddr *source, struct sockaddr *destination, int timeout_ms), (id, source, \
	  destination, timeout_ms), LBV_OF(id, verbs), 0, lbv_as_minus_one) \
	X(rdma_resolve_route, rdma_resolve_route, int, (struct rdma_cm_id *id, int timeout_ms), \
	  (id, timeout_ms), LBV_OF(id, verbs), 0, lbv_as_minus_one) \
	X(rdma_create_qp, rdma_create_qp, int, (struct rdma_cm_id *id, struct ibv_pd *pd, \
	  struct ibv_qp_init_attr *attr), (id, pd, attr), LBV_OF(id, verbs), 0, \
	  lbv_as_minus_one) \
	X(rdma_create_qp_ex, rdma_create_qp_ex, int, (struct rdma_cm_id *id, \
	  struct ibv_qp_init_attr_ex *attr), (id, attr), LBV_OF(id, verbs), 0, \
	  lbv_as_minus_one) \
	X(rdma_create_srq, rdma_create_srq, int, (struct rdma_cm_id *id, struct ibv_pd *pd, \
	  struct ibv_srq_init_attr *attr), (id, pd, attr), LBV_OF(id, verbs), 0, \
	  lbv_as_minus_one) \
	X(rdma_create_srq_ex, rdma_create_srq_ex, int, (struct rdma_cm_id *id, \
	  struct ibv_srq_init_attr_ex *attr), (id, attr), LBV_OF(id, verbs), 0, \
	  lbv_as_minus_one) \
	X(rdma_init_qp_attr, rdma_init_qp_attr, int, (struct rdma_cm_id *id, \
	  struct ibv_qp_attr *attr, int *mask), (id, attr, mask), LBV_OF(id, verbs), \
	  0, lbv_as_minus_one) \
	X(rdma_connect, rdma_connect, int, (struct rdma_cm_id *id, \
	  struct rdma_conn_param *param), (id, param), LBV_OF(id, verbs), LBV_CMA_QP(id), \
	  lbv_as_minus_one) \
	X(rdma_accept, rdma_accept, int, (struct rdma_cm_id *id, struct rdma_conn_param *param), \
	  (id, param), LBV_OF(id, verbs), LBV_CMA_QP(id), lbv_as_minus_one) \
	X(rdma_reject, rdma_reject, int, (struct rdma_cm_id *id, const void *data, \
	  uint8_t length), (id, data, length), LBV_OF(id, verbs), 0, \
	  lbv_as_minus_one) \
	X(rdma_reject_ece, rdma_reject_ece, int, (struct rdma_cm_id *id, const void *data, \
	  uint8_t length), (id, data, length), LBV_OF(id, verbs), 0, \
	  lbv_as_minus_one) \
	X(rdma_establish, rdma_establish, int, (struct rdma_cm_id *id), (id), LBV_OF(id, verbs), \
	  0, lbv_as_minus_one) \
	X(rdma_notify, rdma_notify, int, (struct rdma_cm_id *id, enum ibv_event_type event), \
	  (id, event), LBV_OF(id, verbs), 0, lbv_as_minus_one) \
	X(rdma_disconnect, rdma_disconnect, int, (struct rdma_cm_id *id), (id), LBV_OF(id, \
	  verbs), LBV_CMA_QP(id), lbv_as_minus_one) \
	X(rdma_set_local_ece, rdma_set_local_ece, int, (struct rdma_cm_id *id, \
	  struct ibv_ece *ece), (id, ece), LBV_OF(id, verbs), 0, lbv_as_minus_one) \
	X(rdma_get_remote_ece, rdma_get_remote_ece, int, (struct rdma_cm_id *id, \
	  struct ibv_ece *ece), (id, ece), LBV_OF(id, verbs), 0, lbv_as_minus_one) \
	X(rdma_join_multicast, rdma_join_multicast, int, (struct rdma_cm_id *id, \
	  struct sockaddr *addr, void *join_context), (id, addr, join_context), LBV_OF(id, \
	  verbs), 0, lbv_as_minus_one) \
	X(rdma_join_multicast_ex, rdma_join_multicast_ex, int, (struct rdma_cm_id *id, \
	  struct rdma_cm_join_mc_attr_ex *attr, void *join_context), (id, attr, join_context), \
	  LBV_OF(id, verbs), 0, lbv_as_minus_one) \
	X(rdma_leave_multicast, rdma_leave_multicast, int, (struct rdma_cm_id *id, \
	  struct sockaddr *addr), (id, addr), LBV_OF(id, verbs), 0, \
	  lbv_as_minus_one)
/* clang-format on */

LBV_RDMACM_ENTRIES(LBV_RENAME_ENTRY)

#endif /* LBV_RDMACM_ENTRIES_H */
