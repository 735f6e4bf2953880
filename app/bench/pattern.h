/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_BENCH_PATTERN_H
#define APP_BENCH_PATTERN_H

/**
 * @file
 * Which device sends a load to which. Thread-safe.
 */

#include <stdint.h>

/** Each route has two contexts and two mempools, and the EAL's memzones are few. */
#define PATTERN_MAX_ALL_TO_ALL 16

enum pattern_kind {
	PATTERN_AUTO,
	PATTERN_PAIR,	    /**< lbv0 to lbv1, lbv2 to lbv3 and so on; a lone device to itself. */
	PATTERN_INCAST,	    /**< All others to lbv0. */
	PATTERN_ALL_TO_ALL, /**< Each to every other. */
};

/** By kind; ends with NULL. */
extern const char *const pattern_names[];

/** Its kind is not PATTERN_AUTO, and only PATTERN_PAIR can have a single device. */
struct traffic_pattern {
	enum pattern_kind kind;
	uint32_t devices;
};

/** The indices of the devices at its ends. */
struct route {
	unsigned int from;
	unsigned int to;
};

unsigned int pattern_count_routes(const struct traffic_pattern *pattern);
unsigned int pattern_count_senders(const struct traffic_pattern *pattern);

/** The most ends of routes that one device has. */
unsigned int pattern_most_ends(const struct traffic_pattern *pattern);

/** The first routes have a sender each, in the order of the devices. */
struct route pattern_route(const struct traffic_pattern *pattern, unsigned int index);

#endif /* APP_BENCH_PATTERN_H */
