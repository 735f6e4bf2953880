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

/** Create a completion channel, for CQs of the same context. */
int lbv_channel_create(struct lbv_context *context, struct lbv_channel **channel);

/** Destroy a channel, and close its descriptor. */
int lbv_channel_destroy(struct lbv_channel *channel);

/** A descriptor that is readable while the channel has an event. */
int lbv_channel_fd(const struct lbv_channel *channel);

/** Take the next event, as its CQ's cookie; -EAGAIN if there is none. */
int lbv_channel_get_event(struct lbv_channel *channel, uint64_t *cookie);

#define LBV_CQ_TIMESTAMPS (1U << 0)	/**< Stamp completions with the device's clock. */
#define LBV_CQ_IGNORE_OVERRUN (1U << 1) /**< When full, drop completions instead of failing. */

/** What lbv_cq_create() makes. */
struct lbv_cq_init_attr {
	uint32_t entries;	     /**< The least that it must hold. */
	unsigned int flags;	     /**< LBV_CQ_TIMESTAMPS, LBV_CQ_IGNORE_OVERRUN. */
	struct lbv_channel *channel; /**< May be NULL. */
	uint64_t cookie;	     /**< Comes back in its events. */
};

int lbv_cq_create_sized(struct lbv_context *context, const struct lbv_cq_init_attr *attr,
			struct lbv_cq **cq, size_t size);
/** Create a CQ. -EINVAL for a size out of range, an unknown flag or another context's channel. */
static inline int
lbv_cq_create(struct lbv_context *context, const struct lbv_cq_init_attr *attr, struct lbv_cq **cq)
{
	return lbv_cq_create_sized(context, attr, cq, sizeof(*attr));
}

/** Destroy a CQ, and its events that were not taken. */
int lbv_cq_destroy(struct lbv_cq *cq);

/** Resize, under traffic too. -EINVAL if the CQ holds more than @p entries. */
int lbv_cq_resize(struct lbv_cq *cq, uint32_t entries);

/** How many completions the CQ can hold. */
uint32_t lbv_cq_capacity(const struct lbv_cq *cq);

/**
 * Take up to @p max completions. Returns how many. Under LBV_IDLE_SLEEP, a thread that keeps
 * finding none yields its CPU, or sleeps for up to 100 microseconds.
 */
int lbv_cq_poll(struct lbv_cq *cq, int max, struct ibv_wc *wc);

/** As lbv_cq_poll(), with the time of each, or 0 on a CQ without LBV_CQ_TIMESTAMPS. */
int lbv_cq_poll_timed(struct lbv_cq *cq, int max, struct ibv_wc *wc, uint64_t *times_ns);

/**
 * Ask for one channel event at the next completion, or the next solicited or failed one. One that
 * came after the last poll found the CQ empty counts as the next.
 */
void lbv_cq_notify(struct lbv_cq *cq, bool solicited_only);

/**
 * Hold each event of the CQ back until @p count completions have come or @p period_us microseconds
 * have passed, both from the completion that called for it on. 0 leaves that condition out, and two
 * zeros end moderation. An event that is being held goes now. Worker 0 keeps the time.
 * -EINVAL if the period exceeds the device's max_cq_period.
 */
int lbv_cq_moderate(struct lbv_cq *cq, uint16_t count, uint16_t period_us);

/**
 * Open an XRC domain. With @p fd -1 it is new; otherwise all who name the same file share it.
 * @p oflags takes O_CREAT and O_EXCL, with the errors of open(2).
 */
int lbv_xrcd_open(struct lbv_context *context, int fd, int oflags, struct lbv_xrcd **xrcd);

/** Close an XRC domain. It lives until all who share it have closed it. */
int lbv_xrcd_close(struct lbv_xrcd *xrcd);

/** What lbv_srq_create() makes. */
struct lbv_srq_init_attr {
	struct ibv_srq_attr attr; /**< The granted sizes are written back. The limit is ignored. */
	struct lbv_xrcd *xrcd;	  /**< Makes it an XRC SRQ, which also needs the CQ. */
	struct lbv_cq *cq;	  /**< Where an XRC SRQ's receives complete. */
	uint64_t cookie;	  /**< Comes back in its events. */
};

int lbv_srq_create_sized(struct lbv_pd *pd, struct lbv_srq_init_attr *attr, struct lbv_srq **srq,
			 size_t size);
/** Create a shared receive queue. -EINVAL for sizes out of range. */
static inline int
lbv_srq_create(struct lbv_pd *pd, struct lbv_srq_init_attr *attr, struct lbv_srq **srq)
{
	return lbv_srq_create_sized(pd, attr, srq, sizeof(*attr));
}

/** Destroy an SRQ. The receives that it holds get no completion. */
int lbv_srq_destroy(struct lbv_srq *srq);

/** Resize, arm the limit event, or both, by @p mask (enum ibv_srq_attr_mask). */
int lbv_srq_modify(struct lbv_srq *srq, const struct ibv_srq_attr *attr, unsigned int mask);

/** The present sizes, and the limit, which is 0 unless it is armed. */
void lbv_srq_query(struct lbv_srq *srq, struct ibv_srq_attr *attr);

/** What XRC senders put in remote_srqn. */
uint32_t lbv_srq_num(const struct lbv_srq *srq);

/** The QP runs on the worker that the attributes name. Otherwise QPs take turns. */
#define LBV_QP_ON_WORKER (1U << 0)

/** What lbv_qp_create() makes. */
struct lbv_qp_init_attr {
	enum ibv_qp_type type;	/**< RC, UC, UD or XRC_SEND. */
	struct ibv_qp_cap cap;	/**< The granted sizes are written back. */
	struct lbv_cq *send_cq; /**< Where its sends complete. */
	struct lbv_cq *recv_cq; /**< Ignored for XRC_SEND. */
	struct lbv_srq *srq;	/**< May be NULL. */
	bool signal_all;	/**< Every send gets a completion, asked for or not. */
	unsigned int flags;	/**< 0 or LBV_QP_ON_WORKER. */
	unsigned int worker;	/**< From 0. Only with LBV_QP_ON_WORKER. */
	uint64_t cookie;	/**< Comes back in its events. */
};

int lbv_qp_create_sized(struct lbv_pd *pd, struct lbv_qp_init_attr *attr, struct lbv_qp **qp,
			size_t size);
/** Create a QP, in RESET. -EINVAL for sizes out of range. */
static inline int
lbv_qp_create(struct lbv_pd *pd, struct lbv_qp_init_attr *attr, struct lbv_qp **qp)
{
	return lbv_qp_create_sized(pd, attr, qp, sizeof(*attr));
}

/** Destroy a QP, and its completions that were not polled. -EBUSY in a multicast group. */
int lbv_qp_destroy(struct lbv_qp *qp);

/** As ibv_modify_qp(3). -ENETUNREACH if the peer has no route. On failure nothing has changed. */
int lbv_qp_modify(struct lbv_qp *qp, const struct ibv_qp_attr *attr, unsigned int mask);

/**
 * Take two QPs of one engine from RESET to RTS, each aimed at the other: two of RC, two of UC, or
 * the halves of XRC. A QP may be its own peer. They get GID 0, the port's MTU, every remote right
 * and the most reads in flight. Reliable ones time out after 67 ms, retry 7 times, and wait for a
 * receive without end. -EINVAL for other QPs. If a step fails, both are reset.
 */
int lbv_qp_connect(struct lbv_qp *qp, struct lbv_qp *peer);

/** All the attributes, with the present state and PSNs. */
void lbv_qp_query(struct lbv_qp *qp, struct ibv_qp_attr *attr);

/** What peers put in dest_qp_num or remote_qpn. */
uint32_t lbv_qp_num(const struct lbv_qp *qp);

/** Join a multicast group with a UD QP. Joining twice is the same as once. */
int lbv_qp_attach_mcast(struct lbv_qp *qp, const union ibv_gid *gid);

/** Leave a multicast group. -EINVAL if the QP is not in it. */
int lbv_qp_detach_mcast(struct lbv_qp *qp, const union ibv_gid *gid);

/** Create an XRC receive QP and a handle on it. Each of its handles gets its events. */
int lbv_xrc_target_create(struct lbv_xrcd *xrcd, uint64_t cookie, struct lbv_xrc_target **target);

/** Open another handle on the XRC receive QP with @p qp_num in the same domain. */
int lbv_xrc_target_open(struct lbv_xrcd *xrcd, uint32_t qp_num, uint64_t cookie,
			struct lbv_xrc_target **target);

/** Close a handle. The QP lives until its last one is closed. */
int lbv_xrc_target_close(struct lbv_xrc_target *target);

/** The QP behind a handle, only to modify, connect and query it, and for lbv_qp_num(). */
struct lbv_qp *lbv_xrc_target_qp(const struct lbv_xrc_target *target);

/** Create an address handle. The address must be global. -ENETUNREACH without a route to it. */
int lbv_ah_create(struct lbv_pd *pd, const struct ibv_ah_attr *attr, struct lbv_ah **ah);

/** Destroy an address handle. */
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

/** As lbv_post_send(), for receives. -EINVAL for a QP that has an SRQ. */
int lbv_post_recv(struct lbv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

/** As lbv_post_recv(), to an SRQ. */
int lbv_post_srq_recv(struct lbv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

/** Post the bind of a type 1 window, and store its next key in lbv_mw_verbs(). */
int lbv_post_bind(struct lbv_qp *qp, struct lbv_mw *mw, const struct ibv_mw_bind *bind);

/**
 * Start a batch of sends that are posted all or none, as in ibv_wr_post(3). The thread holds the
 * send queue until it completes or aborts the batch.
 */
void lbv_wr_start(struct lbv_qp *qp);

/** Copy one request into the batch, or fail as lbv_post_send() does and change nothing. */
int lbv_wr_add(struct lbv_qp *qp, const struct ibv_send_wr *wr);

/** Post the batch, and release the send queue. */
void lbv_wr_complete(struct lbv_qp *qp);

/** Drop the batch, and release the send queue. */
void lbv_wr_abort(struct lbv_qp *qp);

#ifdef __cplusplus
}
#endif

#endif /* LBV_QUEUES_H */
