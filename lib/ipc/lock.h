/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IPC_LOCK_H
#define LBV_IPC_LOCK_H

/**
 * @file
 * A fair lock for short sections. Unlike rte_ticketlock it yields the CPU when the wait grows,
 * since the holder may have been preempted on a shared core. All zeros is unlocked.
 */

#include <sched.h>
#include <stdint.h>

#include <rte_branch_prediction.h>
#include <rte_pause.h>

#define LBV_LOCK_SPINS 128

struct lbv_lock {
	uint32_t next_ticket; /**< Any thread; atomic increment. */
	uint32_t serving;     /**< The holder; release store, acquire load. */
};

static inline void
lbv_lock(struct lbv_lock *lock)
{
	uint32_t ticket = __atomic_fetch_add(&lock->next_ticket, 1, __ATOMIC_RELAXED);
	unsigned int spins = 0;

	while (unlikely(__atomic_load_n(&lock->serving, __ATOMIC_ACQUIRE) != ticket)) {
		if (spins++ < LBV_LOCK_SPINS)
			rte_pause();
		else
			sched_yield();
	}
}

static inline void
lbv_unlock(struct lbv_lock *lock)
{
	uint32_t ticket = __atomic_load_n(&lock->serving, __ATOMIC_RELAXED);

	__atomic_store_n(&lock->serving, ticket + 1, __ATOMIC_RELEASE);
}

#endif /* LBV_IPC_LOCK_H */
