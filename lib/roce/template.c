/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <netinet/in.h>

#include "build.h"
#include "ip_pvt.h"

#define FLOW_LABEL_BITS 20
#define FLOW_LABEL_MASK ((UINT32_C(1) << FLOW_LABEL_BITS) - 1)

/* RoCEv2 takes its source ports from the dynamic range, the top quarter. */
#define SOURCE_PORT_BITS 14
#define SOURCE_PORT_BASE 0xc000

/* Until the template is complete, bth_offset is its length so far. */
static void
append(struct lbv_roce_template *tmpl, const void *header, size_t size)
{
	memcpy(tmpl->bytes + tmpl->bth_offset, header, size);
	tmpl->bth_offset += size;
}

static void
append_ethernet(struct lbv_roce_template *tmpl, const struct lbv_roce_route *route)
{
	rte_be16_t type = rte_cpu_to_be_16(tmpl->ipv6 ? RTE_ETHER_TYPE_IPV6 : RTE_ETHER_TYPE_IPV4);
	struct rte_ether_hdr ethernet = {
		.dst_addr = route->dest_mac,
		.src_addr = route->source_mac,
		.ether_type = route->has_vlan ? RTE_BE16(RTE_ETHER_TYPE_VLAN) : type,
	};
	struct rte_vlan_hdr vlan = {
		.vlan_tci = rte_cpu_to_be_16(route->vlan_tci),
		.eth_proto = type,
	};

	append(tmpl, &ethernet, sizeof(ethernet));
	if (route->has_vlan)
		append(tmpl, &vlan, sizeof(vlan));
}

static void
append_ipv4(struct lbv_roce_template *tmpl, const struct lbv_roce_route *route)
{
	struct rte_ipv4_hdr ip = {
		.version_ihl = RTE_IPV4_VHL_DEF,
		.type_of_service = route->traffic_class,
		.fragment_offset = RTE_BE16(RTE_IPV4_HDR_DF_FLAG),
		.time_to_live = route->hop_limit,
		.next_proto_id = IPPROTO_UDP,
	};

	memcpy(&ip.src_addr, route->source_gid + sizeof(mapped_prefix), sizeof(ip.src_addr));
	memcpy(&ip.dst_addr, route->dest_gid + sizeof(mapped_prefix), sizeof(ip.dst_addr));
	tmpl->ipv4_sum = rte_raw_cksum(&ip, sizeof(ip));
	append(tmpl, &ip, sizeof(ip));
}

static void
append_ipv6(struct lbv_roce_template *tmpl, const struct lbv_roce_route *route)
{
	struct rte_ipv6_hdr ip = {
		.vtc_flow = rte_cpu_to_be_32(IP6_VERSION << IP6_VERSION_SHIFT |
					     route->traffic_class << RTE_IPV6_HDR_TC_SHIFT |
					     (route->flow_label & FLOW_LABEL_MASK)),
		.proto = IPPROTO_UDP,
		.hop_limits = route->hop_limit,
	};

	memcpy(&ip.src_addr, route->source_gid, sizeof(ip.src_addr));
	memcpy(&ip.dst_addr, route->dest_gid, sizeof(ip.dst_addr));
	append(tmpl, &ip, sizeof(ip));
}

int
lbv_roce_template_init(struct lbv_roce_template *tmpl, const struct lbv_roce_route *route)
{
	/* The checksum stays 0 in both versions of IP: the ICRC protects the datagram. */
	struct rte_udp_hdr udp = {
		.src_port = rte_cpu_to_be_16(route->udp_source_port),
		.dst_port = RTE_BE16(LBV_ROCE_UDP_PORT),
	};

	if (gid_is_ipv4(route->source_gid) != gid_is_ipv4(route->dest_gid))
		return -EAFNOSUPPORT;
	*tmpl = (struct lbv_roce_template){
		.pkey = rte_cpu_to_be_16(route->pkey),
		.ipv6 = !gid_is_ipv4(route->dest_gid),
	};
	append_ethernet(tmpl, route);
	tmpl->ip_offset = tmpl->bth_offset;
	if (tmpl->ipv6)
		append_ipv6(tmpl, route);
	else
		append_ipv4(tmpl, route);
	append(tmpl, &udp, sizeof(udp));
	return 0;
}

/* Without a flow label, one is folded from the product of the QPs' numbers. */
uint16_t
lbv_roce_source_port(uint32_t flow_label, uint32_t local_qpn, uint32_t remote_qpn)
{
	uint64_t flow = flow_label;

	if (flow == 0) {
		flow = (uint64_t)local_qpn * remote_qpn;
		for (unsigned int shift = FLOW_LABEL_BITS; shift <= 2 * FLOW_LABEL_BITS; shift *= 2)
			flow ^= flow >> shift;
	}
	flow &= FLOW_LABEL_MASK;
	return SOURCE_PORT_BASE | (uint16_t)(flow ^ flow >> SOURCE_PORT_BITS);
}
