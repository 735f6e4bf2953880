/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_MEM_BUS_ERROR_H
#define LBV_MEM_BUS_ERROR_H

/**
 * @file
 * Copying to and from a mapped file, where any page may raise SIGBUS: the file has been truncated,
 * or its file system is full. Any other SIGBUS goes where it went before. Thread-safe.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum lbv_bus_error {
	LBV_NO_BUS_ERROR,
	LBV_BUS_ERROR_IN_SOURCE,
	LBV_BUS_ERROR_IN_TARGET,
};

/**
 * Install the handler, the first time. Returns false if the program has since replaced it, and no
 * file may be mapped.
 */
bool lbv_bus_errors_catch(void);

/** lbv_copy_mapped() that survives. */
enum lbv_bus_error lbv_copy_catching(uint64_t to, uint64_t from, size_t length, bool tail_last);

#endif /* LBV_MEM_BUS_ERROR_H */
