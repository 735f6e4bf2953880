/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The device and its port, the lifetimes of objects, and the explanations. */

#include "suite.h"

#include <inttypes.h>
#include <poll.h>

#include <object/device.h>
#include <object/qp.h>
#include <object/srq.h>

TEST(an_object_in_use_cannot_be_destroyed)
{
	connect_pair(&(struct end_options){.srq = true});
	assert_refused(lbv_pd_dealloc(responder->pd), EBUSY, "in use by a QP");
	assert_refused(lbv_channel_destroy(responder->channel), EBUSY, "in use by a CQ");
	assert_refused(lbv_cq_destroy(requester->send_cq), EBUSY, "in use by a QP");
	assert_refused(lbv_cq_destroy(responder->recv_cq), EBUSY, "in use by a QP");
	if (transport == XRC)
		assert_refused(lbv_xrcd_close(responder->xrcd), EBUSY, "in use by an SRQ");
	else
		assert_refused(lbv_srq_destroy(responder->srq), EBUSY, "in use by a QP");
	exchange(1, 8);
	assert_ok(transport == XRC ? lbv_xrc_target_close(responder->target)
				   : lbv_qp_destroy(responder->qp));
	assert_ok(lbv_srq_destroy(responder->srq));
	if (transport == XRC)
		assert_ok(lbv_xrcd_close(responder->xrcd));
	assert_ok(lbv_cq_destroy(responder->send_cq));
	assert_ok(lbv_cq_destroy(responder->recv_cq));
	assert_ok(lbv_channel_destroy(responder->channel));
	assert_ok(lbv_mr_deregister(responder->mr));
	assert_ok(lbv_pd_dealloc(responder->pd));
}

#define assert_holds_pd(create, destroy)                             \
	do {                                                         \
		assert_ok(create);                                   \
		assert_refused(lbv_pd_dealloc(pd), EBUSY, "in use"); \
		assert_ok(destroy);                                  \
	} while (0)

TEST(each_kind_of_object_holds_its_pd)
{
	struct end *end = end_open(rig, NULL);
	struct lbv_qp_init_attr qp_attr = {RC, .send_cq = end->send_cq, .recv_cq = end->recv_cq};
	struct lbv_srq_init_attr srq_attr = {.attr.max_wr = 1};
	struct lbv_srq *srq;
	struct lbv_pd *pd;
	struct lbv_mr *mr;
	struct lbv_mw *mw;
	struct lbv_ah *ah;
	struct lbv_qp *qp;

	assert_ok(lbv_pd_alloc(end->context, &pd));
	assert_holds_pd(lbv_mr_register(pd, end->buffer, 1, 0, &mr), lbv_mr_deregister(mr));
	assert_holds_pd(lbv_mw_alloc(pd, IBV_MW_TYPE_1, &mw), lbv_mw_dealloc(mw));
	assert_holds_pd(lbv_ah_create(pd, &end->attr.ah_attr, &ah), lbv_ah_destroy(ah));
	assert_holds_pd(lbv_srq_create(pd, &srq_attr, &srq), lbv_srq_destroy(srq));
	assert_holds_pd(lbv_qp_create(pd, &qp_attr, &qp), lbv_qp_destroy(qp));
	assert_ok(lbv_pd_dealloc(pd));
}

TEST(objects_of_another_context_and_unknown_kinds_are_refused)
{
	struct end *end = end_open(rig, NULL),
		   *other = end_open(rig, &(struct end_options){.srq = true});
	struct lbv_qp_init_attr attr = {RC, .send_cq = end->send_cq, .recv_cq = other->recv_cq};
	struct lbv_cq_init_attr cq_attr = {.entries = 1, .channel = other->channel};
	struct lbv_context *context;
	struct lbv_mw *mw;
	struct lbv_cq *cq;
	struct lbv_qp *qp;

	assert_refused(lbv_cq_create(end->context, &cq_attr, &cq), EINVAL, "another context");
	assert_refused(lbv_qp_create(end->pd, &attr, &qp), EINVAL, "another context");
	attr.recv_cq = end->recv_cq;
	attr.srq = other->srq;
	assert_refused(lbv_qp_create(end->pd, &attr, &qp), EINVAL, "another context");
	attr.srq = NULL;
	attr.flags = LBV_QP_ON_WORKER;
	attr.worker = RIG_WORKERS;
	assert_refused(lbv_qp_create(end->pd, &attr, &qp), EINVAL, "no worker 2");
	attr.flags = 1U << 31;
	assert_refused(lbv_qp_create(end->pd, &attr, &qp), EINVAL, "unknown flags");
	attr.type = 0;
	assert_refused(lbv_qp_create(end->pd, &attr, &qp), EINVAL, "type 0");
	attr.type = IBV_QPT_RAW_PACKET;
	assert_refused(lbv_qp_create(end->pd, &attr, &qp), EOPNOTSUPP, "not supported");
	assert_refused(lbv_mw_alloc(end->pd, 3, &mw), EINVAL, "type 3");
	assert_refused(lbv_context_open(rig->device, 1U << 9, &context), EINVAL, "unknown flags");
}

TEST(a_wrong_configuration_is_refused)
{
	struct lbv_device *device;

	assert_refused(lbv_device_create(&(struct lbv_device_config){.workers = 33}, &device),
		       EINVAL, "33 workers");
	assert_refused(lbv_device_create(&(struct lbv_device_config){.mtu = 6}, &device), EINVAL,
		       "MTU code 6");
	assert_refused(lbv_device_create(&(struct lbv_device_config){.idle = 2}, &device), EINVAL,
		       "idle policy");
	assert_refused(lbv_device_create(&(struct lbv_device_config){.gid.raw = {0xff}}, &device),
		       EINVAL, "multicast");
}

TEST(the_port_has_an_ipv4_and_an_ipv6_gid)
{
	const union ibv_gid ipv4 = {.raw = {[10] = 0xff, 0xff, 127, 0, 0, 1}},
			    ipv6 = {.raw[15] = 1};
	struct ibv_port_attr port;
	union ibv_gid gid;

	assert_refused(lbv_query_port(rig->device, 2, &port), EINVAL, "the only port is 1");
	assert_ok(lbv_query_port(rig->device, LBV_PORT, &port));
	assert_int_equal(port.state, IBV_PORT_ACTIVE);
	assert_int_equal(port.link_layer, IBV_LINK_LAYER_ETHERNET);
	assert_ok(lbv_query_gid(rig->device, 0, &gid));
	assert_memory_equal(&gid, &ipv4, sizeof(gid));
	assert_ok(lbv_query_gid(rig->device, 1, &gid));
	assert_memory_equal(&gid, &ipv6, sizeof(gid));
	assert_refused(lbv_query_gid(rig->device, port.gid_tbl_len - 1, &gid), ENODATA, "empty");
	assert_refused(lbv_query_gid(rig->device, port.gid_tbl_len, &gid), EINVAL, "entries");
}

TEST(port_events_reach_every_context_once)
{
	const union ibv_gid gid = {.raw = {0xfd, [15] = 1}};
	struct ibv_port_attr port;
	struct pollfd readable;

	open_pair(NULL);
	readable = (struct pollfd){lbv_context_event_fd(requester->context), POLLIN};
	assert_int_equal(poll(&readable, 1, 0), 0);
	lbv_port_set_up(rig->device, false);
	lbv_port_set_up(rig->device, false);
	assert_int_equal(poll(&readable, 1, 0), 1);
	assert_ok(lbv_query_port(rig->device, LBV_PORT, &port));
	assert_int_equal(port.state, IBV_PORT_DOWN);
	lbv_port_set_up(rig->device, true);
	assert_true(lbv_port_add_gid(rig->device, &gid) > 1);
	for (struct end *end = rig->ends; end != NULL; end = end->next) {
		expect_event(end, IBV_EVENT_PORT_ERR, 0);
		expect_event(end, IBV_EVENT_PORT_ACTIVE, 0);
		expect_event(end, IBV_EVENT_GID_CHANGE, 0);
		expect_nothing(end);
	}
	assert_int_equal(poll(&readable, 1, 0), 0);
}

TEST(an_overwritten_srq_fails_with_its_qp)
{
	struct lbv_fifo *fifo;

	connect_pair(&(struct end_options){.srq = true, .depth = 4});
	fifo = &responder->srq->fifo;
	lbv_ring_publish(&fifo->ring, fifo->tail, fifo->tail + 5);
	end_post(requester, IBV_WR_SEND, 1, AT, 8);
	expect_event(responder, IBV_EVENT_SRQ_ERR, END_SRQ);
	expect_event(responder, IBV_EVENT_QP_FATAL, END_QP);
	expect_event(responder, IBV_EVENT_QP_LAST_WQE_REACHED, END_QP);
	expect_untouched(responder, 0, 0);
}

TEST(a_failed_request_is_explained_with_its_values)
{
	uint64_t start, end;
	struct request request;

	connect_pair(NULL);
	start = address_in(responder, 0);
	end = start + responder->size;
	end_request(requester, &request, IBV_WR_RDMA_WRITE, 7, 0, 128)->wr.rdma.remote_addr =
		end - 64;
	assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	expect_send(requester, 7, IBV_WC_REM_ACCESS_ERR);
	assert_logged(rig, "QP %u wr_id 7 RDMA_WRITE: ", requester->qp_num);
	assert_logged(rig,
		      "QP %u as responder: rkey %#x covers %#" PRIx64 "..%#" PRIx64
		      ", the request ends at %#" PRIx64,
		      responder->qp_num, responder->key, start, end, end + 64);
}

/* Request 1 fails both QPs, which flushes receive 5. */
static void
read_with_a_bad_key(void)
{
	connect_pair(NULL);
	end_receive(responder, 5, AT, 8);
	responder->key ^= 1;
	end_post(requester, IBV_WR_RDMA_READ, 1, AT, 8);
}

TEST(a_flushed_receive_is_explained_by_what_failed_its_qp)
{
	read_with_a_bad_key();
	expect_recv(responder, 5, IBV_WC_WR_FLUSH_ERR);
	assert_logged(rig, "QP %u wr_id 5 RECV: flushed after rkey %#x", responder->qp_num,
		      responder->key);
}

TEST(a_garbled_note_cannot_reword_an_entry_of_another_context)
{
	read_with_a_bad_key();
	expect_send(requester, 1, IBV_WC_REM_ACCESS_ERR);
	responder->qp->status->recv_failure.serial = requester->qp->status->send_failure.serial;
	expect_recv(responder, 5, IBV_WC_WR_FLUSH_ERR);
	assert_logged(rig, "QP %u wr_id 1 RDMA_READ: ", requester->qp_num);
}

TEST(a_refused_verb_is_explained_with_its_values)
{
	open_pair(NULL);
	end_move(requester, IBV_QPS_INIT);
	requester->attr.qp_state = IBV_QPS_RTR;
	assert_refused(lbv_qp_modify(requester->qp, &requester->attr,
				     qp_mask(RC, IBV_QPS_RTR) & ~IBV_QP_MIN_RNR_TIMER),
		       EINVAL, "the mask lacks IBV_QP_MIN_RNR_TIMER");
	assert_logged(rig, "modify QP %u INIT to RTR: the mask lacks IBV_QP_MIN_RNR_TIMER",
		      requester->qp_num);
}

TEST(the_log_keeps_the_latest_errors_and_no_success)
{
	struct lbv_error errors[LBV_ERROR_LOG_SIZE + 1];
	uint64_t start = rig->log_start;
	struct lbv_mw *mw;

	connect_pair(NULL);
	exchange(1, 3 * MTU);
	assert_int_equal(lbv_errors_get(rig->device, start, errors, RTE_DIM(errors)), 0);
	for (int type = 3; type < 303; type++)
		assert_int_equal(lbv_mw_alloc(requester->pd, type, &mw), -EINVAL);
	assert_int_equal(lbv_errors_get(rig->device, start, errors, RTE_DIM(errors)),
			 LBV_ERROR_LOG_SIZE);
	assert_int_equal(errors[0].serial, start + 301 - LBV_ERROR_LOG_SIZE);
	assert_int_equal(lbv_errors_get(rig->device, start + 299, errors, RTE_DIM(errors)), 1);
	assert_int_equal(errors[0].time_ns, rig->now_ns);
	assert_string_equal(errors[0].text, "allocate window: type 302 is neither 1 nor 2");
}

/* Datagrams for one QP that has no receive, or for ever other QPs that do not exist. */
static unsigned int
flood(bool to_one_qp, struct lbv_error errors[LBV_ERROR_LOG_SIZE])
{
	const unsigned int count = 2 * LBV_ERROR_LOG_SIZE;
	struct request request;
	struct lbv_mw *mw;

	connect_pair(NULL);
	assert_int_equal(lbv_mw_alloc(requester->pd, 3, &mw), -EINVAL);
	for (unsigned int i = 0; i < count; i++) {
		end_request(requester, &request, IBV_WR_SEND, i, 0, 8);
		request.wr.wr.ud.remote_qpn += to_one_qp ? 0 : 100000 + i;
		assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
		expect_send(requester, i, IBV_WC_SUCCESS);
	}
	assert_int_equal(rig_stats(rig).dropped_requests, count);
	assert_logged(rig, "allocate window: type 3 is neither 1 nor 2");
	return lbv_errors_get(rig->device, rig->log_start, errors, LBV_ERROR_LOG_SIZE);
}

TEST(repeated_drops_are_counted_in_one_entry)
{
	struct lbv_error errors[LBV_ERROR_LOG_SIZE];

	assert_int_equal(flood(true, errors), 2);
	assert_non_null(strstr(errors[1].text, "no receive is posted (512 like this)"));
}

TEST(drops_for_many_qps_leave_room_in_the_log)
{
	struct lbv_error errors[LBV_ERROR_LOG_SIZE];

	assert_in_range(flood(false, errors), 2, LBV_ERROR_LOG_SIZE / 3);
	assert_logged(rig, "there is no such QP (");
}

int
test_objects(void)
{
	const struct CMUnitTest objects[] = {
		ON_RELIABLE(an_object_in_use_cannot_be_destroyed),
		ONCE(each_kind_of_object_holds_its_pd),
		ONCE(objects_of_another_context_and_unknown_kinds_are_refused),
		ONCE(a_wrong_configuration_is_refused),
		ONCE(the_port_has_an_ipv4_and_an_ipv6_gid),
		ONCE(port_events_reach_every_context_once),
		ONCE(an_overwritten_srq_fails_with_its_qp),
		ONCE(a_failed_request_is_explained_with_its_values),
		ONCE(a_flushed_receive_is_explained_by_what_failed_its_qp),
		ONCE(a_garbled_note_cannot_reword_an_entry_of_another_context),
		ONCE(a_refused_verb_is_explained_with_its_values),
		ONCE(the_log_keeps_the_latest_errors_and_no_success),
		ON(UD, repeated_drops_are_counted_in_one_entry),
		ON(UD, drops_for_many_qps_leave_room_in_the_log),
	};

	return cmocka_run_group_tests(objects, NULL, NULL);
}
