/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "packet.h"

/* An opcode's top three bits name the service, and the rest the kind of packet. */
#define BASE_RC 0x00
#define BASE_UC 0x20
#define BASE_UD 0x60
#define BASE_CNP 0x80
#define BASE_XRC 0xa0

#define PREFIX_RC "rc_"
#define PREFIX_UC "uc_"
#define PREFIX_UD "ud_"
#define PREFIX_CNP ""
#define PREFIX_XRC "xrc_"

/* The header that a service adds to each request. */
#define ADDED_RC 0
#define ADDED_UC 0
#define ADDED_UD LBV_ROCE_HAS_DETH
#define ADDED_XRC LBV_ROCE_HAS_XRCETH

#define IS(place) LBV_ROCE_##place
#define HAS(part) LBV_ROCE_HAS_##part

/* clang-format off */
#define ENTRY(t, code, text, op, bits) [BASE_##t | (code)] = { \
	.name = PREFIX_##t text, \
	.flags = (bits), \
	.service = LBV_SERVICE_##t, \
	.operation = LBV_OP_##op, \
}

#define REQUEST(t, code, text, op, bits) \
	ENTRY(t, code, text, op, LBV_ROCE_REQUEST | ADDED_##t | (bits))
#define RESPONSE(t, code, text, op, bits) ENTRY(t, code, text, op, LBV_ROCE_RESPONSE | (bits))
#define SEND(t, code, text, bits) REQUEST(t, code, "send_" text, SEND, HAS(PAYLOAD) | (bits))
#define WRITE(t, code, text, bits) REQUEST(t, code, "write_" text, WRITE, HAS(PAYLOAD) | (bits))
#define READ_RESPONSE(t, code, text, bits) \
	RESPONSE(t, code, "read_response_" text, READ_RESPONSE, HAS(PAYLOAD) | (bits))

#define DATAGRAM_OPCODES(t) \
	SEND(t, 0x04, "only", IS(ONLY)), \
	SEND(t, 0x05, "only_imm", IS(ONLY) | HAS(IMMDT))

#define CONNECTED_OPCODES(t) \
	DATAGRAM_OPCODES(t), \
	SEND(t, 0x00, "first", IS(FIRST)), \
	SEND(t, 0x01, "middle", 0), \
	SEND(t, 0x02, "last", IS(LAST)), \
	SEND(t, 0x03, "last_imm", IS(LAST) | HAS(IMMDT)), \
	WRITE(t, 0x06, "first", IS(FIRST) | HAS(RETH)), \
	WRITE(t, 0x07, "middle", 0), \
	WRITE(t, 0x08, "last", IS(LAST)), \
	WRITE(t, 0x09, "last_imm", IS(LAST) | HAS(IMMDT)), \
	WRITE(t, 0x0a, "only", IS(ONLY) | HAS(RETH)), \
	WRITE(t, 0x0b, "only_imm", IS(ONLY) | HAS(RETH) | HAS(IMMDT))

#define RELIABLE_OPCODES(t) \
	CONNECTED_OPCODES(t), \
	REQUEST(t, 0x0c, "read_request", READ, IS(ONLY) | HAS(RETH)), \
	READ_RESPONSE(t, 0x0d, "first", IS(FIRST) | HAS(AETH)), \
	READ_RESPONSE(t, 0x0e, "middle", 0), \
	READ_RESPONSE(t, 0x0f, "last", IS(LAST) | HAS(AETH)), \
	READ_RESPONSE(t, 0x10, "only", IS(ONLY) | HAS(AETH)), \
	RESPONSE(t, 0x11, "ack", ACK, IS(ONLY) | HAS(AETH)), \
	RESPONSE(t, 0x12, "atomic_ack", ATOMIC_ACK, IS(ONLY) | HAS(AETH) | HAS(ATOMICACKETH)), \
	REQUEST(t, 0x13, "compare_swap", COMPARE_SWAP, IS(ONLY) | HAS(ATOMICETH)), \
	REQUEST(t, 0x14, "fetch_add", FETCH_ADD, IS(ONLY) | HAS(ATOMICETH)), \
	SEND(t, 0x16, "last_inv", IS(LAST) | HAS(IETH)), \
	SEND(t, 0x17, "only_inv", IS(ONLY) | HAS(IETH)), \
	REQUEST(t, 0x1c, "flush", FLUSH, IS(ONLY) | HAS(FETH) | HAS(RETH)), \
	REQUEST(t, 0x1d, "atomic_write", ATOMIC_WRITE, IS(ONLY) | HAS(RETH) | HAS(PAYLOAD))
/* clang-format on */

struct lbv_roce_opcode_info lbv_roce_opcodes[LBV_ROCE_OPCODES] = {
	RELIABLE_OPCODES(RC),
	CONNECTED_OPCODES(UC),
	DATAGRAM_OPCODES(UD),
	RELIABLE_OPCODES(XRC),
	ENTRY(CNP, 0x01, "cnp", CONGESTION, IS(ONLY) | HAS(CNP)),
};

uint8_t lbv_roce_opcode_index[LBV_SERVICES][LBV_OPERATIONS][LBV_ROCE_VARIANT_MASK + 1];

RTE_INIT(index_opcodes)
{
	memset(lbv_roce_opcode_index, LBV_ROCE_NO_OPCODE, sizeof(lbv_roce_opcode_index));
	for (unsigned int opcode = 0; opcode < LBV_ROCE_OPCODES; opcode++) {
		struct lbv_roce_opcode_info *info = &lbv_roce_opcodes[opcode];
		unsigned int variant = info->flags & LBV_ROCE_VARIANT_MASK;

		if (info->name == NULL)
			continue;
		lbv_roce_opcode_index[info->service][info->operation][variant] = opcode;
		info->header_length = sizeof(struct lbv_roce_bth);
		for (size_t i = 0; i < RTE_DIM(lbv_roce_fields); i++)
			if ((info->flags & lbv_roce_fields[i].header) != 0)
				info->header_length += lbv_roce_fields[i].size;
	}
}
