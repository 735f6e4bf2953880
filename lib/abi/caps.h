/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ABI_CAPS_H
#define LBV_ABI_CAPS_H

/**
 * @file
 * The limits that shape the shared memory. ibv_query_device() reports them.
 */

#define LBV_MAX_WORKERS 32
#define LBV_MAX_DEVICES 64 /**< The public headers say the same. */
#define LBV_MAX_QP 32768
#define LBV_MAX_SRQ 32768
#define LBV_MAX_WR 32768
#define LBV_MAX_SGE 32
#define LBV_MAX_INLINE 1024
#define LBV_MAX_CQE ((1 << 22) - 1)
#define LBV_MAX_MESSAGE (1U << 30)
#define LBV_MAX_RD_ATOMIC 16

/** The number of the only port. The public headers say the same. */
#define LBV_PORT 1
#define LBV_DEFAULT_PKEY 0xffff

/** Slots that each pool has beyond its limit, for the devices' own objects: two for each. */
#define LBV_OWN_SLOTS 128
#define LBV_QP_SLOTS (LBV_MAX_QP + LBV_OWN_SLOTS)
#define LBV_SRQ_SLOTS (LBV_MAX_SRQ + LBV_OWN_SLOTS)

/** Each QP has two work queue ids, and each SRQ one. */
#define LBV_QUEUE_IDS (2 * LBV_QP_SLOTS + LBV_SRQ_SLOTS)

/** The size of a device's or a net device's name, with its terminator. */
#define LBV_NAME_SIZE 16

/** The size of an explanation, with its terminator. */
#define LBV_REASON_SIZE 240

#endif /* LBV_ABI_CAPS_H */
