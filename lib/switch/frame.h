/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SWITCH_FRAME_H
#define LBV_SWITCH_FRAME_H

/**
 * @file
 * Frames in mbufs, which may be chains that are cut anywhere. Thread-safe.
 */

#include <rte_malloc.h>
#include <rte_mbuf.h>
#include <rte_ring.h>

#include <roce/parse.h>

/** What a frame of this length takes of a link: padding, FCS, preamble and the gap after it too. */
static inline uint32_t
lbv_wire_bytes(uint32_t length)
{
	const uint32_t preamble = 8, gap = 12;

	return RTE_MAX(length + RTE_ETHER_CRC_LEN, (uint32_t)RTE_ETHER_MIN_LEN) + preamble + gap;
}

/** Find a RoCEv2 frame's layers and copy its BTH. False for any other frame. */
static inline bool
lbv_frame_locate(const struct rte_mbuf *frame, struct lbv_roce_layout *layout,
		 struct lbv_roce_bth *bth)
{
	uint8_t buffer[LBV_ROCE_LOCATE_LENGTH];
	const uint8_t *headers =
		rte_pktmbuf_read(frame, 0, RTE_MIN(frame->pkt_len, sizeof(buffer)), buffer);

	if (headers == NULL || lbv_roce_locate(headers, frame->pkt_len, layout) != LBV_ROCE_GOOD)
		return false;
	*bth = *(const struct lbv_roce_bth *)(headers + layout->bth_offset);
	return true;
}

/** The QP that a frame is for; @p otherwise if it is not RoCEv2. */
static inline uint32_t
lbv_frame_dest_qpn(const struct rte_mbuf *frame, uint32_t otherwise)
{
	struct lbv_roce_layout layout;
	struct lbv_roce_bth bth;

	if (!lbv_frame_locate(frame, &layout, &bth))
		return otherwise;
	return rte_be_to_cpu_32(bth.dest_qpn) & LBV_ROCE_NUMBER_MASK;
}

/**
 * A ring of exactly @p size frames with one consumer, for rte_free(); or NULL.
 * Not rte_ring_create(), which would use up a memzone for each.
 */
static inline struct rte_ring *
lbv_frame_ring_create(unsigned int size, unsigned int flags, int socket)
{
	ssize_t bytes = rte_ring_get_memsize(rte_align32pow2(size + 1));
	struct rte_ring *ring = rte_malloc_socket("lbv_frames", bytes, 0, socket);

	if (ring != NULL)
		rte_ring_init(ring, "lbv_frames", size, flags | RING_F_SC_DEQ | RING_F_EXACT_SZ);
	return ring;
}

#endif /* LBV_SWITCH_FRAME_H */
