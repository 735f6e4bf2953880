/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_USER_H
#define LBV_IBVERBS_USER_H

/**
 * @file
 * The library's own side of each structure that a program holds, and what one file offers the
 * others. A function named after a verb has that verb's contract. The others are thread-safe, are
 * no cancellation points, and fail with a negative errno unless they say otherwise.
 */

#include <infiniband/verbs.h>

#include <abi/newer_verbs.h>
#include <provider/dm.h>

#include "client.h"
#include "entries.h"

/* The header wraps these in macros; the library defines the functions behind them. */
#undef ibv_query_port
#undef ibv_reg_mr
#undef ibv_reg_mr_iova

enum lbv_user_kind {
	LBV_USER_PD,
	LBV_USER_TD,
	LBV_USER_MR,
	LBV_USER_MW,
	LBV_USER_DM,
	LBV_USER_CHANNEL,
	LBV_USER_CQ,
	LBV_USER_XRCD,
	LBV_USER_SRQ,
	LBV_USER_QP,
	LBV_USER_AH,
};

#define LBV_USER_PARENTS 4

/** What all of the library's objects have in common. Its address is the cookie of its events. */
struct lbv_user_object {
	void *owner; /**< The structure that holds this one, and starts with the verbs' own. */
	struct lbv_client *client;
	enum lbv_user_kind kind;
	uint32_t handle; /**< LBV_NO_HANDLE if the device knows nothing of the object. */
	/** The objects that this one uses; any may be NULL. */
	struct lbv_user_object *parents[LBV_USER_PARENTS];

	/* Under lbv_objects_lock. */
	LIST_ENTRY(lbv_user_object) in_client;
	uint32_t users;
	bool retired; /**< No more events may be made up for it. */
	uint32_t events_read;
	uint32_t events_acked;
};

/** An object to create. What is not given is zero. */
struct lbv_user_creation {
	enum lbv_user_kind kind;
	struct lbv_user_object *parents[LBV_USER_PARENTS];
	/**
	 * Its handle is taken from the first parent. Zero if only this process knows the object.
	 */
	struct lbv_request request;
	struct lbv_message_fds sent;
	struct lbv_reply reply;
	struct lbv_message_fds received;
};

struct lbv_user_context {
	struct verbs_context verbs; /**< First, so that librdmacm can point at the allocation. */
	struct lbv_client *client;  /**< Under lbv_clients_lock. */
};

/** A protection domain, or a parent domain over one. */
struct lbv_user_pd {
	struct ibv_pd verbs;
	struct lbv_user_object object;
	struct lbv_user_pd *base; /**< Itself, unless it is a parent domain. */
};

struct lbv_user_dm {
	struct ibv_dm verbs;
	struct lbv_user_object object;
	struct lbv_provider_dm memory;
};

struct lbv_user_xrcd {
	struct ibv_xrcd verbs;
	struct lbv_user_object object;
};

struct lbv_user_channel {
	struct ibv_comp_channel verbs;
	struct lbv_user_object object;
};

struct lbv_user_cq {
	union {
		struct ibv_cq verbs;
		struct ibv_cq_ex ex;
	};
	struct lbv_provider_cq queue;
	struct lbv_user_object object;
	bool woken_for_flush; /**< Since the client went down. Under lbv_objects_lock. */
	bool may_overrun;     /**< --strict is to say nothing, or no more. Any thread; relaxed. */

	/* The completion that the extended API is reading, under its lock. */
	pthread_mutex_t reading;
	bool single_threaded;
	struct ibv_wc wc;
	uint64_t time_ns;
};

struct lbv_user_srq {
	struct ibv_srq verbs;
	struct lbv_work_queue queue;
	struct lbv_user_object object;
	struct lbv_provider_cq *xrc_cq;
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
	struct lbv_user_object object;
	struct lbv_user_batch *batch; /**< NULL unless it was created with send_ops_flags. */
};

#define LBV_USER(kind, pointer) container_of(pointer, struct lbv_user_##kind, verbs)

/** The object behind a pointer that may be NULL. */
#define LBV_USER_OBJECT(kind, pointer) ((pointer) != NULL ? &LBV_USER(kind, pointer)->object : NULL)

/** Get the context's client, which a forked child opens at first use. 0 or a negative errno. */
int lbv_context_client(struct ibv_context *context, struct lbv_client **client);

/** Likewise, with the PD's handle there. A forked child gets a new PD for an inherited one. */
int lbv_pd_client(struct ibv_pd *pd, struct lbv_client **client, uint32_t *handle);

/** lbv_client_refuse(), where only the context is at hand. */
int lbv_user_refuse(struct ibv_context *context, int error, const char *format, ...)
	__rte_format_printf(3, 4) __rte_cold;

/**
 * Have the device create an object, and return a new struct lbv_user_KIND in which only that is
 * set. Else NULL with errno, which is EINVAL if a parent is on another client.
 */
#define LBV_USER_CREATE(kind, context, creation)                           \
	lbv_user_create(context, creation, sizeof(struct lbv_user_##kind), \
			offsetof(struct lbv_user_##kind, object))
void *lbv_user_create(struct ibv_context *context, struct lbv_user_creation *creation, size_t size,
		      size_t object_offset);

uint32_t lbv_handle_of(const struct lbv_user_object *object);

/** Make an object that was inherited through fork stand for a new one on @p client. */
void lbv_user_move(struct lbv_user_object *object, struct lbv_client *client, uint32_t handle);

/** Replace the first parent. */
void lbv_user_reparent(struct lbv_user_object *object, struct lbv_user_object *parent);

/**
 * Have the device destroy the object, and wait until the events that were read are acknowledged.
 * -EBUSY while it has users. It succeeds on a client that is down or inherited.
 */
int lbv_user_retire(struct lbv_user_object *object);

/** Let go of a retired object's parents and client, and free its owner. */
void lbv_user_remove(struct lbv_user_object *object);

/** Retire and remove, as a verb does: returns 0 or the value of errno. */
int lbv_user_destroy(struct lbv_user_object *object);

void lbv_user_ack_events(struct lbv_user_object *object, unsigned int count);

/** Refuse, with -EINVAL, a registration that does not lie in its buffer or has another PD. */
int lbv_user_check_buffer(struct ibv_pd *pd, const struct lbv_mr_init_attr *attr);

/** End the registrations of the regions that a closed client still has. */
void lbv_user_end_registrations(struct lbv_client *client);

/** Free the private memory of an inherited queue, whose shared memory is absent. */
void lbv_user_forget_queue(struct lbv_work_queue *queue);

/** lbv_provider_poll() with the checks of --fail and --strict. */
int lbv_user_poll_while_testing(struct lbv_user_cq *cq, int max, struct ibv_wc *wc,
				uint64_t *times_ns, enum lbv_call call);

/** As ibv_poll_cq(), for @p call, with the completions' times if @p times_ns is not NULL. */
static inline int
lbv_user_poll(struct lbv_user_cq *cq, int max, struct ibv_wc *wc, uint64_t *times_ns,
	      enum lbv_call call)
{
	struct lbv_client *client = cq->object.client;
	int count;

	if (unlikely(client->inherited))
		return -lbv_as_errno(lbv_refuse_inherited(client));
	count = lbv_is_testing() ? lbv_user_poll_while_testing(cq, max, wc, times_ns, call)
				 : lbv_provider_poll(&cq->queue, max, wc, times_ns);
	if (count == 0 && unlikely(lbv_is_due(&client->next_check_ns, LBV_LIVENESS_PERIOD_NS)))
		lbv_client_check(client);
	return count;
}

/* Each fills in its file's share of a table of calls. */
void lbv_user_query_ops(struct verbs_context *ops);
void lbv_user_domain_ops(struct verbs_context *ops);
void lbv_user_mr_ops(struct verbs_context *ops);
void lbv_user_dm_ops(struct verbs_context *ops);
void lbv_user_cq_ops(struct verbs_context *ops);
void lbv_user_srq_ops(struct verbs_context *ops);
void lbv_user_qp_ops(struct verbs_context *ops);
void lbv_user_post_ops(struct verbs_context *ops);
void lbv_user_unsupported_ops(struct verbs_context *ops);
void lbv_user_cq_ex_ops(struct ibv_cq_ex *ops);
void lbv_user_wr_ops(struct ibv_qp_ex *ops);

/** Put the checks of --fail in front of the calls in a full table. Under lbv_clients_lock. */
void lbv_user_check_ops(struct verbs_context *ops);

#endif /* LBV_IBVERBS_USER_H */
