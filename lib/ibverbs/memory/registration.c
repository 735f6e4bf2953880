/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "checkers.h"
#include "move.h"
#include "pages.h"
#include "raw.h"
#include "registration.h"
#include "shared.h"

/* The lock covers these fields, the page counts and every move. */
static struct {
	pthread_mutex_t lock;
	bool decided; /* Whether to have a file. */
	int error;    /* Why there is none. */
	struct lbv_page_file file;
	unsigned int generation;
	/* The device may write wherever such regions reach, so no page moves while there is one. */
	unsigned int nb_on_demand;
	bool owes_moves_back;
	int fork_pipe[2]; /* The child closes it when it has its copy. */
} process = {.lock = PTHREAD_MUTEX_INITIALIZER, .generation = 1};

static bool
has_file(void)
{
	return process.decided && process.error == 0;
}

/* Gives the error if this call was the one that failed to create the file. */
static int
decide_on_file(void)
{
	const char *setting;

	if (process.decided)
		return 0;
	process.decided = true;
	setting = getenv("LBVERBS_MAP_MEMORY");
	if (setting == NULL || strcmp(setting, "1") != 0) {
		process.error = -ENOENT;
		return 0;
	}
	process.error = lbv_page_file_create(&process.file);
	return process.error;
}

/* Standard error may be a file that has reached its limit. That must not end the program. */
static void
report(const char *message)
{
	sigset_t too_large, before;

	sigemptyset(&too_large);
	sigaddset(&too_large, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &too_large, &before);
	if (LBV_RAW(write, STDERR_FILENO, message, strlen(message)) == -EFBIG)
		LBV_RAW(rt_sigtimedwait, &too_large, NULL, &(struct timespec){0}, sizeof(uint64_t));
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void
lock_and_decide(void)
{
	int ret;

	pthread_mutex_lock(&process.lock);
	ret = decide_on_file();
	if (ret == -EFBIG)
		report("lbverbs: --map-memory is off, since file size is limited: "
		       "run 'ulimit -f unlimited'\n");
	else if (ret != 0)
		report("lbverbs: --map-memory is off, since no memfd can be created: "
		       "check 'ulimit -n' and the seccomp profile\n");
}

int
lbv_registration_file(void)
{
	int ret;

	lock_and_decide();
	ret = process.error;
	if (has_file())
		ret = lbv_page_file_is_open(&process.file) ? process.file.fd : -EBADF;
	pthread_mutex_unlock(&process.lock);
	return ret;
}

static struct lbv_extent
extent_of(const struct lbv_registration *reg)
{
	return (struct lbv_extent){reg->addr, reg->addr + reg->length};
}

static int
hold_and_move(struct lbv_registration *reg)
{
	struct lbv_extent run;
	int ret = lbv_pages_hold(lbv_extent_touched_pages(extent_of(reg)));

	if (ret != 0)
		return ret;
	reg->generation = process.generation;
	if (process.nb_on_demand != 0)
		return 0;
	run = lbv_move_in(&process.file, lbv_extent_whole_pages(extent_of(reg)));
	reg->mapped_addr = run.start;
	reg->mapped_length = lbv_extent_size(run);
	return 0;
}

static void
begin_on_demand(struct lbv_registration *reg, bool write)
{
	reg->on_demand = true;
	lock_and_decide();
	if (has_file()) {
		process.nb_on_demand++;
		reg->generation = process.generation;
	}
	pthread_mutex_unlock(&process.lock);
	/* Marking all that an implicit region covers would leave a checker nothing to find. */
	if (write && reg->addr != 0 && reg->length <= UINTPTR_MAX - reg->addr)
		lbv_checkers_mark_defined((void *)reg->addr, reg->length);
}

static void
end_on_demand(void)
{
	struct lbv_extent known = {0};

	if (--process.nb_on_demand != 0 || !process.owes_moves_back)
		return;
	process.owes_moves_back = false;
	while (known = lbv_pages_next_known(known.end), lbv_extent_size(known) != 0)
		lbv_move_back(&process.file, known);
}

static void
release_and_move_back(struct lbv_extent pages)
{
	lbv_pages_release(pages);
	if (process.nb_on_demand == 0)
		lbv_move_back(&process.file, pages);
	else if (lbv_extent_size(lbv_pages_find(pages, LBV_PAGE_ABANDONED)) != 0)
		process.owes_moves_back = true;
}

int
lbv_registration_begin(struct lbv_registration *reg, void *addr, size_t length, unsigned int access)
{
	bool write = (access & LBV_WRITING_ACCESS) != 0;
	struct lbv_extent pages;
	int ret;

	*reg = (struct lbv_registration){.addr = (uintptr_t)addr, .length = length};
	if ((access & IBV_ACCESS_ON_DEMAND) != 0) {
		begin_on_demand(reg, write);
		return 0;
	}
	if (length == 0 && reg->addr % getpagesize() == 0)
		return 0;
	pages = lbv_extent_touched_pages(extent_of(reg));
	if (length > UINTPTR_MAX - reg->addr || pages.end == 0)
		return -EINVAL;

	/* While another thread moves pages, the list of mappings can show a hole in their place. */
	lock_and_decide();
	ret = lbv_check_pages(pages, write);
	if (ret == 0 && length != 0 && has_file())
		ret = hold_and_move(reg);
	pthread_mutex_unlock(&process.lock);
	if (ret == 0 && write)
		lbv_checkers_mark_defined(addr, length);
	return ret;
}

size_t
lbv_registration_offer_shared(const struct lbv_registration *reg, lbv_shared_taker *take, void *arg)
{
	struct lbv_page_file own;
	bool has_own;

	if (reg->length == 0 || reg->mapped_length != 0 || reg->on_demand)
		return 0;
	pthread_mutex_lock(&process.lock);
	has_own = has_file();
	own = process.file;
	pthread_mutex_unlock(&process.lock);
	return lbv_shared_offer(extent_of(reg), has_own ? &own : NULL, take, arg);
}

void
lbv_registration_end(const struct lbv_registration *reg)
{
	pthread_mutex_lock(&process.lock);
	if (reg->generation == process.generation && reg->on_demand)
		end_on_demand();
	else if (reg->generation == process.generation)
		release_and_move_back(lbv_extent_touched_pages(extent_of(reg)));
	pthread_mutex_unlock(&process.lock);
}

static void
before_fork(void)
{
	pthread_mutex_lock(&process.lock);
	if (has_file() && pipe2(process.fork_pipe, O_CLOEXEC) != 0)
		process.fork_pipe[0] = process.fork_pipe[1] = -1;
}

/* Until the child has its copy, it would see what the parent writes. */
static void
after_fork_in_parent(void)
{
	int fork_errno = errno;
	char byte;

	if (has_file()) {
		LBV_RAW(close, process.fork_pipe[1]);
		while (LBV_RAW(read, process.fork_pipe[0], &byte, sizeof(byte)) == -EINTR)
			;
		LBV_RAW(close, process.fork_pipe[0]);
	}
	pthread_mutex_unlock(&process.lock);
	errno = fork_errno;
}

static void
after_fork_in_child(void)
{
	if (has_file()) {
		lbv_page_file_close_spare(&process.file);
		if (lbv_move_all_back(&process.file) != 0)
			report("lbverbs: a forked child shares registered memory with its parent, "
			       "since it could not be copied: run without --map-memory\n");
		LBV_RAW(close, process.fork_pipe[0]);
		LBV_RAW(close, process.fork_pipe[1]);
		lbv_page_file_close(&process.file);
		lbv_pages_reset();
	}
	process.decided = false;
	process.nb_on_demand = 0;
	process.owes_moves_back = false;
	process.generation++;
	pthread_mutex_unlock(&process.lock);
}

/* The first handlers to be installed are the last to run before a fork, and the first after it. */
RTE_INIT_PRIO(install_fork_handlers, LOG)
{
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
