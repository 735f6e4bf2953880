/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <linux/magic.h>

#include <ipc/arena.h>

#include "bus_error.h"
#include "error_log.h"
#include "memory.h"

/* A quarter of the kernel's default limit on a process's mappings. */
#define MAPPING_BUDGET 16384
/* A mapping counts once more for each of these, which bounds the addresses too, to 4 TiB. */
#define BYTES_PER_CHARGE (UINT64_C(256) << 20)

#define NOT_MAPPED(error, format, ...) \
	lbv_fail(error, "shared memory is copied by system calls: " format, ##__VA_ARGS__)

static uint64_t
charge_for(uint64_t bytes)
{
	return 1 + bytes / BYTES_PER_CHARGE;
}

static int
check_budget(uint32_t nb_mappings, uint64_t charge)
{
	if (charge <= MAPPING_BUDGET - nb_mappings)
		return 0;
	return NOT_MAPPED(ENOSPC, "the device has all the mappings that it allows itself");
}

/*
 * A file that is short, could shrink or could lack a huge page would let a client fault the device.
 */
static bool
is_safe_to_map(int fd, struct lbv_range range, const struct lbv_range *moved)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat file;
	struct statfs system;

	return lbv_range_covers(range.addr, range.length, moved->addr, moved->length) &&
	       seals >= 0 && (seals & F_SEAL_SHRINK) != 0 && fstat(fd, &file) == 0 &&
	       moved->addr + moved->length <= (uint64_t)file.st_size && fstatfs(fd, &system) == 0 &&
	       system.f_type == TMPFS_MAGIC;
}

void
lbv_memory_init(struct lbv_memory *memory, uint32_t *nb_mappings, struct lbv_space *space,
		struct lbv_range range, const struct lbv_range *moved)
{
	*memory = (struct lbv_memory){.space = space};
	if (!space->is_client) {
		memory->mapped = range;
		memory->mapped_base = (char *)(uintptr_t)range.addr;
		return;
	}
	if (moved == NULL || moved->length == 0 ||
	    check_budget(*nb_mappings, charge_for(moved->length)) < 0 ||
	    !is_safe_to_map(space->moved_fd, range, moved))
		return;
	memory->mapped_base = lbv_map_shared(space->moved_fd, moved->addr, moved->length);
	if (memory->mapped_base == NULL)
		return;
	memory->mapped = *moved;
	memory->window = (struct lbv_range){(uintptr_t)memory->mapped_base, moved->length};
	memory->charge = charge_for(moved->length);
	*nb_mappings += memory->charge;
}

/* A part on its way to being mapped. Each step that succeeds returns its charge. */
struct order {
	struct lbv_memory *memory;
	const struct lbv_shared_part *part;
	uint64_t to_end; /* The bytes from the part's first to the region's end. */
	uint32_t nb_mappings;
	int prot;
};

/* The device opens the memory with its own rights, which a guest must not gain. */
static int
check_owner(const struct lbv_space *space, uid_t owner)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(space->socket_fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	    (peer.uid == geteuid() || peer.uid == owner))
		return 0;
	return NOT_MAPPED(EACCES, "it is user %u's, and the program is not the device's user's",
			  owner);
}

static void
keep_from_copies(void *addr, size_t length)
{
	madvise(addr, length, MADV_DONTFORK);
	madvise(addr, length, MADV_DONTDUMP);
}

static int
check_segment(const struct order *order, uint64_t *bytes)
{
	const struct lbv_shared_part *part = order->part;
	struct shmid_ds segment;

	if (shmctl(part->segment_id, IPC_STAT, &segment) < 0)
		return NOT_MAPPED(EACCES, "cannot look at segment %d", part->segment_id);
	*bytes = RTE_ALIGN_CEIL(segment.shm_segsz, (uint64_t)getpagesize());
	if (!lbv_range_covers(0, *bytes, part->offset, part->length))
		return NOT_MAPPED(EINVAL, "it reaches past the end of segment %d",
				  part->segment_id);
	return check_owner(order->memory->space, segment.shm_perm.uid)
		       ?: check_budget(order->nb_mappings, charge_for(*bytes));
}

/* It is checked once it is attached, when its id can no longer pass to another. */
static int
attach_segment(const struct order *order)
{
	const struct lbv_shared_part *part = order->part;
	struct lbv_memory *memory = order->memory;
	uint64_t bytes = 0;
	char *base;
	int ret;

	if (part->ipc_namespace != lbv_ipc_namespace())
		return NOT_MAPPED(EXDEV, "segment %d is of another IPC namespace",
				  part->segment_id);
	base = shmat(part->segment_id, NULL, (order->prot & PROT_WRITE) != 0 ? 0 : SHM_RDONLY);
	if (base == MAP_FAILED)
		return NOT_MAPPED(EACCES, "cannot attach segment %d: %s", part->segment_id,
				  strerror(errno));
	ret = check_segment(order, &bytes);
	if (ret < 0) {
		shmdt(base);
		return ret;
	}
	keep_from_copies(base, bytes);
	memory->is_segment = true;
	memory->window = (struct lbv_range){(uintptr_t)base, bytes};
	memory->mapped_base = base + part->offset;
	return (int)charge_for(bytes);
}

/* Take addresses for all parts to come. As a mapping of the file, they suit its size of page. */
static int
map_first_file(const struct order *order, int fd, uint64_t page)
{
	const uint64_t head = order->part->offset % page;
	const uint64_t bytes = RTE_ALIGN_CEIL(head + order->to_end, page);
	const uint64_t used = RTE_ALIGN_CEIL(head + order->part->length, page);
	const uint64_t charge = charge_for(order->to_end) + (used != bytes);
	char *base;

	if (check_budget(order->nb_mappings, charge) < 0)
		return -ENOSPC;
	base = mmap(NULL, bytes, PROT_NONE, MAP_SHARED | MAP_NORESERVE, fd,
		    (off_t)(order->part->offset - head));
	if (base == MAP_FAILED)
		return NOT_MAPPED(ENOMEM, "cannot map its file: %s", strerror(errno));
	keep_from_copies(base, bytes);
	if (mprotect(base, used, order->prot) < 0) {
		munmap(base, bytes);
		return NOT_MAPPED(EACCES, "its file is sealed against writing");
	}
	order->memory->window = (struct lbv_range){(uintptr_t)base, bytes};
	order->memory->mapped_base = base + head;
	return (int)charge;
}

/* MAP_FIXED would do in one step, but if it fails nobody knows whose the addresses are. */
static int
map_next_file(const struct order *order, int fd, uint64_t page)
{
	struct lbv_memory *memory = order->memory;
	struct lbv_range *window = &memory->window;
	const uint64_t bytes = RTE_ALIGN_CEIL(order->part->length, page);
	char *place = memory->mapped_base + memory->mapped.length, *got;
	const uint64_t used = (uintptr_t)place - window->addr;

	if (check_budget(order->nb_mappings, 1) < 0)
		return -ENOSPC;
	if (!lbv_range_covers(window->addr, window->length, (uintptr_t)place, bytes) ||
	    munmap(place, bytes) < 0)
		return NOT_MAPPED(EINVAL, "its pages differ in size from those before it");
	got = mmap(place, bytes, order->prot, MAP_SHARED | MAP_NORESERVE | MAP_FIXED_NOREPLACE, fd,
		   (off_t)order->part->offset);
	if (got == place) {
		keep_from_copies(place, bytes);
		return 1;
	}
	if (got != MAP_FAILED)
		munmap(got, bytes);
	munmap(place + bytes, window->length - used - bytes);
	window->length = used;
	return NOT_MAPPED(ENOMEM, "cannot map its file behind the last");
}

/* The file is opened anew: a mapping of the program's own descriptor would prolong its flock(). */
static int
map_file(const struct order *order, int given)
{
	char path[sizeof("/proc/thread-self/fd/-2147483648")];
	struct statfs system;
	struct stat file;
	uint64_t page;
	int fd, ret;

	if (fstat(given, &file) < 0 || !S_ISREG(file.st_mode) || fstatfs(given, &system) < 0)
		return NOT_MAPPED(EBADF, "no regular file has arrived; check 'ulimit -n'");
	if (check_owner(order->memory->space, file.st_uid) < 0)
		return -EACCES;
	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", given);
	fd = open(path,
		  ((order->prot & PROT_WRITE) != 0 ? O_RDWR : O_RDONLY) | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return NOT_MAPPED(EACCES, "the device cannot open its file: %s", strerror(errno));
	page = system.f_type == HUGETLBFS_MAGIC ? system.f_bsize : getpagesize();
	ret = (order->memory->mapped.length == 0 ? map_first_file : map_next_file)(order, fd, page);
	close(fd);
	return ret;
}

int
lbv_memory_map_shared(struct lbv_memory *memory, uint32_t *nb_mappings, struct lbv_range range,
		      bool writable, const struct lbv_shared_part *part, int fd)
{
	const struct order order = {memory, part, range.addr + range.length - part->addr,
				    *nb_mappings, writable ? PROT_READ | PROT_WRITE : PROT_READ};
	struct lbv_range *mapped = &memory->mapped;
	const bool is_segment = part->ipc_namespace != 0;
	int charge;

	if (memory->on_demand)
		return NOT_MAPPED(EINVAL, "the region is paged on demand");
	if (part->length == 0 ||
	    !lbv_range_covers(range.addr, range.length, part->addr, part->length))
		return NOT_MAPPED(EINVAL, "%" PRIu64 " bytes at %#" PRIx64 " are not in the region",
				  part->length, part->addr);
	if (mapped->length != 0 && (!memory->may_fault || memory->is_segment || is_segment ||
				    part->addr != mapped->addr + mapped->length))
		return NOT_MAPPED(EINVAL, "it cannot join what is mapped of the region");
	if (!lbv_bus_errors_catch())
		return NOT_MAPPED(EPERM, "the device's program has taken SIGBUS for itself");
	charge = is_segment ? attach_segment(&order) : map_file(&order, fd);
	if (charge < 0)
		return charge;
	memory->charge += charge;
	*nb_mappings += charge;
	if (mapped->length == 0) {
		mapped->addr = part->addr;
		memory->may_fault = true;
	}
	__atomic_store_n(&mapped->length, mapped->length + part->length, __ATOMIC_RELEASE);
	return 0;
}

void
lbv_memory_fini(struct lbv_memory *memory, uint32_t *nb_mappings)
{
	void *window = (void *)(uintptr_t)memory->window.addr;

	if (memory->is_segment)
		shmdt(window);
	else if (window != NULL)
		munmap(window, memory->window.length);
	*nb_mappings -= memory->charge;
}
