/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <roce/icrc.h>

#include "frames.h"

#define UNTOUCHED 0x5a

static void
opcodes_are_found_from_their_meaning(void **state __rte_unused)
{
	unsigned int defined = 0;

	for (unsigned int opcode = 0; opcode < LBV_ROCE_OPCODES; opcode++) {
		const struct lbv_roce_opcode_info *info = &lbv_roce_opcodes[opcode];

		if (info->name == NULL)
			continue;
		defined++;
		assert_int_equal(lbv_roce_opcode(info->service, info->operation, info->flags),
				 opcode);
		assert_in_range(info->header_length, 12, LBV_ROCE_MAX_TRANSPORT_HEADERS);
	}
	assert_int_equal(defined, 25 + 12 + 2 + 25 + 1); /* RC, UC, UD, XRC, CNP. */
}

static void
immediate_data_counts_in_the_last_packet_alone(void **state __rte_unused)
{
	const unsigned int imm = LBV_ROCE_HAS_IMMDT;

	assert_int_equal(lbv_roce_opcode(LBV_SERVICE_RC, LBV_OP_WRITE, LBV_ROCE_FIRST | imm), 6);
	assert_int_equal(lbv_roce_opcode(LBV_SERVICE_RC, LBV_OP_WRITE, imm), 7);
	assert_int_equal(lbv_roce_opcode(LBV_SERVICE_RC, LBV_OP_WRITE, LBV_ROCE_LAST | imm), 9);
}

static void
impossible_packets_have_no_opcode(void **state __rte_unused)
{
	assert_int_equal(lbv_roce_opcode(LBV_SERVICE_UC, LBV_OP_READ, LBV_ROCE_ONLY),
			 LBV_ROCE_NO_OPCODE);
	assert_int_equal(lbv_roce_opcode(LBV_SERVICE_UD, LBV_OP_SEND, LBV_ROCE_FIRST),
			 LBV_ROCE_NO_OPCODE);
	assert_int_equal(
		lbv_roce_opcode(LBV_SERVICE_RC, LBV_OP_WRITE, LBV_ROCE_ONLY | LBV_ROCE_HAS_IETH),
		LBV_ROCE_NO_OPCODE);
	assert_null(lbv_roce_opcodes[LBV_ROCE_NO_OPCODE].name);
}

/* The packets that the reference capture lacks, spelt out from the BTH to the payload. */
static void
headers_lie_as_the_standard_says(void **state __rte_unused)
{
#define BTH_TAIL "8001 00a1a2a3 00b1b2b3"
#define BTH_TAIL_ACK "8001 00a1a2a3 80b1b2b3"
#define RETH " c1c2c3c4c5c6c7c8 d1d2d3d4 e1e2e3e4"
	static const char *const cases[] = {
		"17c0" BTH_TAIL_ACK " 21222324",
		"1c40" BTH_TAIL " 00000011" RETH,
		"1dc0" BTH_TAIL RETH,
		"65c0" BTH_TAIL " 31323334 00414243 11121314",
		"8180 8001 40a1a2a3 00b1b2b3 00000000 00000000 00000000 00000000",
		"abc0" BTH_TAIL_ACK " 00515253" RETH " 11121314",
		"b240" BTH_TAIL_ACK " 62f1f2f3 8182838485868788",
		"b3c0" BTH_TAIL_ACK " 00515253 c1c2c3c4c5c6c7c8 d1d2d3d4 6162636465666768 "
		"7172737475767778",
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		uint8_t expected[LBV_ROCE_MAX_TRANSPORT_HEADERS] = {0}, bytes[LBV_ROCE_MAX_FRAME];
		struct lbv_roce_packet packet;
		size_t length = 0;

		for (const char *hex = cases[i]; *hex != '\0'; hex += 2 + strspn(hex + 2, " "))
			expected[length++] = strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
		packet = sample_packet(expected[0], 0);
		assert_int_equal(make_frame(OVER_IPV4, &packet, bytes), 42 + length + 4);
		assert_memory_equal(bytes + 42, expected, length);
	}
}

static void
assert_same_packet(const struct lbv_roce_packet *got, const struct lbv_roce_packet *sent)
{
	unsigned int flags = lbv_roce_opcodes[sent->opcode].flags;

#define SAME(field) assert_int_equal(got->field, sent->field)
#define SAME_IF(headers, field) assert_true(!(flags & (headers)) || got->field == sent->field)
	SAME(opcode);
	SAME(solicited);
	SAME(ack_request);
	SAME(dest_qpn);
	SAME(psn);
	SAME(payload_length);
	SAME_IF(LBV_ROCE_HAS_DETH, qkey);
	SAME_IF(LBV_ROCE_HAS_DETH, src_qpn);
	SAME_IF(LBV_ROCE_HAS_XRCETH, srqn);
	SAME_IF(LBV_ROCE_HAS_FETH, flush_type);
	SAME_IF(LBV_ROCE_HAS_RETH | LBV_ROCE_HAS_ATOMICETH, address);
	SAME_IF(LBV_ROCE_HAS_RETH | LBV_ROCE_HAS_ATOMICETH, rkey);
	SAME_IF(LBV_ROCE_HAS_RETH, dma_length);
	SAME_IF(LBV_ROCE_HAS_ATOMICETH, swap_add);
	SAME_IF(LBV_ROCE_HAS_ATOMICETH, compare);
	SAME_IF(LBV_ROCE_HAS_AETH, syndrome);
	SAME_IF(LBV_ROCE_HAS_AETH, msn);
	SAME_IF(LBV_ROCE_HAS_ATOMICACKETH, original);
	SAME_IF(LBV_ROCE_HAS_IMMDT, immediate);
	SAME_IF(LBV_ROCE_HAS_IETH, invalidate_rkey);
}

/* The ICRC by its definition: mask a copy, and shift it through bit by bit. */
static uint32_t
plain_icrc(const uint8_t *ip, size_t length, bool ipv6)
{
	uint8_t masked[8 + LBV_ROCE_MAX_FRAME];
	uint8_t *copy = masked + 8, *udp = copy + (ipv6 ? 40 : 20);
	uint32_t crc = UINT32_MAX;

	memset(masked, 0xff, 8);
	memcpy(copy, ip, length);
	if (ipv6) {
		copy[0] |= 0x0f;
		copy[1] = copy[2] = copy[3] = copy[7] = 0xff;
	} else {
		copy[1] = copy[8] = copy[10] = copy[11] = 0xff;
	}
	udp[6] = udp[7] = udp[8 + 4] = 0xff;
	for (size_t i = 0; i < 8 + length; i++) {
		crc ^= masked[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ ((crc & 1) ? 0xedb88320 : 0);
	}
	return ~crc;
}

static void
icrc_matches_its_definition(void **state __rte_unused)
{
	unsigned int seed = 1;
	uint8_t ip[400];

	for (size_t round = 0; round < 4000; round++) {
		size_t length = 60 + round / 2 % (sizeof(ip) - 60);
		bool ipv6 = round % 2;
		uint32_t expected;

		for (size_t i = 0; i < length; i++)
			ip[i] = rand_r(&seed);
		expected = plain_icrc(ip, length, ipv6);
		assert_int_equal(lbv_roce_icrc(ip, length, ipv6), expected);
		assert_int_equal(lbv_roce_crc32(lbv_roce_icrc(ip, 60, ipv6), ip + 60, length - 60),
				 expected);
	}
}

static void
round_trip(unsigned int carrier, uint8_t opcode, uint32_t payload_length)
{
	struct lbv_roce_packet packet = sample_packet(opcode, payload_length);
	uint8_t buffer[1 + LBV_ROCE_MAX_FRAME + 1];
	uint8_t *bytes = buffer + 1; /* Frames need no alignment. */
	struct lbv_roce_frame frame;
	uint32_t length;

	memset(buffer, UNTOUCHED, sizeof(buffer));
	length = make_frame(carrier, &packet, bytes);
	assert_in_range(length, 1, LBV_ROCE_MAX_FRAME);
	assert_int_equal(bytes[length], UNTOUCHED);
	assert_int_equal(lbv_roce_parse(bytes, length, &frame), LBV_ROCE_GOOD);
	assert_same_packet(&frame.packet, &packet);
	assert_int_equal(frame.pkey, sample_route(carrier).pkey);
	assert_int_equal(frame.layout.ipv6, !!(carrier & OVER_IPV6));
	assert_int_equal(frame.layout.has_vlan, !!(carrier & WITH_VLAN));
	assert_int_equal(frame.vlan_tci, frame.layout.has_vlan ? sample_route(0).vlan_tci : 0);
	for (uint32_t i = 0; i < RTE_ALIGN(payload_length, 4); i++)
		assert_int_equal(frame.payload[i], i < payload_length ? sample_payload_byte(i) : 0);
}

static void
every_opcode_survives_a_round_trip(void **state __rte_unused)
{
	static const uint32_t lengths[] = {0, 1, 2, 3, 4, 255, LBV_ROCE_MAX_PAYLOAD};

	for (unsigned int opcode = 0; opcode < LBV_ROCE_OPCODES; opcode++) {
		const struct lbv_roce_opcode_info *info = &lbv_roce_opcodes[opcode];
		size_t sizes = (info->flags & LBV_ROCE_HAS_PAYLOAD) ? RTE_DIM(lengths) : 1;

		if (info->name == NULL)
			continue;
		for (unsigned int carrier = 0; carrier < CARRIERS; carrier++)
			for (size_t i = 0; i < sizes; i++)
				round_trip(carrier, opcode, lengths[i]);
	}
}

static void
addresses_come_back_as_gids(void **state __rte_unused)
{
	for (unsigned int carrier = 0; carrier < CARRIERS; carrier++) {
		struct lbv_roce_packet packet = sample_packet(RC_SEND_ONLY, 0);
		struct lbv_roce_route route = sample_route(carrier);
		struct lbv_roce_route other = sample_route(carrier ^ OVER_IPV6);
		uint8_t bytes[LBV_ROCE_MAX_FRAME], gid[LBV_ROCE_GID_LENGTH];
		struct lbv_roce_frame frame;

		assert_int_equal(lbv_roce_parse(bytes, make_frame(carrier, &packet, bytes), &frame),
				 LBV_ROCE_GOOD);
		lbv_roce_source_gid(&frame, gid);
		assert_memory_equal(gid, route.source_gid, sizeof(gid));
		lbv_roce_dest_gid(&frame, gid);
		assert_memory_equal(gid, route.dest_gid, sizeof(gid));
		assert_true(lbv_roce_is_between(&frame, route.source_gid, route.dest_gid));
		assert_true(lbv_roce_is_between(&frame, NULL, route.dest_gid));
		assert_false(lbv_roce_is_between(&frame, route.dest_gid, NULL));
		assert_false(lbv_roce_is_between(&frame, NULL, route.source_gid));
		assert_false(lbv_roce_is_between(&frame, NULL, other.dest_gid));
	}
}

static void
a_route_cannot_mix_ip_versions(void **state __rte_unused)
{
	struct lbv_roce_route route = sample_route(OVER_IPV4), ipv6 = sample_route(OVER_IPV6);
	struct lbv_roce_template tmpl;

	memcpy(route.dest_gid, ipv6.dest_gid, sizeof(route.dest_gid));
	assert_int_equal(lbv_roce_template_init(&tmpl, &route), -EAFNOSUPPORT);
}

static void
both_ends_choose_one_source_port(void **state __rte_unused)
{
	assert_int_equal(lbv_roce_source_port(0, 17, 18), lbv_roce_source_port(0, 18, 17));
	assert_int_not_equal(lbv_roce_source_port(0, 17, 18), lbv_roce_source_port(0, 19, 20));
	assert_int_equal(lbv_roce_source_port(9, 17, 18), lbv_roce_source_port(9, 19, 20));
	assert_in_range(lbv_roce_source_port(0, 1, 1), 0xc000, 0xffff);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(opcodes_are_found_from_their_meaning),
		cmocka_unit_test(immediate_data_counts_in_the_last_packet_alone),
		cmocka_unit_test(impossible_packets_have_no_opcode),
		cmocka_unit_test(headers_lie_as_the_standard_says),
		cmocka_unit_test(icrc_matches_its_definition),
		cmocka_unit_test(every_opcode_survives_a_round_trip),
		cmocka_unit_test(addresses_come_back_as_gids),
		cmocka_unit_test(a_route_cannot_mix_ip_versions),
		cmocka_unit_test(both_ends_choose_one_source_port),
	};

	return cmocka_run_group_tests_name("build", tests, NULL, NULL);
}
