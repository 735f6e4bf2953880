/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IPC_DOORBELL_H
#define LBV_IPC_DOORBELL_H

/**
 * @file
 * Ringing a doorbell and waking its worker. Thread-safe, and lock-free across processes.
 */

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_bitops.h>

#include <abi/shared.h>

static inline void
lbv_doorbell_set(struct lbv_doorbell *doorbell, uint32_t qp_index)
{
	uint32_t word = qp_index / 64;

	__atomic_fetch_or(&doorbell->words[word], RTE_BIT64(qp_index % 64), __ATOMIC_SEQ_CST);
	__atomic_fetch_or(&doorbell->summary[word / 64], RTE_BIT64(word % 64), __ATOMIC_SEQ_CST);
}

/** Make a worker look at its doorbells, waking it if it sleeps. */
static inline void
lbv_wake_worker(struct lbv_wake_board *board, uint32_t worker)
{
	__atomic_fetch_add(&board->rings[worker].value, 1, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&board->asleep[worker].value, __ATOMIC_SEQ_CST) != 0)
		syscall(SYS_futex, &board->rings[worker].value, FUTEX_WAKE, 1, NULL, NULL, 0);
}

/** Wake the pollers that nap on a context's word, if there are any. */
static inline void
lbv_wake_nappers(struct lbv_wake_word *nappers)
{
	if (__atomic_load_n(&nappers->value, __ATOMIC_RELAXED) == 0)
		return;
	__atomic_store_n(&nappers->value, 0, __ATOMIC_RELAXED);
	syscall(SYS_futex, &nappers->value, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
}

#endif /* LBV_IPC_DOORBELL_H */
