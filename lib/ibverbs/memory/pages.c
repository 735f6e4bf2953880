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

/* The block that is found moves to the front, where the next call will look for it. */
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

/* Steps through pages that have been held, and looks a block up only as it enters that. */
struct cursor {
	uintptr_t number;
	uintptr_t end;
	struct block *block;
};

static struct cursor
cursor_over(struct lbv_extent extent)
{
	return (struct cursor){page_number(extent.start), page_number(extent.end), NULL};
}

/* NULL at the end. */
static inline struct page *
page_at(struct cursor *at)
{
	if (at->number >= at->end)
		return NULL;
	if (at->block == NULL || at->number % BLOCK_PAGES == 0)
		at->block = find_block(at->number / BLOCK_PAGES);
	return &at->block->pages[at->number % BLOCK_PAGES];
}

int
lbv_pages_hold(struct lbv_extent extent)
{
	uintptr_t last = page_number(extent.end - 1) / BLOCK_PAGES;
	struct page *page;

	for (uintptr_t number = page_number(extent.start) / BLOCK_PAGES; number <= last; number++) {
		if (find_block(number) == NULL && add_block(number) != 0)
			return -ENOMEM;
	}
	for (struct cursor at = cursor_over(extent); (page = page_at(&at)) != NULL; at.number++)
		page->holders++;
	return 0;
}

void
lbv_pages_release(struct lbv_extent extent)
{
	struct page *page;

	for (struct cursor at = cursor_over(extent); (page = page_at(&at)) != NULL; at.number++)
		page->holders--;
}

void
lbv_pages_set_moved(struct lbv_extent extent, bool moved)
{
	struct page *page;

	for (struct cursor at = cursor_over(extent); (page = page_at(&at)) != NULL; at.number++)
		page->moved = moved;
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
	struct cursor at = cursor_over(extent);
	const struct page *page;
	struct lbv_extent run;

	while ((page = page_at(&at)) != NULL && !is_in_state(page, state))
		at.number++;
	run.start = at.number * getpagesize();
	while ((page = page_at(&at)) != NULL && is_in_state(page, state))
		at.number++;
	run.end = at.number * getpagesize();
	return run;
}

struct lbv_extent
lbv_pages_next_known(uintptr_t addr)
{
	const uintptr_t size = BLOCK_PAGES * getpagesize();
	struct lbv_extent first = {UINTPTR_MAX, 0};
	const struct block *block;

	SLIST_FOREACH(block, &blocks, link)
	{
		const uintptr_t start = block->number * size;

		if (start >= addr && start < first.start)
			first = (struct lbv_extent){start, start + size};
	}
	return first;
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
