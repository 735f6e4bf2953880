/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_SUPPORT_COMMON_H
#define TEST_SUPPORT_COMMON_H

/**
 * @file
 * What any test may use, with a device or without: cmocka, random numbers, pages and deadlines.
 * Its functions fail by REQUIRE(), so a program without test cases need not link cmocka.
 */

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>
#include <rte_common.h>

#include "require.h"

#define TEST(name) static void name(void **state __rte_unused)

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define PAGE ((size_t)getpagesize())

/** How long a test waits for anything. */
#define DEADLINE_MS 60000

/** The next of a seeded sequence of numbers below @p bound. */
uint32_t rig_random(uint64_t *seed, uint32_t bound);

/** Fill memory with bytes that depend on their place and on @p seed, or check that it has them. */
void rig_fill(void *memory, size_t length, uint64_t seed);
bool rig_is_filled(const void *memory, size_t length, uint64_t seed);

bool is_readable(int fd, int timeout_ms);
void set_nonblocking(int fd);

uint64_t clock_ns(clockid_t clock);

/** Yield the CPU in a loop that waits. Returns false at the deadline. Start @p since_ns at 0. */
bool may_keep_waiting(uint64_t *since_ns);
#define keep_waiting(since_ns) assert_true(may_keep_waiting(since_ns))

/** Private, writable pages in a mapping that cannot merge with a neighbour. */
uint8_t *map_pages(size_t count);
void unmap_pages(uint8_t *pages, size_t count);

#endif /* TEST_SUPPORT_COMMON_H */
