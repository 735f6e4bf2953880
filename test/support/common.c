/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "common.h"

#include <sys/mman.h>

uint64_t
clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

bool
may_keep_waiting(uint64_t *since_ns)
{
	const uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (*since_ns == 0)
		*since_ns = now;
	usleep(1);
	return (now - *since_ns) / 1000000 <= DEADLINE_MS;
}

/* A read-only page lies on each side. An inaccessible one would look like a stack's guard. */
uint8_t *
map_pages(size_t count)
{
	uint8_t *fence = mmap(NULL, (count + 2) * PAGE, PROT_READ,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	assert_ptr_not_equal(fence, MAP_FAILED);
	assert_int_equal(mprotect(fence + PAGE, count * PAGE, PROT_READ | PROT_WRITE), 0);
	return fence + PAGE;
}

void
unmap_pages(uint8_t *pages, size_t count)
{
	assert_int_equal(munmap(pages - PAGE, (count + 2) * PAGE), 0);
}
