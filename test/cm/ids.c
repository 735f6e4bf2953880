/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* librdmacm's ids, addresses and event channels, among threads, signals and forks. */

#include <arpa/inet.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <rdma/rsocket.h>

#include <abi/newer_verbs.h>

#include "fixture.h"

#define THREADS 4

static int
set_flag(struct rdma_cm_id *id, int name, int value)
{
	return rdma_set_option(id, RDMA_OPTION_ID, name, &value, sizeof(value));
}

TEST(addresses_and_options_are_checked_as_on_linux)
{
	struct sockaddr_in peer = {AF_INET, htons(7), {htonl(INADDR_LOOPBACK)}};
	struct sockaddr unset = {AF_UNSPEC};
	struct rdma_addrinfo info = {.ai_qp_type = IBV_QPT_UC,
				     .ai_port_space = RDMA_PS_IB,
				     .ai_src_addr = &unset,
				     .ai_dst_addr = (struct sockaddr *)&peer};
	uint8_t timeout = 14;

	assert_fails(rdma_bind_addr(client, address("fe80::1", 0)), EINVAL);
	assert_fails(rdma_resolve_addr(client, &unset, address("::1", 0), 1000), EINVAL);
	assert_done(rdma_bind_addr(client, address("::", 0)));
	assert_fails(set_flag(client, RDMA_OPTION_ID_REUSEADDR, 0), EINVAL);
	assert_done(set_flag(client, RDMA_OPTION_ID_AFONLY, 0));
	assert_fails(rdma_resolve_addr(client, NULL, address("127.0.0.1", 0), 1000), EINVAL);
	assert_done(rdma_resolve_addr(client, NULL, address("::1", 0), 1000));
	expect(client_channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_fails(set_flag(client, RDMA_OPTION_ID_AFONLY, 1), EINVAL);
	assert_fails(rdma_resolve_route(client, 0), EINVAL);
	assert_done(rdma_resolve_route(client, 1));
	assert_done(rdma_create_ep(&server, &info, NULL, NULL));
	assert_fails(
		rdma_set_option(server, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1),
		EINVAL);
}

TEST(queues_must_suit_their_id)
{
	struct ibv_qp_init_attr qp = {.cap = {1, 1, 1, 1}, .qp_type = IBV_QPT_UD};
	struct ibv_srq_init_attr_ex srq = {.attr = {4, 1}, .srq_type = IBV_SRQT_XRC};

	resolve();
	assert_fails(rdma_create_qp(client, NULL, &qp), EINVAL);
	assert_fails(rdma_create_srq_ex(client, &srq), EINVAL);
	srq.comp_mask = IBV_SRQ_INIT_ATTR_TYPE;
	assert_done(rdma_create_srq_ex(client, &srq));
	qp.qp_type = IBV_QPT_XRC_SEND;
	qp.recv_cq = ibv_create_cq(client->verbs, 1, NULL, NULL, 0);
	assert_fails(rdma_create_qp(client, NULL, &qp), EINVAL);
	assert_int_equal(ibv_destroy_cq(qp.recv_cq), 0);
}

TEST(a_group_is_joined_before_the_route_and_with_flags)
{
	struct sockaddr_in group = {AF_INET, 0, {htonl(0xef010203)}};
	struct rdma_cm_join_mc_attr_ex attr = {RDMA_CM_JOIN_MC_ATTR_ADDRESS,
					       .addr = (struct sockaddr *)&group};

	use_datagrams(client_channel);
	assert_done(rdma_bind_addr(client, address("127.0.0.1", 0)));
	assert_fails(rdma_join_multicast_ex(client, &attr, NULL), EINVAL);
	attr.comp_mask |= RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS;
	for (int i = 0; i < 2; i++) {
		assert_done(rdma_join_multicast_ex(client, &attr, NULL));
		expect(client_channel, RDMA_CM_EVENT_MULTICAST_JOIN);
	}
	resolve();
	assert_fails(rdma_join_multicast_ex(client, &attr, NULL), EINVAL);
}

TEST(an_id_without_a_qp_establishes_itself)
{
	struct ibv_ece ece = {0x123456, 0x89abcdef}, got;
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTR};
	int mask;

	resolve();
	assert_fails(rdma_init_qp_attr(client, &attr, &mask), EINVAL);
	assert_done(rdma_set_local_ece(client, &ece));
	assert_done(rdma_connect(client, &(struct rdma_conn_param){.qp_num = 100}));
	expect(server_channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	assert_done(rdma_get_remote_ece(server, &got));
	assert_done(rdma_set_local_ece(server, &got));
	assert_done(rdma_accept(server, &(struct rdma_conn_param){.qp_num = 200}));
	expect(client_channel, RDMA_CM_EVENT_CONNECT_RESPONSE);
	assert_done(rdma_get_remote_ece(client, &got));
	assert_memory_equal(&got, &ece, sizeof(ece));
	assert_done(rdma_init_qp_attr(client, &attr, &mask));
	assert_int_equal(attr.dest_qp_num, 200);
	assert_true(attr.ah_attr.is_global && (mask & IBV_QP_AV) != 0);
	assert_done(rdma_establish(client));
	expect(server_channel, RDMA_CM_EVENT_ESTABLISHED);
}

TEST(calls_out_of_order_are_refused)
{
	struct ibv_qp_init_attr attr = {.qp_type = IBV_QPT_RC};
	struct rdma_cm_id *id;

	assert_fails(rdma_create_id(client_channel, &id, NULL, 77), EINVAL);
	assert_fails(rdma_resolve_route(client, 1), EINVAL);
	assert_fails(rdma_connect(client, NULL), EINVAL);
	assert_fails(rdma_accept(client, NULL), EINVAL);
	assert_fails(rdma_reject(client, NULL, 0), EINVAL);
	assert_fails(rdma_disconnect(client), EINVAL);
	assert_fails(rdma_disconnect(listener), EINVAL);
	assert_fails(rdma_create_qp(client, NULL, &attr), EINVAL);
	assert_fails(rdma_get_request(listener, &id), EINVAL);
	assert_fails(rdma_bind_addr(listener, address("127.0.0.1", 0)), EINVAL);
	assert_fails(rdma_bind_addr(client, &(struct sockaddr){AF_UNIX}), EINVAL);
	assert_fails(rdma_bind_addr(client, &(struct sockaddr){AF_IB}), EAFNOSUPPORT);
	assert_fails(rdma_bind_addr(client, address("198.51.100.7", 0)), EADDRNOTAVAIL);
	assert_fails(rsocket(AF_INET, SOCK_STREAM, 0), EOPNOTSUPP);
	establish(IBV_QPT_RC);
}

TEST(ports_are_shared_only_as_on_linux)
{
	struct rdma_cm_id *datagram = new_id(client_channel, RDMA_PS_UDP);
	struct rdma_cm_id *other = new_id(client_channel, RDMA_PS_UDP);
	__be16 port = rdma_get_src_port(listener);

	assert_int_not_equal(port, 0);
	assert_null(listener->verbs);
	assert_done(rdma_bind_addr(datagram, address("127.0.0.1", port)));
	assert_non_null(datagram->pd);
	assert_fails(rdma_bind_addr(other, address("127.0.0.1", port)), EADDRINUSE);
	assert_fails(rdma_bind_addr(other, address("0.0.0.0", port)), EADDRNOTAVAIL);
	assert_done(rdma_destroy_id(other));
	other = new_id(client_channel, RDMA_PS_TCP);
	assert_fails(rdma_bind_addr(client, address("127.0.0.1", port)), EADDRNOTAVAIL);
	assert_fails(rdma_bind_addr(client, address("::", port)), EADDRNOTAVAIL);
	assert_fails(rdma_bind_addr(client, address("::1", port)), EADDRNOTAVAIL);
	for (int i = 0; i < 2; i++) {
		assert_done(set_flag(i == 0 ? client : other, RDMA_OPTION_ID_AFONLY, 1));
		assert_done(set_flag(i == 0 ? client : other, RDMA_OPTION_ID_REUSEADDR, 1));
	}
	assert_done(rdma_bind_addr(client, address("::", port)));
	assert_done(rdma_bind_addr(other, address("::1", port)));
	assert_fails(rdma_listen(client, 1), EADDRNOTAVAIL);
	assert_done(rdma_destroy_id(other));
	assert_done(rdma_listen(client, 1));
	assert_done(rdma_destroy_id(datagram));
}

TEST(unread_requests_move_and_die_with_their_listener)
{
	struct rdma_event_channel *third = rdma_create_event_channel();

	resolve();
	add_qp(client, IBV_QPT_RC);
	assert_done(rdma_connect(client, NULL));
	assert_true(is_readable(server_channel->fd, DEADLINE_MS));
	assert_done(rdma_migrate_id(listener, third));
	assert_false(is_readable(server_channel->fd, 0));
	assert_true(is_readable(third->fd, 0));
	assert_done(rdma_destroy_id(listener));
	listener = NULL;
	assert_false(is_readable(third->fd, 0));
	assert_int_equal(expect(client_channel, RDMA_CM_EVENT_REJECTED), 28);
	rdma_destroy_event_channel(third);
}

static void
ignore(int number __rte_unused)
{
}

static void *
wait_for_ever(void *channel)
{
	struct rdma_cm_event *event;

	rdma_get_cm_event(channel, &event);
	return NULL;
}

TEST(a_wait_obeys_signals_cancellation_and_o_nonblock)
{
	const struct sigaction action = {.sa_handler = ignore};
	const struct itimerval often = {{0, 10000}, {0, 10000}}, never = {0};
	struct rdma_cm_event *event;
	pthread_t thread;
	void *result;

	assert_done(sigaction(SIGALRM, &action, NULL));
	assert_done(setitimer(ITIMER_REAL, &often, NULL));
	assert_fails(rdma_get_cm_event(client_channel, &event), EINTR);
	assert_done(setitimer(ITIMER_REAL, &never, NULL));
	assert_int_equal(pthread_create(&thread, NULL, wait_for_ever, client_channel), 0);
	assert_int_equal(pthread_cancel(thread), 0);
	assert_int_equal(pthread_join(thread, &result), 0);
	assert_ptr_equal(result, PTHREAD_CANCELED);
	set_nonblocking(client_channel->fd);
	assert_fails(rdma_get_cm_event(client_channel, &event), EAGAIN);
	establish(IBV_QPT_RC);
}

/* Returns NULL if all went well. Only the main thread may assert. */
static void *
connect_synchronously(void *port)
{
	struct sockaddr_in peer = {AF_INET, *(__be16 *)port, {htonl(INADDR_LOOPBACK)}};
	struct rdma_addrinfo info = {.ai_qp_type = IBV_QPT_RC,
				     .ai_port_space = RDMA_PS_TCP,
				     .ai_dst_addr = (struct sockaddr *)&peer};
	struct ibv_qp_init_attr attr = {.cap = {1, 1, 1, 1}};
	struct rdma_cm_id *id;
	bool failed;

	if (rdma_create_ep(&id, &info, NULL, &attr) != 0)
		return port;
	failed = rdma_connect(id, NULL) != 0 || id->event->event != RDMA_CM_EVENT_ESTABLISHED ||
		 rdma_disconnect(id) != 0 || id->event->event != RDMA_CM_EVENT_DISCONNECTED ||
		 rdma_disconnect(id) != 0;
	rdma_destroy_ep(id);
	return failed ? port : NULL;
}

static void
serve(unsigned int clients)
{
	while (clients > 0) {
		struct rdma_cm_event *event;
		enum rdma_cm_event_type type;
		struct rdma_cm_id *id;

		assert_true(is_readable(server_channel->fd, DEADLINE_MS));
		assert_done(rdma_get_cm_event(server_channel, &event));
		id = event->id;
		type = event->event;
		assert_done(rdma_ack_cm_event(event));
		if (type == RDMA_CM_EVENT_CONNECT_REQUEST) {
			add_qp(id, IBV_QPT_RC);
			assert_done(rdma_accept(id, NULL));
		} else if (type == RDMA_CM_EVENT_DISCONNECTED) {
			rdma_destroy_ep(id);
			clients--;
		}
	}
}

TEST(threads_connect_at_once)
{
	__be16 port = rdma_get_src_port(listener);
	pthread_t threads[THREADS];
	void *result;

	for (int i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, connect_synchronously, &port),
				 0);
	serve(THREADS);
	for (int i = 0; i < THREADS; i++) {
		assert_int_equal(pthread_join(threads[i], &result), 0);
		assert_null(result);
	}
}

TEST(a_forked_child_starts_afresh_and_leaves_the_parents_ids_alone)
{
	__be16 port = rdma_get_src_port(listener);
	pid_t child = fork();
	int status;

	if (child == 0) {
		bool refused = rdma_listen(client, 1) == -1 && errno == EINVAL &&
			       rdma_migrate_id(client, server_channel) == -1 && errno == EINVAL;

		rdma_destroy_id(listener);
		rdma_destroy_event_channel(server_channel);
		/* Not an exit, at which a leak checker would judge the parent's memory. */
		execl(refused && connect_synchronously(&port) == NULL ? "/bin/true" : "/bin/false",
		      "child", NULL);
		abort();
	}
	serve(1);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

TEST(a_group_can_be_left_before_its_event)
{
	struct rdma_cm_id *id = new_id(client_channel, RDMA_PS_UDP);
	struct rdma_cm_event *event;

	assert_fails(rdma_join_multicast(id, address("ff0e::1", 0), NULL), EINVAL);
	assert_done(rdma_bind_addr(id, address("::1", 0)));
	add_qp(id, IBV_QPT_UD);
	assert_fails(rdma_join_multicast(id, address("::1", 0), NULL), EINVAL);
	assert_done(rdma_join_multicast(id, address("ff0e::1", 0), NULL));
	assert_done(rdma_leave_multicast(id, address("ff0e::1", 0)));
	assert_fails(rdma_leave_multicast(id, address("ff0e::1", 0)), EADDRNOTAVAIL);
	assert_done(rdma_join_multicast(id, address("ff0e::2", 0), id));
	event = take(client_channel, RDMA_CM_EVENT_MULTICAST_JOIN);
	assert_ptr_equal(event->param.ud.private_data, id);
	assert_int_equal(event->param.ud.ah_attr.grh.dgid.raw[15], 2);
	assert_done(rdma_ack_cm_event(event));
	rdma_destroy_ep(id);
}

TEST(an_srq_and_the_one_context_serve_an_id)
{
	struct ibv_context **devices = rdma_get_devices(NULL);
	struct ibv_srq_init_attr attr = {.attr = {4, 1}};

	resolve();
	assert_ptr_equal(devices[0], client->verbs);
	assert_null(devices[1]);
	rdma_free_devices(devices);
	assert_done(rdma_create_srq(client, NULL, &attr));
	add_qp(client, IBV_QPT_RC);
	assert_ptr_equal(client->qp->srq, client->srq);
	assert_ptr_equal(client->recv_cq->cq_context, client);
}

TEST(a_refused_xrc_srq_can_be_asked_for_again)
{
	struct ibv_srq_init_attr_ex attr = {
		.attr = {.max_wr = 4, .max_sge = 1000},
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE,
		.srq_type = IBV_SRQT_XRC,
	};

	resolve();
	assert_fails(rdma_create_srq_ex(client, &attr), EINVAL);
	assert_null(attr.cq);
	attr.attr.max_sge = 1;
	assert_done(rdma_create_srq_ex(client, &attr));
	assert_ptr_equal(attr.cq, client->recv_cq);
}

/* The system's library may be too old to link these. */
#define NEWER(prefix, name, node) \
	((__typeof__(&lbv_##name))dlvsym(RTLD_DEFAULT, prefix #name, "RDMACM_1." #node))

TEST(address_information_comes_as_an_event)
{
	__typeof__(&lbv_resolve_addrinfo) start = NEWER("rdma_", resolve_addrinfo, 4);
	__typeof__(&lbv_query_addrinfo) query = NEWER("rdma_", query_addrinfo, 4);
	struct rdma_addrinfo *info, hints = {.ai_flags = RAI_NUMERICHOST};
	struct rdma_cm_id *synchronous = new_id(NULL, RDMA_PS_TCP);

	assert_done(start(client, "no address", "7", &hints));
	assert_int_equal(expect(client_channel, (int)LBV_CM_EVENT_ADDRINFO_ERROR), -ENODATA);
	assert_fails(query(client, &info), ENOENT);
	assert_done(start(client, "127.0.0.1", "7", &hints));
	assert_fails(start(client, "127.0.0.1", "8", &hints), EBUSY);
	assert_int_equal(expect(client_channel, (int)LBV_CM_EVENT_ADDRINFO_RESOLVED), 0);
	assert_done(query(client, &info));
	assert_memory_equal(info->ai_dst_addr, address("127.0.0.1", htons(7)), info->ai_dst_len);
	rdma_freeaddrinfo(info);

	assert_done(start(synchronous, "127.0.0.1", "7", &hints));
	assert_string_equal(rdma_event_str(synchronous->event->event),
			    "RDMA_CM_EVENT_ADDRINFO_RESOLVED");
	assert_done(rdma_destroy_id(synchronous));
	hints.ai_flags = LBV_RAI_SA;
	assert_fails(start(client, NULL, "7", &hints), EOPNOTSUPP);
}

TEST(a_written_event_wakes_repoll_and_keeps_its_values)
{
	const uint64_t argument = 0x0102030405060708;
	struct epoll_event ready = {EPOLLIN, {.u32 = 5}};
	int set = NEWER("", repoll_create, 5)(EPOLL_CLOEXEC);
	struct rdma_cm_event *event;

	assert_done(NEWER("", repoll_ctl, 5)(set, EPOLL_CTL_ADD, client_channel->fd, &ready));
	assert_fails(NEWER("rdma_", write_cm_event, 4)(client, RDMA_CM_EVENT_ESTABLISHED, 0, 0),
		     EINVAL);
	assert_int_equal(NEWER("", repoll_wait, 5)(set, &ready, 1, 0), 0);
	assert_done(NEWER("rdma_", write_cm_event, 4)(client, LBV_CM_EVENT_USER, 42, argument));
	assert_int_equal(NEWER("", repoll_wait, 5)(set, &ready, 1, DEADLINE_MS), 1);
	event = take(client_channel, (int)LBV_CM_EVENT_USER);
	assert_true(event->id == client && event->status == 42 && ready.data.u32 == 5);
	assert_memory_equal(&event->param, &argument, sizeof(argument));
	assert_done(rdma_ack_cm_event(event));
	assert_fails(rclose(client_channel->fd), EBADF);
	assert_done(rclose(set));
}

int
test_ids(void)
{
	const struct CMUnitTest ids[] = {
		CASE(addresses_and_options_are_checked_as_on_linux),
		CASE(queues_must_suit_their_id),
		CASE(a_group_is_joined_before_the_route_and_with_flags),
		CASE(an_id_without_a_qp_establishes_itself),
		CASE(calls_out_of_order_are_refused),
		CASE(ports_are_shared_only_as_on_linux),
		CASE(unread_requests_move_and_die_with_their_listener),
		CASE(a_wait_obeys_signals_cancellation_and_o_nonblock),
		CASE(threads_connect_at_once),
		CASE(a_forked_child_starts_afresh_and_leaves_the_parents_ids_alone),
		CASE(a_group_can_be_left_before_its_event),
		CASE(an_srq_and_the_one_context_serve_an_id),
		CASE(a_refused_xrc_srq_can_be_asked_for_again),
		CASE(address_information_comes_as_an_event),
		CASE(a_written_event_wakes_repoll_and_keeps_its_values),
	};

	return cmocka_run_group_tests(ids, NULL, NULL);
}
