/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_MIRROR_H
#define LBV_PATH_WIRE_MIRROR_H

/**
 * @file
 * A mirror port: a net_ring port through which frames pass only to be seen, by rte_pdump or any
 * other transmit callback. Every DPDK program has its driver. And it shows each frame once, where
 * the loopback port would show it going out, perhaps in several tries, and coming in.
 */

#include <switch/ring_port.h>

/** Make and start one, for lbv_mirror_close(). Control only, as is closing, which accepts NULL. */
int lbv_mirror_open(const char *name, struct lbv_ring_port **mirror);
void lbv_mirror_close(struct lbv_ring_port *mirror);

/** Show frames, which stay the caller's. One thread at a time. */
void lbv_mirror_show(struct lbv_ring_port *mirror, struct rte_mbuf **frames, uint32_t count);

#endif /* LBV_PATH_WIRE_MIRROR_H */
