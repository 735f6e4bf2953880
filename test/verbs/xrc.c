/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* XRC domains, and receive QPs that several contexts share. */

#include "suite.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* An end whose SRQ lies in the domain of @p file, with a handle on a new QP or on @p qp_num. */
static struct end *
join_domain(int file, uint32_t qp_num)
{
	struct end *end = end_open(rig, &(struct end_options){.type = IBV_QPT_XRC_RECV});
	struct lbv_srq_init_attr attr = {.attr = {4, 1}, .cq = end->recv_cq};

	assert_ok(lbv_xrcd_open(end->context, file, O_CREAT, &end->xrcd));
	attr.xrcd = end->xrcd;
	assert_ok(lbv_srq_create(end->pd, &attr, &end->srq));
	assert_ok(lbv_xrc_target_close(end->target));
	assert_ok(qp_num == 0 ? lbv_xrc_target_create(end->xrcd, END_QP, &end->target)
			      : lbv_xrc_target_open(end->xrcd, qp_num, END_QP, &end->target));
	end->qp = lbv_xrc_target_qp(end->target);
	end->qp_num = lbv_qp_num(end->qp);
	return end;
}

static void
share_a_qp(struct end *ends[2])
{
	int file = memfd_create("domain", MFD_CLOEXEC);

	ends[0] = join_domain(file, 0);
	ends[1] = join_domain(file, ends[0]->qp_num);
	close(file);
	requester = end_open(rig, &(struct end_options){.type = XRC});
	end_connect(requester, ends[0]);
}

static void
turn_to(struct end *end)
{
	requester->peer = end;
	responder = end;
}

TEST(one_qp_serves_the_srqs_of_several_contexts)
{
	struct end *ends[2];

	share_a_qp(ends);
	for (uint64_t id = 0; id < 6; id++) {
		turn_to(ends[id % 2]);
		assert_int_equal(exchange(id, 3 * MTU).qp_num, ends[0]->qp_num);
		end_post(requester, IBV_WR_RDMA_WRITE, id, 0, 8);
		expect_send(requester, id, IBV_WC_SUCCESS);
		assert_memory_equal(responder->buffer, requester->buffer, 8);
		expect_nothing(ends[1 - id % 2]);
	}
}

TEST(the_srq_decides_the_pd_and_every_handle_gets_the_event)
{
	struct request request;
	struct end *ends[2];

	share_a_qp(ends);
	end_request(requester, &request, IBV_WR_RDMA_WRITE, 1, AT, 8);
	request.wr.qp_type.xrc.remote_srqn = lbv_srq_num(ends[1]->srq);
	assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	expect_send(requester, 1, IBV_WC_REM_ACCESS_ERR);
	for (int i = 0; i < 2; i++) {
		expect_event(ends[i], IBV_EVENT_QP_ACCESS_ERR, END_QP);
		expect_untouched(ends[i], 0, 0);
	}
}

TEST(the_qp_lives_until_its_last_handle_closes)
{
	struct end *ends[2];

	share_a_qp(ends);
	end_close(ends[0]);
	turn_to(ends[1]);
	exchange(1, 8);
	assert_ok(lbv_xrc_target_close(responder->target));
	assert_refused(
		lbv_xrc_target_open(responder->xrcd, responder->qp_num, 0, &responder->target),
		EINVAL, "no XRC receive QP");
	end_post(requester, IBV_WR_SEND, 2, AT, 8);
	rig_advance(rig, ALL_RETRIES_NS);
	expect_send(requester, 2, IBV_WC_RETRY_EXC_ERR);
}

TEST(an_srq_outside_the_domain_is_an_invalid_request)
{
	const struct end_options outsiders[] = {{.type = IBV_QPT_XRC_RECV}, {.srq = true}};
	const enum ibv_wr_opcode opcodes[] = {IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ};

	for (size_t i = 0; i < RTE_DIM(outsiders) * RTE_DIM(opcodes); i++) {
		struct end *outsider = end_open(rig, &outsiders[i % 2]);

		connect_pair(NULL);
		requester->peer = outsider;
		end_receive(outsider, 1, AT, 8);
		end_post(requester, opcodes[i / 2], 1, AT, 8);
		expect_send(requester, 1, IBV_WC_REM_INV_REQ_ERR);
		expect_event(responder, IBV_EVENT_QP_REQ_ERR, END_QP);
		expect_nothing(outsider);
		expect_untouched(outsider, 0, 0);
		assert_logged(rig, "remote_srqn %u names no SRQ", lbv_srq_num(outsider->srq));
	}
}

TEST(an_srq_can_go_in_the_middle_of_a_message)
{
	const uint32_t length = 16 * SEGMENT;

	connect_pair(&(struct end_options){.size = length});
	end_receive(responder, 1, 0, length);
	end_post(requester, IBV_WR_SEND, 1, 0, length);
	for (int i = 0; i < 4; i++)
		rig_step(rig);
	assert_ok(lbv_srq_destroy(responder->srq));
	memcpy(responder->original, responder->buffer, length);
	expect_send(requester, 1, IBV_WC_REM_INV_REQ_ERR);
	expect_untouched(responder, 0, 0);
}

TEST(domains_open_like_files)
{
	struct lbv_xrcd *first, *second;
	struct lbv_xrc_target *target;
	int file = memfd_create("domain", MFD_CLOEXEC);

	open_pair(NULL);
	assert_refused(lbv_xrcd_open(requester->context, file, 0, &first), ENOENT, "add O_CREAT");
	assert_refused(lbv_xrcd_open(requester->context, -1, 0, &first), EINVAL, "add O_CREAT");
	assert_ok(lbv_xrcd_open(requester->context, file, O_CREAT | O_EXCL, &first));
	assert_refused(lbv_xrcd_open(responder->context, file, O_CREAT | O_EXCL, &second), EEXIST,
		       "O_EXCL");
	assert_ok(lbv_xrcd_open(responder->context, file, 0, &second));
	assert_refused(lbv_xrc_target_open(second, responder->qp_num, 0, &target), EINVAL,
		       "no XRC");
	assert_refused(lbv_xrc_target_open(second, requester->qp_num, 0, &target), EINVAL,
		       "no XRC");
	assert_ok(lbv_xrcd_close(first));
	assert_ok(lbv_xrcd_close(second));
	assert_refused(lbv_xrcd_open(requester->context, file, 0, &first), ENOENT, "add O_CREAT");
	close(file);
	assert_refused(lbv_xrcd_open(requester->context, file, O_CREAT, &first), EBADF, "not open");
}

TEST(a_sending_qp_has_no_receive_queue)
{
	struct ibv_recv_wr receive = {0};

	connect_pair(NULL);
	assert_int_equal(requester->cap.max_recv_wr, 0);
	assert_refused(lbv_post_recv(requester->qp, &receive, NULL), EINVAL, "no receive queue");
}

int
test_xrc(void)
{
	const struct CMUnitTest xrc[] = {
		ON(XRC, one_qp_serves_the_srqs_of_several_contexts),
		ON(XRC, the_srq_decides_the_pd_and_every_handle_gets_the_event),
		ON(XRC, the_qp_lives_until_its_last_handle_closes),
		ON(XRC, an_srq_outside_the_domain_is_an_invalid_request),
		ON(XRC, an_srq_can_go_in_the_middle_of_a_message),
		ON(XRC, domains_open_like_files),
		ON(XRC, a_sending_qp_has_no_receive_queue),
	};

	return cmocka_run_group_tests(xrc, NULL, NULL);
}
