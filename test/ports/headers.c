/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The fields of a frame that the network reads: the VLAN tag, the hop limit, the source port. */

#include <rte_arp.h>

#include <path/wire/state.h>

#include "../wire/peer.h"
#include "groups.h"

#define VLAN 100
#define ARP_LENGTH (RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN + sizeof(struct rte_arp_hdr))

static int
set_up_on_vlan(void **state)
{
	*state = peer_create(VLAN);
	return 0;
}

/* The port leaves the tag in the frame, or strips it into the mbuf. */
static void
send_tagged_arp(struct peer *peer, uint16_t opcode, uint16_t tag, bool stripped)
{
	void *object;
	struct rte_mbuf *frame;

	peer_send_arp(peer, opcode, PEER_HOST, host_mac(PEER_HOST));
	assert_int_equal(rte_ring_dequeue(peer->to_device, &object), 0);
	frame = object;
	frame->vlan_tci = tag;
	frame->ol_flags = RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_RX_VLAN_STRIPPED;
	if (!stripped)
		assert_int_equal(rte_vlan_insert(&frame), 0);
	assert_int_equal(rte_ring_enqueue(peer->to_device, frame), 0);
}

static void
expect_tagged_arp(struct peer *peer, uint16_t opcode)
{
	const struct rte_arp_hdr *arp = (const void *)&peer->bytes[ARP_LENGTH - sizeof(*arp)];

	assert_int_equal(peer_take(peer), ARP_LENGTH);
	assert_memory_equal(&peer->bytes[12], "\x81\x00\x00\x64\x08\x06", 6);
	assert_int_equal(be16toh(arp->arp_opcode), opcode);
}

static void
a_device_on_a_vlan_tags_all_and_takes_no_other(void **state)
{
	struct peer *peer = *state;

	peer->end->attr.ah_attr.sl = 3;
	end_post(peer_connect(peer), IBV_WR_SEND, 1, 0, 8);
	expect_tagged_arp(peer, RTE_ARP_OP_REQUEST);
	send_tagged_arp(peer, RTE_ARP_OP_REPLY, VLAN + 1, false);
	expect_silence(peer);
	send_tagged_arp(peer, RTE_ARP_OP_REPLY, VLAN, false);
	expect_frame(peer, RC_SEND_ONLY, PSN(0));
	assert_int_equal(peer->frame.vlan_tci, 3 << 13 | VLAN);

	peer_send(peer, RC_WRITE_ONLY, PSN(0), 0, 8);
	expect_silence(peer);
	/* The fixture's own ARP frame had no tag either. */
	assert_int_equal(rig_stats(peer->rig).rx_misaddressed, 3);
	peer->route.has_vlan = true;
	peer->route.vlan_tci = 5 << 13 | VLAN;
	peer_send(peer, RC_WRITE_ONLY, PSN(0), 0, 8);
	expect_answer(peer, PSN(0), SYNDROME_ACK);
	assert_int_equal(peer->frame.vlan_tci, 3 << 13 | VLAN);
}

static void
without_a_vlan_each_neighbour_gets_the_tag_that_it_used(void **state)
{
	struct peer *peer = *state;

	end_post(peer_connect(peer), IBV_WR_SEND, 1, 0, 8);
	expect_frame(peer, RC_SEND_ONLY, PSN(0));
	assert_false(peer->frame.layout.has_vlan);
	for (int stripped = 0; stripped <= 1; stripped++) {
		send_tagged_arp(peer, RTE_ARP_OP_REQUEST, VLAN, stripped);
		expect_tagged_arp(peer, RTE_ARP_OP_REPLY);
	}
	end_post(peer->end, IBV_WR_SEND, 2, 0, 8);
	expect_frame(peer, RC_SEND_ONLY, PSN(1));
	assert_int_equal(peer->frame.vlan_tci, VLAN);
}

static void
the_routes_hop_limit_replaces_the_programs(void **state)
{
	struct peer *peer = *state;
	const struct rte_ipv4_hdr *ip = (const void *)&peer->bytes[RTE_ETHER_HDR_LEN];

	peer->end->attr.ah_attr.grh.hop_limit = 1;
	end_post(peer_connect(peer), IBV_WR_SEND, 1, 0, 8);
	expect_frame(peer, RC_SEND_ONLY, PSN(0));
	assert_int_equal(ip->time_to_live, 64);
}

/* Worked out from Linux's rdma_get_udp_sport(). */
static void
the_source_port_is_linuxs(void **state __rte_unused)
{
	assert_int_equal(lbv_roce_source_port(0, 17, 18), 0xc132);
	assert_int_equal(lbv_roce_source_port(0, 0xabcdef, 0x123456), 0xc3c8);
	assert_int_equal(lbv_roce_source_port(0, 0xffffff, 0xffffff), 0xff21);
	assert_int_equal(lbv_roce_source_port(0xfedcb, 17, 18), 0xedf4);
}

int
run_header_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_device_on_a_vlan_tags_all_and_takes_no_other,
						set_up_on_vlan, peer_tear_down),
		PEER_TEST(without_a_vlan_each_neighbour_gets_the_tag_that_it_used),
		PEER_TEST(the_routes_hop_limit_replaces_the_programs),
		cmocka_unit_test(the_source_port_is_linuxs),
	};

	return cmocka_run_group_tests_name("headers", tests, NULL, NULL);
}
