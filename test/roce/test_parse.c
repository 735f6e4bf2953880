/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The parser on bad frames. Each is parsed right before a page that faults. */

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "frames.h"

/* Offsets in a frame over IPv4 without a VLAN tag. */
#define IP 14
#define UDP 34
#define BTH 42

static const char *const result_names[LBV_ROCE_RESULTS] = {
	[LBV_ROCE_GOOD] = "good",
	[LBV_ROCE_NOT_ROCE] = "not_roce",
	[LBV_ROCE_SHORT] = "short",
	[LBV_ROCE_MALFORMED] = "malformed",
	[LBV_ROCE_BAD_IP_CHECKSUM] = "bad_ip_checksum",
	[LBV_ROCE_BAD_ICRC] = "bad_icrc",
	[LBV_ROCE_UNKNOWN_OPCODE] = "unknown_opcode",
};

static uint8_t *guard_page;

static int
map_guard_page(void **state __rte_unused)
{
	size_t page = getpagesize();
	uint8_t *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(pages, MAP_FAILED);
	guard_page = pages + page;
	return mprotect(guard_page, page, PROT_NONE);
}

static enum lbv_roce_result
judge(const uint8_t *bytes, size_t length)
{
	uint8_t *copy = memcpy(guard_page - length, bytes, length);
	struct lbv_roce_frame frame;
	enum lbv_roce_result result = lbv_roce_parse(copy, length, &frame);

	if (result == LBV_ROCE_GOOD)
		assert_in_range(frame.payload - copy + frame.packet.payload_length, BTH + 12,
				length - LBV_ROCE_ICRC_LENGTH);
	assert_memory_equal(copy, bytes, length);
	return result;
}

static uint32_t
make_sample(unsigned int carrier, uint8_t opcode, uint32_t payload_length, uint8_t *bytes)
{
	struct lbv_roce_packet packet = sample_packet(opcode, payload_length);

	return make_frame(carrier, &packet, bytes);
}

static void
fix_ipv4_checksum(uint8_t *bytes)
{
	struct rte_ipv4_hdr *ip = (void *)(bytes + IP);

	ip->hdr_checksum = 0;
	ip->hdr_checksum = ~rte_raw_cksum(ip, sizeof(*ip));
}

static void
every_truncation_is_short(void **state __rte_unused)
{
	uint8_t bytes[LBV_ROCE_MAX_FRAME];

	for (unsigned int carrier = 0; carrier < CARRIERS; carrier++) {
		uint32_t length = make_sample(carrier, RC_WRITE_ONLY, 13, bytes);

		for (uint32_t cut = 0; cut < length; cut++)
			assert_int_equal(judge(bytes, cut), LBV_ROCE_SHORT);
	}
}

static void
ethernet_padding_is_ignored(void **state __rte_unused)
{
	uint8_t bytes[LBV_ROCE_MAX_FRAME] = {0};
	struct lbv_roce_frame frame;

	assert_int_equal(make_sample(OVER_IPV4, RC_SEND_ONLY, 0, bytes), 58);
	assert_int_equal(lbv_roce_parse(bytes, 64, &frame), LBV_ROCE_GOOD);
	assert_int_equal(frame.packet.payload_length, 0);
}

/* One byte changes, and the checksums are made right again, as a faulty sender would. */
static void
each_defect_has_its_cause(void **state __rte_unused)
{
	static const struct {
		const char *defect;
		unsigned int carrier;
		uint8_t opcode, offset, value;
		const char *result;
	} cases[] = {
		{"ARP", OVER_IPV4, RC_ACK, IP - 1, 0x06, "not_roce"},
		{"ICMP", OVER_IPV4, RC_ACK, IP + 9, 1, "not_roce"},
		{"ICMPv6", OVER_IPV6, RC_ACK, IP + 6, 58, "not_roce"},
		{"another UDP port", OVER_IPV4, RC_ACK, UDP + 3, 0, "not_roce"},
		{"IPv4 version", OVER_IPV4, RC_ACK, IP, 0x55, "malformed"},
		{"IPv6 version", OVER_IPV6, RC_ACK, IP, 0x46, "malformed"},
		{"IPv4 options", OVER_IPV4, RC_ACK, IP, 0x46, "malformed"},
		{"first fragment", OVER_IPV4, RC_ACK, IP + 6, 0x20, "malformed"},
		{"later fragment", OVER_IPV4, RC_ACK, IP + 7, 1, "malformed"},
		{"IPv4 length within its header", OVER_IPV4, RC_ACK, IP + 3, 4, "malformed"},
		{"IPv6 length", OVER_IPV6, RC_ACK, IP + 4, 1, "malformed"},
		{"UDP length", OVER_IPV4, RC_ACK, UDP + 5, 24, "malformed"},
		{"transport version", OVER_IPV4, RC_ACK, BTH + 1, 1, "malformed"},
		{"padding of nothing", OVER_IPV4, RC_SEND_ONLY, BTH + 1, 0x10, "malformed"},
		{"ACK with a payload", OVER_IPV4, RC_WRITE_ONLY, BTH, RC_ACK, "malformed"},
		{"no room for the RETH", OVER_IPV4, RC_ACK, BTH, RC_WRITE_ONLY, "short"},
		{"reserved opcode", OVER_IPV4, RC_ACK, BTH, 0x15, "unknown_opcode"},
		{"RD opcode", OVER_IPV4, RC_ACK, BTH, 0x44, "unknown_opcode"},
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		uint8_t bytes[LBV_ROCE_MAX_FRAME];
		uint32_t length = make_sample(cases[i].carrier, cases[i].opcode, 0, bytes);
		const char *result;

		bytes[cases[i].offset] = cases[i].value;
		if (cases[i].carrier == OVER_IPV4)
			fix_ipv4_checksum(bytes);
		lbv_roce_seal(bytes, length);
		result = result_names[judge(bytes, length)];
		if (strcmp(result, cases[i].result) != 0)
			fail_msg("%s: %s, not %s", cases[i].defect, result, cases[i].result);
	}
}

static void
datagrams_hold_a_bth_and_whole_words(void **state __rte_unused)
{
	for (uint8_t udp_length = 0; udp_length <= 40; udp_length++) {
		uint8_t bytes[LBV_ROCE_MAX_FRAME];
		uint32_t length = UDP + RTE_MAX(udp_length, 8);
		enum lbv_roce_result expected = LBV_ROCE_SHORT;

		make_sample(OVER_IPV4, RC_SEND_ONLY, 16, bytes);
		bytes[IP + 3] = 20 + udp_length;
		bytes[UDP + 5] = udp_length;
		fix_ipv4_checksum(bytes);
		if (udp_length >= 24) {
			lbv_roce_seal(bytes, length);
			expected = udp_length % 4 == 0 ? LBV_ROCE_GOOD : LBV_ROCE_MALFORMED;
		}
		assert_int_equal(judge(bytes, length), expected);
	}
}

static void
only_variant_bits_may_flip(void **state __rte_unused)
{
	uint8_t bytes[LBV_ROCE_MAX_FRAME];
	uint32_t length = make_sample(OVER_IPV4, RC_WRITE_ONLY, 13, bytes);

	for (uint32_t bit = IP * 8; bit < length * 8; bit++) {
		uint32_t at = bit / 8;
		enum lbv_roce_result result;

		bytes[at] ^= 1 << bit % 8;
		result = judge(bytes, length);
		bytes[at] ^= 1 << bit % 8;
		if (at == UDP + 6 || at == UDP + 7 || at == BTH + 4)
			assert_int_equal(result, LBV_ROCE_GOOD);
		else if (at == IP + 1 || at == IP + 8)
			assert_int_equal(result, LBV_ROCE_BAD_IP_CHECKSUM);
		else if (at >= BTH)
			assert_int_equal(result, LBV_ROCE_BAD_ICRC);
		else
			assert_int_not_equal(result, LBV_ROCE_GOOD);
	}
}

static void
a_router_may_mark_and_forward(void **state __rte_unused)
{
	uint8_t bytes[LBV_ROCE_MAX_FRAME];
	uint32_t length = make_sample(OVER_IPV4, RC_SEND_ONLY, 8, bytes);

	bytes[IP + 1] |= 3;
	bytes[IP + 8]--;
	fix_ipv4_checksum(bytes);
	assert_int_equal(judge(bytes, length), LBV_ROCE_GOOD);
}

static void
random_damage_stays_within_the_frame(void **state __rte_unused)
{
	unsigned int seen[LBV_ROCE_RESULTS] = {0};
	unsigned int seed = 1;

	for (unsigned int round = 0; round < 200000; round++) {
		uint8_t bytes[LBV_ROCE_MAX_FRAME];
		uint32_t length =
			make_sample(round % CARRIERS, RC_WRITE_ONLY, rand_r(&seed) % 24, bytes);

		for (int changes = rand_r(&seed) % 4; changes >= 0; changes--)
			bytes[rand_r(&seed) % length] = rand_r(&seed);
		if (rand_r(&seed) % 4 != 0)
			lbv_roce_seal(bytes, length);
		if (rand_r(&seed) % 4 == 0)
			length = rand_r(&seed) % length;
		seen[judge(bytes, length)]++;
	}
	for (size_t result = 0; result < LBV_ROCE_RESULTS; result++)
		assert_int_not_equal(seen[result], 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_truncation_is_short),
		cmocka_unit_test(ethernet_padding_is_ignored),
		cmocka_unit_test(each_defect_has_its_cause),
		cmocka_unit_test(datagrams_hold_a_bth_and_whole_words),
		cmocka_unit_test(only_variant_bits_may_flip),
		cmocka_unit_test(a_router_may_mark_and_forward),
		cmocka_unit_test(random_damage_stays_within_the_frame),
	};

	return cmocka_run_group_tests_name("parse", tests, map_guard_page, NULL);
}
