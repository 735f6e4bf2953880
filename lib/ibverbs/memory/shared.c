/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>

#include <linux/magic.h>

#include "raw.h"
#include "shared.h"
#include "touched.h"

#define ZFS_SUPER_MAGIC 0x2fc12fc1

/* While a mapping holds an inode, no other file gets its number. */
static bool
is_file_of(int fd, const struct lbv_mapping *mapping)
{
	struct stat status = {0};

	return fstat(fd, &status) == 0 && status.st_dev == mapping->device &&
	       status.st_ino == mapping->inode;
}

static int
open_path(const char *path)
{
	return (int)LBV_RAW(openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
}

static int
open_checked(const char *path, const struct lbv_mapping *mapping)
{
	int fd = open_path(path);

	if (fd < 0 || is_file_of(fd, mapping))
		return fd;
	LBV_RAW(close, fd);
	return -ENOENT;
}

/* Gives -ENXIO for shared anonymous memory, of which no descriptor can exist. */
static __rte_noinline int
open_by_name(const struct lbv_mapping *mapping)
{
	static const char anonymous[] = "/dev/zero (deleted)";
	char name[PATH_MAX] = "";

	if (LBV_RAW(readlinkat, AT_FDCWD, lbv_mapping_link(mapping).path, name, sizeof(name) - 1) <
	    0)
		return -ENOENT;
	return memcmp(name, anonymous, sizeof(anonymous)) == 0 ? -ENXIO
							       : open_checked(name, mapping);
}

static int
search_descriptors(const struct lbv_mapping *mapping)
{
	long list = LBV_RAW(openat, AT_FDCWD, "/proc/thread-self/fd", O_RDONLY | O_CLOEXEC), size;
	struct dirent64 entries[4] = {0};
	int found = -1;

	if (list < 0)
		return -1;
	while (found < 0 && (size = LBV_RAW(getdents64, list, entries, sizeof(entries))) > 0) {
		for (long at = 0; found < 0 && at < size;) {
			const struct dirent64 *entry = RTE_PTR_ADD(entries, at);
			const int fd = (int)strtol(entry->d_name, NULL, 10);

			if (is_file_of(fd, mapping))
				found = fd;
			at += entry->d_reclen;
		}
	}
	LBV_RAW(close, list);
	return found;
}

/* Programs register one file again and again, or many that they have opened in a row. */
static int
open_by_descriptor(const struct lbv_mapping *mapping)
{
	static int latest; /* Any thread; relaxed. */
	char path[sizeof("/proc/thread-self/fd/-2147483648")];
	int fd = __atomic_load_n(&latest, __ATOMIC_RELAXED);

	if (!is_file_of(fd, mapping) && !is_file_of(++fd, mapping))
		fd = search_descriptors(mapping);
	if (fd < 0)
		return -ENOENT;
	__atomic_store_n(&latest, fd, __ATOMIC_RELAXED);
	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", fd);
	return open_checked(path, mapping);
}

/* Elsewhere, to open a file can wait for a server, drop its cached pages or start a driver. */
static bool
is_local_file(int fd)
{
	static const uint32_t local[] = {TMPFS_MAGIC,	   HUGETLBFS_MAGIC, RAMFS_MAGIC,
					 EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
					 F2FS_SUPER_MAGIC, ZFS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC};
	struct statfs system = {0};
	struct stat status = {0};

	if (fstatfs(fd, &system) != 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
		return false;
	for (size_t i = 0; i < RTE_DIM(local); i++)
		if ((uint32_t)system.f_type == local[i])
			return true;
	return false;
}

static int
open_file(const struct lbv_mapping *mapping)
{
	int fd = open_path(lbv_mapping_link(mapping).path);

	if (fd < 0)
		fd = open_by_name(mapping);
	if (fd < 0 && fd != -ENXIO)
		fd = open_by_descriptor(mapping);
	if (fd < 0)
		return -ENOENT;
	if (is_local_file(fd))
		return fd;
	LBV_RAW(close, fd);
	return -ENOTSUP;
}

struct offer {
	const struct lbv_page_file *own;
	lbv_shared_taker *take;
	void *arg;
	size_t taken;
};

static bool
is_taken(const struct offer *offer, const struct lbv_mapping *mapping, struct lbv_extent extent)
{
	struct lbv_shared_part part = {
		.addr = extent.start,
		.length = lbv_extent_size(extent),
		.offset = mapping->offset + (extent.start - mapping->extent.start),
	};
	bool taken;
	int fd;

	if (lbv_mapping_is_system_v(mapping)) {
		part.segment_id = (int32_t)mapping->inode;
		part.ipc_namespace = lbv_ipc_namespace();
		return offer->take(&part, -ENOENT, offer->arg);
	}
	fd = open_file(mapping);
	taken = offer->take(&part, fd, offer->arg);
	if (fd >= 0)
		LBV_RAW(close, fd);
	return taken;
}

static int
offer_mapping(const struct lbv_mapping *mapping, struct lbv_extent part, void *arg)
{
	struct offer *offer = arg;

	if (mapping->shared && (offer->own == NULL || !lbv_page_file_backs(offer->own, mapping)) &&
	    is_taken(offer, mapping, part)) {
		offer->taken += lbv_extent_size(part);
		return 0;
	}
	return offer->taken == 0 ? 0 : -ECANCELED;
}

size_t
lbv_shared_offer(struct lbv_extent range, const struct lbv_page_file *own, lbv_shared_taker *take,
		 void *arg)
{
	struct offer offer = {own, take, arg};

	/* Most ranges are private, and before Linux 6.11 a walk reads all mappings below them. */
	if (!lbv_touched_is_private(range.start + lbv_extent_size(range) / 2))
		lbv_maps_walk(range, offer_mapping, &offer);
	return offer.taken;
}
