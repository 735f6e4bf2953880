/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

#include <rte_ethdev.h>
#include <rte_malloc.h>
#include <rte_mbuf_pool_ops.h>

#include "frame_pool.h"

/* The least power of two that holds an mbuf with a frame of the largest RoCE MTU. */
#define LARGEST_CHUNK 8192

struct waiting_pool {
	SLIST_ENTRY(waiting_pool) link;
	struct rte_mempool *pool;
};

/* A port can outlive every device, so these belong to none. The lock guards them. */
static SLIST_HEAD(, waiting_pool) waiting[RTE_MAX_ETHPORTS];
static pthread_mutex_t waiting_lock = PTHREAD_MUTEX_INITIALIZER;

struct pool_name {
	char text[RTE_MEMPOOL_NAMESIZE];
};

unsigned int
lbv_next_serial(void)
{
	static unsigned int serial;

	return __atomic_fetch_add(&serial, 1, __ATOMIC_RELAXED);
}

static struct pool_name
next_name(void)
{
	struct pool_name name;

	snprintf(name.text, sizeof(name.text), "lbv_frames%u", lbv_next_serial());
	return name;
}

struct rte_mempool *
lbv_frame_pool_create_cached(uint32_t count, uint16_t frame_size, unsigned int cache_size)
{
	return rte_pktmbuf_pool_create(next_name().text, count, cache_size, 0,
				       RTE_PKTMBUF_HEADROOM + frame_size, SOCKET_ID_ANY);
}

static void
free_pages(struct rte_mempool_memhdr *chunk __rte_unused, void *pages)
{
	rte_free(pages);
}

struct rte_mempool *
lbv_frame_pool_create_paged(uint32_t count)
{
	const unsigned int flags = RTE_MEMPOOL_F_NO_SPREAD | RTE_MEMPOOL_F_NO_IOVA_CONTIG;
	const size_t page = getpagesize();
	const size_t chunk = RTE_MIN(page, (size_t)LARGEST_CHUNK);
	struct rte_mempool *pool = rte_mempool_create_empty(
		next_name().text, count, chunk - rte_mempool_calc_obj_size(0, flags, NULL), 0,
		sizeof(struct rte_pktmbuf_pool_private), SOCKET_ID_ANY, flags);
	char *pages = rte_malloc("lbv_frames", count * chunk, page);

	if (pool == NULL || pages == NULL ||
	    rte_mempool_set_ops_byname(pool, rte_mbuf_best_mempool_ops(), NULL) < 0 ||
	    rte_mempool_populate_iova(pool, pages, RTE_BAD_IOVA, count * chunk, free_pages,
				      pages) <= 0) {
		rte_mempool_free(pool);
		rte_free(pages);
		return NULL;
	}
	rte_pktmbuf_pool_init(pool, NULL);
	rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	return pool;
}

void
lbv_frame_pools_release(uint16_t port)
{
	struct waiting_pool *entry;

	pthread_mutex_lock(&waiting_lock);
	while ((entry = SLIST_FIRST(&waiting[port])) != NULL) {
		SLIST_REMOVE_HEAD(&waiting[port], link);
		rte_mempool_free(entry->pool);
		free(entry);
	}
	pthread_mutex_unlock(&waiting_lock);
}

static int
port_is_closed(uint16_t port, enum rte_eth_event_type event __rte_unused, void *arg __rte_unused,
	       void *result __rte_unused)
{
	lbv_frame_pools_release(port);
	return 0;
}

/* ethdev keeps one of equal callbacks. Without memory for either record, the pool stays. */
void
lbv_frame_pool_free_after(struct rte_mempool *pool, uint16_t port)
{
	struct waiting_pool *entry = pool != NULL ? malloc(sizeof(*entry)) : NULL;

	if (entry == NULL)
		return;
	rte_eth_dev_callback_register(port, RTE_ETH_EVENT_DESTROY, port_is_closed, NULL);
	entry->pool = pool;
	pthread_mutex_lock(&waiting_lock);
	SLIST_INSERT_HEAD(&waiting[port], entry, link);
	pthread_mutex_unlock(&waiting_lock);
}
