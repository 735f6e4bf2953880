/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_COMPAT_DPDK_H
#define LBV_COMPAT_DPDK_H

/**
 * @file
 * The code is written for DPDK 25.11. This header supplies what older releases lack, and is the
 * only place that asks for DPDK's version.
 *
 * One difference has no definition here: the addresses in struct rte_ipv6_hdr are arrays before
 * 24.11 and structures since, so take their address and copy the bytes.
 */

#include <stdint.h>

#include <rte_common.h>
#include <rte_version.h>

#if RTE_VERSION < RTE_VERSION_NUM(23, 3, 0, 0)
#define rte_tel_data_add_dict_uint rte_tel_data_add_dict_u64
#endif

/* 1 if rte_pcapng starts its clock after the first frame's time, and so misdates every frame. */
#if RTE_VERSION < RTE_VERSION_NUM(23, 3, 0, 0)
#define LBV_PCAPNG_NEEDS_PRIMING 1
#else
#define LBV_PCAPNG_NEEDS_PRIMING 0
#endif

#if RTE_VERSION < RTE_VERSION_NUM(24, 11, 0, 0)
#define RTE_ICMP_TYPE_ECHO_REPLY RTE_IP_ICMP_ECHO_REPLY
#define RTE_ICMP_TYPE_ECHO_REQUEST RTE_IP_ICMP_ECHO_REQUEST
#endif

#ifndef __rte_packed_begin
/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define __rte_packed_begin
#define __rte_packed_end __rte_packed
/* NOLINTEND(bugprone-reserved-identifier) */
#endif

/*
 * For drivers. lbv_eth_queue_count_t is the result of rx_queue_count. LBV_ETH_STATS_GET() defines
 * @p name as the stats_get operation that calls @p get, which has the three parameters of 25.11.
 */
#if RTE_VERSION < RTE_VERSION_NUM(25, 11, 0, 0)
typedef uint32_t lbv_eth_queue_count_t;
#define eth_queue_stats rte_eth_stats
#define LBV_ETH_STATS_GET(name, get)                                          \
	static int name(struct rte_eth_dev *dev, struct rte_eth_stats *stats) \
	{                                                                     \
		return get(dev, stats, stats);                                \
	}
#else
typedef int lbv_eth_queue_count_t;
#define LBV_ETH_STATS_GET(name, get)                                          \
	static int name(struct rte_eth_dev *dev, struct rte_eth_stats *stats, \
			struct eth_queue_stats *queues)                       \
	{                                                                     \
		return get(dev, stats, queues);                               \
	}
#endif

#endif /* LBV_COMPAT_DPDK_H */
