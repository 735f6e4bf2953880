/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <rte_bitops.h>

#include <queue/doorbell.h>

#include "ready.h"
#include "transport/serve.h"

/* Parking a polled QP costs a membarrier, so a worker that sleeps often needs a long streak. */
#define STREAK_TO_POLL 256

void
lbv_qp_wake(const struct lbv_qp *qp)
{
	struct lbv_device *device = qp->object.device;

	lbv_doorbell_set(&device->workers[qp->worker].doorbell, lbv_object_handle(&qp->object));
	lbv_wake_worker(device->board, qp->worker);
}

static inline void
enqueue(struct lbv_ready_set *ready, uint32_t index)
{
	ready->queue[ready->tail++ % LBV_READY_SLOTS] = index;
}

void
lbv_worker_activate(struct lbv_worker *worker, uint32_t qp_index)
{
	if (worker->ready.member[qp_index])
		return;
	worker->ready.member[qp_index] = true;
	lbv_timers_cancel(&worker->timers, qp_index);
	enqueue(&worker->ready, qp_index);
}

static uint64_t
take_bits(uint64_t *word)
{
	if (__atomic_load_n(word, __ATOMIC_SEQ_CST) == 0)
		return 0;
	return __atomic_exchange_n(word, 0, __ATOMIC_SEQ_CST);
}

/* A context rings only for its own QPs; NULL stands for the device. */
static void
answer_word(struct lbv_worker *worker, struct lbv_doorbell *doorbell, uint32_t word,
	    const struct lbv_context *context)
{
	if (word >= LBV_DOORBELL_WORDS)
		return;
	for (uint64_t bits = take_bits(&doorbell->words[word]); bits != 0; bits &= bits - 1) {
		uint32_t index = word * 64 + rte_bsf64(bits);
		const struct lbv_qp *qp = lbv_qp_at(worker->device, index);

		if (qp != NULL && (context == NULL || qp->object.context == context))
			lbv_worker_activate(worker, index);
	}
}

static void
answer_doorbell(struct lbv_worker *worker, struct lbv_doorbell *doorbell,
		const struct lbv_context *context)
{
	for (uint32_t i = 0; i < LBV_DOORBELL_SUMMARIES; i++)
		for (uint64_t bits = take_bits(&doorbell->summary[i]); bits != 0; bits &= bits - 1)
			answer_word(worker, doorbell, i * 64 + rte_bsf64(bits), context);
}

bool
lbv_ready_answer_doorbells(struct lbv_worker *worker)
{
	struct lbv_device *device = worker->device;
	uint32_t before = lbv_ready_count(worker);

	answer_doorbell(worker, &worker->doorbell, NULL);
	for (uint32_t word = 0; word < LBV_CONTEXT_WORDS; word++) {
		uint64_t bits = __atomic_load_n(&device->live_contexts[word], __ATOMIC_ACQUIRE);

		for (; bits != 0; bits &= bits - 1) {
			struct lbv_context *context =
				lbv_context_at(device, word * 64 + rte_bsf64(bits));

			if (context != NULL)
				answer_doorbell(worker, &context->doorbells[worker->id], context);
		}
	}
	return lbv_ready_count(worker) != before;
}

void
lbv_ready_expire_timers(struct lbv_worker *worker)
{
	struct lbv_timers *timers = &worker->timers;

	while (timers->count != 0 && lbv_timers_first(timers)->deadline <= lbv_worker_now(worker))
		lbv_worker_activate(worker, lbv_timers_first(timers)->index);
}

static void
set_bell(struct lbv_qp *qp, enum lbv_bell_mode mode)
{
	__atomic_store_n(&qp->status->bell, mode, __ATOMIC_SEQ_CST);
	qp->schedule.polled = mode == LBV_BELL_POLLED;
}

static inline void
note_work(struct lbv_worker *worker, struct lbv_qp *qp, unsigned int work)
{
	const struct lbv_device *device = worker->device;

	lbv_counter_add(&worker->stats.bursts, 1);
	lbv_counter_add(&worker->stats.burst_items, work);
	qp->schedule.last_busy_tsc = worker->turn_tsc;
	worker->last_served = qp->layout.index;
	if (qp->schedule.polled || !device->can_fence_posters)
		return;
	if (device->config.idle == LBV_IDLE_POLL || ++qp->schedule.busy_streak >= STREAK_TO_POLL)
		set_bell(qp, LBV_BELL_POLLED);
}

/* Returns false if the QP must be visited again first. */
static bool
try_to_park(struct lbv_worker *worker, struct lbv_qp *qp, unsigned int *work)
{
	uint64_t deadline;

	if (qp->schedule.polled) {
		set_bell(qp, LBV_BELL_WATCHED);
		worker->must_fence_posters = true;
		return false;
	}
	if (worker->must_fence_posters)
		return false;
	/* Either this last look sees a poster's work, or the poster sees that it must ring. */
	set_bell(qp, LBV_BELL_PARKED);
	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	*work = lbv_qp_serve(worker, qp, &deadline);
	if (*work != 0) {
		set_bell(qp, LBV_BELL_WATCHED);
		return false;
	}
	qp->schedule.busy_streak = 0;
	if (deadline != 0)
		lbv_timers_set(&worker->timers, lbv_object_handle(&qp->object), deadline);
	return true;
}

/* Returns whether the QP stays in the set. */
static inline bool
visit(struct lbv_worker *worker, struct lbv_qp *qp, uint64_t patience_tsc, unsigned int *total)
{
	uint64_t deadline;
	unsigned int work = lbv_qp_serve(worker, qp, &deadline);

	if (work == 0 && worker->turn_tsc - qp->schedule.last_busy_tsc >= patience_tsc &&
	    try_to_park(worker, qp, &work))
		return false;
	if (work != 0)
		note_work(worker, qp, work);
	*total += work;
	return true;
}

unsigned int
lbv_ready_serve(struct lbv_worker *worker, uint64_t patience_tsc)
{
	struct lbv_ready_set *ready = &worker->ready;
	uint32_t visits = RTE_MIN(lbv_ready_count(worker), (uint32_t)LBV_VISITS_PER_TURN);
	unsigned int work = 0;

	RTE_BUILD_BUG_ON(LBV_READY_SLOTS < LBV_QP_SLOTS);
	for (; visits != 0 && worker->byte_budget > 0; visits--) {
		uint32_t index = ready->queue[ready->head++ % LBV_READY_SLOTS];
		struct lbv_qp *qp = lbv_qp_at(worker->device, index);

		if (likely(qp != NULL && qp->worker == worker->id) &&
		    visit(worker, qp, patience_tsc, &work))
			enqueue(ready, index);
		else
			ready->member[index] = false;
	}
	return work;
}
