/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_TRANSPORT_H
#define LBV_TRANSPORT_TRANSPORT_H

/**
 * @file
 * What the requester, the responder and the completer work with. A worker owns one, and only its
 * thread touches it.
 *
 * Completions gather while a requester or responder is locked, and reach their CQ, after the
 * counters, when it is unlocked.
 */

#include "counters.h"
#include "mem/copy.h"
#include "object/mr.h"
#include "object/qp.h"

/** The most requests, or packets on the wire, that a QP sends in one visit. */
#define LBV_BURST 64

/** One QP's completions for one CQ, gathered so that the CQ's lock is taken once. */
struct lbv_completions {
	struct lbv_qp *qp; /**< Whose requester or responder is locked; NULL if none is. */
	struct lbv_cq *cq;
	uint32_t count;
	bool solicited;
	struct lbv_cqe cqes[LBV_BURST];
	struct lbv_scatter scatters[LBV_BURST]; /**< Of those that have LBV_CQE_SCATTER. */
};

struct lbv_transport {
	unsigned int worker;
	const struct lbv_clock *clock;
	struct lbv_device *device;  /**< That of the QPs at hand. */
	struct lbv_stats *counters; /**< The worker's, for that device. */

	/* These last for one turn. */
	uint64_t now_tsc;
	uint64_t now_ns; /**< 0 until it is needed. */
	int64_t byte_budget;
	/** Clients must be fenced before a QP that was visited in this turn is parked. */
	bool must_fence_clients;
	/** Set by a path that holds the visited QP back until then. Cleared by who asks. */
	uint64_t held_until_ns;

	/* What was looked up last. It lasts until a retirement, as nothing is freed sooner. */
	uint64_t retirements;
	const struct lbv_mkey *requester_mkey; /**< By role. */
	const struct lbv_mkey *responder_mkey;
	struct lbv_qp *qps[2]; /**< Whose requester, and whose responder, was wanted; or NULL. */

	struct lbv_mw *locked_window;
	uint32_t head_at_lock; /**< Of the locked requester's send queue. */
	uint64_t drop_topic;   /**< The error log's topic for the last segment dropped. */
	struct lbv_completions sent;
	struct lbv_completions received;
	struct lbv_copier copier;
	char reason[LBV_REASON_SIZE]; /**< Why the last check failed. */
	const char *cause;	      /**< The format that made it. */
};

/** Matches no key. */
extern const struct lbv_mkey lbv_no_mkey;

/** Put the reason for a failure in transport->reason. */
void lbv_because(struct lbv_transport *transport, const char *format, ...) __rte_format_printf(2, 3)
	__rte_cold;

/** Record why a QP's requester or responder failed, for the log and for its program. */
void lbv_note_send_failure(struct lbv_transport *transport, struct lbv_qp *qp, unsigned int opcode)
	__rte_cold;
void lbv_note_recv_failure(struct lbv_transport *transport, struct lbv_qp *qp) __rte_cold;

/** A ring of the QP's context is corrupt: cut the client off, and fail the QP. */
void lbv_fail_corrupt_ring(struct lbv_transport *transport, struct lbv_qp *qp) __rte_cold;

/** Start a turn, which may copy @p bytes. @p retirements is lbv_control_retirements(). */
static inline void
lbv_transport_start_turn(struct lbv_transport *transport, uint64_t now_tsc, int64_t bytes,
			 uint64_t retirements)
{
	transport->now_tsc = now_tsc;
	transport->now_ns = 0;
	transport->byte_budget = bytes;
	if (likely(retirements == transport->retirements))
		return;
	transport->retirements = retirements;
	transport->qps[0] = transport->qps[1] = NULL;
	transport->requester_mkey = &lbv_no_mkey;
	transport->responder_mkey = &lbv_no_mkey;
}

/** Work for this device from now on. No QP may be locked. */
static inline void
lbv_transport_use(struct lbv_transport *transport, struct lbv_device *device)
{
	if (likely(transport->device == device))
		return;
	transport->device = device;
	transport->counters = &device->workers[transport->worker].counters;
	transport->copier.system_calls = &transport->counters->process_copies;
}

/** A QP of the device by number, or NULL. */
static inline struct lbv_qp *
lbv_transport_find_qp(struct lbv_transport *transport, uint32_t qp_num, bool as_responder)
{
	struct lbv_qp *qp = transport->qps[as_responder];

	if (qp == NULL || !lbv_table_entry_matches(&qp->entry, qp_num) ||
	    qp->object.device != transport->device)
		qp = transport->qps[as_responder] = lbv_qp_find(transport->device, qp_num);
	return qp;
}

/** The time, read at most once a turn. */
static inline uint64_t
lbv_transport_now(struct lbv_transport *transport)
{
	if (transport->now_ns == 0)
		transport->now_ns = lbv_clock_now(transport->clock);
	return transport->now_ns;
}

/** Push the gathered completions. A CQ that overruns puts the QP in error. */
static inline void
lbv_completions_push(struct lbv_transport *transport, struct lbv_completions *completions)
{
	if (completions->count == 0)
		return;
	if (unlikely(!lbv_cq_push(completions->cq, completions->cqes, completions->scatters,
				  completions->count, completions->solicited))) {
		LBV_COUNT(transport, cq_overruns, 1);
		lbv_qp_fail_fatally(completions->qp);
	}
	completions->count = 0;
	completions->solicited = false;
}

/** Room for @p count more completions on @p cq. The caller adds those it fills to the count. */
static inline struct lbv_cqe *
lbv_completions_reserve(struct lbv_transport *transport, struct lbv_completions *completions,
			struct lbv_cq *cq, uint32_t count)
{
	if (unlikely(completions->count + count > LBV_BURST || completions->cq != cq)) {
		lbv_completions_push(transport, completions);
		completions->cq = cq;
	}
	return &completions->cqes[completions->count];
}

/** Unlock the responder that is locked, if one is. */
static inline void
lbv_responder_unlock(struct lbv_transport *transport)
{
	struct lbv_qp *qp = transport->received.qp;

	if (qp == NULL)
		return;
	lbv_completions_push(transport, &transport->received);
	transport->received.qp = NULL;
	lbv_unlock(&qp->responder.lock);
}

/** Lock the responder of any QP, in place of the one locked so far. */
static inline void
lbv_responder_lock(struct lbv_transport *transport, struct lbv_qp *qp)
{
	if (transport->received.qp == qp)
		return;
	lbv_responder_unlock(transport);
	lbv_lock(&qp->responder.lock);
	transport->received.qp = qp;
	transport->received.cq = qp->recv_cq;
}

/** Lock the requester of one of the worker's own QPs. Nothing else may be locked. */
static inline void
lbv_requester_lock(struct lbv_transport *transport, struct lbv_qp *qp)
{
	lbv_lock(&qp->requester.lock);
	transport->sent.qp = qp;
	transport->sent.cq = qp->send_cq;
	transport->head_at_lock = qp->requester.fifo.head;
}

/** Unlock it, and any responder first: a receive completes before the send that caused it. */
static inline void
lbv_requester_unlock(struct lbv_transport *transport, struct lbv_qp *qp)
{
	lbv_responder_unlock(transport);
	if (transport->head_at_lock != qp->requester.fifo.head) {
		lbv_completions_push(transport, &transport->sent);
		/* After the completions: ibv_resize_cq() takes it to mean that they are there. */
		lbv_fifo_release(&qp->requester.fifo);
	}
	transport->sent.qp = NULL;
	lbv_unlock(&qp->requester.lock);
}

#endif /* LBV_TRANSPORT_TRANSPORT_H */
