/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Connecting, accepting and rejecting, as a program on librdmacm sees them. */

#include "fixture.h"

TEST(parameters_and_private_data_reach_the_peer)
{
	char data[197];
	struct rdma_conn_param param = {data, 57, 2, 3, .retry_count = 15, .rnr_retry_count = 4};
	struct rdma_cm_event *event;
	uint8_t tos = 0x20, timeout = 21;

	memset(data, 'x', sizeof(data));
	assert_done(rdma_set_option(client, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, 1));
	assert_done(
		rdma_set_option(client, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1));
	resolve();
	add_qp(client, IBV_QPT_RC);
	assert_fails(rdma_connect(client, &param), EINVAL);
	param.private_data_len = 56;
	assert_done(rdma_connect(client, &param));

	event = take(server_channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	server = event->id;
	assert_ptr_equal(event->listen_id, listener);
	assert_int_equal(event->param.conn.private_data_len, 56);
	assert_memory_equal(event->param.conn.private_data, data, 56);
	assert_int_equal(event->param.conn.responder_resources, 3);
	assert_int_equal(event->param.conn.initiator_depth, 2);
	assert_memory_equal(rdma_get_peer_addr(server), rdma_get_local_addr(client),
			    sizeof(struct sockaddr_in));
	assert_done(rdma_ack_cm_event(event));

	add_qp(server, IBV_QPT_RC);
	param = (struct rdma_conn_param){data, 196, 3, 1, .rnr_retry_count = 5};
	assert_done(rdma_accept(server, &param));
	event = take(client_channel, RDMA_CM_EVENT_ESTABLISHED);
	assert_memory_equal(event->param.conn.private_data, data, 196);
	assert_done(rdma_ack_cm_event(event));

	assert_int_equal(attributes_of(client).rnr_retry, 5);
	assert_int_equal(attributes_of(client).max_rd_atomic, 3);
	assert_int_equal(attributes_of(client).max_dest_rd_atomic, 1);
	assert_int_equal(attributes_of(server).rnr_retry, 4);
	assert_int_equal(attributes_of(server).retry_cnt, 7);
	assert_int_equal(attributes_of(server).timeout, timeout);
	assert_int_equal(attributes_of(server).ah_attr.grh.traffic_class, tos);
	send_text();
}

TEST(both_sides_learn_of_a_disconnect)
{
	establish(IBV_QPT_UC);
	send_text();
	assert_fails(rdma_notify(server, IBV_EVENT_COMM_EST), EISCONN);
	assert_done(rdma_disconnect(server));
	assert_int_equal(attributes_of(server).qp_state, IBV_QPS_ERR);
	assert_int_equal(expect(client_channel, RDMA_CM_EVENT_DISCONNECTED), 0);
	assert_int_equal(expect(server_channel, RDMA_CM_EVENT_DISCONNECTED), 0);
	assert_done(rdma_disconnect(client));
}

TEST(a_rejection_carries_its_data)
{
	struct rdma_cm_event *event;

	resolve();
	add_qp(client, IBV_QPT_RC);
	assert_done(rdma_connect(client, NULL));
	expect(server_channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	assert_done(rdma_reject(server, "busy", 5));
	event = take(client_channel, RDMA_CM_EVENT_REJECTED);
	assert_int_equal(event->status, 28);
	assert_string_equal(event->param.conn.private_data, "busy");
	assert_done(rdma_ack_cm_event(event));
	assert_fails(rdma_accept(server, &(struct rdma_conn_param){0}), EINVAL);
}

/* The server's id then has a QP, and has yet to accept. */
static void
call(enum ibv_qp_type type, struct rdma_conn_param *param)
{
	resolve();
	add_qp(client, type);
	assert_done(rdma_connect(client, param));
	expect(server_channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	add_qp(server, type);
}

TEST(a_failed_accept_rejects_the_caller)
{
	const char data[197] = "";

	call(IBV_QPT_RC, NULL);
	assert_fails(rdma_accept(server, &(struct rdma_conn_param){data, 197}), EINVAL);
	assert_int_equal(attributes_of(server).qp_state, IBV_QPS_ERR);
	assert_int_equal(expect(client_channel, RDMA_CM_EVENT_REJECTED), 28);
	assert_fails(rdma_accept(server, NULL), EINVAL);
}

TEST(a_failed_accept_of_datagrams_rejects_the_caller)
{
	const char data[137] = "";

	use_datagrams(client_channel);
	call(IBV_QPT_UD, NULL);
	assert_fails(rdma_accept(server, &(struct rdma_conn_param){data, 137}), EINVAL);
	assert_int_equal(expect(client_channel, RDMA_CM_EVENT_UNREACHABLE), 2);
}

TEST(a_second_accept_leaves_the_connection_alone)
{
	establish(IBV_QPT_RC);
	assert_fails(rdma_accept(server, NULL), EINVAL);
	send_text();
}

TEST(an_ids_qp_must_still_be_in_init_when_it_accepts)
{
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTR};
	int mask;

	call(IBV_QPT_RC, NULL);
	assert_done(rdma_init_qp_attr(server, &attr, &mask));
	assert_int_equal(ibv_modify_qp(server->qp, &attr, mask), 0);
	assert_fails(rdma_accept(server, NULL), EINVAL);
}

TEST(a_read_depth_beyond_the_devices_is_refused_and_harms_nothing)
{
	struct rdma_conn_param too_deep[] = {{.responder_resources = 17}, {.initiator_depth = 254}};
	struct rdma_conn_param most = {.responder_resources = 16, .initiator_depth = 0xff};

	resolve();
	assert_fails(rdma_connect(client, NULL), EINVAL);
	add_qp(client, IBV_QPT_RC);
	for (int i = 0; i < 2; i++)
		assert_fails(rdma_connect(client, &too_deep[i]), EINVAL);
	assert_done(rdma_connect(client, &most));
	expect(server_channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	assert_fails(rdma_accept(server, NULL), EINVAL);
	add_qp(server, IBV_QPT_RC);
	for (int i = 0; i < 2; i++)
		assert_fails(rdma_accept(server, &too_deep[i]), EINVAL);
	assert_done(rdma_accept(server, &most));
	expect(client_channel, RDMA_CM_EVENT_ESTABLISHED);
	assert_int_equal(attributes_of(server).max_rd_atomic, 16);
}

TEST(a_caller_that_announces_no_reads_gets_no_right_to_read)
{
	call(IBV_QPT_RC, &(struct rdma_conn_param){.responder_resources = 1});
	assert_done(rdma_accept(server, &(struct rdma_conn_param){NULL, 0, 1, 1}));
	expect(client_channel, RDMA_CM_EVENT_ESTABLISHED);
	assert_int_equal(attributes_of(server).qp_access_flags, IBV_ACCESS_REMOTE_WRITE);
	assert_true((attributes_of(client).qp_access_flags & IBV_ACCESS_REMOTE_READ) != 0);
}

TEST(a_caller_can_take_its_request_back)
{
	call(IBV_QPT_RC, NULL);
	assert_done(rdma_reject(client, NULL, 0));
	assert_int_equal(expect(server_channel, RDMA_CM_EVENT_REJECTED), 28);
}

TEST(a_synchronous_id_gets_a_sidr_status_as_errno)
{
	use_datagrams(NULL);
	assert_done(rdma_resolve_addr(client, NULL, address("127.0.0.1", htons(9)), 1000));
	assert_done(rdma_resolve_route(client, 1000));
	assert_fails(rdma_connect(client, NULL), 1);
}

int
test_handshakes(void)
{
	const struct CMUnitTest handshakes[] = {
		CASE(parameters_and_private_data_reach_the_peer),
		CASE(both_sides_learn_of_a_disconnect),
		CASE(a_rejection_carries_its_data),
		CASE(a_failed_accept_rejects_the_caller),
		CASE(a_failed_accept_of_datagrams_rejects_the_caller),
		CASE(a_second_accept_leaves_the_connection_alone),
		CASE(an_ids_qp_must_still_be_in_init_when_it_accepts),
		CASE(a_read_depth_beyond_the_devices_is_refused_and_harms_nothing),
		CASE(a_caller_that_announces_no_reads_gets_no_right_to_read),
		CASE(a_caller_can_take_its_request_back),
		CASE(a_synchronous_id_gets_a_sidr_status_as_errno),
	};

	return cmocka_run_group_tests(handshakes, NULL, NULL);
}
