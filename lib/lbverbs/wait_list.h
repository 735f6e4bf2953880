/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_WAIT_LIST_H
#define LBV_WAIT_LIST_H

/**
 * @file
 * QPs that wait for something, oldest first, each once. They are known by pool index, so that of
 * a destroyed QP just leads nowhere. A list belongs to one thread, and zeros are an empty one.
 */

#include <stdbool.h>
#include <stdint.h>

#include <abi/caps.h>

/** A power of two that can hold every QP index. */
#define LBV_WAIT_LIST_SLOTS (UINT16_MAX + 1)

_Static_assert(LBV_WAIT_LIST_SLOTS >= LBV_QP_SLOTS, "every QP can wait");

struct lbv_wait_list {
	uint32_t head;
	uint32_t count;
	uint16_t queue[LBV_WAIT_LIST_SLOTS];
	bool member[LBV_QP_SLOTS]; /**< By QP index. */
};

/** Join the end of the list. Returns false if the QP is on it already. */
static inline bool
lbv_wait_list_add(struct lbv_wait_list *list, uint32_t qp_index)
{
	if (list->member[qp_index])
		return false;
	list->member[qp_index] = true;
	list->queue[(list->head + list->count++) % LBV_WAIT_LIST_SLOTS] = qp_index;
	return true;
}

/** Remove the first waiter. There must be one. */
static inline uint32_t
lbv_wait_list_take(struct lbv_wait_list *list)
{
	uint32_t qp_index = list->queue[list->head % LBV_WAIT_LIST_SLOTS];

	list->member[qp_index] = false;
	/* Starting over keeps a short list in one cache line. */
	list->head = --list->count == 0 ? 0 : list->head + 1;
	return qp_index;
}

#endif /* LBV_WAIT_LIST_H */
