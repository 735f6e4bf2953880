/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ROCE_BUILD_H
#define LBV_ROCE_BUILD_H

/**
 * @file
 * Making frames. What all frames to one peer share is worked out once, into a template. A frame
 * then takes three steps: lbv_roce_build(), copying the payload in, and lbv_roce_seal().
 *
 * Build a whole burst before sealing any of it. The CRC reads in wide loads, which stall on
 * header fields that were stored a moment ago.
 *
 * Any number of threads may build from one template.
 */

#include "packet.h"
#include "psn.h"

/** The way to a peer. Numbers are in host order. */
struct lbv_roce_route {
	struct rte_ether_addr source_mac;
	struct rte_ether_addr dest_mac;
	uint8_t source_gid[LBV_ROCE_GID_LENGTH];
	uint8_t dest_gid[LBV_ROCE_GID_LENGTH];
	uint32_t flow_label; /**< 20 bits; IPv6 alone carries it. */
	uint16_t udp_source_port;
	uint16_t pkey;
	uint16_t vlan_tci;
	bool has_vlan;
	uint8_t traffic_class;
	uint8_t hop_limit;
};

/** The headers before the BTH, ready to copy. It holds no pointers, so it may be copied too. */
struct lbv_roce_template {
	uint8_t bytes[LBV_ROCE_MAX_NETWORK_HEADERS];
	uint8_t ip_offset;
	uint8_t bth_offset;
	rte_be16_t pkey;
	uint16_t ipv4_sum; /**< Of the header with a length and a checksum of 0. */
	bool ipv6;
};

/**
 * Prepare a template: for IPv4 if the GIDs are mapped IPv4 addresses, else for IPv6.
 *
 * @return
 *   0, or -EAFNOSUPPORT if one GID is of each kind.
 */
int lbv_roce_template_init(struct lbv_roce_template *tmpl, const struct lbv_roce_route *route);

/** The UDP source port that Linux's drivers choose: the same at both ends of a connection. */
uint16_t lbv_roce_source_port(uint32_t flow_label, uint32_t local_qpn, uint32_t remote_qpn);

/** The last word of a packet's BTH. */
static inline rte_be32_t
lbv_roce_psn_word(const struct lbv_roce_packet *packet)
{
	return rte_cpu_to_be_32((packet->ack_request ? LBV_ROCE_BTH_ACK_REQUEST : 0) |
				(packet->psn & LBV_PSN_MASK));
}

/** Where the payload starts in a frame with this opcode. */
static inline uint32_t
lbv_roce_payload_offset(const struct lbv_roce_template *tmpl, uint8_t opcode)
{
	return tmpl->bth_offset + lbv_roce_opcodes[opcode].header_length;
}

/**
 * Write a frame's headers and padding. The payload's bytes are left alone, so they may be put
 * at lbv_roce_payload_offset() before or after.
 *
 * @param packet
 *   Its opcode must be defined, and must allow a payload if it has one.
 * @param frame
 *   Room for the frame, at any alignment. LBV_ROCE_MAX_FRAME is enough at every MTU.
 * @return
 *   The frame's length, with the ICRC.
 */
uint32_t lbv_roce_build(const struct lbv_roce_template *tmpl, const struct lbv_roce_packet *packet,
			void *frame);

/**
 * Write only the headers before the BTH, for @p length bytes from there to the ICRC's end.
 * It overwrites the first LBV_ROCE_MAX_NETWORK_HEADERS bytes of @p frame, so put those in later.
 */
void lbv_roce_build_network_headers(const struct lbv_roce_template *tmpl, uint32_t length,
				    void *frame);

/** Write the ICRC of a frame that lbv_roce_build() made, given the length that it returned. */
void lbv_roce_seal(void *frame, uint32_t length);

/** Likewise, while the payload's @p length bytes are copied to their place in the frame. */
void lbv_roce_fill_and_seal(void *frame, void *payload, const void *from, uint32_t length);

#endif /* LBV_ROCE_BUILD_H */
