/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ROCE_PARSE_H
#define LBV_ROCE_PARSE_H

/**
 * @file
 * From untrusted bytes to a checked packet. The functions never write to a frame nor read past
 * its length, and any thread may call them. Whether the addresses, the P_Key, the QP and the
 * payload's length suit the receiver is for the caller to judge.
 */

#include "icrc.h"
#include "packet.h"
#include "psn.h"

/** A frame is good, or is to be dropped for one of these causes. */
enum lbv_roce_result {
	LBV_ROCE_GOOD,
	LBV_ROCE_NOT_ROCE,	  /**< Some other protocol, such as ARP or ICMP. */
	LBV_ROCE_SHORT,		  /**< It ends before its headers say that it does. */
	LBV_ROCE_MALFORMED,	  /**< Its headers contradict each other or the standard. */
	LBV_ROCE_BAD_IP_CHECKSUM, /**< Of the IPv4 header. */
	LBV_ROCE_BAD_ICRC,
	LBV_ROCE_UNKNOWN_OPCODE,
	LBV_ROCE_RESULTS
};

/** Where the layers of a frame lie, in bytes from its start. */
struct lbv_roce_layout {
	uint32_t icrc_offset;
	uint8_t ip_offset;
	uint8_t bth_offset;
	bool ipv6;
	bool has_vlan;
};

/** A parsed frame. It points into the bytes that it came from. */
struct lbv_roce_frame {
	struct lbv_roce_packet packet;
	const struct lbv_roce_opcode_info *info; /**< Of the packet's opcode. */
	const uint8_t *data;			 /**< The Ethernet header. */
	const uint8_t *payload;
	struct lbv_roce_layout layout;
	uint16_t pkey;
	uint16_t vlan_tci; /**< 0 without a tag. */
};

/** Check a contiguous frame, its ICRC included. @p frame means something only if it is good. */
enum lbv_roce_result lbv_roce_parse(const void *data, size_t length, struct lbv_roce_frame *frame);

/** The most that lbv_roce_locate() reads, and that lies before the end of a BTH. */
#define LBV_ROCE_LOCATE_LENGTH (LBV_ROCE_MAX_NETWORK_HEADERS + sizeof(struct lbv_roce_bth))

/**
 * The first step of parsing, for those who only steer or count frames: check the headers before
 * the BTH, but for the IPv4 checksum. A good frame has room for a BTH and an ICRC.
 *
 * @param data
 *   The frame, or at least its first LBV_ROCE_LOCATE_LENGTH bytes.
 * @param length
 *   The length of the whole frame.
 */
enum lbv_roce_result lbv_roce_locate(const void *data, size_t length,
				     struct lbv_roce_layout *layout);

/** Whether the ICRC of a frame with this layout is right. */
static inline bool
lbv_roce_icrc_is_good(const uint8_t *data, const struct lbv_roce_layout *layout)
{
	rte_le32_t icrc;

	memcpy(&icrc, data + layout->icrc_offset, sizeof(icrc));
	return lbv_roce_icrc(data + layout->ip_offset, layout->icrc_offset - layout->ip_offset,
			     layout->ipv6) == rte_le_to_cpu_32(icrc);
}

static inline void
lbv_roce_read_psn_word(const struct lbv_roce_bth *bth, struct lbv_roce_packet *packet)
{
	packet->ack_request = rte_be_to_cpu_32(bth->psn) & LBV_ROCE_BTH_ACK_REQUEST;
	packet->psn = rte_be_to_cpu_32(bth->psn) & LBV_PSN_MASK;
}

/** The sender's address as a GID. */
void lbv_roce_source_gid(const struct lbv_roce_frame *frame, uint8_t gid[LBV_ROCE_GID_LENGTH]);

/** The receiver's address as a GID. */
void lbv_roce_dest_gid(const struct lbv_roce_frame *frame, uint8_t gid[LBV_ROCE_GID_LENGTH]);

/** Whether a frame goes from the first GID to the second. NULL matches any address. */
bool lbv_roce_is_between(const struct lbv_roce_frame *frame, const uint8_t *source_gid,
			 const uint8_t *dest_gid);

#endif /* LBV_ROCE_PARSE_H */
