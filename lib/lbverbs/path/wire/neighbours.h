/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PATH_WIRE_NEIGHBOURS_H
#define LBV_PATH_WIRE_NEIGHBOURS_H

/**
 * @file
 * The MAC addresses of the hosts on the external link, and which of them leads to a peer.
 * A full bucket forgets the host that has been silent longest. Thread-safe.
 */

#include <netinet/in.h>

#include <infiniband/verbs.h>
#include <rte_ether.h>

#include <abi/gid.h>
#include <ipc/lock.h>

#define LBV_NEIGHBOUR_BUCKETS 256
#define LBV_NEIGHBOURS_PER_BUCKET 8
#define LBV_NEIGHBOURS_WANTED 16

/** The least time between two questions about one neighbour. */
#define LBV_NEIGHBOUR_ASK_NS UINT64_C(50000000)

enum lbv_neighbour_state {
	LBV_NEIGHBOUR_UNUSED,
	LBV_NEIGHBOUR_ASKED, /**< An answer is worth waiting for. */
	LBV_NEIGHBOUR_SILENT,
	LBV_NEIGHBOUR_KNOWN,
};

/** Where on the link a host is. */
struct lbv_link_address {
	struct rte_ether_addr mac;
	uint16_t vlan; /**< 0 if its frames have no tag. */
};

struct lbv_neighbour {
	union ibv_gid gid;
	struct lbv_link_address address;
	uint8_t state;
	uint64_t since_ns; /**< When it was first asked for, or last heard from. */
	uint64_t next_ask_ns;
};

struct lbv_neighbours {
	union ibv_gid own;
	union ibv_gid gateway; /**< Zeros for none. */
	unsigned int prefix_length;
	uint32_t generation; /**< Rises with each new link address. Under the lock; relaxed load. */
	uint32_t nb_wanted;  /**< Written under the lock; relaxed load. */
	struct lbv_lock lock;
	union ibv_gid wanted[LBV_NEIGHBOURS_WANTED]; /**< By control, which cannot ask by itself. */
	struct lbv_neighbour buckets[LBV_NEIGHBOUR_BUCKETS][LBV_NEIGHBOURS_PER_BUCKET];
};

/** Set up a table of zeros. The arguments are those of struct lbv_wire_config. */
void lbv_neighbours_init(struct lbv_neighbours *neighbours, const union ibv_gid *own,
			 unsigned int prefix_length, const union ibv_gid *gateway);

/** The peer itself, or the gateway. */
const union ibv_gid *lbv_neighbours_next_hop(const struct lbv_neighbours *neighbours,
					     const union ibv_gid *peer);

/** Get a neighbour's address, if it is known. @p must_ask says whether to ask for it now. */
enum lbv_neighbour_state lbv_neighbours_look_up(struct lbv_neighbours *neighbours,
						const union ibv_gid *gid, uint64_t now_ns,
						struct lbv_link_address *address, bool *must_ask);

/** Whether a neighbour's address is known. If not, a worker is to look it up soon. */
bool lbv_neighbours_want(struct lbv_neighbours *neighbours, const union ibv_gid *gid);

/** Take one that is wanted. Returns false if there is none. */
bool lbv_neighbours_take_wanted(struct lbv_neighbours *neighbours, union ibv_gid *gid);

/** Note what a neighbour said of itself. A new one is added only if @p add. */
void lbv_neighbours_learn(struct lbv_neighbours *neighbours, const union ibv_gid *gid,
			  const struct lbv_link_address *address, uint64_t now_ns, bool add);

/** The MAC address of an IPv4 or IPv6 group. */
struct rte_ether_addr lbv_multicast_mac(const union ibv_gid *group);

static inline uint32_t
lbv_neighbours_generation(const struct lbv_neighbours *neighbours)
{
	return __atomic_load_n(&neighbours->generation, __ATOMIC_RELAXED);
}

#endif /* LBV_PATH_WIRE_NEIGHBOURS_H */
