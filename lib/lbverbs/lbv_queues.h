/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_QUEUES_H
#define LBV_QUEUES_H

/**
 * @file
 * Completion queues, queue pairs and what goes with them. lbverbs.h states the common contract.
 *
 * Each call that destroys an object gives -EBUSY while another object uses it, and otherwise
 * returns when no worker can touch the object any more. A cookie is the caller's own value, which
 * comes back in the object's events. Posting and polling take no control lock.
 */

#include <lbv_memory.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lbv_channel;
struct lbv_cq;
struct lbv_srq;
struct lbv_qp;
struct lbv_ah;
struct lbv_xrcd;
struct lbv_xrc_target;

int lbv_channel_create(struct lbv_context *context, struct lbv_channel **channel);
int lbv_channel_destroy(struct lbv_channel *channel);

/** A descriptor that is readable while the channel has an event. */
int lbv_channel_fd(const struct lbv_channel *channel);

/** Take the next event, as its CQ's cookie; -EAGAIN if there is none. */
int lbv_channel_get_event(struct lbv_channel *channel, uint64_t *cookie);

#define LBV_CQ_TIMESTAMPS (1U << 0)	/**< Stamp completions with the device's clock. */
#define LBV_CQ_IGNORE_OVERRUN (1U << 1) /**< When full, drop completions instead of failing. */

struct lbv_cq_init_attr {
	uint32_t entries; /**< The least that it must hold. */
	unsigned int flags;
	struct lbv_channel *channel; /**< May be NULL. */
	uint64_t cookie;
};

int lbv_cq_create(struct lbv_context *context, const struct lbv_cq_init_attr *attr,
		  struct lbv_cq **cq);
int lbv_cq_destroy(struct lbv_cq *cq);

/** Resize, under traffic too. -EINVAL if the CQ holds more than @p entries. */
int lbv_cq_resize(struct lbv_cq *cq, uint32_t entries);

/** How many completions the CQ can hold. */
uint32_t lbv_cq_capacity(const struct lbv_cq *cq);

/** Take up to @p max completions. Returns how many. */
int lbv_cq_poll(struct lbv_cq *cq, int max, struct ibv_wc *wc);

/** Likewise, with the time of each, or 0 on a CQ without LBV_CQ_TIMESTAMPS. */
int lbv_cq_poll_timed(struct lbv_cq *cq, int max, struct ibv_wc *wc, uint64_t *times_ns);

/**
 * Ask for one channel event at the next completion, or the next solicited or failed one. One that
 * came after the last poll found the CQ empty counts as the next.
 */
void lbv_cq_notify(struct lbv_cq *cq, bool solicited_only);

/**
 * Open an XRC domain. With @p fd -1 it is new; otherwise all who name the same file share it.
 * @p oflags takes O_CREAT and O_EXCL, with the errors of open(2).
 */
int lbv_xrcd_open(struct lbv_context *context, int fd, int oflags, struct lbv_xrcd **xrcd);
int lbv_xrcd_close(struct lbv_xrcd *xrcd);

struct lbv_srq_init_attr {
	struct ibv_srq_attr attr; /**< The granted sizes are written back. The limit is ignored. */
	struct lbv_xrcd *xrcd;	  /**< Makes it an XRC SRQ, which also needs the CQ. */
	struct lbv_cq *cq;
	uint64_t cookie;
};

int lbv_srq_create(struct lbv_pd *pd, struct lbv_srq_init_attr *attr, struct lbv_srq **srq);
int lbv_srq_destroy(struct lbv_srq *srq);

/** Resize, arm the limit event, or both, by @p mask (enum ibv_srq_attr_mask). */
int lbv_srq_modify(struct lbv_srq *srq, const struct ibv_srq_attr *attr, unsigned int mask);
void lbv_srq_query(struct lbv_srq *srq, struct ibv_srq_attr *attr);

/** What XRC senders put in remote_srqn. */
uint32_t lbv_srq_num(const struct lbv_srq *srq);

/** The QP runs on the worker that the attributes name. Otherwise QPs take turns. */
#define LBV_QP_ON_WORKER (1U << 0)

struct lbv_qp_init_attr {
	enum ibv_qp_type type; /**< RC, UC, UD or XRC_SEND. */
	struct ibv_qp_cap cap; /**< The granted sizes are written back. */
	struct lbv_cq *send_cq;
	struct lbv_cq *recv_cq; /**< Ignored for XRC_SEND. */
	struct lbv_srq *srq;	/**< May be NULL. */
	bool signal_all;
	unsigned int flags;
	unsigned int worker;
	uint64_t cookie;
};

int lbv_qp_create(struct lbv_pd *pd, struct lbv_qp_init_attr *attr, struct lbv_qp **qp);

/** Also removes the QP's completions that were not polled. -EBUSY in a multicast group. */
int lbv_qp_destroy(struct lbv_qp *qp);

/** As ibv_modify_qp(3). On failure nothing has changed. */
int lbv_qp_modify(struct lbv_qp *qp, const struct ibv_qp_attr *attr, unsigned int mask);
void lbv_qp_query(struct lbv_qp *qp, struct ibv_qp_attr *attr);
uint32_t lbv_qp_num(const struct lbv_qp *qp);

/** Join or leave a multicast group with a UD QP. Joining twice is the same as once. */
int lbv_qp_attach_mcast(struct lbv_qp *qp, const union ibv_gid *gid);
int lbv_qp_detach_mcast(struct lbv_qp *qp, const union ibv_gid *gid);

/**
 * Create an XRC receive QP, or open another handle on the one with @p qp_num in the same domain.
 * The QP lives until its last handle is closed, and each handle gets its events.
 */
int lbv_xrc_target_create(struct lbv_xrcd *xrcd, uint64_t cookie, struct lbv_xrc_target **target);
int lbv_xrc_target_open(struct lbv_xrcd *xrcd, uint32_t qp_num, uint64_t cookie,
			struct lbv_xrc_target **target);
int lbv_xrc_target_close(struct lbv_xrc_target *target);

/** The QP behind a handle, only for lbv_qp_modify(), lbv_qp_query() and lbv_qp_num(). */
struct lbv_qp *lbv_xrc_target_qp(const struct lbv_xrc_target *target);

/** The address must be global, as on any RoCE device. */
int lbv_ah_create(struct lbv_pd *pd, const struct ibv_ah_attr *attr, struct lbv_ah **ah);
int lbv_ah_destroy(struct lbv_ah *ah);

/** What a UD request's wr.ud.ah points to. */
struct ibv_ah *lbv_ah_verbs(struct lbv_ah *ah);

/** Fill in the address of a datagram's sender, from its completion and its first 40 bytes. */
int lbv_ah_attr_from_wc(struct lbv_device *device, const struct ibv_wc *wc,
			const struct ibv_grh *grh, struct ibv_ah_attr *attr);

/**
 * Post a chain up to its first bad request, which is stored in @p bad_wr if that is not NULL.
 * -ENOMEM if the queue is full, -EINVAL for a bad request or a QP not yet in a state to take it.
 * A QP in ERR takes work and flushes it.
 */
int lbv_post_send(struct lbv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int lbv_post_recv(struct lbv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int lbv_post_srq_recv(struct lbv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

/** Post the bind of a type 1 window, and store its next key in lbv_mw_verbs(). */
int lbv_post_bind(struct lbv_qp *qp, struct lbv_mw *mw, const struct ibv_mw_bind *bind);

/**
 * Post sends all or none, as ibv_wr_post(3) does. The thread that starts a batch holds the send
 * queue until it completes or aborts it. Add copies one request, or fails as a post does and
 * leaves the batch as it was.
 */
void lbv_wr_start(struct lbv_qp *qp);
int lbv_wr_add(struct lbv_qp *qp, const struct ibv_send_wr *wr);
void lbv_wr_complete(struct lbv_qp *qp);
void lbv_wr_abort(struct lbv_qp *qp);

#ifdef __cplusplus
}
#endif

#endif /* LBV_QUEUES_H */
