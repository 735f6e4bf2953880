/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Two devices of one engine share its workers, and nothing that a program can see. */

#include "suite.h"

#include <engine/engine.h>

struct pair {
	struct rig *rig;
	struct end *from, *to;
};

static struct pair first, second;

static void
open_on(struct pair *pair, struct rig *on)
{
	*pair = (struct pair){on, end_open(on, NULL), end_open(on, NULL)};
	end_connect(pair->from, pair->to);
}

static int
set_up(void **state __rte_unused)
{
	struct rig *other = calloc(1, sizeof(*other));

	open_on(&first, suite_rig(NULL, on_wire));
	assert_ok(lbv_engine_add_device(first.rig->device->engine, NULL, &other->device));
	if (on_wire)
		assert_ok(lbv_wire_attach(other->device, NULL));
	open_on(&second, other);
	return 0;
}

static int
tear_down(void **state __rte_unused)
{
	rig_clear(second.rig);
	free(second.rig);
	rig_destroy(first.rig);
	return 0;
}

TEST(each_device_has_its_own_numbers_keys_and_counters)
{
	assert_int_equal(first.to->qp_num, second.to->qp_num);
	assert_int_equal(first.to->key, second.to->key);
	for (int i = 0; i < 3; i++)
		end_post(first.from, IBV_WR_RDMA_WRITE, i, AT, 100);
	end_post(second.from, IBV_WR_RDMA_WRITE, 7, 0, 8);
	expect_send(second.from, 7, IBV_WC_SUCCESS);
	assert_memory_equal(&first.to->buffer[AT], &first.from->buffer[AT], 100);
	assert_memory_equal(second.to->buffer, second.from->buffer, 8);
	expect_untouched(first.to, AT, 100);
	expect_untouched(second.to, 0, 8);
	assert_int_equal(rig_stats(first.rig).bytes, 300);
	assert_int_equal(rig_stats(second.rig).bytes, 8);
}

TEST(a_device_lists_only_its_own_objects)
{
	struct lbv_resources resources;
	struct lbv_cq_info cqs[8];

	end_open(first.rig, NULL);
	lbv_resources_get(second.rig->device, &resources);
	assert_int_equal(resources.qp, 2);
	assert_int_equal(resources.context, 2);
	assert_int_equal(lbv_cq_list(second.rig->device, 0, cqs, RTE_DIM(cqs)), 4);
	assert_int_equal(lbv_cq_list(first.rig->device, 0, cqs, RTE_DIM(cqs)), 6);
}

TEST(a_port_that_goes_down_stops_only_its_device)
{
	struct lbv_error error;

	lbv_port_set_up(second.rig->device, false);
	end_post(second.from, IBV_WR_RDMA_WRITE, 1, 0, 8);
	end_post(first.from, IBV_WR_RDMA_WRITE, 2, 0, 8);
	expect_send(first.from, 2, IBV_WC_SUCCESS);
	rig_advance(first.rig, ALL_RETRIES_NS);
	expect_send(second.from, 1, IBV_WC_RETRY_EXC_ERR);
	expect_event(second.to, IBV_EVENT_PORT_ERR, 0);
	expect_nothing(first.to);
	assert_int_equal(lbv_errors_get(first.rig->device, 0, &error, 1), 0);
}

int
test_devices(void)
{
	const struct CMUnitTest devices[] = {
		cmocka_unit_test_setup_teardown(each_device_has_its_own_numbers_keys_and_counters,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_device_lists_only_its_own_objects, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(a_port_that_goes_down_stops_only_its_device, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(devices, NULL, NULL);
}
