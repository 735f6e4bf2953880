/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Turning CQEs into work completions. */

#include <inttypes.h>
#include <string.h>

#include <rte_atomic.h>

#include <ipc/clock.h>

#include "guarded_copy.h"
#include "provider_pvt.h"
#include "yield.h"

static inline struct lbv_work_queue *
queue_of(const struct lbv_provider_cq *cq, const struct lbv_cqe *cqe)
{
	uint32_t id = cqe->queue;
	struct lbv_work_queue *queue;

	if (unlikely(id >= LBV_QUEUE_IDS))
		return NULL;
	queue = __atomic_load_n(&cq->provider->queues[id], __ATOMIC_ACQUIRE);
	/* QP numbers come round far more slowly than ids, so they serve as the id's generation. */
	if (unlikely(queue != NULL && queue->qp != NULL && queue->qp->qp_num != cqe->qp_num))
		return NULL;
	return queue;
}

static uint64_t
free_srq_slot(struct lbv_work_queue *srq, uint32_t tag)
{
	uint64_t wr_id = 0;

	provider_lock(srq->provider, &srq->lock);
	if (likely(tag < srq->nb_tags && srq->nb_free_tags < srq->nb_tags)) {
		wr_id = srq->wr_ids[tag];
		srq->free_tags[srq->nb_free_tags++] = tag;
		lbv_work_ring_free(&srq->work, 1);
	}
	provider_unlock(srq->provider, &srq->lock);
	return wr_id;
}

/* Free the slot that a CQE names, with the unsignalled ones before it. Returns its wr_id. */
static inline uint64_t
free_slot(struct lbv_work_queue *queue, uint32_t slot)
{
	uint64_t wr_id;

	if (queue->qp == NULL)
		return free_srq_slot(queue, slot);
	wr_id = queue->wr_ids[slot & queue->ring.mask];
	lbv_work_ring_free_through(&queue->work, slot);
	return wr_id;
}

/* A receive on an SRQ fails in the name of a QP, which is one of those on the CQ. */
static struct lbv_work_queue *
qp_queue_of(struct lbv_provider_cq *cq, struct lbv_work_queue *queue, uint32_t qp_num)
{
	if (queue->qp != NULL)
		return queue;
	LIST_FOREACH(queue, &cq->queues, cq_link)
		if (queue->qp->qp_num == qp_num && queue == &queue->qp->recv)
			break;
	return queue;
}

static __rte_noinline __rte_cold void
explain_failure(struct lbv_provider_cq *cq, struct lbv_work_queue *queue, const struct ibv_wc *wc)
{
	struct lbv_failure_note *note;
	uint64_t serial;
	bool is_send;

	queue = qp_queue_of(cq, queue, wc->qp_num);
	if (queue == NULL)
		return;
	is_send = queue == &queue->qp->send;
	note = is_send ? &queue->qp->status->send_failure : &queue->qp->status->recv_failure;
	serial = __atomic_load_n(&note->serial, __ATOMIC_ACQUIRE);
	if (serial == queue->explained)
		return;
	queue->explained = serial;
	lbv_provider_explain(cq->provider, serial, "QP %u wr_id %" PRIu64 " %s: %s%.*s", wc->qp_num,
			     wc->wr_id, is_send ? lbv_opcode_name(note->opcode) : "RECV",
			     wc->status == IBV_WC_WR_FLUSH_ERR ? "flushed after " : "",
			     LBV_REASON_SIZE, note->text);
}

static __rte_noinline __rte_cold void
fail_scatter(struct lbv_provider_cq *cq, struct lbv_work_queue *queue, struct lbv_cqe *cqe)
{
	lbv_provider_explain(
		cq->provider, 0,
		"QP %u RECV: its buffer is registered, but no longer mapped or writable",
		cqe->qp_num);
	cqe->status = IBV_WC_LOC_PROT_ERR;
	cqe->byte_len = 0;
	cqe->flags = 0;
	queue = qp_queue_of(cq, queue, cqe->qp_num);
	if (queue == NULL)
		return;
	__atomic_store_n(&queue->qp->status->scatter_failed, 1, __ATOMIC_RELAXED);
	lbv_provider_ring(queue->qp);
}

/* Put the payload of an entry that has one in place. */
static __rte_noinline void
scatter(struct lbv_provider_cq *cq, struct lbv_work_queue *queue, struct lbv_cqe *cqe)
{
	const struct lbv_scatter *payload = &((const struct lbv_scatter_cqe *)cqe)->scatter;
	const size_t length = RTE_MIN(cqe->byte_len, (uint32_t)LBV_SCATTER_SIZE);
	enum lbv_guarded_result result;
	void *to;

	cqe->flags &= ~LBV_CQE_SCATTER;
	if (!provider_cq_scatters(cq))
		return;
	to = (void *)(uintptr_t)payload->addr;
	result = lbv_guarded_copy(to, payload->bytes, length);
	if (result == LBV_GUARDED_DECLINED)
		memcpy(to, payload->bytes, length);
	else if (result == LBV_GUARDED_FAULTED)
		fail_scatter(cq, queue, cqe);
}

/* What a device that died would have flushed. This thread may hold a queue's lock, in a batch. */
static __rte_noinline __rte_cold int
flush_orphans(struct lbv_provider_cq *cq, int max, struct ibv_wc *wc, uint64_t *times_ns)
{
	struct lbv_work_queue *queue;
	int count = 0;

	LIST_FOREACH(queue, &cq->queues, cq_link) {
		const uint32_t end = __atomic_load_n(&queue->published, __ATOMIC_ACQUIRE);

		/* A CQE that the program overwrote can have freed more than was posted. */
		if (end - lbv_work_ring_oldest(&queue->work) > queue->work.size)
			lbv_work_ring_free_through(&queue->work, end - 1);
		for (; count < max && lbv_work_ring_oldest(&queue->work) != end; count++) {
			wc[count] = (struct ibv_wc){
				.wr_id = free_slot(queue, lbv_work_ring_oldest(&queue->work)),
				.status = IBV_WC_WR_FLUSH_ERR,
				.opcode = queue == &queue->qp->send ? IBV_WC_SEND : IBV_WC_RECV,
				.qp_num = queue->qp->qp_num,
			};
			if (times_ns != NULL)
				times_ns[count] = lbv_clock_ns(CLOCK_MONOTONIC);
		}
	}
	return count;
}

static inline bool
find_batch(struct lbv_provider_cq *cq)
{
	uint32_t count = lbv_ring_batch_at(&cq->ring, cq->published);

	lbv_ring_prefetch_batch(&cq->ring, cq->published, count);
	cq->published += count;
	return count != 0;
}

static inline uint64_t
time_of(const struct lbv_provider_cq *cq, const struct lbv_cqe *cqe)
{
	if (cq->ring.stride == sizeof(*cqe))
		return 0;
	return ((const struct lbv_timed_cqe *)cqe)->time_ns;
}

/* Field by field: a compound literal is built on the stack first, and read back too soon. */
static inline void
fill_wc(struct ibv_wc *wc, const struct lbv_cqe *cqe, uint64_t wr_id)
{
	const struct lbv_cqe entry = *cqe;

	wc->wr_id = wr_id;
	wc->status = entry.status;
	wc->opcode = entry.opcode;
	wc->vendor_err = 0;
	wc->byte_len = entry.byte_len;
	wc->imm_data = entry.immediate;
	wc->qp_num = entry.qp_num;
	wc->src_qp = entry.source_qp;
	wc->wc_flags = entry.flags;
	wc->pkey_index = 0;
	wc->slid = 0;
	wc->sl = entry.service_level;
	wc->dlid_path_bits = 0;
}

/* Take from the entries known to be there. Neighbours mostly share their queue. */
static inline int
take_entries(struct lbv_provider_cq *cq, int max, struct ibv_wc *wc, uint64_t *times_ns)
{
	const struct lbv_ring ring = cq->ring;
	const uint32_t end = cq->index + RTE_MIN(cq->published - cq->index, (uint32_t)max);
	struct lbv_work_queue *queue = NULL;
	uint32_t queue_id = 0, qp_num = 0;
	int count = 0;

	for (uint32_t index = cq->index; index != end; index++) {
		struct lbv_cqe *cqe = lbv_ring_slot(&ring, index);

		if (queue == NULL || cqe->queue != queue_id || cqe->qp_num != qp_num) {
			queue = queue_of(cq, cqe);
			queue_id = cqe->queue;
			qp_num = cqe->qp_num;
			if (unlikely(queue == NULL))
				continue;
		}
		if ((cqe->flags & LBV_CQE_SCATTER) != 0)
			scatter(cq, queue, cqe);
		fill_wc(&wc[count], cqe, free_slot(queue, cqe->slot));
		if (times_ns != NULL)
			times_ns[count] = time_of(cq, cqe);
		if (unlikely(cqe->status != IBV_WC_SUCCESS))
			explain_failure(cq, queue, &wc[count]);
		count++;
	}
	cq->index = end;
	lbv_ring_release(&ring, end);
	return count;
}

/* Let later polls see, with no lock, that nothing has come. */
static void
watch_next_mark(struct lbv_provider_cq *cq)
{
	const uint32_t *mark = lbv_ring_slot(&cq->ring, cq->published);

	__atomic_store_n(&cq->empty_mark, __atomic_load_n(mark, __ATOMIC_ACQUIRE),
			 __ATOMIC_RELEASE);
	if (cq->index == cq->published && lbv_ring_batch_at(&cq->ring, cq->published) == 0)
		__atomic_store_n(&cq->next_mark, mark, __ATOMIC_RELEASE);
}

static inline int
poll_locked(struct lbv_provider_cq *cq, int max, struct ibv_wc *wc, uint64_t *times_ns)
{
	int count = 0;

	provider_lock_entries(cq);
	while (count < max && (cq->index != cq->published || find_batch(cq)))
		count += take_entries(cq, max - count, &wc[count],
				      times_ns != NULL ? &times_ns[count] : NULL);
	__atomic_store_n(&cq->seen_empty, count < max, __ATOMIC_RELAXED);
	if (count == 0 && unlikely(provider_is_orphaned(cq->provider)))
		count = flush_orphans(cq, max, wc, times_ns);
	else if (count == 0)
		watch_next_mark(cq);
	provider_unlock(cq->provider, &cq->lock);
	return count;
}

int
lbv_provider_poll(struct lbv_provider_cq *cq, int max, struct ibv_wc *wc, uint64_t *times_ns)
{
	int count = lbv_provider_cq_is_empty(cq) ? 0 : poll_locked(cq, max, wc, times_ns);

	if (cq->provider->nappers == NULL)
		return count;
	if (count == 0)
		lbv_yield_if_waiting(cq, cq->provider->nappers);
	else
		lbv_yield_reset();
	return count;
}

bool
lbv_provider_arm(struct lbv_provider_cq *cq, bool solicited_only)
{
	uint32_t unarmed = LBV_CQ_UNARMED;
	bool slipped_in;

	lbv_yield_reset();
	/* The lock holds the status in place against a resize. */
	provider_lock_entries(cq);
	if (solicited_only)
		__atomic_compare_exchange_n(&cq->status->arm, &unarmed, LBV_CQ_ARMED_SOLICITED,
					    false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	else
		__atomic_store_n(&cq->status->arm, LBV_CQ_ARMED, __ATOMIC_RELAXED);
	/* Either the device sees the request, or the next poll sees its entry. */
	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	slipped_in = __atomic_exchange_n(&cq->seen_empty, false, __ATOMIC_RELAXED) &&
		     (cq->index != cq->published || find_batch(cq));
	provider_unlock(cq->provider, &cq->lock);
	return slipped_in;
}

static void
find_all_batches(struct lbv_provider_cq *cq)
{
	while (cq->published - cq->index < cq->ring.mask && find_batch(cq))
		;
}

uint32_t
lbv_provider_peek(struct lbv_provider_cq *cq, uint32_t skipped, struct ibv_wc *wc)
{
	uint32_t count;

	provider_lock_entries(cq);
	find_all_batches(cq);
	count = cq->published - cq->index;
	if (count > skipped) {
		const struct lbv_cqe *cqe = lbv_ring_slot(&cq->ring, cq->index + skipped);
		struct lbv_work_queue *queue = queue_of(cq, cqe);

		*wc = (struct ibv_wc){.qp_num = cqe->qp_num};
		if (queue != NULL && queue->qp != NULL) {
			wc->wr_id = queue->wr_ids[cqe->slot & queue->ring.mask];
		} else if (queue != NULL) {
			provider_lock(queue->provider, &queue->lock);
			wc->wr_id = cqe->slot < queue->nb_tags ? queue->wr_ids[cqe->slot] : 0;
			provider_unlock(queue->provider, &queue->lock);
		}
	}
	provider_unlock(cq->provider, &cq->lock);
	return count;
}

void
lbv_provider_scatter_all(struct lbv_provider *provider)
{
	struct lbv_provider_cq *cq;

	provider_lock(provider, &provider->scatter_lock);
	LIST_FOREACH(cq, &provider->scatter_cqs, scatter_link) {
		provider_lock_entries(cq);
		find_all_batches(cq);
		for (uint32_t index = cq->index; index != cq->published; index++) {
			struct lbv_cqe *cqe = lbv_ring_slot(&cq->ring, index);
			struct lbv_work_queue *queue = queue_of(cq, cqe);

			if (queue != NULL && (cqe->flags & LBV_CQE_SCATTER) != 0)
				scatter(cq, queue, cqe);
		}
		provider_unlock(provider, &cq->lock);
	}
	provider_unlock(provider, &provider->scatter_lock);
}

/* Published entries belong to the poller, so it can close the gaps by moving older ones up. */
void
lbv_provider_cq_purge(struct lbv_provider_cq *cq, uint32_t qp_num, uint32_t queue_id)
{
	uint32_t kept;

	find_all_batches(cq);
	kept = cq->published;
	for (uint32_t index = cq->published; index-- != cq->index;) {
		struct lbv_cqe *cqe = lbv_ring_slot(&cq->ring, index);
		struct lbv_work_queue *queue;

		if (qp_num != 0 ? cqe->qp_num != qp_num : cqe->queue != queue_id) {
			if (--kept != index)
				memcpy(lbv_ring_slot(&cq->ring, kept), cqe, cq->ring.stride);
			continue;
		}
		queue = queue_of(cq, cqe);
		if (queue != NULL && queue->qp == NULL)
			free_srq_slot(queue, cqe->slot);
	}
	cq->index = kept;
	lbv_ring_release(&cq->ring, kept);
}
