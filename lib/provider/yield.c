/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_common.h>

#include <ipc/clock.h>

#include "yield.h"

#define ROUNDS_BEFORE_YIELD 8
/* A yield that takes longer gave the CPU to a thread that keeps it. */
#define LONG_YIELD_NS 500000
#define TIME_WITHOUT_YIELDS_NS 200000000
/* What the thread waits for need not be a completion. */
#define NAP_NS 100000
/* A thread whose rounds take longer has work of its own between them. */
#define IDLE_ROUND_NS 2000

/* A round of a thread's CQs ends when the first comes up again. */
static __thread struct poller {
	const void *first_cq;
	uint32_t others;      /* The polls of other CQs in this round. */
	uint32_t most_others; /* After so many, the thread seems to poll the first no more. */
	uint32_t rounds;      /* Since the last completion or yield. */
	uint64_t last_long_yield_ns;
	uint64_t naps_until_ns; /* 0 while it yields. */
	uint64_t nap_announced_ns;
} poller __attribute__((tls_model("initial-exec")));

/* Beside a thread that never yields, each yield costs a scheduler slice. A sleeper preempts it. */
static __rte_noinline void
yield(void)
{
	const uint64_t start = lbv_clock_ns(CLOCK_MONOTONIC);
	uint64_t end;

	sched_yield();
	end = lbv_clock_ns(CLOCK_MONOTONIC);
	if (end - start < LONG_YIELD_NS)
		return;
	if (start - poller.last_long_yield_ns < end - start)
		poller.naps_until_ns = end + TIME_WITHOUT_YIELDS_NS;
	poller.last_long_yield_ns = end;
}

/* The rounds between the announcement and the nap find what came before the announcement. */
static __rte_noinline void
nap(struct lbv_wake_word *nappers)
{
	const uint64_t now = lbv_clock_ns(CLOCK_MONOTONIC);
	const int saved_errno = errno;

	if (poller.rounds == 1) {
		poller.nap_announced_ns = now;
		__atomic_store_n(&nappers->value, 1, __ATOMIC_SEQ_CST);
	} else if (now >= poller.naps_until_ns) {
		poller.naps_until_ns = 0;
		poller.last_long_yield_ns = now;
	} else if (now - poller.nap_announced_ns < ROUNDS_BEFORE_YIELD * IDLE_ROUND_NS) {
		syscall(SYS_futex, &nappers->value, FUTEX_WAIT, 1, &(struct timespec){0, NAP_NS},
			NULL, 0);
	}
	errno = saved_errno;
}

void
lbv_yield_if_waiting(const void *cq, struct lbv_wake_word *nappers)
{
	if (cq != poller.first_cq) {
		if (poller.others++ < poller.most_others)
			return;
		poller.most_others = RTE_MIN(2 * poller.most_others + 1, (uint32_t)UINT16_MAX);
		poller.first_cq = cq;
	} else {
		poller.most_others = 2 * poller.others + 1;
	}
	poller.others = 0;
	poller.rounds = (poller.rounds + 1) % ROUNDS_BEFORE_YIELD;
	if (poller.naps_until_ns != 0 && poller.rounds <= 1)
		nap(nappers);
	else if (poller.rounds == 0)
		yield();
}

void
lbv_yield_reset(void)
{
	poller.rounds = 0;
}
