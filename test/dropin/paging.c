/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* On-demand paging, device memory and CQ moderation, in what the native API does not share. */

#include <sys/wait.h>

#include "fixture.h"

#define PAGED (FULL_ACCESS | IBV_ACCESS_ON_DEMAND)

static int
open_client(void **state)
{
	static struct client client;

	client_open(&client);
	*state = &client;
	return 0;
}

static int
close_client(void **state)
{
	client_close(*state);
	return 0;
}

static struct piece
at(const struct ibv_mr *mr, void *addr, uint32_t length)
{
	assert_non_null(mr);
	return (struct piece){addr, length, mr->lkey, mr->rkey};
}

static void
replace_page(void *page)
{
	assert_ptr_equal(mmap(page, PAGE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
			 page);
}

/* The send waits for a receive, and meanwhile its page is replaced. */
static void
a_source_is_read_when_the_request_runs(void **state)
{
	struct client *client = *state;
	struct pair pair = client_pair(client, IBV_QPT_RC);
	uint8_t *pages = map_pages(2);
	struct ibv_mr *mr = ibv_reg_mr(client->pd, pages, 2 * PAGE, PAGED);
	const struct piece from = at(mr, pages, 512), to = at(mr, pages + PAGE, 512);
	uint8_t *fresh = map_anonymous(PAGE, MAP_PRIVATE);

	fill(from, 1);
	fill(at(mr, fresh, from.length), 2);
	post(pair.requester, IBV_WR_SEND, from, to);
	assert_ptr_equal(mremap(fresh, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, pages), pages);
	/* This waits for the end of a turn that may have read the old page. */
	assert_int_equal(ibv_dereg_mr(client_register(client, &pair, sizeof(pair))), 0);
	post_receive(pair.responder, to);
	poll_for(client->cq, IBV_WC_SUCCESS);
	poll_for(client->cq, IBV_WC_SUCCESS);
	assert_true(is_filled(to, 2));
	pair_destroy(pair);
	assert_int_equal(ibv_dereg_mr(mr), 0);
	unmap_pages(pages, 2);
}

static void
a_small_receive_is_in_place_before_its_poll(void **state)
{
	struct client *client = *state;
	struct pair pair = client_pair(client, IBV_QPT_RC);
	struct ibv_mr *mr = ibv_reg_mr(client->pd, NULL, SIZE_MAX, PAGED);
	uint64_t from = 42, to = 0, since_ns = 0;

	post_receive(pair.responder, at(mr, &to, sizeof(to)));
	post(pair.requester, IBV_WR_SEND, at(mr, &from, sizeof(from)), (struct piece){0});
	while (__atomic_load_n(&to, __ATOMIC_RELAXED) != from)
		keep_waiting(&since_ns);
	poll_for(client->cq, IBV_WC_SUCCESS);
	poll_for(client->cq, IBV_WC_SUCCESS);
	pair_destroy(pair);
	assert_int_equal(ibv_dereg_mr(mr), 0);
}

static void
shared_memory_is_followed_and_a_hole_fails_the_request(void **state)
{
	struct client *client = *state;
	struct pair pair = client_pair(client, IBV_QPT_RC);
	struct ibv_mr *source = client_buffer(client, PAGE), *mr;
	const struct piece from = piece_of(source, 0, PAGE);
	uint8_t *page = map_pages(1);
	int file = memfd_create("paged", MFD_CLOEXEC);

	assert_int_equal(ftruncate(file, PAGE), 0);
	assert_ptr_equal(mmap(page, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0),
			 page);
	mr = ibv_reg_mr(client->pd, page, PAGE, PAGED);
	client_transfer(client, pair, IBV_WR_RDMA_WRITE, from, at(mr, page, PAGE));
	replace_page(page);
	client_transfer(client, pair, IBV_WR_RDMA_WRITE, from, at(mr, page, PAGE));
	assert_int_equal(munmap(page, PAGE), 0);
	assert_int_equal(
		client_perform(client, pair.requester, IBV_WR_RDMA_WRITE, from, at(mr, page, PAGE)),
		IBV_WC_REM_ACCESS_ERR);
	pair_destroy(pair);
	assert_int_equal(ibv_dereg_mr(mr), 0);
	buffer_free(source);
	unmap_pages(page, 1);
	close(file);
}

static void
a_prefetch_faults_in_the_programs_pages(void **state)
{
	const enum ibv_advise_mr_advice advice = IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;
	struct client *client = *state;
	uint8_t *page = map_pages(1), resident;
	struct ibv_mr *mr = ibv_reg_mr(client->pd, page, GIB, PAGED);
	struct ibv_sge sge = {(uintptr_t)page, PAGE, at(mr, page, 0).lkey};

	assert_true(mincore(page, PAGE, &resident) == 0 && (resident & 1) == 0);
	assert_int_equal(ibv_advise_mr(client->pd, advice, IBV_ADVISE_MR_FLAG_FLUSH, &sge, 1), 0);
	assert_true(mincore(page, PAGE, &resident) == 0 && (resident & 1) == 1);
	sge.length++;
	assert_int_equal(ibv_advise_mr(client->pd, advice, IBV_ADVISE_MR_FLAG_FLUSH, &sge, 1),
			 EFAULT);
	assert_int_equal(ibv_dereg_mr(mr), 0);
	assert_int_equal(ibv_advise_mr(client->pd, advice, 0, &sge, 1), ENOENT);
	unmap_pages(page, 1);
}

static void
device_memory_is_the_contexts_own(void **state)
{
	struct client *client = *state;
	struct pair pair = client_pair(client, IBV_QPT_RC);
	struct ibv_dm *dm = ibv_alloc_dm(client->context, &(struct ibv_alloc_dm_attr){64});
	struct ibv_mr *mr;
	char seen[4];
	int status;

	assert_non_null(dm);
	assert_null(ibv_alloc_dm(client->context, &(struct ibv_alloc_dm_attr){64, 0, 1}));
	assert_int_equal(errno, EINVAL);
	mr = ibv_reg_dm_mr(client->pd, dm, 8, 16, FULL_ACCESS | IBV_ACCESS_ZERO_BASED);
	assert_int_equal(ibv_memcpy_to_dm(dm, 8, "word", 4), 0);
	assert_int_equal(client_perform(client, pair.requester, IBV_WR_RDMA_WRITE, at(mr, NULL, 4),
					at(mr, (void *)12, 4)),
			 IBV_WC_SUCCESS);
	assert_int_equal(ibv_memcpy_from_dm(seen, dm, 20, 4), 0);
	assert_memory_equal(seen, "word", 4);
	assert_int_equal(ibv_memcpy_from_dm(seen, dm, 64, 4), EFAULT);
	assert_int_equal(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0),
			 IBV_REREG_MR_ERR_CMD);
	assert_int_equal(errno, EINVAL);
	assert_int_equal(ibv_free_dm(dm), EBUSY);
	if (fork() == 0)
		_exit(ibv_memcpy_to_dm(dm, 0, "word", 4) != EINVAL ||
		      ibv_memcpy_from_dm(seen, dm, 0, 4) != EINVAL);
	assert_true(wait(&status) > 0 && status == 0);
	pair_destroy(pair);
	assert_int_equal(ibv_dereg_mr(mr), 0);
	assert_int_equal(ibv_free_dm(dm), 0);
}

/* Nothing else wakes the worker when the period ends. */
static void
a_moderated_event_comes_after_its_period(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_modify_cq_attr attr = {IBV_CQ_ATTR_MODERATE, {100, 20000}};
	uint64_t start_ns;

	assert_int_equal(ibv_modify_cq(fixture->cq, &attr), 0);
	assert_int_equal(ibv_req_notify_cq(fixture->cq, 0), 0);
	start_ns = clock_ns(CLOCK_MONOTONIC);
	assert_int_equal(fixture_post(fixture, IBV_WR_RDMA_WRITE, 1, fixture->mr->rkey), 0);
	assert_true(is_readable(fixture->channel->fd, DEADLINE_MS));
	assert_true(clock_ns(CLOCK_MONOTONIC) - start_ns >= attr.moderate.cq_period * 1000UL);
	assert_int_equal(fixture_take_cq_event(fixture), 0);
	expect_completion(fixture->cq, 1, IBV_WC_SUCCESS);
	for (attr.attr_mask = 0; attr.attr_mask < 4; attr.attr_mask += 3)
		assert_int_equal(ibv_modify_cq(fixture->cq, &attr), EINVAL);
}

#define CLIENT_TEST(test) cmocka_unit_test_setup_teardown(test, open_client, close_client)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CLIENT_TEST(a_source_is_read_when_the_request_runs),
		CLIENT_TEST(a_small_receive_is_in_place_before_its_poll),
		CLIENT_TEST(shared_memory_is_followed_and_a_hole_fails_the_request),
		CLIENT_TEST(a_prefetch_faults_in_the_programs_pages),
		CLIENT_TEST(device_memory_is_the_contexts_own),
		FIXTURE_TEST(a_moderated_event_comes_after_its_period),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
