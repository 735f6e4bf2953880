/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_BOUNDS_H
#define APP_BENCH_BOUNDS_H

/**
 * @file
 * What one core can do with a load's own memory and no device, in bytes a second.
 * These overwrite the memory, so they come after the load.
 */

#include "generator.h"

/** One glibc copy of each message. */
double bound_of_memcpy(const struct generator *generator, double seconds);

/** Two glibc copies and two CRCs of each packet, by the faster of ISA-L and lib/roce. */
double bound_of_wire(const struct generator *generator, double seconds);

#endif /* APP_BENCH_BOUNDS_H */
