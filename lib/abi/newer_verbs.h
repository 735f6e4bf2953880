/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ABI_NEWER_VERBS_H
#define LBV_ABI_NEWER_VERBS_H

/**
 * @file
 * What rdma-core has added to its ABI between releases 44 and 65. A program may use all of it,
 * whichever headers lbverbs was built with. The names have our prefix in place of rdma-core's, so
 * they clash with no release's; LBV_SYMBOL() gives each function its real one.
 */

#include <rdma/rdma_cma.h>

#define LBV_SYMBOL(name) __asm__(#name)

/** IBV_ACCESS_FLUSH_GLOBAL and IBV_ACCESS_FLUSH_PERSISTENT. */
#define LBV_ACCESS_FLUSH (1U << 8 | 1U << 9)

enum {
	LBV_ODP_SUPPORT_ATOMIC_WRITE = 1 << 7,
	LBV_WR_FLUSH = 14,
	LBV_EVENT_DEVICE_SPEED_CHANGE = 20,
	LBV_RATE_800_GBPS = 23,
	LBV_RATE_1200_GBPS = 24,
};

/** struct ibv_port_attr. */
struct lbv_newer_port_attr {
	uint8_t older[offsetof(struct ibv_port_attr, port_cap_flags2) + sizeof(uint16_t)];
	uint32_t active_speed_ex;
};

/** struct ibv_qp_ex. */
struct lbv_newer_qp_ex {
	uint8_t older[offsetof(struct ibv_qp_ex, wr_atomic_write) + sizeof(void *)];
	void (*wr_flush)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, size_t length,
			 uint8_t type, uint8_t level);
};

struct lbv_buf;
struct lbv_dmah;
struct lbv_comp_cntr;

enum {
	LBV_REG_MR_MASK_IOVA = 1 << 0,
	LBV_REG_MR_MASK_ADDR = 1 << 1,
	LBV_REG_MR_MASK_FD = 1 << 2,
	LBV_REG_MR_MASK_FD_OFFSET = 1 << 3,
	LBV_REG_MR_MASK_DMAH = 1 << 4,
	LBV_REG_MR_MASK_BUF = 1 << 5,
};

/** A caller's may be shorter, so read only what comp_mask names. */
struct lbv_mr_init_attr {
	size_t length;
	int access;
	uint64_t comp_mask;
	uint64_t iova;
	void *addr;
	int fd;
	uint64_t fd_offset;
	struct lbv_dmah *dmah;
	struct lbv_buf *buf;
};

/* clang-format off */
struct ibv_mr *lbv_reg_mr_ex(struct ibv_pd *pd, struct lbv_mr_init_attr *attr)
	LBV_SYMBOL(ibv_reg_mr_ex);
void *lbv_alloc_buf(struct ibv_pd *pd, size_t size, struct lbv_buf **buf) LBV_SYMBOL(ibv_alloc_buf);
void lbv_free_buf(struct lbv_buf *buf) LBV_SYMBOL(ibv_free_buf);
struct ibv_mr *lbv_reg_buf_mr(struct ibv_pd *pd, struct lbv_buf *buf, void *addr, size_t length,
			      int access) LBV_SYMBOL(ibv_reg_buf_mr);
int lbv_export_buf_dmabuf_fd(struct lbv_buf *buf) LBV_SYMBOL(ibv_export_buf_dmabuf_fd);
int lbv_dm_export_dmabuf_fd(struct ibv_dm *dm) LBV_SYMBOL(ibv_dm_export_dmabuf_fd);
int lbv_query_port_speed(struct ibv_context *context, uint32_t port, uint64_t *speed)
	LBV_SYMBOL(ibv_query_port_speed);
const char *lbv_wr_opcode_str(enum ibv_wr_opcode opcode) LBV_SYMBOL(ibv_wr_opcode_str);

struct lbv_dmah *lbv_alloc_dmah(struct ibv_context *context, void *attr) LBV_SYMBOL(ibv_alloc_dmah);
int lbv_dealloc_dmah(struct lbv_dmah *dmah) LBV_SYMBOL(ibv_dealloc_dmah);

int lbv_query_comp_cntr_caps(struct ibv_context *context, void *caps, size_t size)
	LBV_SYMBOL(_ibv_query_comp_cntr_caps);
struct lbv_comp_cntr *lbv_create_comp_cntr(struct ibv_context *context, void *attr)
	LBV_SYMBOL(ibv_create_comp_cntr);
int lbv_destroy_comp_cntr(struct lbv_comp_cntr *counter) LBV_SYMBOL(ibv_destroy_comp_cntr);
int lbv_qp_attach_comp_cntr(struct ibv_qp *qp, struct lbv_comp_cntr *counter, void *attr)
	LBV_SYMBOL(ibv_qp_attach_comp_cntr);
int lbv_set_comp_cntr(struct lbv_comp_cntr *counter, uint64_t value) LBV_SYMBOL(ibv_set_comp_cntr);
int lbv_inc_comp_cntr(struct lbv_comp_cntr *counter, uint64_t value) LBV_SYMBOL(ibv_inc_comp_cntr);
int lbv_read_comp_cntr(struct lbv_comp_cntr *counter, uint64_t *value)
	LBV_SYMBOL(ibv_read_comp_cntr);
int lbv_set_err_comp_cntr(struct lbv_comp_cntr *counter, uint64_t value)
	LBV_SYMBOL(ibv_set_err_comp_cntr);
int lbv_inc_err_comp_cntr(struct lbv_comp_cntr *counter, uint64_t value)
	LBV_SYMBOL(ibv_inc_err_comp_cntr);
int lbv_read_err_comp_cntr(struct lbv_comp_cntr *counter, uint64_t *value)
	LBV_SYMBOL(ibv_read_err_comp_cntr);
/* clang-format on */

enum {
	LBV_CM_EVENT_ADDRINFO_RESOLVED = 16,
	LBV_CM_EVENT_ADDRINFO_ERROR,
	LBV_CM_EVENT_USER, /**< The event's param starts with the writer's 64-bit argument. */
};

#define LBV_RAI_SA 0x10

struct epoll_event;

/* clang-format off */
int lbv_resolve_addrinfo(struct rdma_cm_id *id, const char *node, const char *service,
			 const struct rdma_addrinfo *hints) LBV_SYMBOL(rdma_resolve_addrinfo);
int lbv_query_addrinfo(struct rdma_cm_id *id, struct rdma_addrinfo **info)
	LBV_SYMBOL(rdma_query_addrinfo);
int lbv_write_cm_event(struct rdma_cm_id *id, unsigned int type, int status, uint64_t argument)
	LBV_SYMBOL(rdma_write_cm_event);

int lbv_repoll_create(int flags) LBV_SYMBOL(repoll_create);
int lbv_repoll_ctl(int set, int operation, int fd, struct epoll_event *event)
	LBV_SYMBOL(repoll_ctl);
int lbv_repoll_wait(int set, struct epoll_event *events, int count, int timeout)
	LBV_SYMBOL(repoll_wait);
/* clang-format on */

#endif /* LBV_ABI_NEWER_VERBS_H */
