/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SWITCH_FRAME_H
#define LBV_SWITCH_FRAME_H

/* Looking into an mbuf, which may be a chain that is cut anywhere. */

#include <stdbool.h>

#include <rte_mbuf.h>

#include <roce/parse.h>

/* Find a RoCEv2 frame's layers and copy its BTH. False for any other frame. */
static inline bool
frame_locate(const struct rte_mbuf *frame, struct lbv_roce_layout *layout, struct lbv_roce_bth *bth)
{
	uint8_t buffer[LBV_ROCE_LOCATE_LENGTH];
	const uint8_t *headers =
		rte_pktmbuf_read(frame, 0, RTE_MIN(frame->pkt_len, sizeof(buffer)), buffer);

	if (headers == NULL || lbv_roce_locate(headers, frame->pkt_len, layout) != LBV_ROCE_GOOD)
		return false;
	*bth = *(const struct lbv_roce_bth *)(headers + layout->bth_offset);
	return true;
}

#endif /* LBV_SWITCH_FRAME_H */
