/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdlib.h>

#include "descriptors.h"
#include "link.h"

int
lbv_descriptors_init(struct lbv_descriptors *descriptors, uint32_t count, uint16_t frame_size)
{
	descriptors->pool = lbv_frame_pool_create(count, frame_size);
	descriptors->cache = rte_mempool_cache_create(
		RTE_MIN(count, (uint32_t)RTE_MEMPOOL_CACHE_MAX_SIZE), SOCKET_ID_ANY);
	return descriptors->pool != NULL && descriptors->cache != NULL ? 0 : -ENOMEM;
}

void
lbv_descriptors_fini(struct lbv_descriptors *descriptors)
{
	rte_mempool_cache_free(descriptors->cache);
	rte_mempool_free(descriptors->pool);
}

int
lbv_wait_list_init(struct lbv_wait_list *list)
{
	*list = (struct lbv_wait_list){.queue = calloc(LBV_QP_SLOTS, sizeof(*list->queue)),
				       .member = calloc(LBV_QP_SLOTS, sizeof(*list->member))};
	return list->queue != NULL && list->member != NULL ? 0 : -ENOMEM;
}

void
lbv_wait_list_fini(struct lbv_wait_list *list)
{
	free(list->queue);
	free(list->member);
}

bool
lbv_wait_list_add(struct lbv_wait_list *list, uint32_t qp_index)
{
	if (list->member[qp_index])
		return false;
	list->member[qp_index] = true;
	list->queue[(list->head + list->count++) % LBV_QP_SLOTS] = qp_index;
	return true;
}

uint32_t
lbv_wait_list_take(struct lbv_wait_list *list)
{
	uint32_t qp_index = list->queue[list->head];

	list->member[qp_index] = false;
	list->head = --list->count == 0 ? 0 : (list->head + 1) % LBV_QP_SLOTS;
	return qp_index;
}
