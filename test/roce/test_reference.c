/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * rxe-reference.pcap holds 53 frames between two Soft-RoCE devices of Linux 6.1: RC sends,
 * writes, reads and atomics at MTU 1024 from PSN 0x100, UD and UC traffic, an RNR NAK, an access
 * NAK, and an rping round with its CM messages.
 */

#include <stdlib.h>
#include <string.h>

#include <pcap/pcap.h>

#include "frames.h"

#define FRAMES 53

static struct {
	uint8_t bytes[LBV_ROCE_MAX_FRAME];
	uint32_t length;
} captured[FRAMES];

static int
load_capture(void **state __rte_unused)
{
	char error[PCAP_ERRBUF_SIZE];
	pcap_t *file = pcap_open_offline(REFERENCE_PCAP, error);
	struct pcap_pkthdr header;

	assert_non_null(file);
	for (size_t i = 0; i < FRAMES; i++) {
		const uint8_t *bytes = pcap_next(file, &header);

		assert_non_null(bytes);
		assert_in_range(header.caplen, 1, sizeof(captured[i].bytes));
		memcpy(captured[i].bytes, bytes, header.caplen);
		captured[i].length = header.caplen;
	}
	assert_null(pcap_next(file, &header));
	pcap_close(file);
	return 0;
}

/* Frames are numbered from 1, as in Wireshark. */
static struct lbv_roce_frame
parse(size_t number)
{
	struct lbv_roce_frame frame;

	assert_int_equal(
		lbv_roce_parse(captured[number - 1].bytes, captured[number - 1].length, &frame),
		LBV_ROCE_GOOD);
	return frame;
}

static void
every_frame_is_good(void **state __rte_unused)
{
	for (size_t number = 1; number <= FRAMES; number++)
		assert_int_equal(parse(number).pkey, LBV_ROCE_DEFAULT_PKEY);
}

static void
opcodes_are_what_was_sent(void **state __rte_unused)
{
	static const char *const names[] = {
		[1] = "rc_send_only",
		[2] = "rc_ack",
		[3] = "rc_send_only_imm",
		[5] = "rc_send_first",
		[6] = "rc_send_middle",
		[7] = "rc_send_last",
		[9] = "rc_write_only",
		[11] = "rc_write_first",
		[12] = "rc_write_middle",
		[13] = "rc_write_last",
		[15] = "rc_write_only_imm",
		[17] = "rc_read_request",
		[18] = "rc_read_response_only",
		[20] = "rc_read_response_first",
		[21] = "rc_read_response_middle",
		[22] = "rc_read_response_last",
		[23] = "rc_compare_swap",
		[24] = "rc_atomic_ack",
		[25] = "rc_fetch_add",
		[27] = "ud_send_only",
		[28] = "ud_send_only_imm",
		[29] = "uc_send_only",
		[30] = "uc_write_only",
	};

	for (size_t number = 1; number < RTE_DIM(names); number++)
		if (names[number] != NULL)
			assert_string_equal(parse(number).info->name, names[number]);
}

static void
fields_are_what_was_sent(void **state __rte_unused)
{
	assert_int_equal(parse(1).packet.psn, 0x100);
	assert_int_equal(parse(1).packet.payload_length, 64);
	assert_true(parse(1).packet.ack_request);
	assert_int_equal(parse(2).packet.msn, 1);
	assert_int_equal(parse(3).packet.payload_length, 13);
	assert_int_equal(parse(11).packet.dma_length, 2501);
	assert_int_equal(parse(13).packet.payload_length, 2501 - 2 * 1024);
	assert_int_equal(parse(32).packet.syndrome & LBV_ROCE_SYNDROME_KIND_MASK,
			 LBV_ROCE_SYNDROME_RNR_NAK);
	assert_int_equal(parse(36).packet.syndrome,
			 LBV_ROCE_SYNDROME_NAK | LBV_ROCE_NAK_REMOTE_ACCESS);
	assert_int_equal(parse(37).packet.dest_qpn, 1);
	assert_int_equal(parse(37).packet.src_qpn, 1);
	assert_int_equal(parse(37).packet.qkey, 0x80010000);
	assert_int_equal(parse(37).packet.payload_length, 256);
}

static struct lbv_roce_template
template_of(const struct lbv_roce_frame *frame)
{
	const struct rte_ipv4_hdr *ip = (const void *)(frame->data + frame->layout.ip_offset);
	const struct rte_udp_hdr *udp = (const void *)(ip + 1);
	struct lbv_roce_route route = {
		.udp_source_port = rte_be_to_cpu_16(udp->src_port),
		.pkey = frame->pkey,
		.traffic_class = ip->type_of_service,
		.hop_limit = ip->time_to_live,
	};
	struct lbv_roce_template tmpl;

	memcpy(&route.dest_mac, frame->data, RTE_ETHER_ADDR_LEN);
	memcpy(&route.source_mac, frame->data + RTE_ETHER_ADDR_LEN, RTE_ETHER_ADDR_LEN);
	lbv_roce_source_gid(frame, route.source_gid);
	lbv_roce_dest_gid(frame, route.dest_gid);
	assert_int_equal(lbv_roce_template_init(&tmpl, &route), 0);
	return tmpl;
}

/* Soft-RoCE numbers its IP packets and leaves the migration bit clear. All else must be equal. */
static void
rebuilt_frames_are_identical(void **state __rte_unused)
{
	for (size_t number = 1; number <= FRAMES; number++) {
		struct lbv_roce_frame frame = parse(number);
		struct lbv_roce_template tmpl = template_of(&frame);
		const struct rte_ipv4_hdr *their_ip = (const void *)(frame.data + tmpl.ip_offset);
		uint8_t bytes[LBV_ROCE_MAX_FRAME];
		struct rte_ipv4_hdr *ip = (void *)(bytes + tmpl.ip_offset);
		struct lbv_roce_bth *bth = (void *)(bytes + tmpl.bth_offset);
		uint32_t length = lbv_roce_build(&tmpl, &frame.packet, bytes);

		memcpy(bytes + lbv_roce_payload_offset(&tmpl, frame.packet.opcode), frame.payload,
		       frame.packet.payload_length);
		ip->packet_id = their_ip->packet_id;
		ip->hdr_checksum = their_ip->hdr_checksum;
		bth->flags &= ~LBV_ROCE_BTH_MIGRATED;
		lbv_roce_seal(bytes, length);
		assert_int_equal(length, captured[number - 1].length);
		assert_memory_equal(bytes, frame.data, length);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_frame_is_good),
		cmocka_unit_test(opcodes_are_what_was_sent),
		cmocka_unit_test(fields_are_what_was_sent),
		cmocka_unit_test(rebuilt_frames_are_identical),
	};

	return cmocka_run_group_tests_name("reference", tests, load_capture, NULL);
}
