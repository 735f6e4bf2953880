/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_OBJECT_PORT_H
#define LBV_OBJECT_PORT_H

/**
 * @file
 * The verbs port: its state, its GIDs and the addresses that lead to it.
 */

#include <arpa/inet.h>
#include <string.h>

#include <abi/caps.h>
#include <abi/wqe.h>

#include "lbv_device.h"

/** An address names its source by one byte. */
#define LBV_MAX_GIDS 256
#define LBV_QPN_MASK UINT32_C(0xffffff)
#define LBV_MULTICAST_QPN LBV_QPN_MASK
#define LBV_GSI_QPN 1

struct lbv_engine;

struct lbv_port {
	bool up; /**< It passes traffic. Control; relaxed. */
	/** The link to other hosts is cut: the port shows as down, though local traffic goes on. */
	bool lacks_carrier; /**< Control; relaxed. */
	/** 2 if each address has an entry that says RoCE v1 before the one that says v2; else 1. */
	uint8_t entries_per_address;
	/** The table only grows. Control; released after the new entries, acquire load. */
	uint32_t nb_gids;
	union ibv_gid gids[LBV_MAX_GIDS];
	char netdevs[LBV_MAX_GIDS][LBV_NAME_SIZE]; /**< Of each GID. */
	uint32_t table_length;			   /**< With the empty slots. */
	uint32_t times_down;			   /**< Control. */
	uint32_t qkey_violations;		   /**< Any worker; relaxed increment. */
};

/** A GID as text, for explanations. */
struct lbv_gid_text {
	char text[INET6_ADDRSTRLEN];
};

void lbv_port_init(struct lbv_device *device);

/** Note the state of the link to other hosts, and raise the event for a change. Control only. */
void lbv_port_set_carrier(struct lbv_device *device, bool carrier);

/** As lbv_port_find_gid(), but a new GID is added; or -ENOSPC. Control only. */
int lbv_port_add_gid(struct lbv_device *device, const union ibv_gid *gid);

/** The net device that has the device's own address. Thread-safe. */
const char *lbv_port_netdev(const struct lbv_device *device);

/** The index of a GID's entry that says RoCE v2, or -ENOENT. Thread-safe. */
int lbv_port_find_gid(const struct lbv_port *port, const union ibv_gid *gid);

/** The IPv4 or IPv6 loopback address that is the own of the device at @p index. */
union ibv_gid lbv_loopback_gid(unsigned int index, bool ipv4);

/**
 * The device that has an address, or NULL if none does. Each has its loopback addresses; the first
 * also has the rest of 127.0.0.0/8 and whatever else is in its table. Thread-safe.
 */
struct lbv_device *lbv_device_of(const struct lbv_engine *engine, const union ibv_gid *gid);

/** Whether that device is the port's own. Thread-safe. */
bool lbv_port_is_local(const struct lbv_port *port, const union ibv_gid *gid);

/** Check a verbs address and convert it. @p verb starts the explanation of a refusal. */
int lbv_address_from_attr(struct lbv_device *device, const char *verb,
			  const struct ibv_ah_attr *attr, struct lbv_address *address);

/**
 * Look for the host of a converted address, as Linux does. -ENETUNREACH if there is no route.
 * Control only, and it never blocks: while no neighbour has answered, a caller that @p asks_again
 * gets -EINPROGRESS. Any other may be the one who has to step the workers, and gets 0.
 */
int lbv_address_resolve(struct lbv_device *device, const char *verb,
			const struct lbv_address *address, bool asks_again);

struct lbv_gid_text lbv_gid_text(const union ibv_gid *gid);

static inline bool
lbv_port_is_up(const struct lbv_port *port)
{
	return __atomic_load_n(&port->up, __ATOMIC_RELAXED);
}

static inline uint32_t
lbv_port_gid_count(const struct lbv_port *port)
{
	return __atomic_load_n(&port->nb_gids, __ATOMIC_ACQUIRE);
}

static inline bool
lbv_port_says_v1(const struct lbv_port *port, uint32_t index)
{
	return index % port->entries_per_address != port->entries_per_address - 1U;
}

/** The base-2 logarithm of an MTU's bytes. */
static inline uint8_t
lbv_mtu_shift(enum ibv_mtu mtu)
{
	return 7 + mtu;
}

#endif /* LBV_OBJECT_PORT_H */
