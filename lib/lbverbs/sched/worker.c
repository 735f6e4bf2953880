/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* A worker's turns, and its idle policies. */

#include <linux/membarrier.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include <rte_mempool.h>

#include <queue/doorbell.h>

#include "ready.h"
#include "spin.h"
#include "transport/access.h"
#include "wire/wire.h"

/* What a turn may copy, so that long messages hold up neither other QPs nor a grace period. */
#define TURN_BYTES (256 * 1024)
/* How long a quiet QP is polled before it is parked. */
#define PATIENCE_US 2000
/* How long a worker that may sleep spins first. */
#define SPIN_NS 5000
/* The shortest scheduler slice that a thread can ask for. */
#define SLICE_NS 100000
/* The futex word is only a hint, since any client can overwrite it. */
#define TURNS_PER_DOORBELL_SCAN 4096

int
lbv_workers_create(struct lbv_device *device)
{
	size_t size = device->config.workers * sizeof(struct lbv_worker);

	device->workers = aligned_alloc(RTE_CACHE_LINE_SIZE, size);
	if (device->workers == NULL)
		return lbv_fail(ENOMEM, "out of memory for the workers");
	memset(device->workers, 0, size);
	for (unsigned int id = 0; id < device->config.workers; id++) {
		struct lbv_worker *worker = &device->workers[id];

		worker->device = device;
		worker->id = id;
		worker->copier.process_copies = &worker->stats.counters.process_copies;
		worker->ready.queue = calloc(LBV_READY_SLOTS, sizeof(*worker->ready.queue));
		worker->ready.member = calloc(LBV_QP_SLOTS, sizeof(*worker->ready.member));
		if (worker->ready.queue == NULL || worker->ready.member == NULL ||
		    lbv_timers_init(&worker->timers, LBV_QP_SLOTS) < 0)
			return lbv_fail(ENOMEM, "out of memory for the workers");
		rte_rcu_qsbr_thread_register(device->qsbr, id);
	}
	return 0;
}

void
lbv_workers_destroy(struct lbv_device *device)
{
	for (unsigned int id = 0; device->workers != NULL && id < device->config.workers; id++) {
		free(device->workers[id].ready.queue);
		free(device->workers[id].ready.member);
		lbv_timers_fini(&device->workers[id].timers);
	}
	free(device->workers);
	rte_mempool_free(device->bounce_pool);
}

int
lbv_workers_get_bounce_buffers(struct lbv_device *device)
{
	char name[RTE_MEMPOOL_NAMESIZE];

	if (device->bounce_pool != NULL)
		return 0;
	snprintf(name, sizeof(name), "lbv_bounce%d", device->board_fd);
	device->bounce_pool =
		rte_mempool_create(name, device->config.workers, LBV_BOUNCE_SIZE, 0, 0, NULL, NULL,
				   NULL, NULL, SOCKET_ID_ANY, RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	if (device->bounce_pool == NULL)
		return lbv_refuse(device, ENOMEM,
				  "open a context: the device has no EAL memory for its copy "
				  "buffers; start it with a larger -m");
	for (unsigned int id = 0; id < device->config.workers; id++)
		rte_mempool_get(device->bounce_pool, &device->workers[id].copier.bounce);
	return 0;
}

static inline uint32_t *
futex_word(const struct lbv_worker *worker)
{
	return &worker->device->board->rings[worker->id].value;
}

static inline uint64_t
cycles_in(uint64_t ns)
{
	return rte_get_tsc_hz() / US_PER_S * ns / 1000;
}

static unsigned int
take_turn(struct lbv_worker *worker, uint64_t now_tsc, uint64_t patience_tsc)
{
	uint32_t rings = __atomic_load_n(futex_word(worker), __ATOMIC_ACQUIRE);
	unsigned int work = 0;

	worker->turn_tsc = now_tsc;
	worker->turn_ns = 0;
	worker->byte_budget = TURN_BYTES;
	lbv_access_forget(worker);
	if (rings != worker->rings_seen || ++worker->turns % TURNS_PER_DOORBELL_SCAN == 0) {
		worker->rings_seen = rings;
		lbv_ready_answer_doorbells(worker);
	}
	if (worker->wire != NULL)
		work += lbv_wire_receive(worker);
	if (worker->timers.count != 0)
		lbv_ready_expire_timers(worker);
	work += lbv_ready_serve(worker, patience_tsc);
	if (worker->wire != NULL)
		work += lbv_wire_transmit(worker);
	if (unlikely(worker->must_fence_posters)) {
		syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL_EXPEDITED, 0, 0);
		worker->must_fence_posters = false;
	}
	return work;
}

unsigned int
lbv_worker_step(struct lbv_device *device, unsigned int id)
{
	struct lbv_worker *worker = &device->workers[id];
	uint64_t patience = cycles_in(PATIENCE_US * 1000L);
	unsigned int work;
	uint32_t turns;

	rte_rcu_qsbr_thread_online(device->qsbr, id);
	work = take_turn(worker, rte_rdtsc(), patience);
	/* No work must mean that no ready QP has any, though a turn visits only a few. */
	for (turns = lbv_ready_count(worker) / LBV_VISITS_PER_TURN; work == 0 && turns != 0;
	     turns--)
		work = take_turn(worker, worker->turn_tsc, patience);
	rte_rcu_qsbr_thread_offline(device->qsbr, id);
	return work;
}

/* How long the worker may sleep: UINT64_MAX for as long as it likes. */
static uint64_t
longest_sleep_ns(struct lbv_worker *worker)
{
	uint64_t limit = worker->wire != NULL ? lbv_wire_longest_sleep_ns(worker) : UINT64_MAX;

	if (worker->timers.count != 0) {
		uint64_t deadline = lbv_timers_first(&worker->timers)->deadline;
		uint64_t now = lbv_device_time_ns(worker->device);

		limit = RTE_MIN(limit, deadline > now ? deadline - now : 0);
	}
	return limit;
}

/* A futex timeout slows the wake-up, so there is one only while a deadline or a port needs it. */
static void
sleep_until_rung(struct lbv_worker *worker)
{
	struct lbv_device *device = worker->device;
	uint32_t *asleep = &device->board->asleep[worker->id].value;
	uint64_t limit_ns;
	uint32_t rings;

	__atomic_store_n(asleep, 1, __ATOMIC_SEQ_CST);
	rings = __atomic_load_n(futex_word(worker), __ATOMIC_SEQ_CST);
	limit_ns = longest_sleep_ns(worker);
	if (limit_ns != 0 && !lbv_ready_answer_doorbells(worker) &&
	    !lbv_device_is_stopping(device)) {
		const struct timespec limit = {(time_t)(limit_ns / NS_PER_S),
					       (long)(limit_ns % NS_PER_S)};

		lbv_counter_add(&worker->stats.sleeps, 1);
		__atomic_store_n(&worker->asleep_since_tsc, worker->turn_tsc, __ATOMIC_RELAXED);
		rte_rcu_qsbr_thread_offline(device->qsbr, worker->id);
		syscall(SYS_futex, futex_word(worker), FUTEX_WAIT, rings,
			limit_ns == UINT64_MAX ? NULL : &limit, NULL, 0);
		rte_rcu_qsbr_thread_online(device->qsbr, worker->id);
		__atomic_store_n(&worker->asleep_since_tsc, 0, __ATOMIC_RELAXED);
	}
	__atomic_store_n(asleep, 0, __ATOMIC_RELAXED);
}

/* Hints that need no privilege. A kernel that does not know one ignores it. */
static void
ask_for_prompt_wakeups(void)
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

/* One turn of a running worker, which began at *now; that becomes its end. */
static inline unsigned int
run_turn(struct lbv_worker *worker, uint64_t *now, uint64_t patience_tsc)
{
	unsigned int work = take_turn(worker, *now, patience_tsc);

	rte_rcu_qsbr_quiescent(worker->device->qsbr, worker->id);
	if (patience_tsc == 0 && work == 0 && lbv_ready_count(worker) == 0)
		sleep_until_rung(worker);
	*now = rte_rdtsc();
	lbv_counter_add(work != 0 ? &worker->stats.busy_cycles : &worker->stats.idle_cycles,
			*now - worker->turn_tsc);
	return work;
}

/* From a turn without work to the next with some: spin if that tends to pay, then sleep. */
static void
await_work(struct lbv_worker *worker, struct lbv_spin_records *records, uint64_t *now,
	   uint64_t patience_tsc)
{
	struct lbv_spin_record *record = lbv_spin_record(records, worker->last_served);
	unsigned int work = 0;

	if (lbv_spin_is_worth_trying(record)) {
		uint64_t end = *now + cycles_in(SPIN_NS);

		while (work == 0 && *now < end)
			work = run_turn(worker, now, patience_tsc);
		lbv_spin_ended(record, work != 0);
	}
	/* With no patience, a turn parks each quiet QP, and sleeps when none is left. */
	while (work == 0 && !lbv_device_is_stopping(worker->device))
		work = run_turn(worker, now, 0);
}

void
lbv_worker_run(struct lbv_device *device, unsigned int id)
{
	struct lbv_worker *worker = &device->workers[id];
	bool sleeps = device->config.idle == LBV_IDLE_SLEEP;
	uint64_t patience = cycles_in(PATIENCE_US * 1000L);
	struct lbv_spin_records records = {0};
	uint64_t now = rte_rdtsc();

	if (sleeps)
		ask_for_prompt_wakeups();
	rte_rcu_qsbr_thread_online(device->qsbr, id);
	while (!lbv_device_is_stopping(device))
		if (run_turn(worker, &now, patience) == 0 && sleeps)
			await_work(worker, &records, &now, patience);
	rte_rcu_qsbr_thread_offline(device->qsbr, id);
}
