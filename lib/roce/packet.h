/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ROCE_PACKET_H
#define LBV_ROCE_PACKET_H

/**
 * @file
 * A packet's transport headers as plain values: the parser's output and the builder's input.
 */

#include <stdbool.h>
#include <stdint.h>

#include <rte_byteorder.h>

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

#endif /* LBV_ROCE_PACKET_H */
