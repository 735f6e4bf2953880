/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* UD: the GRH area, qkeys, address handles and multicast. */

#include "suite.h"

#include <arpa/inet.h>

#include <rte_ip.h>

#define PAYLOAD 101
/* The UDP header, BTH and DETH, the padded payload and the ICRC. */
#define UDP_LENGTH (8 + 12 + 8 + 104 + 4)
#define MULTICAST_QPN 0xffffff

static union ibv_gid
gid_of(const char *text)
{
	union ibv_gid gid;

	assert_int_equal(inet_pton(AF_INET6, text, gid.raw), 1);
	return gid;
}

static const struct ibv_grh *
grh_of(const struct end *end)
{
	return (const struct ibv_grh *)&end->buffer[AT - GRH_SIZE];
}

static void
aim_at(const char *address, uint8_t sgid_index)
{
	requester->attr.ah_attr.grh = (struct ibv_global_route){.dgid = gid_of(address),
								.flow_label = 0x12345,
								.sgid_index = sgid_index,
								.hop_limit = 33,
								.traffic_class = 0x68};
	assert_ok(lbv_ah_create(requester->pd, &requester->attr.ah_attr, &requester->ah));
}

static void
send_to(uint32_t qp_num, uint32_t qkey)
{
	struct request request;

	end_request(requester, &request, IBV_WR_SEND, 1, AT, PAYLOAD);
	request.wr.wr.ud.remote_qpn = qp_num;
	request.wr.wr.ud.remote_qkey = qkey;
	assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	expect_send(requester, 1, IBV_WC_SUCCESS);
}

static void
answer(struct end *end, const struct ibv_wc *wc)
{
	struct ibv_ah_attr attr;

	assert_ok(lbv_ah_attr_from_wc(rig->device, wc, grh_of(end), &attr));
	assert_int_equal(attr.grh.traffic_class, 0x68);
	assert_ok(lbv_ah_create(end->pd, &attr, &end->ah));
	assert_int_equal(wc->src_qp, requester->qp_num);
	end->peer = requester;
	end_receive(requester, 7, 2 * AT, 8);
	end_post(end, IBV_WR_SEND, 7, 0, 8);
	expect_send(end, 7, IBV_WC_SUCCESS);
	assert_int_equal(expect_recv(requester, 7, IBV_WC_SUCCESS).src_qp, end->qp_num);
}

TEST(an_ipv4_header_ends_the_grh_area)
{
	struct rte_ipv4_hdr ip;
	struct ibv_wc wc;

	connect_pair(NULL);
	aim_at("::ffff:127.0.0.1", 0);
	wc = exchange(1, PAYLOAD);
	memcpy(&ip, &responder->buffer[AT - sizeof(ip)], sizeof(ip));
	assert_int_equal(ip.version_ihl, 0x45);
	assert_int_equal(ip.type_of_service, 0x68);
	assert_int_equal(be16toh(ip.total_length), sizeof(ip) + UDP_LENGTH);
	assert_int_equal(ip.time_to_live, 33);
	assert_int_equal(ip.next_proto_id, IPPROTO_UDP);
	assert_int_equal(be32toh(ip.src_addr), INADDR_LOOPBACK);
	assert_int_equal(be32toh(ip.dst_addr), INADDR_LOOPBACK);
	assert_int_equal(rte_raw_cksum(&ip, sizeof(ip)), 0xffff);
	answer(responder, &wc);
}

TEST(an_ipv6_header_fills_the_grh_area)
{
	const union ibv_gid loopback = gid_of("::1");
	const struct ibv_grh *grh;
	struct ibv_wc wc;

	connect_pair(NULL);
	aim_at("::1", 1);
	wc = exchange(1, PAYLOAD);
	grh = grh_of(responder);
	assert_int_equal(be32toh(grh->version_tclass_flow), 0x66812345);
	assert_int_equal(be16toh(grh->paylen), UDP_LENGTH);
	assert_int_equal(grh->next_hdr, IPPROTO_UDP);
	assert_int_equal(grh->hop_limit, 33);
	assert_memory_equal(&grh->sgid, &loopback, sizeof(loopback));
	assert_memory_equal(&grh->dgid, &loopback, sizeof(loopback));
	answer(responder, &wc);
}

TEST(a_completion_without_a_grh_gives_no_address)
{
	const struct ibv_grh empty = {0};
	struct ibv_wc wc = {.wc_flags = IBV_WC_GRH};
	struct ibv_ah_attr attr;

	assert_refused(lbv_ah_attr_from_wc(rig->device, &wc, &empty, &attr), EINVAL,
		       "no IPv4 or IPv6");
}

static uint32_t
qkey_violations(void)
{
	struct ibv_port_attr port;

	assert_ok(lbv_query_port(rig->device, LBV_PORT, &port));
	return port.qkey_viol_cntr;
}

TEST(a_wrong_qkey_is_dropped_and_counted)
{
	uint32_t before = qkey_violations();

	connect_pair(NULL);
	end_receive(responder, 1, AT, PAYLOAD);
	send_to(responder->qp_num, USUAL_QKEY + 1);
	expect_nothing(responder);
	expect_untouched(responder, 0, 0);
	assert_int_equal(qkey_violations(), before + 1);
	assert_logged(rig, "its qkey is %#x, but QP %u sent %#x", USUAL_QKEY, requester->qp_num,
		      USUAL_QKEY + 1);
	responder->attr.qkey++;
	assert_ok(lbv_qp_modify(responder->qp, &responder->attr, IBV_QP_QKEY));
	send_to(responder->qp_num, USUAL_QKEY + 1);
	expect_recv(responder, 1, IBV_WC_SUCCESS);
}

TEST(a_qkey_with_its_top_bit_set_means_the_qps_own)
{
	connect_pair(NULL);
	end_receive(responder, 1, AT, PAYLOAD);
	send_to(responder->qp_num, 0x80000000);
	expect_recv(responder, 1, IBV_WC_SUCCESS);
}

TEST(a_datagram_ends_at_the_ports_mtu)
{
	connect_pair(NULL);
	exchange(1, PORT_MTU);
	end_post(requester, IBV_WR_SEND, 2, AT, PORT_MTU + 1);
	expect_send(requester, 2, IBV_WC_LOC_LEN_ERR);
	assert_int_equal(end_state(requester), IBV_QPS_SQE);
	assert_logged(rig, "4097 bytes exceed the MTU, 4096");
}

TEST(a_datagram_reaches_no_connected_qp)
{
	struct end *connected = end_open(rig, NULL);

	connect_pair(NULL);
	end_connect(connected, end_open(rig, NULL));
	end_receive(connected, 1, 0, AT);
	send_to(connected->qp_num, 0);
	expect_nothing(connected);
	assert_int_equal(rig_stats(rig).dropped_requests, 1);
}

TEST(an_address_handle_may_go_once_posted)
{
	connect_pair(NULL);
	end_receive(responder, 1, AT, 8);
	end_post(requester, IBV_WR_SEND, 1, AT, 8);
	assert_ok(lbv_ah_destroy(requester->ah));
	expect_recv(responder, 1, IBV_WC_SUCCESS);
}

static void
check_group(const char *address, uint8_t sgid_index)
{
	const union ibv_gid group = gid_of(address);
	struct end *members[3];
	struct ibv_wc wc;

	connect_pair(NULL);
	members[0] = requester;
	for (size_t i = 1; i < RTE_DIM(members); i++) {
		members[i] = end_open(rig, &(struct end_options){.type = UD});
		end_move(members[i], IBV_QPS_RTS);
	}
	for (size_t i = 0; i < 2 * RTE_DIM(members); i++)
		assert_ok(lbv_qp_attach_mcast(members[i / 2]->qp, &group));
	end_receive(responder, 1, AT, PAYLOAD);
	for (size_t i = 0; i < RTE_DIM(members); i++)
		end_receive(members[i], 1, i == 0 ? 2 * AT : AT, PAYLOAD);
	aim_at(address, sgid_index);
	send_to(MULTICAST_QPN, USUAL_QKEY);
	for (size_t i = 0; i < RTE_DIM(members); i++) {
		wc = expect_recv(members[i], 1, IBV_WC_SUCCESS);
		assert_memory_equal(&members[i]->buffer[i == 0 ? 2 * AT : AT],
				    &requester->buffer[AT], PAYLOAD);
	}
	assert_int_equal(rig_stats(rig).dropped_requests, 0);
	answer(members[2], &wc);

	assert_ok(lbv_qp_detach_mcast(members[1]->qp, &group));
	assert_refused(lbv_qp_detach_mcast(members[1]->qp, &group), EINVAL, "not in the group");
	end_receive(members[1], 2, AT, PAYLOAD);
	end_receive(members[2], 2, AT, PAYLOAD);
	send_to(members[2]->qp_num, USUAL_QKEY);
	expect_nothing(members[2]);
	send_to(MULTICAST_QPN, USUAL_QKEY);
	expect_recv(members[2], 2, IBV_WC_SUCCESS);
	expect_nothing(members[1]);
	expect_nothing(responder);
}

TEST(an_ipv4_group_reaches_each_local_member_once)
{
	check_group("::ffff:239.1.2.3", 0);
}

TEST(an_ipv6_group_reaches_each_local_member_once)
{
	check_group("ff0e::1234", 1);
}

TEST(only_a_ud_qp_joins_only_a_group)
{
	const union ibv_gid group = gid_of("ff0e::1"), host = gid_of("::1");

	open_pair(NULL);
	assert_refused(lbv_qp_attach_mcast(end_open(rig, NULL)->qp, &group), EINVAL,
		       "only a UD QP");
	assert_refused(lbv_qp_attach_mcast(requester->qp, &host), EINVAL, "::1 is not a multicast");
	assert_ok(lbv_qp_attach_mcast(requester->qp, &group));
	assert_refused(lbv_qp_destroy(requester->qp), EBUSY, "multicast");
	assert_ok(lbv_qp_detach_mcast(requester->qp, &group));
	assert_ok(lbv_qp_destroy(requester->qp));
}

int
test_datagrams(void)
{
	const struct CMUnitTest datagrams[] = {
		ON(UD, an_ipv4_header_ends_the_grh_area),
		ON(UD, an_ipv6_header_fills_the_grh_area),
		ON(UD, a_completion_without_a_grh_gives_no_address),
		ON(UD, a_wrong_qkey_is_dropped_and_counted),
		ON(UD, a_qkey_with_its_top_bit_set_means_the_qps_own),
		ON(UD, a_datagram_ends_at_the_ports_mtu),
		ON(UD, a_datagram_reaches_no_connected_qp),
		ON(UD, an_address_handle_may_go_once_posted),
		ON(UD, an_ipv4_group_reaches_each_local_member_once),
		ON(UD, an_ipv6_group_reaches_each_local_member_once),
		ON(UD, only_a_ud_qp_joins_only_a_group),
	};

	return cmocka_run_group_tests(datagrams, NULL, NULL);
}
