/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SCHED_SPIN_H
#define LBV_SCHED_SPIN_H

/**
 * @file
 * Whether a worker that may sleep should spin first.
 *
 * A spin pays when the next request comes from another core. When it must come from a program
 * that the worker has pushed off this core, the spin only delays it. Which of the two follows
 * depends on the QP just served, so each QP has a record of how its spins ended.
 */

#include <stdbool.h>
#include <stdint.h>

#define LBV_SPIN_RECORDS 64
#define LBV_SPIN_CREDIT 3
/** With no credit left, one chance in this many is still taken, to notice a change. */
#define LBV_SPIN_PROBE_PERIOD 128

struct lbv_spin_record {
	uint8_t credit;
	uint8_t declined;
};

struct lbv_spin_records {
	struct lbv_spin_record of[LBV_SPIN_RECORDS];
};

static inline struct lbv_spin_record *
lbv_spin_record(struct lbv_spin_records *records, uint32_t qp_index)
{
	return &records->of[qp_index % LBV_SPIN_RECORDS];
}

static inline bool
lbv_spin_is_worth_trying(struct lbv_spin_record *record)
{
	return record->credit != 0 || record->declined++ % LBV_SPIN_PROBE_PERIOD == 0;
}

static inline void
lbv_spin_ended(struct lbv_spin_record *record, bool found_work)
{
	if (found_work)
		record->credit = LBV_SPIN_CREDIT;
	else if (record->credit != 0)
		record->credit--;
}

#endif /* LBV_SCHED_SPIN_H */
