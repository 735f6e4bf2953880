/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* What only on-demand regions do. The other groups also run with the memory "on-demand". */

#include "suite.h"

#include <sys/mman.h>

#define PAGED (FULL_ACCESS | IBV_ACCESS_ON_DEMAND)
#define FLUSH IBV_ADVISE_MR_FLAG_FLUSH
#define READ IBV_ADVISE_MR_ADVICE_PREFETCH
#define WRITE IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE
#define NO_FAULT IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT

static uint32_t
register_key(struct lbv_pd *pd, void *addr, size_t length, unsigned int access)
{
	struct lbv_mr *mr;

	assert_ok(lbv_mr_register(pd, addr, length, access, &mr));
	return lbv_mr_verbs(mr)->lkey;
}

static void
replace_page(void *page, int protection)
{
	assert_ptr_equal(
		mmap(page, PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), page);
}

static bool
is_resident(void *page)
{
	unsigned char state;

	assert_int_equal(mincore(page, 1, &state), 0);
	return (state & 1) != 0;
}

static void
check_follows(uint8_t *page, uint32_t key)
{
	assert_not_writable((uintptr_t)page, key);
	for (int round = 0; round < 2; round++) {
		replace_page(page, PROT_READ | PROT_WRITE);
		assert_writable((uintptr_t)page, key);
		assert_memory_equal(page, requester->buffer, 8);
	}
	replace_page(page, PROT_READ);
	assert_not_writable((uintptr_t)page, key);
	assert_int_equal(reach(IBV_WR_RDMA_READ, (uintptr_t)page, key), IBV_WC_SUCCESS);
	assert_int_equal(*word_in(requester, 0), 0);
}

TEST(a_region_follows_what_is_mapped)
{
	uint8_t *page = map_pages(1);

	connect_pair(NULL);
	replace_page(page, PROT_NONE);
	check_follows(page, register_key(responder->pd, page, PAGE, PAGED));
	unmap_pages(page, 1);
}

TEST(an_implicit_region_covers_all_that_is_mapped_and_no_more)
{
	static const uint64_t nowhere[] = {0, 1, 8, UINT64_C(1) << 63, UINT64_MAX - 8, UINT64_MAX};
	uint64_t on_stack = 0;
	uint8_t *page;
	uint32_t key;

	connect_pair(NULL);
	key = register_key(responder->pd, NULL, SIZE_MAX, PAGED);
	for (size_t i = 0; i < RTE_DIM(nowhere); i++) {
		assert_not_writable(nowhere[i], key);
		assert_int_equal(reach(IBV_WR_RDMA_READ, nowhere[i], key), IBV_WC_REM_ACCESS_ERR);
	}
	assert_writable((uintptr_t)&on_stack, key);
	assert_int_equal(on_stack, *word_in(requester, 0));
	page = map_pages(1);
	replace_page(page, PROT_NONE);
	check_follows(page, key);
	unmap_pages(page, 1);
}

TEST(a_missing_source_fails_the_sender)
{
	struct request request;

	connect_pair(NULL);
	end_receive(responder, 1, AT, 8);
	end_request(requester, &request, IBV_WR_SEND, 1, AT, 8);
	request.sge = (struct ibv_sge){0, 8, register_key(requester->pd, NULL, SIZE_MAX, PAGED)};
	assert_ok(lbv_post_send(requester->qp, &request.wr, NULL));
	expect_send(requester, 1, IBV_WC_LOC_PROT_ERR);
	expect_nothing(responder);
}

TEST(registering_again_turns_paging_on_and_off)
{
	struct lbv_mr_attr attr = {.access = PAGED};
	struct lbv_mr *implicit;

	connect_pair(NULL);
	for (int round = 0; round < 2; round++, attr.access = FULL_ACCESS) {
		assert_ok(
			lbv_mr_reregister(responder->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, &attr));
		lbv_stats_reset(rig->device);
		assert_writable(address_in(responder, AT), responder->key);
		assert_int_equal(rig_stats(rig).process_copies, attr.access == PAGED);
	}
	assert_ok(lbv_mr_register(responder->pd, NULL, SIZE_MAX, PAGED, &implicit));
	assert_refused(lbv_mr_reregister(implicit, IBV_REREG_MR_CHANGE_ACCESS, NULL, &attr), EFAULT,
		       "NULL");
	assert_refused(lbv_mr_register(responder->pd, NULL, SIZE_MAX, PAGED | IBV_ACCESS_HUGETLB,
				       &implicit),
		       EINVAL, "IBV_ACCESS_HUGETLB");
}

TEST(a_prefetch_faults_in_just_its_ranges)
{
	struct end *end = end_open(rig, NULL);
	uint8_t *pages = map_pages(4);
	uint32_t key = register_key(end->pd, pages, 4 * PAGE, PAGED | IBV_ACCESS_ZERO_BASED);
	const struct ibv_sge sges[] = {{PAGE - 1, 2, key}, {3 * PAGE, 1, key}, {2 * PAGE, 0, key}};

	assert_ok(lbv_mr_advise(end->pd, NO_FAULT, FLUSH, sges, RTE_DIM(sges)));
	assert_false(is_resident(pages));
	assert_ok(lbv_mr_advise(end->pd, WRITE, FLUSH, sges, RTE_DIM(sges)));
	for (size_t i = 0; i < 4; i++)
		assert_int_equal(is_resident(pages + i * PAGE), i != 2);

	replace_page(pages, PROT_READ);
	assert_refused(lbv_mr_advise(end->pd, WRITE, FLUSH, sges, 1), EFAULT, "writable");
	assert_ok(lbv_mr_advise(end->pd, WRITE, 0, sges, 1));
	assert_ok(lbv_mr_advise(end->pd, READ, 0, sges, 1));
	assert_true(is_resident(pages));
	unmap_pages(pages, 4);
}

TEST(wrong_advice_is_refused)
{
	struct end *end = end_open(rig, NULL), *other = end_open(rig, NULL);
	struct ibv_sge sge = {address_in(end, 0), 8,
			      register_key(end->pd, end->buffer, 8, IBV_ACCESS_ON_DEMAND)};
	struct lbv_mw *mw;

	assert_ok(lbv_mr_advise(end->pd, READ, FLUSH, &sge, 1));
	assert_refused(lbv_mr_advise(end->pd, NO_FAULT + 1, 0, &sge, 1), EOPNOTSUPP, "advice 3");
	assert_refused(lbv_mr_advise(end->pd, READ, 2, &sge, 1), EINVAL, "flags 0x2");
	assert_refused(lbv_mr_advise(end->pd, READ, 0, &sge, 0), EINVAL, "empty");
	assert_refused(lbv_mr_advise(end->pd, WRITE, 0, &sge, 1), EPERM, "LOCAL_WRITE");
	assert_refused(lbv_mr_advise(other->pd, READ, 0, &sge, 1), EPERM, "another PD");
	sge.length++;
	assert_refused(lbv_mr_advise(end->pd, READ, 0, &sge, 1), EFAULT, "not 9 bytes");
	sge.lkey ^= 1;
	assert_refused(lbv_mr_advise(end->pd, READ, 0, &sge, 1), ENOENT, "no region");
	sge.lkey = end->key;
	assert_refused(lbv_mr_advise(end->pd, READ, 0, &sge, 1), EINVAL, "ON_DEMAND");
	assert_ok(lbv_mw_alloc(end->pd, IBV_MW_TYPE_1, &mw));
	sge.lkey = lbv_mw_verbs(mw)->rkey;
	assert_refused(lbv_mr_advise(end->pd, READ, 0, &sge, 1), EINVAL, "window");
}

int
test_paging(void)
{
	const struct CMUnitTest paging[] = {
		ON_RELIABLE(a_region_follows_what_is_mapped),
		ONCE(an_implicit_region_covers_all_that_is_mapped_and_no_more),
		ON_ALL(a_missing_source_fails_the_sender),
		ONCE(registering_again_turns_paging_on_and_off),
		ONCE(a_prefetch_faults_in_just_its_ranges),
		ONCE(wrong_advice_is_refused),
	};

	return cmocka_run_group_tests(paging, NULL, NULL);
}
