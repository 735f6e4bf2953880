/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <sys/queue.h>

#include <rte_bitops.h>

#include "pages.h"
#include "raw.h"

/* With 4 KiB pages a block describes 4 GiB. It is sparse, and a process needs few. */
#define BLOCK_PAGES ((uintptr_t)1 << 20)

struct page {
	uint32_t holders : 31;
	uint32_t moved : 1;
};

struct block {
	SLIST_ENTRY(block) link;
	uintptr_t number;
	struct page pages[BLOCK_PAGES];
};

static SLIST_HEAD(, block) blocks;

static uintptr_t
page_number(uintptr_t addr)
{
	return addr >> rte_bsf32(getpagesize());
}

/* The block that is found moves to the front, where the next page will look for it. */
static struct block *
find_block(uintptr_t number)
{
	struct block *found;

	SLIST_FOREACH(found, &blocks, link)
	{
		if (found->number == number)
			break;
	}
	if (found != NULL && found != SLIST_FIRST(&blocks)) {
		SLIST_REMOVE(&blocks, found, block, link);
		SLIST_INSERT_HEAD(&blocks, found, link);
	}
	return found;
}

static int
add_block(uintptr_t number)
{
	long addr = lbv_raw_map_private(0, sizeof(struct block));
	struct block *block = (struct block *)addr;

	if (addr < 0)
		return -ENOMEM;
	block->number = number;
	SLIST_INSERT_HEAD(&blocks, block, link);
	return 0;
}

static struct page *
page_at(uintptr_t addr)
{
	uintptr_t number = page_number(addr);

	return &find_block(number / BLOCK_PAGES)->pages[number % BLOCK_PAGES];
}

int
lbv_pages_hold(struct lbv_extent extent)
{
	uintptr_t last = page_number(extent.end - 1) / BLOCK_PAGES;

	for (uintptr_t number = page_number(extent.start) / BLOCK_PAGES; number <= last; number++) {
		if (find_block(number) == NULL && add_block(number) != 0)
			return -ENOMEM;
	}
	for (uintptr_t addr = extent.start; addr < extent.end; addr += getpagesize())
		page_at(addr)->holders++;
	return 0;
}

void
lbv_pages_release(struct lbv_extent extent)
{
	for (uintptr_t addr = extent.start; addr < extent.end; addr += getpagesize())
		page_at(addr)->holders--;
}

void
lbv_pages_set_moved(struct lbv_extent extent, bool moved)
{
	for (uintptr_t addr = extent.start; addr < extent.end; addr += getpagesize())
		page_at(addr)->moved = moved;
}

static bool
is_in_state(const struct page *page, enum lbv_page_state state)
{
	switch (state) {
	case LBV_PAGE_MOVABLE:
		return page->holders == 1;
	case LBV_PAGE_MOVED:
		return page->moved;
	case LBV_PAGE_ABANDONED:
		return page->moved && page->holders == 0;
	}
	return false;
}

struct lbv_extent
lbv_pages_find(struct lbv_extent extent, enum lbv_page_state state)
{
	struct lbv_extent run = {extent.start, extent.start};

	while (run.start < extent.end && !is_in_state(page_at(run.start), state))
		run.start += getpagesize();
	run.end = run.start;
	while (run.end < extent.end && is_in_state(page_at(run.end), state))
		run.end += getpagesize();
	return run;
}

void
lbv_pages_reset(void)
{
	while (!SLIST_EMPTY(&blocks)) {
		struct block *block = SLIST_FIRST(&blocks);

		SLIST_REMOVE_HEAD(&blocks, link);
		LBV_RAW(munmap, block, sizeof(*block));
	}
}
