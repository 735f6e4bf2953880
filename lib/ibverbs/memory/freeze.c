/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>

#include <linux/userfaultfd.h>

#include "checkers.h"
#include "freeze.h"
#include "raw.h"

#ifndef UFFD_USER_MODE_ONLY
#define UFFD_USER_MODE_ONLY 1 /* Linux 5.11 */
#endif

static struct uffdio_range
range_of(struct lbv_extent pages)
{
	return (struct uffdio_range){pages.start, lbv_extent_size(pages)};
}

/* The C library and the kernel write to a thread's own data at any time. */
static bool
holds_own_thread(struct lbv_extent pages)
{
	return lbv_extent_holds(pages, (uintptr_t)&errno) ||
	       lbv_extent_holds(pages, (uintptr_t)pthread_self());
}

int
lbv_userfaultfd_open(void)
{
	long fd = lbv_checkers_under_valgrind() ? -ENOSYS : LBV_RAW(userfaultfd, (long)O_CLOEXEC);

	/* Without the privilege, another thread's system call cannot wait, and gives EFAULT. */
	if (fd == -EPERM)
		fd = LBV_RAW(userfaultfd, (long)(O_CLOEXEC | UFFD_USER_MODE_ONLY));
	return (int)fd;
}

bool
lbv_freeze_begin(struct lbv_freeze *freeze, struct lbv_extent pages)
{
	struct uffdio_api api = {.api = UFFD_API};
	struct uffdio_register area = {
		.range = range_of(pages),
		.mode = UFFDIO_REGISTER_MODE_MISSING | UFFDIO_REGISTER_MODE_WP,
	};
	long fd;

	*freeze = (struct lbv_freeze){-1, pages};
	if (holds_own_thread(pages))
		return false;
	fd = lbv_userfaultfd_open();
	if (fd < 0)
		return false;
	if (LBV_RAW(ioctl, fd, UFFDIO_API, &api) == 0 &&
	    LBV_RAW(ioctl, fd, UFFDIO_REGISTER, &area) == 0)
		freeze->fd = (int)fd;
	else
		LBV_RAW(close, fd);
	return freeze->fd >= 0;
}

void
lbv_freeze_protect(const struct lbv_freeze *freeze, struct lbv_extent part)
{
	struct uffdio_writeprotect protection = {range_of(part), UFFDIO_WRITEPROTECT_MODE_WP};

	if (freeze->fd >= 0)
		LBV_RAW(ioctl, freeze->fd, UFFDIO_WRITEPROTECT, &protection);
}

/* Closing alone would not do while a child of another thread has a copy of the descriptor. */
void
lbv_freeze_end(const struct lbv_freeze *freeze, bool replaced)
{
	struct uffdio_range range = range_of(freeze->pages);

	if (freeze->fd < 0)
		return;
	if (!replaced)
		LBV_RAW(ioctl, freeze->fd, UFFDIO_UNREGISTER, &range);
	LBV_RAW(ioctl, freeze->fd, UFFDIO_WAKE, &range);
	LBV_RAW(close, freeze->fd);
}
