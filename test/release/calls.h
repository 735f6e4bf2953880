/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The calls of release 0.1. Never change them. */

const char *lbv_last_error(void);
const char *lbv_version(void);
int lbv_device_create(const struct lbv_device_config *config, struct lbv_device **device);
void lbv_device_destroy(struct lbv_device *device);
const struct lbv_device_config *lbv_device_get_config(const struct lbv_device *device);
uint64_t lbv_device_time_ns(const struct lbv_device *device);
void lbv_query_device(const struct lbv_device *device, struct ibv_device_attr_ex *attr);
int lbv_query_port(struct lbv_device *device, uint8_t port, struct ibv_port_attr *attr);
int lbv_query_gid(struct lbv_device *device, uint32_t index, union ibv_gid *gid);
void lbv_port_set_up(struct lbv_device *device, bool up);
unsigned int lbv_worker_step(struct lbv_device *device, unsigned int worker);
void lbv_worker_run(struct lbv_device *device, unsigned int worker);
unsigned int lbv_control_step(struct lbv_device *device);
void lbv_control_run(struct lbv_device *device);
int lbv_control_fd(const struct lbv_device *device);
void lbv_device_stop(struct lbv_device *device);
int lbv_device_listen(struct lbv_device *device, const char *socket_path);
void lbv_device_stop_when_unused(struct lbv_device *device, unsigned int patience_ms);
int lbv_context_open(struct lbv_device *device, unsigned int flags, struct lbv_context **context);
void lbv_context_close(struct lbv_context *context);
int lbv_context_event_fd(const struct lbv_context *context);
int lbv_context_get_event(struct lbv_context *context, struct lbv_async_event *event);
int lbv_pd_alloc(struct lbv_context *context, struct lbv_pd **pd);
int lbv_pd_dealloc(struct lbv_pd *pd);
int lbv_mr_register(struct lbv_pd *pd, void *addr, size_t length, unsigned int access,
		    struct lbv_mr **mr);
int lbv_mr_register_iova(struct lbv_pd *pd, const struct lbv_mr_attr *attr, struct lbv_mr **mr);
int lbv_mr_reregister(struct lbv_mr *mr, unsigned int flags, struct lbv_pd *pd,
		      const struct lbv_mr_attr *attr);
int lbv_mr_deregister(struct lbv_mr *mr);
struct ibv_mr *lbv_mr_verbs(struct lbv_mr *mr);
int lbv_mw_alloc(struct lbv_pd *pd, enum ibv_mw_type type, struct lbv_mw **mw);
int lbv_mw_dealloc(struct lbv_mw *mw);
struct ibv_mw *lbv_mw_verbs(struct lbv_mw *mw);
int lbv_buffers_create(struct lbv_pd *pd, unsigned int count, size_t size, unsigned int access,
		       int socket_id, struct lbv_buffers **buffers);
int lbv_buffers_free(struct lbv_buffers *buffers);
struct rte_mempool *lbv_buffers_mempool(const struct lbv_buffers *buffers);
struct lbv_mr *lbv_buffers_mr(const struct lbv_buffers *buffers);
int lbv_channel_create(struct lbv_context *context, struct lbv_channel **channel);
int lbv_channel_destroy(struct lbv_channel *channel);
int lbv_channel_fd(const struct lbv_channel *channel);
int lbv_channel_get_event(struct lbv_channel *channel, uint64_t *cookie);
int lbv_cq_create(struct lbv_context *context, const struct lbv_cq_init_attr *attr,
		  struct lbv_cq **cq);
int lbv_cq_destroy(struct lbv_cq *cq);
int lbv_cq_resize(struct lbv_cq *cq, uint32_t entries);
uint32_t lbv_cq_capacity(const struct lbv_cq *cq);
int lbv_cq_poll(struct lbv_cq *cq, int max, struct ibv_wc *wc);
int lbv_cq_poll_timed(struct lbv_cq *cq, int max, struct ibv_wc *wc, uint64_t *times_ns);
void lbv_cq_notify(struct lbv_cq *cq, bool solicited_only);
int lbv_xrcd_open(struct lbv_context *context, int fd, int oflags, struct lbv_xrcd **xrcd);
int lbv_xrcd_close(struct lbv_xrcd *xrcd);
int lbv_srq_create(struct lbv_pd *pd, struct lbv_srq_init_attr *attr, struct lbv_srq **srq);
int lbv_srq_destroy(struct lbv_srq *srq);
int lbv_srq_modify(struct lbv_srq *srq, const struct ibv_srq_attr *attr, unsigned int mask);
void lbv_srq_query(struct lbv_srq *srq, struct ibv_srq_attr *attr);
uint32_t lbv_srq_num(const struct lbv_srq *srq);
int lbv_qp_create(struct lbv_pd *pd, struct lbv_qp_init_attr *attr, struct lbv_qp **qp);
int lbv_qp_destroy(struct lbv_qp *qp);
int lbv_qp_modify(struct lbv_qp *qp, const struct ibv_qp_attr *attr, unsigned int mask);
void lbv_qp_query(struct lbv_qp *qp, struct ibv_qp_attr *attr);
uint32_t lbv_qp_num(const struct lbv_qp *qp);
int lbv_qp_attach_mcast(struct lbv_qp *qp, const union ibv_gid *gid);
int lbv_qp_detach_mcast(struct lbv_qp *qp, const union ibv_gid *gid);
int lbv_xrc_target_create(struct lbv_xrcd *xrcd, uint64_t cookie, struct lbv_xrc_target **target);
int lbv_xrc_target_open(struct lbv_xrcd *xrcd, uint32_t qp_num, uint64_t cookie,
			struct lbv_xrc_target **target);
int lbv_xrc_target_close(struct lbv_xrc_target *target);
struct lbv_qp *lbv_xrc_target_qp(const struct lbv_xrc_target *target);
int lbv_ah_create(struct lbv_pd *pd, const struct ibv_ah_attr *attr, struct lbv_ah **ah);
int lbv_ah_destroy(struct lbv_ah *ah);
struct ibv_ah *lbv_ah_verbs(struct lbv_ah *ah);
int lbv_ah_attr_from_wc(struct lbv_device *device, const struct ibv_wc *wc,
			const struct ibv_grh *grh, struct ibv_ah_attr *attr);
int lbv_post_send(struct lbv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int lbv_post_recv(struct lbv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int lbv_post_srq_recv(struct lbv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int lbv_post_bind(struct lbv_qp *qp, struct lbv_mw *mw, const struct ibv_mw_bind *bind);
void lbv_wr_start(struct lbv_qp *qp);
int lbv_wr_add(struct lbv_qp *qp, const struct ibv_send_wr *wr);
void lbv_wr_complete(struct lbv_qp *qp);
void lbv_wr_abort(struct lbv_qp *qp);
void lbv_stats_get(struct lbv_device *device, struct lbv_stats *stats);
void lbv_stats_reset(struct lbv_device *device);
int lbv_worker_stats_get(struct lbv_device *device, unsigned int worker,
			 struct lbv_worker_stats *stats);
void lbv_resources_get(struct lbv_device *device, struct lbv_resources *resources);
unsigned int lbv_errors_get(struct lbv_device *device, uint64_t after, struct lbv_error *errors,
			    unsigned int max);
unsigned int lbv_qp_list(struct lbv_device *device, uint32_t from, struct lbv_qp_info *qps,
			 unsigned int max);
unsigned int lbv_cq_list(struct lbv_device *device, uint32_t from, struct lbv_cq_info *cqs,
			 unsigned int max);
unsigned int lbv_mr_list(struct lbv_device *device, uint32_t from, struct lbv_mr_info *mrs,
			 unsigned int max);
unsigned int lbv_client_list(struct lbv_device *device, uint32_t from,
			     struct lbv_client_info *clients, unsigned int max);
const char *lbv_qp_state_str(enum ibv_qp_state state);
const char *lbv_qp_type_str(enum ibv_qp_type type);
int lbv_qp_force_error(struct lbv_device *device, uint32_t qp_num);
int lbv_wire_attach(struct lbv_device *device, const struct lbv_wire_config *config);
int lbv_wire_set_faults(struct lbv_device *device, const char *spec);
int lbv_wire_check_faults(const char *spec);
void lbv_wire_get_info(struct lbv_device *device, struct lbv_wire_info *info);
