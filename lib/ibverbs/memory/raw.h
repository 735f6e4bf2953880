/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_MEMORY_RAW_H
#define LBV_IBVERBS_MEMORY_RAW_H

/**
 * @file
 * System calls that go round libc's wrappers. UCX and libfabric patch those to learn when
 * registered memory goes away, and would be re-entered from their own call to ibv_reg_mr().
 * Sanitizers intercept them too, and some are cancellation points.
 */

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline long
lbv_raw_result(long result)
{
	return result == -1 ? -errno : result;
}

/** Make a system call; give its result or a negative errno. */
#define LBV_RAW(name, ...) lbv_raw_result(syscall(SYS_##name, __VA_ARGS__))

/**
 * Map zeroed, private, writable memory at @p addr, replacing what is there, or anywhere if
 * @p addr is 0. Gives the address or a negative errno.
 */
static inline long
lbv_raw_map_private(uintptr_t addr, size_t size)
{
	long flags = MAP_PRIVATE | MAP_ANONYMOUS | (addr != 0 ? MAP_FIXED : 0);

	return LBV_RAW(mmap, addr, size, (long)(PROT_READ | PROT_WRITE), flags, -1L, 0L);
}

#endif /* LBV_IBVERBS_MEMORY_RAW_H */
