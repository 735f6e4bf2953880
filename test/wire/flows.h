/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_WIRE_FLOWS_H
#define TEST_WIRE_FLOWS_H

/**
 * @file
 * Flows between the devices of one engine, which keep their queues full while the rig's clock
 * ticks. Every message must succeed, and each of its bytes is checked.
 */

#include <support/end.h>

#define MOST_FLOWS 128
#define MS UINT64_C(1000000)

/** The three networks of the manual's incast. */
#define INCAST_SENDERS 4
#define INCAST_LINK "rate=1g,queue=256k"
#define INCAST_PLAIN ((struct lbv_wire_config){.link = INCAST_LINK})
#define INCAST_PFC ((struct lbv_wire_config){.link = INCAST_LINK ",pfc=on"})
#define INCAST_DCQCN ((struct lbv_wire_config){.link = INCAST_LINK ",ecn=32k", .cc = LBV_CC_DCQCN})

struct flow {
	struct end *end; /**< The requester. */
	uint64_t posted;
	uint64_t completed;
	uint64_t bytes; /**< Completed in the last flows_run(). */
};

struct flows {
	struct rig *rig;
	/* For all flows. Change them before the first is added. */
	enum ibv_wr_opcode opcode; /**< A write or a read; a write at first. */
	uint32_t length;	   /**< 64 KiB. */
	uint32_t depth;		   /**< 16. */
	uint8_t gid_index;
	uint64_t tick_ns; /**< 20 microseconds. */

	uint64_t run_ns; /**< How long the last flows_run() was. */
	unsigned int count;
	struct flow flows[MOST_FLOWS];
};

/** Make an engine with this wire, and no flow yet. */
struct flows *flows_create(unsigned int devices, unsigned int workers, struct lbv_wire_config wire);

/** Let what is posted complete, and destroy the engine. */
void flows_destroy(struct flows *flows);

/** Add a flow whose data goes from one device to another, so a read's requester is on @p to. */
struct flow *flows_add(struct flows *flows, unsigned int from, unsigned int to);

/** An engine in which each of @p senders devices has a flow to the first. */
struct flows *flows_incast(unsigned int senders, struct lbv_wire_config wire);

void flows_run(struct flows *flows, uint64_t ns);

/** A flow's payload bits a second in the last run; with NULL, those of all. */
double flows_rate(const struct flows *flows, const struct flow *flow);

/** Jain's index of the last run: 1 for equal rates, and 1/N if one flow took all. */
double flows_fairness(const struct flows *flows);

/** One device's counters. */
struct lbv_stats flows_stats(struct flows *flows, unsigned int device);

/** A counter's sum over all devices. */
#define flows_total(flows, counter) flows_sum(flows, offsetof(struct lbv_stats, counter))
uint64_t flows_sum(struct flows *flows, size_t offset);

#endif /* TEST_WIRE_FLOWS_H */
