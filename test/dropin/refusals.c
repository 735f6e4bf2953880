/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Each verb fails in the way that its man page gives. */

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "fixture.h"

#define assert_fails(call, value, error)                   \
	do {                                               \
		errno = 0;                                 \
		assert_int_equal((intptr_t)(call), value); \
		assert_int_equal(errno, error);            \
	} while (0)

static void
queries_have_their_own_signs(void **state)
{
	struct ibv_context *context = ((struct fixture *)*state)->context;
	const union ibv_gid zero = {0};
	struct ibv_gid_entry entry;
	struct ibv_port_attr port;
	union ibv_gid gid;
	__be16 pkey;

	assert_int_equal(ibv_query_port(context, 2, &port), EINVAL);
	assert_int_equal(ibv_query_port(context, 1, &port), 0);
	assert_fails(ibv_query_gid(context, 1, port.gid_tbl_len, &gid), -1, EINVAL);
	assert_fails(ibv_query_gid(context, 0, 0, &gid), -1, EINVAL);
	assert_int_equal(ibv_query_gid(context, 1, port.gid_tbl_len - 1, &gid), 0);
	assert_memory_equal(&gid, &zero, sizeof(gid));
	assert_int_equal(ibv_query_gid_ex(context, 1, port.gid_tbl_len - 1, &entry, 0), ENODATA);
	assert_int_equal(ibv_query_gid_table(context, &entry, 0, 0), -EINVAL);
	assert_fails(ibv_query_pkey(context, 1, 1, &pkey), -1, EINVAL);
	assert_int_equal(ibv_get_pkey_index(context, 1, 0xffff), 0);
	assert_int_equal(ibv_get_pkey_index(context, 1, 0x1234), -1);
}

static void
an_older_structure_is_not_overrun(void **state)
{
	struct ibv_context *context = ((struct fixture *)*state)->context;
	struct ibv_port_attr port = {.port_cap_flags2 = 0x5a5a};
	struct ibv_device_attr_ex device = {.comp_mask = 0x5a5a};

	assert_int_equal((ibv_query_port)(context, 1, (void *)&port), 0);
	assert_int_equal(port.link_layer, IBV_LINK_LAYER_ETHERNET);
	assert_int_equal(port.port_cap_flags2, 0x5a5a);
	assert_int_equal(ibv_query_device(context, &device.orig_attr), 0);
	assert_int_equal(device.orig_attr.node_guid, ibv_get_device_guid(context->device));
	assert_int_equal(device.comp_mask, 0x5a5a);
}

static void
creation_gives_null_and_errno(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_qp_init_attr qp = {
		.qp_type = IBV_QPT_RAW_PACKET, .send_cq = fixture->cq, .recv_cq = fixture->cq};
	struct ibv_cq_init_attr_ex cq = {.cqe = 1, .wc_flags = IBV_WC_EX_WITH_TM_INFO};
	struct ibv_ah_attr lid_only = {.dlid = 1, .port_num = 1};
	void *readable = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_fails(ibv_create_cq(fixture->context, -1, NULL, NULL, 0), 0, EINVAL);
	assert_fails(ibv_create_cq(fixture->context, 1, NULL, NULL, -1), 0, EINVAL);
	assert_fails(ibv_create_cq_ex(fixture->context, &cq), 0, EOPNOTSUPP);
	assert_fails(ibv_create_qp(fixture->pd, &qp), 0, EOPNOTSUPP);
	assert_fails(ibv_create_ah(fixture->pd, &lid_only), 0, EINVAL);
	assert_fails(ibv_reg_mr(fixture->pd, readable, 1, IBV_ACCESS_LOCAL_WRITE), 0, EFAULT);
	assert_fails(ibv_reg_mr(fixture->pd, NULL, SIZE_MAX, 0), 0, EINVAL);
	assert_fails(ibv_reg_dmabuf_mr(fixture->pd, 0, 1, 0, -1, 0), 0, EOPNOTSUPP);
	assert_fails(ibv_import_pd(fixture->context, fixture->pd->handle), 0, EOPNOTSUPP);
	assert_fails(ibv_alloc_null_mr(fixture->pd), 0, EOPNOTSUPP);
	munmap(readable, 1);
}

static void
a_region_is_judged_by_its_pages(void **state)
{
	struct ibv_pd *pd = ((struct fixture *)*state)->pd;
	const uint64_t page = getpagesize();
	uint8_t *memory = map_anonymous(2 * page, MAP_PRIVATE);
	struct ibv_mr *empty = ibv_reg_mr(pd, memory + 1, 0, FULL_ACCESS);
	struct ibv_mr *shifted = ibv_reg_mr_iova(pd, memory + 1, 8, 3 * page + 1, FULL_ACCESS);

	assert_true(empty != NULL && shifted != NULL);
	assert_int_equal(ibv_dereg_mr(empty), 0);
	assert_int_equal(ibv_dereg_mr(shifted), 0);
	assert_fails(ibv_reg_mr(pd, memory, 0, 0), 0, EINVAL);
	assert_fails(ibv_reg_mr_iova(pd, memory + 1, 8, 3 * page, 0), 0, EINVAL);
	assert_int_equal(mprotect(memory + page, page, PROT_NONE), 0);
	assert_fails(ibv_reg_mr(pd, memory + page + 1, 0, 0), 0, EFAULT);
	munmap(memory, 2 * page);
}

static void
a_failed_reregistration_changes_nothing(void **state)
{
	struct fixture *fixture = *state;

	assert_fails(ibv_rereg_mr(fixture->mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, NULL, 0, 0),
		     IBV_REREG_MR_ERR_INPUT, EINVAL);
	assert_fails(ibv_rereg_mr(fixture->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
				  IBV_ACCESS_REMOTE_WRITE),
		     IBV_REREG_MR_ERR_CMD, EINVAL);
	fixture_prove(fixture, 1);
}

static void
a_cq_cannot_shrink_below_what_was_just_posted(void **state)
{
	struct fixture *fixture = *state;

	for (int round = 0; round < 200; round++) {
		for (int i = 0; i < 2; i++)
			assert_int_equal(
				fixture_post(fixture, IBV_WR_RDMA_WRITE, i, fixture->mr->rkey), 0);
		assert_int_equal(ibv_resize_cq(fixture->cq, 1), EINVAL);
		for (int i = 0; i < 2; i++)
			expect_completion(fixture->cq, i, IBV_WC_SUCCESS);
	}
}

static void
an_object_in_use_stays(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(ibv_dealloc_pd(fixture->pd), EBUSY);
	assert_int_equal(ibv_destroy_cq(fixture->cq), EBUSY);
	assert_int_equal(ibv_destroy_comp_channel(fixture->channel), EBUSY);
	fixture_prove(fixture, 2);
}

static void
objects_of_two_contexts_do_not_mix(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_context *other = open_lbv0();
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC, .send_cq = fixture->cq, .recv_cq = fixture->cq};
	struct ibv_pd *pd = ibv_alloc_pd(other);

	assert_fails(ibv_create_qp(pd, &attr), 0, EINVAL);
	assert_fails(ibv_create_cq(other, 1, NULL, fixture->channel, 0), 0, EINVAL);
	assert_int_equal(ibv_dealloc_pd(pd), 0);
	assert_int_equal(ibv_close_device(other), 0);
}

static void
an_xrc_receive_qp_is_shared_but_takes_no_work(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_context *other = open_lbv0();
	FILE *file = tmpfile();
	struct ibv_xrcd_init_attr domain = {IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
					    fileno(file), O_CREAT};
	struct ibv_qp_init_attr_ex attr = {.qp_type = IBV_QPT_XRC_RECV,
					   .comp_mask = IBV_QP_INIT_ATTR_XRCD,
					   .xrcd = ibv_open_xrcd(fixture->context, &domain)};
	struct ibv_qp_open_attr open = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
		.qp_type = IBV_QPT_XRC_RECV,
		.xrcd = ibv_open_xrcd(other, &domain),
	};
	struct ibv_qp *qp = ibv_create_qp_ex(fixture->context, &attr);
	struct ibv_qp *shared;

	assert_non_null(qp);
	open.qp_num = qp->qp_num;
	shared = ibv_open_qp(other, &open);
	assert_non_null(shared);
	assert_int_equal(shared->qp_num, qp->qp_num);
	assert_int_equal(fixture_post_recv(fixture, qp, 1), EINVAL);
	assert_null(ibv_qp_to_qp_ex(qp));
	assert_int_equal(ibv_destroy_qp(qp), 0);
	assert_int_equal(ibv_destroy_qp(shared), 0);
	assert_fails(ibv_open_qp(other, &open), 0, EINVAL);
	assert_int_equal(ibv_close_xrcd(open.xrcd), 0);
	assert_int_equal(ibv_close_xrcd(attr.xrcd), 0);
	assert_int_equal(ibv_close_device(other), 0);
	fclose(file);
}

static int
lowest_free_descriptor(void)
{
	int fd = dup(STDOUT_FILENO);

	close(fd);
	return fd;
}

static void
a_lack_of_descriptors_is_emfile_and_leaks_none(void **state)
{
	struct fixture *fixture = *state;
	int lowest = lowest_free_descriptor();
	struct ibv_context *other = NULL;
	struct rlimit old, tight;

	assert_int_equal(getrlimit(RLIMIT_NOFILE, &old), 0);
	tight = (struct rlimit){lowest, old.rlim_max};
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &tight), 0);
	assert_fails(ibv_create_comp_channel(fixture->context), 0, EMFILE);
	for (; other == NULL; tight.rlim_cur++) {
		assert_int_equal(setrlimit(RLIMIT_NOFILE, &tight), 0);
		other = ibv_open_device(fixture->context->device);
		assert_true(other != NULL || errno == EMFILE);
	}
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &old), 0);
	assert_int_equal(ibv_close_device(other), 0);
	assert_int_equal(lowest_free_descriptor(), lowest);
	fixture_prove(fixture, 3);
}

/* The test that runs this program checks what it prints under --explain. */
static void
mistakes_to_explain(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RESET};
	int refused = 0;

	assert_int_equal(fixture_post(fixture, IBV_WR_RDMA_WRITE, 7, fixture->mr->rkey + 1), 0);
	expect_completion(fixture->cq, 7, IBV_WC_REM_ACCESS_ERR);
	while (refused < 1000)
		refused += fixture_post_recv(fixture, fixture->receiver, 8) == ENOMEM;
	assert_int_equal(ibv_modify_qp(fixture->sender, &attr, IBV_QP_STATE), 0);
	assert_int_equal(fixture_post(fixture, IBV_WR_SEND, 9, 0), EINVAL);
	attr.qp_state = IBV_QPS_INIT;
	assert_int_equal(ibv_modify_qp(fixture->sender, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX),
			 EINVAL);
	assert_int_equal(fixture->sender->state, IBV_QPS_RESET);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(queries_have_their_own_signs),
		FIXTURE_TEST(an_older_structure_is_not_overrun),
		FIXTURE_TEST(creation_gives_null_and_errno),
		FIXTURE_TEST(a_region_is_judged_by_its_pages),
		FIXTURE_TEST(a_failed_reregistration_changes_nothing),
		FIXTURE_TEST(a_cq_cannot_shrink_below_what_was_just_posted),
		FIXTURE_TEST(an_object_in_use_stays),
		FIXTURE_TEST(objects_of_two_contexts_do_not_mix),
		FIXTURE_TEST(an_xrc_receive_qp_is_shared_but_takes_no_work),
		FIXTURE_TEST(a_lack_of_descriptors_is_emfile_and_leaks_none),
		FIXTURE_TEST(mistakes_to_explain),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
