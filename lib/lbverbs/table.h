/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TABLE_H
#define LBV_TABLE_H

/**
 * @file
 * A resource table: keys to entries, on rte_hash under RCU QSBR.
 *
 * A key is an id, shifted, plus a tag in the remaining bits that must match too. Control alone
 * changes a table. Workers look entries up while they are online, and keep none across a
 * quiescent point if it may have been retired. An entry leaves in steps: detach, a grace period,
 * release.
 */

#include <rte_hash.h>
#include <rte_rcu_qsbr.h>

#include "id_set.h"

struct lbv_table_entry {
	uint32_t key; /**< Control, then the owner of the entry's own lock; relaxed. */
	bool valid;   /**< Likewise; release store, acquire load. */
};

struct lbv_table_params {
	uint32_t min_id; /**< Lower ids can only be attached exactly. */
	uint32_t max_id;
	uint32_t id_mask; /**< The bits of a key that hold the id. */
	uint32_t id_shift;
	uint32_t capacity; /**< The most entries at a time. */
	struct rte_rcu_qsbr *qsbr;
};

struct lbv_table {
	struct rte_hash *hash;
	uint32_t id_mask;
	uint32_t id_shift;
	uint32_t capacity;
	uint32_t count; /**< Ids attached and not yet released. */
	struct lbv_id_set ids;
};

int lbv_table_init(struct lbv_table *table, const struct lbv_table_params *params);
/** Every reader must be offline. */
void lbv_table_fini(struct lbv_table *table);

/**
 * Attach at the next free id, and set the entry's key. An entry that is not @p valid holds its
 * id but is found only by lbv_table_lookup_id(). -ENOMEM if the table is full.
 */
int lbv_table_attach(struct lbv_table *table, struct lbv_table_entry *entry, uint32_t tag,
		     bool valid);

/** Likewise, with exactly this key. -EBUSY if its id is taken or out of range. */
int lbv_table_attach_at(struct lbv_table *table, struct lbv_table_entry *entry, uint32_t key,
			bool valid);

/** Put @p fresh in the place of @p old, with no moment in which a lookup finds neither. */
void lbv_table_replace(struct lbv_table *table, const struct lbv_table_entry *old,
		       struct lbv_table_entry *fresh);

/** Make the entry invalid and unreachable. Its id stays taken. */
void lbv_table_detach(struct lbv_table *table, struct lbv_table_entry *entry);

/** Make a detached entry's id reusable. A grace period must have passed. */
void lbv_table_release(struct lbv_table *table, const struct lbv_table_entry *entry);

static inline uint32_t
lbv_table_id(const struct lbv_table *table, uint32_t key)
{
	return (key & table->id_mask) >> table->id_shift;
}

static inline uint32_t
lbv_table_entry_key(const struct lbv_table_entry *entry)
{
	return __atomic_load_n(&entry->key, __ATOMIC_RELAXED);
}

static inline bool
lbv_table_entry_is_valid(const struct lbv_table_entry *entry)
{
	return __atomic_load_n(&entry->valid, __ATOMIC_ACQUIRE);
}

static inline bool
lbv_table_entry_matches(const struct lbv_table_entry *entry, uint32_t key)
{
	return lbv_table_entry_is_valid(entry) && lbv_table_entry_key(entry) == key;
}

/** Change an entry's tag and validity. The id in @p key must be the entry's own. */
static inline void
lbv_table_entry_set(struct lbv_table_entry *entry, uint32_t key, bool valid)
{
	__atomic_store_n(&entry->key, key, __ATOMIC_RELAXED);
	__atomic_store_n(&entry->valid, valid, __ATOMIC_RELEASE);
}

/** The entry at the key's id, whatever its tag and validity, or NULL. */
struct lbv_table_entry *lbv_table_lookup_id(const struct lbv_table *table, uint32_t key);

/** The valid entry with exactly this key, or NULL. */
static inline struct lbv_table_entry *
lbv_table_lookup(const struct lbv_table *table, uint32_t key)
{
	struct lbv_table_entry *entry = lbv_table_lookup_id(table, key);

	return entry != NULL && lbv_table_entry_matches(entry, key) ? entry : NULL;
}

#endif /* LBV_TABLE_H */
