/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

#include "checkers.h"
#include "file.h"
#include "freeze.h"
#include "raw.h"
#include "touched.h"

/* Above every user address, even with five levels of page tables. */
#define FILE_SIZE ((off_t)1 << 57)

/* To go past the limit would raise SIGXFSZ, and the program may lower it at any time. */
static bool
is_size_limited(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < (rlim_t)FILE_SIZE;
}

int
lbv_page_file_create(struct lbv_page_file *file)
{
	struct stat status;
	int fd, ret;

	if (is_size_limited())
		return -EFBIG;
	fd = memfd_create("lbverbs-pages", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return -errno;
	if (ftruncate(fd, FILE_SIZE) != 0 || fstat(fd, &status) != 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
		ret = -errno;
		LBV_RAW(close, fd);
		return ret;
	}
	*file = (struct lbv_page_file){
		.fd = fd,
		.spare_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0),
		.device = status.st_dev,
		.inode = status.st_ino,
	};
	return 0;
}

static bool
refers_to(const struct lbv_page_file *file, int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && status.st_dev == file->device &&
	       status.st_ino == file->inode;
}

bool
lbv_page_file_is_open(const struct lbv_page_file *file)
{
	return refers_to(file, file->fd);
}

void
lbv_page_file_close_spare(struct lbv_page_file *file)
{
	if (refers_to(file, file->spare_fd))
		LBV_RAW(close, file->spare_fd);
	file->spare_fd = -1;
}

void
lbv_page_file_close(struct lbv_page_file *file)
{
	lbv_page_file_close_spare(file);
	if (lbv_page_file_is_open(file))
		LBV_RAW(close, file->fd);
	file->fd = -1;
}

bool
lbv_page_file_backs(const struct lbv_page_file *file, const struct lbv_mapping *mapping)
{
	/* A System V segment shows its id as an inode, on the device that memfds have. */
	return mapping->inode == file->inode && mapping->device == file->device &&
	       !lbv_mapping_is_system_v(mapping);
}

/* What a signal handler wrote between the copy and the switch of mappings would be lost. */
static uint64_t
set_signal_mask(uint64_t mask)
{
	uint64_t old = 0;

	LBV_RAW(rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof(mask));
	return old;
}

/* The kernel copies, with pread64 or pwrite64, since the pages may hold a sanitizer's red zones. */
static int
transfer(long call, int fd, uintptr_t addr, size_t size, uint64_t offset)
{
	long ret = 0;

	lbv_checkers_mute();
	for (size_t done = 0; done < size; done += ret) {
		ret = lbv_raw_result(syscall(call, fd, addr + done, size - done, offset + done));
		if (ret == 0)
			ret = -EIO;
		if (ret < 0)
			break;
	}
	lbv_checkers_unmute();
	return ret < 0 ? (int)ret : 0;
}

/* A copy of touched runs to or from a descriptor. Offset @p first stands for address @p addr. */
struct copy {
	long call;
	int fd;
	uint64_t first;
	uintptr_t addr;
};

static int
copy_run(struct lbv_extent run, void *arg)
{
	const struct copy *copy = arg;

	return transfer(copy->call, copy->fd, copy->addr + (run.start - copy->first),
			lbv_extent_size(run), run.start);
}

static long
map_file(int fd, uintptr_t addr, size_t size, int prot, uint64_t offset)
{
	return LBV_RAW(mmap, addr, size, (long)prot,
		       (long)(MAP_SHARED | (addr != 0 ? MAP_FIXED : 0)), (long)fd, offset);
}

/*
 * The kernel may drop a page that was given MADV_FREE at any time, and pwrite() would then wait
 * for ever. So frozen pages are read through @p memory, into another mapping of the file.
 */
static int
copy_frozen_in(int fd, int memory, const struct lbv_freeze *freeze)
{
	const struct lbv_extent pages = freeze->pages;
	long view = map_file(fd, 0, lbv_extent_size(pages), PROT_READ | PROT_WRITE, pages.start);
	struct copy copy = {SYS_pread64, memory, pages.start, view};
	int ret;

	if (view < 0)
		return (int)view;
	lbv_freeze_protect(freeze, pages);
	ret = lbv_touched_walk_private(pages, copy_run, &copy);
	LBV_RAW(munmap, view, lbv_extent_size(pages));
	return ret;
}

static int
copy_in(int fd, struct lbv_extent pages)
{
	struct copy copy = {SYS_pwrite64, fd, pages.start, pages.start};
	struct lbv_freeze freeze = {.fd = -1};
	long memory = -1, ret;

	if (!__libc_single_threaded)
		memory = LBV_RAW(openat, AT_FDCWD, "/proc/thread-self/mem", O_RDONLY | O_CLOEXEC);
	if (memory >= 0 && lbv_freeze_begin(&freeze, pages))
		ret = copy_frozen_in(fd, (int)memory, &freeze);
	else
		ret = lbv_touched_walk_private(pages, copy_run, &copy);
	if (ret == 0)
		ret = map_file(fd, pages.start, lbv_extent_size(pages), PROT_READ | PROT_WRITE,
			       pages.start);
	lbv_freeze_end(&freeze, ret >= 0);
	if (memory >= 0)
		LBV_RAW(close, memory);
	return ret < 0 ? (int)ret : 0;
}

int
lbv_page_file_share(const struct lbv_page_file *file, struct lbv_extent pages)
{
	uint64_t signals;
	int ret;

	if (is_size_limited())
		return -EFBIG;
	/* Untouched pages are not copied, so nothing may be left in their place. */
	lbv_page_file_discard(file, pages);
	signals = set_signal_mask(UINT64_MAX);
	ret = copy_in(file->fd, pages);
	set_signal_mask(signals);
	if (ret < 0)
		lbv_page_file_discard(file, pages);
	return ret;
}

struct copy_out {
	struct copy copy;
	struct lbv_freeze freeze;
};

/* To protect a file's untouched pages as well would cost a page table entry for each. */
static int
copy_run_out(struct lbv_extent run, void *arg)
{
	struct copy_out *out = arg;
	uintptr_t start = out->freeze.pages.start + (run.start - out->copy.first);

	lbv_freeze_protect(&out->freeze, (struct lbv_extent){start, start + lbv_extent_size(run)});
	return copy_run(run, &out->copy);
}

/*
 * Pages that are filled in place join their neighbours in one mapping again, but read as zeros
 * meanwhile. So if another thread could look, they are filled elsewhere and then switched in.
 */
static int
copy_out(int fd, struct lbv_extent part, uint64_t offset, int prot)
{
	bool in_place = __libc_single_threaded;
	size_t size = lbv_extent_size(part);
	long copy = lbv_raw_map_private(in_place ? part.start : 0, size);
	struct copy_out out = {{SYS_pread64, fd, offset, copy}, {.fd = -1}};
	long ret;

	if (copy < 0)
		return (int)copy;
	if (!in_place)
		lbv_freeze_begin(&out.freeze, part);
	ret = lbv_touched_walk_file(fd, (struct lbv_extent){offset, offset + size}, copy_run_out,
				    &out);
	if (ret == 0 && prot != (PROT_READ | PROT_WRITE))
		ret = LBV_RAW(mprotect, copy, size, (long)prot);
	if (ret == 0 && !in_place)
		ret = LBV_RAW(mremap, copy, size, size, (long)(MREMAP_MAYMOVE | MREMAP_FIXED),
			      part.start);
	lbv_freeze_end(&out.freeze, ret >= 0);
	if (ret >= 0)
		return 0;

	if (in_place)
		map_file(fd, part.start, size, prot, offset);
	else
		LBV_RAW(munmap, copy, size);
	return (int)ret;
}

int
lbv_page_file_unshare(const struct lbv_page_file *file, const struct lbv_mapping *mapping,
		      struct lbv_extent part)
{
	uint64_t offset = mapping->offset + (part.start - mapping->extent.start);
	uint64_t signals = set_signal_mask(UINT64_MAX);
	int ret = copy_out(file->fd, part, offset, mapping->prot);

	set_signal_mask(signals);
	return ret;
}

void
lbv_page_file_discard(const struct lbv_page_file *file, struct lbv_extent pages)
{
	LBV_RAW(fallocate, file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, pages.start,
		lbv_extent_size(pages));
}
