/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_STATE_H
#define LBV_PATH_WIRE_STATE_H

/**
 * @file
 * The wire path's state: the engine's, and each worker's of each device.
 *
 * An engine's devices share one loopback port, and each worker's descriptors. The first device
 * owns those, polls for all, and alone has the external port.
 */

#include "congestion.h"
#include "faults.h"
#include "link.h"
#include "neighbours.h"
#include "wire.h"

/** The engine's. Fixed before the workers start, but for what its parts say of themselves. */
struct lbv_wire {
	struct lbv_link links[LBV_LINKS];
	struct lbv_congestion congestion;
	struct lbv_external_faults external_faults;
	struct lbv_neighbours neighbours;
	struct lbv_capture *capture;				     /**< Or NULL. */
	char faults[RTE_SIZEOF_FIELD(struct lbv_wire_info, faults)]; /**< Control. */
	bool has_faults;					     /**< Control; relaxed. */
	struct lbv_switch_faults port_faults; /**< Those that the loopback port came with. */
	enum lbv_recovery_policy recovery;
};

/**
 * One worker's transmit descriptors. Each is an mbuf from its pool, and is free again when the
 * port, or on a loopback the receiver, is done with its frame; any thread may free it.
 */
struct lbv_descriptors {
	struct rte_mempool *pool;
	struct rte_mempool_cache *cache; /**< Not the lcore's: any thread may step a worker. */
};

/** A worker's end of one link. */
struct lbv_link_end {
	struct lbv_link *link; /**< NULL if the device has no such link. */
	uint16_t queue;
	bool polls;  /**< The receive queue is this worker's. */
	bool shared; /**< What arrives here may be for other devices. */
	/** Its frames go through lbv_faults_pass(). Control sets it, once; release store. */
	bool has_faults;
	struct rte_ether_addr mac;
	/** Frames that other workers received for this one; NULL if none can. They enqueue. */
	struct rte_ring *inbox;
	struct rte_mbuf **outbox; /**< Built and not yet sent, oldest first. */
	uint32_t nb_outgoing;
	uint32_t nb_sealed;
	uint32_t receivers;	 /**< A bit for each worker that the outbox has frames for. */
	uint64_t stuck_since_ns; /**< 0 unless the port has stopped taking frames. */
};

/** What one worker has of a device's wire. Only its thread touches it, unless noted. */
struct lbv_wire_worker {
	struct lbv_device *device;
	unsigned int id;
	bool paced; /**< As lbv_congestion_paces(). */
	struct lbv_transport *transport;
	struct lbv_stats *counters;
	struct lbv_wait_list *ready; /**< The QPs that the worker will visit. */
	struct lbv_link_end ends[LBV_LINKS];
	struct lbv_descriptors data; /**< For every frame that can have a payload. */
	/** For the small frames that peers wait for, which must not queue behind payloads. */
	struct lbv_descriptors signals;
	const struct lbv_qp *woken; /**< The waiter whose turn it is, during that turn. */
	uint64_t resolving_due_ns;
	uint32_t resolving_generation;
	uint64_t last_frame_tsc;
	struct lbv_wait_list waiting;	/**< For a descriptor. */
	struct lbv_wait_list resolving; /**< For a neighbour's address. */

	/* Only the first device's have these. */
	unsigned int nb_siblings;
	unsigned int last_served; /**< The sibling whose waiters had the last turn. */
	struct lbv_wire_worker *siblings[LBV_MAX_DEVICES]; /**< This worker's, by device. */
	struct lbv_wait_list overdue; /**< For a worker's turns, before a silence counts. */
	uint32_t turns; /**< Those that have ended. Release store; any worker reads it. */
};

/** Check up to LBV_BURST frames, act on the good ones and free them all. No QP may be locked. */
void lbv_deliver_burst(struct lbv_wire_worker *worker, struct lbv_link_end *end,
		       struct rte_mbuf **frames, unsigned int count);

/* capture.c writes frames to a pcap file, shows them at a mirror port, or both. */

/** Create or empty the file, and make the port. Control only, as is closing, which accepts NULL. */
int lbv_capture_open(struct lbv_device *device, const struct lbv_wire_config *config,
		     struct lbv_capture **capture);
void lbv_capture_close(struct lbv_capture *capture);

/**
 * Append frames, which stay the caller's; they are in the file when it returns. A failure is logged
 * and ends the file. Thread-safe.
 */
void lbv_capture_write(struct lbv_capture *capture, struct rte_mbuf **frames, uint32_t count);

/** The errno of that failure, or 0. It accepts NULL. Thread-safe. */
int lbv_capture_error(const struct lbv_capture *capture);

/* host.c does what any IP host does on the external link, in the worker's own thread. */

/** Others' questions are answered only while the outbox holds fewer frames than this. */
#define LBV_HOST_BACKLOG 1024

/** Ask for a neighbour's MAC address on a VLAN, or 0, if a descriptor is free. */
void lbv_host_ask(struct lbv_wire_worker *worker, const union ibv_gid *gid, uint16_t vlan);

/**
 * Take an untrusted frame, in one piece, that is not RoCEv2.
 * Returns false if it is of no use to the device, and then the caller still owns it.
 */
bool lbv_host_take(struct lbv_wire_worker *worker, struct rte_mbuf *frame);

static inline bool
lbv_end_has_faults(const struct lbv_link_end *end)
{
	return unlikely(__atomic_load_n(&end->has_faults, __ATOMIC_ACQUIRE));
}

/** The link by which a GID is reached. */
static inline enum lbv_link_kind
lbv_link_to(const struct lbv_device *device, const union ibv_gid *gid)
{
	const struct lbv_link *links = device->wire->links;

	if (!lbv_link_exists(&links[LBV_LINK_EXTERNAL]) || device->index != 0 ||
	    lbv_device_of(device->engine, gid) != NULL)
		return LBV_LINK_LOOPBACK;
	return LBV_LINK_EXTERNAL;
}

#endif /* LBV_PATH_WIRE_STATE_H */
