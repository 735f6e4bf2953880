/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ABI_CALLS_H
#define LBV_ABI_CALLS_H

/**
 * @file
 * The calls of libibverbs and librdmacm that a rule of --fail can name.
 */

/* clang-format off */
/** Those that --fail-each tries. */
#define LBV_SET_UP_CALLS(X) \
	X(ibv_advise_mr) X(ibv_alloc_buf) X(ibv_alloc_dm) X(ibv_alloc_mw) X(ibv_alloc_null_mr) \
	X(ibv_alloc_parent_domain) X(ibv_alloc_pd) X(ibv_alloc_td) X(ibv_attach_mcast) \
	X(ibv_create_ah) X(ibv_create_ah_from_wc) X(ibv_create_comp_channel) \
	X(ibv_create_counters) X(ibv_create_cq) X(ibv_create_cq_ex) X(ibv_create_flow) \
	X(ibv_create_qp) X(ibv_create_srq) X(ibv_create_wq) X(ibv_fork_init) \
	X(ibv_get_device_list) X(ibv_get_pkey_index) X(ibv_get_srq_num) X(ibv_import_device) \
	X(ibv_import_dm) X(ibv_import_mr) X(ibv_import_pd) X(ibv_init_ah_from_wc) \
	X(ibv_modify_cq) X(ibv_modify_qp) X(ibv_modify_qp_rate_limit) X(ibv_modify_srq) \
	X(ibv_open_device) X(ibv_open_qp) X(ibv_open_xrcd) X(ibv_qp_to_qp_ex) \
	X(ibv_query_device) X(ibv_query_device_ex) X(ibv_query_ece) X(ibv_query_gid) \
	X(ibv_query_gid_ex) X(ibv_query_gid_table) X(ibv_query_pkey) X(ibv_query_port) \
	X(ibv_query_port_speed) X(ibv_query_qp) X(ibv_query_srq) X(ibv_reg_dm_mr) \
	X(ibv_reg_dmabuf_mr) X(ibv_reg_mr) X(ibv_rereg_mr) X(ibv_resize_cq) \
	X(ibv_resolve_eth_l2_from_gid) X(ibv_set_ece) \
	X(rdma_accept) X(rdma_bind_addr) X(rdma_connect) X(rdma_create_ep) \
	X(rdma_create_event_channel) X(rdma_create_id) X(rdma_create_qp) X(rdma_create_qp_ex) \
	X(rdma_create_srq) X(rdma_create_srq_ex) X(rdma_establish) X(rdma_get_cm_event) \
	X(rdma_get_devices) X(rdma_get_remote_ece) X(rdma_get_request) X(rdma_getaddrinfo) \
	X(rdma_init_qp_attr) X(rdma_join_multicast) X(rdma_join_multicast_ex) X(rdma_listen) \
	X(rdma_migrate_id) X(rdma_query_addrinfo) X(rdma_resolve_addr) X(rdma_resolve_addrinfo) \
	X(rdma_resolve_route) X(rdma_set_local_ece) X(rdma_set_option)

/** Those that move data, wait for it, or tear down. */
#define LBV_OTHER_CALLS(X) \
	X(ibv_bind_mw) X(ibv_close_device) X(ibv_close_xrcd) X(ibv_dealloc_mw) X(ibv_dealloc_pd) \
	X(ibv_dealloc_td) X(ibv_dereg_mr) X(ibv_destroy_ah) X(ibv_destroy_comp_channel) \
	X(ibv_destroy_cq) X(ibv_destroy_qp) X(ibv_destroy_srq) X(ibv_detach_mcast) X(ibv_free_dm) \
	X(ibv_get_async_event) X(ibv_get_cq_event) X(ibv_memcpy_from_dm) X(ibv_memcpy_to_dm) \
	X(ibv_next_poll) X(ibv_poll_cq) X(ibv_post_recv) X(ibv_post_send) X(ibv_post_srq_recv) \
	X(ibv_query_rt_values_ex) X(ibv_req_notify_cq) X(ibv_start_poll) X(ibv_wr_complete) \
	X(rdma_ack_cm_event) X(rdma_destroy_id) X(rdma_disconnect) X(rdma_leave_multicast) \
	X(rdma_notify) X(rdma_reject) X(rdma_reject_ece) X(rdma_write_cm_event)

/** X(name, call): rdma-core's headers turn one into the other, or both do the same. */
#define LBV_CALL_ALIASES(X) \
	X(ibv_create_qp_ex, ibv_create_qp) X(ibv_create_srq_ex, ibv_create_srq) \
	X(ibv_reg_buf_mr, ibv_reg_mr) X(ibv_reg_mr_ex, ibv_reg_mr) X(ibv_reg_mr_iova, ibv_reg_mr) \
	X(ibv_reg_mr_iova2, ibv_reg_mr) X(rdma_dereg_mr, ibv_dereg_mr) \
	X(rdma_reg_msgs, ibv_reg_mr) X(rdma_reg_read, ibv_reg_mr) X(rdma_reg_write, ibv_reg_mr) \
	X(rdma_post_read, ibv_post_send) X(rdma_post_readv, ibv_post_send) \
	X(rdma_post_recv, ibv_post_recv) X(rdma_post_recvv, ibv_post_recv) \
	X(rdma_post_send, ibv_post_send) X(rdma_post_sendv, ibv_post_send) \
	X(rdma_post_ud_send, ibv_post_send) X(rdma_post_write, ibv_post_send) \
	X(rdma_post_writev, ibv_post_send) X(rdma_get_recv_comp, ibv_poll_cq) \
	X(rdma_get_send_comp, ibv_poll_cq)

enum lbv_call {
#define LBV_CALL_ID(name) LBV_CALL_##name,
	LBV_SET_UP_CALLS(LBV_CALL_ID)
	LBV_NB_SET_UP_CALLS,
	LBV_LAST_SET_UP_CALL = LBV_NB_SET_UP_CALLS - 1,
	LBV_OTHER_CALLS(LBV_CALL_ID)
	LBV_NB_CALLS,
#undef LBV_CALL_ID
};

static inline const char *
lbv_call_name(enum lbv_call call)
{
#define LBV_CALL_NAME(name) #name,
	static const char *const names[] = {
		LBV_SET_UP_CALLS(LBV_CALL_NAME) LBV_OTHER_CALLS(LBV_CALL_NAME)
	};
#undef LBV_CALL_NAME

	return names[call];
}
/* clang-format on */

#endif /* LBV_ABI_CALLS_H */
