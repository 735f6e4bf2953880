/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ROCE_HEADERS_H
#define LBV_ROCE_HEADERS_H

/**
 * @file
 * RoCEv2's headers as they lie on the wire. Ethernet, VLAN, IP and UDP are DPDK's.
 *
 *     Ethernet [VLAN] IPv4|IPv6 UDP BTH [extension headers] [payload] [padding] ICRC
 *
 * packet.h has the extension headers.
 */

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_udp.h>

#include <compat/dpdk.h>

#define LBV_ROCE_UDP_PORT 4791
#define LBV_ROCE_DEFAULT_PKEY 0xffff

/** QP, SRQ and message sequence numbers have 24 bits. */
#define LBV_ROCE_NUMBER_MASK UINT32_C(0xffffff)

/** Base transport header. */
struct __rte_packed_begin lbv_roce_bth {
	uint8_t opcode;
	uint8_t flags; /**< Solicited event, migration state, pad count and version. */
	rte_be16_t pkey;
	rte_be32_t dest_qpn; /**< The top byte holds FECN and BECN. */
	rte_be32_t psn;	     /**< The top bit asks for an acknowledgement. */
} __rte_packed_end;

#define LBV_ROCE_BTH_SOLICITED 0x80
#define LBV_ROCE_BTH_MIGRATED 0x40
#define LBV_ROCE_BTH_PAD_MASK 0x30
#define LBV_ROCE_BTH_PAD_SHIFT 4
#define LBV_ROCE_BTH_VERSION_MASK 0x0f
#define LBV_ROCE_BTH_BECN UINT32_C(0x40000000)
#define LBV_ROCE_BTH_ACK_REQUEST UINT32_C(0x80000000)

/** A syndrome is a kind ORed with a value: credits, an RNR timer code or a NAK code. */
#define LBV_ROCE_SYNDROME_KIND_MASK 0x60
#define LBV_ROCE_SYNDROME_VALUE_MASK 0x1f
#define LBV_ROCE_SYNDROME_ACK 0x00
#define LBV_ROCE_SYNDROME_RNR_NAK 0x20
#define LBV_ROCE_SYNDROME_NAK 0x60

/** The credit count of a responder that does no end-to-end flow control. */
#define LBV_ROCE_CREDITS_UNLIMITED 0x1f

enum lbv_roce_nak {
	LBV_ROCE_NAK_PSN_SEQUENCE = 0,
	LBV_ROCE_NAK_INVALID_REQUEST = 1,
	LBV_ROCE_NAK_REMOTE_ACCESS = 2,
	LBV_ROCE_NAK_REMOTE_OPERATION = 3,
};

#define LBV_ROCE_ICRC_LENGTH 4

/** The longest way to the BTH: Ethernet, VLAN, IPv6 and UDP. */
#define LBV_ROCE_MAX_NETWORK_HEADERS 66

/** The longest transport headers: BTH, XRCETH and AtomicETH. */
#define LBV_ROCE_MAX_TRANSPORT_HEADERS 44

/** No frame is longer than its payload, rounded up to 4 bytes, plus this. */
#define LBV_ROCE_MAX_OVERHEAD \
	(LBV_ROCE_MAX_NETWORK_HEADERS + LBV_ROCE_MAX_TRANSPORT_HEADERS + LBV_ROCE_ICRC_LENGTH)

#define LBV_ROCE_MAX_PAYLOAD 4096
#define LBV_ROCE_MAX_FRAME (LBV_ROCE_MAX_PAYLOAD + LBV_ROCE_MAX_OVERHEAD)

/** The bytes that bring a payload to a multiple of 4. */
static inline uint32_t
lbv_roce_padding(uint32_t payload_length)
{
	return -payload_length & 3;
}

#endif /* LBV_ROCE_HEADERS_H */
