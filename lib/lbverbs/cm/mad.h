/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_CM_MAD_H
#define LBV_CM_MAD_H

/**
 * @file
 * The management datagrams of the InfiniBand connection manager (volume 1, chapter 12), with the
 * IP addressing header (annex A11). No state; thread-safe.
 */

#include <stdbool.h>
#include <stddef.h>

#include <abi/cm_protocol.h>

#define LBV_MAD_SIZE 256
/** How long either side may take to answer: 537 ms. */
#define LBV_CM_RESPONSE_TIMEOUT 17

/** The values are the attribute ids. */
enum lbv_cm_kind {
	LBV_CM_REQ = 0x10,
	LBV_CM_MRA,
	LBV_CM_REJ,
	LBV_CM_REP,
	LBV_CM_RTU,
	LBV_CM_DREQ,
	LBV_CM_DREP,
	LBV_CM_SIDR_REQ,
	LBV_CM_SIDR_REP,
};

/** Which message an MRA or a REJ is about. */
enum lbv_cm_subject {
	LBV_CM_ABOUT_REQ,
	LBV_CM_ABOUT_REP,
	LBV_CM_ABOUT_OTHER,
};

enum lbv_cm_sidr_status {
	LBV_CM_SIDR_VALID,
	LBV_CM_SIDR_NO_LISTENER,
	LBV_CM_SIDR_REJECTED,
};

/** What a kind of message lacks is zero. A timeout of n is 4.096 us times 2 to the n. */
struct lbv_cm_message {
	enum lbv_cm_kind kind;
	uint64_t transaction;
	uint32_t sender_id;   /**< A communication id, or a SIDR_REQ's request id. */
	uint32_t receiver_id; /**< Likewise, of a SIDR_REP. */
	uint64_t guid;	      /**< The sender's. */
	uint64_t service;     /**< The port space, then 16 bits of port. */
	uint32_t subject;     /**< enum lbv_cm_subject */
	uint32_t status;      /**< A REJ's reason, or enum lbv_cm_sidr_status. */
	/** How long the sender may take: for each answer (REQ), or for the one due (MRA). */
	uint32_t timeout;
	uint32_t max_retries;
	uint32_t receiver_qp_num;  /**< Of a DREQ. */
	uint32_t xrc_qp_num;	   /**< Of a REP from an XRC receive QP. */
	bool has_ip_header;	   /**< Only then does a request have the route's endpoints. */
	struct lbv_cm_route route; /**< From the sender's point of view. */
	/** A request's qp_type is 0 if the transport is unknown. Private data comes padded. */
	struct lbv_cm_terms terms;
};

/** Returns 0, or -EBADMSG for anything but a message of these kinds. Any bytes are safe. */
int lbv_cm_parse(const void *mad, size_t size, struct lbv_cm_message *message);

/** Values are cut to their fields. A request always gets the IP header. */
void lbv_cm_build(const struct lbv_cm_message *message, uint8_t mad[LBV_MAD_SIZE]);

/** As the specification has it: "REQ". */
const char *lbv_cm_kind_name(enum lbv_cm_kind kind);

/** How much private data a program can put into a kind of message. */
uint32_t lbv_cm_private_room(enum lbv_cm_kind kind);

static inline uint64_t
lbv_cm_timeout_ns(uint32_t timeout)
{
	return UINT64_C(4096) << timeout;
}

#endif /* LBV_CM_MAD_H */
