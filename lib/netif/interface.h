/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_NETIF_INTERFACE_H
#define LBV_NETIF_INTERFACE_H

/**
 * @file
 * What the kernel says of a network interface, which is named by its index. Thread-safe, and
 * needs neither the EAL nor a privilege.
 */

#include <net/if.h>
#include <stdbool.h>
#include <stdint.h>

struct lbv_interface_name {
	char text[IF_NAMESIZE];
};

/** Empty if there is no such interface. */
struct lbv_interface_name lbv_interface_name(unsigned int index);

/** The MTU, or a negative errno. */
int lbv_interface_mtu(unsigned int index);

/** 1 if it is up and has a carrier, 0 if not or if it is gone; a negative errno if unknown. */
int lbv_interface_has_carrier(unsigned int index);

/** Whether the kernel routes on the packets that arrive there for other addresses. */
bool lbv_interface_forwards(unsigned int index, bool ipv6);

/** A number that tells the caller's network namespace from others, or 0 if it is unknown. */
uint64_t lbv_network_namespace(void);

#endif /* LBV_NETIF_INTERFACE_H */
