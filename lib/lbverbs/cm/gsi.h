/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_CM_GSI_H
#define LBV_CM_GSI_H

/**
 * @file
 * QP1, the general services interface: management datagrams in and out. Control only.
 */

#include "mad.h"
#include "object/device.h"

#define LBV_GSI_QKEY UINT32_C(0x80010000)
#define LBV_CM_HOP_LIMIT 64

struct lbv_gsi;

/** Where a datagram came from, and which of the device's GIDs it was sent to. */
struct lbv_gsi_origin {
	struct lbv_cm_path path; /**< The way back: its device, GIDs, index, class and hop limit. */
	uint32_t qp_num;
};

/** Called in a control turn, with bytes that no one has checked. */
typedef void lbv_gsi_receive_fn(struct lbv_device *device, const struct lbv_gsi_origin *origin,
				const void *mad, size_t size);

int lbv_gsi_create(struct lbv_device *device, lbv_gsi_receive_fn *receive, struct lbv_gsi **gsi);

/** Send what is queued, by stepping QP1's worker, which must not be running. Bounded. */
void lbv_gsi_flush(struct lbv_gsi *gsi);

/** Blocks for a grace period. */
void lbv_gsi_destroy(struct lbv_gsi *gsi);

/** Send a datagram, now or when the queue has room. It may be lost, as on any wire. */
void lbv_gsi_send(struct lbv_gsi *gsi, const struct lbv_cm_path *path, uint32_t qp_num,
		  const uint8_t mad[LBV_MAD_SIZE]);

#endif /* LBV_CM_GSI_H */
