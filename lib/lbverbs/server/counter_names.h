/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SERVER_COUNTER_NAMES_H
#define LBV_SERVER_COUNTER_NAMES_H

/**
 * @file
 * A port's counters under the names by which the host's tools know them. Control only.
 */

#include "object/device.h"

#define LBV_MAX_NAMED_COUNTERS (32 + sizeof(struct lbv_stats) / sizeof(uint64_t))

/** A device always gives the same names, in the same order. */
struct lbv_named_counters {
	unsigned int count;
	struct lbv_named_counter {
		const char *name;
		uint64_t value;
	} items[LBV_MAX_NAMED_COUNTERS];
};

/** The payload bytes that came in and went out, on either path, and the damaged frames. */
struct lbv_port_totals {
	uint64_t rx_bytes;
	uint64_t tx_bytes;
	uint64_t rx_errors;
};

struct lbv_port_totals lbv_port_totals(struct lbv_device *device);

/** Those of the InfiniBand specification, which Linux has in ports/1/counters. */
void lbv_standard_counters(struct lbv_device *device, struct lbv_named_counters *counters);

/** Those of ports/1/hw_counters: the device's own, and those of the NIC that it looks like. */
void lbv_hardware_counters(struct lbv_device *device, struct lbv_named_counters *counters);

#endif /* LBV_SERVER_COUNTER_NAMES_H */
