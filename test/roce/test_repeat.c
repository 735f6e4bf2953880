/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <roce/repeat.h>

#include "frames.h"

static void
check_repeat(unsigned int carrier, uint8_t opcode, uint32_t payload_length)
{
	uint8_t model[LBV_ROCE_MAX_FRAME] = {0}, built[LBV_ROCE_MAX_FRAME],
		repeat[LBV_ROCE_MAX_FRAME];
	struct lbv_roce_packet packet = sample_packet(opcode, payload_length);
	struct lbv_roce_route route = sample_route(carrier);
	uint32_t length = make_frame(carrier, &packet, model), offset;
	struct lbv_roce_template tmpl;

	assert_int_equal(lbv_roce_template_init(&tmpl, &route), 0);
	offset = lbv_roce_payload_offset(&tmpl, opcode);
	packet.psn++;
	packet.address = ~packet.address;
	packet.rkey = ~packet.rkey;
	make_frame(carrier, &packet, built);
	memset(repeat, 0xff, sizeof(repeat));
	lbv_roce_build_repeat(&tmpl, &packet, model, length, repeat);
	memcpy(&repeat[offset], &built[offset], payload_length);
	lbv_roce_seal(repeat, length);
	assert_memory_equal(repeat, built, length);
}

static void
a_repeat_equals_a_frame_built_afresh(void **state __rte_unused)
{
	for (unsigned int carrier = 0; carrier < CARRIERS; carrier++) {
		for (uint32_t length = 0; length < 100; length++) {
			check_repeat(carrier, RC_SEND_ONLY, length);
			check_repeat(carrier, RC_WRITE_ONLY, length);
		}
	}
}

static void
exactly_the_bytes_before_the_psn_count(void **state __rte_unused)
{
	const struct lbv_roce_packet packet = sample_packet(RC_WRITE_ONLY, 8);

	for (unsigned int carrier = 0; carrier < CARRIERS; carrier++) {
		uint8_t model[LBV_ROCE_MAX_FRAME], other[LBV_ROCE_MAX_FRAME];
		uint32_t length = make_frame(carrier, &packet, model);
		struct lbv_roce_layout layout;

		assert_int_equal(lbv_roce_locate(model, length, &layout), LBV_ROCE_GOOD);
		assert_false(lbv_roce_repeats(model, length - 1, model, &layout));
		for (uint32_t at = 0; at < length; at++) {
			memcpy(other, model, length);
			other[at] ^= 0x10;
			assert_int_equal(lbv_roce_repeats(other, length, model, &layout),
					 at >= layout.bth_offset +
							 offsetof(struct lbv_roce_bth, psn));
		}
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_repeat_equals_a_frame_built_afresh),
		cmocka_unit_test(exactly_the_bytes_before_the_psn_count),
	};

	return cmocka_run_group_tests_name("repeat", tests, NULL, NULL);
}
