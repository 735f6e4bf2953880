/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* ibv_wr_*(), extended CQs, and parent domains. */

#include "rig.h"

static struct ibv_qp_ex *
start(struct ibv_qp *qp, uint64_t wr_id)
{
	struct ibv_qp_ex *ex = ibv_qp_to_qp_ex(qp);

	ibv_wr_start(ex);
	ex->wr_id = wr_id;
	ex->wr_flags = IBV_SEND_SIGNALED;
	return ex;
}

static void
add_write(struct rig *rig, struct ibv_qp_ex *ex)
{
	ibv_wr_rdma_write(ex, rig->mr->rkey, (uintptr_t)rig->target);
	ibv_wr_set_sge(ex, rig->mr->lkey, (uintptr_t)rig->source, 8);
}

static void
inline_pieces_are_summed_and_copied_at_once(void **state)
{
	struct rig *rig = *state;
	char word[] = "abc";
	const struct ibv_data_buf pieces[] = {{word, 3}, {NULL, 0}, {word, 1}, {word + 1, 3}};
	struct ibv_qp_ex *ex = start(rig->sender, 1);

	ibv_wr_rdma_write(ex, rig->mr->rkey, (uintptr_t)rig->target);
	ibv_wr_set_inline_data_list(ex, 4, pieces);
	memset(word, 'x', 3);
	assert_int_equal(ibv_wr_complete(ex), 0);
	rig_expect(rig->cq, 1, IBV_WC_SUCCESS);
	assert_string_equal(rig->target, "abcabc");
}

static void
a_bad_request_fails_its_whole_batch(void **state)
{
	struct rig *rig = *state;
	const struct ibv_data_buf too_long[] = {{rig->source, 8}, {rig->source, RIG_HALF}};
	const struct ibv_data_buf wrapping[] = {{rig->source, 8}, {rig->source, SIZE_MAX}};
	const struct ibv_sge too_many[100] = {0};

	for (int fault = 0; fault < 4; fault++) {
		struct ibv_qp_ex *ex = start(rig->sender, 1);

		add_write(rig, ex);
		ibv_wr_send(ex);
		if (fault < 2)
			ibv_wr_set_inline_data_list(ex, 2, fault == 0 ? too_long : wrapping);
		else if (fault == 2)
			ibv_wr_set_sge_list(ex, 100, too_many);
		for (int i = 0; i < (fault == 3 ? 100 * RIG_DEPTH : 1); i++)
			add_write(rig, ex);
		assert_int_equal(ibv_wr_complete(ex), fault == 3 ? ENOMEM : EINVAL);
		rig_prove(rig, 10 + fault);
	}
}

static void
an_aborted_batch_posts_nothing(void **state)
{
	struct rig *rig = *state;
	struct ibv_qp_ex *ex = start(rig->sender, 1);

	add_write(rig, ex);
	add_write(rig, ex);
	ibv_wr_abort(ex);
	rig_prove(rig, 2);
}

static void
atomics_and_reads_run_in_one_batch(void **state)
{
	struct rig *rig = *state;
	const uint64_t expected[] = {40, 42, 7};
	uint64_t target = (uintptr_t)rig->target;
	struct ibv_qp_ex *ex = start(rig->sender, 0);

	ibv_wr_atomic_write(ex, rig->mr->rkey, target, &expected[0]);
	ex->wr_id++;
	ibv_wr_atomic_fetch_add(ex, rig->mr->rkey, target, 2);
	ibv_wr_set_sge(ex, rig->mr->lkey, (uintptr_t)&rig->source[0], 8);
	ex->wr_id++;
	ibv_wr_atomic_cmp_swp(ex, rig->mr->rkey, target, 42, 7);
	ibv_wr_set_sge(ex, rig->mr->lkey, (uintptr_t)&rig->source[8], 8);
	ex->wr_id++;
	ibv_wr_rdma_read(ex, rig->mr->rkey, target);
	ibv_wr_set_sge(ex, rig->mr->lkey, (uintptr_t)&rig->source[16], 8);
	assert_int_equal(ibv_wr_complete(ex), 0);
	for (int i = 0; i < 4; i++)
		rig_expect(rig->cq, i, IBV_WC_SUCCESS);
	assert_memory_equal(rig->source, expected, sizeof(expected));
}

static void
a_window_is_bound_used_and_invalidated(void **state)
{
	struct rig *rig = *state;
	struct ibv_mw *mw = ibv_alloc_mw(rig->pd, IBV_MW_TYPE_2);
	const struct ibv_mw_bind_info info = {rig->mr, (uintptr_t)rig->target, 8,
					      IBV_ACCESS_REMOTE_WRITE};
	uint32_t rkey = ibv_inc_rkey(mw->rkey);
	struct ibv_qp_ex *ex = start(rig->receiver, 1);

	ibv_wr_bind_mw(ex, mw, rkey, &info);
	assert_int_equal(ibv_wr_complete(ex), 0);
	rig_expect(rig->cq, 1, IBV_WC_SUCCESS);
	assert_int_equal(rig_post(rig, IBV_WR_RDMA_WRITE, 2, rkey), 0);
	rig_expect(rig->cq, 2, IBV_WC_SUCCESS);
	ibv_wr_local_inv(start(rig->receiver, 3), rkey);
	assert_int_equal(ibv_wr_complete(ex), 0);
	rig_expect(rig->cq, 3, IBV_WC_SUCCESS);
	assert_int_equal(rig_post(rig, IBV_WR_RDMA_WRITE, 4, rkey), 0);
	rig_expect(rig->cq, 4, IBV_WC_REM_ACCESS_ERR);
	assert_int_equal(ibv_dealloc_mw(mw), 0);
}

/* The address is set after the data, and only the receive completes. */
static void
send_datagram(struct rig *rig, struct ibv_qp *qp, struct ibv_ah *ah)
{
	struct ibv_qp_ex *ex;

	assert_non_null(ah);
	assert_int_equal(rig_post_recv(rig, qp, 5), 0);
	ex = start(qp, 0);
	ex->wr_flags = 0;
	ibv_wr_send_imm(ex, htobe32(77));
	ibv_wr_set_inline_data(ex, (char[]){"hello"}, 6);
	ibv_wr_set_ud_addr(ex, ah, qp->qp_num, RIG_QKEY);
	assert_int_equal(ibv_wr_complete(ex), 0);
	assert_int_equal(ibv_destroy_ah(ah), 0);
}

static uint64_t
device_clock(struct ibv_context *context)
{
	struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};

	assert_int_equal(ibv_query_rt_values_ex(context, &values), 0);
	return values.raw_clock.tv_nsec;
}

static void
an_extended_cq_gives_every_field(void **state)
{
	struct rig *rig = *state;
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 8,
		.wc_flags = IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
			    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK,
	};
	struct ibv_cq_ex *cq = ibv_create_cq_ex(rig->context, &attr);
	struct ibv_qp *qp = rig_create_qp(rig->pd, ibv_cq_ex_to_cq(cq), IBV_QPT_UD);
	struct ibv_ah_attr address = rig_address(rig->context);
	uint64_t wall_before = rig_clock_ns(CLOCK_REALTIME);
	uint64_t before = device_clock(rig->context);
	struct ibv_poll_cq_attr poll = {0};
	uint64_t since_ns = 0;

	rig_connect(qp, 0);
	assert_int_equal(ibv_start_poll(cq, &poll), ENOENT);
	for (int round = 0; round < 2; round++) {
		struct ibv_wc wc = {.wc_flags = IBV_WC_GRH};

		send_datagram(
			rig, qp,
			round == 0 ? ibv_create_ah(rig->pd, &address)
				   : ibv_create_ah_from_wc(rig->pd, &wc, (void *)rig->target, 1));
		while (ibv_start_poll(cq, &poll) == ENOENT)
			rig_keep_waiting(&since_ns);
		assert_int_equal(cq->wr_id, 5);
		assert_int_equal(cq->status, IBV_WC_SUCCESS);
		assert_int_equal(ibv_wc_read_opcode(cq), IBV_WC_RECV);
		assert_int_equal(ibv_wc_read_byte_len(cq), sizeof(struct ibv_grh) + 6);
		assert_int_equal(ibv_wc_read_wc_flags(cq), IBV_WC_GRH | IBV_WC_WITH_IMM);
		assert_int_equal(ibv_wc_read_imm_data(cq), htobe32(77));
		assert_int_equal(ibv_wc_read_qp_num(cq), qp->qp_num);
		assert_int_equal(ibv_wc_read_src_qp(cq), qp->qp_num);
		assert_in_range(ibv_wc_read_completion_ts(cq), before, device_clock(rig->context));
		assert_in_range(ibv_wc_read_completion_wallclock_ns(cq) / 1000000000,
				wall_before / 1000000000 - 1, time(NULL) + 1);
		assert_int_equal(ibv_next_poll(cq), ENOENT);
		ibv_end_poll(cq);
		assert_string_equal(rig->target + sizeof(struct ibv_grh), "hello");
	}
	assert_int_equal(ibv_destroy_qp(qp), 0);
	assert_int_equal(ibv_destroy_cq(ibv_cq_ex_to_cq(cq)), 0);
}

static void
a_parent_domain_stands_for_its_pd(void **state)
{
	struct rig *rig = *state;
	struct ibv_td_init_attr td_attr = {0};
	struct ibv_parent_domain_init_attr attr = {
		.pd = ibv_alloc_pd(rig->context),
		.td = ibv_alloc_td(rig->context, &td_attr),
	};
	struct ibv_pd *parent = ibv_alloc_parent_domain(rig->context, &attr);
	struct rig *inner = rig_create(parent);

	assert_int_equal(ibv_rereg_mr(inner->mr, IBV_REREG_MR_CHANGE_PD, attr.pd, NULL, 0, 0), 0);
	rig_prove(inner, 6);
	assert_int_equal(ibv_dealloc_pd(parent), EBUSY);
	rig_destroy(inner);
	assert_int_equal(ibv_dealloc_pd(attr.pd), EBUSY);
	assert_int_equal(ibv_dealloc_td(attr.td), EBUSY);
	assert_int_equal(ibv_dealloc_pd(parent), 0);
	assert_int_equal(ibv_dealloc_td(attr.td), 0);
	assert_int_equal(ibv_dealloc_pd(attr.pd), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(inline_pieces_are_summed_and_copied_at_once),
		RIG_TEST(a_bad_request_fails_its_whole_batch),
		RIG_TEST(an_aborted_batch_posts_nothing),
		RIG_TEST(atomics_and_reads_run_in_one_batch),
		RIG_TEST(a_window_is_bound_used_and_invalidated),
		RIG_TEST(an_extended_cq_gives_every_field),
		RIG_TEST(a_parent_domain_stands_for_its_pd),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
