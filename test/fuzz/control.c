/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * Two clients' control messages, with each other's handles too. Every refusal must have a reason,
 * and when both have gone the device must hold nothing.
 */

#include "fuzz.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <abi/gid.h>
#include <mem/queue_memory.h>
#include <object/device.h>
#include <server/session.h>

#define HANDLES 16
#define PAGES_SIZE (1 << 20)

static struct lbv_device *device;
static uint64_t guard[2] = {0, 0x746f6b656e};
static int pages;
/* The device maps a file only for a peer whose user it knows. */
static int sockets[2];
/* The handles of the objects made so far; the first stays LBV_NO_HANDLE. */
static uint32_t handles[HANDLES];
static uint32_t nb_handles;
static uint32_t last_qp_num;

static void
start(void)
{
	assert_ok(lbv_device_create(NULL, &device));
	pages = lbv_sealed_memfd("pages", PAGES_SIZE);
	assert_true(pages >= 0);
	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets), 0);
}

static void
finish(void)
{
	lbv_device_destroy(device);
	close(pages);
	close(sockets[0]);
	close(sockets[1]);
}

static uint32_t
take_handle(struct input *input)
{
	return handles[take(input, HANDLES)];
}

static struct ibv_ah_attr
own_address(void)
{
	return (struct ibv_ah_attr){
		.grh.dgid = device->config.gid, .is_global = 1, .port_num = LBV_PORT};
}

static void
fill_modify_qp(struct input *input, struct lbv_request *request)
{
	enum ibv_qp_state state = take(input, IBV_QPS_ERR + 1);

	request->modify_qp.mask = qp_mask(take(input, IBV_QPT_XRC_RECV + 1), state);
	request->modify_qp.attr = (struct ibv_qp_attr){.qp_state = state,
						       .path_mtu = IBV_MTU_1024,
						       .dest_qp_num = last_qp_num,
						       .ah_attr = own_address(),
						       .port_num = LBV_PORT};
}

static void
fill_create_qp(struct input *input, struct lbv_qp_request *qp)
{
	qp->cap = (struct ibv_qp_cap){4, 4, 1, 1};
	qp->type = take(input, IBV_QPT_XRC_RECV + 1);
	qp->send_cq = take_handle(input);
	qp->recv_cq = take_handle(input);
	qp->srq = take_handle(input);
}

/* Returns whether the request makes an object. */
static bool
fill(struct input *input, struct lbv_request *request)
{
	switch (request->head.code) {
	case LBV_REQ_OPEN:
		request->open =
			(struct lbv_open_request){(uintptr_t)guard, guard[1], LBV_OPEN_WITH_PAGES};
		return false;
	case LBV_REQ_REG_MR:
	case LBV_REQ_REREG_MR:
		request->mr = (struct lbv_mr_request){0x1000,
						      0x4000,
						      0x1000,
						      0x2000,
						      0x1000,
						      END_ACCESS,
						      IBV_REREG_MR_FLAGS_SUPPORTED,
						      take_handle(input)};
		return request->head.code == LBV_REQ_REG_MR;
	case LBV_REQ_MAP_SHARED:
		request->shared =
			(struct lbv_shared_part){0x1000 + 0x800 * take(input, 9),
						 0x800 * take(input, 9), 0x800 * take(input, 9)};
		return false;
	case LBV_REQ_ALLOC_DM:
		request->dm.length = 0x4000;
		return true;
	case LBV_REQ_REG_DM_MR:
		request->dm_mr.length = 0x1000;
		request->dm_mr.access = END_ACCESS | IBV_ACCESS_ZERO_BASED;
		request->dm_mr.dm = take_handle(input);
		return true;
	case LBV_REQ_ALLOC_MW:
		request->mw_type = IBV_MW_TYPE_1;
		return true;
	case LBV_REQ_CREATE_CQ:
	case LBV_REQ_RESIZE_CQ:
		request->cq.entries = 1;
		return true;
	case LBV_REQ_OPEN_XRCD:
		request->xrcd.oflags = O_CREAT;
		return true;
	case LBV_REQ_CREATE_SRQ:
		request->srq.attr.max_wr = 1;
		request->srq.xrcd = take_handle(input);
		request->srq.cq = take_handle(input);
		return true;
	case LBV_REQ_CREATE_QP:
		fill_create_qp(input, &request->qp);
		return true;
	case LBV_REQ_OPEN_XRC_TARGET:
		request->xrc_target.qp_num = last_qp_num;
		return true;
	case LBV_REQ_MODIFY_QP:
		fill_modify_qp(input, request);
		return false;
	case LBV_REQ_ATTACH_MCAST:
	case LBV_REQ_DETACH_MCAST:
		request->gid.raw[0] = 0xff;
		return false;
	case LBV_REQ_CREATE_AH:
		request->ah = own_address();
		return true;
	default:
		return request->head.code == LBV_REQ_ALLOC_PD ||
		       request->head.code == LBV_REQ_CREATE_CHANNEL ||
		       request->head.code == LBV_REQ_CREATE_XRC_TARGET;
	}
}

static void
end_session(struct lbv_session *session)
{
	lbv_session_end(session);
	lbv_retire_wait(lbv_control_of(device));
	*session = (struct lbv_session){.device = device, .socket = sockets[0], .pid = getpid()};
}

/* Returns whether the request succeeded. */
static bool
serve(struct lbv_session *session, const struct lbv_request *request, size_t size,
      struct lbv_session_reply *answer)
{
	const struct lbv_message_fds fds = {1, {pages}};
	void *exact = malloc(size);
	enum lbv_outcome outcome;

	assert_non_null(exact);
	outcome = lbv_session_serve(session, memcpy(exact, request, size), size, &fds, answer);
	free(exact);
	if (outcome == LBV_REPLY_NOTHING)
		return false;
	lbv_message_fds_close(&answer->fds);
	if (outcome == LBV_REPLY_AFTER_GRACE) {
		lbv_retire_wait(lbv_control_of(device));
		lbv_session_finish(session, answer);
	}
	if (outcome == LBV_REPLY_AND_END)
		end_session(session);
	if (answer->reply.head.status != 0)
		assert_in_range(strnlen(answer->reply.reason, LBV_REASON_SIZE), 1,
				LBV_REASON_SIZE - 1);
	return answer->reply.head.status == 0;
}

static void
take_step(struct input *input, struct lbv_session sessions[2])
{
	uint32_t code = take(input, LBV_REQ_COUNT), how = take(input, 16);
	struct lbv_request request = LBV_REQUEST(code, take_handle(input));
	bool creates = fill(input, &request);
	size_t size = how == 15 ? 1 + take(input, sizeof(request)) : sizeof(request);
	struct lbv_session_reply answer;

	damage(input, &request, sizeof(request));
	if (serve(&sessions[how % 2], &request, size, &answer) && creates) {
		handles[1 + nb_handles++ % (HANDLES - 1)] = answer.reply.created.handle;
		if (code == LBV_REQ_CREATE_QP || code == LBV_REQ_CREATE_XRC_TARGET)
			last_qp_num = answer.reply.created.qp.layout.qp_num;
	}
	lbv_worker_step(device, 0);
}

/* The first client starts with a context, a PD, a CQ and an XRC domain. */
static const uint8_t opening[] = {
	LBV_REQ_OPEN,	   0, 0, 0, LBV_REQ_ALLOC_PD,  0, 0, 0,
	LBV_REQ_CREATE_CQ, 0, 0, 0, LBV_REQ_OPEN_XRCD, 0, 0, 0,
};

static void
run(struct input *input)
{
	LBV_AS_CONTROL(device);
	struct input first = {opening, sizeof(opening)};
	struct lbv_session sessions[2] = {0};

	memset(handles, 0, sizeof(handles));
	nb_handles = 0;
	for (int i = 0; i < 2; i++)
		end_session(&sessions[i]);
	while (first.size != 0)
		take_step(&first, sessions);
	assert_int_equal(nb_handles, 3);
	while (input->size != 0)
		take_step(input, sessions);
	for (int i = 0; i < 2; i++)
		end_session(&sessions[i]);
	expect_no_objects(device);
	assert_int_equal(device->engine->nb_mappings, 0);
}

const struct target control_target = {"control", start, run, finish};
