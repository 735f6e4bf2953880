/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_MEM_MEMORY_H
#define LBV_MEM_MEMORY_H

/**
 * @file
 * Registered memory, and the part of it that the device can reach with plain loads and stores.
 * Only control writes the fields, and makes the calls that do.
 */

#include <stddef.h>

#include <abi/mapping.h>
#include <abi/range.h>

#include "space.h"

struct lbv_range {
	uint64_t addr;
	uint64_t length;
};

struct lbv_memory {
	struct lbv_space *space;
	/**
	 * In the owner's addresses. May be empty. Shared memory makes it longer while workers run:
	 * the length is stored with release, and they read no field below while it is 0.
	 */
	struct lbv_range mapped;
	char *mapped_base; /**< Where the device sees mapped.addr. */
	/** It is the client's own shared memory, so only lbv_copy_spans() may touch it. */
	bool may_fault;
	/** Each request finds the pages that are at its addresses then, so nothing is mapped. */
	bool on_demand;

	/* Only control reads these. */
	bool is_segment;	 /**< Of System V. */
	struct lbv_range window; /**< The device's addresses that it has taken. */
	uint32_t charge;	 /**< Its share of the count of mappings. */
};

/** Whether the device reaches the owner's address with no system call. Any thread. */
static inline bool
lbv_memory_maps(const struct lbv_memory *memory, uint64_t addr)
{
	const uint64_t length = __atomic_load_n(&memory->mapped.length, __ATOMIC_ACQUIRE);

	return length != 0 && addr - memory->mapped.addr < length;
}

/**
 * @param nb_mappings Counts the mappings of the process, which have a budget.
 * @param moved NULL, or the pages inside @p range that a client moved onto its memfd. They are
 *   mapped if the budget allows, and otherwise reached like the rest.
 */
void lbv_memory_init(struct lbv_memory *memory, uint32_t *nb_mappings, struct lbv_space *space,
		     struct lbv_range range, const struct lbv_range *moved);

/**
 * Map a part of a client's @p range that is shared memory. Each part after the first must be of a
 * file, and begin where the last ended. No descriptor is kept.
 *
 * @param fd The part's file, or -1.
 * @return 0, or a negative errno with the reason. The part is then reached like private memory.
 */
int lbv_memory_map_shared(struct lbv_memory *memory, uint32_t *nb_mappings, struct lbv_range range,
			  bool writable, const struct lbv_shared_part *part, int fd);

void lbv_memory_fini(struct lbv_memory *memory, uint32_t *nb_mappings);

#endif /* LBV_MEM_MEMORY_H */
