/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_MEMORY_KERNEL_H
#define TEST_MEMORY_KERNEL_H

/**
 * @file
 * The kernels that the tests of registration run on.
 */

#include <sys/mman.h>

#include <infiniband/verbs.h>
#include <linux/userfaultfd.h>

#include <ibverbs/memory/registration.h>
#include <support/common.h>

/**
 * Make the kernel refuse what the version that argv[1] names, "6.1" or "5.4", did not have.
 * As 6.1, it also grants a userfaultfd only as it does to a user without privileges.
 */
void imitate_kernel(int argc, char **argv);

bool kernel_can_fault_in(void);

/** Whether a userfaultfd with these flags can be had, and protects shared pages too. */
bool kernel_can_freeze(int flags);

#endif /* TEST_MEMORY_KERNEL_H */
