/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_BOUNDS_H
#define APP_BENCH_BOUNDS_H

/**
 * @file
 * What the cores of a load can do with its own memory and no device, in bytes a second: one core,
 * or if colocated all at once, each on its generator's. For the main lcore.
 * These overwrite the memory, so they come after the load.
 */

#include "traffic.h"

/** One glibc copy of each message. */
double bound_of_memcpy(const struct traffic *traffic, double seconds);

/** Two glibc copies and two CRCs of each packet, by the faster of ISA-L and lib/roce. */
double bound_of_wire(const struct traffic *traffic, double seconds);

#endif /* APP_BENCH_BOUNDS_H */
