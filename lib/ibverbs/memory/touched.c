/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <fcntl.h>

#include <rte_bitops.h>

#include "raw.h"
#include "touched.h"

/* The bits of an entry in /proc/PID/pagemap that matter here. */
#define PRESENT RTE_BIT64(63)
#define SWAPPED RTE_BIT64(62)
#define FILE_OR_SHARED RTE_BIT64(61)
#define IN_USE (PRESENT | SWAPPED)
/* They lie on the stack of whichever thread registers. */
#define ENTRIES_PER_READ 256

/* To find a hole, the kernel walks all data before it, however far that reaches past the range. */
#define LONGEST_UNSEARCHED ((size_t)256 << 10)

static bool
read_entries(int pagemap, uintptr_t addr, uint64_t *entries, size_t count)
{
	const size_t bytes = count * sizeof(*entries);

	return LBV_RAW(pread64, pagemap, entries, bytes, addr / getpagesize() * sizeof(*entries)) ==
	       (long)bytes;
}

static int
open_pagemap(void)
{
	return (int)LBV_RAW(openat, AT_FDCWD, "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
}

bool
lbv_touched_is_private(uintptr_t addr)
{
	int pagemap = open_pagemap();
	uint64_t entry = 0;

	if (pagemap < 0)
		return false;
	read_entries(pagemap, addr, &entry, 1);
	LBV_RAW(close, pagemap);
	return (entry & (PRESENT | FILE_OR_SHARED)) == PRESENT;
}

/* An emulated kernel may have the file, and nothing true in it. */
static int
open_true_pagemap(void)
{
	int fd = open_pagemap();
	uint64_t entry = 0;

	if (fd < 0 || (read_entries(fd, (uintptr_t)__builtin_frame_address(0), &entry, 1) &&
		       (entry & IN_USE) != 0))
		return fd;
	LBV_RAW(close, fd);
	return -ENOTSUP;
}

int
lbv_touched_walk_private(struct lbv_extent pages, lbv_run_visitor *visit, void *arg)
{
	const size_t page = getpagesize();
	struct lbv_extent run = {pages.start, pages.start};
	uint64_t entries[ENTRIES_PER_READ] = {0};
	int pagemap = open_true_pagemap(), ret = 0;

	while (pagemap >= 0 && ret == 0 && run.end < pages.end) {
		size_t count = RTE_MIN((pages.end - run.end) / page, RTE_DIM(entries));

		if (!read_entries(pagemap, run.end, entries, count))
			break;
		for (size_t i = 0; ret == 0 && i < count; i++, run.end += page) {
			if ((entries[i] & IN_USE) != 0)
				continue;
			if (run.start != run.end)
				ret = visit(run, arg);
			run.start = run.end + page;
		}
	}
	if (pagemap >= 0)
		LBV_RAW(close, pagemap);
	run.end = pages.end;
	return ret == 0 && run.start != run.end ? visit(run, arg) : ret;
}

int
lbv_touched_walk_file(int fd, struct lbv_extent offsets, lbv_run_visitor *visit, void *arg)
{
	int ret = 0;

	if (lbv_extent_size(offsets) <= LONGEST_UNSEARCHED)
		return visit(offsets, arg);
	while (ret == 0 && offsets.start < offsets.end) {
		long data = LBV_RAW(lseek, fd, offsets.start, SEEK_DATA), hole;

		if (data == -ENXIO || data >= (long)offsets.end)
			break;
		hole = data < 0 ? data : LBV_RAW(lseek, fd, data, SEEK_HOLE);
		if (hole <= data)
			return visit(offsets, arg);
		ret = visit(lbv_extent_overlap(offsets, (struct lbv_extent){data, hole}), arg);
		offsets.start = hole;
	}
	return ret;
}
