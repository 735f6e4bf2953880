/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_ROCE_FRAMES_H
#define TEST_ROCE_FRAMES_H

/* What the tests of this folder share: frames with known contents. */

#include <roce/build.h>
#include <roce/parse.h>
#include <support/common.h>

#define RC_SEND_ONLY 0x04
#define RC_WRITE_ONLY 0x0a
#define RC_ACK 0x11

/* The ways to carry a packet: the bits of a number below CARRIERS. */
enum carrier {
	OVER_IPV4 = 0,
	OVER_IPV6 = 1,
	WITH_VLAN = 2,
	CARRIERS = 4
};

struct lbv_roce_route sample_route(unsigned int carrier);

/* A packet in which every field has a value of its own. */
struct lbv_roce_packet sample_packet(uint8_t opcode, uint32_t payload_length);

uint8_t sample_payload_byte(uint32_t offset);

/* Build and seal a frame along the sample route, with the sample payload. Returns its length. */
uint32_t make_frame(unsigned int carrier, const struct lbv_roce_packet *packet, uint8_t *frame);

#endif /* TEST_ROCE_FRAMES_H */
