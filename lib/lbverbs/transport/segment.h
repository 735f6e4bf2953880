/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TRANSPORT_SEGMENT_H
#define LBV_TRANSPORT_SEGMENT_H

/**
 * @file
 * What passes between the requester, the responder and the completer. On the wire a segment is
 * one packet; on the direct path it is a slice that stands for a run of packets.
 */

#include <roce/psn.h>

#include "sched/worker.h"

enum lbv_operation {
	LBV_OP_SEND,
	LBV_OP_WRITE,
	LBV_OP_READ,
	LBV_OP_COMPARE_SWAP,
	LBV_OP_FETCH_ADD,
	LBV_OP_ATOMIC_WRITE,
};

#define LBV_SEGMENT_FIRST (1U << 0)
#define LBV_SEGMENT_LAST (1U << 1)
/* These three come only with LAST. */
#define LBV_SEGMENT_IMMEDIATE (1U << 2)
#define LBV_SEGMENT_INVALIDATE (1U << 3)
#define LBV_SEGMENT_SOLICITED (1U << 4)

/** A datagram's addresses. */
struct lbv_datagram {
	union ibv_gid source;
	struct lbv_address destination;
	uint32_t source_qp;
	uint32_t destination_qp;
	uint32_t qkey;
};

/** A piece of a request. Each read segment is a whole request, FIRST and LAST. */
struct lbv_segment {
	uint8_t service;   /**< enum lbv_service */
	uint8_t operation; /**< enum lbv_operation */
	uint8_t flags;
	uint32_t psn;
	uint32_t packets; /**< The PSNs that it takes. */
	uint32_t length;  /**< Of the payload; for a read, of the data that those PSNs return. */
	/** Where the segment acts, and the bytes from there to the end of the message. */
	uint64_t remote_addr;
	uint32_t remote_length;
	uint32_t remote_key;
	uint32_t immediate; /**< In network order; a key to invalidate is in host order. */
	uint32_t srq_num;   /**< XRC only. */
	struct lbv_atomic_operands atomic;
	struct lbv_datagram datagram; /**< UD only. */
	struct lbv_spans payload;
};

enum lbv_verdict {
	LBV_ACK,
	LBV_READ_DATA,
	LBV_ATOMIC_ACK,
	LBV_RNR_NAK,
	LBV_NAK_SEQUENCE,
	LBV_NAK_INVALID,
	LBV_NAK_ACCESS,
	LBV_NAK_OPERATION,
	/** Nothing is sent back. */
	LBV_SILENCE,
	/** The segment's own payload faulted, as only a slice can. Nothing was taken. */
	LBV_UNREADABLE,
};

struct lbv_response {
	enum lbv_verdict verdict;
	/** An ACK's is the last PSN that it covers; a NAK's or read data's, the first. */
	uint32_t psn;
	uint32_t msn;
	uint8_t rnr_timer;
	uint64_t original; /**< LBV_ATOMIC_ACK only. */
	/* For LBV_READ_DATA given to the completer: */
	uint32_t packets;
	uint32_t length;
	const struct lbv_spans *data;
	/** NULL, or for a NAK given to the completer the responder's own words. */
	const char *reason;
};

/** The packets that carry @p length bytes. An empty message takes one. */
static inline uint32_t
lbv_packets_for(const struct lbv_qp *qp, uint32_t length)
{
	return length == 0 ? 1 : ((length - 1) >> qp->mtu_shift) + 1;
}

/** Whether the operation is answered with data, not just acknowledged. */
static inline bool
lbv_operation_returns_data(unsigned int operation)
{
	return operation >= LBV_OP_READ;
}

#endif /* LBV_TRANSPORT_SEGMENT_H */
