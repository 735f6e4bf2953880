/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdlib.h>

#include <rte_bitops.h>
#include <rte_common.h>

#include "id_set.h"

int
lbv_id_set_init(struct lbv_id_set *set, uint32_t first, uint32_t last)
{
	*set = (struct lbv_id_set){.first = first, .last = last, .cursor = first};
	set->taken = calloc(last / 64 + 1, sizeof(*set->taken));
	return set->taken == NULL ? -ENOMEM : 0;
}

void
lbv_id_set_fini(struct lbv_id_set *set)
{
	free(set->taken);
	set->taken = NULL;
}

static bool
find(const struct lbv_id_set *set, bool taken, uint64_t from, uint32_t *id)
{
	for (; from <= set->last; from = RTE_ALIGN_FLOOR(from, 64) + 64) {
		uint64_t word = set->taken[from / 64];
		uint64_t matches = (taken ? word : ~word) >> (from % 64);

		if (matches != 0) {
			*id = from + rte_bsf64(matches);
			return *id <= set->last;
		}
	}
	return false;
}

int
lbv_id_set_offer(struct lbv_id_set *set, uint32_t *id)
{
	if (!find(set, false, set->cursor, id) && !find(set, false, set->first, id))
		return -ENOMEM;
	set->cursor = *id == set->last ? set->first : *id + 1;
	return 0;
}

bool
lbv_id_set_next_taken(const struct lbv_id_set *set, uint32_t from, uint32_t *id)
{
	return find(set, true, from, id);
}

bool
lbv_id_set_take(struct lbv_id_set *set, uint32_t id)
{
	if (id > set->last || (set->taken[id / 64] & RTE_BIT64(id % 64)) != 0)
		return false;
	set->taken[id / 64] |= RTE_BIT64(id % 64);
	return true;
}

void
lbv_id_set_release(struct lbv_id_set *set, uint32_t id)
{
	set->taken[id / 64] &= ~RTE_BIT64(id % 64);
}
