/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_STRICT_H
#define LBV_IBVERBS_STRICT_H

/**
 * @file
 * The checks of --strict that run inside the program. Each does nothing without lbv_strict_run.
 * Thread-safe; none changes errno or is a cancellation point.
 */

#include <ibverbs/memory/extent.h>

#include "user.h"

/** A region was registered, with @p iova for its first byte; or it is gone. */
void lbv_strict_add_region(struct lbv_client *client, const struct ibv_mr *mr, uint64_t iova,
			   unsigned int access);
void lbv_strict_remove_region(struct lbv_client *client, uint32_t lkey);

/** A CQ was created or resized. It is made to report @p entries, and to have room for more. */
void lbv_strict_size_cq(struct lbv_user_cq *cq, int entries);

/** Look at how many completions wait in a CQ, which may be NULL. */
void lbv_strict_check_cq(struct ibv_cq *cq);

/** A batch has taken a request, or is given up. The send queue is locked. */
void lbv_strict_posted(struct lbv_user_qp *qp, const struct ibv_send_wr *wr);
void lbv_strict_aborted(struct lbv_user_qp *qp);

/** A poll is about to return this completion. No queue is locked. */
void lbv_strict_completed(struct lbv_user_cq *cq, const struct ibv_wc *wc);

/** A QP is about to drop its requests and completions, in a reset or for good. */
void lbv_strict_forget_qp(struct lbv_user_qp *qp);

/* What strict.c offers strict_send.c. */

/** Guards all that the checks remember. Recursive; the last lock of this library. */
extern pthread_mutex_t lbv_strict_lock;

/** Starts each entry of a tree of tsearch(3). A forked child has other clients. */
struct lbv_strict_key {
	const struct lbv_client *client;
	uint32_t number;
};

int lbv_strict_compare(const void *one, const void *other);

/** The entry with a key, or NULL. Under the lock. */
void *lbv_strict_find(void *const *tree, const struct lbv_client *client, uint32_t number);

/** The program's addresses of an SGE; empty unless it lies in a region. Under the lock. */
struct lbv_extent lbv_strict_locate(const struct lbv_client *client, const struct ibv_sge *sge);

/** Print a finding about a request, and have it decide the run's status. */
void lbv_strict_report(uint32_t qp_num, uint64_t wr_id, const char *format, ...)
	__rte_format_printf(3, 4);

#endif /* LBV_IBVERBS_STRICT_H */
