/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_WAIT_LIST_H
#define LBV_WAIT_LIST_H

/**
 * @file
 * QPs that wait for something, oldest first, each once. They are known by pool index, so that of
 * a destroyed QP just leads nowhere. A list belongs to one thread.
 */

#include <stdbool.h>
#include <stdint.h>

#include <abi/caps.h>

/** A power of two that can hold every QP index. */
#define LBV_WAIT_LIST_SLOTS 65536

struct lbv_wait_list {
	uint32_t *queue;
	bool *member; /**< By QP index. */
	uint32_t head;
	uint32_t count;
};

/** Returns 0 or -ENOMEM. After a failure, or on zeros, it can still be undone. */
int lbv_wait_list_init(struct lbv_wait_list *list);
void lbv_wait_list_fini(struct lbv_wait_list *list);

/** The index that is @p place from the front. */
static inline uint32_t *
lbv_wait_list_at(const struct lbv_wait_list *list, uint32_t place)
{
	return &list->queue[(list->head + place) % LBV_WAIT_LIST_SLOTS];
}

/** Join the end of the list. Returns false if the QP is on it already. */
static inline bool
lbv_wait_list_add(struct lbv_wait_list *list, uint32_t qp_index)
{
	if (list->member[qp_index])
		return false;
	list->member[qp_index] = true;
	*lbv_wait_list_at(list, list->count++) = qp_index;
	return true;
}

/** Remove the first waiter. There must be one. */
static inline uint32_t
lbv_wait_list_take(struct lbv_wait_list *list)
{
	uint32_t qp_index = *lbv_wait_list_at(list, 0);

	list->member[qp_index] = false;
	/* Starting over keeps a short list in one cache line. */
	list->head = --list->count == 0 ? 0 : list->head + 1;
	return qp_index;
}

#endif /* LBV_WAIT_LIST_H */
