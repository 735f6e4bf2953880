/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ROCE_OPCODE_H
#define LBV_ROCE_OPCODE_H

/**
 * @file
 * What each BTH opcode means, and which opcode says a given thing.
 * The tables are constant once the program is loaded, so any thread may use them.
 */

#include <stdint.h>

/** The reliable ones come first. */
enum lbv_service {
	LBV_SERVICE_RC,
	LBV_SERVICE_XRC,
	LBV_SERVICE_UC,
	LBV_SERVICE_UD,
	LBV_SERVICE_CNP, /**< Congestion notification, which belongs to no service type. */
	LBV_SERVICES
};

enum lbv_operation {
	LBV_OP_SEND,
	LBV_OP_WRITE,
	LBV_OP_READ,
	LBV_OP_COMPARE_SWAP,
	LBV_OP_FETCH_ADD,
	LBV_OP_ATOMIC_WRITE, /**< A RETH, and the 8 bytes as payload. */
	LBV_OP_FLUSH,
	LBV_OP_READ_RESPONSE,
	LBV_OP_ACK,
	LBV_OP_ATOMIC_ACK,
	LBV_OP_CONGESTION,
	LBV_OPERATIONS
};

/** A packet's place in its message, and what it holds. */
enum lbv_roce_opcode_flag {
	LBV_ROCE_FIRST = 1 << 0,
	LBV_ROCE_LAST = 1 << 1,
	LBV_ROCE_ONLY = LBV_ROCE_FIRST | LBV_ROCE_LAST,
	LBV_ROCE_HAS_IMMDT = 1 << 2,
	LBV_ROCE_HAS_IETH = 1 << 3,
	LBV_ROCE_HAS_DETH = 1 << 4,
	LBV_ROCE_HAS_XRCETH = 1 << 5,
	LBV_ROCE_HAS_FETH = 1 << 6,
	LBV_ROCE_HAS_RETH = 1 << 7,
	LBV_ROCE_HAS_ATOMICETH = 1 << 8,
	LBV_ROCE_HAS_AETH = 1 << 9,
	LBV_ROCE_HAS_ATOMICACKETH = 1 << 10,
	LBV_ROCE_HAS_CNP = 1 << 11,
	LBV_ROCE_HAS_PAYLOAD = 1 << 12, /**< A payload is allowed; it may be empty. */
	LBV_ROCE_REQUEST = 1 << 13,	/**< For the responder. */
	LBV_ROCE_RESPONSE = 1 << 14,	/**< For the requester. */
};

/** The flags that tell an operation's opcodes apart. */
#define LBV_ROCE_VARIANT_MASK (LBV_ROCE_ONLY | LBV_ROCE_HAS_IMMDT | LBV_ROCE_HAS_IETH)

/** The extension headers that most frames lack, so that one test can rule them out. */
#define LBV_ROCE_RARE_HEADERS                                                               \
	(LBV_ROCE_HAS_IMMDT | LBV_ROCE_HAS_IETH | LBV_ROCE_HAS_DETH | LBV_ROCE_HAS_XRCETH | \
	 LBV_ROCE_HAS_FETH | LBV_ROCE_HAS_ATOMICETH | LBV_ROCE_HAS_AETH |                   \
	 LBV_ROCE_HAS_ATOMICACKETH | LBV_ROCE_HAS_CNP)

struct lbv_roce_opcode_info {
	const char *name;      /**< Such as "rc_send_first". NULL if the opcode is not defined. */
	uint16_t flags;	       /**< Of enum lbv_roce_opcode_flag. */
	uint8_t service;       /**< An enum lbv_service. */
	uint8_t operation;     /**< An enum lbv_operation. */
	uint8_t header_length; /**< The BTH and the extension headers. */
};

#define LBV_ROCE_OPCODES 256

/** An opcode that is not defined. */
#define LBV_ROCE_NO_OPCODE 0xff

/** Indexed by opcode. */
extern struct lbv_roce_opcode_info lbv_roce_opcodes[LBV_ROCE_OPCODES];

/** The inverse of lbv_roce_opcodes. Read it through lbv_roce_opcode(). */
extern uint8_t lbv_roce_opcode_index[LBV_SERVICES][LBV_OPERATIONS][LBV_ROCE_VARIANT_MASK + 1];

/**
 * Find the opcode of one packet of a message.
 *
 * @param flags
 *   LBV_ROCE_FIRST and LBV_ROCE_LAST as they hold for the packet (both, for an operation that
 *   is always one packet), and LBV_ROCE_HAS_IMMDT or LBV_ROCE_HAS_IETH as they hold for the
 *   message: these two count in the last packet alone. Other flags are ignored.
 * @return
 *   The opcode, or LBV_ROCE_NO_OPCODE if the service has no such packet.
 */
static inline uint8_t
lbv_roce_opcode(enum lbv_service service, enum lbv_operation operation, unsigned int flags)
{
	flags &= (flags & LBV_ROCE_LAST) ? LBV_ROCE_VARIANT_MASK : LBV_ROCE_FIRST;
	return lbv_roce_opcode_index[service][operation][flags];
}

#endif /* LBV_ROCE_OPCODE_H */
