/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <isa-l/crc.h>

#include <roce/icrc.h>

#include "frames.h"

static void
every_length_and_alignment_agrees_with_isal(void **state __rte_unused)
{
	static uint8_t data[LBV_ROCE_MAX_FRAME + 64], copy[sizeof(data) + 1];
	uint32_t crc = 1;

	for (size_t i = 0; i < sizeof(data); i++) {
		crc = crc32_gzip_refl(crc, data, 1);
		data[i] = crc;
	}
	for (size_t length = 0; length <= LBV_ROCE_MAX_FRAME; length++) {
		for (size_t offset = length % 7; offset < 64; offset += 7) {
			uint32_t expected = crc32_gzip_refl(crc, &data[offset], length);

			assert_int_equal(lbv_roce_crc32(crc, &data[offset], length), expected);
			copy[length % 64 + length] = 0xa5;
			assert_int_equal(
				lbv_roce_crc32_copy(crc, &copy[length % 64], &data[offset], length),
				expected);
			assert_true(memcmp(&copy[length % 64], &data[offset], length) == 0);
			assert_int_equal(copy[length % 64 + length], 0xa5);
			crc = expected;
		}
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_length_and_alignment_agrees_with_isal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
