/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The addresses of a parsed frame, in the forms that verbs uses. */

#include "ip_pvt.h"
#include "parse.h"

/* In both versions of IP, the header ends with the source and then the destination. */
enum address {
	DESTINATION = 1,
	SOURCE = 2,
};

static inline const uint8_t *
find_address(const struct lbv_roce_frame *frame, enum address which, size_t size)
{
	return frame->data + frame->layout.bth_offset - sizeof(struct rte_udp_hdr) - which * size;
}

static inline void
read_gid(const struct lbv_roce_frame *frame, enum address which, uint8_t *gid)
{
	if (frame->layout.ipv6) {
		memcpy(gid, find_address(frame, which, LBV_ROCE_GID_LENGTH), LBV_ROCE_GID_LENGTH);
		return;
	}
	memcpy(gid, mapped_prefix, sizeof(mapped_prefix));
	memcpy(gid + sizeof(mapped_prefix), find_address(frame, which, sizeof(rte_be32_t)),
	       sizeof(rte_be32_t));
}

/* Compares in place: wide loads from a GID that was just put together would stall. */
static inline bool
matches_gid(const struct lbv_roce_frame *frame, enum address which, const uint8_t *gid)
{
	if (gid == NULL)
		return true;
	if (gid_is_ipv4(gid) == frame->layout.ipv6)
		return false;
	if (frame->layout.ipv6)
		return memcmp(gid, find_address(frame, which, LBV_ROCE_GID_LENGTH),
			      LBV_ROCE_GID_LENGTH) == 0;
	return memcmp(gid + sizeof(mapped_prefix), find_address(frame, which, sizeof(rte_be32_t)),
		      sizeof(rte_be32_t)) == 0;
}

void
lbv_roce_source_gid(const struct lbv_roce_frame *frame, uint8_t gid[LBV_ROCE_GID_LENGTH])
{
	read_gid(frame, SOURCE, gid);
}

void
lbv_roce_dest_gid(const struct lbv_roce_frame *frame, uint8_t gid[LBV_ROCE_GID_LENGTH])
{
	read_gid(frame, DESTINATION, gid);
}

bool
lbv_roce_is_between(const struct lbv_roce_frame *frame, const uint8_t *source_gid,
		    const uint8_t *dest_gid)
{
	return matches_gid(frame, SOURCE, source_gid) && matches_gid(frame, DESTINATION, dest_gid);
}
