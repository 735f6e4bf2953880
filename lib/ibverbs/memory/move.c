/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>

#include "move.h"
#include "pages.h"
#include "raw.h"

/* A move cuts one mapping into three. */
#define MAPPINGS_PER_MOVE 2

/*
 * To count mappings takes as long as there are many, so a count pays for many moves or, when
 * the budget is spent, for as many refusals as it found mappings.
 */
static struct {
	size_t moves;
	size_t refusals;
} budget;

struct move_in {
	const struct lbv_page_file *file;
	struct lbv_extent run; /* On the file, and ending at the page last looked at. */
	struct lbv_extent longest;
};

struct move_back {
	const struct lbv_page_file *file;
	struct lbv_extent pages;
	size_t found; /* Bytes of the pages that are still mapped at their own address. */
};

static int
count_mapping(const struct lbv_mapping *mapping __rte_unused, struct lbv_extent part __rte_unused,
	      void *count)
{
	++*(size_t *)count;
	return 0;
}

static bool
budget_allows_move(void)
{
	size_t count = 0;

	if (budget.moves > 0)
		return true;
	if (budget.refusals > 0) {
		budget.refusals--;
		return false;
	}
	if (lbv_maps_walk(LBV_ALL_ADDRESSES, count_mapping, &count) != 0)
		return false;
	if (count + MAPPINGS_PER_MOVE > LBV_MAPPING_BUDGET)
		budget.refusals = count;
	else
		budget.moves = (LBV_MAPPING_BUDGET - count) / MAPPINGS_PER_MOVE;
	return budget.moves > 0;
}

/* For a moment a move needs every touched page twice, and all may be touched by the move back. */
static bool
fits_in_memory(struct lbv_extent pages)
{
	struct sysinfo machine;

	return sysinfo(&machine) == 0 &&
	       lbv_extent_size(pages) / machine.mem_unit <= machine.totalram / 4;
}

/* Since glibc 2.42 and Linux 6.13, a stack's guard is a page of its own mapping that faults. */
static bool
starts_with_guard(const struct lbv_mapping *mapping)
{
	char byte;
	struct iovec to = {&byte, 1}, from = {(void *)mapping->extent.start, 1};

	return LBV_RAW(process_vm_readv, (long)getpid(), &to, 1L, &from, 1L, 0L) == -EFAULT;
}

/* The kernel leaves AT_RANDOM's bytes on the main thread's stack. */
static bool
may_be_stack(const struct lbv_mapping *mapping)
{
	return mapping->guarded || lbv_extent_holds(mapping->extent, getauxval(AT_RANDOM)) ||
	       lbv_extent_holds(mapping->extent, (uintptr_t)__builtin_frame_address(0)) ||
	       starts_with_guard(mapping);
}

static bool
may_move(const struct lbv_mapping *mapping)
{
	return !mapping->shared && mapping->inode == 0 &&
	       mapping->prot == (PROT_READ | PROT_WRITE) && !may_be_stack(mapping);
}

/* mremap() can take a mapping of the file away from the address that its offset names. */
static bool
is_at_home(const struct lbv_page_file *file, const struct lbv_mapping *mapping)
{
	return lbv_page_file_backs(file, mapping) && mapping->offset == mapping->extent.start;
}

static void
note_on_file(struct move_in *move, struct lbv_extent pages)
{
	lbv_pages_set_moved(pages, true);
	if (move->run.end != pages.start)
		move->run.start = pages.start;
	move->run.end = pages.end;
	if (lbv_extent_size(move->run) > lbv_extent_size(move->longest))
		move->longest = move->run;
}

static int
move_part_in(const struct lbv_mapping *mapping, struct lbv_extent part, void *arg)
{
	struct move_in *move = arg;

	if (is_at_home(move->file, mapping))
		note_on_file(move, part);
	if (!may_move(mapping))
		return 0;
	for (;;) {
		struct lbv_extent pages = lbv_pages_find(part, LBV_PAGE_MOVABLE);

		if (lbv_extent_size(pages) == 0 || !budget_allows_move())
			return 0;
		if (fits_in_memory(pages) && lbv_page_file_share(move->file, pages) == 0) {
			budget.moves--;
			note_on_file(move, pages);
		}
		part.start = pages.end;
	}
}

static bool
has_page(struct lbv_extent pages, enum lbv_page_state state)
{
	return lbv_extent_size(lbv_pages_find(pages, state)) != 0;
}

struct lbv_extent
lbv_move_in(const struct lbv_page_file *file, struct lbv_extent pages)
{
	struct move_in move = {.file = file};
	bool worth_a_walk = has_page(pages, LBV_PAGE_MOVED) ||
			    (has_page(pages, LBV_PAGE_MOVABLE) && budget_allows_move());

	if (worth_a_walk && lbv_page_file_is_open(file))
		lbv_maps_walk(pages, move_part_in, &move);
	return move.longest;
}

static int
move_part_back(const struct lbv_mapping *mapping, struct lbv_extent part, void *arg)
{
	struct move_back *move = arg;

	if (!is_at_home(move->file, mapping))
		return 0;
	move->found += lbv_extent_size(part);
	return lbv_page_file_unshare(move->file, mapping, part);
}

static int
move_stray_back(const struct lbv_mapping *mapping, struct lbv_extent part, void *arg)
{
	struct lbv_extent offsets = {mapping->offset,
				     mapping->offset + lbv_extent_size(mapping->extent)};
	const struct move_back *move = arg;

	if (!lbv_page_file_backs(move->file, mapping) ||
	    lbv_extent_size(lbv_extent_overlap(offsets, move->pages)) == 0)
		return 0;
	return lbv_page_file_unshare(move->file, mapping, part);
}

static void
move_run_back(const struct lbv_page_file *file, struct lbv_extent pages)
{
	struct move_back move = {.file = file, .pages = pages};

	if (!lbv_page_file_is_open(file) || lbv_maps_walk(pages, move_part_back, &move) != 0)
		return;
	/* The missing pages were unmapped, or they live on at another address. */
	if (move.found < lbv_extent_size(pages) &&
	    lbv_maps_walk(LBV_ALL_ADDRESSES, move_stray_back, &move) != 0)
		return;
	lbv_page_file_discard(file, pages);
	lbv_pages_set_moved(pages, false);
	budget.refusals = 0;
}

void
lbv_move_back(const struct lbv_page_file *file, struct lbv_extent pages)
{
	for (;;) {
		struct lbv_extent run = lbv_pages_find(pages, LBV_PAGE_ABANDONED);

		if (lbv_extent_size(run) == 0)
			return;
		move_run_back(file, run);
		pages.start = run.end;
	}
}

int
lbv_move_all_back(const struct lbv_page_file *file)
{
	struct move_back move = {.file = file, .pages = LBV_ALL_ADDRESSES};

	if (!lbv_page_file_is_open(file))
		return -EBADF;
	budget.refusals = 0;
	return lbv_maps_walk(LBV_ALL_ADDRESSES, move_stray_back, &move);
}
