/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Id sets, and the pools that are built on them. */

#include "unit.h"

#include <pool.h>

#define MOST_IDS 200

TEST(ids_run_out_and_come_round)
{
	struct lbv_id_set set;
	uint32_t id;

	assert_int_equal(lbv_id_set_init(&set, 60, 130), 0);
	for (uint32_t expected = 60; expected <= 130; expected++) {
		assert_int_equal(lbv_id_set_offer(&set, &id), 0);
		assert_int_equal(id, expected);
		assert_true(lbv_id_set_take(&set, id));
	}
	assert_int_equal(lbv_id_set_offer(&set, &id), -ENOMEM);
	assert_false(lbv_id_set_take(&set, 64));
	assert_false(lbv_id_set_take(&set, 131));
	assert_true(lbv_id_set_take(&set, 1));
	lbv_id_set_release(&set, 1);
	lbv_id_set_release(&set, 64);
	assert_int_equal(lbv_id_set_offer(&set, &id), 0);
	assert_int_equal(id, 64);
	lbv_id_set_fini(&set);
}

static void
compare_ids_with_model(uint64_t seed)
{
	uint32_t first = rig_random(&seed, 70), count = 1 + rig_random(&seed, MOST_IDS - first);
	bool taken[MOST_IDS] = {false};
	uint32_t cursor = 0, id;
	struct lbv_id_set set;

	assert_int_equal(lbv_id_set_init(&set, first, first + count - 1), 0);
	for (int step = 0; step < 5000; step++) {
		uint32_t any = first + rig_random(&seed, count), skipped = 0, next = any;

		while (next < MOST_IDS && !taken[next])
			next++;
		assert_int_equal(lbv_id_set_next_taken(&set, any, &id) ? id : MOST_IDS, next);
		if (rig_random(&seed, 2) == 0) {
			lbv_id_set_release(&set, any);
			taken[any] = false;
			continue;
		}
		while (skipped < count && taken[first + (cursor + skipped) % count])
			skipped++;
		assert_int_equal(lbv_id_set_offer(&set, &id), skipped == count ? -ENOMEM : 0);
		if (skipped == count)
			continue;
		assert_int_equal(id, first + (cursor + skipped) % count);
		assert_true(lbv_id_set_take(&set, id));
		taken[id] = true;
		cursor += skipped + 1;
	}
	lbv_id_set_fini(&set);
}

TEST(ids_behave_as_their_model)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++)
		compare_ids_with_model(seed);
}

static void
note_cleanup(struct lbv_pool_entry *entry)
{
	check_expected_ptr(entry);
}

static void
free_entry(struct lbv_pool *pool, struct lbv_pool_entry *freed)
{
	expect_value(note_cleanup, entry, (uintptr_t)freed);
	lbv_pool_free(pool, freed);
}

TEST(a_pool_keeps_its_limit_apart_from_the_devices_own)
{
	struct lbv_pool_entry entries[4], extra;
	struct lbv_pool pool;

	assert_int_equal(lbv_pool_init(&pool, 3, 1, note_cleanup), 0);
	for (int i = 0; i < 3; i++)
		assert_int_equal(lbv_pool_add(&pool, &entries[i], false), 0);
	assert_int_equal(lbv_pool_add(&pool, &extra, false), -ENOMEM);
	assert_int_equal(lbv_pool_add(&pool, &entries[3], true), 0);
	assert_int_equal(pool.live, 3);
	free_entry(&pool, &entries[1]);
	assert_int_equal(pool.live, 2);
	assert_int_equal(lbv_pool_add(&pool, &extra, true), -ENOMEM);
	assert_int_equal(lbv_pool_add(&pool, &extra, false), 0);
	lbv_pool_fini(&pool);
}

TEST(a_stale_index_finds_nothing_until_all_others_were_used)
{
	struct lbv_pool_entry entry;
	struct lbv_pool pool;

	assert_int_equal(lbv_pool_init(&pool, 5, 0, note_cleanup), 0);
	for (uint32_t i = 0; i < 12; i++) {
		assert_int_equal(lbv_pool_add(&pool, &entry, false), 0);
		assert_int_equal(entry.index, i % 5);
		assert_null(lbv_pool_lookup(&pool, entry.index));
		lbv_pool_publish(&pool, &entry);
		assert_ptr_equal(lbv_pool_lookup(&pool, entry.index), &entry);
		assert_null(lbv_pool_lookup(&pool, (i + 4) % 5));
		lbv_pool_withdraw(&pool, &entry);
		free_entry(&pool, &entry);
	}
	assert_null(lbv_pool_lookup(&pool, 5));
	assert_null(lbv_pool_lookup(&pool, UINT32_MAX));
	lbv_pool_fini(&pool);
}

TEST(references_and_closing_exclude_each_other)
{
	struct lbv_pool_entry entry = {0};

	assert_true(lbv_pool_entry_get(&entry));
	assert_true(lbv_pool_entry_get(&entry));
	lbv_pool_entry_put(&entry);
	assert_int_equal(lbv_pool_entry_close(&entry), -EBUSY);
	lbv_pool_entry_put(&entry);
	assert_int_equal(lbv_pool_entry_close(&entry), 0);
	assert_false(lbv_pool_entry_get(&entry));
	lbv_pool_entry_reopen(&entry);
	assert_true(lbv_pool_entry_get(&entry));
}

int
test_ids(void)
{
	const struct CMUnitTest ids[] = {
		cmocka_unit_test(ids_run_out_and_come_round),
		cmocka_unit_test(ids_behave_as_their_model),
		cmocka_unit_test(a_pool_keeps_its_limit_apart_from_the_devices_own),
		cmocka_unit_test(a_stale_index_finds_nothing_until_all_others_were_used),
		cmocka_unit_test(references_and_closing_exclude_each_other),
	};

	return cmocka_run_group_tests(ids, NULL, NULL);
}
