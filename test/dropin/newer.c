/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* What rdma-core has added since release 44. The system's library may lack it, hence dlvsym(). */

#include <dlfcn.h>

#include <abi/newer_verbs.h>

#include "fixture.h"

#define VERB(name, node) ((__typeof__(&lbv_##name))find("ibv_" #name, "IBVERBS_1." #node))

#define assert_null_with(call, error)           \
	do {                                    \
		assert_null(call);              \
		assert_int_equal(errno, error); \
	} while (0)

static void *
find(const char *name, const char *version)
{
	void *function = dlvsym(dlopen("libibverbs.so.1", RTLD_NOW), name, version);

	assert_non_null(function);
	return function;
}

/* Write 8 bytes to @p address in the region, and see them arrive at @p place. */
static void
write_and_deregister(struct fixture *fixture, struct ibv_mr *mr, uint64_t address,
		     const void *place)
{
	struct ibv_qp_ex *ex = ibv_qp_to_qp_ex(fixture->sender);

	assert_non_null(mr);
	memcpy(fixture->source, &address, sizeof(address));
	ibv_wr_start(ex);
	ex->wr_id = 1;
	ex->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_rdma_write(ex, mr->rkey, address);
	ibv_wr_set_sge(ex, fixture->mr->lkey, (uintptr_t)fixture->source, sizeof(address));
	assert_int_equal(ibv_wr_complete(ex), 0);
	expect_completion(fixture->cq, 1, IBV_WC_SUCCESS);
	assert_memory_equal(place, &address, sizeof(address));
	assert_int_equal(ibv_dereg_mr(mr), 0);
}

static void
reg_mr_ex_registers_by_address_and_by_iova(void **state)
{
	struct fixture *fixture = *state;
	const uint64_t iova = (uintptr_t)fixture->target % getpagesize();
	struct lbv_mr_init_attr attr = {FIXTURE_HALF, FULL_ACCESS, LBV_REG_MR_MASK_ADDR, iova,
					fixture->target};

	write_and_deregister(fixture, VERB(reg_mr_ex, 15)(fixture->pd, &attr),
			     (uintptr_t)fixture->target, fixture->target);
	attr.comp_mask |= LBV_REG_MR_MASK_IOVA;
	write_and_deregister(fixture, VERB(reg_mr_ex, 15)(fixture->pd, &attr), iova + 0x10,
			     fixture->target + 0x10);
}

static void
reg_mr_ex_refuses_what_it_cannot_do(void **state)
{
	static const struct {
		uint64_t mask;
		int error;
	} cases[] = {
		{0, EINVAL},
		{LBV_REG_MR_MASK_ADDR | LBV_REG_MR_MASK_FD, EINVAL},
		{LBV_REG_MR_MASK_ADDR | LBV_REG_MR_MASK_BUF, EINVAL},
		{LBV_REG_MR_MASK_FD | LBV_REG_MR_MASK_FD_OFFSET | LBV_REG_MR_MASK_IOVA, EOPNOTSUPP},
		{LBV_REG_MR_MASK_ADDR | LBV_REG_MR_MASK_DMAH, EOPNOTSUPP},
		{LBV_REG_MR_MASK_ADDR | 1ULL << 40, EOPNOTSUPP},
	};
	struct fixture *fixture = *state;

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		struct lbv_mr_init_attr attr = {FIXTURE_HALF, FULL_ACCESS, cases[i].mask, 0,
						fixture->target};

		assert_null_with(VERB(reg_mr_ex, 15)(fixture->pd, &attr), cases[i].error);
	}
}

static void
a_buffer_is_registered_within_its_bounds_and_pd(void **state)
{
	__typeof__(&lbv_reg_buf_mr) reg = VERB(reg_buf_mr, 17);
	struct fixture *fixture = *state;
	struct ibv_pd *other = ibv_alloc_pd(fixture->context);
	struct lbv_buf *buf;
	char *start = VERB(alloc_buf, 17)(fixture->pd, 100, &buf);

	assert_non_null(start);
	write_and_deregister(fixture, reg(fixture->pd, buf, start + 10, 90, FULL_ACCESS),
			     (uintptr_t)start + 16, start + 16);
	assert_null_with(reg(fixture->pd, buf, start + 10, 91, FULL_ACCESS), EINVAL);
	assert_null_with(reg(fixture->pd, buf, start - 1, 2, FULL_ACCESS), EINVAL);
	assert_null_with(reg(other, buf, start, 100, FULL_ACCESS), EINVAL);
	assert_int_equal(VERB(export_buf_dmabuf_fd, 18)(buf), -1);
	assert_int_equal(errno, ENODATA);
	VERB(free_buf, 17)(buf);
	assert_null_with(VERB(alloc_buf, 17)(fixture->pd, 0, &buf), EINVAL);
	assert_null_with(VERB(alloc_buf, 17)(fixture->pd, SIZE_MAX, &buf), ENOMEM);
	assert_int_equal(ibv_dealloc_pd(other), 0);
}

static void
the_port_has_one_speed_in_every_form(void **state)
{
	struct fixture *fixture = *state;
	struct verbs_context *ops = verbs_get_ctx(fixture->context);
	union {
		struct ibv_port_attr known;
		struct lbv_newer_port_attr newer;
		uint8_t later[256];
	} port;
	uint64_t speed;

	memset(&port, 0xff, sizeof(port));
	assert_int_equal(ops->query_port(fixture->context, 1, &port.known, sizeof(port)), 0);
	assert_int_equal(port.newer.active_speed_ex, port.known.active_speed);
	assert_int_equal(port.later[sizeof(port.newer)], 0);
	assert_int_equal(VERB(query_port_speed, 16)(fixture->context, 1, &speed), 0);
	/* Four lanes of 25 Gb/s. */
	assert_true(port.known.active_width == 2 && port.known.active_speed == 32 && speed == 1000);
	assert_int_equal(VERB(query_port_speed, 16)(fixture->context, 2, &speed), EINVAL);
}

static void
flush_is_a_right_of_qps_and_no_more(void **state)
{
	struct fixture *fixture = *state;
	struct ibv_qp_attr attr = {.qp_access_flags = FULL_ACCESS | LBV_ACCESS_FLUSH};
	struct ibv_qp_ex *ex = ibv_qp_to_qp_ex(fixture->sender);

	assert_int_equal(ibv_modify_qp(fixture->receiver, &attr, IBV_QP_ACCESS_FLAGS), 0);
	assert_null_with(
		ibv_reg_mr(fixture->pd, fixture->target, 8, FULL_ACCESS | LBV_ACCESS_FLUSH),
		EOPNOTSUPP);
	ibv_wr_start(ex);
	((struct lbv_newer_qp_ex *)ex)
		->wr_flush(ex, fixture->mr->rkey, (uintptr_t)fixture->target, 8, 1, 0);
	assert_int_equal(ibv_wr_complete(ex), EINVAL);
	fixture_prove(fixture, 1);
}

static void
the_rest_is_not_supported(void **state)
{
	__typeof__(&lbv_query_comp_cntr_caps) query =
		find("_ibv_query_comp_cntr_caps", "IBVERBS_1.18");
	struct fixture *fixture = *state;
	struct ibv_parent_domain_init_attr parent = {.pd = fixture->pd, .comp_mask = 1 << 2};
	uint64_t attr[4] = {0};

	assert_null_with(ibv_alloc_parent_domain(fixture->context, &parent), EOPNOTSUPP);
	assert_null_with(VERB(alloc_dmah, 15)(fixture->context, attr), EOPNOTSUPP);
	assert_null_with(VERB(create_comp_cntr, 18)(fixture->context, attr), EOPNOTSUPP);
	assert_int_equal(query(fixture->context, attr, sizeof(attr)), EOPNOTSUPP);
	assert_int_equal(VERB(qp_attach_comp_cntr, 18)(fixture->sender, NULL, attr), EOPNOTSUPP);
	assert_int_equal(VERB(read_comp_cntr, 18)(NULL, attr), EOPNOTSUPP);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(reg_mr_ex_registers_by_address_and_by_iova),
		FIXTURE_TEST(reg_mr_ex_refuses_what_it_cannot_do),
		FIXTURE_TEST(a_buffer_is_registered_within_its_bounds_and_pd),
		FIXTURE_TEST(the_port_has_one_speed_in_every_form),
		FIXTURE_TEST(flush_is_a_right_of_qps_and_no_more),
		FIXTURE_TEST(the_rest_is_not_supported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
