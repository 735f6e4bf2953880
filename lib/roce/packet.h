/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ROCE_PACKET_H
#define LBV_ROCE_PACKET_H

/**
 * @file
 * A packet's transport headers as plain values: the parser's output and the builder's input.
 * Both follow one table of the extension headers, which the compiler unrolls.
 */

#include <stdbool.h>
#include <string.h>

#include "headers.h"
#include "opcode.h"

/**
 * Fields are in host order, but for the immediate data, which verbs keeps in network order.
 * The parser writes, and the builder reads, only the fields of headers that the opcode has.
 */
struct lbv_roce_packet {
	uint8_t opcode;
	bool solicited;
	bool ack_request;
	uint8_t syndrome; /**< AETH. */
	uint32_t dest_qpn;
	uint32_t psn;
	uint32_t payload_length;  /**< Without padding. */
	uint64_t address;	  /**< RETH, AtomicETH. */
	uint32_t rkey;		  /**< RETH, AtomicETH. */
	uint32_t dma_length;	  /**< RETH. */
	uint32_t msn;		  /**< AETH. */
	rte_be32_t immediate;	  /**< ImmDt. */
	uint32_t invalidate_rkey; /**< IETH. */
	uint32_t qkey;		  /**< DETH. */
	uint32_t src_qpn;	  /**< DETH. */
	uint32_t srqn;		  /**< XRCETH. */
	uint64_t swap_add;	  /**< AtomicETH: what to swap in, or to add. */
	uint64_t compare;	  /**< AtomicETH. */
	uint64_t original;	  /**< AtomicAckETH. */
	uint32_t flush_type;	  /**< FETH. */
};

/** A GID is an IPv6 address, or an IPv4 address mapped as ::ffff:a.b.c.d. */
#define LBV_ROCE_GID_LENGTH 16

#define LBV_ROCE_MEMBER(name) \
	offsetof(struct lbv_roce_packet, name), RTE_SIZEOF_FIELD(struct lbv_roce_packet, name)

/** The fields that can follow the BTH, in order. One without a member is reserved. */
static const struct lbv_roce_field {
	uint16_t header; /**< LBV_ROCE_HAS_* */
	uint8_t size;
	uint8_t member_offset;
	uint8_t member_size;
	bool keeps_order; /**< The member is in network order too. */
} lbv_roce_fields[] = {
	{LBV_ROCE_HAS_DETH, 4, LBV_ROCE_MEMBER(qkey)},
	{LBV_ROCE_HAS_DETH, 1},
	{LBV_ROCE_HAS_DETH, 3, LBV_ROCE_MEMBER(src_qpn)},
	{LBV_ROCE_HAS_XRCETH, 1},
	{LBV_ROCE_HAS_XRCETH, 3, LBV_ROCE_MEMBER(srqn)},
	{LBV_ROCE_HAS_FETH, 4, LBV_ROCE_MEMBER(flush_type)},
	{LBV_ROCE_HAS_RETH | LBV_ROCE_HAS_ATOMICETH, 8, LBV_ROCE_MEMBER(address)},
	{LBV_ROCE_HAS_RETH | LBV_ROCE_HAS_ATOMICETH, 4, LBV_ROCE_MEMBER(rkey)},
	{LBV_ROCE_HAS_RETH, 4, LBV_ROCE_MEMBER(dma_length)},
	{LBV_ROCE_HAS_ATOMICETH, 8, LBV_ROCE_MEMBER(swap_add)},
	{LBV_ROCE_HAS_ATOMICETH, 8, LBV_ROCE_MEMBER(compare)},
	{LBV_ROCE_HAS_AETH, 1, LBV_ROCE_MEMBER(syndrome)},
	{LBV_ROCE_HAS_AETH, 3, LBV_ROCE_MEMBER(msn)},
	{LBV_ROCE_HAS_ATOMICACKETH, 8, LBV_ROCE_MEMBER(original)},
	{LBV_ROCE_HAS_IMMDT, 4, LBV_ROCE_MEMBER(immediate), true},
	{LBV_ROCE_HAS_IETH, 4, LBV_ROCE_MEMBER(invalidate_rkey)},
	{LBV_ROCE_HAS_CNP, 8},
	{LBV_ROCE_HAS_CNP, 8},
};

_Static_assert(RTE_BYTE_ORDER == RTE_LITTLE_ENDIAN, "a member is copied as a number's low bytes");

/** Turn a field's bytes into its member's, or back. */
static __rte_always_inline void
lbv_roce_convert(const struct lbv_roce_field *field, void *to, size_t to_size, const void *from,
		 size_t from_size)
{
	uint64_t value = 0;

	memcpy(&value, from, from_size);
	if (!field->keeps_order)
		value = field->size <= 4 ? __builtin_bswap32(value) >> (32 - 8 * field->size)
					 : __builtin_bswap64(value);
	memcpy(to, &value, to_size);
}

/** Read the extension @p headers, of LBV_ROCE_HAS_*, which start at @p at. */
static __rte_always_inline void
lbv_roce_read_extensions(const uint8_t *at, unsigned int headers, struct lbv_roce_packet *packet)
{
#pragma GCC unroll 32
	for (size_t i = 0; i < RTE_DIM(lbv_roce_fields); i++) {
		const struct lbv_roce_field *field = &lbv_roce_fields[i];

		if ((headers & field->header) == 0)
			continue;
		lbv_roce_convert(field, (char *)packet + field->member_offset, field->member_size,
				 at, field->size);
		at += field->size;
	}
}

/** Write them likewise. */
static __rte_always_inline void
lbv_roce_write_extensions(uint8_t *at, unsigned int headers, const struct lbv_roce_packet *packet)
{
#pragma GCC unroll 32
	for (size_t i = 0; i < RTE_DIM(lbv_roce_fields); i++) {
		const struct lbv_roce_field *field = &lbv_roce_fields[i];

		if ((headers & field->header) == 0)
			continue;
		lbv_roce_convert(field, at, field->size,
				 (const char *)packet + field->member_offset, field->member_size);
		at += field->size;
	}
}

#endif /* LBV_ROCE_PACKET_H */
