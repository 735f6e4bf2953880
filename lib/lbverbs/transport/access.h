/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_ACCESS_H
#define LBV_TRANSPORT_ACCESS_H

/**
 * @file
 * Key, range, access and PD checks: from a request's keys to spans of memory.
 * A check that fails leaves its reason in worker->reason. The spans last until the turn ends.
 */

#include "sched/worker.h"

/** Put the reason for a failure in worker->reason. */
void lbv_because(struct lbv_worker *worker, const char *format, ...) __rte_format_printf(2, 3)
	__rte_cold;

/** The name of one access flag that a request can need. */
const char *lbv_access_name(unsigned int access);

/** Matches no key. */
extern const struct lbv_grant lbv_no_grant;

/** What a request asks of a key. */
struct lbv_claim {
	const struct lbv_pd *pd;
	uint64_t iova;
	uint32_t length;
	uint32_t key;
	unsigned int access;
};

/**
 * The checks in full, for a key other than the one in @p last, which is updated.
 * @param remote_qp The responder, for an rkey; NULL for an lkey.
 */
const struct lbv_grant *lbv_access_look_up(struct lbv_worker *worker, const struct lbv_grant **last,
					   const struct lbv_qp *remote_qp,
					   const struct lbv_claim *claim);

/** As lbv_access_local(), for any number of SGEs. */
bool lbv_access_scattered(struct lbv_worker *worker, const struct lbv_grant **last,
			  const struct lbv_pd *pd, const struct ibv_sge *sge, uint32_t offset,
			  uint32_t length, unsigned int access, struct lbv_spans *spans);

/** Drop what a worker remembers, as it must at a quiescent point. */
static inline void
lbv_access_forget(struct lbv_worker *worker)
{
	worker->requester_grant = &lbv_no_grant;
	worker->responder_grant = &lbv_no_grant;
}

static __rte_always_inline bool
lbv_grant_covers(const struct lbv_grant *grant, uint64_t iova, uint64_t length)
{
	return lbv_range_covers(grant->iova, grant->length, iova, length);
}

/** The owner's address of a byte that the grant covers. */
static __rte_always_inline uint64_t
lbv_grant_addr(const struct lbv_grant *grant, uint64_t iova)
{
	return grant->addr + (iova - grant->iova);
}

static __rte_always_inline bool
lbv_grant_allows(const struct lbv_grant *grant, const struct lbv_claim *claim)
{
	return lbv_table_entry_matches(&grant->entry, claim->key) && grant->pd == claim->pd &&
	       (grant->access & claim->access) == claim->access &&
	       lbv_grant_covers(grant, claim->iova, claim->length);
}

static __rte_always_inline bool
lbv_access_span(struct lbv_worker *worker, const struct lbv_grant **last,
		const struct lbv_qp *remote_qp, const struct lbv_claim claim, struct lbv_span *span)
{
	const struct lbv_grant *grant = *last;
	uint64_t addr;

	if (unlikely(!lbv_grant_allows(grant, &claim))) {
		const struct lbv_claim copy = claim; /* Lets the original stay in registers. */

		grant = lbv_access_look_up(worker, last, remote_qp, &copy);
		if (grant == NULL)
			return false;
	}
	addr = lbv_grant_addr(grant, claim.iova);
	span->length = claim.length;
	span->direct = lbv_memory_direct(grant->memory, addr, claim.length);
	if (span->direct == NULL) {
		span->memory = grant->memory;
		span->addr = addr;
	}
	return true;
}

/** Resolve @p length bytes from @p offset on in a list of SGEs, which must be that long. */
static __rte_always_inline bool
lbv_access_local(struct lbv_worker *worker, const struct lbv_grant **last, const struct lbv_pd *pd,
		 const struct ibv_sge *sge, uint32_t offset, uint32_t length, unsigned int access,
		 struct lbv_spans *spans)
{
	if (unlikely(length == 0 || offset + length > sge->length))
		return lbv_access_scattered(worker, last, pd, sge, offset, length, access, spans);
	spans->count = 1;
	return lbv_access_span(
		worker, last, NULL,
		(struct lbv_claim){pd, sge->addr + offset, length, sge->lkey, access},
		&spans->span[0]);
}

/**
 * Check a peer's whole claim, and resolve its first @p length bytes. An empty claim needs no key.
 * After success, call lbv_access_end() as soon as the copy is done.
 */
static __rte_always_inline bool
lbv_access_remote(struct lbv_worker *worker, const struct lbv_qp *qp, const struct lbv_claim claim,
		  uint32_t length, struct lbv_spans *spans)
{
	spans->count = length != 0;
	if (unlikely(claim.length == 0))
		return true;
	if (unlikely(
		    !lbv_access_span(worker, &worker->responder_grant, qp, claim, &spans->span[0])))
		return false;
	spans->span[0].length = length;
	return true;
}

static __rte_always_inline void
lbv_access_end(struct lbv_worker *worker)
{
	if (likely(worker->locked_window == NULL))
		return;
	lbv_unlock(&worker->locked_window->lock);
	worker->locked_window = NULL;
}

#endif /* LBV_TRANSPORT_ACCESS_H */
