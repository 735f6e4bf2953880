/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Memory windows. The responder owns them, and binds them on its own send queue. */

#include "suite.h"

#define LENGTH 256
#define RIGHTS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

static struct lbv_mw *window;
/* What the next bind asks for. */
static struct ibv_mw_bind_info binding;

static uint32_t
window_key(void)
{
	return lbv_mw_verbs(window)->rkey;
}

static void
connect_with_window(enum ibv_mw_type type)
{
	connect_pair(NULL);
	assert_ok(lbv_mw_alloc(responder->pd, type, &window));
	binding = (struct ibv_mw_bind_info){lbv_mr_verbs(responder->mr), address_in(responder, AT),
					    LENGTH, RIGHTS};
}

static int
post_bind(enum ibv_mw_type as)
{
	struct ibv_mw_bind type_1 = {1, IBV_SEND_SIGNALED, binding};
	struct ibv_mw *mw = lbv_mw_verbs(window);
	struct ibv_send_wr type_2 = {.wr_id = 1,
				     .opcode = IBV_WR_BIND_MW,
				     .send_flags = IBV_SEND_SIGNALED,
				     .bind_mw = {mw, ibv_inc_rkey(mw->rkey), binding}};
	int ret;

	if (as == IBV_MW_TYPE_1)
		return lbv_post_bind(responder->qp, window, &type_1);
	ret = lbv_post_send(responder->qp, &type_2, NULL);
	if (ret == 0)
		mw->rkey = type_2.bind_mw.rkey;
	return ret;
}

static void
bind_window(void)
{
	assert_ok(post_bind(lbv_mw_verbs(window)->type));
	assert_int_equal(expect_send(responder, 1, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
}

static void
expect_bind_error(const char *words)
{
	uint32_t key = window_key();

	assert_ok(post_bind(lbv_mw_verbs(window)->type));
	expect_send(responder, 1, IBV_WC_MW_BIND_ERR);
	assert_non_null(strstr(lbv_last_error(), words));
	assert_int_equal(end_state(responder), failed_state());
	restart_pair();
	lbv_mw_verbs(window)->rkey = key;
}

static struct ibv_wc
invalidate(struct end *end, enum ibv_wr_opcode opcode, uint32_t key, enum ibv_wc_status status)
{
	struct request request;

	end_request(end, &request, opcode, 2, 0, 3 * MTU)->invalidate_rkey = key;
	assert_ok(lbv_post_send(end->qp, &request.wr, NULL));
	return expect_send(end, 2, status);
}

TEST(the_device_announces_windows_and_invalidation)
{
	const unsigned int flags = IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B |
				   IBV_DEVICE_MEM_MGT_EXTENSIONS;
	struct ibv_device_attr_ex attr;

	lbv_query_device(rig->device, &attr);
	assert_int_equal(attr.orig_attr.device_cap_flags & flags, flags);
	assert_int_equal(attr.device_cap_flags_ex & flags, flags);
}

TEST(a_window_grants_its_own_range_and_rights)
{
	for (enum ibv_mw_type type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		uint32_t unbound;

		connect_with_window(type);
		/* The region itself grants nothing to peers. */
		assert_ok(lbv_mr_reregister(responder->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL,
					    &(struct lbv_mr_attr){.access = IBV_ACCESS_LOCAL_WRITE |
									    IBV_ACCESS_MW_BIND}));
		unbound = window_key();
		assert_not_writable(binding.addr, unbound);
		assert_logged(rig, "rkey %#x names a window that is not bound", unbound);
		binding.mw_access_flags = IBV_ACCESS_REMOTE_WRITE;
		bind_window();
		assert_not_writable(binding.addr, unbound);
		assert_not_writable(binding.addr - 1, window_key());
		assert_not_writable(binding.addr + LENGTH - 7, window_key());
		assert_int_equal(reach(IBV_WR_RDMA_READ, binding.addr, window_key()),
				 IBV_WC_REM_ACCESS_ERR);
		assert_writable(binding.addr + LENGTH - 8, window_key());
		assert_memory_equal(&responder->buffer[AT + LENGTH - 8], requester->buffer, 8);
		expect_untouched(responder, AT + LENGTH - 8, 8);
	}
}

TEST(a_window_carries_reads_writes_and_atomics)
{
	connect_with_window(IBV_MW_TYPE_2);
	binding.length = 8 * MTU;
	binding.mw_access_flags |= IBV_ACCESS_REMOTE_ATOMIC;
	bind_window();
	responder->key = window_key();
	end_post(requester, IBV_WR_RDMA_WRITE, 1, AT, 4 * MTU);
	expect_send(requester, 1, IBV_WC_SUCCESS);
	if (is_reliable()) {
		end_post(requester, IBV_WR_RDMA_READ, 2, AT, 8 * MTU);
		end_post(requester, IBV_WR_ATOMIC_FETCH_AND_ADD, 0, AT, 8);
		expect_send(requester, 2, IBV_WC_SUCCESS);
		expect_send(requester, 0, IBV_WC_SUCCESS);
	}
	assert_memory_equal(&responder->buffer[AT], &requester->original[AT], 4 * MTU);
	assert_memory_equal(&responder->buffer[AT], &requester->buffer[AT],
			    is_reliable() ? 8 * MTU : 8);
}

TEST(a_type_1_window_moves_and_unbinds)
{
	uint32_t old;

	connect_with_window(IBV_MW_TYPE_1);
	bind_window();
	old = window_key();
	binding.addr += AT;
	bind_window();
	assert_not_writable(binding.addr, old);
	assert_not_writable(binding.addr - AT, window_key());
	assert_writable(binding.addr, window_key());
	invalidate(responder, IBV_WR_LOCAL_INV, window_key(), IBV_WC_MW_BIND_ERR);
	restart_pair();
	binding.length = 0;
	bind_window();
	assert_not_writable(binding.addr, window_key());
	assert_ok(lbv_mr_deregister(responder->mr));
}

TEST(a_type_2_window_is_invalidated_before_it_moves)
{
	connect_with_window(IBV_MW_TYPE_2);
	bind_window();
	expect_bind_error("still bound");
	invalidate(responder, IBV_WR_LOCAL_INV, window_key() ^ 1, IBV_WC_MW_BIND_ERR);
	restart_pair();
	assert_writable(binding.addr, window_key());
	assert_int_equal(
		invalidate(responder, IBV_WR_LOCAL_INV, window_key(), IBV_WC_SUCCESS).opcode,
		IBV_WC_LOCAL_INV);
	assert_not_writable(binding.addr, window_key());
	binding.mw_access_flags |= IBV_ACCESS_ZERO_BASED;
	bind_window();
	assert_not_writable(binding.addr, window_key());
	assert_writable(16, window_key());
	assert_memory_equal(&responder->buffer[AT + 16], requester->buffer, 8);
}

TEST(only_a_type_2_window_is_tied_to_its_qp)
{
	for (enum ibv_mw_type type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		struct lbv_qp_init_attr attr = {.type = RC};

		connect_with_window(type);
		bind_window();
		attr.send_cq = responder->send_cq;
		attr.recv_cq = responder->recv_cq;
		assert_ok(lbv_qp_create(responder->pd, &attr, &responder->qp));
		requester->attr.dest_qp_num = lbv_qp_num(responder->qp);
		restart_pair();
		assert_int_equal(reach(IBV_WR_RDMA_WRITE, binding.addr, window_key()),
				 type == IBV_MW_TYPE_1 ? IBV_WC_SUCCESS : IBV_WC_REM_ACCESS_ERR);
	}
	assert_logged(rig, "bound to QP %u", responder->qp_num);
}

TEST(a_send_invalidates_a_window)
{
	struct ibv_wc wc;

	connect_with_window(IBV_MW_TYPE_2);
	bind_window();
	end_receive(responder, 2, 0, 3 * MTU);
	assert_int_equal(
		invalidate(requester, IBV_WR_SEND_WITH_INV, window_key(), IBV_WC_SUCCESS).opcode,
		IBV_WC_SEND);
	wc = expect_recv(responder, 2, IBV_WC_SUCCESS);
	assert_int_equal(wc.wc_flags, IBV_WC_WITH_INV);
	assert_int_equal(wc.invalidated_rkey, window_key());
	assert_memory_equal(responder->buffer, requester->buffer, 3 * MTU);
	assert_not_writable(binding.addr, window_key());
	assert_ok(lbv_mr_deregister(responder->mr));
}

TEST(a_send_cannot_invalidate_a_region_or_a_type_1_window)
{
	connect_with_window(IBV_MW_TYPE_1);
	bind_window();
	for (int i = 0; i < 2; i++) {
		uint32_t key = i == 0 ? responder->key : window_key();

		end_receive(responder, 2, 0, 3 * MTU);
		invalidate(requester, IBV_WR_SEND_WITH_INV, key, IBV_WC_REM_ACCESS_ERR);
		expect_recv(responder, 2, IBV_WC_LOC_ACCESS_ERR);
		restart_pair();
		assert_writable(binding.addr, key);
	}
}

static void
bind_to_new_region(struct lbv_pd *pd, unsigned int access)
{
	binding.mr = lbv_mr_verbs(end_register(responder, pd, AT, LENGTH, access));
}

TEST(a_wrong_bind_fails_the_qp)
{
	for (enum ibv_mw_type type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		struct lbv_pd *other;

		connect_with_window(type);
		assert_refused(post_bind(IBV_MW_TYPE_1 + IBV_MW_TYPE_2 - type), EINVAL, "has type");
		assert_ok(lbv_pd_alloc(responder->context, &other));
		bind_to_new_region(responder->pd, IBV_ACCESS_LOCAL_WRITE);
		expect_bind_error("without IBV_ACCESS_MW_BIND");
		bind_to_new_region(responder->pd, IBV_ACCESS_MW_BIND);
		expect_bind_error("lacks IBV_ACCESS_LOCAL_WRITE");
		bind_to_new_region(other, END_ACCESS);
		expect_bind_error("another PD");
		bind_to_new_region(responder->pd, END_ACCESS);
		binding.length = LENGTH + 1;
		expect_bind_error("covers");
		binding.length = type == IBV_MW_TYPE_1 ? LENGTH : 0;
		binding.mw_access_flags |= IBV_ACCESS_ZERO_BASED;
		expect_bind_error(type == IBV_MW_TYPE_1 ? "zero-based" : "0 bytes");
		assert_ok(lbv_mw_alloc(other, type, &window));
		expect_bind_error("another PD");
	}
}

TEST(a_bound_window_holds_its_region)
{
	connect_with_window(IBV_MW_TYPE_1);
	bind_window();
	assert_refused(lbv_mr_deregister(responder->mr), EBUSY, "a bound window");
	assert_refused(
		lbv_mr_reregister(responder->mr, IBV_REREG_MR_CHANGE_PD, responder->pd, NULL),
		EBUSY, "a window is bound");
	responder->key = window_key();
	assert_writable(binding.addr, responder->key);
	assert_ok(lbv_mw_dealloc(window));
	assert_not_writable(binding.addr, responder->key);
	assert_ok(lbv_mr_deregister(responder->mr));
}

TEST(a_window_is_no_lkey)
{
	connect_with_window(IBV_MW_TYPE_1);
	bind_window();
	responder->key = window_key();
	end_post(responder, IBV_WR_RDMA_WRITE, 1, AT, 8);
	expect_send(responder, 1, IBV_WC_LOC_PROT_ERR);
}

TEST(a_bind_completes_in_order_and_before_the_send_that_tells_of_it)
{
	connect_with_window(IBV_MW_TYPE_2);
	end_receive(requester, 2, 0, 0);
	end_post(responder, IBV_WR_RDMA_WRITE, 0, AT, 9 * MTU);
	assert_ok(post_bind(IBV_MW_TYPE_2));
	end_post(responder, IBV_WR_SEND, 2, 0, 0);
	expect_recv(requester, 2, IBV_WC_SUCCESS);
	assert_writable(binding.addr, window_key());
	for (uint64_t id = 0; id < 3; id++)
		expect_send(responder, id, IBV_WC_SUCCESS);
}

int
test_windows(void)
{
	const struct CMUnitTest windows[] = {
		ONCE(the_device_announces_windows_and_invalidation),
		ONCE(a_window_grants_its_own_range_and_rights),
		ON(RC, a_window_carries_reads_writes_and_atomics),
		ON(UC, a_window_carries_reads_writes_and_atomics),
		ONCE(a_type_1_window_moves_and_unbinds),
		ONCE(a_type_2_window_is_invalidated_before_it_moves),
		ONCE(only_a_type_2_window_is_tied_to_its_qp),
		ONCE(a_send_invalidates_a_window),
		ONCE(a_send_cannot_invalidate_a_region_or_a_type_1_window),
		ON(RC, a_wrong_bind_fails_the_qp),
		ON(UC, a_wrong_bind_fails_the_qp),
		ONCE(a_bound_window_holds_its_region),
		ONCE(a_window_is_no_lkey),
		ONCE(a_bind_completes_in_order_and_before_the_send_that_tells_of_it),
	};

	return cmocka_run_group_tests(windows, NULL, NULL);
}
