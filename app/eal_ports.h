/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_EAL_PORTS_H
#define APP_EAL_PORTS_H

/**
 * @file
 * The ethdev ports that the EAL's arguments bring.
 */

#include <rte_ethdev.h>

#include "node.h"

/** The mirror port, for dpdk-dumpcap, is "net_ring_" and this. */
#define EAL_PORTS_MIRROR "lbv_mirror"

/** The first port of net_loopback_roce, written to @p name; or NULL. */
const char *eal_ports_find_loopback(char name[RTE_ETH_NAME_MAX_LEN]);

/** Warn of each --vdev that gave no port, and of each port that a started node does not use. */
void eal_ports_report_unused(const struct node *node, const struct settings *settings);

/** Call it before the node stops for the last time. A memif port then hears no more of its peer. */
void eal_ports_prepare_exit(const struct node *node);

#endif /* APP_EAL_PORTS_H */
