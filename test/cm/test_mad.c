/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The messages, against those that Linux sent in the reference capture. */

#include <pcap.h>

#include <support/rig.h>

#include "cm/mad.h"
#include "object/port.h"

/* Ethernet, IPv4, UDP, BTH and DETH. */
#define MAD_OFFSET 62
#define PSN_OFFSET 51

enum frame {
	REQ = 37,
	REP,
	RTU,
	FIRST_SEND,
	DREQ = 52,
	DREP
};

static void
read_frame(enum frame number, size_t offset, void *bytes, size_t size)
{
	char error[PCAP_ERRBUF_SIZE];
	pcap_t *capture = pcap_open_offline(REFERENCE_PCAP, error);
	struct pcap_pkthdr *header = NULL;
	const u_char *frame = NULL;

	assert_non_null(capture);
	for (unsigned int i = 0; i < number; i++)
		assert_int_equal(pcap_next_ex(capture, &header, &frame), 1);
	assert_true(header->caplen >= offset + size);
	memcpy(bytes, &frame[offset], size);
	pcap_close(capture);
}

static struct lbv_cm_message
parse_frame(enum frame number, uint8_t mad[LBV_MAD_SIZE])
{
	struct lbv_cm_message message;

	read_frame(number, MAD_OFFSET, mad, LBV_MAD_SIZE);
	assert_int_equal(lbv_cm_parse(mad, LBV_MAD_SIZE, &message), 0);
	return message;
}

static void
a_request_from_linux_is_understood(void **state __rte_unused)
{
	uint8_t mad[LBV_MAD_SIZE];
	struct lbv_cm_message req = parse_frame(REQ, mad);

	assert_int_equal(req.kind, LBV_CM_REQ);
	assert_int_equal(req.sender_id, 0xa069d670);
	assert_int_equal(req.service, (uint64_t)RDMA_PS_TCP << 16 | 7174);
	assert_int_equal(req.terms.qp_type, IBV_QPT_RC);
	assert_int_equal(req.terms.qp_num, 0x14);
	assert_int_equal(req.terms.psn, 0x7cf86a);
	assert_int_equal(req.terms.retry_count, 7);
	assert_int_equal(req.terms.private_length, 56);
	assert_int_equal(req.route.path.mtu, IBV_MTU_1024);
	assert_int_equal(req.route.path.ack_timeout, 19);
	assert_true(req.has_ip_header);
	assert_int_equal(req.route.source.port, 0x9c34);
	assert_string_equal(lbv_gid_text(&req.route.source.ip).text, "::ffff:192.0.2.1");
	assert_string_equal(lbv_gid_text(&req.route.destination.ip).text, "::ffff:192.0.2.2");
}

static void
the_starting_psn_is_the_one_that_its_teller_receives(void **state __rte_unused)
{
	uint8_t mad[LBV_MAD_SIZE], psn[3];

	read_frame(FIRST_SEND, PSN_OFFSET, psn, sizeof(psn));
	assert_int_equal(parse_frame(REP, mad).terms.psn, psn[0] << 16 | psn[1] << 8 | psn[2]);
}

static void
built_messages_are_those_of_linux(void **state __rte_unused)
{
	const enum frame frames[] = {REQ, REP, RTU, DREQ, DREP};

	for (size_t i = 0; i < RTE_DIM(frames); i++) {
		uint8_t theirs[LBV_MAD_SIZE], ours[LBV_MAD_SIZE];
		struct lbv_cm_message message = parse_frame(frames[i], theirs);

		/* Linux allows another response time, and states a packet rate. */
		if (frames[i] == REQ) {
			theirs[67] = LBV_CM_RESPONSE_TIMEOUT << 3;
			theirs[114] &= 0xf0;
			theirs[115] = 0;
		}
		lbv_cm_build(&message, ours);
		assert_memory_equal(ours, theirs, LBV_MAD_SIZE);
	}
}

static void
any_bytes_are_safe_and_what_is_read_survives(void **state __rte_unused)
{
	for (uint64_t seed = 1; seed <= 2000; seed++) {
		uint8_t mad[LBV_MAD_SIZE], first[LBV_MAD_SIZE], second[LBV_MAD_SIZE];
		struct lbv_cm_message message;

		rig_fill(mad, sizeof(mad), seed);
		memcpy(mad, "\1\7\2\3", 4);
		mad[16] = 0;
		mad[17] = LBV_CM_REQ - 1 + seed % 11;
		assert_int_equal(lbv_cm_parse(mad, seed % LBV_MAD_SIZE, &message), -EBADMSG);
		if (lbv_cm_parse(mad, sizeof(mad), &message) < 0) {
			assert_true(mad[17] < LBV_CM_REQ || mad[17] > LBV_CM_SIDR_REP);
			continue;
		}
		lbv_cm_build(&message, first);
		assert_int_equal(lbv_cm_parse(first, sizeof(first), &message), 0);
		lbv_cm_build(&message, second);
		assert_memory_equal(first, second, LBV_MAD_SIZE);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_request_from_linux_is_understood),
		cmocka_unit_test(the_starting_psn_is_the_one_that_its_teller_receives),
		cmocka_unit_test(built_messages_are_those_of_linux),
		cmocka_unit_test(any_bytes_are_safe_and_what_is_read_survives),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
