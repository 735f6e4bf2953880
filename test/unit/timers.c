/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "unit.h"

#include <timers.h>

#define INDICES 50

static void
compare_timers_with_model(uint64_t seed)
{
	uint64_t deadlines[INDICES] = {0};
	struct lbv_timer all[INDICES] = {0};
	struct lbv_timers timers = {0};

	for (int step = 0; step < 5000; step++) {
		uint32_t choice = rig_random(&seed, 4), index = rig_random(&seed, INDICES);
		uint64_t first = UINT64_MAX;

		if (choice == 0 && timers.first != NULL) {
			index = timers.first - all;
			assert_null(lbv_timers_take_due(&timers, deadlines[index] - 1));
			assert_ptr_equal(lbv_timers_take_due(&timers, deadlines[index]),
					 &all[index]);
		}
		/* Few enough values that some are equal, and beyond 32 bits. */
		deadlines[index] = choice < 2 ? 0 : (uint64_t)(1 + rig_random(&seed, 100)) << 31;
		if (deadlines[index] == 0)
			lbv_timers_cancel(&timers, &all[index]);
		else
			lbv_timers_set(&timers, &all[index], deadlines[index]);
		for (int i = 0; i < INDICES; i++) {
			assert_int_equal(all[i].link != NULL, deadlines[i] != 0);
			if (deadlines[i] != 0)
				first = RTE_MIN(first, deadlines[i]);
		}
		assert_int_equal(timers.first != NULL, first != UINT64_MAX);
		if (timers.first != NULL) {
			assert_int_equal(timers.first->deadline, first);
			assert_int_equal(deadlines[timers.first - all], first);
		}
	}
}

TEST(timers_behave_as_their_model)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++)
		compare_timers_with_model(seed);
}

int
test_timers(void)
{
	const struct CMUnitTest timers[] = {cmocka_unit_test(timers_behave_as_their_model)};

	return cmocka_run_group_tests(timers, NULL, NULL);
}
