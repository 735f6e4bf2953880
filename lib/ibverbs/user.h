/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_USER_H
#define LBV_IBVERBS_USER_H

/**
 * @file
 * The library's own side of each structure that a program holds, and what one file offers the
 * others. A function named after a verb has that verb's contract.
 */

#include <infiniband/verbs.h>

#include <abi/newer_verbs.h>

#include "object.h"

/* The header wraps these in macros; the library defines the functions behind them. */
#undef ibv_query_port
#undef ibv_reg_mr
#undef ibv_reg_mr_iova

#define LBV_USER_PORT 1

struct lbv_user_context {
	struct verbs_context verbs; /**< First, so that librdmacm can point at the allocation. */
	struct lbv_link *link;	    /**< Under lbv_links_lock(). */
};

/** A protection domain, or a parent domain over one. */
struct lbv_user_pd {
	struct ibv_pd verbs;
	struct lbv_object object;
	struct lbv_user_pd *base; /**< Itself, unless it is a parent domain. */
};

struct lbv_user_xrcd {
	struct ibv_xrcd verbs;
	struct lbv_object object;
};

struct lbv_user_channel {
	struct ibv_comp_channel verbs;
	struct lbv_object object;
};

struct lbv_user_cq {
	union {
		struct ibv_cq verbs;
		struct ibv_cq_ex ex;
	};
	struct lbv_provider_cq queue;
	struct lbv_object object;
	bool woken_for_flush; /**< Since the link went down. Under lbv_objects_lock. */

	/* The completion that the extended API is reading, under its lock. */
	struct lbv_lock reading;
	bool single_threaded;
	struct ibv_wc wc;
	uint64_t time_ns;
};

struct lbv_user_srq {
	struct ibv_srq verbs;
	struct lbv_work_queue queue;
	struct lbv_object object;
	struct lbv_user_cq *xrc_cq;
	uint32_t num;
};

/** The request that the ibv_wr_*() calls are building. Under the send queue's lock. */
struct lbv_user_batch {
	struct ibv_send_wr wr;
	bool has_wr;
	int error; /**< The first refusal. */
	struct ibv_sge sge[LBV_MAX_SGE];
	uint32_t inline_size;
	char inline_data[];
};

struct lbv_user_qp {
	union {
		struct ibv_qp verbs;
		struct ibv_qp_ex ex;
		struct lbv_newer_qp_ex newer;
	};
	struct lbv_provider_qp queues; /**< Unused by an XRC receive QP. */
	struct lbv_object object;
	struct lbv_user_batch *batch; /**< NULL unless it was created with send_ops_flags. */
	bool signal_all;
};

#define LBV_USER(kind, pointer) container_of(pointer, struct lbv_user_##kind, verbs)

/** The object behind a pointer that may be NULL. */
#define LBV_OBJECT_OF(kind, pointer) ((pointer) != NULL ? &LBV_USER(kind, pointer)->object : NULL)

/** Get the context's link, which a forked child opens at first use. 0 or a negative errno. */
int lbv_context_link(struct ibv_context *context, struct lbv_link **link);

/** Likewise, with the PD's handle there. A forked child gets a new PD for an inherited one. */
int lbv_pd_link(struct ibv_pd *pd, struct lbv_link **link, uint32_t *handle);

/** lbv_refuse(), where only the context is at hand. */
#define LBV_CONTEXT_REFUSE(context, error, ...)                          \
	({                                                               \
		struct lbv_link *link_;                                  \
		int ret_ = lbv_context_link(context, &link_);            \
		ret_ < 0 ? ret_ : lbv_refuse(link_, error, __VA_ARGS__); \
	})

/** Refuse, with -EINVAL, a registration that does not lie in its buffer or has another PD. */
int lbv_user_check_buffer(struct ibv_pd *pd, const struct lbv_mr_init_attr *attr);

/** End the registrations of the regions that a closed link still has. */
void lbv_user_end_registrations(struct lbv_link *link);

/** Free the private memory of an inherited queue, whose shared memory is absent. */
void lbv_user_forget_queue(struct lbv_work_queue *queue);

/** As ibv_poll_cq(), with the completions' times if @p times_ns is not NULL. */
static inline int
lbv_user_poll(struct lbv_user_cq *cq, int max, struct ibv_wc *wc, uint64_t *times_ns)
{
	struct lbv_link *link = cq->object.link;
	int count;

	if (unlikely(link->inherited))
		return -lbv_as_errno(lbv_refuse_inherited(link));
	count = lbv_provider_poll(&cq->queue, max, wc, times_ns);
	if (count == 0 && unlikely(lbv_is_due(&link->next_check_ns, LBV_LIVENESS_PERIOD_NS)))
		lbv_link_check(link);
	return count;
}

/* Each fills in its file's share of a table of calls. */
void lbv_user_query_ops(struct verbs_context *ops);
void lbv_user_domain_ops(struct verbs_context *ops);
void lbv_user_mw_ops(struct verbs_context *ops);
void lbv_user_cq_ops(struct verbs_context *ops);
void lbv_user_srq_ops(struct verbs_context *ops);
void lbv_user_qp_ops(struct verbs_context *ops);
void lbv_user_post_ops(struct verbs_context *ops);
void lbv_user_unsupported_ops(struct verbs_context *ops);
void lbv_user_cq_ex_ops(struct ibv_cq_ex *ops);
void lbv_user_wr_ops(struct ibv_qp_ex *ops);

#endif /* LBV_IBVERBS_USER_H */
