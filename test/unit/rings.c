/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Work ring accounting, ring marks, and the FIFO on top of them. */

#include "unit.h"

#include <rte_ring.h>

#include <fifo.h>
#include <provider/work_ring.h>

#define STRIDE 16

struct entry {
	uint32_t mark;
	uint32_t value;
};

/* Both ends of one ring. */
struct pipe {
	struct lbv_fifo producer;
	struct lbv_fifo consumer;
	size_t size;
};

TEST(a_work_ring_reserves_and_frees_across_the_wrap)
{
	struct lbv_work_ring ring = {.reserved = UINT32_MAX - 2, .freed = UINT32_MAX - 2};

	assert_int_equal(lbv_work_ring_reserve(&ring, 1), 0);
	assert_int_equal(lbv_work_ring_resize(&ring, 8), 0);
	assert_int_equal(lbv_work_ring_reserve(&ring, 4), 4);
	assert_true(lbv_work_ring_is_low(&ring));
	assert_int_equal(lbv_work_ring_reserve(&ring, 100), 4);
	assert_int_equal(lbv_work_ring_reserve(&ring, 1), 0);
	lbv_work_ring_undo(&ring, 3);
	assert_int_equal(lbv_work_ring_next(&ring), 2);
	assert_false(lbv_work_ring_is_low(&ring));
	assert_int_equal(lbv_work_ring_resize(&ring, 16), -EBUSY);
	lbv_work_ring_free_through(&ring, 0);
	assert_int_equal(lbv_work_ring_oldest(&ring), 1);
	assert_int_equal(lbv_work_ring_used(&ring), 1);
	lbv_work_ring_free(&ring, 0);
	assert_false(lbv_work_ring_is_empty(&ring));
	lbv_work_ring_free(&ring, 1);
	assert_int_equal(lbv_work_ring_resize(&ring, 16), 0);
	assert_int_equal(lbv_work_ring_reserve(&ring, 100), 16);
}

static int
reap_one(void *ring)
{
	lbv_work_ring_free(ring, 1);
	return mock_type(int);
}

TEST(waiting_for_a_work_ring_ends_when_it_is_empty_or_the_reaper_gives_up)
{
	struct lbv_work_ring ring = {.size = 8, .reserved = 4};

	will_return(reap_one, 0);
	will_return(reap_one, -ETIMEDOUT);
	assert_int_equal(lbv_work_ring_wait_empty(&ring, reap_one, &ring), -ETIMEDOUT);
	will_return_count(reap_one, 0, 2);
	assert_int_equal(lbv_work_ring_wait_empty(&ring, reap_one, &ring), 0);
}

static struct pipe
open_pipe(uint32_t capacity, uint32_t first_index)
{
	struct pipe pipe = {.size = lbv_fifo_size(capacity, STRIDE)};
	void *memory = aligned_alloc(RTE_CACHE_LINE_SIZE, pipe.size);
	struct lbv_ring_layout layout;

	assert_non_null(memory);
	lbv_fifo_init(&pipe.producer, memset(memory, 0, pipe.size), capacity, STRIDE, first_index,
		      &layout);
	pipe.consumer = pipe.producer;
	return pipe;
}

static void
close_pipe(struct pipe *pipe)
{
	free(pipe->producer.ring.shared);
}

/* Each entry's value is its index. */
static uint32_t
fill(struct lbv_fifo *fifo, uint32_t wanted)
{
	uint32_t count = lbv_fifo_reserve(fifo, wanted);

	for (uint32_t index = fifo->tail; index != fifo->tail + count; index++) {
		struct entry *entry = lbv_fifo_entry(fifo, index);

		lbv_ring_mark_unpublished(entry, index);
		entry->value = index;
	}
	return count;
}

static uint32_t
produce(struct lbv_fifo *fifo, uint32_t wanted)
{
	uint32_t count = fill(fifo, wanted);

	if (count != 0)
		lbv_fifo_push(fifo, count);
	return count;
}

static uint32_t
consume(struct lbv_fifo *fifo, uint32_t wanted)
{
	uint32_t count = 0;

	for (; count < wanted && lbv_fifo_has(fifo, fifo->head); count++) {
		assert_int_equal(((struct entry *)lbv_fifo_entry(fifo, fifo->head))->value,
				 fifo->head);
		fifo->head++;
	}
	lbv_fifo_release(fifo);
	return count;
}

TEST(no_mark_shows_work_before_it_is_published)
{
	for (uint32_t first = UINT32_MAX - 40; first != 40; first++) {
		struct pipe pipe = open_pipe(7, first);

		for (uint32_t batch = 0; batch < 20; batch++) {
			assert_int_equal(lbv_fifo_count(&pipe.consumer), 0);
			assert_int_equal(fill(&pipe.producer, 7), 7);
			assert_int_equal(lbv_fifo_count(&pipe.consumer), 0);
			lbv_fifo_push(&pipe.producer, 1 + batch % 7);
			assert_int_equal(rte_ring_count(pipe.producer.ring.shared), 1 + batch % 7);
			assert_int_equal(consume(&pipe.consumer, 100), 1 + batch % 7);
		}
		close_pipe(&pipe);
	}
}

TEST(untouched_slots_read_as_empty_from_any_first_index)
{
	for (uint32_t first = UINT32_MAX - 40; first != 40; first++) {
		struct pipe pipe = open_pipe(7, first);

		for (int i = 0; i < 20; i++) {
			assert_int_equal(produce(&pipe.producer, 1), 1);
			assert_int_equal(consume(&pipe.consumer, 100), 1);
		}
		assert_false(pipe.consumer.corrupt);
		close_pipe(&pipe);
	}
}

/* As a resize does it: the producer's entries move, and the consumer starts at the oldest. */
static void
resize(struct pipe *pipe, uint32_t capacity)
{
	struct pipe fresh;

	lbv_fifo_count_unconsumed(&pipe->producer);
	fresh = open_pipe(capacity, pipe->producer.head);
	lbv_fifo_move(&fresh.producer, &pipe->producer);
	close_pipe(pipe);
	*pipe = fresh;
}

static void
compare_fifo_with_model(uint64_t seed)
{
	uint32_t capacity = 1 + rig_random(&seed, 70), held = 0;
	struct pipe pipe = open_pipe(capacity, UINT32_MAX - rig_random(&seed, 3000));

	for (int step = 0; step < 5000; step++) {
		uint32_t choice = rig_random(&seed, 41),
			 wanted = 1 + rig_random(&seed, capacity + 2);

		if (choice < 20) {
			uint32_t fitting = RTE_MIN(wanted, capacity - held);

			assert_int_equal(produce(&pipe.producer, wanted), fitting);
			held += fitting;
		} else if (choice < 38) {
			assert_int_equal(consume(&pipe.consumer, wanted), RTE_MIN(wanted, held));
			held -= RTE_MIN(wanted, held);
		} else if (choice < 40) {
			assert_int_equal(lbv_fifo_count(&pipe.consumer), held);
			assert_int_equal(lbv_fifo_count_unconsumed(&pipe.producer), held);
		} else {
			capacity = held + 1 + rig_random(&seed, 20);
			resize(&pipe, capacity);
		}
		assert_false(pipe.producer.corrupt || pipe.consumer.corrupt);
	}
	close_pipe(&pipe);
}

TEST(a_fifo_behaves_as_its_model)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++)
		compare_fifo_with_model(seed);
}

TEST(an_impossible_index_is_corrupt_and_changes_nothing)
{
	struct pipe pipe = open_pipe(4, UINT32_MAX);

	assert_int_equal(produce(&pipe.producer, 9), 4);
	lbv_ring_release(&pipe.producer.ring, pipe.producer.tail + 1);
	assert_int_equal(produce(&pipe.producer, 1), 0);
	assert_true(pipe.producer.corrupt);
	lbv_ring_publish(&pipe.producer.ring, pipe.producer.tail, pipe.producer.tail + 1);
	assert_int_equal(lbv_fifo_count(&pipe.consumer), 4);
	assert_true(pipe.consumer.corrupt);
	close_pipe(&pipe);
}

/* Most garbage lies near the true indices, where it is hardest to tell from them. */
TEST(garbage_never_takes_a_fifo_beyond_its_capacity)
{
	struct pipe pipe = open_pipe(12, UINT32_MAX - 100);
	uint32_t *words = (uint32_t *)pipe.producer.ring.shared;
	uint32_t taken = 0, given = 0;
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++) {
		uint32_t near = round % 2 == 0 ? pipe.consumer.tail : pipe.producer.head, count;

		for (size_t i = 0; i < pipe.size / sizeof(*words); i++)
			words[i] = near - 8 + rig_random(&seed, round % 7 == 0 ? UINT32_MAX : 40);
		count = lbv_fifo_count(&pipe.consumer);
		assert_true(count <= 12);
		pipe.consumer.head += count;
		taken += count;
		given += produce(&pipe.producer, 20);
		assert_true(pipe.producer.tail - pipe.producer.head <= 12);
	}
	assert_true(taken > 1000 && given > 1000);
	close_pipe(&pipe);
}

int
test_rings(void)
{
	const struct CMUnitTest rings[] = {
		cmocka_unit_test(a_work_ring_reserves_and_frees_across_the_wrap),
		cmocka_unit_test(
			waiting_for_a_work_ring_ends_when_it_is_empty_or_the_reaper_gives_up),
		cmocka_unit_test(no_mark_shows_work_before_it_is_published),
		cmocka_unit_test(untouched_slots_read_as_empty_from_any_first_index),
		cmocka_unit_test(a_fifo_behaves_as_its_model),
		cmocka_unit_test(an_impossible_index_is_corrupt_and_changes_nothing),
		cmocka_unit_test(garbage_never_takes_a_fifo_beyond_its_capacity),
	};

	return cmocka_run_group_tests(rings, NULL, NULL);
}
