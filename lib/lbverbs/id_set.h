/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ID_SET_H
#define LBV_ID_SET_H

/**
 * @file
 * Ids in a range, handed out cyclically so that a stale one does not name a fresh object.
 * Not thread-safe.
 */

#include <stdbool.h>
#include <stdint.h>

struct lbv_id_set {
	uint64_t *taken;
	/** The lowest id that is offered. Lower ones can still be taken by name. */
	uint32_t first;
	uint32_t last;
	uint32_t cursor;
};

int lbv_id_set_init(struct lbv_id_set *set, uint32_t first, uint32_t last);
void lbv_id_set_fini(struct lbv_id_set *set);

/** Offer the next free id, without taking it. -ENOMEM if there is none. */
int lbv_id_set_offer(struct lbv_id_set *set, uint32_t *id);

/** Find the lowest taken id that is at least @p from. Returns false if there is none. */
bool lbv_id_set_next_taken(const struct lbv_id_set *set, uint32_t from, uint32_t *id);

/** Returns false if the id is taken, or beyond the last. */
bool lbv_id_set_take(struct lbv_id_set *set, uint32_t id);
void lbv_id_set_release(struct lbv_id_set *set, uint32_t id);

#endif /* LBV_ID_SET_H */
