/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_SUPPORT_REQUIRE_H
#define TEST_SUPPORT_REQUIRE_H

/**
 * @file
 * The assertion for where cmocka's cannot stand: outside a test case, in a thread or in a child.
 * It ends the program with a line that says where. It needs nothing linked.
 */

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, #condition))

static inline __attribute__((noreturn)) void
fail_at(const char *file, int line, const char *what)
{
	fprintf(stderr, "%s:%d: failed: %s (errno: %m)\n", file, line, what);
	_exit(EXIT_FAILURE);
}

#endif /* TEST_SUPPORT_REQUIRE_H */
