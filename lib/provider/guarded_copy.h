/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_PROVIDER_GUARDED_COPY_H
#define LBV_PROVIDER_GUARDED_COPY_H

/**
 * @file
 * Copying from or to memory that the program may have unmapped, with no system call.
 *
 * The first copy installs handlers for SIGSEGV and SIGBUS. At the first such signal that is not a
 * copy's, they put the program's own dispositions back and let it act; from then on every copy is
 * declined. So it is from the start in a program whose handlers look like those of a Java
 * virtual machine. Thread-safe.
 */

#include <stddef.h>

enum lbv_guarded_result {
	LBV_GUARDED_COPIED,
	LBV_GUARDED_FAULTED,
	LBV_GUARDED_DECLINED,
};

enum lbv_guarded_result lbv_guarded_copy(void *to, const void *from, size_t length);

#endif /* LBV_PROVIDER_GUARDED_COPY_H */
