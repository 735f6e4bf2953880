/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_MEMORY_GUARD_H
#define LBV_IBVERBS_MEMORY_GUARD_H

/**
 * @file
 * Where a guard page goes.
 */

#include <stdint.h>

#include <rte_bitops.h>
#include <rte_common.h>

/**
 * A random page in the second quarter of the address space, far from where the kernel maps.
 * @p stack, an address on the main thread's stack, tells how wide that space is.
 */
static inline uintptr_t
lbv_guard_address(uintptr_t stack, uintptr_t page_size, uint64_t random)
{
	uintptr_t quarter = rte_align64pow2(stack) / 4;

	return RTE_ALIGN_FLOOR(quarter + random % quarter, page_size);
}

#endif /* LBV_IBVERBS_MEMORY_GUARD_H */
