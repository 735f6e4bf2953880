/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Copies between spans. The test plays the client too, so each way reaches its own memory. */

#include "unit.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <abi/caps.h>
#include <mem/copy.h>

#define SIZE (512 * 1024)

static uint8_t bounce[LBV_BOUNCE_SIZE];
static uint64_t calls;
static struct lbv_copier copier = {.bounce = bounce, .system_calls = &calls};
static struct lbv_space space;
/* The guard page, then SIZE bytes of source and SIZE of target. */
static uint8_t *guard, *source, *target;

struct spans {
	uint32_t count;
	struct lbv_span span[LBV_MAX_SGE];
};

static int
set_up(void **state)
{
	guard = mmap(NULL, PAGE + 2 * SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	assert_true(guard != MAP_FAILED);
	source = guard + PAGE;
	target = source + SIZE;
	rig_fill(source, SIZE, 1);
	space = (struct lbv_space){.is_client = true,
				   .pid = getpid(),
				   .guard = (uintptr_t)guard,
				   .mem_fd = open("/proc/self/mem", O_RDWR | O_CLOEXEC),
				   .moved_fd = -1,
				   .socket_fd = -1,
				   .use_mem_fd = *state != NULL};
	calls = 0;
	return 0;
}

static int
tear_down(void **state __rte_unused)
{
	lbv_space_close(&space);
	return munmap(guard, PAGE + 2 * SIZE);
}

/* The middle third of the client's memory at @p start is mapped, the rest not. */
static struct lbv_memory
partly_mapped(uint8_t *start)
{
	return (struct lbv_memory){
		&space, {(uintptr_t)start + SIZE / 3, SIZE / 3}, (char *)start + SIZE / 3};
}

/* Rising pieces with gaps between them. */
static void
cut(struct spans *spans, const struct lbv_memory *memory, const uint8_t *start, uint32_t length,
    uint64_t *seed)
{
	uint64_t addr = (uintptr_t)start + rig_random(seed, SIZE / 2 - PAGE);

	for (spans->count = 0; length != 0; spans->count++) {
		uint32_t piece = spans->count == LBV_MAX_SGE - 1 || rig_random(seed, 3) == 0
					 ? length
					 : 1 + rig_random(seed, length);

		spans->span[spans->count] = (struct lbv_span){addr, memory, piece};
		addr += piece + rig_random(seed, 100);
		length -= piece;
	}
}

TEST(any_spans_copy_as_their_model)
{
	const struct lbv_memory from_memory = partly_mapped(source),
				to_memory = partly_mapped(target);
	static uint8_t message[SIZE / 2], expected[SIZE];
	uint64_t seed = 1;

	memset(expected, 0, sizeof(expected));
	for (int round = 0; round < 300; round++) {
		uint32_t length = rig_random(&seed, 1U << rig_random(&seed, 19));
		struct spans from = {0}, to = {0};
		uint8_t *next = message;

		cut(&from, &from_memory, source, length, &seed);
		cut(&to, &to_memory, target, length, &seed);
		for (uint32_t i = 0; i < from.count; i++)
			next = mempcpy(next, (void *)(uintptr_t)from.span[i].addr,
				       from.span[i].length);
		next = message;
		for (uint32_t i = 0; i < to.count; next += to.span[i++].length)
			memcpy(&expected[to.span[i].addr - (uintptr_t)target], next,
			       to.span[i].length);
		assert_null(lbv_copy_now(&copier, to.span, from.span, length, round % 2));
		assert_true(memcmp(target, expected, SIZE) == 0);
	}
	assert_true(calls != 0);
}

TEST(short_mapped_copies_may_overlap)
{
	uint8_t bytes[400], expected[sizeof(bytes)];

	for (uint32_t length = 0; length <= 130; length++) {
		for (int to_offset = 0; to_offset < 140; to_offset++) {
			const struct lbv_span from = lbv_span_at(&bytes[70], length);
			const struct lbv_span to = lbv_span_at(&bytes[to_offset], length);

			memcpy(bytes, source, sizeof(bytes));
			memcpy(expected, source, sizeof(bytes));
			memmove(&expected[to_offset], &expected[70], length);
			assert_null(lbv_copy_now(&copier, &to, &from, length, to_offset % 2));
			assert_true(memcmp(bytes, expected, sizeof(bytes)) == 0);
		}
	}
}

static const struct lbv_copy_fault *
copy_two_pages(const uint8_t *to_addr, const uint8_t *from_addr)
{
	const struct lbv_memory memory = {.space = &space};
	const struct lbv_span from = {(uintptr_t)from_addr, &memory, 2 * PAGE};
	const struct lbv_span to = {(uintptr_t)to_addr, &memory, 2 * PAGE};

	return lbv_copy_now(&copier, &to, &from, 2 * PAGE, true);
}

TEST(a_hole_is_blamed_on_its_side_and_the_client_stays)
{
	assert_int_equal(munmap(target + PAGE, PAGE), 0);
	assert_false(copy_two_pages(target, source)->in_source);
	assert_true(copy_two_pages(source, target)->in_source);
	assert_false(lbv_space_is_lost(&space));
	assert_null(copy_two_pages(target + 2 * PAGE, source));
}

TEST(queued_copies_share_their_calls_and_end_at_the_first_fault)
{
	const struct lbv_memory memory = {.space = &space};
	const size_t length = 1024, hole = 8;
	uint8_t *start = target + 2 * PAGE - hole * length;

	assert_int_equal(munmap(start + hole * length, PAGE), 0);
	for (size_t i = 0; i < 4 * hole; i++) {
		const struct lbv_span from = {(uintptr_t)source + i * length, &memory, length};
		const struct lbv_span to = {(uintptr_t)start + i * length, &memory, length};

		lbv_copy(&copier, &to, &from, length, true, i);
	}
	assert_int_equal(lbv_copy_flush(&copier)->id, hole);
	assert_memory_equal(start, source, hole * length);
	assert_memory_equal(start + hole * length + PAGE, target + SIZE - PAGE, PAGE);
	assert_int_equal(calls, 2);
	assert_null(lbv_copy_flush(&copier));
}

TEST(without_its_guard_page_a_process_gets_no_byte)
{
	assert_int_equal(mprotect(guard, PAGE, PROT_NONE), 0);
	assert_int_equal(lbv_space_copy(&space,
					&(struct lbv_piece){source, (uintptr_t)target, PAGE}, 1,
					true, &calls),
			 0);
	assert_true(lbv_space_is_lost(&space));
	assert_memory_equal(target, target + PAGE, PAGE);
}

#define BY_CALLS(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
#define BY_DESCRIPTOR(test)                                             \
	{                                                               \
#test " by descriptor", test, set_up, tear_down, &space \
	}

int
test_copy(void)
{
	const struct CMUnitTest copy[] = {
		BY_CALLS(any_spans_copy_as_their_model),
		BY_DESCRIPTOR(any_spans_copy_as_their_model),
		BY_CALLS(short_mapped_copies_may_overlap),
		BY_CALLS(a_hole_is_blamed_on_its_side_and_the_client_stays),
		BY_DESCRIPTOR(a_hole_is_blamed_on_its_side_and_the_client_stays),
		BY_CALLS(queued_copies_share_their_calls_and_end_at_the_first_fault),
		BY_CALLS(without_its_guard_page_a_process_gets_no_byte),
	};

	return cmocka_run_group_tests(copy, NULL, NULL);
}
