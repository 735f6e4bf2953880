/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdio.h>

#include <rte_debug.h>

#include "table.h"

/* The golden ratio spreads consecutive ids over the low bits (bucket) and high bits (signature). */
static inline hash_sig_t
hash_of(uint32_t id)
{
	return id * UINT32_C(0x9e3779b1);
}

static uint32_t
hash_key(const void *key, uint32_t length __rte_unused, uint32_t seed __rte_unused)
{
	return hash_of(*(const uint32_t *)key);
}

static int
compare_ids(const void *a, const void *b, size_t length __rte_unused)
{
	return *(const uint32_t *)a != *(const uint32_t *)b;
}

int
lbv_table_init(struct lbv_table *table, const struct lbv_table_params *params)
{
	static unsigned int serial;
	char name[RTE_HASH_NAMESIZE];
	const struct rte_hash_parameters hash_params = {
		.name = name,
		.entries = RTE_MAX(params->capacity, 8U),
		.key_len = sizeof(uint32_t),
		.hash_func = hash_key,
		.socket_id = SOCKET_ID_ANY,
		.extra_flag =
			RTE_HASH_EXTRA_FLAGS_RW_CONCURRENCY_LF | RTE_HASH_EXTRA_FLAGS_EXT_TABLE,
	};
	/* The defer queue only recycles the hash's own slots. */
	struct rte_hash_rcu_config rcu = {.v = params->qsbr, .mode = RTE_HASH_QSBR_MODE_DQ};

	*table = (struct lbv_table){.id_mask = params->id_mask,
				    .id_shift = params->id_shift,
				    .capacity = params->capacity};
	snprintf(name, sizeof(name), "lbv_t%u", __atomic_fetch_add(&serial, 1, __ATOMIC_RELAXED));
	table->hash = rte_hash_create(&hash_params);
	if (table->hash == NULL || rte_hash_rcu_qsbr_add(table->hash, &rcu) != 0 ||
	    lbv_id_set_init(&table->ids, params->min_id, params->max_id) < 0) {
		lbv_table_fini(table);
		return -ENOMEM;
	}
	rte_hash_set_cmp_func(table->hash, compare_ids);
	return 0;
}

void
lbv_table_fini(struct lbv_table *table)
{
	rte_hash_free(table->hash);
	table->hash = NULL;
	lbv_id_set_fini(&table->ids);
}

int
lbv_table_attach_at(struct lbv_table *table, struct lbv_table_entry *entry, uint32_t key,
		    bool valid)
{
	uint32_t id = lbv_table_id(table, key);

	if (table->count == table->capacity)
		return -ENOMEM;
	if (!lbv_id_set_take(&table->ids, id))
		return -EBUSY;
	lbv_table_entry_set(entry, key, valid);
	if (rte_hash_add_key_data(table->hash, &id, entry) < 0) {
		lbv_id_set_release(&table->ids, id);
		return -ENOMEM;
	}
	table->count++;
	return 0;
}

int
lbv_table_attach(struct lbv_table *table, struct lbv_table_entry *entry, uint32_t tag, bool valid)
{
	uint32_t id;
	int ret = lbv_id_set_offer(&table->ids, &id);

	if (ret < 0)
		return ret;
	return lbv_table_attach_at(table, entry, id << table->id_shift | (tag & ~table->id_mask),
				   valid);
}

void
lbv_table_replace(struct lbv_table *table, const struct lbv_table_entry *old,
		  struct lbv_table_entry *fresh)
{
	uint32_t id = lbv_table_id(table, old->key);

	lbv_table_entry_set(fresh, old->key, true);
	/* Adding a key that exists overwrites its data, and needs no slot. */
	RTE_VERIFY(rte_hash_add_key_data(table->hash, &id, fresh) == 0);
}

void
lbv_table_detach(struct lbv_table *table, struct lbv_table_entry *entry)
{
	uint32_t id = lbv_table_id(table, lbv_table_entry_key(entry));

	__atomic_store_n(&entry->valid, false, __ATOMIC_RELEASE);
	RTE_VERIFY(rte_hash_del_key(table->hash, &id) >= 0);
}

void
lbv_table_release(struct lbv_table *table, const struct lbv_table_entry *entry)
{
	lbv_id_set_release(&table->ids, lbv_table_id(table, entry->key));
	table->count--;
}

struct lbv_table_entry *
lbv_table_lookup_id(const struct lbv_table *table, uint32_t key)
{
	uint32_t id = lbv_table_id(table, key);
	void *entry;

	if (rte_hash_lookup_with_hash_data(table->hash, &id, hash_of(id), &entry) < 0)
		return NULL;
	/* Orders the entry's fields after its attach, in a way that ThreadSanitizer can follow. */
	(void)lbv_table_entry_is_valid(entry);
	return entry;
}
