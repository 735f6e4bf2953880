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

#include "space.h"

struct lbv_device;

struct lbv_range {
	uint64_t addr;
	uint64_t length;
};

struct lbv_memory {
	struct lbv_space *space;
	struct lbv_range direct; /**< In the owner's addresses. May be empty. */
	char *direct_base;	 /**< Where the device sees direct.addr. */
};

/**
 * @param moved NULL, or the pages inside @p range that a client moved onto its memfd. They are
 *   mapped if the budget allows, and otherwise reached like the rest.
 */
void lbv_memory_init(struct lbv_memory *memory, struct lbv_device *device, struct lbv_space *space,
		     struct lbv_range range, const struct lbv_range *moved);
void lbv_memory_fini(struct lbv_memory *memory, struct lbv_device *device);

/** Whether the range from @p start holds all @p length bytes at @p addr. */
static inline bool
lbv_range_covers(uint64_t start, uint64_t size, uint64_t addr, uint64_t length)
{
	uint64_t offset = addr - start;

	return offset <= size && length <= size - offset;
}

/** The device's own pointer to a range of at least a byte, or NULL unless all of it is direct. */
static inline char *
lbv_memory_direct(const struct lbv_memory *memory, uint64_t addr, uint64_t length)
{
	if (!lbv_range_covers(memory->direct.addr, memory->direct.length, addr, length))
		return NULL;
	return memory->direct_base + (addr - memory->direct.addr);
}

#endif /* LBV_MEM_MEMORY_H */
