/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBVERBS_H
#define LBVERBS_H

/**
 * @file
 * lbverbs: an RDMA (RoCEv2) device made of software. Call rte_eal_init() first.
 *
 * Unless its comment says otherwise, a function
 * - returns 0 or a negative errno; lbv_last_error() then says why, with the values;
 * - is safe from any thread, but must not race with the destruction of an object it is given.
 *
 * Calls that create, change or destroy run one at a time, under the device's control lock, which
 * makes the calling thread the control lcore for that long.
 *
 * Structs gain fields at their ends, so zero one before filling it in. A call that takes a struct
 * is inline, and passes its size to the exported call whose name ends in `_sized`. That touches
 * only so many bytes. Fields that the caller lacks count as zero. Those that the library lacks
 * come back as zero, and give -EOPNOTSUPP if they are set.
 */

#include <lbv_device.h>
#include <lbv_inject.h>
#include <lbv_inspect.h>
#include <lbv_memory.h>
#include <lbv_queues.h>
#include <lbv_stats.h>
#include <lbv_wire.h>

#endif /* LBVERBS_H */
