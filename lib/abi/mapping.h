/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_ABI_MAPPING_H
#define LBV_ABI_MAPPING_H

/**
 * @file
 * How a client tells the device which shared memory lies behind a part of a region.
 */

#include <stdint.h>
#include <sys/stat.h>

/** A file comes as a descriptor, which may be O_PATH. A System V segment has only its id. */
struct lbv_shared_part {
	uint64_t addr; /**< In the client. */
	uint64_t length;
	uint64_t offset;	/**< Of that address, in the file or segment. */
	uint64_t ipc_namespace; /**< In which the id holds; 0 for a file. */
	int32_t segment_id;
	uint32_t unused; /**< No unset byte is sent. */
};

/** The calling thread's, or 0 if that is unknown. */
static inline uint64_t
lbv_ipc_namespace(void)
{
	struct stat status = {0};

	return stat("/proc/thread-self/ns/ipc", &status) == 0 ? status.st_ino : 0;
}

#endif /* LBV_ABI_MAPPING_H */
