/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * ThreadSanitizer does not see the ordering that DPDK's own libraries provide, since they are not
 * built with it. These wrappers repeat that ordering where it can.
 */

#include "suite.h"

#include <sanitizer/tsan_interface.h>

#include <rte_hash.h>
#include <rte_mempool.h>
#include <rte_rcu_qsbr.h>

#include <object/device.h>

int __real_rte_eal_init(int argc, char **argv);
int __wrap_rte_eal_init(int argc, char **argv);
int32_t __real_rte_hash_del_key(const struct rte_hash *hash, const void *key);
int32_t __wrap_rte_hash_del_key(const struct rte_hash *hash, const void *key);

static struct rte_mempool_ops real_ops[RTE_MEMPOOL_MAX_OPS_IDX];

static int
put_objects(struct rte_mempool *pool, void *const *objects, unsigned int count)
{
	__tsan_release(pool);
	return real_ops[pool->ops_index].enqueue(pool, objects, count);
}

static int
get_objects(struct rte_mempool *pool, void **objects, unsigned int count)
{
	int ret = real_ops[pool->ops_index].dequeue(pool, objects, count);

	__tsan_acquire(pool);
	return ret;
}

/* A mempool orders a get after the put of the same object. */
int
__wrap_rte_eal_init(int argc, char **argv)
{
	int ret = __real_rte_eal_init(argc, argv);

	for (uint32_t i = 0; i < rte_mempool_ops_table.num_ops; i++) {
		real_ops[i] = rte_mempool_ops_table.ops[i];
		rte_mempool_ops_table.ops[i].enqueue = put_objects;
		rte_mempool_ops_table.ops[i].dequeue = get_objects;
	}
	return ret;
}

/* A delete reads the workers' QSBR counters, and later checks rely on what it saw. */
int32_t
__wrap_rte_hash_del_key(const struct rte_hash *hash, const void *key)
{
	int32_t ret = __real_rte_hash_del_key(hash, key);

	for (int id = 0; id < RIG_WORKERS; id++)
		__tsan_acquire(&rig->device->engine->control.qsbr->qsbr_cnt[id].cnt);
	return ret;
}
