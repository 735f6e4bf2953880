/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* How an idle worker sleeps, and is woken to stop. */

#include <sys/prctl.h>

#include <ipc/doorbell.h>

#include "path/wire/wire.h"
#include "worker.h"

/* The shortest scheduler slice that a thread can ask for. */
#define SLICE_NS 100000

/* How long the worker may sleep: UINT64_MAX for as long as it likes. */
static uint64_t
longest_sleep_ns(struct lbv_worker *worker)
{
	uint64_t limit =
		worker->wire != NULL ? lbv_wire_longest_sleep_ns(worker->wire) : UINT64_MAX;

	if (worker->timers.first != NULL) {
		uint64_t deadline = worker->timers.first->deadline;
		uint64_t now = lbv_clock_now(&worker->engine->clock);

		limit = RTE_MIN(limit, deadline > now ? deadline - now : 0);
	}
	return limit;
}

/* A futex timeout slows the wake-up, so there is one only while a deadline or a port needs it. */
void
lbv_sleep_until_rung(struct lbv_worker *worker)
{
	struct lbv_engine *engine = worker->engine;
	uint32_t *asleep = &engine->board->asleep[worker->id].value;
	uint64_t limit_ns;
	uint32_t rings;

	__atomic_store_n(asleep, 1, __ATOMIC_SEQ_CST);
	rings = __atomic_load_n(lbv_worker_futex(worker), __ATOMIC_SEQ_CST);
	limit_ns = longest_sleep_ns(worker);
	if (limit_ns != 0 && !lbv_doorbells_answer(worker) &&
	    !lbv_control_is_stopping(&engine->control)) {
		const struct timespec limit = {(time_t)(limit_ns / NS_PER_S),
					       (long)(limit_ns % NS_PER_S)};

		lbv_counter_add(&worker->load.sleeps, 1);
		__atomic_store_n(&worker->asleep_since_tsc, worker->transport.now_tsc,
				 __ATOMIC_RELAXED);
		rte_rcu_qsbr_thread_offline(engine->control.qsbr, worker->id);
		syscall(SYS_futex, lbv_worker_futex(worker), FUTEX_WAIT, rings,
			limit_ns == UINT64_MAX ? NULL : &limit, NULL, 0);
		rte_rcu_qsbr_thread_online(engine->control.qsbr, worker->id);
		__atomic_store_n(&worker->asleep_since_tsc, 0, __ATOMIC_RELAXED);
	}
	__atomic_store_n(asleep, 0, __ATOMIC_RELAXED);
}

void
lbv_sleep_ask_for_prompt_wakeups(void)
{
	/* The kernel's struct sched_attr, which glibc does not declare. */
	struct {
		uint32_t size;
		uint32_t policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime;
		uint64_t deadline;
		uint64_t period;
	} attr = {0};

	/* RNR delays start at 10 microseconds; the default slack is 50. */
	prctl(PR_SET_TIMERSLACK, 1000UL);
	/* Since Linux 6.12, a waking thread with a shorter slice preempts a spinning program. */
	if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0) == 0 &&
	    attr.policy == SCHED_OTHER) {
		attr.runtime = SLICE_NS;
		syscall(SYS_sched_setattr, 0, &attr, 0);
	}
}

void
lbv_device_stop(struct lbv_device *device)
{
	struct lbv_engine *engine = device->engine;
	int saved_errno = errno;

	lbv_control_stop(&engine->control);
	for (unsigned int worker = 0; worker < engine->nb_workers; worker++)
		lbv_wake_worker(engine->board, worker);
	errno = saved_errno;
}
