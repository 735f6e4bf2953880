/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* test/aarch64 preloads this into the C tests, for the system calls that qemu-user leaves out. */

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* qemu leaves out the whole of a vector that has a bad page, where Linux goes up to that page. */
static ssize_t
transfer(int file, const struct iovec *vectors, int count, bool writes)
{
	ssize_t done = (writes ? pwritev : preadv)(file, vectors, count, 0), start = 0;

	if (done < 0)
		done = 0;
	for (int i = 0; i < count; start += (ssize_t)vectors[i++].iov_len) {
		for (ssize_t left; (left = start + (ssize_t)vectors[i].iov_len - done) > 0;) {
			char *at = (char *)vectors[i].iov_base + (done - start);
			const ssize_t in_page =
				getpagesize() - (ssize_t)((uintptr_t)at % getpagesize());
			const size_t length = left < in_page ? left : in_page;
			const ssize_t more = writes ? pwrite(file, at, length, done)
						    : pread(file, at, length, done);

			if (more <= 0)
				return done != 0 ? done : more;
			done += more;
		}
	}
	return done;
}

/* By way of a file, so that a bad address ends the copy and not the process. */
static ssize_t
copy_within_process(pid_t pid, const struct iovec *to, int to_count, const struct iovec *from,
		    int from_count)
{
	ssize_t copied;
	int file;

	if (pid != getpid()) {
		errno = EPERM;
		return -1;
	}
	file = memfd_create("copy", MFD_CLOEXEC);
	copied = transfer(file, from, from_count, true);
	if (copied > 0)
		copied = transfer(file, to, to_count, false);
	close(file);
	return copied;
}

ssize_t
process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
		 const struct iovec *remote, unsigned long remote_count, unsigned long flags)
{
	(void)flags;
	return copy_within_process(pid, local, local_count, remote, remote_count);
}

ssize_t
process_vm_writev(pid_t pid, const struct iovec *local, unsigned long local_count,
		  const struct iovec *remote, unsigned long remote_count, unsigned long flags)
{
	(void)flags;
	return copy_within_process(pid, remote, remote_count, local, local_count);
}

struct mapping {
	unsigned long start, end, offset;
};

/* Returns the mapping's file, or -1 unless it still exists and holds the address. */
static int
open_mapping(const struct mapping *mapping, uintptr_t addr)
{
	char path[64];

	if (addr < mapping->start || addr >= mapping->end)
		return -1;
	snprintf(path, sizeof(path), "/proc/self/map_files/%lx-%lx", mapping->start, mapping->end);
	return open(path, O_RDWR | O_CLOEXEC);
}

/* Reading the maps is slow under emulation, so the last mapping is tried first. */
static int
remove_pages(uintptr_t addr, size_t length)
{
	static __thread struct mapping last;
	int file = open_mapping(&last, addr), ret;

	if (file < 0) {
		FILE *maps = fopen("/proc/thread-self/maps", "re");

		while (file < 0 && fscanf(maps, "%lx-%lx %*s %lx%*[^\n]", &last.start, &last.end,
					  &last.offset) == 3)
			file = open_mapping(&last, addr);
		fclose(maps);
	}
	ret = fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			last.offset + addr - last.start, length);
	close(file);
	return ret;
}

/* Read a byte of each page, and write it back if so asked. */
static int
populate(char *addr, size_t length, bool write)
{
	for (size_t offset = 0; offset < length; offset += getpagesize()) {
		char byte;
		const struct iovec page = {addr + offset, 1}, copy = {&byte, 1};

		if (copy_within_process(getpid(), &copy, 1, &page, 1) != 1 ||
		    (write && copy_within_process(getpid(), &page, 1, &copy, 1) != 1))
			return -1;
	}
	return 0;
}

/* qemu ignores these, and reports success. */
int
madvise(void *addr, size_t length, int advice)
{
	if (advice == MADV_REMOVE)
		return remove_pages((uintptr_t)addr, length);
	if (advice == MADV_POPULATE_READ || advice == MADV_POPULATE_WRITE)
		return populate(addr, length, advice == MADV_POPULATE_WRITE);
	return syscall(SYS_madvise, addr, length, advice);
}
