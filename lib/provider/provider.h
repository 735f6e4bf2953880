/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PROVIDER_PROVIDER_H
#define LBV_PROVIDER_PROVIDER_H

/**
 * @file
 * The program's end of the queues: posting and polling. The native API and the drop-in library
 * both use this code.
 *
 * Posting, polling and arming are thread-safe unless the provider is single-threaded. An attach or
 * detach must not race with other calls on the queue that it concerns. Errors are negative errno.
 */

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

#include <abi/shared.h>
#include <abi/wqe.h>
#include <ipc/arena.h>

#include "work_ring.h"

struct lbv_provider;

/** Threads outnumber CPUs in many programs, so a lock is unfair, and sleeps after a short spin. */
#define LBV_PROVIDER_LOCK_INIT ((pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP)

/**
 * Receives a line that explains a refused post or a failed request.
 *
 * @param serial The entry of the device's error log that @p line improves on by naming the
 *   wr_id, or 0 if the device knows nothing of it.
 * It is called with a queue's lock held, so it must not post or poll.
 */
typedef void lbv_explain_fn(struct lbv_provider *provider, uint64_t serial, const char *line);

/** One context's share. The owner sets the first two fields, before lbv_provider_attach(). */
struct lbv_provider {
	lbv_explain_fn *explain;
	bool single_threaded; /**< The program serialises all calls, so none takes a lock. */

	bool must_fence; /**< The device cannot fence this process. */
	bool like_mlx5;	 /**< As in the context's layout. */
	bool orphaned;	 /**< The device is gone. Any thread; relaxed. */
	bool stages;	 /**< Some region can be staged from. Any thread; relaxed. */
	struct lbv_staging *staging;
	struct lbv_arena *arena;
	struct lbv_wake_board *board;
	struct lbv_doorbell *doorbells;
	struct lbv_wake_word *nappers; /**< NULL if pollers keep their CPUs. */
	/** By queue id. Set before the queue's first post, cleared after its CQEs are purged. */
	struct lbv_work_queue **queues;
	pthread_mutex_t scatter_lock; /**< Taken before a CQ's. */
	/** The CQs that take payloads and have a QP. Under that lock. */
	LIST_HEAD(, lbv_provider_cq) scatter_cqs;
};

/** A send queue, a receive queue or an SRQ. */
struct lbv_work_queue {
	pthread_mutex_t lock;
	struct lbv_ring ring;
	struct lbv_work_ring work;
	/** The end of the posted requests. The lock's holder; release store, acquire load. */
	uint32_t published;
	uint64_t *wr_ids; /**< By slot. */
	/** An SRQ completes out of order, so it keeps a stack of free tags. Under the lock. */
	uint32_t *free_tags;
	uint32_t nb_tags;
	uint32_t nb_free_tags;
	uint32_t id;
	uint32_t max_sge;
	uint32_t max_inline;
	struct lbv_provider *provider;
	struct lbv_provider_qp *qp;	    /**< NULL for an SRQ. */
	struct lbv_provider_cq *cq;	    /**< Where a QP's queue completes. */
	LIST_ENTRY(lbv_work_queue) cq_link; /**< Under the CQ's lock. */
	uint64_t explained; /**< The last failure note reported. Under the CQ's lock. */
} __rte_cache_aligned;

struct lbv_provider_qp {
	struct lbv_work_queue send;
	struct lbv_work_queue recv; /**< Has no ring if the QP uses an SRQ. */
	struct lbv_qp_status *status;
	enum ibv_qp_type type;
	uint32_t qp_num;
	uint32_t index;
	uint32_t worker;
	uint32_t plain_opcodes; /**< A bit for each allowed opcode that has no operands. */
	uint32_t barrier;	/**< Nothing is staged until this completes. Under the send lock. */
	bool has_barrier;
	uint8_t forced_flags; /**< IBV_SEND_SIGNALED, if all sends are signalled. */
};

struct lbv_provider_cq {
	pthread_mutex_t lock;
	struct lbv_ring ring;
	uint32_t index;	    /**< The next entry to poll. */
	uint32_t published; /**< The end of the entries known to be there. */
	/** A poll found no more entries, since the last arming or event. Any thread; relaxed. */
	bool seen_empty;
	/**
	 * While the CQ is known to be empty, the mark that its next entry will change, and what
	 * that holds; else NULL. The lock's holder; release store of the pointer, acquire load.
	 */
	const uint32_t *next_mark;
	uint32_t empty_mark;
	struct lbv_cq_status *status;
	struct lbv_provider *provider;
	LIST_HEAD(, lbv_work_queue) queues;
	LIST_ENTRY(lbv_provider_cq) scatter_link;
} __rte_cache_aligned;

/** What a UD request's ah must point into. */
struct lbv_provider_ah {
	struct ibv_ah verbs;
	struct lbv_address address;
};

/** Returns 0, -EPROTO if the device has another version, or -ENOMEM. */
int lbv_provider_attach(struct lbv_provider *provider, struct lbv_arena *arena,
			struct lbv_wake_board *board, const struct lbv_context_layout *layout);
/** Leaves the arena and the board to their owner. */
void lbv_provider_detach(struct lbv_provider *provider);
/** The device died: from now on polling flushes all that was and will be posted to QPs. */
void lbv_provider_orphan(struct lbv_provider *provider);

/** Map the device's wake board as a client does, half read-only. NULL on failure. */
struct lbv_wake_board *lbv_wake_board_map(int fd);
void lbv_wake_board_unmap(struct lbv_wake_board *board);

int lbv_provider_cq_attach(struct lbv_provider_cq *cq, struct lbv_provider *provider,
			   const struct lbv_cq_layout *layout);
/** Hold off pollers while the device resizes the CQ. */
void lbv_provider_cq_suspend(struct lbv_provider_cq *cq);
/** Let them go on in the new ring, which is mapped; or in the old one, if @p layout is NULL. */
void lbv_provider_cq_resume(struct lbv_provider_cq *cq, const struct lbv_cq_layout *layout);

int lbv_provider_srq_attach(struct lbv_work_queue *srq, struct lbv_provider *provider,
			    const struct lbv_work_queue_layout *layout);
/** Likewise for posting. -EINVAL if more than @p depth are outstanding. Resume on failure too. */
int lbv_provider_srq_suspend(struct lbv_work_queue *srq, uint32_t depth);
void lbv_provider_srq_resume(struct lbv_work_queue *srq,
			     const struct lbv_work_queue_layout *layout);
/** Call once the device has destroyed the SRQ. @p cq is an XRC SRQ's CQ, else NULL. */
void lbv_provider_srq_detach(struct lbv_work_queue *srq, struct lbv_provider_cq *cq);

/** @p recv_cq is NULL for an XRC send QP. */
int lbv_provider_qp_attach(struct lbv_provider_qp *qp, struct lbv_provider *provider,
			   const struct lbv_qp_layout *layout, struct lbv_provider_cq *send_cq,
			   struct lbv_provider_cq *recv_cq, bool signal_all);
/** Call once the device has reset the QP: drops its requests and its unpolled completions. */
void lbv_provider_qp_reset(struct lbv_provider_qp *qp);
/** Call once the device has destroyed the QP. Touches none of the QP's shared memory. */
void lbv_provider_qp_detach(struct lbv_provider_qp *qp);

/**
 * Post a chain up to its first bad request, which is stored in @p bad_wr, with one doorbell.
 * Returns 0, -ENOMEM if the queue is full, or -EINVAL.
 */
int lbv_provider_send(struct lbv_provider_qp *qp, struct ibv_send_wr *wr,
		      struct ibv_send_wr **bad_wr);
int lbv_provider_recv(struct lbv_provider_qp *qp, struct ibv_recv_wr *wr,
		      struct ibv_recv_wr **bad_wr);
int lbv_provider_srq_recv(struct lbv_work_queue *srq, struct ibv_recv_wr *wr,
			  struct ibv_recv_wr **bad_wr);

/** Post the bind of a type 1 window, and store its next rkey in @p mw. */
int lbv_provider_bind(struct lbv_provider_qp *qp, struct ibv_mw *mw,
		      const struct ibv_mw_bind *bind);

/**
 * A batch of sends that is posted whole or not at all. Begin locks the send queue; commit or
 * abort unlocks it. Add copies one request, ignores its next field and fails as a post does.
 */
void lbv_provider_batch_begin(struct lbv_provider_qp *qp);
int lbv_provider_batch_add(struct lbv_provider_qp *qp, const struct ibv_send_wr *wr);
void lbv_provider_batch_commit(struct lbv_provider_qp *qp);
void lbv_provider_batch_abort(struct lbv_provider_qp *qp);

/** Whether a poll would find nothing, as far as that can be told without a lock. */
static inline bool
lbv_provider_cq_is_empty(const struct lbv_provider_cq *cq)
{
	const uint32_t *mark = __atomic_load_n(&cq->next_mark, __ATOMIC_ACQUIRE);

	/*
	 * As with a seqlock, the second look at the pointer discards a mark of a ring that a resize
	 * has freed, whose memory stays mapped. If the pointer has gone and come back meanwhile,
	 * the CQ was found empty meanwhile.
	 */
	return mark != NULL &&
	       __atomic_load_n(mark, __ATOMIC_ACQUIRE) ==
		       __atomic_load_n(&cq->empty_mark, __ATOMIC_ACQUIRE) &&
	       __atomic_load_n(&cq->next_mark, __ATOMIC_RELAXED) == mark &&
	       __atomic_load_n(&cq->seen_empty, __ATOMIC_RELAXED) &&
	       !__atomic_load_n(&cq->provider->orphaned, __ATOMIC_RELAXED);
}

/**
 * Take up to @p max completions and return how many. A thread that keeps finding none may yield.
 * @param times_ns NULL, or receives each completion's time; 0 on a CQ without timestamps.
 */
int lbv_provider_poll(struct lbv_provider_cq *cq, int max, struct ibv_wc *wc, uint64_t *times_ns);

/**
 * Return how many completions are unpolled. If that is more than @p skipped, the next one after so
 * many gives @p wc its wr_id and qp_num.
 */
uint32_t lbv_provider_peek(struct lbv_provider_cq *cq, uint32_t skipped, struct ibv_wc *wc);

/**
 * Put in place the payloads that wait in unpolled completions. Call it once the device has let go
 * of a region, so that no byte lands there later.
 */
void lbv_provider_scatter_all(struct lbv_provider *provider);

/**
 * Ask for one event on the CQ's channel at its next completion, or next solicited one.
 * Returns true if a completion slipped in between a poll that found the CQ empty and this call.
 */
bool lbv_provider_arm(struct lbv_provider_cq *cq, bool solicited_only);

#endif /* LBV_PROVIDER_PROVIDER_H */
