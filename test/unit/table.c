/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* The resource table, shaped like that of keys: an id above a tag of 8 bits. */

#include "unit.h"

#include <rte_rcu_qsbr.h>

#include <table.h>

#define MIN_ID 16
#define MAX_ID 99
#define CAPACITY 64
#define TAG 0x5a

static struct rte_rcu_qsbr *qsbr;
static struct lbv_table table;

static int
set_up(void **state __rte_unused)
{
	struct lbv_table_params params = {MIN_ID, MAX_ID, ~0xffU, 8, CAPACITY};

	qsbr = aligned_alloc(RTE_CACHE_LINE_SIZE, rte_rcu_qsbr_get_memsize(1));
	assert_non_null(qsbr);
	rte_rcu_qsbr_init(qsbr, 1);
	rte_rcu_qsbr_thread_register(qsbr, 0);
	params.qsbr = qsbr;
	return lbv_table_init(&table, &params);
}

static int
tear_down(void **state __rte_unused)
{
	lbv_table_fini(&table);
	free(qsbr);
	return 0;
}

TEST(a_key_needs_its_tag_and_a_valid_entry)
{
	struct lbv_table_entry entry;

	assert_int_equal(lbv_table_attach(&table, &entry, 0x100 | TAG, false), 0);
	assert_int_equal(entry.key, MIN_ID << 8 | TAG);
	assert_null(lbv_table_lookup(&table, entry.key));
	assert_ptr_equal(lbv_table_lookup_id(&table, entry.key ^ 1), &entry);
	lbv_table_entry_set(&entry, entry.key + 1, true);
	assert_ptr_equal(lbv_table_lookup(&table, entry.key), &entry);
	assert_null(lbv_table_lookup(&table, entry.key - 1));
	assert_null(lbv_table_lookup(&table, entry.key + 0x100));
}

TEST(an_id_stays_taken_from_detach_to_release)
{
	struct lbv_table_entry old, fresh;

	assert_int_equal(lbv_table_attach_at(&table, &old, (MAX_ID + 1) << 8, true), -EBUSY);
	assert_int_equal(lbv_table_attach_at(&table, &old, 1 << 8, true), 0);
	lbv_table_detach(&table, &old);
	assert_false(lbv_table_entry_matches(&old, old.key));
	assert_null(lbv_table_lookup_id(&table, old.key));
	assert_int_equal(lbv_table_attach_at(&table, &fresh, 1 << 8 | TAG, true), -EBUSY);
	lbv_table_release(&table, &old);
	assert_int_equal(lbv_table_attach_at(&table, &fresh, 1 << 8 | TAG, true), 0);
	assert_null(lbv_table_lookup(&table, old.key));
}

TEST(a_full_table_still_replaces)
{
	struct lbv_table_entry entries[CAPACITY], fresh;

	for (int i = 0; i < CAPACITY; i++)
		assert_int_equal(lbv_table_attach(&table, &entries[i], TAG, true), 0);
	assert_int_equal(lbv_table_attach(&table, &fresh, TAG, true), -ENOMEM);
	lbv_table_replace(&table, &entries[7], &fresh);
	assert_ptr_equal(lbv_table_lookup(&table, entries[7].key), &fresh);
}

TEST(a_full_table_recovers_when_a_stalled_reader_goes_on)
{
	struct lbv_table_entry entries[CAPACITY];

	for (int i = 0; i < CAPACITY; i++)
		assert_int_equal(lbv_table_attach(&table, &entries[i], TAG, true), 0);
	rte_rcu_qsbr_thread_online(qsbr, 0);
	for (int i = 0; i < CAPACITY; i++)
		lbv_table_detach(&table, &entries[i]);
	rte_rcu_qsbr_thread_offline(qsbr, 0);
	for (int i = 0; i < CAPACITY; i++)
		lbv_table_release(&table, &entries[i]);
	for (int i = 0; i < CAPACITY; i++)
		assert_int_equal(lbv_table_attach(&table, &entries[i], TAG, true), 0);
}

struct slot {
	enum {
		FREE,
		ATTACHED,
		DETACHED
	} stage;
	struct lbv_table_entry entry;
};

static void
move_on(struct slot *slot, uint32_t *count, uint64_t *seed)
{
	if (slot->stage == ATTACHED) {
		lbv_table_detach(&table, &slot->entry);
		slot->stage = DETACHED;
	} else if (slot->stage == DETACHED) {
		lbv_table_release(&table, &slot->entry);
		slot->stage = FREE;
		(*count)--;
	} else if (*count == CAPACITY) {
		assert_int_equal(lbv_table_attach(&table, &slot->entry, 0, true), -ENOMEM);
	} else {
		assert_int_equal(lbv_table_attach(&table, &slot->entry, rig_random(seed, 2), true),
				 0);
		assert_in_range(slot->entry.key >> 8, MIN_ID, MAX_ID);
		slot->stage = ATTACHED;
		(*count)++;
	}
}

TEST(a_table_behaves_as_its_model)
{
	static struct slot slots[2 * CAPACITY];
	uint32_t count = 0;
	uint64_t seed = 1;

	for (int step = 0; step < SEEDS * 5000; step++) {
		uint32_t key = rig_random(&seed, MAX_ID + 2) << 8 | rig_random(&seed, 2);
		const struct lbv_table_entry *expected = NULL;
		unsigned int holders = 0;

		move_on(&slots[rig_random(&seed, RTE_DIM(slots))], &count, &seed);
		for (size_t i = 0; i < RTE_DIM(slots); i++) {
			holders += slots[i].stage != FREE && slots[i].entry.key >> 8 == key >> 8;
			if (slots[i].stage == ATTACHED && slots[i].entry.key == key)
				expected = &slots[i].entry;
		}
		assert_true(holders <= 1);
		assert_ptr_equal(lbv_table_lookup(&table, key), expected);
	}
}

#define ON_A_TABLE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int
test_table(void)
{
	const struct CMUnitTest tables[] = {
		ON_A_TABLE(a_key_needs_its_tag_and_a_valid_entry),
		ON_A_TABLE(an_id_stays_taken_from_detach_to_release),
		ON_A_TABLE(a_full_table_still_replaces),
		ON_A_TABLE(a_full_table_recovers_when_a_stalled_reader_goes_on),
		ON_A_TABLE(a_table_behaves_as_its_model),
	};

	return cmocka_run_group_tests(tables, NULL, NULL);
}
