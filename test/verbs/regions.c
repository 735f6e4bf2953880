/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Memory regions. */

#include "suite.h"

#include <rte_mbuf.h>
#include <rte_mempool.h>

static struct lbv_mr *
register_at(struct end *end, uint64_t iova, unsigned int access)
{
	const struct lbv_mr_attr attr = {&end->buffer[AT], AT, iova, access};

	return end_register_iova(end, end->pd, &attr);
}

static uint32_t
key_of(struct lbv_mr *mr)
{
	return lbv_mr_verbs(mr)->rkey;
}

TEST(wrong_attributes_are_refused)
{
	const struct lbv_mr_attr wrapping = {&rig, 8, UINT64_MAX - 3, 0};
	struct end *end = end_open(rig, NULL);
	void *page = RTE_PTR_ALIGN_CEIL(end->buffer, getpagesize());
	struct lbv_mr *mr;

	assert_refused(lbv_mr_register(end->pd, end->buffer, 8, IBV_ACCESS_REMOTE_WRITE, &mr),
		       EINVAL, "needs IBV_ACCESS_LOCAL_WRITE");
	assert_refused(lbv_mr_register(end->pd, end->buffer, 8, IBV_ACCESS_REMOTE_ATOMIC, &mr),
		       EINVAL, "needs IBV_ACCESS_LOCAL_WRITE");
	assert_refused(lbv_mr_register(end->pd, end->buffer, 8, 1 << 15, &mr), EINVAL, "0x8000");
	assert_refused(lbv_mr_register(end->pd, page, 0, 0, &mr), EINVAL, "length is 0");
	assert_refused(lbv_mr_register(end->pd, end->buffer, SIZE_MAX, 0, &mr), EINVAL, "wrap");
	assert_refused(lbv_mr_register_iova(end->pd, &wrapping, &mr), EINVAL, "wrap");
	assert_refused(lbv_mr_register(end->pd, NULL, 8, 0, &mr), EFAULT, "NULL");
	assert_ok(lbv_mr_register(end->pd, end->buffer, 8, IBV_ACCESS_RELAXED_ORDERING, &mr));
}

TEST(a_region_of_no_bytes_inside_a_page_allows_no_access)
{
	struct lbv_mr *mr;

	connect_pair(NULL);
	mr = end_register(responder, responder->pd, AT + 1, 0, END_ACCESS);
	assert_int_equal(lbv_mr_verbs(mr)->length, 0);
	assert_not_writable(address_in(responder, AT + 1), key_of(mr));
	expect_untouched(responder, 0, 0);
	assert_ok(lbv_mr_deregister(mr));
}

static void
check_addressed_from(uint64_t iova, uint32_t key)
{
	assert_not_writable(address_in(responder, AT), key);
	assert_not_writable(iova - 1, key);
	assert_not_writable(iova + AT - 7, key);
	expect_untouched(responder, 0, 0);
	assert_writable(iova + AT - 8, key);
	assert_memory_equal(&responder->buffer[2 * AT - 8], requester->buffer, 8);
	expect_untouched(responder, 2 * AT - 8, 8);
}

TEST(an_iova_replaces_the_address)
{
	const uint64_t iova = UINT64_C(0xfedc000000001000);

	connect_pair(NULL);
	check_addressed_from(iova, key_of(register_at(responder, iova, END_ACCESS)));
}

TEST(a_zero_based_region_starts_at_0)
{
	connect_pair(NULL);
	check_addressed_from(0, key_of(register_at(responder, address_in(responder, AT),
						   END_ACCESS | IBV_ACCESS_ZERO_BASED)));
}

TEST(an_iova_serves_local_buffers_too)
{
	struct ibv_sge sge;
	struct ibv_recv_wr receive = {.sg_list = &sge, .num_sge = 1};
	struct request request;

	connect_pair(NULL);
	end_request(requester, &request, IBV_WR_SEND, 0, 0, 0);
	request.sge = (struct ibv_sge){0x1010, 100, key_of(register_at(requester, 0x1000, 0))};
	sge = (struct ibv_sge){0, 100, key_of(register_at(responder, 0, IBV_ACCESS_LOCAL_WRITE))};
	assert_ok(end_post_receives(responder, &receive, NULL));
	assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	expect_recv(responder, 0, IBV_WC_SUCCESS);
	assert_memory_equal(&responder->buffer[AT], &requester->buffer[AT + 0x10], 100);
}

TEST(reregistering_changes_only_what_is_named)
{
	struct lbv_mr_attr attr = {.access = IBV_ACCESS_REMOTE_READ};
	struct lbv_pd *other;
	struct lbv_mr *mr;

	connect_pair(NULL);
	mr = register_at(responder, 0x1000, END_ACCESS);
	assert_ok(lbv_mr_reregister(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, &attr));
	assert_not_writable(0x1000, key_of(mr));
	assert_int_equal(reach(IBV_WR_RDMA_READ, 0x1000, key_of(mr)), IBV_WC_SUCCESS);
	assert_memory_equal(requester->buffer, &responder->buffer[AT], 8);

	attr = (struct lbv_mr_attr){responder->buffer, 8, 0x9000, END_ACCESS};
	assert_ok(lbv_mr_reregister(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, &attr));
	assert_ptr_equal(lbv_mr_verbs(mr)->addr, responder->buffer);
	assert_int_equal(lbv_mr_verbs(mr)->length, 8);
	assert_not_writable(0x9000, key_of(mr));
	assert_int_equal(reach(IBV_WR_RDMA_READ, 0x1000, key_of(mr)), IBV_WC_REM_ACCESS_ERR);

	assert_ok(lbv_pd_alloc(responder->context, &other));
	assert_ok(lbv_mr_reregister(mr, IBV_REREG_MR_CHANGE_PD | IBV_REREG_MR_CHANGE_ACCESS, other,
				    &attr));
	assert_not_writable(0x9000, key_of(mr));
	assert_refused(lbv_pd_dealloc(other), EBUSY, "in use");
	assert_ok(lbv_mr_reregister(mr, IBV_REREG_MR_CHANGE_PD, responder->pd, NULL));
	assert_ok(lbv_pd_dealloc(other));
	assert_writable(0x9000, key_of(mr));
	expect_untouched(responder, 0, 8);
}

TEST(a_refused_reregistration_changes_nothing)
{
	const struct lbv_mr_attr attr = {.access = IBV_ACCESS_REMOTE_WRITE};
	struct lbv_mr *mr;

	connect_pair(NULL);
	mr = responder->mr;
	assert_refused(lbv_mr_reregister(mr, 0, NULL, &attr), EINVAL, "no change");
	assert_refused(lbv_mr_reregister(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, &attr), EINVAL,
		       "LOCAL_WRITE");
	assert_refused(lbv_mr_reregister(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, &attr), EINVAL,
		       "length");
	assert_refused(lbv_mr_reregister(mr, IBV_REREG_MR_CHANGE_PD, requester->pd, &attr), EINVAL,
		       "context");
	assert_writable(address_in(responder, AT), responder->key);
}

TEST(a_stale_key_does_not_name_the_next_region)
{
	uint32_t stale;

	connect_pair(NULL);
	stale = responder->key;
	for (int i = 0; i < 1000; i++) {
		assert_ok(lbv_mr_deregister(responder->mr));
		responder->mr = register_at(responder, address_in(responder, AT), END_ACCESS);
		assert_int_not_equal(key_of(responder->mr), stale);
	}
	assert_not_writable(address_in(responder, AT), stale);
}

static void
deregister_in_mid_message(enum ibv_wr_opcode opcode, bool at_responder, enum ibv_wc_status status)
{
	const uint32_t length = 16 * SEGMENT;
	struct end *end;

	connect_pair(&(struct end_options){.size = length});
	end = at_responder ? responder : requester;
	end_receive(responder, 1, 0, length);
	end_post(requester, opcode, 1, 0, length);
	for (int i = 0; i < 4; i++)
		rig_step(rig);
	assert_ok(lbv_mr_deregister(end->mr));
	memcpy(end->original, end->buffer, length);
	expect_send(requester, 1, status);
	expect_untouched(end, 0, 0);
	assert_true(memcmp(requester->buffer, responder->buffer, MTU) == 0);
	rig_clear(rig);
}

TEST(no_byte_moves_after_a_deregistration_in_mid_message)
{
	deregister_in_mid_message(IBV_WR_RDMA_WRITE, true, IBV_WC_REM_ACCESS_ERR);
	deregister_in_mid_message(IBV_WR_RDMA_WRITE, false, IBV_WC_LOC_PROT_ERR);
	deregister_in_mid_message(IBV_WR_RDMA_READ, true, IBV_WC_REM_ACCESS_ERR);
	deregister_in_mid_message(IBV_WR_RDMA_READ, false, IBV_WC_LOC_PROT_ERR);
	deregister_in_mid_message(IBV_WR_SEND, true, IBV_WC_REM_OP_ERR);
}

TEST(a_long_request_with_a_bad_last_piece_sends_nothing)
{
	struct request request;
	struct ibv_sge sge[2];

	connect_pair(&(struct end_options){.size = 3 * SEGMENT});
	sge[0] = (struct ibv_sge){address_in(requester, 0), 2 * SEGMENT, requester->key};
	sge[1] = (struct ibv_sge){address_in(requester, 0), 1, requester->key ^ 1};
	end_request(requester, &request, IBV_WR_RDMA_WRITE, 1, 0, 0)->sg_list = sge;
	request.wr.num_sge = 2;
	assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	expect_send(requester, 1, IBV_WC_LOC_PROT_ERR);
	expect_untouched(responder, 0, 0);
}

TEST(every_buffer_of_a_mempool_is_registered)
{
	struct lbv_buffers *buffers;
	void *objects[100];

	connect_pair(NULL);
	assert_refused(lbv_buffers_create(responder->pd, 0, 8, 0, SOCKET_ID_ANY, &buffers), EINVAL,
		       "at least one");
	assert_refused(lbv_buffers_create(responder->pd, 64, 1 << 30, 0, SOCKET_ID_ANY, &buffers),
		       ENOMEM, "no room");
	assert_ok(lbv_buffers_create(responder->pd, RTE_DIM(objects), 1000, END_ACCESS,
				     SOCKET_ID_ANY, &buffers));
	assert_ok(rte_mempool_get_bulk(lbv_buffers_mempool(buffers), objects, RTE_DIM(objects)));
	for (size_t i = 0; i < RTE_DIM(objects); i++) {
		assert_true(rte_is_aligned(objects[i], RTE_CACHE_LINE_SIZE));
		assert_writable((uintptr_t)objects[i] + 992, key_of(lbv_buffers_mr(buffers)));
		assert_memory_equal(RTE_PTR_ADD(objects[i], 992), requester->buffer, 8);
	}
	assert_ok(lbv_buffers_free(buffers));
}

TEST(an_mbuf_pool_sends_and_receives)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create("mbufs", 63, 0, 0, 2048, SOCKET_ID_ANY);
	struct lbv_buffers *from, *to;
	struct rte_mbuf *mbufs[63];
	struct request request;
	struct ibv_sge sge;

	connect_pair(NULL);
	assert_refused(lbv_buffers_register(responder->pd, pool, IBV_ACCESS_REMOTE_WRITE, &to),
		       EINVAL, "LOCAL_WRITE");
	assert_ok(lbv_buffers_register(requester->pd, pool, 0, &from));
	assert_ok(lbv_buffers_register(responder->pd, pool, IBV_ACCESS_LOCAL_WRITE, &to));
	assert_ok(rte_pktmbuf_alloc_bulk(pool, mbufs, RTE_DIM(mbufs)));
	rig_fill(rte_pktmbuf_mtod(mbufs[0], void *), 1000, 7);
	for (size_t i = 1; i < RTE_DIM(mbufs); i++) {
		void *source = rte_pktmbuf_mtod(mbufs[i - 1], void *);
		void *target = rte_pktmbuf_mtod(mbufs[i], void *);

		sge = (struct ibv_sge){(uintptr_t)target, 1000,
				       key_of(lbv_buffers_mr_at(to, target))};
		assert_ok(end_post_receives(
			responder, &(struct ibv_recv_wr){.sg_list = &sge, .num_sge = 1}, NULL));
		end_request(requester, &request, IBV_WR_SEND, i, 0, 0);
		request.sge = (struct ibv_sge){(uintptr_t)source, 1000,
					       key_of(lbv_buffers_mr_at(from, source))};
		assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
		expect_send(requester, i, IBV_WC_SUCCESS);
		expect_recv(responder, 0, IBV_WC_SUCCESS);
		assert_memory_equal(target, rte_pktmbuf_mtod(mbufs[0], void *), 1000);
	}
	assert_ok(lbv_buffers_free(from));
	assert_ok(lbv_buffers_free(to));
	assert_ptr_equal(rte_mempool_lookup("mbufs"), pool);
	rte_mempool_free(pool);
}

TEST(the_gap_in_a_mempool_is_not_registered)
{
	static uint8_t pages[4][4096] __rte_cache_aligned;
	struct rte_mempool *pool = rte_mempool_create_empty("gap", 1000, 64, 0, 0, SOCKET_ID_ANY,
							    RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	struct lbv_buffers *buffers;

	connect_pair(NULL);
	assert_refused(lbv_buffers_register(responder->pd, pool, END_ACCESS, &buffers), EINVAL,
		       "populate");
	for (size_t i = 0; i < RTE_DIM(pages); i += i == 1 ? 2 : 1)
		assert_true(rte_mempool_populate_iova(pool, (char *)pages[i], RTE_BAD_IOVA,
						      sizeof(pages[i]), NULL, NULL) > 0);
	assert_ok(lbv_buffers_register(responder->pd, pool, END_ACCESS, &buffers));
	assert_null(lbv_buffers_mr(buffers));
	assert_ptr_equal(lbv_buffers_mr_at(buffers, pages[0]),
			 lbv_buffers_mr_at(buffers, &pages[1][4095]));
	assert_null(lbv_buffers_mr_at(buffers, pages[2]));
	assert_not_writable((uintptr_t)pages[2], key_of(lbv_buffers_mr_at(buffers, pages[1])));
	assert_writable((uintptr_t)&pages[3][4088], key_of(lbv_buffers_mr_at(buffers, pages[3])));
	assert_ok(lbv_buffers_free(buffers));
	rte_mempool_free(pool);
}

int
test_regions(void)
{
	const struct CMUnitTest regions[] = {
		ONCE(wrong_attributes_are_refused),
		ONCE(a_region_of_no_bytes_inside_a_page_allows_no_access),
		ON_RELIABLE(an_iova_replaces_the_address),
		ON_RELIABLE(a_zero_based_region_starts_at_0),
		ON_CONNECTED(an_iova_serves_local_buffers_too),
		ONCE(reregistering_changes_only_what_is_named),
		ONCE(a_refused_reregistration_changes_nothing),
		ONCE(a_stale_key_does_not_name_the_next_region),
		ONCE(no_byte_moves_after_a_deregistration_in_mid_message),
		ON_CONNECTED(a_long_request_with_a_bad_last_piece_sends_nothing),
		ONCE(every_buffer_of_a_mempool_is_registered),
		ONCE(an_mbuf_pool_sends_and_receives),
		ONCE(the_gap_in_a_mempool_is_not_registered),
	};

	return cmocka_run_group_tests(regions, NULL, NULL);
}
