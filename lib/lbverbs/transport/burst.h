/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_BURST_H
#define LBV_TRANSPORT_BURST_H

/**
 * @file
 * What passes between the requester, the responder and the completer: bursts of requests one way,
 * and responses the other.
 */

#include <roce/headers.h>
#include <roce/psn.h>

#include "transport.h"

/* A segment's place in its message. Each read segment is a message of its own. */
#define LBV_SEGMENT_FIRST LBV_ROCE_FIRST
#define LBV_SEGMENT_LAST LBV_ROCE_LAST
#define LBV_SEGMENT_ONLY (LBV_SEGMENT_FIRST | LBV_SEGMENT_LAST)
/* These three come only with LAST. */
#define LBV_SEGMENT_IMMEDIATE LBV_ROCE_HAS_IMMDT
#define LBV_SEGMENT_INVALIDATE LBV_ROCE_HAS_IETH
#define LBV_SEGMENT_SOLICITED (LBV_ROCE_VARIANT_MASK + 1)

/** Consecutive packets of one request. */
struct lbv_segment {
	uint32_t length;    /**< Of the payload; for a read, of the data that it asks for. */
	uint32_t immediate; /**< In network order; a key to invalidate is in host order. */
	uint64_t remote_addr;
	uint32_t remote_key;   /**< The qkey for UD. */
	uint32_t remote_queue; /**< The QP number for UD, the SRQ number for XRC. */
};

/** A datagram's addresses. */
struct lbv_datagram {
	union ibv_gid source;
	struct lbv_address destination;
	uint32_t source_qp;
	uint8_t service_level; /**< As its completion reports it. */
};

/**
 * Segments of one QP, with one opcode and consecutive PSNs: several whole sends, writes or reads,
 * or a single segment of any kind.
 */
struct lbv_burst {
	uint8_t service;   /**< enum lbv_service */
	uint8_t operation; /**< enum lbv_operation */
	uint8_t flags;	   /**< LBV_SEGMENT_*, of every segment. */
	uint8_t mtu_shift; /**< Of the requester's MTU, which says how many packets each is. */
	bool uniform; /**< All have one length, and one span each that the device has mapped. */
	/** A read's spans are at hand, so the responder fills them at once. */
	bool takes_data;
	uint32_t count;
	uint32_t done;	  /**< The segments before this one have been dealt with. */
	uint32_t psn;	  /**< The first PSN of those that are left. */
	uint32_t packets; /**< Their packets. */
	uint32_t bytes;	  /**< The sum of their lengths. */
	uint32_t rest;	  /**< The bytes of the request that follow a single segment. */

	/* Only the requester uses these. */
	uint32_t position;  /**< Of the first segment's WQE. */
	uint32_t offset;    /**< The bytes of its request that precede a single segment. */
	uint64_t signalled; /**< A bit for each segment that asks for a completion. */

	uint32_t nb_spans; /**< Of a single segment. */
	union lbv_wqe_operands operands;
	struct lbv_datagram datagram; /**< UD only. */
	struct lbv_segment segments[LBV_BURST];
	/** The requester's memory: a span for each of several segments, or a single one's. */
	struct lbv_span spans[LBV_BURST];
};

_Static_assert(LBV_BURST > LBV_MAX_SGE, "a datagram needs a span for its GRH too");

/** How a responder answers. */
enum lbv_syndrome {
	LBV_ACK,
	LBV_READ_DATA,
	LBV_ATOMIC_ACK,
	LBV_RNR_NAK,
	LBV_NAK_SEQUENCE,
	LBV_NAK_INVALID = LBV_NAK_SEQUENCE + LBV_ROCE_NAK_INVALID_REQUEST,
	LBV_NAK_ACCESS = LBV_NAK_SEQUENCE + LBV_ROCE_NAK_REMOTE_ACCESS,
	LBV_NAK_OPERATION = LBV_NAK_SEQUENCE + LBV_ROCE_NAK_REMOTE_OPERATION,
	/** Nothing is sent back. */
	LBV_SILENCE,
	/** The burst's own spans faulted, as only the direct path's can. Nothing was taken. */
	LBV_REQUESTER_FAULT,
};

struct lbv_response {
	enum lbv_syndrome syndrome;
	/** An ACK's is the last PSN that it covers; a NAK's or read data's, the first. */
	uint32_t psn;
	uint32_t msn;
	uint8_t rnr_timer;
	uint64_t original; /**< LBV_ATOMIC_ACK only. */
	/* For LBV_READ_DATA given to the completer: */
	uint32_t packets;
	uint32_t length;
	const struct lbv_span *data;
	/** NULL, or for a NAK given to the completer the responder's own words. */
	const char *reason;
};

/** The packets that carry @p length bytes. An empty message takes one. */
static inline uint32_t
lbv_packets_for(unsigned int mtu_shift, uint32_t length)
{
	return length == 0 ? 1 : ((length - 1) >> mtu_shift) + 1;
}

/** Whether the operation is answered with data, not just acknowledged. */
static inline bool
lbv_operation_returns_data(unsigned int operation)
{
	return operation >= LBV_OP_READ;
}

static inline bool
lbv_operation_is_atomic(unsigned int operation)
{
	return operation == LBV_OP_COMPARE_SWAP || operation == LBV_OP_FETCH_ADD;
}

static inline uint32_t
lbv_burst_left(const struct lbv_burst *burst)
{
	return burst->count - burst->done;
}

/** Step over the next @p count segments, and over their PSNs. */
static inline void
lbv_burst_advance(struct lbv_burst *burst, uint32_t count)
{
	uint32_t packets = burst->packets, bytes = burst->bytes;

	if (unlikely(count != lbv_burst_left(burst))) {
		packets = 0;
		bytes = 0;
		for (uint32_t i = burst->done; i < burst->done + count; i++) {
			packets += lbv_packets_for(burst->mtu_shift, burst->segments[i].length);
			bytes += burst->segments[i].length;
		}
	}
	burst->done += count;
	burst->psn = lbv_psn_add(burst->psn, packets);
	burst->packets -= packets;
	burst->bytes -= bytes;
}

#endif /* LBV_TRANSPORT_BURST_H */
