/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_CAPTURE_H
#define LBV_PATH_WIRE_CAPTURE_H

/**
 * @file
 * Writing frames to a pcap file.
 */

#include <rte_mbuf.h>

struct lbv_capture;
struct lbv_device;

/** Create or empty the file. Control only, as is closing, which accepts NULL. */
int lbv_capture_open(struct lbv_device *device, const char *path, struct lbv_capture **capture);
void lbv_capture_close(struct lbv_capture *capture);

/**
 * Append frames; they are in the file when it returns. A failure is logged and ends the capture.
 * Thread-safe.
 */
void lbv_capture_write(struct lbv_capture *capture, struct rte_mbuf *const *frames, uint32_t count);

#endif /* LBV_PATH_WIRE_CAPTURE_H */
