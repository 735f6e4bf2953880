/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Two UDP ports on loopback addresses, frame by frame; and what the native API refuses. */

#include <poll.h>
#include <unistd.h>

#include <abi/gid.h>
#include <path/wire/link.h>
#include <udp/udp_pvt.h>

#include "../wire/peer.h"
#include "groups.h"

#define ROOM 2048

struct pair {
	struct lbv_udp_port *from, *to;
	struct rte_mempool *pool;
};

/* The addresses are this process's alone, so tests can run side by side. */
static union ibv_gid
own_gid(uint8_t host)
{
	const uint32_t address = htonl(RTE_IPV4(127U, 0, 0, 0) | getpid() << 2 | host);

	return lbv_gid_from_ipv4(&address);
}

static struct lbv_udp_port *
start_port(const char *name, uint8_t host, struct rte_mempool *pool)
{
	const union ibv_gid gid = own_gid(host);
	struct lbv_udp_port *port;

	assert_int_equal(lbv_udp_port_create(name, &gid, 0, &port), 0);
	assert_int_equal(
		rte_eth_dev_configure(lbv_udp_port_id(port), 1, 1, &(struct rte_eth_conf){0}), 0);
	assert_int_equal(rte_eth_rx_queue_setup(lbv_udp_port_id(port), 0, 512, 0, NULL, pool), 0);
	assert_int_equal(rte_eth_tx_queue_setup(lbv_udp_port_id(port), 0, 512, 0, NULL), 0);
	assert_int_equal(lbv_udp_port_connect(port, pool), 0);
	assert_int_equal(rte_eth_dev_start(lbv_udp_port_id(port)), 0);
	return port;
}

static int
set_up(void **state)
{
	static struct pair pair;

	pair.pool = lbv_frame_pool_create(255, ROOM);
	assert_non_null(pair.pool);
	pair.from = start_port("from", 1, pair.pool);
	pair.to = start_port("to", 2, pair.pool);
	*state = &pair;
	return 0;
}

static int
tear_down(void **state)
{
	struct pair *pair = *state;

	rte_eth_dev_stop(lbv_udp_port_id(pair->from));
	rte_eth_dev_stop(lbv_udp_port_id(pair->to));
	lbv_udp_port_destroy(pair->from);
	lbv_udp_port_destroy(pair->to);
	assert_true(rte_mempool_full(pair->pool));
	rte_mempool_free(pair->pool);
	return 0;
}

/* The frames of a stream differ by their number: in length, traffic class and receiver. */
static struct rte_mbuf *
build(const struct pair *pair, unsigned int number)
{
	const struct lbv_roce_packet packet = {
		.opcode = number == 0 ? RC_WRITE_FIRST : RC_WRITE_MIDDLE,
		.psn = number,
		.payload_length = number == 100 ? 5 : 1024,
	};
	struct lbv_roce_route route = {
		.udp_source_port = LBV_ROCE_UDP_PORT,
		.traffic_class = number >= 110 ? 0x6a : 0,
		.hop_limit = 64,
	};
	struct rte_mbuf *frame = rte_pktmbuf_alloc(pair->pool);
	struct lbv_roce_template headers;
	uint8_t *data;

	assert_non_null(frame);
	memcpy(route.source_gid, own_gid(1).raw, LBV_ROCE_GID_LENGTH);
	memcpy(route.dest_gid, own_gid(number == 105 ? 1 : 2).raw, LBV_ROCE_GID_LENGTH);
	assert_int_equal(lbv_roce_template_init(&headers, &route), 0);
	data = rte_pktmbuf_mtod(frame, uint8_t *);
	rte_pktmbuf_append(frame, lbv_roce_build(&headers, &packet, data));
	rig_fill(data + lbv_roce_payload_offset(&headers, packet.opcode), packet.payload_length,
		 number);
	lbv_roce_seal(data, frame->data_len);
	return frame;
}

static struct rte_mbuf *
receive(struct lbv_udp_port *port)
{
	struct pollfd socket = {lbv_udp_port_fd(port), POLLIN};
	struct rte_mbuf *frame;

	assert_true(lbv_udp_port_holds_frames(port) || poll(&socket, 1, DEADLINE_MS) == 1);
	assert_int_equal(rte_eth_rx_burst(lbv_udp_port_id(port), 0, &frame, 1), 1);
	return frame;
}

/* Returns the most segments that one message of the kernel's held. */
static uint32_t
pass_stream(struct pair *pair)
{
	struct rte_mbuf *frames[120];
	uint32_t most = 0;

	for (unsigned int i = 0; i < RTE_DIM(frames); i++)
		frames[i] = build(pair, i);
	assert_int_equal(rte_eth_tx_burst(lbv_udp_port_id(pair->from), 0, frames, RTE_DIM(frames)),
			 RTE_DIM(frames));
	for (unsigned int i = 0; i < RTE_DIM(frames); i++) {
		struct rte_mbuf *got = receive(i == 105 ? pair->from : pair->to);
		struct rte_mbuf *wanted = build(pair, i);

		most = RTE_MAX(most, pair->to->rx.segments + 1);
		assert_int_equal(got->pkt_len, wanted->pkt_len);
		assert_memory_equal(rte_pktmbuf_mtod_offset(got, char *, RTE_ETHER_HDR_LEN),
				    rte_pktmbuf_mtod_offset(wanted, char *, RTE_ETHER_HDR_LEN),
				    got->pkt_len - RTE_ETHER_HDR_LEN);
		rte_pktmbuf_free(got);
		rte_pktmbuf_free(wanted);
	}
	assert_false(lbv_udp_port_holds_frames(pair->to));
	return most;
}

static void
frames_arrive_as_they_were_built_in_few_messages(void **state)
{
	struct pair *pair = *state;
	struct rte_eth_stats stats;

	/* Under an emulator the socket may have no GSO. */
	assert_int_equal(pass_stream(pair), pair->from->segments ? 62 : 1);
	assert_int_equal(rte_eth_stats_get(lbv_udp_port_id(pair->from), &stats), 0);
	assert_int_equal(stats.opackets, 120);
	assert_int_equal(stats.ipackets, 1);
}

/* The kernel refuses GSO to a socket that sends no checksums. */
static void
frames_go_singly_where_gso_is_refused(void **state)
{
	struct pair *pair = *state;
	int error;

	assert_int_equal(
		setsockopt(pair->from->fd, SOL_SOCKET, SO_NO_CHECK, &(int){1}, sizeof(int)), 0);
	assert_int_equal(pass_stream(pair), 1);
	assert_int_equal(lbv_udp_port_take_refusals(pair->from, &error), 0);
}

static void
a_frame_of_another_protocol_is_counted_and_holds_up_none(void **state)
{
	struct pair *pair = *state;
	struct rte_mbuf *frames[] = {build(pair, 1), build(pair, 2), build(pair, 3)};
	int error;

	rte_pktmbuf_mtod(frames[1], struct rte_ether_hdr *)->ether_type =
		RTE_BE16(RTE_ETHER_TYPE_ARP);
	assert_int_equal(rte_eth_tx_burst(lbv_udp_port_id(pair->from), 0, frames, 3), 3);
	rte_pktmbuf_free(receive(pair->to));
	rte_pktmbuf_free(receive(pair->to));
	assert_int_equal(lbv_udp_port_take_refusals(pair->from, &error), 1);
	assert_int_equal(error, EPROTONOSUPPORT);
}

static void
a_datagram_of_any_length_becomes_a_frame_within_its_mbuf(void **state)
{
	static const uint32_t lengths[] = {0, 1, ROOM - 42, ROOM - 41, 65507};
	static const uint8_t bytes[65507];
	struct pair *pair = *state;
	union lbv_sockaddr to;
	socklen_t size = lbv_ip_to_sockaddr(&pair->to->address, LBV_ROCE_UDP_PORT, 0, &to);

	for (size_t i = 0; i < RTE_DIM(lengths); i++) {
		struct lbv_roce_frame parsed;
		struct rte_mbuf *frame;

		assert_int_equal(sendto(pair->from->fd, bytes, lengths[i], 0, &to.any, size),
				 lengths[i]);
		frame = receive(pair->to);
		assert_int_equal(frame->pkt_len, RTE_MIN(42 + lengths[i], (uint32_t)ROOM));
		assert_int_equal(
			lbv_roce_parse(rte_pktmbuf_mtod(frame, void *), frame->data_len, &parsed),
			lengths[i] == ROOM - 42 ? LBV_ROCE_BAD_ICRC : LBV_ROCE_SHORT);
		rte_pktmbuf_free(frame);
	}
}

static void
the_native_api_says_why_it_refuses(void **state __rte_unused)
{
	struct rig *rig = rig_create(&(struct lbv_device_config){
		.gid.raw = {0x20, 0x01, 0x0d, 0xb8, 0xde, 0xad, [15] = 1}});
	struct lbv_wire_config config = {.port = LBV_WIRE_UDP};
	union ibv_gid gid;

	assert_refused(lbv_wire_find_address("10.0.0.1/33", &gid), EINVAL, "prefix length");
	assert_refused(lbv_wire_find_address("127.0.0.0/8", &gid), EINVAL, "cannot reach");
	assert_refused(lbv_wire_find_address("2001:db8:dead::/48", &gid), EADDRNOTAVAIL,
		       "no address in 2001:db8:dead::/48");
	assert_refused(lbv_wire_attach(rig->device, &config), EADDRNOTAVAIL,
		       "no address 2001:db8:dead::1;");
	config.vlan = 7;
	assert_refused(lbv_wire_attach(rig->device, &config), EINVAL, "no VLAN");
	config.port = NULL;
	assert_refused(lbv_wire_attach(rig->device, &config), EINVAL, "--port");
	config.vlan = 4095;
	assert_refused(lbv_wire_attach(rig->device, &config), EINVAL, "1 to 4094");
	rig_destroy(rig);
}

#define PAIR_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int
run_udp_tests(void)
{
	const struct CMUnitTest tests[] = {
		PAIR_TEST(frames_arrive_as_they_were_built_in_few_messages),
		PAIR_TEST(frames_go_singly_where_gso_is_refused),
		PAIR_TEST(a_frame_of_another_protocol_is_counted_and_holds_up_none),
		PAIR_TEST(a_datagram_of_any_length_becomes_a_frame_within_its_mbuf),
		cmocka_unit_test(the_native_api_says_why_it_refuses),
	};

	return cmocka_run_group_tests_name("udp", tests, NULL, NULL);
}
