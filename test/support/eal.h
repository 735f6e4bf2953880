/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_SUPPORT_EAL_H
#define TEST_SUPPORT_EAL_H

/**
 * @file
 * The EAL of a test program: no hugepages, no PCI, and no file left behind.
 */

/** Start it, once for each program, or exit. The thread stays free to run on any CPU. */
void test_eal_start(void);
void test_eal_stop(void);

#endif /* TEST_SUPPORT_EAL_H */
