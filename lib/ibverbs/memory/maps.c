/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "maps.h"
#include "raw.h"

/* The largest guard that glibc puts under a thread's stack by default. */
#define STACK_GUARD_MAX 65536

/* The PROCMAP_QUERY request of Linux 6.11, which older headers lack. */
struct map_query {
	uint64_t size;
	uint64_t query_flags;
	uint64_t addr;
	uint64_t start;
	uint64_t end;
	uint64_t flags;
	uint64_t page_size;
	uint64_t offset;
	uint64_t inode;
	uint32_t major;
	uint32_t minor;
	uint64_t name_and_build_id[3];
};

#define MAP_QUERY _IOWR('f', 17, struct map_query)
#define MAP_QUERY_PROT 0x07 /* The same bits as PROT_READ, PROT_WRITE and PROT_EXEC. */
#define MAP_QUERY_SHARED 0x08
#define MAP_QUERY_OR_NEXT 0x10

struct reader {
	int fd;
	bool as_text; /* The kernel has refused a query. */
	long used;
	long filled; /* A negative errno after a failed read. */
	struct lbv_mapping last_line;
	char text[1024];
};

static bool
is_guard_of(const struct lbv_mapping *below, const struct lbv_mapping *mapping)
{
	return below->extent.end == mapping->extent.start && below->prot == PROT_NONE &&
	       below->inode == 0 && lbv_extent_size(below->extent) <= STACK_GUARD_MAX;
}

static int
query(int fd, uintptr_t addr, struct lbv_mapping *mapping)
{
	struct map_query q = {.size = sizeof(q), .query_flags = MAP_QUERY_OR_NEXT, .addr = addr};
	int ret = (int)LBV_RAW(ioctl, fd, MAP_QUERY, &q);

	*mapping = (struct lbv_mapping){
		.extent = {q.start, q.end},
		.prot = (int)(q.flags & MAP_QUERY_PROT),
		.shared = (q.flags & MAP_QUERY_SHARED) != 0,
		.device = makedev(q.major, q.minor),
		.inode = q.inode,
		.offset = q.offset,
	};
	return ret;
}

/* The list is parsed by hand: stdio allocates, and MemorySanitizer distrusts our buffers. */
static int
read_char(struct reader *reader)
{
	if (reader->used == reader->filled) {
		reader->used = 0;
		reader->filled = LBV_RAW(read, reader->fd, reader->text, sizeof(reader->text));
	}
	return reader->filled > 0 ? (unsigned char)reader->text[reader->used++] : -1;
}

/* Read a number and the separator after it. */
static uint64_t
read_number(struct reader *reader, unsigned int base)
{
	uint64_t value = 0;

	for (;;) {
		int c = read_char(reader);

		if (c >= '0' && c <= '9')
			value = value * base + (c - '0');
		else if (c >= 'a' && c <= 'f')
			value = value * base + (c - 'a' + 10);
		else
			return value;
	}
}

/* A line is "start-end rwxp offset major:minor inode name". */
static int
read_line(struct reader *reader, struct lbv_mapping *mapping)
{
	unsigned int major;
	int c;

	mapping->extent.start = read_number(reader, 16);
	mapping->extent.end = read_number(reader, 16);
	mapping->prot = read_char(reader) == 'r' ? PROT_READ : PROT_NONE;
	mapping->prot |= read_char(reader) == 'w' ? PROT_WRITE : PROT_NONE;
	mapping->prot |= read_char(reader) == 'x' ? PROT_EXEC : PROT_NONE;
	mapping->shared = read_char(reader) == 's';
	read_char(reader);
	mapping->offset = read_number(reader, 16);
	major = read_number(reader, 16);
	mapping->device = makedev(major, read_number(reader, 16));
	mapping->inode = read_number(reader, 10);
	do
		c = read_char(reader);
	while (c != '\n' && c != -1);
	if (c == -1)
		return reader->filled == 0 ? -ENOENT : -ENOTSUP;

	mapping->guarded = is_guard_of(&reader->last_line, mapping);
	reader->last_line = *mapping;
	return 0;
}

/* Find the first mapping that ends above addr, or give -ENOENT. */
static int
next_mapping(struct reader *reader, uintptr_t addr, struct lbv_mapping *mapping)
{
	struct lbv_mapping below;
	int ret;

	if (!reader->as_text) {
		ret = query(reader->fd, addr, mapping);
		if (ret == 0 && query(reader->fd, mapping->extent.start - 1, &below) == 0)
			mapping->guarded = is_guard_of(&below, mapping);
		if (ret == 0 || ret == -ENOENT)
			return ret;
		reader->as_text = true;
	}
	do
		ret = read_line(reader, mapping);
	while (ret == 0 && mapping->extent.end <= addr);
	return ret;
}

int
lbv_maps_walk(struct lbv_extent extent, lbv_mapping_visitor *visit, void *arg)
{
	/* /proc/self lists nothing once the main thread has exited. */
	struct reader reader = {
		.fd = (int)LBV_RAW(openat, AT_FDCWD, "/proc/thread-self/maps",
				   O_RDONLY | O_CLOEXEC),
	};
	struct lbv_mapping mapping;
	int ret = 0;

	if (reader.fd < 0)
		return -ENOTSUP;
	while (ret == 0 && extent.start < extent.end) {
		ret = next_mapping(&reader, extent.start, &mapping);
		if (ret != 0 || mapping.extent.start >= extent.end)
			break;
		ret = visit(&mapping, lbv_extent_overlap(mapping.extent, extent), arg);
		extent.start = mapping.extent.end;
	}
	LBV_RAW(close, reader.fd);
	return ret == -ENOENT ? 0 : ret;
}

struct lbv_mapping_link
lbv_mapping_link(const struct lbv_mapping *mapping)
{
	struct lbv_mapping_link link = {""};

	snprintf(link.path, sizeof(link.path), "/proc/self/map_files/%" PRIxPTR "-%" PRIxPTR,
		 mapping->extent.start, mapping->extent.end);
	return link;
}

bool
lbv_mapping_is_system_v(const struct lbv_mapping *mapping)
{
	static const char model[] = "/SYSV00000000 (deleted)";
	char name[sizeof(model)] = "";
	long length =
		LBV_RAW(readlinkat, AT_FDCWD, lbv_mapping_link(mapping).path, name, sizeof(name));

	return length == sizeof(model) - 1 && memcmp(name, model, strlen("/SYSV")) == 0;
}
