/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_TEST_MEMORY_FIXTURE_H
#define LBV_TEST_MEMORY_FIXTURE_H

/**
 * @file
 * What the tests of registration share.
 */

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>
#include <infiniband/verbs.h>

#include <ibverbs/memory/registration.h>

#define PAGE ((size_t)getpagesize())

/** Make the kernel refuse what the version that argv[1] names, "6.1" or "5.4", did not have. */
void imitate_kernel(int argc, char **argv);

bool kernel_can_fault_in(void);

/** Private, writable pages in a mapping that cannot merge with a neighbour. */
uint8_t *map_pages(size_t count);
void unmap_pages(uint8_t *pages, size_t count);

#endif /* LBV_TEST_MEMORY_FIXTURE_H */
