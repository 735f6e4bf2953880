/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_UNIT_UNIT_H
#define TEST_UNIT_UNIT_H

/**
 * @file
 * The groups of tests of the building blocks. Each returns the number that failed.
 */

#include <support/end.h>

/** How many seeds a comparison with a model runs on. */
#define SEEDS 8

/** One rig for the tests that need a device. They leave no end open. */
extern struct rig *rig;

int test_ids(void);
int test_table(void);
int test_rings(void);
int test_timers(void);
int test_queue_memory(void);
int test_event_pipe(void);
int test_copy(void);
int test_posting(void);
int test_polling(void);
int test_values(void);

#endif /* TEST_UNIT_UNIT_H */
