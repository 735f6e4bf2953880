/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Queues go on when the device is lost in mid-batch, or when memory cannot be mapped. */

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "fixture.h"

static void *
do_nothing(void *arg)
{
	return arg;
}

static void
polling_inside_a_batch_flushes_after_the_device_is_lost(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(fixture->sender);
	pthread_t thread;
	struct ibv_wc wc;

	/* A program that has never had a second thread takes no locks. */
	assert_int_equal(pthread_create(&thread, NULL, do_nothing, NULL), 0);
	pthread_join(thread, NULL);
	assert_int_equal(fixture_post_recv(fixture, fixture->sender, 1), 0);
	alarm(DEADLINE_MS / 1000);
	ibv_wr_start(qp);
	for (qp->wr_id = 2; qp->wr_id < 4; qp->wr_id++)
		ibv_wr_send(qp);
	assert_int_equal(shutdown(fixture->context->cmd_fd, SHUT_RDWR), 0);
	expect_completion(fixture->cq, 1, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(ibv_poll_cq(fixture->cq, 1, &wc), 0);
	assert_int_equal(ibv_wr_complete(qp), 0);
	expect_completion(fixture->cq, 2, IBV_WC_WR_FLUSH_ERR);
	expect_completion(fixture->cq, 3, IBV_WC_WR_FLUSH_ERR);
	alarm(0);
}

static void
a_lost_devices_flushes_have_the_time_of_day(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 1, .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK};
	struct ibv_cq_ex *cq = ibv_create_cq_ex(fixture->context, &attr);
	struct ibv_qp *qp = create_extended_qp(fixture->pd, ibv_cq_ex_to_cq(cq), IBV_QPT_UD);
	const time_t before = time(NULL);
	uint64_t since_ns = 0;

	connect_qp(qp, 0, USUAL_TIMEOUT);
	assert_int_equal(fixture_post_recv(fixture, qp, 1), 0);
	assert_int_equal(shutdown(fixture->context->cmd_fd, SHUT_RDWR), 0);
	while (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}) == ENOENT)
		keep_waiting(&since_ns);
	assert_in_range(ibv_wc_read_completion_wallclock_ns(cq) / 1000000000, before - 1,
			time(NULL) + 1);
	ibv_end_poll(cq);
	assert_int_equal(ibv_destroy_qp(qp), 0);
	assert_int_equal(ibv_destroy_cq(ibv_cq_ex_to_cq(cq)), 0);
}

/* Leave room for the heap to grow, but not for another segment of queue memory. */
static struct rlimit
limit_address_space(void)
{
	FILE *statm = fopen("/proc/self/statm", "r");
	struct rlimit old, limit;
	char pages[32];

	assert_non_null(fgets(pages, sizeof(pages), statm));
	fclose(statm);
	getrlimit(RLIMIT_AS, &old);
	limit = (struct rlimit){strtoul(pages, NULL, 10) * getpagesize() + (2 << 20), old.rlim_max};
	assert_int_equal(setrlimit(RLIMIT_AS, &limit), 0);
	return old;
}

static void
a_cq_goes_on_if_its_resized_ring_cannot_be_mapped(void **state)
{
	struct fixture *fixture = *state;
	const int before = fixture->cq->cqe, entries = 200000;
	struct rlimit old = limit_address_space();
	int ret = ibv_resize_cq(fixture->cq, entries);

	setrlimit(RLIMIT_AS, &old);
	assert_int_equal(ret, ENOMEM);
	assert_int_equal(fixture->cq->cqe, before);
	fixture_prove(fixture, 1);
	assert_int_equal(ibv_resize_cq(fixture->cq, entries), 0);
	fixture_prove(fixture, 2);
}

static void
an_srq_goes_on_if_its_resized_ring_cannot_be_mapped(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_srq_init_attr init = {0};
	struct ibv_device_attr device;
	struct ibv_srq_attr attr;
	struct ibv_srq *srq;
	struct rlimit old;
	int ret;

	assert_int_equal(ibv_query_device(fixture->context, &device), 0);
	init.attr = (struct ibv_srq_attr){FIXTURE_DEPTH, device.max_srq_sge};
	srq = ibv_create_srq(fixture->pd, &init);
	assert_non_null(srq);
	attr.max_wr = device.max_srq_wr;
	old = limit_address_space();
	ret = ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR);
	setrlimit(RLIMIT_AS, &old);
	assert_int_equal(ret, ENOMEM);
	assert_int_equal(ibv_query_srq(srq, &attr), 0);
	assert_int_equal(attr.max_wr, FIXTURE_DEPTH);
	attr.max_wr = device.max_srq_wr;
	assert_int_equal(ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR), 0);
	assert_int_equal(ibv_destroy_srq(srq), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(a_cq_goes_on_if_its_resized_ring_cannot_be_mapped),
		FIXTURE_TEST(an_srq_goes_on_if_its_resized_ring_cannot_be_mapped),
		FIXTURE_TEST(a_lost_devices_flushes_have_the_time_of_day),
		FIXTURE_TEST(polling_inside_a_batch_flushes_after_the_device_is_lost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
