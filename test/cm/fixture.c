/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <arpa/inet.h>

#include "fixture.h"

struct rdma_event_channel *server_channel, *client_channel;
struct rdma_cm_id *listener, *client, *server;

struct sockaddr *
address(const char *text, __be16 port)
{
	static __thread union {
		struct sockaddr any;
		struct sockaddr_in ipv4;
		struct sockaddr_in6 ipv6;
	} result;

	result.ipv6 = (struct sockaddr_in6){AF_INET6, port};
	if (inet_pton(AF_INET, text, &result.ipv4.sin_addr) == 1)
		result.any.sa_family = AF_INET;
	else
		assert_int_equal(inet_pton(AF_INET6, text, &result.ipv6.sin6_addr), 1);
	return &result.any;
}

struct rdma_cm_event *
take(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;

	assert_true(is_readable(channel->fd, DEADLINE_MS));
	assert_done(rdma_get_cm_event(channel, &event));
	assert_string_equal(rdma_event_str(event->event), rdma_event_str(type));
	return event;
}

int
expect(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event = take(channel, type);
	int status = event->status;

	if (type == RDMA_CM_EVENT_CONNECT_REQUEST)
		server = event->id;
	assert_done(rdma_ack_cm_event(event));
	return status;
}

struct rdma_cm_id *
new_id(struct rdma_event_channel *channel, enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	assert_done(rdma_create_id(channel, &id, NULL, space));
	return id;
}

void
add_qp(struct rdma_cm_id *id, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr attr = {.cap = {4, 4, 1, 1}, .qp_type = type, .sq_sig_all = 1};

	assert_done(rdma_create_qp(id, NULL, &attr));
}

void
resolve(void)
{
	assert_done(rdma_resolve_addr(client, NULL,
				      address("127.0.0.1", rdma_get_src_port(listener)), 1000));
	expect(client_channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_done(rdma_resolve_route(client, 1000));
	expect(client_channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

int
set_up(void **state __rte_unused)
{
	server_channel = rdma_create_event_channel();
	client_channel = rdma_create_event_channel();
	assert_true(server_channel != NULL && client_channel != NULL);
	listener = new_id(server_channel, RDMA_PS_TCP);
	client = new_id(client_channel, RDMA_PS_TCP);
	server = NULL;
	assert_done(rdma_listen(listener, 0));
	return 0;
}

int
tear_down(void **state __rte_unused)
{
	if (server != NULL)
		rdma_destroy_ep(server);
	if (listener != NULL)
		rdma_destroy_ep(listener);
	rdma_destroy_ep(client);
	rdma_destroy_event_channel(client_channel);
	rdma_destroy_event_channel(server_channel);
	return 0;
}

void
establish(enum ibv_qp_type type)
{
	resolve();
	add_qp(client, type);
	assert_done(rdma_connect(client, NULL));
	expect(server_channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	add_qp(server, server->qp_type);
	assert_done(rdma_accept(server, NULL));
	expect(client_channel, RDMA_CM_EVENT_ESTABLISHED);
	expect(server_channel, RDMA_CM_EVENT_ESTABLISHED);
}

void
send_text(void)
{
	char buffers[2][8] = {"hello"};
	struct ibv_mr *mr = rdma_reg_msgs(client, buffers, sizeof(buffers));
	struct ibv_wc wc;

	assert_done(rdma_post_recv(server, NULL, buffers[1], sizeof(buffers[1]), mr));
	assert_done(rdma_post_send(client, NULL, buffers[0], sizeof(buffers[0]), mr, 0));
	assert_int_equal(rdma_get_send_comp(client, &wc), 1);
	assert_int_equal(rdma_get_recv_comp(server, &wc), 1);
	assert_string_equal(buffers[1], "hello");
	assert_done(rdma_dereg_mr(mr));
}

struct ibv_qp_attr
attributes_of(const struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	assert_int_equal(ibv_query_qp(id->qp, &attr, IBV_QP_STATE, &init), 0);
	return attr;
}

void
use_datagrams(struct rdma_event_channel *channel)
{
	assert_done(rdma_destroy_id(listener));
	assert_done(rdma_destroy_id(client));
	listener = new_id(server_channel, RDMA_PS_UDP);
	client = new_id(channel, RDMA_PS_UDP);
	assert_done(rdma_listen(listener, 0));
}

int
main(void)
{
	return test_handshakes() + test_ids();
}
