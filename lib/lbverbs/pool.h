/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_POOL_H
#define LBV_POOL_H

/**
 * @file
 * A typed pool: the objects of one kind, with a limit, a live count, a cleanup hook and
 * reference counts.
 *
 * Control alone changes a pool. An entry goes: add, publish, close, withdraw, a grace period,
 * free. Workers may look entries up while they are online, and take and drop references.
 */

#include <stddef.h>

#include "id_set.h"

struct lbv_pool_entry {
	uint32_t index;
	uint32_t references; /**< Any thread; acquire-release. The top bit means closed. */
	bool is_own;	     /**< The device's own, so beyond the limit and the count. */
};

struct lbv_pool {
	struct lbv_pool_entry **slots; /**< Control; release store, acquire load. */
	uint32_t nb_slots;
	uint32_t limit;
	uint32_t live;
	uint32_t own;
	struct lbv_id_set indices;
	void (*cleanup)(struct lbv_pool_entry *entry);
};

/** Zeroed, cache-aligned memory for free(), or NULL. */
void *lbv_alloc_zeroed(size_t size);

int lbv_pool_init(struct lbv_pool *pool, uint32_t limit, uint32_t own_slots,
		  void (*cleanup)(struct lbv_pool_entry *entry));
void lbv_pool_fini(struct lbv_pool *pool);

/** Give the entry an index, and count it. -ENOMEM at the limit. */
int lbv_pool_add(struct lbv_pool *pool, struct lbv_pool_entry *entry, bool is_own);

/** Let lookups find the entry, or stop them. */
void lbv_pool_publish(struct lbv_pool *pool, struct lbv_pool_entry *entry);
void lbv_pool_withdraw(struct lbv_pool *pool, struct lbv_pool_entry *entry);

/** Give the index back and run the cleanup hook, which may free the entry. */
void lbv_pool_free(struct lbv_pool *pool, struct lbv_pool_entry *entry);

/** Take a reference. Returns false if the entry is closed. */
bool lbv_pool_entry_get(struct lbv_pool_entry *entry);
void lbv_pool_entry_put(struct lbv_pool_entry *entry);

/** How many references are taken. */
uint32_t lbv_pool_entry_users(const struct lbv_pool_entry *entry);

/** Refuse new references. -EBUSY if there are any. */
int lbv_pool_entry_close(struct lbv_pool_entry *entry);
void lbv_pool_entry_reopen(struct lbv_pool_entry *entry);

/** The published entry at @p index, or NULL. Any index is safe. */
static inline struct lbv_pool_entry *
lbv_pool_lookup(const struct lbv_pool *pool, uint32_t index)
{
	if (index >= pool->nb_slots)
		return NULL;
	return __atomic_load_n(&pool->slots[index], __ATOMIC_ACQUIRE);
}

#endif /* LBV_POOL_H */
