/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Devices that look like a ConnectX, and the counters that the host's tools read. */

#include "suite.h"

#include <arpa/inet.h>

#include <server/counter_names.h>

#define IPV4_GID 3

static struct rig *near, *far;

static int
set_up(void **state)
{
	transport = (uintptr_t)*state;
	near = suite_rig(&(struct lbv_device_config){.devices = 2, .like = LBV_LIKE_MLX5}, on_wire);
	far = rig_at(near, 1);
	return 0;
}

static int
tear_down(void **state __rte_unused)
{
	rig_destroy(near);
	return 0;
}

/* From the first device to the second, each at its own GID. */
static void
connect_by(uint8_t near_gid, uint8_t far_gid)
{
	requester = end_open(near, &(struct end_options){transport});
	responder = end_open(far, &(struct end_options){transport});
	requester->attr.ah_attr.grh.sgid_index = near_gid;
	responder->attr.ah_attr.grh.sgid_index = far_gid;
	end_connect(requester, responder);
}

static uint64_t
counter(const struct rig *of, const char *name)
{
	struct lbv_named_counters lists[2];

	lbv_standard_counters(of->device, &lists[0]);
	lbv_hardware_counters(of->device, &lists[1]);
	for (size_t list = 0; list < RTE_DIM(lists); list++)
		for (unsigned int i = 0; i < lists[list].count; i++)
			if (strcmp(lists[list].items[i].name, name) == 0)
				return lists[list].items[i].value;
	fail_msg("there is no counter %s", name);
	return 0;
}

#define assert_counted(of, name, value) assert_int_equal(counter(of, name), value)

static void
assert_pair_of_gids(const struct rig *of, uint32_t index, const char *text)
{
	struct ibv_gid_entry v1, v2;
	union ibv_gid gid;

	assert_int_equal(inet_pton(AF_INET6, text, &gid), 1);
	assert_ok(lbv_query_gid_entry(of->device, index, &v1));
	assert_ok(lbv_query_gid_entry(of->device, index + 1, &v2));
	assert_memory_equal(&v1.gid, &gid, sizeof(gid));
	assert_memory_equal(&v2.gid, &gid, sizeof(gid));
	assert_int_equal(v1.gid_type, IBV_GID_TYPE_ROCE_V1);
	assert_int_equal(v2.gid_type, IBV_GID_TYPE_ROCE_V2);
}

TEST(names_and_gids_are_those_of_a_connectx)
{
	const union ibv_gid later = {.raw = {0xfd, 'x', [15] = 1}};
	struct ibv_device_attr_ex own, like;
	struct lbv_device *none;
	int index;

	assert_string_equal(lbv_device_name(near->device), "mlx5_0");
	assert_string_equal(lbv_device_name(far->device), "mlx5_1");
	lbv_query_device(rig->device, &own);
	lbv_query_device(far->device, &like);
	assert_int_equal(like.orig_attr.vendor_part_id, 4119);
	assert_int_equal(like.orig_attr.vendor_id, own.orig_attr.vendor_id);
	assert_pair_of_gids(near, 0, "fe80::6c62:767f:0:101");
	assert_pair_of_gids(near, 2, "::ffff:127.0.0.1");
	assert_pair_of_gids(near, 4, "::1");
	assert_pair_of_gids(far, 0, "fe80::6c62:767f:0:102");
	assert_pair_of_gids(far, 2, "::ffff:127.0.0.2");
	index = lbv_port_add_gid(near->device, &later);
	assert_pair_of_gids(near, index - 1, "fd78::1");
	assert_int_equal(lbv_port_add_gid(near->device, &later), index);
	assert_refused(lbv_device_create(&(struct lbv_device_config){.like = 2}, &none), EINVAL,
		       "LBV_LIKE_MLX5");
}

TEST(every_gid_carries_traffic)
{
	for (uint8_t index = 0; index < 6; index++) {
		connect_by(index, index ^ 1);
		exchange(index, 100);
	}
	assert_int_equal(rig_stats(near).messages, 6);
	assert_int_equal(rig_stats(far).receives, 6);
	assert_counted(near, "port_xmit_data", 150);
	assert_counted(far, "port_rcv_data", 150);
	assert_counted(near, "port_rcv_data", 0);
}

static int
create_qp(const struct end *end, struct ibv_qp_cap *cap)
{
	struct lbv_qp_init_attr init = {
		.type = transport, .send_cq = end->send_cq, .recv_cq = end->recv_cq, .cap = *cap};
	struct lbv_qp *qp;
	int ret = lbv_qp_create(end->pd, &init, &qp);

	*cap = init.cap;
	return ret;
}

static int
create_srq(const struct end *end, uint32_t max_wr, uint32_t max_sge)
{
	struct lbv_srq *srq;

	return lbv_srq_create(end->pd, &(struct lbv_srq_init_attr){.attr = {max_wr, max_sge}},
			      &srq);
}

TEST(the_lower_limits_hold)
{
	const uint32_t most_inline = transport == UD ? 956 : 828;
	struct ibv_qp_cap cap = {1, 1, 30, 30, most_inline};
	struct end *end = end_open(near, NULL);
	struct ibv_device_attr_ex attr;
	struct lbv_dm *dm;

	lbv_query_device(near->device, &attr);
	assert_int_equal(attr.orig_attr.max_sge, 30);
	assert_int_equal(attr.orig_attr.max_sge_rd, 30);
	assert_int_equal(attr.orig_attr.max_srq_sge, 31);
	assert_int_equal(attr.orig_attr.max_srq_wr, 32767);
	assert_ok(create_qp(end, &cap));
	assert_int_equal(cap.max_inline_data, most_inline);
	cap.max_inline_data++;
	assert_refused(create_qp(end, &cap), EINVAL, "max_inline_data");
	assert_refused(create_qp(end, &(struct ibv_qp_cap){1, 1, 31, 1}), EINVAL, "limit of 30");
	assert_refused(create_qp(end, &(struct ibv_qp_cap){1, 1, 1, 31}), EINVAL, "limit of 30");
	assert_ok(create_srq(end, 32767, 31));
	assert_refused(create_srq(end, 32768, 1), EINVAL, "32767");
	assert_refused(create_srq(end, 1, 32), EINVAL, "max_srq_sge, 31");
	assert_int_equal(attr.max_dm_size, 131072);
	assert_refused(lbv_dm_alloc(end->context, 131073, 0, &dm), EINVAL, "131072");
	assert_int_equal(attr.cq_mod_caps.max_cq_period, 4095);
	assert_ok(lbv_cq_moderate(end->send_cq, 1, 4095));
	assert_refused(lbv_cq_moderate(end->send_cq, 1, 4096), EINVAL, "4095");
}

TEST(a_send_that_is_too_large_for_its_slot_gives_enomem)
{
	struct request request;

	connect_by(IPV4_GID, IPV4_GID);
	end_request(requester, &request, IBV_WR_SEND, 1, AT, requester->cap.max_inline_data + 1);
	request.wr.send_flags |= IBV_SEND_INLINE;
	assert_refused(lbv_post_send(requester->qp, &request.wr, NULL), ENOMEM, "inline bytes");
	end_request(requester, &request, IBV_WR_SEND, 2, AT, 8);
	request.wr.num_sge = (int)requester->cap.max_send_sge + 1;
	assert_refused(lbv_post_send(requester->qp, &request.wr, NULL), ENOMEM, "SGEs exceed");
	exchange(3, 8);
}

TEST(an_opcode_of_another_qp_type_fails_in_the_device)
{
	static const enum ibv_wr_opcode opcodes[] = {IBV_WR_RDMA_READ, IBV_WR_ATOMIC_CMP_AND_SWP,
						     IBV_WR_SEND_WITH_INV, IBV_WR_RDMA_WRITE};
	struct request request;

	for (size_t i = 0; i < RTE_DIM(opcodes) - (transport == UC); i++) {
		connect_by(IPV4_GID, IPV4_GID);
		end_request(requester, &request, IBV_WR_TSO, 0, AT, 8);
		assert_refused(lbv_post_send(requester->qp, &request.wr, NULL), EINVAL, "opcode");
		end_receive(responder, 1, AT, 8);
		end_post(requester, IBV_WR_SEND, 1, AT, 8);
		end_post(requester, opcodes[i], 2, AT, 8);
		end_post(requester, IBV_WR_SEND, 3, AT, 8);
		expect_send(requester, 1, IBV_WC_SUCCESS);
		expect_send(requester, 2, IBV_WC_LOC_QP_OP_ERR);
		expect_send(requester, 3, IBV_WC_WR_FLUSH_ERR);
		assert_int_equal(end_state(requester), IBV_QPS_SQE);
		expect_recv(responder, 1, IBV_WC_SUCCESS);
		expect_untouched(responder, AT - GRH_SIZE, GRH_SIZE + 8);
	}
	assert_logged(near, "QP does not take this opcode");
}

static void
complete(enum ibv_wr_opcode opcode, uint32_t length, enum ibv_wc_status status)
{
	end_post(requester, opcode, 1, AT, length);
	if (status != IBV_WC_SUCCESS)
		rig_advance(near, ALL_RETRIES_NS + 1);
	expect_send(requester, 1, status);
}

TEST(data_is_counted_in_the_direction_in_which_it_goes)
{
	connect_by(IPV4_GID, IPV4_GID);
	complete(IBV_WR_RDMA_WRITE, 40000, IBV_WC_SUCCESS);
	complete(IBV_WR_RDMA_WRITE, 400, IBV_WC_SUCCESS);
	complete(IBV_WR_RDMA_READ, 8000, IBV_WC_SUCCESS);
	complete(IBV_WR_ATOMIC_FETCH_AND_ADD, 8, IBV_WC_SUCCESS);
	assert_counted(near, "port_xmit_data", 10102);
	assert_counted(far, "port_rcv_data", 10102);
	assert_counted(far, "port_xmit_data", 2000);
	assert_counted(near, "port_rcv_data", 2000);
	assert_counted(far, "rx_write_requests", 2);
	assert_counted(far, "rx_read_requests", 1);
	assert_counted(far, "rx_atomic_requests", 1);
	assert_counted(near, "rx_write_requests", 0);
	assert_counted(far, "unicast_rcv_packets", rig_stats(near).tx_packets);
	lbv_stats_reset(far->device);
	assert_counted(far, "port_rcv_data", 0);
}

TEST(multicast_frames_are_counted_apart)
{
	struct ibv_ah_attr group =
		usual_address((union ibv_gid){.raw = {[10] = 0xff, 0xff, 239, 1, 2, 3}});
	struct request request;
	struct lbv_ah *ah;

	connect_by(IPV4_GID, IPV4_GID);
	exchange(1, 8);
	group.grh.sgid_index = IPV4_GID;
	assert_ok(lbv_ah_create(requester->pd, &group, &ah));
	end_request(requester, &request, IBV_WR_SEND, 2, AT, 8);
	request_address(&request, lbv_ah_verbs(ah), 0xffffff);
	assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	expect_send(requester, 2, IBV_WC_SUCCESS);
	assert_counted(near, "unicast_xmit_packets", on_wire);
	assert_counted(near, "multicast_xmit_packets", on_wire);
	assert_counted(far, "unicast_rcv_packets", on_wire);
}

TEST(refusals_are_counted_at_both_ends)
{
	connect_by(IPV4_GID, IPV4_GID);
	complete(IBV_WR_SEND, 8, IBV_WC_RNR_RETRY_EXC_ERR);
	assert_counted(far, "out_of_buffer", 1);
	assert_counted(near, "rnr_nak_retry_err", 1);
	assert_counted(near, "req_rnr_retries_exceeded", 1);
	complete(IBV_WR_SEND, 8, IBV_WC_WR_FLUSH_ERR);
	assert_counted(near, "req_cqe_flush_error", 1);

	connect_by(IPV4_GID, IPV4_GID);
	end_receive(responder, 1, AT, 4);
	end_receive(responder, 2, AT, 4);
	complete(IBV_WR_SEND, 8, IBV_WC_REM_INV_REQ_ERR);
	assert_counted(near, "req_remote_invalid_request", 1);
	assert_counted(far, "resp_local_length_error", 1);
	assert_counted(far, "resp_cqe_flush_error", 1);
	assert_counted(far, "resp_cqe_error", 2);

	connect_by(IPV4_GID, IPV4_GID);
	assert_ok(lbv_mr_deregister(responder->mr));
	complete(IBV_WR_RDMA_WRITE, 8, IBV_WC_REM_ACCESS_ERR);
	assert_counted(near, "req_remote_access_errors", 1);
	assert_counted(far, "resp_remote_access_errors", 1);
	assert_counted(near, "req_cqe_error", 4);
	assert_counted(near, "resp_cqe_error", 0);
}

static void
expect_psn_off_by(int distance)
{
	connect_by(IPV4_GID, IPV4_GID);
	end_move(responder, IBV_QPS_RESET);
	responder->attr.rq_psn += distance;
	end_move(responder, IBV_QPS_RTS);
}

TEST(losses_are_counted_at_both_ends)
{
	connect_by(IPV4_GID, IPV4_GID);
	lbv_port_set_up(far->device, false);
	complete(IBV_WR_RDMA_WRITE, 8, IBV_WC_RETRY_EXC_ERR);
	lbv_port_set_up(far->device, true);
	assert_counted(near, "local_ack_timeout_err", 8);
	assert_counted(near, "req_transport_retries_exceeded", 1);
	assert_counted(near, "roce_adp_retrans", rig_stats(near).retransmits - 7);
	assert_counted(far, "link_downed", 1);
	assert_counted(near, "link_downed", 0);

	expect_psn_off_by(-1);
	complete(IBV_WR_RDMA_WRITE, 8, IBV_WC_RETRY_EXC_ERR);
	assert_counted(far, "out_of_sequence", 1);
	assert_counted(far, "duplicate_request", 0);
	expect_psn_off_by(1);
	complete(IBV_WR_RDMA_WRITE, 8, IBV_WC_SUCCESS);
	assert_counted(far, "duplicate_request", 1);
}

#define LIKE(type, test)                                                  \
	{                                                                 \
#test " on " #type, test, set_up, tear_down, (void *)type \
	}

int
test_like(void)
{
	const struct CMUnitTest tests[] = {
		LIKE(RC, names_and_gids_are_those_of_a_connectx),
		LIKE(RC, every_gid_carries_traffic),
		LIKE(UD, every_gid_carries_traffic),
		LIKE(RC, the_lower_limits_hold),
		LIKE(UD, the_lower_limits_hold),
		LIKE(RC, a_send_that_is_too_large_for_its_slot_gives_enomem),
		LIKE(UC, an_opcode_of_another_qp_type_fails_in_the_device),
		LIKE(UD, an_opcode_of_another_qp_type_fails_in_the_device),
		LIKE(RC, data_is_counted_in_the_direction_in_which_it_goes),
		LIKE(UD, multicast_frames_are_counted_apart),
		LIKE(RC, refusals_are_counted_at_both_ends),
		LIKE(RC, losses_are_counted_at_both_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
