/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Every limit that the device reports can be reached, and none can be passed. */

#include "suite.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <object/device.h>

static struct ibv_device_attr limits;

/* Create objects up to the limit, with @p used there already; then one goes and one comes. */
#define assert_limit(limit, used, create, destroy)            \
	do {                                                  \
		for (int made = used; made < (limit); made++) \
			assert_ok(create);                    \
		assert_ok(destroy);                           \
		assert_ok(create);                            \
		assert_refused(create, ENOMEM, "limit");      \
	} while (0)

TEST(max_pd_and_max_ah)
{
	struct end *end = end_open(rig, NULL);
	struct lbv_pd *pd;
	struct lbv_ah *ah;

	assert_limit(limits.max_pd, 1, lbv_pd_alloc(end->context, &pd), lbv_pd_dealloc(pd));
	assert_limit(limits.max_ah, 0, lbv_ah_create(end->pd, &end->attr.ah_attr, &ah),
		     lbv_ah_destroy(ah));
}

TEST(max_mr_and_max_mw_together)
{
	struct lbv_mr *mr;
	struct lbv_mw *mw;

	connect_pair(NULL);
	assert_limit(limits.max_mr, 2,
		     lbv_mr_register(responder->pd, responder->buffer, 8, END_ACCESS, &mr),
		     lbv_mr_deregister(mr));
	assert_limit(limits.max_mw, 0, lbv_mw_alloc(responder->pd, IBV_MW_TYPE_1, &mw),
		     lbv_mw_dealloc(mw));
	assert_writable(address_in(responder, 0), lbv_mr_verbs(mr)->rkey);
}

TEST(max_cq)
{
	const struct lbv_cq_init_attr attr = {.entries = 1};
	struct end *end = end_open(rig, NULL);
	struct lbv_cq *cq;

	assert_limit(limits.max_cq, 2, lbv_cq_create(end->context, &attr, &cq), lbv_cq_destroy(cq));
}

TEST(max_srq)
{
	struct lbv_srq_init_attr attr = {.attr.max_wr = 1};
	struct end *end = end_open(rig, NULL);
	struct lbv_srq *srq;

	assert_limit(limits.max_srq, 0, lbv_srq_create(end->pd, &attr, &srq), lbv_srq_destroy(srq));
}

TEST(the_most_xrc_domains_and_handles)
{
	struct end *end = end_open(rig, &(struct end_options){.type = IBV_QPT_XRC_RECV});
	struct lbv_xrc_target *target;
	struct lbv_xrcd *xrcd;

	assert_limit(LBV_MAX_XRCD, 1, lbv_xrcd_open(end->context, -1, O_CREAT, &xrcd),
		     lbv_xrcd_close(xrcd));
	assert_limit(LBV_MAX_XRC_TARGET, 1, lbv_xrc_target_open(end->xrcd, end->qp_num, 0, &target),
		     lbv_xrc_target_close(target));
}

TEST(the_most_contexts)
{
	static struct lbv_context *contexts[LBV_MAX_CONTEXT];
	struct lbv_context *extra;
	struct rlimit descriptors;

	/* Each takes three descriptors. */
	assert_int_equal(getrlimit(RLIMIT_NOFILE, &descriptors), 0);
	descriptors.rlim_cur = descriptors.rlim_max;
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &descriptors), 0);
	for (size_t i = 0; i < RTE_DIM(contexts); i++)
		assert_ok(lbv_context_open(rig->device, 0, &contexts[i]));
	assert_refused(lbv_context_open(rig->device, 0, &extra), ENOMEM, "limit");
	for (size_t i = 0; i < RTE_DIM(contexts); i++)
		lbv_context_close(contexts[i]);
	connect_pair(NULL);
	exchange(1, 8);
}

TEST(max_qp)
{
	struct lbv_qp_init_attr attr = {RC, {1, 1, 1, 1}};

	open_pair(NULL);
	attr.send_cq = requester->send_cq;
	attr.recv_cq = requester->recv_cq;
	assert_limit(limits.max_qp, 2, lbv_qp_create(requester->pd, &attr, &requester->qp),
		     lbv_qp_destroy(requester->qp));
	responder->attr.dest_qp_num = lbv_qp_num(requester->qp);
	start_pair();
	exchange(1, 8);
}

static void
fill_and_drain_queues(bool srq)
{
	const uint32_t depth = srq ? limits.max_srq_wr : limits.max_qp_wr;
	struct ibv_recv_wr receive = {0};
	struct request request;
	struct ibv_wc wc;

	connect_pair(&(struct end_options){
		.depth = depth, .sges = 1, .inline_size = 1, .cq_entries = depth, .srq = srq});
	for (uint32_t id = 0; id < depth; id++) {
		end_receive(responder, id, AT, 8);
		end_post(requester, IBV_WR_SEND, id, AT, 8);
	}
	end_request(requester, &request, IBV_WR_SEND, 0, AT, 8);
	assert_refused(lbv_post_send(requester->qp, &request.wr, NULL), ENOMEM, "send slots");
	assert_refused(end_post_receives(responder, &receive, NULL), ENOMEM, "receive slots");
	rig_settle(rig);
	for (uint32_t i = 0; i < 2 * depth; i++) {
		assert_int_equal(
			lbv_cq_poll(i % 2 ? requester->send_cq : responder->recv_cq, 1, &wc), 1);
		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		assert_int_equal(wc.wr_id, i / 2);
	}
}

TEST(max_qp_wr_and_max_srq_wr)
{
	fill_and_drain_queues(false);
	fill_and_drain_queues(true);
}

TEST(queues_beyond_the_limits_are_refused)
{
	const struct {
		struct ibv_qp_cap cap;
		const char *name;
	} too_large[] = {
		{{.max_send_wr = limits.max_qp_wr + 1}, "max_send_wr"},
		{{.max_recv_wr = limits.max_qp_wr + 1}, "max_recv_wr"},
		{{.max_send_sge = limits.max_sge + 1}, "max_send_sge"},
		{{.max_recv_sge = limits.max_sge + 1}, "max_recv_sge"},
		{{.max_inline_data = 1025}, "max_inline_data"},
	};
	struct lbv_srq_init_attr deep = {.attr = {limits.max_srq_wr + 1, 1}};
	struct lbv_srq_init_attr wide = {.attr = {1, limits.max_srq_sge + 1}};
	struct end *end = end_open(rig, &(struct end_options){.depth = limits.max_qp_wr,
							      .sges = limits.max_sge,
							      .inline_size = 1024});
	struct lbv_srq *srq;
	struct lbv_qp *qp;

	for (size_t i = 0; i < RTE_DIM(too_large); i++) {
		struct lbv_qp_init_attr attr = {RC, too_large[i].cap, end->send_cq, end->recv_cq};

		assert_refused(lbv_qp_create(end->pd, &attr, &qp), EINVAL, too_large[i].name);
	}
	assert_refused(lbv_srq_create(end->pd, &deep, &srq), EINVAL, "max_srq_wr");
	assert_refused(lbv_srq_create(end->pd, &wide, &srq), EINVAL, "max_srq_sge");
}

TEST(max_cqe)
{
	struct lbv_cq_init_attr attr = {.entries = limits.max_cqe + 1};
	struct ibv_recv_wr chain[1024] = {0};
	static struct ibv_wc wc[RTE_DIM(chain)];
	uint32_t depth = limits.max_qp_wr;
	struct lbv_qp_init_attr qp_attr = {RC, {.max_recv_wr = depth}};
	struct end *end = end_open(rig, NULL);
	int held = 0, count;

	assert_refused(lbv_cq_create(end->context, &attr, &end->recv_cq), EINVAL, "max_cqe");
	assert_refused(lbv_cq_resize(end->recv_cq, attr.entries), EINVAL, "max_cqe");
	assert_ok(lbv_cq_resize(end->recv_cq, limits.max_cqe));
	qp_attr.send_cq = end->send_cq;
	qp_attr.recv_cq = end->recv_cq;
	for (size_t i = 1; i < RTE_DIM(chain); i++)
		chain[i - 1].next = &chain[i];
	/* Flushed receives fill it, and the last is one too many. */
	for (int posted = 0; posted <= limits.max_cqe; posted += RTE_DIM(chain)) {
		if (posted % depth == 0) {
			assert_ok(lbv_qp_create(end->pd, &qp_attr, &end->qp));
			end_move(end, IBV_QPS_INIT);
			end_move(end, IBV_QPS_ERR);
		}
		assert_ok(lbv_post_recv(end->qp, chain, NULL));
	}
	expect_event(end, IBV_EVENT_CQ_ERR, END_RECV_CQ);
	while ((count = lbv_cq_poll(end->recv_cq, RTE_DIM(wc), wc)) > 0)
		held += count;
	assert_int_equal(held, limits.max_cqe);
}

TEST(max_mcast_grp_and_max_mcast_qp_attach)
{
	struct end *end = end_open(rig, &(struct end_options){.type = UD});
	struct lbv_qp_init_attr attr = {UD, .send_cq = end->send_cq, .recv_cq = end->recv_cq};
	union ibv_gid group = {.raw = {0xff, 0x0e}};
	struct lbv_qp *qp = NULL;

	assert_int_equal(limits.max_total_mcast_qp_attach,
			 limits.max_mcast_grp * limits.max_mcast_qp_attach);
	for (int member = 0; member < limits.max_mcast_qp_attach; member++) {
		assert_ok(lbv_qp_create(end->pd, &attr, &qp));
		for (int i = 0; i < limits.max_mcast_grp; i++) {
			group.global.interface_id = htobe64(i);
			assert_ok(lbv_qp_attach_mcast(qp, &group));
		}
	}
	assert_refused(lbv_qp_attach_mcast(end->qp, &group), ENOMEM, "limit");
	group.global.interface_id = htobe64(limits.max_mcast_grp);
	assert_refused(lbv_qp_attach_mcast(qp, &group), ENOMEM, "limit");
}

/* Every piece of a message names the same buffer. */
TEST(max_msg_sz_in_max_sge_pieces)
{
	struct ibv_sge from[32], to[RTE_DIM(from)];
	struct ibv_recv_wr receive = {.sg_list = to, .num_sge = RTE_DIM(to)};
	struct ibv_port_attr port;
	struct request request;
	uint32_t piece;

	assert_int_equal(limits.max_sge, RTE_DIM(from));
	assert_ok(lbv_query_port(rig->device, LBV_PORT, &port));
	piece = port.max_msg_sz / RTE_DIM(from);
	open_pair(&(struct end_options){.size = piece + 1, .sges = RTE_DIM(from)});
	requester->attr.path_mtu = IBV_MTU_4096;
	responder->attr.path_mtu = IBV_MTU_4096;
	start_pair();
	for (size_t i = 0; i < RTE_DIM(from); i++) {
		from[i] = (struct ibv_sge){address_in(requester, 0), piece, requester->key};
		to[i] = (struct ibv_sge){address_in(responder, 0), piece, responder->key};
	}
	end_request(requester, &request, IBV_WR_SEND, 1, 0, 0)->sg_list = from;
	request.wr.num_sge = RTE_DIM(from);
	assert_ok(end_post_receives(responder, &receive, NULL));
	assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	from[0].length++;
	assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	expect_send(requester, 1, IBV_WC_SUCCESS);
	expect_send(requester, 1, IBV_WC_LOC_LEN_ERR);
	assert_int_equal(expect_recv(responder, 0, IBV_WC_SUCCESS).byte_len, port.max_msg_sz);
	assert_true(memcmp(responder->buffer, requester->buffer, piece) == 0);
}

/* The other tests move messages at these values, and see the next one refused. */
TEST(the_ends_use_the_reported_reads_and_pieces)
{
	struct end *end = end_open(rig, NULL);

	assert_int_equal(limits.max_qp_rd_atom, end->attr.max_dest_rd_atomic);
	assert_int_equal(limits.max_qp_init_rd_atom, end->attr.max_rd_atomic);
	assert_int_equal(limits.max_sge_rd, limits.max_sge);
	assert_int_equal(limits.max_srq_sge, limits.max_sge);
}

int
test_limits(void)
{
	const struct CMUnitTest on_each_path[] = {
		ONCE(max_qp),
		ONCE(max_qp_wr_and_max_srq_wr),
		ONCE(max_mcast_grp_and_max_mcast_qp_attach),
		ONCE(max_msg_sz_in_max_sge_pieces),
	};
	const struct CMUnitTest on_no_path[] = {
		ONCE(max_pd_and_max_ah),
		ONCE(max_mr_and_max_mw_together),
		ONCE(max_cq),
		ONCE(max_srq),
		ONCE(the_most_xrc_domains_and_handles),
		ONCE(the_most_contexts),
		ONCE(max_cqe),
		ONCE(queues_beyond_the_limits_are_refused),
		ONCE(the_ends_use_the_reported_reads_and_pieces),
	};
	struct ibv_device_attr_ex attr;

	lbv_query_device(rig->device, &attr);
	limits = attr.orig_attr;
	return cmocka_run_group_tests(on_each_path, NULL, NULL) +
	       (on_wire ? 0 : cmocka_run_group_tests(on_no_path, NULL, NULL));
}
