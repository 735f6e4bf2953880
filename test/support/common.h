/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_SUPPORT_COMMON_H
#define TEST_SUPPORT_COMMON_H

/**
 * @file
 * What any test may use, with a device or without: cmocka, random numbers, pages and deadlines.
 */

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>
#include <rte_common.h>

#define PAGE ((size_t)getpagesize())

/** Private, writable pages in a mapping that cannot merge with a neighbour. */
uint8_t *map_pages(size_t count);
void unmap_pages(uint8_t *pages, size_t count);

#endif /* TEST_SUPPORT_COMMON_H */
