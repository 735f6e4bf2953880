/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The devices of one engine share its workers, reach each other, and share nothing else. */

#include "suite.h"

#include <arpa/inet.h>

#define DEVICES 3

static struct rig *lbv[DEVICES];

static int
set_up(void **state)
{
	transport = (uintptr_t)*state;
	lbv[0] = suite_rig(&(struct lbv_device_config){.devices = DEVICES}, on_wire);
	for (unsigned int i = 1; i < DEVICES; i++)
		lbv[i] = rig_at(lbv[0], i);
	return 0;
}

static int
tear_down(void **state __rte_unused)
{
	rig_destroy(lbv[0]);
	return 0;
}

/* A requester on one device, aimed at a responder on another or the same, which is its peer. */
static struct end *
open_between(unsigned int from, unsigned int to)
{
	struct end *end = end_open(lbv[from], &(struct end_options){transport, 1 << 20});
	struct end *peer = end_open(
		lbv[to],
		&(struct end_options){transport == XRC ? IBV_QPT_XRC_RECV : transport, 1 << 20});

	end->peer = peer;
	return end;
}

static struct end *
connect_between(unsigned int from, unsigned int to)
{
	struct end *end = open_between(from, to);

	end_connect(end, end->peer);
	return end;
}

static union ibv_gid
gid_from(const char *text)
{
	union ibv_gid gid;

	assert_int_equal(inet_pton(AF_INET6, text, &gid), 1);
	return gid;
}

static void
assert_gid(struct lbv_device *device, uint32_t index, const char *text)
{
	union ibv_gid gid, expected = gid_from(text);

	assert_ok(lbv_query_gid(device, index, &gid));
	assert_memory_equal(&gid, &expected, sizeof(gid));
}

static void
send_and_check(struct end *end, uint64_t id, uint32_t length)
{
	rig_fill(&end->buffer[AT], length, ~id);
	end_receive(end->peer, id, AT, length);
	end_post(end, IBV_WR_SEND, id, AT, length);
	expect_send(end, id, IBV_WC_SUCCESS);
	expect_recv(end->peer, id, IBV_WC_SUCCESS);
	assert_memory_equal(&end->peer->buffer[AT], &end->buffer[AT], length);
}

TEST(each_device_has_its_own_name_guid_and_gids)
{
	struct ibv_device_attr_ex first, last;

	assert_ptr_equal(lbv_device_at(lbv[2]->device, 0), lbv[0]->device);
	assert_null(lbv_device_at(lbv[0]->device, DEVICES));
	assert_string_equal(lbv_device_name(lbv[0]->device), LBV_DEVICE_NAME);
	assert_string_equal(lbv_device_name(lbv[2]->device), "lbv2");
	assert_gid(lbv[0]->device, 0, "::ffff:127.0.0.1");
	assert_gid(lbv[0]->device, 1, "::1");
	assert_gid(lbv[2]->device, 0, "::ffff:127.0.0.3");
	assert_gid(lbv[2]->device, 1, "fd6c:6276::3");
	lbv_query_device(lbv[0]->device, &first);
	lbv_query_device(lbv[2]->device, &last);
	assert_int_not_equal(first.orig_attr.node_guid, last.orig_attr.node_guid);
}

TEST(too_many_devices_and_an_address_of_another_are_refused)
{
	struct lbv_device_config config = {.devices = LBV_MAX_DEVICES + 1};
	struct lbv_device *device;

	assert_refused(lbv_device_create(&config, &device), EINVAL, "65 devices are too many");
	config = (struct lbv_device_config){.devices = 2, .gid = gid_from("::ffff:127.0.0.2")};
	assert_refused(lbv_device_create(&config, &device), EINVAL, "belongs to lbv1");
}

TEST(a_device_that_has_used_its_share_leaves_the_others_theirs)
{
	struct rig *many = rig_create(&(struct lbv_device_config){.devices = LBV_MAX_DEVICES});
	struct end *end = end_open(rig_at(many, LBV_MAX_DEVICES - 1), NULL);
	struct lbv_qp_init_attr init = {.type = RC, .cap = {1, 1, 1, 1}};
	struct ibv_device_attr_ex attr;
	struct lbv_qp *qp;

	init.send_cq = init.recv_cq = end->send_cq;
	lbv_query_device(end->rig->device, &attr);
	assert_int_equal(attr.orig_attr.max_qp, 512);
	for (int i = 1; i < attr.orig_attr.max_qp; i++)
		assert_ok(lbv_qp_create(end->pd, &init, &qp));
	assert_refused(lbv_qp_create(end->pd, &init, &qp), ENOMEM, "limit of 512");
	end_connect(end, end_open(many, NULL));
	send_and_check(end, 1, 100);
	rig_destroy(many);
}

TEST(each_device_has_its_own_numbers_keys_and_counters)
{
	struct end *first = connect_between(0, 0), *second = connect_between(1, 1);

	assert_int_equal(first->peer->qp_num, second->peer->qp_num);
	assert_int_equal(first->peer->key, second->peer->key);
	for (int i = 0; i < 3; i++)
		end_post(first, IBV_WR_RDMA_WRITE, i, AT, 100);
	end_post(second, IBV_WR_RDMA_WRITE, 7, 0, 8);
	expect_send(second, 7, IBV_WC_SUCCESS);
	assert_memory_equal(&first->peer->buffer[AT], &first->buffer[AT], 100);
	assert_memory_equal(second->peer->buffer, second->buffer, 8);
	expect_untouched(first->peer, AT, 100);
	expect_untouched(second->peer, 0, 8);
	assert_int_equal(rig_stats(lbv[0]).bytes, 300);
	assert_int_equal(rig_stats(lbv[1]).bytes, 8);
}

TEST(a_device_lists_only_its_own_objects)
{
	struct lbv_resources resources;
	struct lbv_cq_info cqs[8];

	connect_between(0, 1);
	connect_between(0, 1);
	end_open(lbv[0], NULL);
	lbv_resources_get(lbv[1]->device, &resources);
	assert_int_equal(resources.qp, 2);
	assert_int_equal(resources.context, 2);
	assert_int_equal(lbv_cq_list(lbv[1]->device, 0, cqs, RTE_DIM(cqs)), 4);
	assert_int_equal(lbv_cq_list(lbv[0]->device, 0, cqs, RTE_DIM(cqs)), 6);
}

TEST(a_send_crosses_and_each_device_counts_its_part)
{
	const uint32_t length = transport == UD ? PORT_MTU : SEGMENT + 100;

	for (uint8_t gid_index = 0; gid_index < 2; gid_index++) {
		struct end *end = open_between(1, 2);

		end->attr.ah_attr.grh.sgid_index = gid_index;
		end->peer->attr.ah_attr.grh.sgid_index = gid_index;
		end_connect(end, end->peer);
		send_and_check(end, 1, length);
	}
	assert_int_equal(rig_stats(lbv[1]).bytes, 2 * length);
	assert_int_equal(rig_stats(lbv[1]).receives, 0);
	assert_int_equal(rig_stats(lbv[2]).messages, 0);
	assert_int_equal(rig_stats(lbv[2]).receives, 2);
	assert_int_equal(rig_stats(lbv[2]).rx_packets != 0, on_wire);
	assert_int_equal(rig_stats(lbv[0]).messages + rig_stats(lbv[0]).receives, 0);
}

TEST(writes_reads_and_atomics_cross)
{
	struct end *end = connect_between(2, 0);
	const uint64_t before = *word_in(end->peer, 8);

	end_post(end, IBV_WR_RDMA_WRITE, 1, AT, 3000);
	end_post(end, IBV_WR_RDMA_READ, 2, 2 * AT, 3000);
	end_post(end, IBV_WR_ATOMIC_FETCH_AND_ADD, 3, 8, 8);
	for (uint64_t id = 1; id <= 3; id++)
		expect_send(end, id, IBV_WC_SUCCESS);
	assert_memory_equal(&end->peer->buffer[AT], &end->original[AT], 3000);
	assert_memory_equal(&end->buffer[2 * AT], &end->peer->original[2 * AT], 3000);
	assert_int_equal(*word_in(end, 8), before);
	assert_int_equal(*word_in(end->peer, 8), before + 3);
}

TEST(a_key_means_nothing_on_another_device)
{
	struct end *end = connect_between(0, 1), *neighbour = end_open(lbv[0], NULL);
	struct request request;
	struct ibv_send_wr *wr = end_request(end, &request, IBV_WR_RDMA_WRITE, 1, 0, 8);

	wr->wr.rdma.remote_addr = address_in(neighbour, 0);
	wr->wr.rdma.rkey = neighbour->key;
	assert_ok(lbv_post_send(end->qp, wr, NULL));
	expect_send(end, 1, IBV_WC_REM_ACCESS_ERR);
	expect_untouched(neighbour, 0, 0);
	assert_logged(lbv[1], "as responder: rkey %#x", neighbour->key);
}

TEST(a_qp_number_means_nothing_on_another_device)
{
	struct end *end = open_between(0, 0);

	end_aim(end, end->peer);
	end_aim(end->peer, end);
	end->attr.ah_attr.grh.dgid = gid_from("::ffff:127.0.0.2");
	end_move(end, IBV_QPS_RTS);
	end_move(end->peer, IBV_QPS_RTS);
	end_post(end, IBV_WR_RDMA_WRITE, 1, 0, 8);
	rig_advance(lbv[0], ALL_RETRIES_NS);
	expect_send(end, 1, IBV_WC_RETRY_EXC_ERR);
	expect_untouched(end->peer, 0, 0);
}

TEST(answers_go_to_the_device_that_the_responder_is_connected_to)
{
	struct end *end = connect_between(0, 1), *twin = end_open(lbv[2], NULL);

	assert_int_equal(twin->qp_num, end->qp_num);
	end_aim(twin, end->peer);
	end_move(twin, IBV_QPS_RTS);
	end_post(twin, IBV_WR_RDMA_READ, 1, 0, 8);
	rig_advance(lbv[0], ALL_RETRIES_NS);
	expect_send(twin, 1, IBV_WC_RETRY_EXC_ERR);
	expect_untouched(twin, 0, 0);
}

TEST(a_requester_learns_why_another_device_dropped_its_request)
{
	struct end *end = connect_between(0, 1);

	end_move(end->peer, IBV_QPS_ERR);
	end_post(end, IBV_WR_RDMA_WRITE, 1, 0, 8);
	rig_advance(lbv[0], ALL_RETRIES_NS);
	expect_send(end, 1, IBV_WC_RETRY_EXC_ERR);
	assert_int_equal(rig_stats(lbv[0]).dropped_requests, 0);
	assert_int_not_equal(rig_stats(lbv[1]).dropped_requests, 0);
	if (!on_wire)
		assert_logged(lbv[0], "tries: dropped for QP %u: it is in ERR", end->peer->qp_num);
}

TEST(the_rest_of_the_loopback_network_is_the_first_devices)
{
	struct end *end = open_between(1, 0);

	end_aim(end, end->peer);
	end_aim(end->peer, end);
	end->attr.ah_attr.grh.dgid = gid_from("::ffff:127.0.0.4");
	end_move(end, IBV_QPS_RTS);
	end_move(end->peer, IBV_QPS_RTS);
	send_and_check(end, 1, 100);
}

TEST(multicast_reaches_each_member_once_unless_its_port_is_down)
{
	const union ibv_gid group = gid_from("::ffff:239.1.2.3");
	struct end *end = connect_between(1, 1);
	struct end *members[] = {connect_between(0, 0), end->peer, connect_between(2, 2)};
	struct ibv_ah_attr address = end->attr.ah_attr;
	struct request request;

	address.grh.dgid = group;
	assert_ok(lbv_ah_create(end->pd, &address, &end->ah));
	for (unsigned int i = 0; i < DEVICES; i++) {
		assert_ok(lbv_qp_attach_mcast(members[i]->qp, &group));
		for (uint64_t id = 1; id <= 3; id++)
			end_receive(members[i], id, AT, 100);
	}
	for (uint64_t id = 1; id <= 2; id++) {
		end_request(end, &request, IBV_WR_SEND, id, AT, 100)->wr.ud.remote_qpn = 0xffffff;
		assert_ok(lbv_post_send(end->qp, &request.wr, NULL));
		expect_send(end, id, IBV_WC_SUCCESS);
		lbv_port_set_up(lbv[2]->device, false);
	}
	for (unsigned int i = 0; i < DEVICES; i++) {
		assert_int_equal(expect_recv(members[i], 1, IBV_WC_SUCCESS).byte_len,
				 GRH_SIZE + 100);
		assert_memory_equal(&members[i]->buffer[AT], &end->buffer[AT], 100);
		assert_int_equal(rig_stats(lbv[i]).receives, i == 2 ? 1 : 2);
	}
}

TEST(a_port_that_goes_down_stops_only_what_passes_through_it)
{
	struct end *from = connect_between(1, 0);
	struct end *to = connect_between(0, 1);
	struct end *other = connect_between(0, 2);
	struct lbv_error error;

	lbv_port_set_up(lbv[1]->device, false);
	end_post(from, IBV_WR_RDMA_WRITE, 1, 0, 8);
	end_post(to, IBV_WR_RDMA_WRITE, 2, 0, 8);
	send_and_check(other, 3, 100);
	rig_advance(lbv[0], ALL_RETRIES_NS);
	expect_send(from, 1, IBV_WC_RETRY_EXC_ERR);
	expect_send(to, 2, IBV_WC_RETRY_EXC_ERR);
	expect_event(from, IBV_EVENT_PORT_ERR, 0);
	expect_untouched(from->peer, 0, 0);
	expect_untouched(to->peer, 0, 0);
	expect_nothing(other);
	assert_int_equal(lbv_errors_get(lbv[2]->device, 0, &error, 1), 0);
	lbv_port_set_up(lbv[1]->device, true);
	send_and_check(connect_between(0, 1), 4, 100);
}

#define AMONG(type, test)                                                 \
	{                                                                 \
#test " on " #type, test, set_up, tear_down, (void *)type \
	}

TEST(one_call_connects_two_qps)
{
	for (unsigned int to = 0; to < 2; to++) {
		struct end *end = open_between(1, to);

		assert_ok(lbv_qp_connect(end->qp, end->peer->qp));
		send_and_check(end, 1, 100000);
		if (transport == UC)
			continue;
		end_post(end, IBV_WR_RDMA_READ, 2, 0, 100);
		end_post(end, IBV_WR_ATOMIC_FETCH_AND_ADD, 3, 128, 8);
		expect_send(end, 2, IBV_WC_SUCCESS);
		expect_send(end, 3, IBV_WC_SUCCESS);
		assert_memory_equal(end->buffer, end->peer->buffer, 100);
	}
}

TEST(one_call_connects_a_qp_to_itself)
{
	struct end *end = end_open(lbv[0], NULL);

	end->peer = end;
	assert_ok(lbv_qp_connect(end->qp, end->qp));
	send_and_check(end, 1, 0);
}

TEST(qps_that_cannot_be_connected_stay_in_reset)
{
	struct end *end = open_between(0, 1), *started = connect_between(0, 0);
	struct end *datagram = end_open(lbv[0], &(struct end_options){UD});

	assert_refused(lbv_qp_connect(end->qp, datagram->qp), EINVAL, "two of RC");
	assert_refused(lbv_qp_connect(datagram->qp, datagram->qp), EINVAL, "two of RC");
	assert_refused(lbv_qp_connect(end->qp, started->qp), EINVAL, "in RESET");
	assert_refused(lbv_qp_connect(end->qp, end_open(rig, NULL)->qp), EINVAL, "engines");
	assert_int_equal(end_state(started), IBV_QPS_RTS);

	assert_ok(lbv_inject_add(lbv[0]->device, "verb=ibv_modify_qp,nth=5,errno=ENOMEM"));
	assert_int_equal(lbv_qp_connect(end->qp, end->peer->qp), -ENOMEM);
	assert_int_equal(end_state(end), IBV_QPS_RESET);
	assert_int_equal(end_state(end->peer), IBV_QPS_RESET);
	assert_ok(lbv_qp_connect(end->qp, end->peer->qp));
	send_and_check(end, 1, 100);
	rig_clear(rig);
}

int
test_devices(void)
{
	const struct CMUnitTest apart[] = {
		AMONG(RC, each_device_has_its_own_name_guid_and_gids),
		cmocka_unit_test(too_many_devices_and_an_address_of_another_are_refused),
		cmocka_unit_test(a_device_that_has_used_its_share_leaves_the_others_theirs),
		AMONG(RC, each_device_has_its_own_numbers_keys_and_counters),
		AMONG(RC, a_device_lists_only_its_own_objects),
		AMONG(RC, a_qp_number_means_nothing_on_another_device),
		AMONG(UD, multicast_reaches_each_member_once_unless_its_port_is_down),
		AMONG(RC, a_port_that_goes_down_stops_only_what_passes_through_it),
	};
	const struct CMUnitTest across[] = {
		AMONG(RC, a_send_crosses_and_each_device_counts_its_part),
		AMONG(XRC, a_send_crosses_and_each_device_counts_its_part),
		AMONG(UC, a_send_crosses_and_each_device_counts_its_part),
		AMONG(UD, a_send_crosses_and_each_device_counts_its_part),
		AMONG(RC, one_call_connects_two_qps),
		AMONG(XRC, one_call_connects_two_qps),
		AMONG(UC, one_call_connects_two_qps),
		AMONG(RC, one_call_connects_a_qp_to_itself),
		AMONG(RC, qps_that_cannot_be_connected_stay_in_reset),
		AMONG(RC, writes_reads_and_atomics_cross),
		AMONG(XRC, writes_reads_and_atomics_cross),
		AMONG(RC, a_key_means_nothing_on_another_device),
		AMONG(RC, answers_go_to_the_device_that_the_responder_is_connected_to),
		AMONG(RC, a_requester_learns_why_another_device_dropped_its_request),
		AMONG(RC, the_rest_of_the_loopback_network_is_the_first_devices),
	};

	return cmocka_run_group_tests(apart, NULL, NULL) +
	       cmocka_run_group_tests(across, NULL, NULL);
}
