/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <arpa/inet.h>

#include "frames.h"

struct lbv_roce_route
sample_route(unsigned int carrier)
{
	bool ipv6 = carrier & OVER_IPV6;
	struct lbv_roce_route route = {
		.source_mac = {{2, 0, 0, 0, 0, 1}},
		.dest_mac = {{2, 0, 0, 0, 0, 2}},
		.flow_label = 0x12345,
		.udp_source_port = 0xc123,
		.pkey = 0x8001,
		.vlan_tci = 0x6064,
		.has_vlan = carrier & WITH_VLAN,
		.traffic_class = 0x6a,
		.hop_limit = 64,
	};

	inet_pton(AF_INET6, ipv6 ? "2001:db8::1" : "::ffff:192.0.2.1", route.source_gid);
	inet_pton(AF_INET6, ipv6 ? "2001:db8::2" : "::ffff:192.0.2.2", route.dest_gid);
	return route;
}

struct lbv_roce_packet
sample_packet(uint8_t opcode, uint32_t payload_length)
{
	return (struct lbv_roce_packet){
		.opcode = opcode,
		.solicited = opcode & 1,
		.ack_request = opcode & 2,
		.syndrome = LBV_ROCE_SYNDROME_NAK | LBV_ROCE_NAK_REMOTE_ACCESS,
		.dest_qpn = 0xa1a2a3,
		.psn = 0xb1b2b3,
		.payload_length = payload_length,
		.address = 0xc1c2c3c4c5c6c7c8,
		.rkey = 0xd1d2d3d4,
		.dma_length = 0xe1e2e3e4,
		.msn = 0xf1f2f3,
		.immediate = RTE_BE32(0x11121314),
		.invalidate_rkey = 0x21222324,
		.qkey = 0x31323334,
		.src_qpn = 0x414243,
		.srqn = 0x515253,
		.swap_add = 0x6162636465666768,
		.compare = 0x7172737475767778,
		.original = 0x8182838485868788,
		.flush_type = 0x11,
	};
}

uint8_t
sample_payload_byte(uint32_t offset)
{
	return offset % 251 + 1;
}

uint32_t
make_frame(unsigned int carrier, const struct lbv_roce_packet *packet, uint8_t *frame)
{
	struct lbv_roce_route route = sample_route(carrier);
	struct lbv_roce_template tmpl;
	uint32_t length;

	assert_int_equal(lbv_roce_template_init(&tmpl, &route), 0);
	for (uint32_t i = 0; i < packet->payload_length; i++)
		frame[lbv_roce_payload_offset(&tmpl, packet->opcode) + i] = sample_payload_byte(i);
	length = lbv_roce_build(&tmpl, packet, frame);
	lbv_roce_seal(frame, length);
	return length;
}
