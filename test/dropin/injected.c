/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The inline verbs under rules that lbverbs-ctl arms just before each call. */

#include <stdio.h>
#include <sys/wait.h>

#include "fixture.h"

static void
command(const char *words, const char *more)
{
	int status;
	pid_t child = fork();

	if (child == 0)
		_exit(execlp("lbverbs-ctl", "lbverbs-ctl", "fail", words, more, NULL));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

/* The call's value, when its rule is the only one. */
#define UNDER_RULE(verb, ...)                                                           \
	(command("none", NULL), command("verb=" #verb, ",nth=1,errno=EDOM"), errno = 0, \
	 verb(__VA_ARGS__))
#define assert_gives_errno(...) assert_int_equal(UNDER_RULE(__VA_ARGS__), EDOM)
#define assert_gives_null(...) assert_true(UNDER_RULE(__VA_ARGS__) == NULL && errno == EDOM)

static void
posting_and_polling_fail_once(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_srq *srq =
		ibv_create_srq(fixture->pd, &(struct ibv_srq_init_attr){.attr = {4, 1}});
	struct ibv_send_wr send = {.opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_SIGNALED};
	struct ibv_recv_wr receive = {0}, *bad_receive = NULL;
	struct ibv_send_wr *bad = NULL;
	struct ibv_wc wc;

	assert_gives_errno(ibv_post_send, fixture->sender, &send, &bad);
	assert_ptr_equal(bad, &send);
	fixture_prove(fixture, 1);
	assert_gives_errno(ibv_post_recv, fixture->receiver, &receive, &bad_receive);
	assert_ptr_equal(bad_receive, &receive);
	assert_gives_errno(ibv_post_srq_recv, srq, &receive, &bad_receive);
	assert_gives_errno(ibv_req_notify_cq, fixture->cq, 0);
	assert_int_equal(UNDER_RULE(ibv_poll_cq, fixture->cq, 1, &wc), -EDOM);
	assert_int_equal(ibv_poll_cq(fixture->cq, 1, &wc), 0);
	assert_gives_errno(ibv_get_srq_num, srq, &(uint32_t){0});
	assert_int_equal(ibv_destroy_srq(srq), 0);
}

static void
the_extended_calls_fail(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_context *context = fixture->context;
	struct ibv_cq_init_attr_ex cq_attr = {.cqe = 4};
	struct ibv_cq_ex *cq = ibv_create_cq_ex(context, &cq_attr);
	struct ibv_qp *qp = create_extended_qp(fixture->pd, fixture->cq, IBV_QPT_RC);
	struct ibv_mw *mw = ibv_alloc_mw(fixture->pd, IBV_MW_TYPE_1);
	struct ibv_device_attr_ex device;
	struct ibv_gid_entry entry;
	struct ibv_port_attr port;

	assert_gives_errno(ibv_start_poll, cq, &(struct ibv_poll_cq_attr){0});
	assert_gives_errno(ibv_next_poll, cq);
	ibv_wr_start(ibv_qp_to_qp_ex(qp));
	assert_gives_errno(ibv_wr_complete, ibv_qp_to_qp_ex(qp));
	assert_gives_null(ibv_create_cq_ex, context, &cq_attr);
	assert_gives_null(ibv_create_qp_ex, context, &(struct ibv_qp_init_attr_ex){0});
	assert_gives_null(ibv_create_srq_ex, context,
			  &(struct ibv_srq_init_attr_ex){.comp_mask = IBV_SRQ_INIT_ATTR_CQ});
	assert_gives_null(ibv_open_xrcd, context, &(struct ibv_xrcd_init_attr){0});
	assert_gives_null(ibv_alloc_td, context, &(struct ibv_td_init_attr){0});
	assert_gives_null(ibv_alloc_dm, context, &(struct ibv_alloc_dm_attr){.length = 8});
	assert_gives_null(ibv_alloc_mw, fixture->pd, IBV_MW_TYPE_1);
	assert_gives_errno(ibv_bind_mw, fixture->sender, mw, &(struct ibv_mw_bind){0});
	assert_gives_errno(ibv_dealloc_mw, mw);
	assert_gives_errno(ibv_query_device_ex, context, NULL, &device);
	assert_gives_errno(ibv_query_port, context, 1, &port);
	assert_gives_errno(ibv_query_gid_ex, context, 1, 0, &entry, 0);
	assert_gives_null(ibv_reg_mr, fixture->pd, &port, sizeof(port),
			  IBV_ACCESS_RELAXED_ORDERING);
	assert_int_equal(ibv_dealloc_mw(mw), 0);
	assert_int_equal(ibv_destroy_qp(qp), 0);
	assert_int_equal(ibv_destroy_cq(ibv_cq_ex_to_cq(cq)), 0);
}

static void
each_process_counts_its_own(void **state)
{
	const struct fixture *fixture = *state;
	union ibv_gid gid;
	int status;

	command("verb=ibv_query_gid,nth=2", NULL);
	assert_int_equal(ibv_query_gid(fixture->context, 1, 0, &gid), 0);
	if (fork() == 0) {
		const int first = ibv_query_gid(fixture->context, 1, 0, &gid);

		_exit(first != 0 || ibv_query_gid(fixture->context, 1, 0, &gid) == 0);
	}
	assert_true(wait(&status) > 0 && status == 0);
	assert_int_equal(ibv_query_gid(fixture->context, 1, 0, &gid), -1);
}

static void
a_qp_or_a_device_narrows_a_rule(void **state)
{
	struct fixture *fixture = *state;
	char more[32];

	snprintf(more, sizeof(more), ",qp=%u", fixture->receiver->qp_num);
	command("verb=ibv_post_recv", more);
	command("verb=ibv_post_send,device=lbv1", NULL);
	assert_int_equal(fixture_post_recv(fixture, fixture->sender, 1), 0);
	assert_int_equal(fixture_post_recv(fixture, fixture->receiver, 1), ENOMEM);
	fixture_prove(fixture, 1);
	command("verb=ibv_post_send,device=lbv0", NULL);
	assert_int_equal(fixture_post(fixture, IBV_WR_RDMA_WRITE, 1, fixture->mr->rkey), ENOMEM);
	command("none", NULL);
	fixture_prove(fixture, 2);
}

int
main(void)
{
	static const struct CMUnitTest tests[] = {
		FIXTURE_TEST(posting_and_polling_fail_once),
		FIXTURE_TEST(the_extended_calls_fail),
		FIXTURE_TEST(each_process_counts_its_own),
		FIXTURE_TEST(a_qp_or_a_device_narrows_a_rule),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
