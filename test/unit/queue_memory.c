/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "unit.h"

#include <sys/stat.h>
#include <unistd.h>

#include <rte_bitops.h>
#include <rte_memory.h>

#include <mem/queue_memory.h>

static struct lbv_queue_memory memory;

static int
set_up(void **state __rte_unused)
{
	return lbv_queue_memory_init(&memory, true);
}

static int
tear_down(void **state __rte_unused)
{
	lbv_queue_memory_fini(&memory);
	return 0;
}

static uint64_t
resident_bytes(void)
{
	struct stat file;

	assert_int_equal(fstat(memory.arena.fd, &file), 0);
	return (uint64_t)file.st_blocks * 512;
}

/* Each block has its slot's number in its first and last byte, as a client's mapping sees them. */
TEST(blocks_come_zeroed_and_never_overlap)
{
	struct lbv_arena client = {.fd = dup(memory.arena.fd)};
	struct lbv_block *blocks[64] = {NULL};
	size_t sizes[RTE_DIM(blocks)];
	uint64_t seed = 1;

	for (int step = 0; step < 2000; step++) {
		uint32_t i = rig_random(&seed, RTE_DIM(blocks));
		uint8_t *bytes;

		if (blocks[i] != NULL) {
			bytes = lbv_arena_at(&client, blocks[i]->offset);
			assert_true(bytes[0] == i + 1 && bytes[sizes[i] - 1] == i + 1);
			lbv_block_free(&memory, blocks[i]);
		}
		sizes[i] = (1U << rig_random(&seed, 24)) + rig_random(&seed, 2);
		blocks[i] = lbv_block_alloc(&memory, sizes[i]);
		assert_non_null(blocks[i]);
		bytes = blocks[i]->memory;
		assert_true(bytes[0] == 0 && bytes[sizes[i] - 1] == 0);
		bytes[0] = i + 1;
		bytes[sizes[i] - 1] = i + 1;
	}
	for (size_t i = 0; i < RTE_DIM(blocks); i++)
		lbv_block_free(&memory, blocks[i]);
	assert_int_equal(resident_bytes(), 0);
	lbv_arena_close(&client);
}

TEST(only_touched_pages_cost_memory)
{
	struct lbv_block *block = lbv_block_alloc(&memory, 1 << 30);

	assert_non_null(block);
	assert_int_equal(resident_bytes(), 0);
	*(char *)block->memory = 1;
	assert_in_range(resident_bytes(), 1, RTE_PGSIZE_2M);
	lbv_block_free(&memory, block);
}

TEST(the_arena_has_an_end_that_no_client_can_move)
{
	uint64_t end = lbv_arena_segment_start(LBV_ARENA_SEGMENTS);

	assert_null(lbv_block_alloc(&memory, end));
	assert_null(lbv_block_alloc(&memory, RTE_BIT64(LBV_BLOCK_ORDERS)));
	assert_null(lbv_arena_at(&memory.arena, end));
	assert_int_equal(ftruncate(memory.arena.fd, 0), -1);
	assert_int_equal(errno, EPERM);
}

int
test_queue_memory(void)
{
	const struct CMUnitTest queue_memory[] = {
		cmocka_unit_test_setup_teardown(blocks_come_zeroed_and_never_overlap, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(only_touched_pages_cost_memory, set_up, tear_down),
		cmocka_unit_test_setup_teardown(the_arena_has_an_end_that_no_client_can_move,
						set_up, tear_down),
	};

	return cmocka_run_group_tests(queue_memory, NULL, NULL);
}
