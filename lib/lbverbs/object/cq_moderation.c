/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Holding a CQ's event back for a number of completions, or for a time. */

#include <rte_cycles.h>

#include <ipc/doorbell.h>

#include "cq.h"

static void
start_timer(struct lbv_cq *cq)
{
	struct lbv_engine *engine = cq->object.device->engine;
	struct lbv_cq_timers *all = &engine->cq_timers;
	const uint64_t deadline =
		lbv_clock_now(&engine->clock) + cq->moderation.period_us * (NS_PER_S / US_PER_S);
	bool is_sooner;

	lbv_lock(&all->lock);
	lbv_timers_set(&all->timers, &cq->moderation.timer, deadline);
	is_sooner = all->alarm_ns == 0 || deadline < all->alarm_ns;
	if (is_sooner)
		__atomic_store_n(&all->alarm_ns, deadline, __ATOMIC_SEQ_CST);
	lbv_unlock(&all->lock);
	if (is_sooner)
		lbv_wake_worker(engine->board, LBV_CQ_TIMER_WORKER);
}

/* The alarm stays, so a CQ that keeps reaching its count wakes the worker once a period at most. */
static void
release_event(struct lbv_cq *cq)
{
	struct lbv_cq_timers *all = &cq->object.device->engine->cq_timers;

	lbv_lock(&all->lock);
	lbv_timers_cancel(&all->timers, &cq->moderation.timer);
	lbv_unlock(&all->lock);
	cq->moderation.holding = false;
	lbv_cq_post_event(cq);
}

void
lbv_cq_moderate_event(struct lbv_cq *cq, uint32_t count)
{
	struct lbv_cq_moderation *moderation = &cq->moderation;

	if (!moderation->holding)
		moderation->first = cq->fifo.tail - count;
	if (moderation->count != 0 && cq->fifo.tail - moderation->first >= moderation->count) {
		release_event(cq);
	} else if (!moderation->holding) {
		moderation->holding = true;
		if (moderation->period_us != 0)
			start_timer(cq);
	}
}

static struct lbv_cq *
take_due(struct lbv_cq_timers *all, uint64_t now_ns)
{
	struct lbv_timer *due;

	lbv_lock(&all->lock);
	due = lbv_timers_take_due(&all->timers, now_ns);
	__atomic_store_n(&all->alarm_ns,
			 all->timers.first != NULL ? all->timers.first->deadline : 0,
			 __ATOMIC_SEQ_CST);
	lbv_unlock(&all->lock);
	return due != NULL ? container_of(due, struct lbv_cq, moderation.timer) : NULL;
}

void
lbv_cq_expire_timers(struct lbv_engine *engine, uint64_t now_ns)
{
	struct lbv_cq *cq;

	while ((cq = take_due(&engine->cq_timers, now_ns)) != NULL) {
		const struct lbv_cq_moderation *moderation = &cq->moderation;

		/* Between the two locks, the event may have gone and another taken its place. */
		lbv_lock(&cq->lock);
		if (moderation->holding && moderation->period_us != 0 &&
		    moderation->timer.deadline <= now_ns)
			release_event(cq);
		lbv_unlock(&cq->lock);
	}
}

int
lbv_cq_moderate(struct lbv_cq *cq, uint16_t count, uint16_t period_us)
{
	struct lbv_device *device = cq->object.device;

	if (period_us > device->model->max_cq_period)
		return lbv_refuse(device, EINVAL,
				  "modify CQ: cq_period %u exceeds max_cq_period, %u", period_us,
				  device->model->max_cq_period);
	lbv_lock(&cq->lock);
	if (cq->moderation.holding)
		release_event(cq);
	cq->moderation.count = count;
	cq->moderation.period_us = period_us;
	lbv_unlock(&cq->lock);
	return 0;
}
