/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* ibv_wr_*(), extended CQs, and parent domains. */

#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/syscall.h>

#include <linux/capability.h>

#include "fixture.h"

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
add_write(struct fixture *fixture, struct ibv_qp_ex *ex)
{
	ibv_wr_rdma_write(ex, fixture->mr->rkey, (uintptr_t)fixture->target);
	ibv_wr_set_sge(ex, fixture->mr->lkey, (uintptr_t)fixture->source, 8);
}

static void
inline_pieces_are_summed_and_copied_at_once(void **state)
{
	struct fixture *fixture = *state;
	char word[] = "abc";
	const struct ibv_data_buf pieces[] = {{word, 3}, {NULL, 0}, {word, 1}, {word + 1, 3}};
	struct ibv_qp_ex *ex = start(fixture->sender, 1);

	ibv_wr_rdma_write(ex, fixture->mr->rkey, (uintptr_t)fixture->target);
	ibv_wr_set_inline_data_list(ex, 4, pieces);
	memset(word, 'x', 3);
	assert_int_equal(ibv_wr_complete(ex), 0);
	expect_completion(fixture->cq, 1, IBV_WC_SUCCESS);
	assert_string_equal(fixture->target, "abcabc");
}

static void
a_bad_request_fails_its_whole_batch(void **state)
{
	struct fixture *fixture = *state;
	const struct ibv_data_buf too_long[] = {{fixture->source, 8},
						{fixture->source, FIXTURE_HALF}};
	const struct ibv_data_buf wrapping[] = {{fixture->source, 8}, {fixture->source, SIZE_MAX}};
	const struct ibv_sge too_many[100] = {0};

	for (int fault = 0; fault < 4; fault++) {
		struct ibv_qp_ex *ex = start(fixture->sender, 1);

		add_write(fixture, ex);
		ibv_wr_send(ex);
		if (fault < 2)
			ibv_wr_set_inline_data_list(ex, 2, fault == 0 ? too_long : wrapping);
		else if (fault == 2)
			ibv_wr_set_sge_list(ex, 100, too_many);
		for (int i = 0; i < (fault == 3 ? 100 * FIXTURE_DEPTH : 1); i++)
			add_write(fixture, ex);
		assert_int_equal(ibv_wr_complete(ex), fault == 3 ? ENOMEM : EINVAL);
		fixture_prove(fixture, 10 + fault);
	}
}

static void
an_aborted_batch_posts_nothing(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_qp_ex *ex = start(fixture->sender, 1);

	add_write(fixture, ex);
	add_write(fixture, ex);
	ibv_wr_abort(ex);
	fixture_prove(fixture, 2);
}

static void
atomics_and_reads_run_in_one_batch(void **state)
{
	struct fixture *fixture = *state;
	const uint64_t expected[] = {40, 42, 7};
	uint64_t target = (uintptr_t)fixture->target;
	struct ibv_qp_ex *ex = start(fixture->sender, 0);

	ibv_wr_atomic_write(ex, fixture->mr->rkey, target, &expected[0]);
	ex->wr_id++;
	ibv_wr_atomic_fetch_add(ex, fixture->mr->rkey, target, 2);
	ibv_wr_set_sge(ex, fixture->mr->lkey, (uintptr_t)&fixture->source[0], 8);
	ex->wr_id++;
	ibv_wr_atomic_cmp_swp(ex, fixture->mr->rkey, target, 42, 7);
	ibv_wr_set_sge(ex, fixture->mr->lkey, (uintptr_t)&fixture->source[8], 8);
	ex->wr_id++;
	ibv_wr_rdma_read(ex, fixture->mr->rkey, target);
	ibv_wr_set_sge(ex, fixture->mr->lkey, (uintptr_t)&fixture->source[16], 8);
	assert_int_equal(ibv_wr_complete(ex), 0);
	for (int i = 0; i < 4; i++)
		expect_completion(fixture->cq, i, IBV_WC_SUCCESS);
	assert_memory_equal(fixture->source, expected, sizeof(expected));
}

static void
a_window_is_bound_used_and_invalidated(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_mw *mw = ibv_alloc_mw(fixture->pd, IBV_MW_TYPE_2);
	const struct ibv_mw_bind_info info = {fixture->mr, (uintptr_t)fixture->target, 8,
					      IBV_ACCESS_REMOTE_WRITE};
	uint32_t rkey = ibv_inc_rkey(mw->rkey);
	struct ibv_qp_ex *ex = start(fixture->receiver, 1);

	ibv_wr_bind_mw(ex, mw, rkey, &info);
	assert_int_equal(ibv_wr_complete(ex), 0);
	expect_completion(fixture->cq, 1, IBV_WC_SUCCESS);
	assert_int_equal(fixture_post(fixture, IBV_WR_RDMA_WRITE, 2, rkey), 0);
	expect_completion(fixture->cq, 2, IBV_WC_SUCCESS);
	ibv_wr_local_inv(start(fixture->receiver, 3), rkey);
	assert_int_equal(ibv_wr_complete(ex), 0);
	expect_completion(fixture->cq, 3, IBV_WC_SUCCESS);
	assert_int_equal(fixture_post(fixture, IBV_WR_RDMA_WRITE, 4, rkey), 0);
	expect_completion(fixture->cq, 4, IBV_WC_REM_ACCESS_ERR);
	assert_int_equal(ibv_dealloc_mw(mw), 0);
}

/* The address is set after the data, and only the receive completes. */
static void
send_datagram(struct fixture *fixture, struct ibv_qp *qp, struct ibv_ah *ah)
{
	struct ibv_qp_ex *ex;

	assert_non_null(ah);
	assert_int_equal(fixture_post_recv(fixture, qp, 5), 0);
	ex = start(qp, 0);
	ex->wr_flags = 0;
	ibv_wr_send_imm(ex, htobe32(77));
	ibv_wr_set_inline_data(ex, (char[]){"hello"}, 6);
	ibv_wr_set_ud_addr(ex, ah, qp->qp_num, USUAL_QKEY);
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

static uint64_t
wall_clock_lead(struct ibv_cq_ex *cq)
{
	return ibv_wc_read_completion_wallclock_ns(cq) - ibv_wc_read_completion_ts(cq);
}

static void
an_extended_cq_gives_every_field(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 8,
		.wc_flags = IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
			    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK,
	};
	struct ibv_cq_ex *cq = ibv_create_cq_ex(fixture->context, &attr);
	struct ibv_qp *qp = create_extended_qp(fixture->pd, ibv_cq_ex_to_cq(cq), IBV_QPT_UD);
	struct ibv_ah_attr address = own_address(fixture->context);
	uint64_t wall_before = clock_ns(CLOCK_REALTIME);
	uint64_t before = device_clock(fixture->context);
	struct ibv_poll_cq_attr poll = {0};
	uint64_t since_ns = 0, lead = 0;

	connect_qp(qp, 0, USUAL_TIMEOUT);
	assert_int_equal(ibv_start_poll(cq, &poll), ENOENT);
	for (int round = 0; round < 2; round++) {
		struct ibv_wc wc = {.wc_flags = IBV_WC_GRH};

		send_datagram(fixture, qp,
			      round == 0 ? ibv_create_ah(fixture->pd, &address)
					 : ibv_create_ah_from_wc(fixture->pd, &wc,
								 (void *)fixture->target, 1));
		while (ibv_start_poll(cq, &poll) == ENOENT)
			keep_waiting(&since_ns);
		assert_int_equal(cq->wr_id, 5);
		assert_int_equal(cq->status, IBV_WC_SUCCESS);
		assert_int_equal(ibv_wc_read_opcode(cq), IBV_WC_RECV);
		assert_int_equal(ibv_wc_read_byte_len(cq), sizeof(struct ibv_grh) + 6);
		assert_int_equal(ibv_wc_read_wc_flags(cq), IBV_WC_GRH | IBV_WC_WITH_IMM);
		assert_int_equal(ibv_wc_read_imm_data(cq), htobe32(77));
		assert_int_equal(ibv_wc_read_qp_num(cq), qp->qp_num);
		assert_int_equal(ibv_wc_read_src_qp(cq), qp->qp_num);
		assert_in_range(ibv_wc_read_completion_ts(cq), before,
				device_clock(fixture->context));
		assert_in_range(ibv_wc_read_completion_wallclock_ns(cq) / 1000000000,
				wall_before / 1000000000 - 1, time(NULL) + 1);
		lead = round == 0 ? wall_clock_lead(cq) : lead;
		for (int reading = 0; reading < 1000; reading++)
			assert_int_equal(wall_clock_lead(cq), lead);
		assert_int_equal(ibv_next_poll(cq), ENOENT);
		ibv_end_poll(cq);
		assert_string_equal(fixture->target + sizeof(struct ibv_grh), "hello");
	}
	assert_int_equal(ibv_destroy_qp(qp), 0);
	assert_int_equal(ibv_destroy_cq(ibv_cq_ex_to_cq(cq)), 0);
}

static void
only_a_datagram_to_the_port_gives_an_address(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_grh grh = {0};
	struct ibv_wc wc = {0};
	struct ibv_ah_attr attr;

	assert_int_equal(ibv_init_ah_from_wc(fixture->context, 1, &wc, &grh, &attr), 0);
	assert_false(attr.is_global);
	wc.wc_flags = IBV_WC_GRH;
	assert_null(ibv_create_ah_from_wc(fixture->pd, &wc, &grh, 1));
	assert_int_equal(errno, EPROTONOSUPPORT);
	grh = (struct ibv_grh){htobe32(6U << 28), .next_hdr = IPPROTO_UDP, .sgid.raw[15] = 1,
			       .dgid.raw = {0xff, 0x0e, [15] = 1}};
	assert_null(ibv_create_ah_from_wc(fixture->pd, &wc, &grh, 1));
	assert_int_equal(errno, EINVAL);
}

static void
an_xrc_domain_is_opened_with_the_errors_of_linux(void **state)
{
	struct ibv_context *context = ((struct fixture *)*state)->context;
	FILE *file = tmpfile();
	struct ibv_xrcd_init_attr attr = {IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1};
	struct ibv_xrcd *xrcd = ibv_open_xrcd(context, &attr);

	assert_non_null(xrcd);
	assert_int_equal(ibv_close_xrcd(xrcd), 0);
	attr.fd = fileno(file);
	assert_null(ibv_open_xrcd(context, &attr));
	assert_int_equal(errno, EAGAIN);
	attr.oflags = O_CREAT | O_EXCL;
	xrcd = ibv_open_xrcd(context, &attr);
	assert_non_null(xrcd);
	assert_null(ibv_open_xrcd(context, &attr));
	assert_int_equal(errno, EINVAL);
	assert_int_equal(ibv_close_xrcd(xrcd), 0);
	fclose(file);
}

/* The half with the capability runs only where the program has it. */
static void
a_controlled_qkey_needs_cap_net_raw(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_qp *qp = create_extended_qp(fixture->pd, fixture->cq, IBV_QPT_UD);
	struct ibv_qp_attr attr = {IBV_QPS_INIT, .qkey = 0x80010000, .port_num = 1};
	const int mask = (int)qp_mask(IBV_QPT_UD, IBV_QPS_INIT);
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct own[2] = {0}, less[2];

	assert_int_equal(syscall(SYS_capget, &header, own), 0);
	memcpy(less, own, sizeof(less));
	less[0].effective &= ~CAP_TO_MASK(CAP_NET_RAW);
	assert_int_equal(syscall(SYS_capset, &header, less), 0);
	assert_int_equal(ibv_modify_qp(qp, &attr, mask), EPERM);
	assert_int_equal(syscall(SYS_capset, &header, own), 0);
	if (own[0].effective != less[0].effective)
		assert_int_equal(ibv_modify_qp(qp, &attr, mask), 0);
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

static void
a_parent_domain_stands_for_its_pd(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_td_init_attr td_attr = {0};
	struct ibv_parent_domain_init_attr attr = {
		.pd = ibv_alloc_pd(fixture->context),
		.td = ibv_alloc_td(fixture->context, &td_attr),
	};
	struct ibv_pd *parent = ibv_alloc_parent_domain(fixture->context, &attr);
	struct fixture *inner = fixture_create(parent);

	assert_int_equal(ibv_rereg_mr(inner->mr, IBV_REREG_MR_CHANGE_PD, attr.pd, NULL, 0, 0), 0);
	fixture_prove(inner, 6);
	assert_int_equal(ibv_dealloc_pd(parent), EBUSY);
	fixture_destroy(inner);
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
		FIXTURE_TEST(inline_pieces_are_summed_and_copied_at_once),
		FIXTURE_TEST(a_bad_request_fails_its_whole_batch),
		FIXTURE_TEST(an_aborted_batch_posts_nothing),
		FIXTURE_TEST(atomics_and_reads_run_in_one_batch),
		FIXTURE_TEST(a_window_is_bound_used_and_invalidated),
		FIXTURE_TEST(an_extended_cq_gives_every_field),
		FIXTURE_TEST(only_a_datagram_to_the_port_gives_an_address),
		FIXTURE_TEST(an_xrc_domain_is_opened_with_the_errors_of_linux),
		FIXTURE_TEST(a_controlled_qkey_needs_cap_net_raw),
		FIXTURE_TEST(a_parent_domain_stands_for_its_pd),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
