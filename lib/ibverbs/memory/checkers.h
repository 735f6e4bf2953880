/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_IBVERBS_MEMORY_CHECKERS_H
#define LBV_IBVERBS_MEMORY_CHECKERS_H

/**
 * @file
 * Hints to valgrind and MemorySanitizer, which cannot see what the device writes.
 * They do nothing in a program that runs under neither.
 */

#include <stdbool.h>
#include <stddef.h>

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(addr, length) 0
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_DISABLE_ERROR_REPORTING
#define VALGRIND_ENABLE_ERROR_REPORTING
#endif

/* A program that was built with MemorySanitizer exports this. */
extern void lbv_msan_unpoison(const volatile void *addr, size_t length) __asm__("__msan_unpoison")
	__attribute__((weak, visibility("default")));

static inline void
lbv_checkers_mark_defined(void *addr, size_t length)
{
	(void)VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(addr, length);
	if (lbv_msan_unpoison != NULL)
		lbv_msan_unpoison(addr, length);
}

/** It runs one thread at a time, and warns of system calls that it does not know. */
static inline bool
lbv_checkers_under_valgrind(void)
{
	return RUNNING_ON_VALGRIND != 0;
}

/** Let this thread copy undefined bytes without a report, until it unmutes. */
static inline void
lbv_checkers_mute(void)
{
	VALGRIND_DISABLE_ERROR_REPORTING;
}

static inline void
lbv_checkers_unmute(void)
{
	VALGRIND_ENABLE_ERROR_REPORTING;
}

#endif /* LBV_IBVERBS_MEMORY_CHECKERS_H */
