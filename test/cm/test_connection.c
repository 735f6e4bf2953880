/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The protocol under loss, duplicates and nonsense. The test plays a peer through a UD QP, and
 * loses messages between two local ids by taking the port down.
 */

#include <rte_cycles.h>

#include <abi/gid.h>
#include <support/rig.h>

#include "cm/id.h"

#define PORT 7000
#define PEER_ID 0x1234
#define PEER_QPN 0x55
#define OWN_QPN 0x66
#define SLOTS 32
#define ATTEMPTS 16
#define RESPONSE_NS lbv_cm_timeout_ns(LBV_CM_RESPONSE_TIMEOUT)

static struct fixture {
	struct rig *rig;
	struct lbv_cm_client client;
	struct lbv_cm_channel *channel;
	struct lbv_cm_id *listener;
	struct lbv_cm_endpoint server;
	struct lbv_cq *cq;
	struct lbv_cq *sent;
	struct lbv_qp *qp;
	struct lbv_ah *ah;
	uint32_t key;
	struct {
		uint8_t out[4096];
		uint8_t in[SLOTS][sizeof(struct ibv_grh) + LBV_MAD_SIZE];
	} memory;
} f;

static const struct lbv_cm_terms own_terms = {IBV_QPT_RC, OWN_QPN};

static void
post_slot(uint64_t slot)
{
	struct ibv_sge sge = {(uintptr_t)f.memory.in[slot], sizeof(f.memory.in[slot]), f.key};
	struct ibv_recv_wr wr = {.wr_id = slot, .sg_list = &sge, .num_sge = 1};

	assert_ok(lbv_post_recv(f.qp, &wr, NULL));
}

static void
open_peer(void)
{
	struct lbv_qp_init_attr init = {IBV_QPT_UD, {4, SLOTS, 1, 1}, .signal_all = true};
	struct ibv_qp_attr attr = {IBV_QPS_INIT, .qkey = LBV_GSI_QKEY, .port_num = LBV_PORT};
	struct ibv_ah_attr address = {{f.server.ip}, .is_global = 1, .port_num = LBV_PORT};
	struct lbv_context *context;
	struct lbv_pd *pd;
	struct lbv_mr *mr;

	assert_ok(lbv_context_open(f.rig->device, 0, &context));
	assert_ok(lbv_pd_alloc(context, &pd));
	assert_ok(lbv_mr_register(pd, &f.memory, sizeof(f.memory), IBV_ACCESS_LOCAL_WRITE, &mr));
	f.key = lbv_mr_verbs(mr)->lkey;
	assert_ok(lbv_cq_create(context, &(struct lbv_cq_init_attr){SLOTS}, &f.cq));
	assert_ok(lbv_cq_create(context, &(struct lbv_cq_init_attr){4}, &init.send_cq));
	init.recv_cq = f.cq;
	f.sent = init.send_cq;
	assert_ok(lbv_qp_create(pd, &init, &f.qp));
	assert_ok(lbv_qp_modify(f.qp, &attr,
				IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
	attr.qp_state = IBV_QPS_RTR;
	assert_ok(lbv_qp_modify(f.qp, &attr, IBV_QP_STATE));
	attr.qp_state = IBV_QPS_RTS;
	assert_ok(lbv_qp_modify(f.qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
	assert_ok(lbv_ah_create(pd, &address, &f.ah));
	for (uint64_t slot = 0; slot < SLOTS; slot++)
		post_slot(slot);
}

static int
set_up(void **state __rte_unused)
{
	f = (struct fixture){rig_create(NULL)};
	f.server = (struct lbv_cm_endpoint){f.rig->device->config.gid, PORT};
	assert_ok(lbv_cm_start(f.rig->device));
	f.client.cm = f.rig->device->engine->cm;
	assert_ok(lbv_cm_channel_create(&f.client, &f.channel));
	assert_ok(lbv_cm_id_create(f.channel, RDMA_PS_IB, &f.listener));
	assert_ok(lbv_cm_bind(f.listener, &f.server, 0));
	assert_ok(lbv_cm_listen(f.listener, 0));
	open_peer();
	return 0;
}

static void
wait_in_steps(unsigned int count, uint64_t step_ns)
{
	for (rig_settle(f.rig); count > 0; count--) {
		f.rig->now_ns += step_ns;
		lbv_cm_run_timers(f.client.cm);
		rig_settle(f.rig);
	}
}

static void
wait_for_timeouts(unsigned int count)
{
	wait_in_steps(count, RESPONSE_NS);
}

/* Whatever state a test leaves a connection in, it frees itself. */
static int
tear_down(void **state __rte_unused)
{
	lbv_port_set_up(f.rig->device, false);
	lbv_cm_channel_destroy(f.channel);
	wait_for_timeouts(200);
	assert_int_equal(f.client.cm->nb_ids + f.client.cm->nb_connections, 0);
	rig_destroy(f.rig);
	return 0;
}

static void
send_bytes(uint32_t size)
{
	struct ibv_sge sge = {(uintptr_t)f.memory.out, size, f.key};
	struct ibv_send_wr wr = {.sg_list = &sge,
				 .num_sge = 1,
				 .opcode = IBV_WR_SEND,
				 .wr.ud = {lbv_ah_verbs(f.ah), LBV_GSI_QPN, LBV_GSI_QKEY}};
	struct ibv_wc wc;

	assert_ok(lbv_post_send(f.qp, &wr, NULL));
	rig_settle(f.rig);
	assert_int_equal(lbv_cq_poll(f.sent, 1, &wc), 1);
}

static void
peer_sends(struct lbv_cm_message message)
{
	lbv_cm_build(&message, f.memory.out);
	send_bytes(LBV_MAD_SIZE);
}

static struct lbv_cm_message
peer_gets(enum lbv_cm_kind kind)
{
	struct lbv_cm_message message;
	struct ibv_wc wc;

	rig_settle(f.rig);
	assert_int_equal(lbv_cq_poll(f.cq, 1, &wc), 1);
	assert_int_equal(wc.src_qp, LBV_GSI_QPN);
	assert_ok(lbv_cm_parse(&f.memory.in[wc.wr_id][sizeof(struct ibv_grh)], LBV_MAD_SIZE,
			       &message));
	assert_int_equal(message.kind, kind);
	post_slot(wc.wr_id);
	return message;
}

static void
expect_quiet(void)
{
	struct lbv_cm_event event;
	struct ibv_wc wc;

	rig_settle(f.rig);
	assert_int_equal(lbv_cq_poll(f.cq, 1, &wc), 0);
	assert_int_equal(lbv_cm_channel_take(f.channel, &event), -EAGAIN);
}

static struct lbv_cm_id *
expect(enum rdma_cm_event_type type, int status)
{
	struct lbv_cm_event event;

	rig_settle(f.rig);
	assert_ok(lbv_cm_channel_take(f.channel, &event));
	assert_int_equal(event.type, type);
	assert_int_equal(event.status, status);
	return lbv_cm_id_find(&f.client, event.id);
}

static struct lbv_cm_message
request(enum lbv_cm_kind kind)
{
	return (struct lbv_cm_message){
		kind,
		.sender_id = PEER_ID,
		.service = (uint64_t)RDMA_PS_IB << 16 | PORT,
		.route = {f.server, f.server, {.mtu = IBV_MTU_1024}},
		.terms = {IBV_QPT_RC, PEER_QPN},
	};
}

static struct lbv_cm_message
about(enum lbv_cm_kind kind, const struct lbv_cm_id *id)
{
	return (struct lbv_cm_message){kind, .sender_id = PEER_ID,
				       .receiver_id = id->connection->local_id,
				       .receiver_qp_num = OWN_QPN};
}

static struct lbv_cm_id *
accept_peer(void)
{
	struct lbv_cm_id *id;

	peer_sends(request(LBV_CM_REQ));
	id = expect(RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	assert_ok(lbv_cm_connection_accept(id->connection, &own_terms));
	assert_int_equal(peer_gets(LBV_CM_REP).receiver_id, PEER_ID);
	return id;
}

static struct lbv_cm_id *
connect_locally(void)
{
	const struct lbv_cm_endpoint any = {f.server.ip};
	struct lbv_cm_id *id;

	assert_ok(lbv_cm_id_create(f.channel, RDMA_PS_IB, &id));
	assert_ok(lbv_cm_bind(id, &any, 0));
	assert_ok(lbv_cm_resolve(id, &f.server, 0, 0));
	expect(RDMA_CM_EVENT_ADDR_RESOLVED, 0);
	assert_ok(lbv_cm_connection_connect(id->cm, request(LBV_CM_REQ).service, &id->route,
					    &own_terms, &id->connection));
	id->connection->owner = id;
	return id;
}

TEST(a_repeated_request_makes_one_id_in_every_state)
{
	struct lbv_cm_id *id;

	peer_sends(request(LBV_CM_REQ));
	peer_sends(request(LBV_CM_REQ));
	id = expect(RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	assert_int_equal(peer_gets(LBV_CM_MRA).subject, LBV_CM_ABOUT_REQ);
	assert_ok(lbv_cm_connection_accept(id->connection, &own_terms));
	peer_gets(LBV_CM_REP);
	peer_sends(request(LBV_CM_REQ));
	peer_gets(LBV_CM_REP);
	peer_sends(about(LBV_CM_RTU, id));
	peer_sends(about(LBV_CM_RTU, id));
	expect(RDMA_CM_EVENT_ESTABLISHED, 0);
	peer_sends(request(LBV_CM_REQ));
	expect_quiet();
	for (int i = 0; i < 2; i++) {
		peer_sends(about(LBV_CM_DREQ, id));
		peer_gets(LBV_CM_DREP);
	}
	expect(RDMA_CM_EVENT_DISCONNECTED, 0);
	peer_sends(request(LBV_CM_REQ));
	assert_int_equal(peer_gets(LBV_CM_REJ).status, LBV_CM_REJECT_STALE);
	wait_for_timeouts(4);
	expect(RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
	expect_quiet();
}

TEST(a_rejection_is_repeated_after_its_id_is_gone)
{
	struct lbv_cm_id *id;

	peer_sends(request(LBV_CM_REQ));
	id = expect(RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	assert_ok(lbv_cm_connection_reject(id->connection, LBV_CM_REJECT_CONSUMER,
					   &(struct lbv_cm_terms){.private_length = 2, "no"}));
	lbv_cm_id_destroy(id);
	peer_gets(LBV_CM_REJ);
	peer_sends(request(LBV_CM_REQ));
	assert_int_equal(peer_gets(LBV_CM_REJ).terms.private_data[1], 'o');
	expect_quiet();
}

TEST(a_sidr_answer_is_repeated)
{
	peer_sends(request(LBV_CM_SIDR_REQ));
	peer_sends(request(LBV_CM_SIDR_REQ));
	assert_ok(lbv_cm_connection_accept(expect(RDMA_CM_EVENT_CONNECT_REQUEST, 0)->connection,
					   &own_terms));
	peer_gets(LBV_CM_SIDR_REP);
	peer_sends(request(LBV_CM_SIDR_REQ));
	assert_int_equal(peer_gets(LBV_CM_SIDR_REP).terms.qp_num, OWN_QPN);
	expect_quiet();
}

TEST(an_unanswered_reply_is_repeated_and_given_up)
{
	accept_peer();
	wait_for_timeouts(ATTEMPTS);
	for (int i = 1; i < ATTEMPTS; i++)
		peer_gets(LBV_CM_REP);
	assert_int_equal(peer_gets(LBV_CM_REJ).status, LBV_CM_REJECT_TIMEOUT);
	expect(RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT);
	expect_quiet();
}

TEST(a_dreq_stands_for_a_lost_rtu)
{
	peer_sends(about(LBV_CM_DREQ, accept_peer()));
	expect(RDMA_CM_EVENT_ESTABLISHED, 0);
	expect(RDMA_CM_EVENT_DISCONNECTED, 0);
}

TEST(a_disconnect_waits_for_the_rtu_and_ends_without_a_drep)
{
	struct lbv_cm_id *id = accept_peer();

	assert_true(lbv_cm_connection_disconnect(id->connection));
	expect_quiet();
	peer_sends(about(LBV_CM_RTU, id));
	expect(RDMA_CM_EVENT_ESTABLISHED, 0);
	wait_for_timeouts(ATTEMPTS);
	for (int i = 0; i < ATTEMPTS; i++)
		assert_int_equal(peer_gets(LBV_CM_DREQ).receiver_qp_num, PEER_QPN);
	expect(RDMA_CM_EVENT_DISCONNECTED, -ETIMEDOUT);
}

TEST(a_peers_disconnect_waits_a_while_for_completions_to_be_polled)
{
	const struct lbv_cm_terms terms = {IBV_QPT_RC, lbv_qp_num(f.qp)};

	for (int polls = 0; polls < 2; polls++) {
		struct lbv_cm_message message;
		struct lbv_cm_id *id;

		peer_sends(request(LBV_CM_REQ));
		id = expect(RDMA_CM_EVENT_CONNECT_REQUEST, 0);
		assert_ok(lbv_cm_connection_accept(id->connection, &terms));
		peer_sends(about(LBV_CM_RTU, id));
		expect(RDMA_CM_EVENT_ESTABLISHED, 0);
		message = about(LBV_CM_DREQ, id);
		message.receiver_qp_num = terms.qp_num;
		peer_sends(message);
		assert_int_equal(id->nb_events, 0);
		wait_in_steps(polls ? 1 : 250, NS_PER_S / MS_PER_S);
		assert_int_equal(id->nb_events, !polls);
		peer_gets(LBV_CM_REP);
		peer_gets(LBV_CM_DREP);
		wait_in_steps(1, NS_PER_S / MS_PER_S);
		lbv_cm_id_destroy(expect(RDMA_CM_EVENT_DISCONNECTED, 0));
		wait_for_timeouts(4);
	}
}

TEST(messages_with_wrong_numbers_change_nothing)
{
	struct lbv_cm_id *id = accept_peer();
	struct lbv_cm_message message = about(LBV_CM_REJ, id);

	message.sender_id++;
	peer_sends(message);
	message = about(LBV_CM_DREQ, id);
	message.receiver_qp_num++;
	peer_sends(message);
	peer_sends(about(LBV_CM_SIDR_REP, id));
	peer_sends(about(LBV_CM_DREP, id));
	expect_quiet();
	peer_sends(about(LBV_CM_REP, id));
	assert_int_equal(peer_gets(LBV_CM_REJ).status, LBV_CM_REJECT_INVALID_COMM_ID);
	assert_int_equal(id->connection->state, LBV_CM_REPLY_SENT);
}

TEST(bad_requests_are_rejected_with_their_reasons)
{
	struct lbv_cm_message message = request(LBV_CM_REQ);

	message.route.path.mtu = IBV_MTU_4096 + 1;
	peer_sends(message);
	assert_int_equal(peer_gets(LBV_CM_REJ).status, LBV_CM_REJECT_INVALID_MTU);
	assert_logged(f.rig, "give both devices the same --mtu");
	message = request(LBV_CM_REQ);
	message.service ^= UINT64_C(1) << 48;
	peer_sends(message);
	assert_int_equal(peer_gets(LBV_CM_REJ).status, LBV_CM_REJECT_NO_LISTENER);
	message = request(LBV_CM_SIDR_REQ);
	message.service++;
	peer_sends(message);
	assert_int_equal(peer_gets(LBV_CM_SIDR_REP).status, LBV_CM_SIDR_NO_LISTENER);
	expect_quiet();
}

TEST(a_second_request_from_one_qp_ends_both_connections)
{
	struct lbv_cm_id *id = accept_peer();
	struct lbv_cm_message second = request(LBV_CM_REQ);

	peer_sends(about(LBV_CM_RTU, id));
	expect(RDMA_CM_EVENT_ESTABLISHED, 0);
	second.sender_id++;
	peer_sends(second);
	assert_int_equal(peer_gets(LBV_CM_REJ).status, LBV_CM_REJECT_STALE);
	assert_int_equal(peer_gets(LBV_CM_DREQ).receiver_id, PEER_ID);
	peer_sends(about(LBV_CM_DREP, id));
	expect(RDMA_CM_EVENT_DISCONNECTED, 0);
	peer_sends(second);
	expect(RDMA_CM_EVENT_CONNECT_REQUEST, 0);
}

TEST(a_reply_from_a_qp_that_has_a_connection_is_stale)
{
	const struct lbv_cm_terms taken = {IBV_QPT_RC, PEER_QPN};
	struct lbv_cm_id *active, *passive;

	peer_sends(request(LBV_CM_REQ));
	expect(RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	active = connect_locally();
	passive = expect(RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	assert_ok(lbv_cm_connection_accept(passive->connection, &taken));
	assert_ptr_equal(expect(RDMA_CM_EVENT_REJECTED, LBV_CM_REJECT_STALE), passive);
	wait_for_timeouts(1);
	assert_ptr_equal(expect(RDMA_CM_EVENT_REJECTED, LBV_CM_REJECT_STALE), active);
}

TEST(a_port_that_was_just_vacated_is_given_time_to_be_taken_again)
{
	lbv_cm_id_destroy(f.listener);
	peer_sends(request(LBV_CM_REQ));
	expect_quiet();
	wait_for_timeouts(2);
	peer_sends(request(LBV_CM_REQ));
	assert_int_equal(peer_gets(LBV_CM_REJ).status, LBV_CM_REJECT_NO_LISTENER);
}

TEST(a_port_that_was_just_bound_is_given_time_to_listen)
{
	lbv_cm_id_destroy(f.listener);
	wait_for_timeouts(2);
	assert_ok(lbv_cm_id_create(f.channel, RDMA_PS_IB, &f.listener));
	assert_ok(lbv_cm_bind(f.listener, &f.server, 0));
	peer_sends(request(LBV_CM_REQ));
	expect_quiet();
	wait_for_timeouts(2);
	peer_sends(request(LBV_CM_REQ));
	assert_int_equal(peer_gets(LBV_CM_REJ).status, LBV_CM_REJECT_NO_LISTENER);
	assert_ok(lbv_cm_listen(f.listener, 0));
	accept_peer();
}

TEST(qp1_survives_any_datagram)
{
	for (uint32_t size = 0; size <= sizeof(f.memory.out); size += 4) {
		rig_fill(f.memory.out, size, size);
		send_bytes(size);
	}
	expect_quiet();
	accept_peer();
}

TEST(a_lost_request_is_repeated_and_given_up)
{
	lbv_port_set_up(f.rig->device, false);
	connect_locally();
	wait_for_timeouts(ATTEMPTS - 1);
	expect_quiet();
	assert_int_equal(rig_stats(f.rig).cm_messages, ATTEMPTS);
	wait_for_timeouts(1);
	expect(RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT);
}

TEST(slow_programs_get_time_and_a_lost_rtu_is_repaired)
{
	struct lbv_cm_id *active = connect_locally();
	struct lbv_cm_id *passive = expect(RDMA_CM_EVENT_CONNECT_REQUEST, 0);

	wait_for_timeouts(4 * ATTEMPTS);
	assert_ok(lbv_cm_connection_accept(passive->connection,
					   &(struct lbv_cm_terms){IBV_QPT_RC, PEER_QPN}));
	expect(RDMA_CM_EVENT_CONNECT_RESPONSE, 0);
	wait_for_timeouts(4 * ATTEMPTS);
	lbv_port_set_up(f.rig->device, false);
	assert_ok(lbv_cm_connection_establish(active->connection));
	expect_quiet();
	lbv_port_set_up(f.rig->device, true);
	wait_for_timeouts(4 * ATTEMPTS);
	assert_ptr_equal(expect(RDMA_CM_EVENT_ESTABLISHED, 0), passive);
	assert_int_equal(rig_stats(f.rig).messages, 0);
}

TEST(a_request_that_is_taken_back_is_rejected)
{
	struct lbv_cm_id *active = connect_locally();

	expect(RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	lbv_cm_id_destroy(active);
	expect(RDMA_CM_EVENT_REJECTED, LBV_CM_REJECT_TIMEOUT);
}

TEST(a_burst_beyond_qp1s_queues_loses_nothing)
{
	const uint32_t count = 2000;

	for (uint32_t i = 0; i < count; i++) {
		struct lbv_cm_message message = request(LBV_CM_REQ);
		struct lbv_cm_connection *connection;

		message.route.path = f.listener->route.path;
		message.route.path.remote_gid = f.server.ip;
		message.terms.qp_num += i;
		assert_ok(lbv_cm_connection_connect(f.client.cm, message.service, &message.route,
						    &message.terms, &connection));
	}
	rig_settle(f.rig);
	assert_int_equal(f.listener->nb_untaken, count);
	lbv_cm_id_destroy(f.listener);
	expect_quiet();
	assert_int_equal(rig_stats(f.rig).cm_messages, 2 * count);
	assert_int_equal(rig_stats(f.rig).dropped_requests, 0);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_repeated_request_makes_one_id_in_every_state),
		CASE(a_rejection_is_repeated_after_its_id_is_gone),
		CASE(a_sidr_answer_is_repeated),
		CASE(an_unanswered_reply_is_repeated_and_given_up),
		CASE(a_dreq_stands_for_a_lost_rtu),
		CASE(a_disconnect_waits_for_the_rtu_and_ends_without_a_drep),
		CASE(a_peers_disconnect_waits_a_while_for_completions_to_be_polled),
		CASE(messages_with_wrong_numbers_change_nothing),
		CASE(bad_requests_are_rejected_with_their_reasons),
		CASE(a_second_request_from_one_qp_ends_both_connections),
		CASE(a_reply_from_a_qp_that_has_a_connection_is_stale),
		CASE(a_port_that_was_just_vacated_is_given_time_to_be_taken_again),
		CASE(a_port_that_was_just_bound_is_given_time_to_listen),
		CASE(qp1_survives_any_datagram),
		CASE(a_lost_request_is_repeated_and_given_up),
		CASE(slow_programs_get_time_and_a_lost_rtu_is_repaired),
		CASE(a_request_that_is_taken_back_is_rejected),
		CASE(a_burst_beyond_qp1s_queues_loses_nothing),
	};
	int failed;

	test_eal_start();
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	test_eal_stop();
	return failed;
}
