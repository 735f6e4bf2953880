/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <rte_jhash.h>

#include <netif/address.h>

#include "neighbours.h"

/* How long senders wait for a first answer. After that their frames are lost. */
#define PATIENCE_NS (5 * LBV_NEIGHBOUR_ASK_NS)
/* An address older than this is still used, but asked for again. */
#define FRESH_NS UINT64_C(5000000000)

void
lbv_neighbours_init(struct lbv_neighbours *neighbours, const union ibv_gid *own,
		    unsigned int prefix_length, const union ibv_gid *gateway)
{
	neighbours->own = *own;
	neighbours->gateway = *gateway;
	neighbours->prefix_length = prefix_length;
}

static bool
is_on_link(const struct lbv_neighbours *neighbours, const union ibv_gid *gid)
{
	return IN6_IS_ADDR_LINKLOCAL(gid) ||
	       lbv_ip_same_subnet(&neighbours->own, gid, neighbours->prefix_length);
}

const union ibv_gid *
lbv_neighbours_next_hop(const struct lbv_neighbours *neighbours, const union ibv_gid *peer)
{
	if (lbv_gid_is_zero(&neighbours->gateway) || is_on_link(neighbours, peer))
		return peer;
	return &neighbours->gateway;
}

/* The neighbour's entry; or a fresh one if @p add, else NULL. */
static struct lbv_neighbour *
find(struct lbv_neighbours *neighbours, const union ibv_gid *gid, uint64_t now_ns, bool add)
{
	struct lbv_neighbour *bucket =
		neighbours->buckets[rte_jhash(gid, sizeof(*gid), 0) % LBV_NEIGHBOUR_BUCKETS];
	struct lbv_neighbour *victim = bucket;

	for (unsigned int i = 0; i < LBV_NEIGHBOURS_PER_BUCKET; i++) {
		if (bucket[i].state == LBV_NEIGHBOUR_UNUSED) {
			victim = &bucket[i];
			break;
		}
		if (lbv_gid_equal(&bucket[i].gid, gid))
			return &bucket[i];
		if (bucket[i].since_ns < victim->since_ns)
			victim = &bucket[i];
	}
	if (!add)
		return NULL;
	*victim = (struct lbv_neighbour){
		.gid = *gid, .state = LBV_NEIGHBOUR_ASKED, .since_ns = now_ns};
	return victim;
}

enum lbv_neighbour_state
lbv_neighbours_look_up(struct lbv_neighbours *neighbours, const union ibv_gid *gid, uint64_t now_ns,
		       struct lbv_link_address *address, bool *must_ask)
{
	struct lbv_neighbour *neighbour;
	enum lbv_neighbour_state state;

	lbv_lock(&neighbours->lock);
	neighbour = find(neighbours, gid, now_ns, true);
	if (neighbour->state == LBV_NEIGHBOUR_ASKED && now_ns >= neighbour->since_ns + PATIENCE_NS)
		neighbour->state = LBV_NEIGHBOUR_SILENT;
	*must_ask = now_ns >= neighbour->next_ask_ns;
	if (*must_ask)
		neighbour->next_ask_ns = now_ns + LBV_NEIGHBOUR_ASK_NS;
	*address = neighbour->address;
	state = neighbour->state;
	lbv_unlock(&neighbours->lock);
	return state;
}

bool
lbv_neighbours_want(struct lbv_neighbours *neighbours, const union ibv_gid *gid)
{
	const struct lbv_neighbour *neighbour;
	bool known;

	lbv_lock(&neighbours->lock);
	neighbour = find(neighbours, gid, 0, false);
	known = neighbour != NULL && neighbour->state == LBV_NEIGHBOUR_KNOWN;
	if (!known && neighbours->nb_wanted < LBV_NEIGHBOURS_WANTED)
		neighbours
			->wanted[__atomic_fetch_add(&neighbours->nb_wanted, 1, __ATOMIC_RELAXED)] =
			*gid;
	lbv_unlock(&neighbours->lock);
	return known;
}

bool
lbv_neighbours_take_wanted(struct lbv_neighbours *neighbours, union ibv_gid *gid)
{
	bool found;

	if (__atomic_load_n(&neighbours->nb_wanted, __ATOMIC_RELAXED) == 0)
		return false;
	lbv_lock(&neighbours->lock);
	found = neighbours->nb_wanted != 0;
	if (found)
		*gid = neighbours->wanted[__atomic_sub_fetch(&neighbours->nb_wanted, 1,
							     __ATOMIC_RELAXED)];
	lbv_unlock(&neighbours->lock);
	return found;
}

void
lbv_neighbours_learn(struct lbv_neighbours *neighbours, const union ibv_gid *gid,
		     const struct lbv_link_address *address, uint64_t now_ns, bool add)
{
	struct lbv_neighbour *neighbour;

	if (!rte_is_valid_assigned_ether_addr(&address->mac))
		return;
	lbv_lock(&neighbours->lock);
	neighbour = find(neighbours, gid, now_ns, add);
	if (neighbour != NULL) {
		if (memcmp(&neighbour->address, address, sizeof(*address)) != 0)
			__atomic_fetch_add(&neighbours->generation, 1, __ATOMIC_RELAXED);
		neighbour->address = *address;
		neighbour->state = LBV_NEIGHBOUR_KNOWN;
		neighbour->since_ns = now_ns;
		neighbour->next_ask_ns = now_ns + FRESH_NS;
	}
	lbv_unlock(&neighbours->lock);
}

struct rte_ether_addr
lbv_multicast_mac(const union ibv_gid *group)
{
	const uint8_t *last = &group->raw[12];

	if (lbv_gid_is_ipv4(group))
		return (struct rte_ether_addr){
			{0x01, 0x00, 0x5e, last[1] & 0x7f, last[2], last[3]}};
	return (struct rte_ether_addr){{0x33, 0x33, last[0], last[1], last[2], last[3]}};
}
