/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#include "pool.h"

#define CLOSED (UINT32_C(1) << 31)

void *
lbv_alloc_zeroed(size_t size)
{
	void *memory = aligned_alloc(RTE_CACHE_LINE_SIZE, RTE_CACHE_LINE_ROUNDUP(size));

	return memory != NULL ? memset(memory, 0, size) : NULL;
}

int
lbv_pool_init(struct lbv_pool *pool, uint32_t limit, uint32_t own_slots,
	      void (*cleanup)(struct lbv_pool_entry *entry))
{
	*pool = (struct lbv_pool){
		.nb_slots = limit + own_slots, .limit = limit, .cleanup = cleanup};
	pool->slots = calloc(pool->nb_slots, sizeof(struct lbv_pool_entry *));
	if (pool->slots == NULL || lbv_id_set_init(&pool->indices, 0, pool->nb_slots - 1) < 0) {
		lbv_pool_fini(pool);
		return -ENOMEM;
	}
	return 0;
}

void
lbv_pool_fini(struct lbv_pool *pool)
{
	free(pool->slots);
	pool->slots = NULL;
	lbv_id_set_fini(&pool->indices);
}

int
lbv_pool_add(struct lbv_pool *pool, struct lbv_pool_entry *entry, bool is_own)
{
	uint32_t *count = is_own ? &pool->own : &pool->live;
	uint32_t limit = is_own ? pool->nb_slots - pool->limit : pool->limit;

	if (*count == limit || lbv_id_set_offer(&pool->indices, &entry->index) < 0)
		return -ENOMEM;
	lbv_id_set_take(&pool->indices, entry->index);
	entry->references = 0;
	entry->is_own = is_own;
	(*count)++;
	return 0;
}

void
lbv_pool_publish(struct lbv_pool *pool, struct lbv_pool_entry *entry)
{
	__atomic_store_n(&pool->slots[entry->index], entry, __ATOMIC_RELEASE);
}

void
lbv_pool_withdraw(struct lbv_pool *pool, struct lbv_pool_entry *entry)
{
	__atomic_store_n(&pool->slots[entry->index], NULL, __ATOMIC_RELEASE);
}

void
lbv_pool_free(struct lbv_pool *pool, struct lbv_pool_entry *entry)
{
	lbv_id_set_release(&pool->indices, entry->index);
	if (entry->is_own)
		pool->own--;
	else
		pool->live--;
	pool->cleanup(entry);
}

bool
lbv_pool_entry_get(struct lbv_pool_entry *entry)
{
	uint32_t seen = __atomic_load_n(&entry->references, __ATOMIC_RELAXED);

	while ((seen & CLOSED) == 0)
		if (__atomic_compare_exchange_n(&entry->references, &seen, seen + 1, true,
						__ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			return true;
	return false;
}

void
lbv_pool_entry_put(struct lbv_pool_entry *entry)
{
	__atomic_fetch_sub(&entry->references, 1, __ATOMIC_RELEASE);
}

uint32_t
lbv_pool_entry_users(const struct lbv_pool_entry *entry)
{
	return __atomic_load_n(&entry->references, __ATOMIC_RELAXED) & ~CLOSED;
}

int
lbv_pool_entry_close(struct lbv_pool_entry *entry)
{
	uint32_t unused = 0;

	return __atomic_compare_exchange_n(&entry->references, &unused, CLOSED, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)
		       ? 0
		       : -EBUSY;
}

void
lbv_pool_entry_reopen(struct lbv_pool_entry *entry)
{
	__atomic_store_n(&entry->references, 0, __ATOMIC_RELEASE);
}
