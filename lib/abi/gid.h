/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ABI_GID_H
#define LBV_ABI_GID_H

/**
 * @file
 * RoCEv2 GIDs, which are IP addresses, and the 40-byte area before a datagram that carries them.
 * No state; thread-safe.
 */

#include <stdbool.h>
#include <string.h>

#include <infiniband/verbs.h>

/** In the GRH area an IPv4 header takes the last 20 bytes. */
#define LBV_GRH_IPV4_OFFSET 20

static inline bool
lbv_gid_equal(const union ibv_gid *a, const union ibv_gid *b)
{
	return memcmp(a->raw, b->raw, sizeof(a->raw)) == 0;
}

static inline bool
lbv_gid_is_zero(const union ibv_gid *gid)
{
	return (gid->global.subnet_prefix | gid->global.interface_id) == 0;
}

/** @param address Four bytes in network order. */
static inline union ibv_gid
lbv_gid_from_ipv4(const void *address)
{
	union ibv_gid gid = {.raw = {[10] = 0xff, [11] = 0xff}};

	memcpy(&gid.raw[12], address, 4);
	return gid;
}

static inline bool
lbv_gid_is_ipv4(const union ibv_gid *gid)
{
	static const uint8_t prefix[12] = {[10] = 0xff, [11] = 0xff};

	return memcmp(gid->raw, prefix, sizeof(prefix)) == 0;
}

/** Whether an address is ::1 or in 127.0.0.0/8, and so never belongs on an external link. */
static inline bool
lbv_gid_is_loopback(const union ibv_gid *gid)
{
	const union ibv_gid ipv6 = {.raw[15] = 1};

	return lbv_gid_is_ipv4(gid) ? gid->raw[12] == 127 : lbv_gid_equal(gid, &ipv6);
}

static inline bool
lbv_gid_is_multicast(const union ibv_gid *gid)
{
	return gid->raw[0] == 0xff || (lbv_gid_is_ipv4(gid) && gid->raw[12] >> 4 == 0xe);
}

/**
 * Fill in the address that answers a datagram, all but its sgid_index.
 * @param local Receives the GID that the datagram was sent to.
 * @return false if the completion or the area holds no RoCEv2 header.
 */
static inline bool
lbv_reply_address(const struct ibv_wc *wc, const struct ibv_grh *grh, struct ibv_ah_attr *attr,
		  union ibv_gid *local)
{
	const uint8_t *ipv4 = (const uint8_t *)grh + LBV_GRH_IPV4_OFFSET;
	uint32_t first_word;

	if (grh == NULL || (wc->wc_flags & IBV_WC_GRH) == 0)
		return false;
	first_word = be32toh(grh->version_tclass_flow);
	*attr = (struct ibv_ah_attr){
		.is_global = 1, .port_num = 1, .sl = wc->sl, .grh.hop_limit = 0xff};
	if (first_word >> 28 == 6) {
		attr->grh.dgid = grh->sgid;
		attr->grh.flow_label = first_word & 0xfffff;
		attr->grh.traffic_class = first_word >> 20;
		*local = grh->dgid;
		return true;
	}
	attr->grh.dgid = lbv_gid_from_ipv4(&ipv4[12]);
	attr->grh.traffic_class = ipv4[1];
	*local = lbv_gid_from_ipv4(&ipv4[16]);
	return ipv4[0] == 0x45;
}

#endif /* LBV_ABI_GID_H */
