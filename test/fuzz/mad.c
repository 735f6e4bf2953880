/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * The connection manager between a peer that sends any MADs and a program that makes any requests.
 * The program starts with a listener, and an id that has sent a REQ or a SIDR_REQ.
 */

#include "fuzz.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cm/cm.h>
#include <cm/connection.h>
#include <cm/id.h>
#include <object/device.h>
#include <server/session.h>

#define PORT 7471
#define HANDLES 8

enum step {
	MAD,
	REQUEST,
	EVENT,
	RUN,
	PASS_TIME,
	STEPS
};

static struct rig *rig;
static struct lbv_session session;
static int sockets[2];
static enum rdma_port_space port_space;
static uint32_t handles[HANDLES];
static uint32_t nb_handles;

static void
start(void)
{
	rig = rig_create(NULL);
	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets), 0);
}

static void
finish(void)
{
	rig_destroy(rig);
	close(sockets[0]);
	close(sockets[1]);
}

static struct lbv_cm_endpoint
own_endpoint(void)
{
	return (struct lbv_cm_endpoint){rig->device->config.gid, PORT};
}

static struct lbv_cm_terms
sound_terms(void)
{
	return (struct lbv_cm_terms){.qp_type = port_space == RDMA_PS_UDP ? IBV_QPT_UD : IBV_QPT_RC,
				     .qp_num = 100};
}

static struct lbv_cm_request
sound_request(uint32_t code, uint32_t handle)
{
	struct lbv_cm_request request = LBV_CM_REQUEST(code, handle);

	if (code == LBV_CM_CREATE_ID)
		request.port_space = port_space;
	else if (code == LBV_CM_MIGRATE)
		request.channel = handles[0];
	if (code == LBV_CM_BIND || code == LBV_CM_RESOLVE_ADDRESS)
		request.source = own_endpoint();
	else
		request.terms = sound_terms();
	return request;
}

/* Returns the reply's status. The descriptor of a new channel is not taken, and so is closed. */
static int
call(const struct lbv_cm_request *request)
{
	const struct lbv_message_fds none = {0};
	uint32_t code = request->head.code;
	struct lbv_session_reply answer;
	struct lbv_cm_reply reply;

	if (lbv_session_serve(&session, request, sizeof(*request), &none, &answer) !=
	    LBV_REPLY_NOTHING)
		return -EPROTO;
	assert_int_equal(recv(sockets[1], &reply, sizeof(reply), MSG_DONTWAIT), sizeof(reply));
	if (reply.head.status != 0)
		return reply.head.status;
	if (code == LBV_CM_CREATE_CHANNEL || code == LBV_CM_CREATE_ID)
		handles[nb_handles++ % HANDLES] = reply.handle;
	if (code == LBV_CM_GET_EVENT) {
		assert_true(reply.event.terms.private_length <= LBV_CM_MAX_PRIVATE_DATA);
		if (reply.event.type == RDMA_CM_EVENT_CONNECT_REQUEST)
			handles[nb_handles++ % HANDLES] = reply.event.id;
	}
	return 0;
}

static void
open_program(void)
{
	static const struct {
		uint32_t code;
		uint32_t handle;
	} steps[] = {
		{LBV_CM_CREATE_CHANNEL},     {LBV_CM_CREATE_ID},
		{LBV_CM_CREATE_ID},	     {LBV_CM_BIND, 1},
		{LBV_CM_LISTEN, 1},	     {LBV_CM_BIND, 2},
		{LBV_CM_RESOLVE_ADDRESS, 2}, {LBV_CM_RESOLVE_ROUTE, 2},
		{LBV_CM_CONNECT, 2},
	};

	session = (struct lbv_session){rig->device, sockets[0], getpid()};
	memset(handles, 0, sizeof(handles));
	nb_handles = 0;
	for (size_t i = 0; i < RTE_DIM(steps); i++) {
		struct lbv_cm_request request =
			sound_request(steps[i].code, handles[steps[i].handle]);

		if (steps[i].code == LBV_CM_BIND && steps[i].handle == 2)
			request.source.port = 0;
		assert_ok(call(&request));
	}
}

/* A message that suits the connection of one of the program's ids, if that has one. */
static void
receive_mad(struct input *input)
{
	const struct lbv_cm_id *id =
		lbv_cm_id_find(&session.cm_client, handles[take(input, HANDLES)]);
	const union ibv_gid gid = rig->device->config.gid;
	const struct lbv_gsi_origin origin = {{gid, gid, .mtu = IBV_MTU_1024}, 1};
	struct lbv_cm_message message = {
		.kind = LBV_CM_REQ + take(input, LBV_CM_SIDR_REP - LBV_CM_REQ + 1),
		.sender_id = 1,
		.service = (uint64_t)port_space << 16 | PORT,
		.route = {own_endpoint(), own_endpoint(), origin.path},
		.terms = sound_terms(),
	};
	size_t size = LBV_MAD_SIZE - (take(input, 16) == 15 ? take(input, LBV_MAD_SIZE) : 0);
	uint8_t mad[LBV_MAD_SIZE];
	void *exact = malloc(size);

	assert_non_null(exact);
	if (id != NULL && id->connection != NULL) {
		message.transaction = id->connection->transaction;
		message.sender_id = id->connection->remote_id;
		message.receiver_id = id->connection->local_id;
		message.receiver_qp_num = id->connection->local_qp_num;
	}
	lbv_cm_build(&message, mad);
	damage(input, mad, sizeof(mad));
	lbv_cm_receive(rig->device, &origin, memcpy(exact, mad, size), size);
	free(exact);
}

static void
make_request(struct input *input, uint32_t code)
{
	struct lbv_cm_request request = sound_request(code, handles[take(input, HANDLES)]);

	damage(input, &request.handle, sizeof(request) - sizeof(request.head));
	call(&request);
}

static void
take_step(struct input *input)
{
	switch (take(input, STEPS)) {
	case MAD:
		receive_mad(input);
		break;
	case REQUEST:
		make_request(input,
			     LBV_REQ_SERVICE_FIRST +
				     take(input, LBV_CM_REQUEST_END - LBV_REQ_SERVICE_FIRST));
		break;
	case EVENT:
		make_request(input, LBV_CM_GET_EVENT);
		break;
	case RUN:
		rig_step(rig);
		break;
	default:
		rig->now_ns += UINT64_C(1) << take(input, 48);
		lbv_cm_run_timers(rig->device->engine->cm);
	}
}

static void
run(struct input *input)
{
	LBV_AS_CONTROL(rig->device);

	port_space = take(input, 2) == 0 ? RDMA_PS_TCP : RDMA_PS_UDP;
	open_program();
	while (input->size != 0)
		take_step(input);
	lbv_session_end(&session);
	rig_settle(rig);
	assert_int_equal(rig->device->engine->cm->nb_ids, 0);
	lbv_cm_destroy(rig->device->engine);
}

const struct target mad_target = {"mad", start, run, finish};
