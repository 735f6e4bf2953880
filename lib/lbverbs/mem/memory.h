/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_MEM_MEMORY_H
#define LBV_MEM_MEMORY_H

/**
 * @file
 * Registered memory, and the part of it that the device can reach with plain loads and stores.
 * Fixed from lbv_memory_init() to lbv_memory_fini(), which control calls.
 */

#include <stddef.h>

#include <abi/range.h>

#include "space.h"

struct lbv_range {
	uint64_t addr;
	uint64_t length;
};

struct lbv_memory {
	struct lbv_space *space;
	struct lbv_range mapped; /**< In the owner's addresses. May be empty. */
	char *mapped_base;	 /**< Where the device sees mapped.addr. */
};

/**
 * @param nb_mappings Counts the mappings of the process, which have a budget.
 * @param moved NULL, or the pages inside @p range that a client moved onto its memfd. They are
 *   mapped if the budget allows, and otherwise reached like the rest.
 */
void lbv_memory_init(struct lbv_memory *memory, uint32_t *nb_mappings, struct lbv_space *space,
		     struct lbv_range range, const struct lbv_range *moved);
void lbv_memory_fini(struct lbv_memory *memory, uint32_t *nb_mappings);

#endif /* LBV_MEM_MEMORY_H */
