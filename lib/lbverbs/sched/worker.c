/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* A worker's turns: its visits to the ready QPs, and when it parks them. */

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "path/direct/direct.h"
#include "path/wire/wire.h"
#include "transport/completer.h"
#include "transport/requester.h"
#include "worker.h"

/* What a turn may copy, so that long messages hold up neither other QPs nor a grace period. */
#define TURN_BYTES (256 * 1024)
#define VISITS_PER_TURN 16
/* How long a quiet QP is polled before it is parked. */
#define PATIENCE_US 2000
/* Parking a polled QP costs a membarrier, so a worker that sleeps often polls only a busy one. */
#define BUSY_VISITS_TO_POLL 256
/* How long a worker that may sleep spins first. */
#define SPIN_NS 5000
#define SPIN_RECORDS 64
#define SPIN_CREDIT 3
/* With no credit left, one chance in this many is still taken, to notice a change. */
#define SPIN_PROBE_PERIOD 128
/* The futex word is only a hint, since any client can overwrite it. */
#define TURNS_PER_DOORBELL_SCAN 4096

static inline uint64_t
cycles_in(uint64_t ns)
{
	return rte_get_tsc_hz() / US_PER_S * ns / 1000;
}

uint64_t
lbv_worker_deadline_of(const struct lbv_qp *qp)
{
	return qp->wire != NULL ? lbv_wire_deadline(qp) : qp->requester.deadline_ns;
}

/*
 * Do a burst of what the QP's state and queues call for. Returns the work done.
 * @param deadline_ns NULL, or receives when the QP needs a visit though nothing rings, or 0.
 */
static unsigned int
serve(struct lbv_worker *worker, struct lbv_qp *qp, uint64_t *deadline_ns)
{
	struct lbv_transport *transport = &worker->transport;
	const struct lbv_requester *requester = &qp->requester;
	struct lbv_wire_worker *wire = qp->object.device->workers[worker->id].wire;
	unsigned int work = 0;

	lbv_transport_use(transport, qp->object.device);
	lbv_requester_lock(transport, qp);
	if (unlikely(requester->deadline_ns != 0))
		work += qp->wire != NULL ? lbv_wire_check_deadline(wire, qp)
					 : lbv_completer_check_deadline(transport, qp);
	if (wire != NULL && lbv_wire_carries(qp))
		work += lbv_wire_send(wire, qp);
	else if (lbv_requester_has_work(qp))
		work += lbv_direct_send(transport, qp);
	if (unlikely(lbv_qp_state(qp) != IBV_QPS_RTS || requester->fifo.corrupt))
		work += lbv_completer_check_state(transport, qp);
	if (deadline_ns != NULL)
		*deadline_ns = lbv_worker_deadline_of(qp);
	lbv_requester_unlock(transport, qp);
	return work;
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
	const struct lbv_engine *engine = worker->engine;

	lbv_counter_add(&worker->load.bursts, 1);
	lbv_counter_add(&worker->load.burst_items, work);
	qp->schedule.last_busy_tsc = worker->transport.now_tsc;
	worker->last_served = qp->layout.index;
	if (qp->schedule.polled || !engine->can_fence_clients)
		return;
	if (engine->idle == LBV_IDLE_POLL || ++qp->schedule.busy_visits >= BUSY_VISITS_TO_POLL)
		set_bell(qp, LBV_BELL_POLLED);
}

/* Returns false if the QP must be visited again first. */
static bool
try_to_park(struct lbv_worker *worker, struct lbv_qp *qp, unsigned int *work)
{
	uint64_t *held_until = &worker->transport.held_until_ns;
	uint64_t deadline;

	if (qp->schedule.polled) {
		set_bell(qp, LBV_BELL_WATCHED);
		worker->transport.must_fence_clients = true;
		return false;
	}
	if (worker->transport.must_fence_clients)
		return false;
	/* Either this last look sees a provider's work, or the provider sees that it must ring. */
	set_bell(qp, LBV_BELL_PARKED);
	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	*held_until = 0;
	*work = serve(worker, qp, &deadline);
	if (*work != 0) {
		set_bell(qp, LBV_BELL_WATCHED);
		return false;
	}
	qp->schedule.busy_visits = 0;
	if (*held_until != 0 && (deadline == 0 || *held_until < deadline))
		deadline = *held_until;
	if (deadline != 0)
		lbv_timers_set(&worker->timers, &worker->qp_timers[qp->layout.index], deadline);
	else
		lbv_timers_cancel(&worker->timers, &worker->qp_timers[qp->layout.index]);
	return true;
}

/* Returns whether the QP stays ready. */
static inline bool
visit(struct lbv_worker *worker, struct lbv_qp *qp, uint64_t patience_tsc, unsigned int *total)
{
	unsigned int work = serve(worker, qp, NULL);

	if (work == 0 && worker->transport.now_tsc - qp->schedule.last_busy_tsc >= patience_tsc &&
	    try_to_park(worker, qp, &work))
		return false;
	if (work != 0)
		note_work(worker, qp, work);
	*total += work;
	return true;
}

/* Visit some of the ready QPs, and park those that have been quiet for @p patience_tsc. */
static inline unsigned int
visit_ready(struct lbv_worker *worker, uint64_t patience_tsc)
{
	uint32_t visits = RTE_MIN(worker->ready.count, (uint32_t)VISITS_PER_TURN);
	unsigned int work = 0;

	for (; visits != 0 && worker->transport.byte_budget > 0; visits--) {
		uint32_t index = lbv_wait_list_take(&worker->ready);
		struct lbv_qp *qp = lbv_qp_at(worker->engine, index);

		if (likely(qp != NULL && qp->worker == worker->id) &&
		    visit(worker, qp, patience_tsc, &work))
			lbv_wait_list_add(&worker->ready, index);
	}
	return work;
}

bool
lbv_worker_follow_cq_alarm(struct lbv_worker *worker)
{
	uint64_t alarm = __atomic_load_n(&worker->engine->cq_timers.alarm_ns, __ATOMIC_SEQ_CST);

	/* Only this worker clears the alarm, and its own timer has expired by then. */
	if (likely(alarm == worker->cq_alarm.deadline) || worker->id != LBV_CQ_TIMER_WORKER)
		return false;
	lbv_timers_set(&worker->timers, &worker->cq_alarm, alarm);
	return true;
}

static void
expire_timers(struct lbv_worker *worker)
{
	uint64_t now = lbv_transport_now(&worker->transport);
	const struct lbv_timer *due;

	while ((due = lbv_timers_take_due(&worker->timers, now)) != NULL) {
		if (due != &worker->cq_alarm) {
			lbv_wait_list_add(&worker->ready, due - worker->qp_timers);
			continue;
		}
		worker->cq_alarm.deadline = 0;
		lbv_cq_expire_timers(worker->engine, now);
		lbv_worker_follow_cq_alarm(worker);
	}
}

static unsigned int
take_turn(struct lbv_worker *worker, uint64_t now_tsc, uint64_t patience_tsc)
{
	uint32_t rings = __atomic_load_n(lbv_worker_futex(worker), __ATOMIC_ACQUIRE);
	unsigned int work = 0;

	lbv_transport_start_turn(&worker->transport, now_tsc, TURN_BYTES,
				 lbv_control_retirements(&worker->engine->control));
	if (rings != worker->rings_seen || ++worker->turns % TURNS_PER_DOORBELL_SCAN == 0) {
		worker->rings_seen = rings;
		lbv_doorbells_answer(worker);
	}
	if (worker->wire != NULL)
		work += lbv_wire_receive(worker->wire);
	if (worker->timers.first != NULL)
		expire_timers(worker);
	work += visit_ready(worker, patience_tsc);
	if (worker->wire != NULL)
		work += lbv_wire_transmit(worker->wire);
	if (unlikely(worker->transport.must_fence_clients)) {
		if (worker->engine->can_fence_clients)
			syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL_EXPEDITED, 0, 0);
		worker->transport.must_fence_clients = false;
	}
	return work;
}

unsigned int
lbv_worker_step(struct lbv_device *device, unsigned int id)
{
	struct lbv_engine *engine = device->engine;
	struct lbv_worker *worker = &engine->workers[id];
	uint64_t patience = cycles_in(PATIENCE_US * 1000L);
	unsigned int work;
	uint32_t turns;

	rte_rcu_qsbr_thread_online(engine->control.qsbr, id);
	work = take_turn(worker, rte_rdtsc(), patience);
	/* No work must mean that no ready QP has any, though a turn visits only a few. */
	for (turns = worker->ready.count / VISITS_PER_TURN; work == 0 && turns != 0; turns--)
		work = take_turn(worker, worker->transport.now_tsc, patience);
	rte_rcu_qsbr_thread_offline(engine->control.qsbr, id);
	return work;
}

/* One turn of a running worker, which began at *now; that becomes its end. */
static inline unsigned int
run_turn(struct lbv_worker *worker, uint64_t *now, uint64_t patience_tsc)
{
	unsigned int work = take_turn(worker, *now, patience_tsc);

	rte_rcu_qsbr_quiescent(worker->engine->control.qsbr, worker->id);
	if (patience_tsc == 0 && work == 0 && worker->ready.count == 0)
		lbv_sleep_until_rung(worker);
	*now = rte_rdtsc();
	lbv_counter_add(work != 0 ? &worker->load.busy_cycles : &worker->load.idle_cycles,
			*now - worker->transport.now_tsc);
	return work;
}

/*
 * A spin pays when the next request comes from another core. When it must come from a program
 * that the worker has pushed off this core, the spin only delays it. Which of the two follows
 * depends on the QP just served, so each QP has a record of how its spins ended.
 */
struct spin_record {
	uint8_t credit;
	uint8_t declined;
};

/* From a turn without work to the next with some: spin if that tends to pay, then sleep. */
static void
await_work(struct lbv_worker *worker, struct spin_record *records, uint64_t *now,
	   uint64_t patience_tsc)
{
	struct spin_record *record = &records[worker->last_served % SPIN_RECORDS];
	unsigned int work = 0;

	if (record->credit != 0 || record->declined++ % SPIN_PROBE_PERIOD == 0) {
		uint64_t end = *now + cycles_in(SPIN_NS);

		while (work == 0 && *now < end)
			work = run_turn(worker, now, patience_tsc);
		record->credit = work != 0 ? SPIN_CREDIT : record->credit - (record->credit != 0);
	}
	/* With no patience, a turn parks each quiet QP, and sleeps when none is left. */
	while (work == 0 && !lbv_control_is_stopping(&worker->engine->control))
		work = run_turn(worker, now, 0);
}

void
lbv_worker_run(struct lbv_device *device, unsigned int id)
{
	struct lbv_engine *engine = device->engine;
	struct lbv_worker *worker = &engine->workers[id];
	bool sleeps = engine->idle == LBV_IDLE_SLEEP;
	uint64_t patience = cycles_in(PATIENCE_US * 1000L);
	struct spin_record records[SPIN_RECORDS] = {0};
	uint64_t now = rte_rdtsc();

	__atomic_compare_exchange_n(&worker->lcore, &(unsigned int){LCORE_ID_ANY}, rte_lcore_id(),
				    false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
	if (sleeps)
		lbv_sleep_ask_for_prompt_wakeups();
	rte_rcu_qsbr_thread_online(engine->control.qsbr, id);
	while (!lbv_control_is_stopping(&engine->control))
		if (run_turn(worker, &now, patience) == 0 && sleeps)
			await_work(worker, records, &now, patience);
	rte_rcu_qsbr_thread_offline(engine->control.qsbr, id);
}
