/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <roce/psn.h>

#include "frames.h"

static void
addition_wraps(void **state __rte_unused)
{
	assert_int_equal(lbv_psn_add(5, 7), 12);
	assert_int_equal(lbv_psn_add(0xffffff, 1), 0);
	assert_int_equal(lbv_psn_add(0xfffffe, 5), 3);
	assert_int_equal(lbv_psn_add(0, -1), 0xffffff);
	assert_int_equal(lbv_psn_add(0xab000001, 1), 2);
}

static void
distance_goes_forward(void **state __rte_unused)
{
	assert_int_equal(lbv_psn_distance(9, 9), 0);
	assert_int_equal(lbv_psn_distance(0xfffffe, 3), 5);
	assert_int_equal(lbv_psn_distance(1, 0), 0xffffff);
}

static void
comparison_splits_the_space_in_halves(void **state __rte_unused)
{
	static const uint32_t origins[] = {0, 1, 0x7fffff, 0x800000, 0xffffff};
	static const int32_t offsets[] = {-0x800000, -0x7fffff, -1, 0, 1, 0x7fffff};

	for (size_t i = 0; i < RTE_DIM(origins); i++)
		for (size_t j = 0; j < RTE_DIM(offsets); j++)
			assert_int_equal(
				lbv_psn_compare(lbv_psn_add(origins[i], offsets[j]), origins[i]),
				offsets[j]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addition_wraps),
		cmocka_unit_test(distance_goes_forward),
		cmocka_unit_test(comparison_splits_the_space_in_halves),
	};

	return cmocka_run_group_tests_name("psn", tests, NULL, NULL);
}
