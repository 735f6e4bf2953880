/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_STATS_H
#define LBV_STATS_H

/**
 * @file
 * Counters, live objects and the error log. lbverbs.h states the common contract.
 */

#include <lbv_device.h>

#ifdef __cplusplus
extern "C" {
#endif

/* clang-format off */
/** The one description of the counters: X(name, meaning). New ones go at the end. */
#define LBV_COUNTERS(X) \
	X(messages, "send-queue requests completed without error") \
	X(bytes, "payload bytes of those requests") \
	X(errors, "requests that failed, flushes apart") \
	X(flushes, "requests flushed from a QP in error") \
	X(receives, "receive requests completed without error") \
	X(dropped_requests, "requests that found no QP able to take them") \
	X(retransmits, "times that a requester went back to send again") \
	X(rnr_naks, "receiver-not-ready NAKs sent") \
	X(cq_overruns, "bursts of completions lost to a CQ that overran") \
	X(tx_packets, "frames given to the port") \
	X(rx_packets, "frames taken from the port") \
	X(icrc_errors, "frames dropped for a wrong ICRC") \
	X(tx_waits, "times that a QP waited for a transmit descriptor") \
	X(rx_short, "frames dropped for ending early") \
	X(rx_malformed, "frames dropped for a header that makes no sense") \
	X(rx_misaddressed, "frames dropped for being meant for another host or protocol") \
	X(process_copies, "system calls that copied a client's memory") \
	X(cm_messages, "connection manager messages sent; messages and receives leave them out") \
	X(tx_drops, "frames not sent because the port was down or stuck, or the peer's MAC unknown") \
	X(rx_overruns, "frames dropped because their QP's worker was too far behind") \
	X(np_ecn_marked_roce_packets, "frames that arrived with a switch's mark of congestion") \
	X(np_cnp_sent, "congestion notification packets sent") \
	X(rp_cnp_handled, "congestion notification packets that cut a QP's rate") \
	X(switch_drops, "frames for this device that found its queue in the switch full") \
	X(switch_pauses, "times that the switch paused this device's link") \
	X(injected_failures, "calls and requests that a rule of --fail made fail")
/* clang-format on */

/** The counters, since the device was created or lbv_stats_reset() was called. */
struct lbv_stats {
#define LBV_COUNTER_FIELD(name, meaning) uint64_t name;
	LBV_COUNTERS(LBV_COUNTER_FIELD)
#undef LBV_COUNTER_FIELD
};

void lbv_stats_get_sized(struct lbv_device *device, struct lbv_stats *stats, size_t size);
/** Sum all workers' counters. They include every completion that has been polled. */
static inline void
lbv_stats_get(struct lbv_device *device, struct lbv_stats *stats)
{
	lbv_stats_get_sized(device, stats, sizeof(*stats));
}

/** Make the counters, and those of lbv_worker_stats_get(), start again from zero. */
void lbv_stats_reset(struct lbv_device *device);

/** One worker's counters and load. */
struct lbv_worker_stats {
	struct lbv_stats counters; /**< Its share of lbv_stats_get(). */
	uint64_t busy_cycles;	   /**< TSC cycles of lbv_worker_run() in turns that did work. */
	uint64_t idle_cycles;	   /**< Its other cycles, asleep too. */
	uint64_t bursts;	   /**< Visits to a QP that found work. */
	uint64_t burst_items;	   /**< The requests, or segments of them, in those. */
	uint64_t sleeps;	   /**< Times that it went to sleep. */
};

int lbv_worker_stats_get_sized(struct lbv_device *device, unsigned int worker,
			       struct lbv_worker_stats *stats, size_t size, size_t counters_size);
/** Read one worker's counters. -EINVAL if there is no such worker. */
static inline int
lbv_worker_stats_get(struct lbv_device *device, unsigned int worker, struct lbv_worker_stats *stats)
{
	return lbv_worker_stats_get_sized(device, worker, stats, sizeof(*stats),
					  sizeof(stats->counters));
}

/** The kinds of object that are counted: X(name). New ones go at the end. */
#define LBV_RESOURCES(X) \
	X(context)       \
	X(pd) X(ah) X(srq) X(qp) X(cq) X(mr) X(mw) X(channel) X(xrcd) X(cm_id) X(cm_listener) X(dm)

/** How many objects of each kind are alive. */
struct lbv_resources {
#define LBV_RESOURCE_FIELD(name) uint32_t name;
	LBV_RESOURCES(LBV_RESOURCE_FIELD)
#undef LBV_RESOURCE_FIELD
};

void lbv_resources_get_sized(struct lbv_device *device, struct lbv_resources *resources,
			     size_t size);
/** Count the live objects, without the device's own. */
static inline void
lbv_resources_get(struct lbv_device *device, struct lbv_resources *resources)
{
	lbv_resources_get_sized(device, resources, sizeof(*resources));
}

/** How many of the latest errors the device keeps. */
#define LBV_ERROR_LOG_SIZE 256

/**
 * A refused verb, a failed request or a dropped message. A drop for the same QP and cause as an
 * earlier one replaces it, under a new serial, and its text ends with their count.
 */
struct lbv_error {
	uint64_t serial;  /**< Counts from 1. */
	uint64_t time_ns; /**< On the device's clock. */
	char text[240];	  /**< One line of printable ASCII, with a NUL at its end. */
};

unsigned int lbv_errors_get_sized(struct lbv_device *device, uint64_t after,
				  struct lbv_error *errors, unsigned int max, size_t size);
/** Copy up to @p max errors with a serial above @p after, oldest first. Returns how many. */
static inline unsigned int
lbv_errors_get(struct lbv_device *device, uint64_t after, struct lbv_error *errors,
	       unsigned int max)
{
	return lbv_errors_get_sized(device, after, errors, max, sizeof(*errors));
}

#ifdef __cplusplus
}
#endif

#endif /* LBV_STATS_H */
